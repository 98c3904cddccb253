"""Model folders: what their settings change, and what saving keeps of them."""

import json
import pickle
import subprocess
import sys

import pytest
import shapes
import tiktoken
import tokenizers
from transformers import AutoTokenizer, ByT5Tokenizer

import pairloom

TEXTS = ["a b", " The end.\n", "x<|tool|>  y", "one <mask> two</s> <image>three", ""]
CHAT = [{"role": "user", "content": "hi"}]
METASPACE = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"}
PREPEND = {"type": "Prepend", "prepend": "▁"}
MARK = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
UNMARK = {"type": "Replace", "pattern": {"String": "▁"}, "content": " "}
STRIP = {"type": "Strip", "content": " ", "start": 1, "stop": 0}


def write(folder, **files):
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return folder


def make_folder(folder, shape="gpt2", **stated):
    file = json.loads(shapes.tokenizer_json(shape).read_bytes())
    if shape in ("gpt2", "roberta"):
        [file["pre_tokenizer"]] = file["pre_tokenizer"]["pretokenizers"]
    stated = {"tokenizer_class": "PreTrainedTokenizerFast"} | stated
    return write(folder, tokenizer=file, tokenizer_config=stated)


def ids_of(ours):
    return [ours.encode(text, allowed_special="all") for text in TEXTS]


def roles_of(tokenizer):
    return [getattr(tokenizer, f"{role}_token_id") for role in ("bos", "eos", "pad", "unk")]


def saved(ours, folder):
    ours.save_pretrained(folder)
    return AutoTokenizer.from_pretrained(folder)


@pytest.mark.parametrize(
    "shape, stated",
    [
        (
            "gpt2",
            {"added_tokens_decoder": {1500: {"content": "<|tool|>"}}, "eos_token": "<|tool|>"},
        ),
        ("gpt2", {"added_tokens_decoder": {1777: {"content": "<|tool|>", "rstrip": True}}}),
        (
            "gpt2",
            {"added_tokens_decoder": {2: {"content": "</s>", "rstrip": True, "special": True}}},
        ),
        ("gpt2", {"pad_token": {"__type": "AddedToken", "content": "<mask>", "lstrip": True}}),
        ("gpt2", {"mask_token": "<mask>", "additional_special_tokens": ["<image>", "<|tool|>"]}),
        ("gpt2", {"extra_special_tokens": {"image_token": "<image>"}}),
        ("gpt2", {"tokenizer_class": "GPT2Tokenizer", "add_prefix_space": True}),
        ("gpt2", {"add_prefix_space": True, "add_bos_token": True, "bos_token": "<s>"}),
        ("roberta", {"tokenizer_class": "RobertaTokenizer"}),
        ("roberta", {"tokenizer_class": "RobertaTokenizer", "add_prefix_space": True}),
        ("roberta", {"tokenizer_class": "RobertaTokenizer", "trim_offsets": False}),
    ],
)
def test_a_folder_gives_the_ids_of_transformers_before_and_after_saving(shape, stated, tmp_path):
    folder = make_folder(tmp_path / "first", shape, **stated)
    ours, theirs = pairloom.load(folder), AutoTokenizer.from_pretrained(folder)
    again = saved(pickle.loads(pickle.dumps(ours)), tmp_path / "second")
    for other in (theirs, again):
        assert other(TEXTS).input_ids == ids_of(ours)
        assert (len(other), roles_of(other)) == (len(ours), roles_of(ours))
    assert again.special_tokens_map == theirs.special_tokens_map
    pairs = [t("a b", " c d", return_offsets_mapping=True).data for t in (theirs, again)]
    assert pairs[0] == pairs[1]
    assert ids_of(pairloom.load(tmp_path / "second")) == ids_of(ours)


LANGUAGES = ["en_XX", "fr_XX", "eng_Latn", "fra_Latn", "__eng__", "__fra__"]


