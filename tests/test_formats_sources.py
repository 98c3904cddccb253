"""Rank files, SentencePiece models, folders and the Hub."""

import base64
import http.server
import io
import json
import os
import pickle
import random
import subprocess
import sys
import threading

import pytest
import sentencepiece
import tiktoken
from generated_text import generated_texts

import pairloom

BYTES = {bytes([byte]): byte for byte in range(256)}


def rank_file(ranks, folder):
    lines = [f"{base64.b64encode(token).decode()} {rank}\n" for token, rank in ranks.items()]
    (folder / "ranks.tiktoken").write_text("".join(lines))
    return folder / "ranks.tiktoken"


def test_any_ranks_give_the_ids_of_tiktoken():
    rng = random.Random(0)
    for _ in range(15):
        words = sorted({bytes(rng.choices(b"abc", k=rng.randint(2, 5))) for _ in range(60)})
        rng.shuffle(words)
        ranks = BYTES | {word: 256 + 2 * index for index, word in enumerate(words)}
        theirs = tiktoken.Encoding(
            "t", pat_str=r"\s+|\S+", mergeable_ranks=ranks, special_tokens={}
        )
        text = "".join(rng.choices("aaabbcc ", k=3000))
        ours = pairloom.load(theirs)
        assert ours.encode(text) == ours.to_tiktoken().encode(text) == theirs.encode(text)


def test_a_rank_file_needs_its_split_and_takes_special_tokens(tmp_path):
    path = rank_file(BYTES | {b"a b": 256, b"a ": 257}, tmp_path)
    with pytest.raises(ValueError, match="split="):
        pairloom.load(path)
    assert pairloom.load(path, split="none").encode("a b") == [256]
    listed = pairloom.load(path, split="gpt2", special_tokens=["<a>", "<b>"])
    assert listed.special_tokens == {"<a>": 258, "<b>": 259}
    far = pickle.loads(
        pickle.dumps(pairloom.load(path, split="gpt2", special_tokens={"<a>": 70_000}))
    )
    assert (far.encode("<a>", allowed_special="all"), far.vocab_size) == ([70_000], 70_001)


@pytest.mark.parametrize(
    "tokens, message",
    [
        ({"<a>": 5}, "has id 5"),
        ({"<a>": 300, "<b>": 300}, "has id 300"),
        ({"": 300}, "empty"),
        ({"<a>": -1}, "id -1"),
        ({"<a>": 4_000_000_000}, "limit"),
        ({"Ġ": 300}, "two ids"),
    ],
)
def test_bad_special_tokens(tokens, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        pairloom.load(rank_file(BYTES, tmp_path), split="gpt2", special_tokens=tokens)


@pytest.mark.parametrize("line_end", [b"\r\n", b"\r", b" \n\n"])
def test_a_rank_file_with_other_line_ends(line_end, tmp_path):
    path = rank_file(BYTES | {b"ab": 256}, tmp_path)
    path.write_bytes(line_end.join(path.read_bytes().splitlines()))
    assert pairloom.load(path, split="gpt2").encode("abc") == [256, 99]


def test_bad_rank_files(tmp_path):
    path = rank_file(BYTES, tmp_path)
    path.write_text(path.read_text() + "YWI=")
    with pytest.raises(ValueError, match="line 257"):
        pairloom.load(path, split="gpt2")
    with pytest.raises(ValueError, match='"ab" has a byte with no rank'):
        pairloom.load(rank_file({b"a": 0, b"ab": 1}, tmp_path), split="gpt2")
    with pytest.raises(ValueError, match="can drop text"):
        pairloom.load(
            tiktoken.Encoding("t", pat_str=r"\w+", mergeable_ranks=BYTES, special_tokens={})
        )


def sentencepiece_model(folder, **options):
    written = io.BytesIO()
    defaults = {"model_type": "bpe", "normalization_rule_name": "identity", "vocab_size": 600}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(generated_texts(400, seed=1)),
        model_writer=written,
        character_coverage=0.98,
        hard_vocab_limit=False,
        minloglevel=2,
        **defaults | options,
    )
    (folder / "tokenizer.model").write_bytes(written.getvalue())
    return folder / "tokenizer.model"


