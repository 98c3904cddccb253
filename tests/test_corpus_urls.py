"""URLs, against a server that the test starts, and fsspec's file system in memory."""

import contextlib
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import pytest

import pairloom
from pairloom import Corpus
from pairloom.corpus import urls
from tests.corpora import json_lines, random_documents, read, small_tokenizer, write_as

DOCUMENTS = random_documents(2000)


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.answer()

    def do_GET(self):
        server, body = self.server, self.answer()
        if server.drops > 0 and len(body) > server.drop_after:
            server.drops -= 1
            body = body[: server.drop_after]
            server.on_drop()
        self.wfile.write(body)

    def answer(self):
        path = self.server.folder / self.path.partition("?")[0].lstrip("/")
        if not path.is_file():
            self.send_error(404)
            return b""
        body = whole = path.read_bytes()
        wanted = self.server.has_ranges and re.match(
            r"bytes=(\d+)-(\d+)", self.headers["Range"] or ""
        )
        self.send_response(206 if wanted else 200)
        if wanted:
            body = whole[int(wanted[1]) : int(wanted[2]) + 1]
            self.send_header("Content-Range", f"bytes {wanted[1]}-{wanted[2]}/{len(whole)}")
        if self.server.end_mark == "length":
            self.send_header("Content-Length", str(len(body)))
        elif self.server.end_mark == "chunks":
            self.send_header("Transfer-Encoding", "chunked")
            body = b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
        if self.server.has_versions:
            self.send_header("ETag", f'"{hash(whole)}"')
        self.end_headers()
        return body

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    has_ranges, has_versions, end_mark = True, True, "length"
    drops, drop_after = 0, 20_000

    def on_drop(self):
        pass

    def handle_error(self, *_):
        """A client may hang up once it has enough."""


@pytest.fixture
def server(tmp_path):
    with Server(("127.0.0.1", 0), Handler) as server:
        server.folder, server.url = tmp_path, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "a.csv", "a.parquet", "a.arrow"])
def test_a_url_reads_as_the_file_does(server, name):
    write_as(server.folder / name, DOCUMENTS)
    url = f"{server.url}/{name}?download=true"
    assert read(url) == read(url, 100_000) == DOCUMENTS


def test_a_sample_of_a_url_is_that_of_the_file(server):
    path = write_as(server.folder / "a.jsonl", DOCUMENTS)
    assert read(f"{server.url}/a.jsonl", max_bytes=20_000) == read(path, max_bytes=20_000)


@pytest.mark.parametrize(
    ("name", "has_ranges"),
    [("a.jsonl", True), ("a.jsonl", False), ("a.jsonl.gz", True), ("a.parquet", True)],
)
def test_a_dropped_connection_is_tried_again(server, name, has_ranges):
    write_as(server.folder / name, DOCUMENTS)
    server.has_ranges, server.drops = has_ranges, 2
    assert read(f"{server.url}/{name}") == DOCUMENTS and server.drops == 0


@pytest.mark.parametrize("name", ["a.txt", "a.parquet"])
def test_a_connection_that_always_drops_is_an_error(server, name):
    write_as(server.folder / name, DOCUMENTS)
    server.drops = 10**6
    with pytest.raises(OSError, match=f"{name} could not be read"):
        pairloom.count_words(f"{server.url}/{name}")


def test_a_server_that_marks_no_end_is_refused(server):
    write_as(server.folder / "a.jsonl", DOCUMENTS)
    server.end_mark = None
    with pytest.raises(OSError, match="neither a length nor chunks"):
        read(f"{server.url}/a.jsonl")


def test_chunks_are_taken_up_again_only_if_the_file_has_a_version(server):
    whole = write_as(server.folder / "a.jsonl", DOCUMENTS).read_bytes()
    url, server.end_mark = f"{server.url}/a.jsonl", "chunks"

    def after_a_drop():
        with contextlib.closing(urls.Download(url, urls.stamp(url), 1000)) as download:
            return b"".join(iter(lambda: download.read(len(whole)), b""))

    assert after_a_drop() == whole[1000:]
    server.has_versions = False
    assert read(url) == DOCUMENTS
    with pytest.raises(OSError, match="no size or version"):
        after_a_drop()


@pytest.mark.parametrize("others", [[], [Corpus.from_texts(["a"])]])
def test_a_file_that_changes_between_connections_is_an_error(server, others):
    path = write_as(server.folder / "a.txt", DOCUMENTS)
    server.drops, server.on_drop = 1, lambda: path.write_bytes(path.read_bytes().upper())
    with pytest.raises(ValueError, match="changed while it was read"):
        read([f"{server.url}/a.txt", *others])


def test_a_table_needs_a_server_with_ranges(server):
    write_as(server.folder / "a.parquet", DOCUMENTS)
    server.has_ranges = False
    with pytest.raises(ValueError, match="copy it to a file"):
        read(f"{server.url}/a.parquet")


def test_a_secret_in_a_url_is_not_shown_or_stored(server, tmp_path):
    with pytest.raises(FileNotFoundError) as caught:
        read(f"{server.url}/none.txt?token=secret")
    assert "none.txt" in str(caught.value) and "secret" not in str(caught.value)
    write_as(server.folder / "a.jsonl", DOCUMENTS)
    small_tokenizer().encode_files(f"{server.url}/a.jsonl?token=secret", tmp_path / "out")
    assert "secret" not in (tmp_path / "out" / "manifest.json").read_text()


def test_folders_and_globs_of_another_file_system(tmp_path):
    memory, folder = fsspec.filesystem("memory"), f"memory://{tmp_path.name}"
    files = {"b.jsonl": json_lines(["b"]), "a/a.jsonl": json_lines(["a"]), ".hidden.txt": b"x"}
    memory.pipe({f"{folder}/{name}": data for name, data in (files | {"README.md": b"x"}).items()})
    with pytest.warns(UserWarning, match="README.md"):
        assert read(folder) == ["a", "b"]
    assert read(f"{folder}/**/*.jsonl") == ["a", "b"]
    with pytest.raises(FileNotFoundError):
        Corpus(f"{folder}/*.csv")


def test_the_marks_of_folders_in_a_bucket_are_no_documents(tmp_path, monkeypatch):
    memory, folder = fsspec.filesystem("memory"), f"/{tmp_path.name}"
    memory.pipe({f"{folder}/a.txt": b"a", f"{folder}/more_$folder$": b""})
    found = [f"{folder}/", *memory.find(folder)]
    monkeypatch.setattr(type(memory), "find", lambda *_: found)
    assert read(f"memory:/{folder}") == ["a"]


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "fsspec", None)
    with pytest.raises(ImportError, match="`url` extra"):
        read("memory://a.txt")
