"""Modules that are slow to import, or optional. Each is imported when it is first used.

Annotations may name them too, and `typing.get_type_hints` still resolves those.
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING, Any

__all__ = ["LazyModule", "futures", "np", "npt", "require", "tiktoken"]


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or name the extra that installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"{purpose} needs {module}: install pairloom's `{extra}` extra"
        ) from error


class LazyModule:
    def __init__(self, name: str) -> None:
        self._module_name = name

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # tools that inspect a module must not set off the import
            raise AttributeError(name)
        value = getattr(importlib.import_module(self._module_name), name)
        setattr(self, name, value)
        return value


if TYPE_CHECKING:
    from concurrent import futures

    import numpy as np
    import numpy.typing as npt
    import tiktoken
else:
    futures = LazyModule("concurrent.futures")
    np = LazyModule("numpy")
    npt = LazyModule("numpy.typing")
    tiktoken = LazyModule("tiktoken")