@pytest.mark.parametrize(
    "name, stated",
    [
        ("MBart", {"src_lang": "fr_XX"}),
        ("MBart50", {"src_lang": None}),
        ("Nllb", {}),
        ("Nllb", {"src_lang": "fra_Latn", "legacy_behaviour": True}),
        ("SeamlessM4T", {"src_lang": "fra"}),
    ],
)
def test_a_translation_model_marks_the_language_of_its_settings(name, stated, tmp_path):
    tokens = ["<s>", "<pad>", "</s>", "<unk>", "▁", "a", "b", *LANGUAGES, "<mask>"]
    model = tokenizers.models.BPE({token: id for id, token in enumerate(tokens)}, [])
    if name.startswith("MBart"):
        model = tokenizers.models.Unigram([(token, -1.0) for token in tokens], 3)
    file = tokenizers.Tokenizer(model)
    file.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    file.add_special_tokens([*tokens[:4], *tokens[7:]])
    stated = {"tokenizer_class": f"{name}Tokenizer", **stated}
    write(tmp_path, tokenizer=json.loads(file.to_str()), tokenizer_config=stated)
    ours, theirs = pairloom.load(tmp_path), AutoTokenizer.from_pretrained(tmp_path)
    for other in (theirs, saved(ours, tmp_path / "second")):
        assert ours.tokenize("a") == [token.replace("▁", " ") for token in other("a").tokens()]
        assert ours.encode_batch(["a"], ["b"]).ids.tolist() == other("a", "b").input_ids


def test_the_older_files_add_their_tokens(tmp_path):
    folder = write(
        make_folder(tmp_path),
        added_tokens={"<image>": 1501, "<|tool|>": 1500},
        special_tokens_map={"eos_token": "<|tool|>", "pad_token": {"content": "<mask>"}},
    )
    ours, theirs = pairloom.load(folder), AutoTokenizer.from_pretrained(folder)
    assert ids_of(ours) == theirs(TEXTS).input_ids
    assert roles_of(ours) == roles_of(theirs) == [None, 1500, 1502, None]


def test_roles_and_settings_are_readable_and_follow_renumbering(tmp_path):
    stated = {"eos_token": "<|tool|>", "model_max_length": 77, "chat_template": "{{ eos_token }}"}
    ours = pairloom.load(make_folder(tmp_path, **stated))
    pruned = ours.prune({"the cat": 1}, 300)
    assert (ours.eos_token_id, pruned.eos_token_id) == (1500, 299)
    assert (pruned.model_max_length, pruned.chat_template) == (77, "{{ eos_token }}")
    plain = pairloom.load(make_folder(tmp_path, model_max_length=int(1e30)))
    assert [*roles_of(plain), plain.model_max_length, plain.chat_template] == [None] * 6


def test_saving_keeps_every_setting_that_still_holds(tmp_path):
    kept = {
        "image_token": "<image>",
        "split_special_tokens": True,
        "processor_class": "LlavaProcessor",
        "padding_side": "left",
        "a_setting_of_my_own": {"depth": [1, 2]},
        "chat_template": "{{ image_token }}{{ messages[0].content }}",
    }
    of_the_source = {"name_or_path": "a/b", "vocab_file": "/a/vocab.json", "vocab_size": 3}
    added = {"added_tokens_decoder": {1500: {"content": "<image>", "special": True}}}
    ours = pairloom.load(make_folder(tmp_path / "first", **kept, **of_the_source, **added))
    again = saved(ours, tmp_path / "second")
    stated = json.loads((tmp_path / "second" / "tokenizer_config.json").read_bytes())
    assert stated.items() >= kept.items() and not of_the_source.keys() & stated.keys()
    assert again.apply_chat_template(CHAT, tokenize=False) == "<image>hi"
    assert (tmp_path / "second" / "chat_template.jinja").read_text() == kept["chat_template"]


@pytest.mark.parametrize("template", [None, "new", {"default": "new", "tool_use": "newer"}])
def test_older_chat_templates_give_way_and_are_not_deleted(template, tmp_path):
    listed = template
    if isinstance(template, dict):
        listed = [{"name": name, "template": source} for name, source in template.items()]
    ours = pairloom.load(make_folder(tmp_path / "first", chat_template=listed))
    others = tmp_path / "second" / "additional_chat_templates"
    others.mkdir(parents=True)
    (others / "rag.jinja").write_text("old rag")
    (others.parent / "chat_template.jinja").write_text("old")
    assert saved(ours, others.parent).chat_template == template
    assert pairloom.load(others.parent).chat_template == ours.chat_template == template
    assert (others / "rag.jinja.old").read_text() == "old rag"


def test_a_chat_templates_name_cannot_leave_the_folder(tmp_path):
    listed = [{"name": "../../out", "template": "x"}]
    ours = pairloom.load(make_folder(tmp_path / "a", chat_template=listed, processor_class="P"))
    with pytest.raises(ValueError, match="name of a file"):
        ours.save_pretrained(tmp_path / "b")


