"""tokenizer.json, against Hugging Face tokenizers on small tokenizers that it trained."""

import json
import pickle

import pytest
import tokenizers
from generated_text import generated_texts
from tokenizers import AddedToken, Regex, decoders, models, processors, trainers
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre

import pairloom

ADDED = [
    AddedToken("<left>", lstrip=True, special=True),
    AddedToken("<right>", rstrip=True, normalized=False),
    AddedToken("HTTP", single_word=True, normalized=False),
    AddedToken("<Normal>", normalized=True),
]
TEXTS = generated_texts(400, [token.content for token in ADDED] + ["<s>", "</s>"])
LOWERCASE = {"type": "Lowercase"}
TO_METASPACE = norm.Replace(" ", "▁")


def trained(normalizer=None, splits=(), byte_level=True, decoder=None, **options):
    theirs = tokenizers.Tokenizer(models.BPE(**options))
    theirs.normalizer = norm.Sequence(normalizer or [])
    if byte_level and not any(isinstance(split, pre.ByteLevel) for split in splits):
        splits = [*splits, pre.ByteLevel(add_prefix_space=False, use_regex=False)]
    theirs.pre_tokenizer = pre.Sequence(list(splits))
    theirs.decoder = decoder or (decoders.ByteLevel() if byte_level else decoders.Fuse())
    fallback = [f"<0x{byte:02X}>" for byte in range(256) if options.get("byte_fallback")]
    trainer = trainers.BpeTrainer(
        vocab_size=700,
        special_tokens=["<unk>", "<s>", "</s>", *fallback],
        initial_alphabet=pre.ByteLevel.alphabet() if byte_level else [],
        limit_alphabet=1000 if byte_level else 70,
        show_progress=False,
    )
    theirs.train_from_iterator(
        [t.replace("<0x41>", "") for t in generated_texts(300, seed=1)], trainer
    )
    file = json.loads(theirs.to_str())
    del file["added_tokens"][3:]
    theirs = tokenizers.Tokenizer.from_str(json.dumps(file))
    theirs.add_tokens(ADDED)
    return theirs


def load(file, folder, **options):
    path = folder / "tokenizer.json"
    path.write_text(file if isinstance(file, str) else json.dumps(file), encoding="utf-8")
    return pairloom.load(path, **options)


def assert_same(theirs, folder):
    ours = load(theirs.to_str(), folder, on_unknown="skip")
    ours.save(folder / "saved.json")
    saved = tokenizers.Tokenizer.from_file(str(folder / "saved.json"))
    again = pickle.loads(pickle.dumps(ours))
    for text in TEXTS:
        ids = theirs.encode(text).ids
        assert ours.encode(text, allowed_special="all") == ids, text
        assert again.encode(text, allowed_special="all") == saved.encode(text).ids == ids, text
        decoded = theirs.decode(ids, skip_special_tokens=False)
        assert ours.decode(ids) == again.decode(ids) == decoded, text
        assert saved.decode(ids, skip_special_tokens=False) == decoded, text
    found, expected = saved.encode("a", "b"), theirs.encode("a", "b")
    assert (found.ids, found.type_ids) == (expected.ids, expected.type_ids)


@pytest.mark.parametrize(
    "steps",
    [
        [norm.NFC()],
        [norm.NFD(), norm.Lowercase()],
        [norm.NFKC(), norm.Strip(left=False)],
        [norm.Sequence([norm.NFKD()]), norm.Strip(), norm.Prepend("→")],
        [norm.Replace("  ", "_"), norm.Replace(Regex(r"\d+|^\."), "#")],
    ],
)
def test_normalizers(steps, tmp_path):
    assert_same(trained(steps, [pre.ByteLevel(add_prefix_space=False)]), tmp_path)


@pytest.mark.parametrize(
    "splits",
    [
        [pre.ByteLevel(add_prefix_space=True)],
        [pre.ByteLevel(add_prefix_space=True, use_regex=False)],
        [pre.Digits(individual_digits=False), pre.Split(".", "isolated")],
        [pre.Split(Regex(r"\s+|\p{L}+|[^\s\p{L}]"), "removed", invert=True)],
        *(
            [pre.Split(needle, behavior, invert=invert)]
            for needle in (" ", Regex(r"\s|\d\d"))
            for behavior in ("merged_with_previous", "merged_with_next", "contiguous", "isolated")
            for invert in (False, True)
        ),
    ],
)
def test_splits(splits, tmp_path):
    assert_same(trained(splits=splits), tmp_path)


