"""Keeps packed documents apart under transformers' own collators.

A transformers model reads the edges of documents from `position_ids` only in a call that has
neither an `attention_mask` nor a cache. But a `Trainer` that is given a tokenizer picks a collator
that adds a mask of ones, and nothing in an example can prevent that. Nor does PyTorch tell a
dataset about the collator. So the dataset looks for the loader that is calling it, and corrects
its batches.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

_FETCHING_MODULE = "torch.utils.data._utils.fetch"


def correct_the_calling_loader() -> None:
    """Does nothing unless a `DataLoader` with a collator of transformers is fetching an example."""
    frame: FrameType | None = sys._getframe(1) if "transformers" in sys.modules else None
    while frame and frame.f_globals.get("__name__") != _FETCHING_MODULE:
        frame = frame.f_back
    # A fetcher lasts for one pass of its loader, which keeps its own `collate_fn`.
    fetcher = frame.f_locals.get("self") if frame else None
    if fetcher and type(fetcher.collate_fn).__module__.startswith("transformers."):
        fetcher.collate_fn = _keeping_documents_apart(fetcher.collate_fn)


def _keeping_documents_apart(collator: Any) -> Callable[[list[Any]], Any]:
    # The `Trainer` wraps its collator in one that drops what the model does not take.
    parameters = getattr(collator, "signature_columns", None) or ()
    if "input_ids" in parameters and "position_ids" not in parameters:
        raise ValueError(
            "the model takes no position_ids, so it cannot keep packed documents apart: "
            "use store.dataset(length)"
        )

    def collate(examples: list[Any]) -> Any:
        batch = collator(examples)
        if "attention_mask" not in examples[0]:
            batch.pop("attention_mask", None)
        if "use_cache" in parameters:
            batch["use_cache"] = False
        return batch

    return collate
