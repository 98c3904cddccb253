"""Progress bars on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

Advance = Callable[[int], object]


def _has_viewer() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def progress_bar(
    progress: bool | None, description: str, total: int | None, unit: str
) -> Iterator[Advance | None]:
    """Yield a function that advances a bar, or None if no bar is wanted.

    With `progress=None` the bar shows on a terminal and in a notebook, and not in a pipe.
    """
    if not (_has_viewer() if progress is None else progress):
        yield None
        return
    from tqdm.auto import tqdm

    with tqdm(desc=description, total=total, unit=unit, unit_scale=True) as bar:
        yield bar.update


def download_bar() -> type[Any]:
    """huggingface_hub's bar, but like ours only on a terminal and in a notebook."""
    from huggingface_hub.utils.tqdm import tqdm

    class Bar(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            options["disable"] = options.get("disable") or not _has_viewer()
            super().__init__(*arguments, **options)  # type: ignore[no-untyped-call]

    return Bar