@pytest.mark.parametrize(
    "steps, splits",
    [
        ([norm.Prepend("▁"), TO_METASPACE], []),
        (
            [TO_METASPACE, norm.Prepend("▁"), norm.Lowercase(), norm.Replace(Regex("▁{3,}"), "▁")],
            [],
        ),
        ([TO_METASPACE], [pre.Split(" ", "merged_with_previous")]),
        ([TO_METASPACE], [pre.Split(Regex(r"▁?\p{L}+|\s+|\p{S}"), "isolated")]),
        ([], [pre.Metaspace(prepend_scheme="first", split=False)]),
        ([], [pre.Metaspace(prepend_scheme="never")]),
        ([norm.NFKC()], [pre.Metaspace(), pre.Digits(individual_digits=True)]),
    ],
)
@pytest.mark.parametrize("byte_fallback", [False, True])
def test_sentencepiece_style(steps, splits, byte_fallback, tmp_path):
    undo = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    decoder = decoders.Sequence([*undo, decoders.Strip(" ", 1, 0)])
    options = {"unk_token": "<unk>", "fuse_unk": True, "byte_fallback": byte_fallback}
    assert_same(trained(steps, splits, False, decoder, **options), tmp_path)


@pytest.mark.parametrize("options", [{}, {"unk_token": "<unk>"}, {"ignore_merges": True}])
def test_characters(options, tmp_path):
    assert_same(trained(byte_level=False, **options), tmp_path)
    assert_same(trained([], [pre.Metaspace()], False, decoders.Metaspace(), **options), tmp_path)


@pytest.mark.parametrize(
    "processor",
    [
        processors.BertProcessing(("</s>", 2), ("<s>", 1)),
        processors.RobertaProcessing(("</s>", 2), ("<s>", 1)),
        processors.Sequence(
            [
                processors.ByteLevel(),
                processors.TemplateProcessing(
                    single="both $A",
                    pair="both $A $B:1 both:1",
                    special_tokens=[{"id": "both", "ids": [1, 2], "tokens": ["<s>", "</s>"]}],
                ),
            ]
        ),
    ],
)
def test_templates(processor, tmp_path):
    theirs = trained()
    theirs.post_processor = processor
    assert_same(theirs, tmp_path)


def small(model=(), **parts):
    vocab = {"x": 0, "y": 1, "z": 2, "yz": 3, "xy": 4, "xyz": 5}
    base = {"type": "BPE", "vocab": vocab, "merges": ["#version: 0.2", "y z", ["x", "y"], "xy z"]}
    return {"version": "1.0", "model": base | dict(model), **parts}


def test_the_lowest_ranked_pair_merges_first(tmp_path):
    assert load(small(), tmp_path).tokenize("xyz") == ["x", "yz"]


def test_version_2(tmp_path):
    digits = {"Regex": {"pattern": r"\d{1,2}+", "syntax": "fancy_regex"}}
    file = small(
        {"byte_level": True, "vocab": {"1": 0, "11": 1, "1111": 2, "Ġ": 3}}
        | {"merges": [["1", "1"], ["11", "11"]]},
        version="2.0",
        pre_tokenizer={"type": "Split", "pattern": digits},
        post_processor={
            "type": "TemplateProcessing",
            "single": [{"ids": [3, 3]}, {"seq": "A"}],
            "pair": [{"seq": "A"}, {"seq": "B", "type_id": 1}],
        },
    )
    assert load(file, tmp_path).encode("1111") == [3, 3, 1, 1]
    digits["Regex"]["syntax"] = "oniguruma"
    assert load(file, tmp_path).encode("1111") == [3, 3, 2]
    file |= {"pre_tokenizer": None, "piece_normalizer": {"type": "PrefixSpace"}}
    assert load(file, tmp_path).encode("1", add_special_tokens=False) == [3, 0]


def test_truncation_padding_and_dropout_in_a_file_are_not_applied(tmp_path):
    file = small({"dropout": 1.0}, truncation={"max_length": 1}, padding={"strategy": {"Fixed": 9}})
    assert load(file, tmp_path).encode("xyxy") == [4, 4]


def test_an_added_token_that_looks_like_stand_ins_decodes_to_its_own_text(tmp_path):
    theirs = trained()
    theirs.add_tokens(["crème"])
    ours = load(theirs.to_str(), tmp_path)
    assert ours.encode("crème") == theirs.encode("crème").ids
    assert ours.decode(ours.encode("crème")) == "crème"


def test_an_added_token_has_the_id_that_hugging_face_gives_it(tmp_path):
    ours = load(small(added_tokens=[{"id": 2, "content": "<s>", "special": True}]), tmp_path)
    assert ours.special_tokens == {"<s>": 6}


@pytest.mark.parametrize(
    "stage, step", [("normalizer", TO_METASPACE), ("pre_tokenizer", pre.Metaspace())]
)
def test_a_space_mark_that_is_no_token_falls_back_to_its_own_bytes(stage, step):
    vocab = {f"<0x{byte:02X}>": byte for byte in range(256)}
    theirs = tokenizers.Tokenizer(models.BPE(vocab, [], byte_fallback=True))
    setattr(theirs, stage, step)
    assert pairloom.load(theirs).encode(" a") == theirs.encode(" a").ids == list("▁a".encode())


