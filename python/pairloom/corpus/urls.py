"""Files behind URLs, through fsspec."""

import contextlib
import errno
import functools
import io
import re
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from pairloom._lazy import require

_SCHEME = r"(?i)([a-z][a-z0-9+.-]+::)*[a-z][a-z0-9+.-]+://"
_VERSION_KEYS = (
    "etag",
    "sha256",
    "blob_id",
    "generation",
    "lastmodified",
    "last-modified",
    "mtime",
)
_ATTEMPTS = 4
_FIRST_PAUSE = 0.1
_FIRST_REQUEST_BYTES = 64 << 10
_REQUEST_BYTES = 8 << 20


class Stamp(NamedTuple):
    """What tells one state of a file from another."""

    size: int | None
    version: int | str | None
    """The time of the last change in nanoseconds, or what the server has in its place."""


def is_url(path: str) -> bool:
    return "://" in path and re.match(_SCHEME, path) is not None


def _is_web(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def shown(url: str) -> str:
    """Without the password and the query, which may be secrets, for messages and manifests."""
    url = re.sub(r"(?<=://)[^/@]*:[^/@]*@", "", url)
    return re.sub(r"(?i)(https?://)([^/@]*@)?([^?#]*).*", r"\1\3", url)


def _located(url: str) -> tuple[Any, str]:
    fsspec = require("fsspec", "url", "reading a URL")
    if _is_web(url):
        require("aiohttp", "url", "reading a URL")
    system, path = fsspec.core.url_to_fs(url)
    return system, path


def _located_afresh(url: str) -> tuple[Any, str]:
    """A kept listing would hide a file's change."""
    system, path = _located(url)
    system.invalidate_cache(path)
    return system, path


def _failure(url: str, error: Exception) -> OSError:
    """Each file system has exceptions of its own, and they may spell out the whole URL."""
    cause = error.__cause__ or error
    if isinstance(error, FileNotFoundError) and (
        cause is error or getattr(cause, "status", None) == 404
    ):
        return FileNotFoundError(errno.ENOENT, "No such file", shown(url))
    reason = str(getattr(cause, "message", None) or cause).replace(url, shown(url))
    return ConnectionError(f"{shown(url)} could not be read: {reason or type(cause).__name__}")


@contextlib.contextmanager
def _named_failures(url: str) -> Iterator[None]:
    try:
        yield
    except (ImportError, MemoryError):
        raise
    except Exception as error:
        raise _failure(url, error) from None


def listed(url: str) -> list[str] | None:
    """The files of a folder or a glob, sorted. None for one file, as any web address is."""
    if _is_web(url):
        return None
    with _named_failures(url):
        system, path = _located_afresh(url)
        if system.isfile(path):
            return None
        is_pattern = re.search(r"[*?\[]", path) is not None
        tops = system.glob(path) if is_pattern else [path]
        found = {name for top in tops for name in system.find(top) if _is_visible_file(name, top)}
    # The listing has paths without the scheme, and for some systems without the host.
    prefix = url.rstrip("/").removesuffix(path.rstrip("/"))
    is_prefixed = prefix != url.rstrip("/")
    names = sorted(found, key=lambda name: name.split("/"))
    return [prefix + name if is_prefixed else system.unstrip_protocol(name) for name in names]


def _is_visible_file(name: str, top: str) -> bool:
    """S3's console, and Hadoop, mark a folder with an empty object whose name ends in a slash."""
    below = name.removeprefix(top) or "/" + top.rpartition("/")[2]
    return "/." not in below and not name.endswith(("/", "_$folder$"))


def stamp(url: str) -> Stamp:
    with _named_failures(url):
        system, path = _located_afresh(url)
        facts = {key.lower(): value for key, value in system.info(path).items()}
    version = next((str(facts[key]) for key in _VERSION_KEYS if facts.get(key)), None)
    return Stamp(facts.get("size"), version)


def _open_for_ranges(url: str, size: int | None) -> Any:
    """A file object that fetches no more than is asked for."""
    system, path = _located(url)
    return system.open(path, "rb", cache_type="none", **({"size": size} if _is_web(url) else {}))


@functools.lru_cache(maxsize=1024)
def can_seek(url: str, planned: Stamp) -> bool:
    """Some web servers send only whole files."""
    size = planned.size
    if not _is_web(url) or not size:
        return bool(size)

    def middle_byte() -> bytes:
        with _open_for_ranges(url, size) as file:
            file.seek(size // 2)
            try:
                return bytes(file.read(1))
            except ValueError:  # how fsspec says that the server ignored the range
                return b""

    return len(_with_retries(url, middle_byte)) == 1


def _with_retries(url: str, fetch: Callable[[], bytes]) -> bytes:
    for attempt in range(1, _ATTEMPTS):
        try:
            with _named_failures(url):
                return fetch()
        except ConnectionError:
            time.sleep(_FIRST_PAUSE * 2**attempt)
    with _named_failures(url):
        return fetch()


class RangedFile(io.RawIOBase):
    """A file to read here and there. A read gives all that the planned size allows, or fails."""

    def __init__(self, url: str, planned: Stamp) -> None:
        self._url, self._size, self._position = url, planned.size or 0, 0
        with _named_failures(url):
            self._file = _open_for_ranges(url, planned.size)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def read(self, most: int = -1, /) -> bytes:
        left = max(0, self._size - self._position)
        wanted = left if most < 0 else min(most, left)

        def fetch() -> bytes:
            self._file.seek(self._position)
            chunk: bytes = self._file.read(wanted)
            if len(chunk) != wanted:
                raise ConnectionError(f"{len(chunk):,} bytes came instead of {wanted:,}")
            return chunk

        chunk = _with_retries(self._url, fetch)
        self._position += len(chunk)
        return chunk


class Download:
    """A file's bytes from `start` on. After a dropped connection it goes on where it was.

    Each request may meet a newer file. Hosts ration requests, so the reader asks about that only
    once, when it is done.
    """

    def __init__(self, url: str, planned: Stamp, start: int) -> None:
        self._url, self._planned, self._position = url, planned, start
        self._file: Any = None
        self._fetched = io.BytesIO()
        self._request_bytes = _FIRST_REQUEST_BYTES

    def read(self, most: int) -> bytes:
        """Empty only at the end of a file that is whole."""
        if chunk := self._fetched.read(most):
            return chunk
        fetched = _with_retries(self._url, self._fetch)
        self._position += len(fetched)
        # A sample takes little from each place, so only the first request is small.
        self._request_bytes = min(8 * self._request_bytes, _REQUEST_BYTES)
        self._fetched = io.BytesIO(fetched)
        return self._fetched.read(most)

    def close(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            with contextlib.suppress(Exception):
                file.close()

    def _fetch(self) -> bytes:
        try:
            if self._file is None:
                self._connect()
            chunk: bytes = self._file.read(self._request_bytes)
            if not chunk and self._position < (size := self._planned.size or 0):
                raise ConnectionError(f"it ended after {self._position:,} of {size:,} bytes")
        except Exception:
            self.close()
            raise
        return chunk

    def _connect(self) -> None:
        url, position = self._url, self._position
        if not _is_web(url) or (position > 0 and can_seek(url, self._planned)):
            self._file = _open_for_ranges(url, self._planned.size)
            self._file.seek(position)
            return
        if position > 0 and not any(self._planned):
            raise ConnectionError(
                "the connection dropped, and the server gives no size or version by which to know "
                "the file again"
            )
        system, path = _located(url)
        self._file = system.open(path, "rb", block_size=0)
        headers = self._file.r.headers
        is_chunked = "chunked" in headers.get("Transfer-Encoding", "").lower()
        if not (self._planned.size or is_chunked or "Content-Length" in headers):
            raise ConnectionError(
                "the server sends neither a length nor chunks, so a dropped connection would pass "
                "for the end: copy it to a file first"
            )
        while position > 0:
            passed = len(self._file.read(min(position, _REQUEST_BYTES)))
            if not passed:
                raise ConnectionError(f"it ended before byte {self._position:,}")
            position -= passed
