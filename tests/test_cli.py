"""The command line, run as users run it: in a process of its own, on bytes."""

import gzip
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from samples import DATA

import pairloom

COMMAND = [sys.executable, "-m", "pairloom"]
HOSTILE = "a\x1b[2J\x07\x9b\u202e\r<script>alert(1)</script>&amp;\n字🦉"
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX pipes and signals")


@pytest.fixture(scope="module")
def tok():
    return pairloom.train(DATA / "english.txt", 600, special_tokens=["<|end|>"])


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch, tok):
    shutil.copytree(DATA, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    tok.save("tok.json")


def attempt(line, *more, stdin=b""):
    return subprocess.run([*COMMAND, *line.split(), *more], input=stdin, capture_output=True)


def run(line, *more, stdin=b""):
    result = attempt(line, *more, stdin=stdin)
    assert (result.returncode, result.stderr) == (0, b"")
    return result.stdout


def ids_of(output):
    return [int(word) for word in output.split()]


def table(output):
    rows = [line.replace(",", "").split() for line in output.decode().splitlines()[1:]]
    return {name: figures for name, *figures in rows}


def same_file(path, tokenizer):
    tokenizer.save("expected.json")
    return Path(path).read_bytes() == Path("expected.json").read_bytes()


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"no end",
        b"\xef\xbb\xbfa\r\n\r\n<|end|>\n",
        b"\xff\xfe\0",
        random.Random(0).randbytes(200_000),
    ],
    ids=["empty", "no newline", "bom and crlf", "not utf-8", "random"],
)
def test_encode_then_decode_gives_the_same_bytes(tok, data):
    printed = run("encode tok.json --bytes", stdin=data)
    assert printed == " ".join(map(str, tok.encode(data))).encode() + b"\n"
    assert run("decode tok.json", stdin=printed) == data


def test_encode_takes_files_text_and_options(tok):
    lines = run("encode tok.json english.txt chinese.txt").splitlines()
    texts = [Path(name).read_bytes() for name in ("english.txt", "chinese.txt")]
    assert list(map(ids_of, lines)) == list(map(tok.encode, texts))
    assert ids_of(run("encode tok.json -t <|end|>ab --allowed-special all --max-length 1")) == [0]
    dropped = ids_of(run("encode tok.json english.txt --dropout 0.4 --seed 2"))
    assert dropped == tok.encode(texts[0], dropout=0.4, seed=2)
    assert ids_of(run("encode tok.json --encoding gbk", stdin="字".encode("gbk"))) == tok.encode(
        "字"
    )


def test_decode_takes_arguments_lists_and_files(tok):
    ids = [*tok.encode("the loom"), 0]
    Path("ids.txt").write_text(f"{ids}\r\n", encoding="utf-16")
    assert run("decode tok.json", *map(str, ids)) == b"the loom<|end|>"
    assert run("decode tok.json", str(ids), "--skip-special-tokens") == b"the loom"
    assert run("decode tok.json ids.txt ids.txt") == b"the loom<|end|>" * 2


def test_count_is_like_wc(tok):
    english, code = (tok.count(Path(f"{name}.txt").read_bytes()) for name in ("english", "code"))
    expected = f"{english} english.txt\n{code} code.txt\n{english + code} total\n"
    assert run("count tok.json english.txt code.txt").decode().split() == expected.split()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_commands_read_what_editors_save(tok, encoding):
    saved = "a\0the 字\r\n".encode(encoding)
    assert ids_of(run("encode tok.json", stdin=saved)) == tok.encode("a\0the 字\r\n")
    assert int(run("count tok.json", stdin="the 字\r\n".encode(encoding))) == tok.count(
        "the 字\r\n"
    )


def test_show_puts_each_token_above_its_id(tok):
    tokens, ids = run("show tok.json --text", "The loom 字").decode().splitlines()
    assert ids_of(ids.replace("|", " ")) == tok.encode("The loom 字")
    assert [cell.rstrip() for cell in tokens.split("|")] == ["The", " loom", "", "字", ""]
    assert len(tokens) + 1 == len(ids)  # 字 is two columns wide


@pytest.mark.parametrize("colour", ["--color", "--no-color"])
def test_show_lets_no_control_character_through(colour):
    shown = run(f"show tok.json {colour}", stdin=HOSTILE.encode()).decode()
    plain, colours = re.subn(r"\x1b\[(0|[34]8;5;\d+)m", "", shown)
    assert bool(colours) == (colour == "--color")
    assert all(line.isprintable() for line in plain.split(os.linesep)) and r"\x1b" in plain


def test_a_page_holds_the_text_as_text():
    class Page(HTMLParser):
        tags, text = [], ""

        def handle_starttag(self, tag, attributes):
            self.tags.append(tag)

        def handle_data(self, data):
            if self.tags[-1:] == ["span"]:
                self.text += data

    run("show tok.json --html page.html", stdin=HOSTILE.encode())
    page = Page()
    page.feed(Path("page.html").read_text(encoding="utf-8"))
    assert page.text == r"a\x1b[2J\x07\x9b\u202e\r<script>alert(1)</script>&amp;\n字🦉"
    assert "script" not in page.tags