@pytest.mark.parametrize("add_dummy_prefix", [False, True])
@pytest.mark.parametrize("remove_extra_whitespaces", [False, True])
@pytest.mark.parametrize("user_defined_symbols", [[], ["<u>", "<u>x", "HTTP", "\n", "▁▁▁"]])
@pytest.mark.parametrize("byte_fallback", [False, True])
def test_sentencepiece_options(
    add_dummy_prefix, remove_extra_whitespaces, user_defined_symbols, byte_fallback, tmp_path
):
    path = sentencepiece_model(
        tmp_path,
        add_dummy_prefix=add_dummy_prefix,
        remove_extra_whitespaces=remove_extra_whitespaces,
        user_defined_symbols=user_defined_symbols,
        byte_fallback=byte_fallback,
    )
    theirs = sentencepiece.SentencePieceProcessor(model_file=str(path))
    ours = pairloom.load(path)
    again = pickle.loads(pickle.dumps(ours))
    for text in generated_texts(400, ["<u>", "<u>x", "<s>"]):
        ids = theirs.encode(text)
        assert ours.encode(text) == again.encode(text) == ids, text
        if theirs.unk_id() not in ids and "▁" not in text:
            assert ours.decode(ids) == theirs.decode(ids), text


def test_a_sentencepiece_option_that_cannot_be_honoured_is_refused(tmp_path):
    with pytest.raises(ValueError, match="treat_whitespace_as_suffix"):
        pairloom.load(sentencepiece_model(tmp_path, treat_whitespace_as_suffix=True))


def test_a_sentencepiece_folder_has_the_template_and_tokens_of_its_settings(tmp_path):
    bare = pairloom.load(sentencepiece_model(tmp_path))
    added = {str(bare.vocab_size): {"content": "<tool>", "special": True}}
    settings = {"add_bos_token": True, "bos_token": "<s>", "added_tokens_decoder": added}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(settings))
    ids = pairloom.load(tmp_path).encode("the<tool>", allowed_special="all")
    assert ids == [1, *bare.encode("the"), bare.vocab_size]


def test_damaged_files_give_errors_not_panics(tmp_path):
    model = sentencepiece_model(tmp_path, user_defined_symbols=["<u>"], byte_fallback=True)
    pairloom.load(model).save(tmp_path / "t.json")
    rng, refused = random.Random(0), 0
    for path in (model, tmp_path / "t.json", rank_file(BYTES | {b"ab": 256}, tmp_path)):
        intact = path.read_bytes()
        for _ in range(100):
            at = rng.randrange(len(intact))
            path.write_bytes(intact[:at] + rng.choice([b"", rng.randbytes(1) + intact[at + 1 :]]))
            try:
                pairloom.load(path, split="gpt2" if path.suffix == ".tiktoken" else None).encode(
                    "ab"
                )
            except ValueError:
                refused += 1
    assert refused > 150


def test_vocab_json_and_merges_txt(tmp_path):
    vocab, merges = tmp_path / "my-vocab.json", tmp_path / "my-merges.TXT"
    vocab.write_text(json.dumps({"a": 0, "Ġ": 1, "Ġa": 2, "#": 3, "##": 4}))
    with pytest.raises(FileNotFoundError, match=r"merges\.txt"):
        pairloom.load(vocab)
    merges.write_bytes("#version: 0.2\r\nĠ a\r\n\r\n# #\r\n".encode("utf-8-sig"))
    assert (
        pairloom.load(vocab).encode("a a##") == pairloom.load(merges).encode("a a##") == [0, 2, 4]
    )
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "Qwen2Tokenizer"}')
    with pytest.raises(ValueError, match="Qwen2Tokenizer"):
        pairloom.load(vocab)
    vocab.write_text(json.dumps({"a": 0, "Ġ": 1, "a</w>": 2}))
    with pytest.raises(ValueError, match="not byte-level"):
        pairloom.load(vocab, split="gpt2")


def test_options_that_do_not_apply_are_refused(tmp_path):
    pairloom.train({"ab": 1}, 257).save(tmp_path / "tokenizer.json")
    for options in ({"split": "gpt2"}, {"special_tokens": ["<a>"]}, {"on_unknown": "drop"}):
        with pytest.raises(ValueError, match=next(iter(options))):
            pairloom.load(tmp_path, **options)
    with pytest.raises(TypeError):
        pairloom.load(3)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(2**28 + 1)
    with pytest.raises(ValueError, match=f"past the limit of {2**28}"):
        pairloom.load(tmp_path / "huge.json")


