"""From what a user names (files, folders, globs, URLs) to a list of files."""

import errno
import os
from collections.abc import Iterable, Sequence

from pairloom.corpus import folders, urls
from pairloom.corpus.files import STANDARD_INPUT, File, name_of
from pairloom.corpus.folders import Chosen
from pairloom.corpus.options import ARCHIVES, Options, extensions, named_format
from pairloom.corpus.skipped import warn

Path = str | os.PathLike[str]

_LONGEST_PATTERN = 1024
_NAMES_SHOWN = 10


class StandardInput(os.PathLike[str]):
    """The path that the command line gives for `-`."""

    def __fspath__(self) -> str:
        return STANDARD_INPUT


def expand(paths: Sequence[object], options: Options) -> list[list[File]]:
    """The files of each path, with absolute names. One warning tells what was passed over."""
    names = list(map(_checked, paths))
    has_records = any(named_format(name_of(name)) not in (None, "text") for name in names)
    chosen = [
        _named(STANDARD_INPUT, options, False)
        if isinstance(path, StandardInput)
        else _expand_one(name, options, has_records)
        for path, name in zip(paths, names, strict=True)
    ]
    if passed_over := [path for some in chosen for path in some.passed_over]:
        warn(f"passed over side files, binaries or what git ignores: {_listed(passed_over)}")
    return [some.files for some in chosen]


def _checked(path: object) -> str:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(
            f"a path is a str or a Path, not {type(path).__name__}; for text, use Corpus.from_texts"
        )
    return os.fsdecode(path)


def _listed(paths: Sequence[str]) -> str:
    names = [name_of(path) for path in paths]
    folder = os.path.dirname(os.path.commonprefix(names))
    shown = ", ".join(name[len(folder) :].lstrip("/\\") for name in names[:_NAMES_SHOWN])
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if names[_NAMES_SHOWN:] else ""
    return f"{shown}{more}" + (f" in {folder}" if folder else "")


def _expand_one(name: str, options: Options, has_records: bool) -> Chosen:
    full = os.path.expanduser(name) if name.startswith("~") and "\0" not in name else name
    if urls.is_url(name):
        listed = urls.listed(name)
        if listed is None:
            return _named(name, options, has_records)
        chosen = folders.choose_among(listed, options)
    elif os.path.isdir(full):
        chosen = folders.choose_in_folder(os.path.abspath(full), options)
    elif os.path.exists(full):
        return _named(os.path.abspath(full), options, has_records)
    else:
        chosen = folders.choose_among(_matches(full, name), options)
    if chosen.passed_over and not chosen.files:
        raise ValueError(f"there is nothing to read: {_listed(chosen.passed_over)} is not text")
    if not chosen.files:
        raise FileNotFoundError(errno.ENOENT, "No files to read in", name_of(name))
    return chosen


def _named(path: str, options: Options, has_records: bool) -> Chosen:
    """A file that the user named is read, whatever it is called."""
    name = name_of(path)
    # In a one-byte encoding, anything would pass for text.
    if (extension := extensions(name)[0]) in ARCHIVES:
        raise ValueError(
            f"{name} is not text, and {extension} is not supported: unpack it. Single files may "
            "be compressed as .gz, .zst, .xz or .bz2"
        )
    named = named_format(name)
    format = folders.format_of(named, options, has_records and named == "text")
    return Chosen([File(path, format, options)], [])


def _matches(pattern: str, name: str) -> list[str]:
    import glob

    # Text given by mistake can have more slashes than `glob` can recurse through.
    is_pattern = "\0" not in pattern and len(pattern) <= _LONGEST_PATTERN
    matches = glob.glob(pattern, recursive=True) if is_pattern else []
    if not matches:
        shown = name if len(name) <= 300 else name[:60] + "..."
        problem = "No such file, folder or match (for text, use Corpus.from_texts)"
        raise FileNotFoundError(errno.ENOENT, problem, shown)
    found = {file for match in matches for file in _files_of(os.path.abspath(match))}
    return sorted(found, key=lambda file: file.split(os.sep))


def _files_of(match: str) -> Iterable[str]:
    if os.path.isdir(match):
        return folders.walk(match)
    return [] if folders.is_store(os.path.dirname(match)) else [match]