def test_train_passes_its_options_on():
    run(
        "train english.txt chinese.txt --vocab-size 700 -o new.json --by-line --split gpt2 "
        "--alphabet chars --unk-token <u> --special-tokens <a> --special-tokens <b> "
        "--min-frequency 2 --max-token-length 4 --threads 1"
    )
    expected = pairloom.train(
        pairloom.Corpus(["english.txt", "chinese.txt"], by_line=True),
        700,
        split="gpt2",
        alphabet="chars",
        unk_token="<u>",
        special_tokens=["<a>", "<b>"],
        min_frequency=2,
        max_token_length=4,
    )
    assert same_file("new.json", expected)


def test_train_reads_standard_input_and_warns_in_one_line():
    result = attempt("train --vocab-size 300 -o new.json --regex ..", stdin=b"ababab")
    assert result.returncode == 0 and pairloom.load("new.json").merges == [(b"a", b"b")]
    assert re.fullmatch(rb"pairloom: warning: .*257.*\n", result.stderr)


def test_encode_files(tok):
    texts = ["the loom", "字", "the river"]
    lines = "".join(json.dumps({"body": text}) + "\n" for text in texts)
    Path("a.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    assert b"3 documents" in run(
        "encode-files tok.json *.jsonl.gz -o out --field body --eos <|end|>"
    )
    store = pairloom.TokenStore("out")
    assert [store[index].tolist() for index in range(3)] == [[*tok.encode(t), 0] for t in texts]


def test_encode_files_makes_shards_of_the_size_asked_for():
    run("encode-files tok.json english.txt --by-line -o out --shard-bytes 1000")
    expected = os.path.getsize("english.txt") // 1000
    assert expected - 2 <= len(list(Path("out").glob("*.bin"))) <= expected + 1


@pytest.mark.parametrize(
    "line",
    [
        "train code.txt --vocab-size 300 -o ./code.txt",
        "train *.txt --vocab-size 300 -o code.txt",
        "extend tok.json code.txt --new-tokens 5 -o code.txt",
        "show tok.json code.txt --html code.txt",
    ],
)
def test_an_input_is_never_overwritten(line):
    assert b"would be overwritten" in attempt(line).stderr
    assert Path("code.txt").read_bytes() == (DATA / "code.txt").read_bytes()


@posix_only
@pytest.mark.parametrize(
    "line", ["extend tok.json --new-tokens 5 -o new.json", "compare tok.json tok.json -c"]
)
def test_a_named_pipe_serves_a_command_that_reads_twice(line):
    assert run(line, "/dev/stdin", stdin=Path("code.txt").read_bytes()) == run(line, "code.txt")


@pytest.mark.parametrize(
    ("typed", "meant"), [(r"\n\n", "\n\n"), (r"\0", "\0"), (r"\\n\d", r"\n\d"), ("\n", "\n")]
)
def test_a_separator_may_be_typed_with_escapes(typed, meant):
    Path("three.txt").write_bytes(meant.join(["one", "two", "three"]).encode())
    assert b"3 documents" in run("encode-files tok.json three.txt -o out --separator", typed)


def test_dask_gives_what_one_machine_gives(tok):
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster:
        dask = f"--dask {cluster.scheduler_address}"
        run(f"train english.txt --vocab-size 600 --special-tokens <|end|> -o new.json {dask}")
        run(f"encode-files tok.json code.txt -o out {dask}")
    assert same_file("new.json", tok)
    assert pairloom.TokenStore("out")[0].tolist() == tok.encode(Path("code.txt").read_bytes())


@pytest.mark.parametrize(
    ("command", "option", "number", "name"),
    [("extend", "--new-tokens", 200, "chinese.txt"), ("prune", "--vocab-size", 400, "english.txt")],
)
def test_extend_and_prune_report_tokens_before_and_after(tok, command, option, number, name):
    rows = table(run(f"{command} tok.json {name} {option} {number} -o new.json"))
    new, text = getattr(tok, command)(name, number), Path(name).read_bytes()
    assert same_file("new.json", new)
    assert [int(rows[when][1]) for when in ("before", "after")] == [
        tok.count(text),
        new.count(text),
    ]


def test_compare(tok):
    other = pairloom.train("code.txt", 400)
    other.save("other.json")
    rows = table(run("compare tok.json other.json --corpus code.txt --plot curve.svg"))
    text = Path("code.txt").read_bytes()
    for name, tokenizer in (("tok.json", tok), ("other.json", other)):
        ids, size = tokenizer.encode(text), tokenizer.vocab_size
        figures = size, len(ids), f"{len(text) / len(ids):.2f}", f"{len(set(ids)) / size:.1%}"
        assert rows[name] == list(map(str, figures))
    assert "Vocabulary size" in Path("curve.svg").read_text(encoding="utf-8")