@pytest.mark.parametrize("special", [False, True])
def test_an_added_character_does_not_become_a_symbol_by_saving(special, tmp_path):
    added = [{"id": 6, "content": "q", "special": special}]
    ours = load(small({"unk_token": "z"}, added_tokens=added, normalizer=LOWERCASE), tmp_path)
    assert pickle.loads(pickle.dumps(ours)).encode("xQ") == ours.encode("xQ") == [0, 2]


def test_text_cannot_forge_a_special_character_after_saving(tmp_path):
    ours = pairloom.train({"ab": 3}, 5, alphabet="chars", unk_token="<u>", special_tokens=["§"])
    ours.save(tmp_path / "saved.json")
    assert pairloom.load(tmp_path / "saved.json").encode("§") == [ours.unk_token_id]


@pytest.mark.parametrize("model", [{}, {"type": "WordLevel", "unk_token": "z"}])
def test_the_model_gives_a_special_token_that_the_normalizer_writes(model, tmp_path):
    gap = {"type": "Replace", "pattern": {"Regex": "N{3,}"}, "content": "-"}
    model = model | {"vocab": {"-": 0, "z": 1}, "merges": []}
    file = small(model, normalizer=gap, added_tokens=[{"id": 0, "content": "-", "special": True}])
    assert load(file, tmp_path).encode("NNNN") == [0]


def test_an_added_token_decodes_as_its_latest_flags_say(tmp_path):
    added = [{"id": 6, "content": "<S>", "normalized": True}]
    file = small(added_tokens=added, normalizer=LOWERCASE, decoder={"type": "Fuse"})
    assert load(file, tmp_path).decode([6]) == "<s>"
    stated = {"added_tokens_decoder": {6: {"content": "<S>", "normalized": False}}}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(stated))
    ours = pairloom.load(tmp_path)
    assert pickle.loads(pickle.dumps(ours)).decode([6]) == ours.decode([6]) == "<S>"


DOUBLING = {"type": "Replace", "pattern": {"String": "x"}, "content": "xx"}


@pytest.mark.parametrize(
    "file, message",
    [
        (small({"merges": ["z x"]}), 'merge of "z" and "x" needs "zx"'),
        (small({"merges": ["x y z"]}), '"x y z" is not two tokens'),
        (small({"merges": [["x"]]}), "two tokens"),
        (small({"vocab": {"x": 4_000_000_000}}), 'id 4000000000 of token "x"'),
        (small({"vocab": {"x": -1}}), 'token "x" has no id'),
        (small({"vocab": {"x": 0, "y": 0}}), '"y" has id 0, which "x" has too'),
        (small(added_tokens=[{"id": 6, "content": "", "special": True}]), "empty"),
        (json.dumps(small())[:-20], "cut short"),
        ("", "empty"),
        ('{"a": ' * 100_000, "cut short"),
        ({"a": 1}, "not a valid tokenizer.json"),
        (small(version="3.0"), 'version "3.0"'),
        (small({"type": "Morfessor"}), 'the "Morfessor" model is not supported'),
        (small({"type": "Unigram"}), "the vocab of another kind"),
        ({"model": {"vocab": [["a"]]}}, "a token and its score"),
        ({"model": {"vocab": [["a", 0.5]], "unk_id": 7}}, "id 7"),
        (small({"end_of_word_suffix": "</w>", "byte_fallback": True}), "end-of-word suffix"),
        (small(normalizer={"type": "Stem"}), '"Stem" normalizer is not supported'),
        (small(normalizer={"type": "Precompiled", "precompiled_charsmap": "AAAA"}), "cut short"),
        (small(normalizer={"type": "Prepend"}), "prepend"),
        (small(normalizer={"type": "Sequence", "normalizers": [DOUBLING] * 40}), "could grow"),
        (small(pre_tokenizer={"type": "Sentences"}), '"Sentences" pre-tokenizer'),
        (small(decoder={"type": "CTC"}), '"CTC" decoder is not valid'),
        (small(decoder={"type": "Sequence", "decoders": [DOUBLING] * 40}), "could grow"),
        (
            small(post_processor={"type": "BertProcessing", "cls": ["a", 9], "sep": ["x", 0]}),
            "id 9",
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals_name_the_cause(file, message, tmp_path):
    with pytest.raises(ValueError, match=message) as raised:
        load(file, tmp_path)
    assert "tokenizer.json: " in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved(encoding, tmp_path):
    text = "\r\n" + json.dumps(small(), indent=1).replace("\n", "\r\n") + "\r\n\r\n"
    (tmp_path / "T.JSON").write_bytes(text.encode(encoding))
    assert pairloom.load(tmp_path / "T.JSON").encode("xyz") == [0, 3]