@pytest.mark.parametrize("stale", [1500, [299, 1500], 2])
def test_a_stale_generation_config_is_refused(stale, tmp_path):
    ours = pairloom.load(make_folder(tmp_path, eos_token="<|tool|>"))
    before = (tmp_path / "tokenizer.json").read_bytes()
    pruned = ours.prune({"the cat": 1}, 300)
    write(tmp_path, generation_config={"eos_token_id": stale})
    with pytest.raises(ValueError, match="generation_config.json has eos_token_id"):
        pruned.save_pretrained(tmp_path)
    assert (tmp_path / "tokenizer.json").read_bytes() == before
    write(tmp_path, generation_config={"eos_token_id": [2, 299], "bos_token_id": None})
    assert saved(pruned, tmp_path).eos_token_id == 299


def test_a_model_may_stop_at_another_token_than_its_eos_token(tmp_path):
    write(make_folder(tmp_path, eos_token="<|tool|>"), generation_config={"eos_token_id": 2})
    assert (
        saved(pairloom.load(tmp_path).with_special_tokens(["<a>"]), tmp_path).eos_token_id == 1500
    )


@pytest.mark.parametrize(
    "stated",
    [
        {"eos_token": 3},
        {"added_tokens_decoder": {"x": {"content": "<a>"}}},
        {"added_tokens_decoder": {"-1": {"content": "<a>"}, "7": {}}},
        {"added_tokens_decoder": [1]},
        {"additional_special_tokens": [None]},
        {"model_max_length": "long"},
        {"chat_template": [{"name": "a"}]},
        {"chat_template": 3},
    ],
)
def test_broken_settings_name_the_folder(stated, tmp_path):
    with pytest.raises(ValueError, match=f"{tmp_path.name}.*not valid"):
        pairloom.load(make_folder(tmp_path, **stated))


def test_a_subfolder_and_a_revision_of_a_local_folder(tmp_path):
    make_folder(tmp_path / "text", eos_token="</s>")
    assert pairloom.load(tmp_path, subfolder="text").eos_token_id == 2
    with pytest.raises(FileNotFoundError, match="other"):
        pairloom.load(tmp_path, subfolder="other")
    with pytest.raises(ValueError, match="revision"):
        pairloom.load(tmp_path / "text", revision="main")


@pytest.mark.parametrize(
    "steps",
    [
        {},
        {"normalizer": None, "pre_tokenizer": METASPACE},
        {
            "normalizer": None,
            "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "Digits"}, METASPACE]},
        },
        {"decoder": METASPACE},
        {"decoder": {"type": "Sequence", "decoders": [UNMARK, {"type": "Fuse"}, STRIP]}},
    ],
)
def test_llama_without_a_prefix_space_neither_adds_nor_strips_one(steps, tmp_path):
    file = json.loads(shapes.tokenizer_json("mistral").read_bytes()) | steps
    stated = {"tokenizer_class": "LlamaTokenizer", "add_prefix_space": False}
    ours = pairloom.load(write(tmp_path, tokenizer=file, tokenizer_config=stated))
    for text in ("the end", " the end"):
        assert "".join(ours.tokenize(text)) == ours.decode(ours.encode(text)) == text


@pytest.mark.parametrize(
    ("normalizers", "pre_tokenizer"),
    [
        ([PREPEND, MARK, {"type": "NFKC"}], None),
        ([PREPEND, {"type": "NFC"}, MARK], None),
        ([MARK, {"type": "NFKC"}], METASPACE),
    ],
)
@pytest.mark.parametrize(
    "decoder", [METASPACE, {"type": "Sequence", "decoders": [UNMARK, {"type": "Fuse"}, STRIP]}]
)
def test_llama_drops_its_prefix_among_any_steps(normalizers, pre_tokenizer, decoder, tmp_path):
    file = json.loads(shapes.tokenizer_json("mistral").read_bytes())
    stated = {"tokenizer_class": "LlamaTokenizer", "add_prefix_space": False}
    usual = pairloom.load(write(tmp_path / "usual", tokenizer=file, tokenizer_config=stated))
    normalizer = {"type": "Sequence", "normalizers": normalizers}
    file |= {"normalizer": normalizer, "pre_tokenizer": pre_tokenizer, "decoder": decoder}
    ours = pairloom.load(write(tmp_path / "odd", tokenizer=file, tokenizer_config=stated))
    for text in ("the end", " the end"):
        assert ours.encode(text) == usual.encode(text)
        assert ours.decode(ours.encode(text, add_special_tokens=False)) == text


