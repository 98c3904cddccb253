"""Counts the words of a corpus, on this machine or through an executor."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import partial

from pairloom import _core
from pairloom._core import checked_threads
from pairloom._lazy import futures
from pairloom._progress import Advance, progress_bar
from pairloom.corpus import plan
from pairloom.corpus.corpus import CorpusLike, as_corpus
from pairloom.corpus.files import Contents, Files
from pairloom.corpus.sample import sample
from pairloom.corpus.skipped import Skipped
from pairloom.corpus.sources import batches, size_of, sources
from pairloom.splits import Split
from pairloom.training.mappings import NEEDS_TEXT, add_mapping
from pairloom.training.settings import DEFAULT_SPLIT, Normalizer, settings_for
from pairloom.training.word_counts import WordCounts

Countable = CorpusLike | Mapping[str, int] | Mapping[bytes, int] | WordCounts


def count_words(
    corpus: Countable,
    *,
    split: Split = DEFAULT_SPLIT,
    special_tokens: Iterable[str] = (),
    normalizer: Normalizer = None,
    executor: futures.Executor | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> WordCounts:
    """Count each distinct word once, to train from as often as needed.

    Special tokens are cut out of the corpus. With an `executor`, its workers count parts of the
    corpus, each on up to `threads` threads, and must see the files under the same paths.

    >>> counts = pairloom.count_words("data/english.txt")
    >>> [pairloom.train(counts, size).vocab_size for size in (300, 400)]
    [300, 400]
    """
    settings = settings_for([corpus], split, special_tokens, normalizer)
    counter = _core.training.Counter(settings)
    count_with(settings, counter, corpus, executor=executor, threads=threads, progress=progress)
    return WordCounts._of(settings, counter)


def count_with(
    settings: _core.training.Settings,
    counter: _core.training.Counter,
    corpus: Countable,
    *,
    executor: futures.Executor | None,
    threads: int | None,
    progress: bool | None,
) -> None:
    """Like `count_into`. Knowing the counter's `settings` allows word counts and an executor."""
    if isinstance(corpus, WordCounts):
        if counter.needs_running_text:
            raise ValueError(NEEDS_TEXT)
        counter.absorb(corpus._counter)
    elif executor is None or isinstance(corpus, Mapping):
        count_into(counter, corpus, threads=threads, progress=progress)
    else:
        contents, threads = as_corpus(corpus)._contents(), checked_threads(threads)
        _count_remotely(settings, counter, contents, executor, threads, progress)


def count_into(
    counter: _core.training.Counter,
    corpus: Countable,
    *,
    threads: int | None,
    progress: bool | None,
    in_order: bool = False,
) -> None:
    """Add the words of `corpus` to `counter`. Only `in_order` are first occurrences kept."""
    threads = checked_threads(threads)
    if isinstance(corpus, WordCounts):
        raise TypeError("only `train` can start from a WordCounts; this needs the corpus itself")
    if isinstance(corpus, Mapping):
        add_mapping(counter, corpus)
        return
    contents = as_corpus(corpus)._contents()
    with progress_bar(progress, "reading and counting", size_of(contents), "B") as advance:
        _add(counter, contents, threads, advance, in_order)


def _add(
    counter: _core.training.Counter,
    contents: Contents,
    threads: int | None,
    advance: Advance | None,
    in_order: bool,
) -> None:
    # A sample is taken by position, so it must not depend on which file is read first.
    in_order = in_order or counter.sample_bytes is not None
    for source, report in sources(contents, advance, in_order=in_order):
        counter.add(source, threads, report)


def _count_unit(
    settings: _core.training.Settings, threads: int | None, unit: Contents
) -> tuple[bytes, int]:
    """The file of the counts, and the number of records that were passed over."""
    counter = _core.training.Counter(settings)
    _add(counter, unit, threads, None, in_order=False)
    skipped = unit.skipped.count if isinstance(unit, Files) else 0
    return _core.training.write_counts(settings, counter), skipped


def _count_remotely(
    settings: _core.training.Settings,
    counter: _core.training.Counter,
    contents: Contents,
    executor: futures.Executor,
    threads: int | None,
    progress: bool | None,
) -> None:
    from pairloom import _executors

    tasks = (
        (size_of(unit) or 0, partial(_count_unit, settings, threads, unit))
        for unit in _units(counter, contents, threads)
    )
    with (
        progress_bar(progress, "reading and counting", size_of(contents), "B") as advance,
        _executors.running(executor, tasks, plan.most_pending(contents)) as outcomes,
    ):
        for size, (file, skipped) in outcomes:
            _, counted = _core.training.read_counts(file)
            counter.absorb(counted)
            if isinstance(contents, Files):
                contents.skipped.add(skipped)
            if advance:
                advance(size)
    if isinstance(contents, Files):
        contents.skipped.report()


def _units(
    counter: _core.training.Counter, contents: Contents, threads: int | None
) -> Iterator[Contents]:
    """The work for an executor. The sample, if `counter` keeps one, is read on this machine."""

    def add_to_sample(part: Contents) -> None:
        for source, _ in sources(part, None):
            counter.add_to_sample(source, threads)

    if isinstance(contents, Files):
        if counter.sample_bytes is not None:
            # The workers count and report the records that are skipped.
            again = contents._replace(skipped=Skipped(), is_unit=True)
            add_to_sample(sample(again, counter.sample_bytes))
        yield from plan.units(contents, plan.unit_bytes(contents), counter)
        return
    for batch in batches(contents, plan.TEXT_UNIT_BYTES):
        if counter.sample_bytes is not None:
            add_to_sample(batch)
        yield batch
