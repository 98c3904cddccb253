"""Which files of a folder are the corpus.

A folder is a *repository*, in which every text file that git would keep is a document, or it holds
*data*, beside which a README or a script is no document.
"""

import operator
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pairloom import _core
from pairloom.corpus.files import File
from pairloom.corpus.kinds import Candidate, Kind, check_text, classified
from pairloom.corpus.options import FileFormat, Format, Options

STORE_MARK = ".pairloom-store"
"""A folder that holds this file is output, and is never read as input."""

_PROJECT_FILES = (".git", ".gitignore", "package.json", "pyproject.toml", "Cargo.toml", "go.mod")
_IGNORE_FILES = (".gitignore", ".git/info/exclude")

_Rules = tuple[_core.corpus.IgnoreRules, ...]


class Chosen(NamedTuple):
    files: list[File]
    passed_over: list[str]


def is_store(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, STORE_MARK))


def walk(folder: str, ignored: list[str] | None = None) -> Iterator[str]:
    """The files that are not hidden, sorted. What git ignores goes to `ignored`, if given."""

    def visit(folder: str, ancestors: frozenset[str], rules: _Rules) -> Iterator[str]:
        real = os.path.realpath(folder)
        if real in ancestors or is_store(folder):
            return
        rules = () if ignored is None else _rules_in(folder) + rules
        for entry in sorted(os.scandir(folder), key=operator.attrgetter("name")):
            if entry.name.startswith("."):
                continue
            if ignored is not None and rules and _is_ignored(entry, rules):
                ignored.append(entry.path)
            elif entry.is_dir():
                yield from visit(entry.path, ancestors | {real}, rules)
            elif entry.is_file() or not os.path.exists(entry.path):
                yield entry.path
            else:
                raise ValueError(f"{entry.path} is not text: it is a pipe, a socket or a device")

    return visit(folder, frozenset(), () if ignored is None else _rules_above(folder))


def _rules_in(folder: str) -> _Rules:
    paths = (os.path.join(folder, name) for name in _IGNORE_FILES)
    return tuple(_core.corpus.IgnoreRules(path, folder) for path in paths if os.path.isfile(path))


def _rules_above(folder: str) -> _Rules:
    """Those of the git repository that `folder` lies in, nearest first."""
    rules: _Rules = ()
    while not os.path.exists(os.path.join(folder, ".git")):
        parent = os.path.dirname(folder)
        if parent == folder:
            return ()
        folder, rules = parent, rules + _rules_in(parent)
    return rules


def _is_ignored(entry: os.DirEntry[str], rules: _Rules) -> bool:
    verdicts = (some.ignores(entry.path, entry.is_dir()) for some in rules)
    return next((verdict for verdict in verdicts if verdict is not None), False)


def choose_in_folder(folder: str, options: Options) -> Chosen:
    ignored: list[str] = []
    found = classified(walk(folder, ignored), options)
    is_project = any(os.path.exists(os.path.join(folder, name)) for name in _PROJECT_FILES)
    if _is_repository(found, is_project, options):
        files, passed_over = _repository(found, options)
        return Chosen(files, passed_over + ignored)
    # Data is what a `.gitignore` most often lists.
    if ignored:
        found = classified(walk(folder), options)
    return _data(found, options)


def choose_among(paths: Iterable[str], options: Options) -> Chosen:
    """The same for the matches of a glob, or for a folder behind a URL."""
    found = classified(paths, options)
    return (_repository if _is_repository(found, False, options) else _data)(found, options)


def _of(found: Sequence[Candidate], *kinds: Kind) -> list[Candidate]:
    return [file for file in found if file.kind in kinds]


def _size(files: Iterable[Candidate]) -> int:
    return sum(file.size for file in files)


def _is_repository(found: Sequence[Candidate], is_project: bool, options: Options) -> bool:
    if options.field is not None or options.format not in (None, "text"):
        return False
    source, settings = _of(found, Kind.SOURCE), _of(found, Kind.SETTINGS)
    if is_project and (source or settings):
        packages = [file for file in settings if file.path.endswith("package.json")]
        if len(source + packages + _of(found, Kind.PROSE)) > len(_of(found, Kind.RECORDS)):
            return True
    if len(source) < max(1, len(settings)):
        return False
    return _size(source) > _size(_of(found, Kind.RECORDS, Kind.PROSE))


def _repository(found: Sequence[Candidate], options: Options) -> Chosen:
    check_text((file for file in found if file.kind is not Kind.NOT_TEXT), options)
    chosen = Chosen([], [])
    for file in found:
        if not file.is_text:
            chosen.passed_over.append(file.path)
        elif file.kind is Kind.RECORDS and file.format == "jsonl" and file.mentions_field():
            chosen.files.append(File(file.path, "jsonl", options))
        else:
            chosen.files.append(File(file.path, "text", options))
    return chosen


def _data(found: Sequence[Candidate], options: Options) -> Chosen:
    records, prose = _of(found, Kind.RECORDS), _of(found, Kind.PROSE)
    if options.format not in (None, "text", "json", "jsonl"):
        wanted = [file for file in records if file.format == options.format] or records + prose
    elif records:
        keeps_text = options.format is None and (options.field is None or options.divides_text)
        wanted = _without_side_tables(records + prose if keeps_text else records)
    else:
        wanted = prose + _of(found, Kind.SOURCE)
    # With nothing else there, these must be what was meant.
    kept = set(wanted or _of(found, Kind.SETTINGS) or _of(found, Kind.ABOUT))
    chosen = Chosen([], [])
    for file in found:
        if file in kept:
            is_beside_records = bool(records) and file.kind is Kind.PROSE
            format = format_of(file.format, options, is_beside_records)
            chosen.files.append(File(file.path, format, options))
        elif file.kind is not Kind.BOOKKEEPING:
            chosen.passed_over.append(file.path)
    return chosen


def _without_side_tables(files: list[Candidate]) -> list[Candidate]:
    """Small CSV or JSON without the field, beside data of another format, only describes it."""
    for format in ("csv", "tsv", "json"):
        these = [file for file in files if file.format == format and file.kind is Kind.RECORDS]
        others = [file for file in files if file.format != format]
        is_small = these and others and _size(these) < _size(others)
        if is_small and not any(file.mentions_field() for file in these):
            files = others
    return files


def format_of(named: Format | None, options: Options, is_text_beside_records: bool) -> FileFormat:
    """How to read a file. A stated `field` makes it JSON, unless other files have that field."""
    if options.format is not None:
        return options.format
    if options.field is not None and named in (None, "text") and not is_text_beside_records:
        return "json"
    if options.reads_as_text(named):
        return "text"
    return named or "guessed text"