def test_a_transformers_tokenizer_is_followed_as_it_is_now(tmp_path):
    folder = make_folder(tmp_path / "first", "smollm2", tokenizer_class="GPT2Tokenizer")
    theirs = AutoTokenizer.from_pretrained(folder, add_prefix_space=True)
    theirs.add_tokens(["<image>"])
    theirs.add_special_tokens({"eos_token": "<|tool|>"})
    theirs.pad_token, theirs.bos_token = "</s>", None
    theirs.model_max_length, theirs.chat_template = 9, "{{ eos_token }}"
    ours = pairloom.load(theirs)
    for other in (theirs, saved(ours, tmp_path / "second")):
        assert (ids_of(ours), roles_of(ours)) == (other(TEXTS).input_ids, roles_of(other))
        assert (ours.model_max_length, ours.chat_template) == (9, other.chat_template)


def test_a_tokenizers_tokenizer():
    theirs = tokenizers.Tokenizer.from_file(str(shapes.tokenizer_json("roberta")))
    expected = [theirs.encode(text).ids for text in TEXTS]
    theirs.enable_padding(pad_id=1, pad_token="<pad>")
    ours = pairloom.load(theirs)
    assert (ids_of(ours), ours.pad_token_id) == (expected, 1)
    assert pairloom.load(ours) is ours
    with pytest.raises(ValueError, match="split does not apply"):
        pairloom.load(theirs, split="gpt2")


def test_our_own_tokenizer_can_be_made_to_skip():
    ours = pairloom.train({"ab": 1}, 3, alphabet="chars", pad_token="<pad>")
    skipping = pairloom.load(ours, on_unknown="skip")
    assert (skipping.encode("azb"), skipping.pad_token_id) == (ours.encode("ab"), 0)


def test_a_transformers_tokenizer_that_is_only_python_code_is_refused_by_name():
    with pytest.raises(ValueError, match="ByT5Tokenizer"):
        pairloom.load(ByT5Tokenizer())


def test_an_encodings_name_goes_through_tiktoken(monkeypatch):
    ranks = {bytes([byte]): byte for byte in range(256)} | {b"ab": 256}
    special = {"<|endoftext|>": 257}
    encoding = tiktoken.Encoding(
        "o200k_base", pat_str=r"\s+|\S+", mergeable_ranks=ranks, special_tokens=special
    )

    def get_encoding(name):
        if name != encoding.name:
            raise ConnectionError("no network")
        return encoding

    monkeypatch.setattr(tiktoken, "get_encoding", get_encoding)
    ours = pairloom.load("o200k_base")
    assert (ours.encode("abc"), ours.eos_token_id) == ([256, 99], 257)
    with pytest.raises(FileNotFoundError, match="cl100k_base.*no network"):
        pairloom.load("cl100k_base")
    monkeypatch.setitem(sys.modules, "tiktoken", None)
    with pytest.raises(ImportError, match="`tiktoken` extra"):
        pairloom.load("o200k_base")


def command(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "pairloom", *map(str, arguments)], capture_output=True, text=True
    )


def test_info(tmp_path):
    folder = make_folder(tmp_path, "roberta", eos_token="</s>", pad_token="\x1b[2J", max_len=512)
    lines = dict(line.split(maxsplit=1) for line in command("info", folder).stdout.splitlines())
    expected = {
        "model": "BPE",
        "vocab_size": "1,501",
        "split": "gpt2",
        "template": "<s> TEXT </s>",
        "eos_token": "</s> (2)",
        "pad_token": "\\x1b[2J (1500)",
        "model_max_length": "512",
    }
    assert lines.items() >= expected.items()
    facts = json.loads(command("info", folder, "--json").stdout)
    assert (facts["vocab_size"], facts["special_tokens"]["<mask>"]) == (1501, 3)


def test_convert(tmp_path):
    folder = make_folder(tmp_path / "in", eos_token="</s>")
    expected = ids_of(pairloom.load(folder))
    for output in ("t.json", "a/b/", "t.tiktoken"):
        assert command("convert", folder, "-o", f"{tmp_path}/{output}").returncode == 0
    assert AutoTokenizer.from_pretrained(tmp_path / "a" / "b").eos_token == "</s>"
    assert ids_of(pairloom.load(tmp_path / "t.json")) == expected
    assert pairloom.load(tmp_path / "t.tiktoken", split="gpt2").encode(TEXTS[0]) == expected[0]
    refused = command("convert", folder, "-o", tmp_path / "tokenizer.model")
    assert refused.returncode and "end the name in .json" in refused.stderr
