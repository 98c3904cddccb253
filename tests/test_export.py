"""What is saved here gives the same ids and text elsewhere, or is refused."""

import json
import os
import stat
import subprocess
import sys

import pytest
import shapes
import tokenizers
import transformers
from generated_text import generated_texts
from samples import SPLITS
from transformers import AutoTokenizer

import pairloom

SPECIAL = ["<|end|>", "[PAD]", "<用户 1>"]
TEXTS = generated_texts(300, SPECIAL)


def train(**options):
    corpus = dict.fromkeys(generated_texts(400, seed=1), 1)
    return pairloom.train(corpus, 450, **{"special_tokens": SPECIAL} | options)


def encode_all(ours):
    return ours.encode_batch(TEXTS, allowed_special="all").tolist()


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("options", [{}, {"alphabet": "chars", "unk_token": "<unk>"}])
def test_a_trained_tokenizer_in_hugging_face(split, options, tmp_path):
    ours = train(split=split, **options)
    ours.save_pretrained(tmp_path, eos_token="<|end|>", pad_token="[PAD]")
    theirs = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    auto = AutoTokenizer.from_pretrained(tmp_path)
    assert (auto.eos_token_id, auto.pad_token_id, auto.bos_token) == (0, 1, None)
    assert len(auto) == ours.vocab_size
    rows = encode_all(ours)
    assert encode_all(pairloom.load(tmp_path)) == rows
    for text, ids in zip(TEXTS, rows, strict=True):
        assert theirs.encode(text).ids == auto.encode(text) == ids, text
        assert theirs.decode(ids, skip_special_tokens=False) == auto.decode(ids) == ours.decode(ids)


@pytest.mark.parametrize("split", [*SPLITS, pairloom.Regex(r"\p{N}{1,2}+|\s+(?!\S)|\w+|\W")])
def test_a_trained_tokenizer_in_tiktoken(split, tmp_path):
    ours = train(split=split)
    theirs = ours.to_tiktoken()
    assert theirs.encode_batch(TEXTS, allowed_special="all") == encode_all(ours)
    assert encode_all(pairloom.load(theirs)) == encode_all(ours)
    ours.save(tmp_path / "ranks.TIKTOKEN")
    ranks = pairloom.load(
        tmp_path / "ranks.TIKTOKEN", split=split, special_tokens=ours.special_tokens
    )
    assert encode_all(ranks) == encode_all(ours)


def with_merges(merges, tokens, folder):
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    model = {"vocab": {token: id for id, token in enumerate(alphabet + tokens)}, "merges": merges}
    file = {"pre_tokenizer": {"type": "ByteLevel"}, "model": model}
    (folder / "tokenizer.json").write_text(json.dumps(file))
    return pairloom.load(folder)


@pytest.mark.parametrize(
    "make, reason",
    [
        (lambda at: with_merges(["y z", "x y", "xy z"], ["yz", "xy", "xyz"], at), '"xyz"'),
        (lambda at: with_merges(["y z", "x y"], ["xy", "yz"], at), "another order"),
        (lambda _: train(split=pairloom.Regex(r"\w+|\s+")), "cover all text"),
        (lambda _: train(split=pairloom.Regex(r"a*|[\s\S]")), "cover all text"),
        (lambda _: train(alphabet="chars"), "characters"),
        (lambda _: train(special_tokens=["<a>", "<a>b"]), "the start of"),
        (lambda _: pairloom.load(shapes.tokenizer_json("modernbert")), "normalizes"),
        (lambda _: pairloom.load(shapes.tokenizer_json("deepseek")), "more than one pattern"),
        (lambda _: pairloom.load(shapes.tokenizer_json("roberta")), "<mask>"),
    ],
)
@pytest.mark.filterwarnings("ignore:the corpus ran out")
def test_tiktoken_is_refused_with_the_reason(make, reason, tmp_path):
    ours = make(tmp_path)
    with pytest.raises(ValueError, match=reason):
        ours.to_tiktoken()
    with pytest.raises(ValueError, match=reason):
        ours.save(tmp_path / "ranks.tiktoken")
    assert not (tmp_path / "ranks.tiktoken").exists()


@pytest.mark.parametrize("token", ["a", "Ġ", ""])
def test_a_special_token_that_would_not_come_back_is_refused(token):
    with pytest.raises(ValueError, match="special token"):
        train(special_tokens=[token])


def test_an_older_tokenizer_in_the_folder_leaves_no_trace(tmp_path):
    (tmp_path / "added_tokens.json").write_text('{"the": 450}')
    (tmp_path / "special_tokens_map.json").write_text('{"bos_token": "<old>"}')
    ours = train()
    ours.save_pretrained(tmp_path)
    auto = AutoTokenizer.from_pretrained(tmp_path)
    assert (len(auto), auto.bos_token, auto(TEXTS).input_ids) == (450, None, encode_all(ours))