def test_loading_a_local_file_imports_nothing_heavy(tmp_path):
    pairloom.train({"ab": 1}, 257).save(tmp_path / "t.json")
    script = "import sys, pairloom; pairloom.load(sys.argv[1]).encode('a'); print(*sys.modules)"
    modules = subprocess.check_output(
        [sys.executable, "-c", script, tmp_path / "t.json"], text=True
    )
    assert not {"numpy", "huggingface_hub", "tiktoken", "tqdm"} & set(modules.split())


@pytest.fixture
def hub(tmp_path):
    """Runs `load` against a stand-in for the Hub; gives what it printed and the paths asked for."""
    pairloom.train({"ab": 1}, 257).save(tmp_path / "served")
    served, commit, asked = (tmp_path / "served").read_bytes(), "a" * 40, []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            status, headers, body = 404, {"X-Error-Code": "RepoNotFound"}, b"{}"
            if "/resolve/" in self.path and "owner/gated" in self.path:
                status, headers = 401, {"X-Error-Code": "GatedRepo"}
            elif "/unknown" in self.path:
                headers = {"X-Error-Code": "RevisionNotFound"}
            elif any(name in self.path for name in ("owner/open", "owner/gated", "/ownerless")):
                status, headers, body = 200, {"X-Repo-Commit": commit, "ETag": '"b"'}, served
                path = "text/tokenizer.json" if "ownerless" in self.path else "tokenizer.json"
                file = {"type": "file", "path": path, "size": len(served), "oid": "b"}
                info = {
                    "id": "owner/open",
                    "sha": commit,
                    "siblings": [{"rfilename": file["path"]}],
                }
                if "/api/" in self.path:
                    body = json.dumps([file] if "/tree/" in self.path else info).encode()
            self.send_response(status)
            for header in (headers | {"Content-Length": len(body)}).items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

    def load(*arguments, **variables):
        script = (
            "import sys, pairloom\n"
            "try: print(pairloom.load(*sys.argv[1:]).encode('ab'))\n"
            "except OSError as error: print(type(error).__name__, error)"
        )
        environment = {k: v for k, v in os.environ.items() if not k.startswith("HF_")}
        environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", **variables}
        environment |= {"HF_HOME": str(tmp_path / "home"), "no_proxy": "127.0.0.1"}
        asked.clear()
        command = [sys.executable, "-c", script, *arguments]
        return subprocess.check_output(command, env=environment, text=True), asked

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield load
        server.shutdown()


def test_a_model_on_the_hub_is_cached_for_offline_use(hub):
    assert hub("owner/open", HF_HUB_OFFLINE="1")[0].startswith("FileNotFoundError owner/open")
    assert hub("owner/open")[0] == "[256]\n"
    assert hub("owner/open", HF_HUB_OFFLINE="1") == ("[256]\n", [])


def test_the_hub_draws_no_bar_in_a_pipe(hub, capfd):
    for _ in ("downloaded", "cached"):
        assert hub("owner/open")[0] == "[256]\n"
    assert "%|" not in capfd.readouterr().err


def test_a_name_with_no_owner_a_revision_and_a_subfolder(hub):
    printed, asked = hub("ownerless", "v2", "text")
    assert printed == "[256]\n" and any("/revision/v2" in path for path in asked)
    assert hub("ownerless", "v2", "other")[0].startswith("FileNotFoundError ownerless has no")
    assert "has no revision 'unknown'" in hub("owner/open", "unknown")[0]


def test_missing_and_gated_models(hub):
    assert hub("owner/missing")[0].startswith("FileNotFoundError owner/missing is neither")
    assert hub("owner/gated")[0].startswith("PermissionError owner/gated is gated")


@pytest.mark.parametrize("path", ["t.json", "out/tokenizer.JSON", "out/t.model", "a/b/c", "./a"])
def test_a_missing_path_never_goes_to_the_hub(path, hub):
    printed, asked = hub(path)
    assert printed.startswith("FileNotFoundError") and "owner/name" in printed and not asked


@pytest.mark.parametrize("name", ["vocab.json", "config.json"])
def test_a_huge_file_in_a_folder_is_refused_unread(tmp_path, name):
    if name == "config.json":
        pairloom.train({"ab": 1}, 257).save(tmp_path / "tokenizer.json")
    with open(tmp_path / name, "wb") as file:
        file.truncate(300 << 20)
    with pytest.raises(ValueError, match=f"{name} is past the limit"):
        pairloom.load(tmp_path)