def test_the_curve_is_what_shorter_trainings_give(tok):
    from pairloom.cli.compare import curves

    points = curves(tok, {"code": pairloom.Corpus("code.txt")}, None)["code"]
    text = Path("code.txt").read_bytes()
    assert (points[0], points[-1][0]) == ((257, 1.0), 600)
    for size, compression in points:
        shorter = pairloom.train("english.txt", size, special_tokens=["<|end|>"])
        assert compression == len(text) / shorter.count(text)


@pytest.mark.parametrize("line", ["demo", "demo english.txt --vocab-size 400"])
def test_demo(line):
    output = run(line).decode()
    before, after = re.search(r"loss from (\S+) to (\S+)\.", output).groups()
    assert float(after) < float(before) and output.count(" ms") == 5


@pytest.mark.parametrize(
    ("line", "stdin", "cause"),
    [
        ("frobnicate", b"", "frobnicate"),
        ("encode", b"", "TOKENIZER"),
        ("encode tok.json", b"fine\n\xc3(", "--encoding"),
        ("encode none.json", b"", "none.json"),
        ("encode english.txt", b"", "english.txt"),
        ("encode tok.json hello", b"", "--text"),
        ("encode tok.json .", b"", "error: .: "),
        ("encode tok.json code.txt -t a", b"", "not both"),
        ("encode tok.json --allowed-special <x>", b"a", "<x>"),
        ("encode tok.json --dropout 2", b"a", "dropout"),
        ("encode tok.json --encoding rot13", b"a", "rot13"),
        ("encode tok.json --special-tokens <x>", b"a", "TOKEN=ID"),
        ("decode tok.json 5 600", b"", "600 at position 1"),
        ("decode tok.json 5 -100", b"", "-100"),
        ("decode tok.json", b"5 99999999999", "99999999999"),
        ("decode tok.json", b"5 \x1b[2J", "position 1"),
        ("decode tok.json \x1b[2J\a", b"", r"\x1b"),
        ("count tok.json", b"fine\n\xc3(", "byte 5"),
        ("train none.txt --vocab-size 300 -o t.json", b"", "none.txt"),
        ("train code.txt --vocab-size 10 -o t.json", b"", "256"),
        ("train code.txt --vocab-size many -o t.json", b"", "many"),
        ("train code.txt --vocab-size 300 -o nowhere/t.json", b"", "nowhere"),
        ("train code.txt --vocab-size 300 -o t.json --split gpt9", b"", "gpt9"),
        ("train code.txt --vocab-size 300 -o t.json --regex (", b"", "("),
        ("encode-files tok.json code.txt -o out --eos <x>", b"", "<x>"),
        ("prune tok.json code.txt --vocab-size 10 -o t.json", b"", "257"),
        ("compare tok.json", b"", "no text"),
    ],
)
def test_a_mistake_is_one_line_that_names_the_cause(line, stdin, cause):
    result = attempt(line, stdin=stdin)
    [message] = result.stderr.decode().splitlines()
    assert message.startswith("pairloom: error: ") and cause in message and message.isprintable()
    assert result.returncode in (1, 2) and not result.stdout


@posix_only
@pytest.mark.parametrize("command", ["encode", "count", "show"])
def test_a_closed_pipe_is_quiet(command):
    reader, writer = os.pipe()
    os.close(reader)
    line = [*COMMAND, command, "tok.json", "code.txt"]
    assert subprocess.run(line, stdout=writer, stderr=subprocess.PIPE).stderr == b""
    os.close(writer)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_one_line():
    with open("/dev/full", "wb") as full:
        line = [*COMMAND, "encode", "tok.json", "-t", "a"]
        result = subprocess.run(line, stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 1 and re.fullmatch(rb".*No space.*\n", result.stderr)


@posix_only
def test_closed_streams_do_no_harm():
    line = [*COMMAND, "count", "tok.json"]
    result = subprocess.run(line, stderr=subprocess.PIPE, preexec_fn=lambda: os.closerange(0, 2))
    assert (result.returncode, result.stderr) == (0, b"")


@posix_only
def test_ctrl_c_is_quiet():
    os.mkfifo("pipe")
    with subprocess.Popen(
        [*COMMAND, "encode", "tok.json", "pipe"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        with open("pipe", "wb"):  # returns once the command has opened the other end
            process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"", 130)


def test_starting_imports_nothing_slow():
    code = "import sys, pairloom.cli; print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "click" in modules and not modules & {"numpy", "tqdm", "huggingface_hub", "matplotlib"}


def test_the_list_of_commands_and_the_version():
    assert b"encode-files" in run("") and pairloom.__version__.encode() in run("--version")
