"""From a corpus to a token store, picking up where an earlier run stopped."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import Executor
from typing import Any, Literal

import pairloom
from pairloom import _core
from pairloom._core import at_least, checked_threads
from pairloom._progress import Advance, progress_bar
from pairloom.corpus import plan
from pairloom.corpus.corpus import CorpusLike, as_corpus
from pairloom.corpus.files import Contents, Files
from pairloom.corpus.sources import size_of
from pairloom.store.folder import OutputFolder, claimed
from pairloom.store.inputs import FileInputs, TextInputs
from pairloom.store.manifest import Manifest, shard_name
from pairloom.store.token_store import TokenStore
from pairloom.store.writer import (
    AllowedSpecial,
    Encoding,
    Job,
    TextEncoding,
    Units,
    write_here,
    write_remotely,
)


def encode_files(
    tokenizer: pairloom.Tokenizer,
    corpus: CorpusLike,
    output: str | os.PathLike[str],
    *,
    eos: str | int | None,
    allowed_special: Collection[str],
    add_special_tokens: bool,
    chat: bool,
    chat_template: str | None,
    template_variables: Mapping[str, Any] | None,
    shard_bytes: int | None,
    executor: Executor | None,
    threads: int | None,
    progress: bool | None,
) -> TokenStore:
    threads = checked_threads(threads)
    shard_bytes = None if shard_bytes is None else at_least(1, "shard_bytes", shard_bytes)
    eos = None if eos is None else _eos_id(tokenizer, eos)
    allowed = _allowed(tokenizer, allowed_special)
    options: dict[str, Any] = {
        "eos": eos,
        "allowed_special": allowed,
        "add_special_tokens": bool(add_special_tokens),
        "shard_bytes": shard_bytes,
    }
    corpus = as_corpus(corpus)
    encoding: Encoding
    if chat:
        from pairloom.store import chats  # Jinja is slow to import

        if add_special_tokens:
            raise ValueError("a chat template adds the special tokens: drop `add_special_tokens`")
        encoding = chats.ChatEncoding(allowed, chat_template, dict(template_variables or {}))
        options = {"chat": True, "chat_template": encoding.encoder(tokenizer).fingerprint} | options
        options |= corpus._settings(chats.FIELD)
        contents = chats.contents_of(corpus)
    else:
        if chat_template is not None or template_variables:
            raise ValueError("a chat template and its variables need the `chat` option")
        encoding = TextEncoding(allowed, bool(add_special_tokens))
        options |= corpus._settings()
        contents = corpus._contents()
        if isinstance(contents, Files):
            contents = contents._replace(stray_marker=_stray_marker(tokenizer, eos, allowed))

    dtype = "uint16" if tokenizer.vocab_size <= 2**16 else "int32"
    path = os.path.abspath(os.path.expanduser(output))
    job = Job(path, dtype, bool(chat), eos, encoding, threads)
    _run(tokenizer, job, options, contents, executor, progress)
    if isinstance(contents, Files):
        contents.skipped.report()
    return TokenStore(path)


def _run(
    tokenizer: pairloom.Tokenizer,
    job: Job,
    options: dict[str, Any],
    contents: Contents,
    executor: Executor | None,
    progress: bool | None,
) -> None:
    inputs: FileInputs | TextInputs
    if isinstance(contents, Files):
        pipes = [file_range.name for file_range in contents.ranges if file_range.is_pipe]
        if pipes and executor is not None:
            raise ValueError(
                f"{pipes[0]} can be read only once, and a worker may have to start again: "
                "copy it to a file, or use no executor"
            )
        inputs = FileInputs(contents, options["shard_bytes"])
    else:
        inputs = TextInputs(contents, options["shard_bytes"])
    fingerprint = _core.store.fingerprint(tokenizer._model)
    manifest = Manifest(fingerprint, tokenizer.vocab_size, job.dtype, options, inputs.record)

    with claimed(job.folder, manifest) as folder:
        folder.check_same_job(_as_recorded(options, tokenizer, folder.earlier))
        units = inputs.units(folder)
        folder.keep_sound_shards(job.threads, progress)
        folder.start_saving(tokenizer)
        with progress_bar(progress, "encoding", size_of(contents), "B") as advance:
            missing = _missing(folder, units, advance)
            if executor is None:
                write_here(tokenizer, job, missing, inputs.pace(job.threads), folder, advance)
            else:
                write_remotely(executor, job, missing, plan.most_pending(contents), folder, advance)
        inputs.check_unchanged(folder)
        folder.finish(inputs.unit_count)


def _missing(folder: OutputFolder, units: Iterable[Contents], advance: Advance | None) -> Units:
    for number, unit in enumerate(units):
        if shard_name(number) not in folder.shards:
            yield shard_name(number), unit
        elif advance:
            advance(size_of(unit) or 0)


def _eos_id(tokenizer: pairloom.Tokenizer, eos: str | int) -> int:
    if isinstance(eos, str):
        found = tokenizer.special_tokens.get(eos, tokenizer.token_to_id(eos))
    else:
        try:
            found = at_least(0, "eos", eos)
            tokenizer.token_bytes(found)
        except ValueError:
            found = None
    if found is None:
        some = list(tokenizer.special_tokens)[:5]
        raise ValueError(f"eos={eos!r} is not a token; the special tokens begin with {some}")
    return found


def _allowed(
    tokenizer: pairloom.Tokenizer, allowed: Collection[str] | Literal["all"]
) -> AllowedSpecial:
    """`allowed_special` checked, and in one spelling whatever collection it came in."""
    names = allowed if isinstance(allowed, str) else sorted(set(allowed))
    tokenizer.encode("", allowed_special=names)
    return "all" if isinstance(names, str) else names


def _as_recorded(
    options: dict[str, Any], tokenizer: pairloom.Tokenizer, earlier: Manifest | None
) -> dict[str, Any]:
    """The options as the earlier run would have written them: version 1 spelled out "all"."""
    if earlier is not None and earlier.version == 1 and options["allowed_special"] == "all":
        return options | {"allowed_special": sorted(tokenizer.special_tokens)}
    return options


def _stray_marker(
    tokenizer: pairloom.Tokenizer, eos: int | None, allowed: AllowedSpecial
) -> str | None:
    """The spelling of `eos`, if a text file that holds it would be encoded as plain text.

    Such a file is nearly always many documents, and its user forgot to name the `separator`.
    """
    if eos is None:
        return None
    spelling = tokenizer.token_bytes(eos).decode(errors="replace")

    def gives_eos(allowing: AllowedSpecial) -> bool:
        try:
            ids = tokenizer.encode(spelling, allowed_special=allowing, add_special_tokens=False)
        except ValueError:  # the vocabulary cannot spell it as plain text
            return False
        return eos in ids

    return spelling if gives_eos("all") and not gives_eos(allowed) else None