def test_a_chat_template_in_a_file_of_its_own(tmp_path):
    train().save_pretrained(tmp_path / "first")
    (tmp_path / "first" / "chat_template.jinja").write_text("{{ messages[0].content }}!")
    pairloom.load(tmp_path / "first").save_pretrained(tmp_path / "second")
    auto = AutoTokenizer.from_pretrained(tmp_path / "second")
    assert auto.apply_chat_template([{"content": "hi"}], tokenize=False) == "hi!"


def test_a_role_must_be_a_special_token(tmp_path):
    with pytest.raises(ValueError, match="eos_token='</s>'"):
        train().save_pretrained(tmp_path / "out", eos_token="</s>")
    assert not (tmp_path / "out").exists()


def test_the_ids_hold_beside_any_config_that_is_saved_later(tmp_path):
    from transformers.models.auto import configuration_auto, tokenization_auto

    overriding = tokenization_auto.MODELS_WITH_INCORRECT_HUB_TOKENIZER_CLASS
    known = overriding & set(configuration_auto.CONFIG_MAPPING_NAMES)
    assert "qwen2" in known
    ours = train()
    ours.save_pretrained(tmp_path)
    for model_type in sorted(known | {"llama", "gpt2", "mistral", "qwen3", "gemma"}):
        (tmp_path / "config.json").write_text(json.dumps({"model_type": model_type}))
        auto = AutoTokenizer.from_pretrained(tmp_path)
        assert (len(auto), auto(TEXTS).input_ids) == (450, encode_all(ours)), model_type
        assert encode_all(pairloom.load(tmp_path)) == encode_all(ours)


def save_beside_custom_code(folder):
    """A saved folder to which someone has added code, and named it wherever transformers looks."""
    train().save_pretrained(folder)
    assert {path.name for path in folder.iterdir()} == {"tokenizer.json", "tokenizer_config.json"}
    stated = json.loads((folder / "tokenizer_config.json").read_bytes())
    assert "auto_map" not in stated
    classes = {"AutoTokenizer": ["mine.Mine", None], "AutoProcessor": "mine.Mine"}
    stated |= {"auto_map": classes, "tokenizer_class": "Mine", "processor_class": "Mine"}
    (folder / "tokenizer_config.json").write_text(json.dumps(stated))
    model = {"model_type": "mine", "auto_map": {"AutoConfig": "mine.Mine"}}
    (folder / "config.json").write_text(json.dumps(model))
    (folder / "mine.py").write_text("raise SystemExit('this code ran')")


@pytest.mark.parametrize("opener", ["AutoTokenizer", "AutoProcessor", "AutoConfig"])
def test_a_saved_folder_allows_no_code_to_run(opener, tmp_path):
    save_beside_custom_code(tmp_path)
    with pytest.raises(ValueError, match="custom code"):
        getattr(transformers, opener).from_pretrained(tmp_path)


@pytest.mark.parametrize("name", ["tokenizer.model", "SPIECE.MODEL", "vocab.txt", "tekken.json"])
def test_the_name_of_another_format_is_refused(name, tmp_path):
    with pytest.raises(ValueError, match="end the name in .json"):
        train().save(tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_save_writes_a_folder_for_a_slash_or_an_existing_folder(tmp_path):
    for path in (f"{tmp_path}/new/deep/", tmp_path):
        train().save(path)
        assert len(AutoTokenizer.from_pretrained(path)) == 450


posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits, modes and links")


@posix
@pytest.mark.parametrize("reaction", ["SIG_IGN", "SIG_DFL"], ids=["disk full", "process dies"])
def test_a_failed_save_leaves_the_old_file_intact(reaction, tmp_path):
    path = tmp_path / "tokenizer.json"
    train().save(path)
    before = path.read_bytes()
    script = (
        "import resource, signal, sys, pairloom\n"
        f"signal.signal(signal.SIGXFSZ, signal.{reaction})\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))\n"
        "pairloom.train({'ab': 1}, 257).save(sys.argv[1])"
    )
    run = subprocess.run([sys.executable, "-B", "-c", script, path], capture_output=True, text=True)
    assert path.read_bytes() == before
    if reaction == "SIG_IGN":
        assert "OSError" in run.stderr and os.listdir(tmp_path) == [path.name]
    else:
        assert run.returncode < 0


@posix
def test_saving_follows_links_and_keeps_permissions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ours, real, link = train(), tmp_path / "real.json", tmp_path / "link.json"
    link.symlink_to("real.json")
    ours.save("link.json")
    (tmp_path / "plain").touch()
    assert real.stat().st_mode == (tmp_path / "plain").stat().st_mode
    real.chmod(0o640)
    ours.save(link)
    assert link.is_symlink() and stat.S_IMODE(real.stat().st_mode) == 0o640


def test_saving_into_a_missing_folder_names_the_path_and_the_systems_reason(tmp_path):
    with pytest.raises(FileNotFoundError, match="No such file|cannot find") as caught:
        train().save(tmp_path / "missing" / "t.json")
    assert "t.json" in str(caught.value)
