"""The method that encodes a corpus into a token store."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, Literal, cast

import pairloom
from pairloom._lazy import LazyModule, futures
from pairloom.tokenizer.base import TokenizerBase

if TYPE_CHECKING:
    from pairloom.corpus import corpus as corpora
else:
    corpora = LazyModule("pairloom.corpus.corpus")


class Storing(TokenizerBase):
    __slots__ = ()

    def encode_files(
        self,
        corpus: corpora.CorpusLike,
        output: str | os.PathLike[str],
        *,
        eos: str | int | None = None,
        allowed_special: Collection[str] | Literal["all"] = (),
        add_special_tokens: bool = False,
        chat: bool = False,
        chat_template: str | None = None,
        template_variables: Mapping[str, Any] | None = None,
        shard_bytes: int | None = None,
        executor: futures.Executor | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> pairloom.TokenStore:
        """Stream a corpus to a folder of shards, with the token `eos` after each document.

        The same call finishes a run that was cut short, and repairs damaged shards. A shard holds
        about `shard_bytes` of text. The workers of an `executor` must see the files and `output`
        under the same paths.

        With `chat`, each record is a conversation: `messages`, and `tools` if it has them. It gets
        the ids and the assistant mask of `encode_chat`, with `chat_template` (by default the
        tokenizer's own) and `template_variables`.

        >>> corpus = pairloom.Corpus("data/english.txt", by_line=True)
        >>> store = tok.encode_files(corpus, "tokens", eos="<|endoftext|>")
        >>> tok.decode(store[0]).endswith("<|endoftext|>")
        True
        """
        from pairloom.store.encode_files import encode_files

        return encode_files(
            cast("pairloom.Tokenizer", self),
            corpus,
            output,
            eos=eos,
            allowed_special=allowed_special,
            add_special_tokens=add_special_tokens,
            chat=chat,
            chat_template=chat_template,
            template_variables=template_variables,
            shard_bytes=shard_bytes,
            executor=executor,
            threads=threads,
            progress=progress,
        )
