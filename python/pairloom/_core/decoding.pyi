from collections.abc import Iterable
from typing import SupportsIndex, final

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self

from pairloom._core.encoding import Tokenizer

def format_ids(ids: NDArray[np.uint32]) -> bytes: ...
def parse_ids(text: bytes) -> NDArray[np.uint32]: ...

@final
class DecodeStream:
    """Decodes ids as they come. The steps and the final `flush` add up to `decode` of them all.

    >>> stream = tok.decode_stream()
    >>> "".join(map(stream.step, tok.encode("red 线"))) + stream.flush()
    'red 线'
    """

    def __new__(
        cls, tokenizer: Tokenizer, prompt: Iterable[SupportsIndex], skip_special: bool
    ) -> Self: ...
    def step(self, id: SupportsIndex) -> str:
        """The text that this id completes.

        >>> tok.decode_stream().step(tok.encode("a")[0])
        'a'
        """

    def flush(self) -> str:
        """What was held back: U+FFFD for a character that was never finished.

        >>> tok.decode_stream().flush()
        ''
        """

def decode_rows(
    tokenizer: Tokenizer,
    rows: Iterable[Iterable[SupportsIndex]],
    skip_special: bool,
    threads: int | None,
) -> list[str]: ...
def decode_flat(
    tokenizer: Tokenizer,
    ids: NDArray[np.uint32],
    offsets: NDArray[np.int64],
    skip_special: bool,
    threads: int | None,
) -> list[str]: ...
