"""Telling the user what was not read."""

import os
import sys
import warnings

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


def warn(message: str) -> None:
    """Warn at the user's own line, however deep in the package this is called."""
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


class Skipped:
    """How many records one reading passed over, under `on_missing="skip"`."""

    def __init__(self) -> None:
        self._counts: list[int] = []  # threads can append to a list with no lock

    def __reduce__(self) -> tuple[type["Skipped"], tuple[()]]:
        """A worker's copy starts at zero, since its count is added to the original."""
        return Skipped, ()

    @property
    def count(self) -> int:
        return sum(self._counts)

    def add(self, count: int) -> None:
        self._counts.append(count)

    def report(self) -> None:
        count, self._counts = self.count, []
        if count:
            records = "1 record" if count == 1 else f"{count:,} records"
            warn(f"passed over {records} whose field is null or absent")
