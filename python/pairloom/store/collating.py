"""Keeps packed documents apart in the batches of a `DataLoader`.

A transformers model reads the edges of documents from `position_ids` only in a call that has
neither an `attention_mask` nor a cache. But the cache is on by default, and padding collators add a
mask of ones. No example can prevent either: a collator makes a tensor of each of its values. Nor
does PyTorch tell a dataset about the collator. So the dataset looks for the loader that is calling
it, and corrects its batches.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, MutableMapping
from types import FrameType
from typing import Any


def correct_the_calling_loader() -> None:
    """Does nothing unless a `DataLoader` is fetching an example."""
    frame: FrameType | None = sys._getframe(1) if "torch" in sys.modules else None
    while frame and not _is_about_to_collate(frame):
        frame = frame.f_back
    # A fetcher lasts for one pass of its loader, which keeps its own `collate_fn`.
    fetcher = frame.f_locals.get("self") if frame else None
    if fetcher and not isinstance(fetcher.collate_fn, _CorrectedCollator):
        fetcher.collate_fn = _CorrectedCollator(fetcher.collate_fn)


def _is_about_to_collate(frame: FrameType) -> bool:
    module: str = frame.f_globals.get("__name__", "")
    return module.startswith("torch.utils.data.") and frame.f_code.co_name == "fetch"


class _Off(int):
    """False, for loops that take every value of a batch for a tensor.

    A real tensor would make the model wait for its device, and `DataParallel` could not divide it.
    """

    shape = ()

    def to(self, *_: object, **__: object) -> _Off:
        return self

    cpu = cuda = to


class _CorrectedCollator:
    def __init__(self, collator: Callable[[Any], Any]) -> None:
        # The `Trainer` wraps its collator in one that drops what the model does not take.
        parameters = getattr(collator, "signature_columns", None) or ()
        if "input_ids" in parameters and "position_ids" not in parameters:
            raise ValueError(
                "the model takes no position_ids, so it cannot keep packed documents apart: "
                "use store.dataset(length)"
            )
        self._collator = collator
        self._may_cache = "input_ids" not in parameters or "use_cache" in parameters

    def __call__(self, examples: Any) -> Any:
        batch = self._collator(examples)
        if isinstance(batch, MutableMapping) and "position_ids" in batch:
            mask: Any = batch.get("attention_mask")
            if getattr(mask, "ndim", None) == 2 and mask.all():
                del batch["attention_mask"]
            if self._may_cache:
                batch.setdefault("use_cache", _Off())
        return batch
