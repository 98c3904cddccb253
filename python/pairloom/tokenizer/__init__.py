"""The tokenizer, put together from one group of methods for each job."""

from typing import Any

from pairloom import _core
from pairloom._forking import make_fork_safe
from pairloom.tokenizer.adapting import Adapting
from pairloom.tokenizer.chatting import Chatting
from pairloom.tokenizer.chunking import Chunking
from pairloom.tokenizer.decoding import Decoding
from pairloom.tokenizer.encoding import Encoding
from pairloom.tokenizer.saving import Saving
from pairloom.tokenizer.showing import Showing
from pairloom.tokenizer.storing import Storing

make_fork_safe()


class Tokenizer(Adapting, Chatting, Chunking, Decoding, Encoding, Saving, Showing, Storing):
    """Turns text into ids and back. `pairloom.train` and `pairloom.load` make one.

    It is immutable, safe to share between threads, picklable, and usable after `fork`.

    >>> tok.decode(tok.encode("The red thread"))
    'The red thread'
    """

    __slots__ = ()

    def __repr__(self) -> str:
        return f"<Tokenizer of {self.vocab_size:,} tokens>"

    def __len__(self) -> int:
        """The same as `vocab_size`: the highest id plus one."""
        return self.vocab_size

    def __reduce__(self) -> tuple[object, ...]:
        file, settings = self._snapshot()
        return _unpickle, (file, settings["on_unknown"] == "skip", settings["config"])


def _unpickle(file: bytes, skips_unknown: bool, config: dict[str, Any]) -> Tokenizer:
    """Stored pickles hold this function's name and arguments, so neither may change."""
    return Tokenizer(_core.formats.from_json(file, skips_unknown), config)
