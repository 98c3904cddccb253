"""Files that hold only a vocabulary, completed by their content or by their folder."""

import base64
import shutil

import pytest
import sentencepiece
import shapes
import tiktoken
from test_folders import roles_of, saved, write
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from tokenizers.implementations import BertWordPieceTokenizer
from transformers import AutoTokenizer

import pairloom
from benchmarks.inputs import NEWER_PATTERNS

TEXTS = ["The Café opened, didn't it?", "naïve 中文 123 words", "a b", ""]


def assert_like_transformers(folder, texts=TEXTS):
    ours, theirs = pairloom.load(folder), AutoTokenizer.from_pretrained(folder)
    pair = ours.encode_batch(["a b"], pairs=["c d"], details=True)
    for other in (theirs, saved(ours, folder / "saved")):
        assert [ours.encode(text, allowed_special="all") for text in texts] == other(
            texts
        ).input_ids
        assert (len(ours), roles_of(ours)) == (len(other), roles_of(other))
        expected = other("a b", "c d", return_token_type_ids=True)
        assert pair.ids.tolist() == expected.input_ids
        assert pair.type_ids.tolist() == expected.token_type_ids
        assert other("a").keys() == theirs("a").keys()
    return ours


def vocab_txt(folder, lowercase):
    trained = BertWordPieceTokenizer(lowercase=lowercase)
    trained.train_from_iterator([*shapes.LINES, *TEXTS], 1500, 1, show_progress=False)
    trained.save_model(str(folder))
    return folder / "vocab.txt"


@pytest.mark.parametrize(
    "stated",
    [
        {},
        {"do_lower_case": False},
        {"do_lower_case": False, "strip_accents": True},
        {"strip_accents": False, "tokenize_chinese_chars": False},
        {"tokenizer_class": "DistilBertTokenizer", "additional_special_tokens": ["[E1]"]},
        {"tokenizer_class": "MPNetTokenizer"},
    ],
)
def test_a_vocab_txt_has_the_settings_of_its_folder(stated, tmp_path):
    path = vocab_txt(tmp_path, lowercase=False)
    write(tmp_path, tokenizer_config={"tokenizer_class": "BertTokenizer"} | stated)
    if stated.get("tokenizer_class") == "DistilBertTokenizer":
        assert "token_type_ids" not in saved(pairloom.load(tmp_path), tmp_path / "other")("a")
        write(tmp_path, tokenizer_config=stated | {"model_input_names": ["input_ids"]})
    ours = assert_like_transformers(tmp_path, [*TEXTS, "a [MASK] [E1]b"])
    assert pairloom.load(path).encode(TEXTS[0]) == ours.encode(TEXTS[0])


def test_berts_settings_overrule_its_tokenizer_json(tmp_path):
    BertWordPieceTokenizer(str(vocab_txt(tmp_path, False))).save(str(tmp_path / "tokenizer.json"))
    write(tmp_path, tokenizer_config={"do_lower_case": False}, config={"model_type": "bert"})
    ours = assert_like_transformers(tmp_path)
    assert ours.encode("The") != ours.encode("the")


@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_lone_vocab_txt_shows_its_own_case(lowercase, line_end, tmp_path):
    path = vocab_txt(tmp_path, lowercase)
    theirs = BertWordPieceTokenizer(str(path), lowercase=lowercase)
    copy = tmp_path / "my-vocab.TXT"
    copy.write_bytes((path.read_text("utf-8") + "\n").replace("\n", line_end).encode("utf-8-sig"))
    ours = pairloom.load(copy)
    assert (len(ours), ours.pad_token_id) == (theirs.get_vocab_size(), 0)
    for text in TEXTS:
        ids = theirs.encode(text).ids
        assert (ours.encode(text), ours.decode(ids)) == (ids, theirs.decode(ids, False))


def test_blank_and_repeated_lines_use_up_an_id(tmp_path):
    (tmp_path / "vocab.txt").write_text("[UNK]\n[CLS]\n[SEP]\na\n\nb\na\n")
    assert pairloom.load(tmp_path).encode("a b c") == [1, 6, 5, 0, 2]
    (tmp_path / "vocab.txt").write_text("a\nb\n")
    with pytest.raises(ValueError, match=r"no line has the token \"\[UNK\]"):
        pairloom.load(tmp_path)


@pytest.mark.parametrize("name", ["CLIPTokenizer", "OpenAIGPTTokenizer", "RobertaTokenizer"])
def test_a_pair_of_files_has_the_steps_of_its_family(name, tmp_path):
    trained, alphabet = Tokenizer(models.BPE()), pre_tokenizers.ByteLevel.alphabet()
    trained.pre_tokenizer = pre_tokenizers.ByteLevel()
    special = ["<|startoftext|>", "<|endoftext|>", "<s>", "</s>", "<unk>", "<pad>"]
    options = {}
    if name != "RobertaTokenizer":
        trained.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        options = {"end_of_word_suffix": "</w>"}
        special += [f"{char}</w>" for char in alphabet]
    trainer = trainers.BpeTrainer(
        vocab_size=900, special_tokens=special, initial_alphabet=alphabet, **options
    )
    trained.train_from_iterator([line for line in shapes.LINES if line.isascii()], trainer)
    trained.model.save(str(tmp_path))
    write(tmp_path, tokenizer_config={"tokenizer_class": name})
    ours, theirs = assert_like_transformers(tmp_path), AutoTokenizer.from_pretrained(tmp_path)
    for text in TEXTS:
        ids = ours.encode(text, add_special_tokens=False)
        assert ours.decode(ids) == pairloom.load(theirs).decode(ids) == theirs.decode(ids)
    offsets = AutoTokenizer.from_pretrained(tmp_path / "saved")("a b", return_offsets_mapping=True)
    assert offsets.offset_mapping == theirs("a b", return_offsets_mapping=True).offset_mapping


UNIGRAM = {
    "model_type": "unigram",
    "vocab_size": 1200,
    "hard_vocab_limit": False,
    "byte_fallback": False,
    "normalization_rule_name": "nmt_nfkc",
    "remove_extra_whitespaces": True,
    "allow_whitespace_only_pieces": False,
}
T5_IDS = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
DEBERTA_IDS = {"pad_id": 0, "bos_id": 1, "eos_id": 2, "unk_id": 3, "pad_piece": "[PAD]"}
DEBERTA_IDS |= {"bos_piece": "[CLS]", "eos_piece": "[SEP]", "unk_piece": "[UNK]"}


@pytest.mark.parametrize(
    "file, stated, options",
    [
        ("spiece.model", {"tokenizer_class": "T5Tokenizer"}, T5_IDS),
        ("spiece.model", {"tokenizer_class": "T5Tokenizer", "extra_ids": 3}, T5_IDS),
        ("sentencepiece.bpe.model", {"tokenizer_class": "XLMRobertaTokenizer"}, {}),
        ("sentencepiece.bpe.model", {"tokenizer_class": "CamembertTokenizer"}, {}),
        ("spm.model", {"tokenizer_class": "DebertaV2Tokenizer"}, DEBERTA_IDS),
    ],
)
def test_a_sentencepiece_model_has_the_ids_of_its_family(file, stated, options, tmp_path):
    shutil.copy(shapes.sentencepiece_model(**UNIGRAM, **options), tmp_path / file)
    write(tmp_path, tokenizer_config=stated)
    assert_like_transformers(tmp_path, [*TEXTS, "a <extra_id_1> b <mask> c [MASK] d"])


@pytest.mark.parametrize("with_json", [False, True])
def test_llama_without_its_prefix(with_json, tmp_path):
    shutil.copy(shapes.sentencepiece_model(), tmp_path)
    if with_json:
        pairloom.load(tmp_path).save(tmp_path / "tokenizer.json")
    stated = {"tokenizer_class": "LlamaTokenizer", "add_prefix_space": False}
    write(tmp_path, tokenizer_config=stated | {"add_bos_token": False})
    ours = assert_like_transformers(tmp_path)
    assert ours.decode(ours.encode(" a")) == " a"


def test_a_folder_may_rename_a_piece(tmp_path):
    model = shapes.sentencepiece_model(user_defined_symbols="[UNUSED_1]")
    id = sentencepiece.SentencePieceProcessor(model_file=str(model)).piece_to_id("[UNUSED_1]")
    shutil.copy(model, tmp_path)
    added = {id: {"content": "<|im_end|>", "special": True}}
    write(tmp_path, tokenizer_config={"tokenizer_class": "Mine", "added_tokens_decoder": added})
    ours = pairloom.load(tmp_path)
    assert (ours.encode("<|im_end|>", allowed_special="all"), len(ours)) == ([id], 1500)


def test_a_lone_sentencepiece_model_has_its_own_ids_and_roles(tmp_path):
    path = shutil.copy(shapes.sentencepiece_model(), tmp_path / "mine.model")
    theirs = sentencepiece.SentencePieceProcessor(model_file=str(path))
    for ours in map(pairloom.load, (path, tmp_path)):
        assert (ours.encode(TEXTS[0]), roles_of(ours)) == (theirs.encode(TEXTS[0]), [1, 2, None, 0])


@pytest.mark.parametrize(
    "file, stated, reason",
    [
        ("sentencepiece.bpe.model", {"tokenizer_class": "MBartTokenizer"}, "MBartTokenizer"),
        ("spiece.model", {"tokenizer_class": "AlbertTokenizer"}, "AlbertTokenizer"),
        ("vocab.txt", {"tokenizer_class": "BertJapaneseTokenizer"}, "BertJapaneseTokenizer"),
        ("spm.model", {"tokenizer_class": "DebertaV2Tokenizer", "do_lower_case": True}, "do_lower"),
    ],
)
def test_other_families_are_refused_by_name(file, stated, reason, tmp_path):
    shutil.copy(shapes.sentencepiece_model(), tmp_path / file)
    with pytest.raises(ValueError, match=reason):
        pairloom.load(write(tmp_path, tokenizer_config=stated))


TOKENS = [bytes([byte]) for byte in range(256)] + [b"he", b"The", b"op", b" op", b"ed"]


def tekken(folder, special_tokens=None, **config):
    vocab = [
        {"rank": rank, "token_bytes": base64.b64encode(token).decode(), "token_str": None}
        for rank, token in enumerate(TOKENS)
    ]
    sizes = {"default_vocab_size": 290, "default_num_special_tokens": 30}
    config = {"pattern": NEWER_PATTERNS["tekken"], **sizes, **config}
    return write(
        folder, tekken={"config": config, "vocab": vocab, "special_tokens": special_tokens}
    )


def test_tekken_shifts_its_ranks_past_the_special_tokens(tmp_path):
    ranks = {token: rank + 30 for rank, token in enumerate(TOKENS[:260])}
    theirs = tiktoken.Encoding(
        "t", pat_str=NEWER_PATTERNS["tekken"], mergeable_ranks=ranks, special_tokens={}
    )
    ours = pairloom.load(tekken(tmp_path))
    assert [ours.encode(text) for text in TEXTS] == theirs.encode_batch(TEXTS)
    assert (len(ours), roles_of(ours)) == (290, [1, 2, 11, 0])
    assert ours.encode("[INST]<SPECIAL_29>", allowed_special="all") == [3, 29]
    listed = pairloom.load(tekken(tmp_path, [{"rank": 0, "token_str": "[THINK]"}]) / "tekken.json")
    assert listed.decode([0, 1]) == "[THINK]<SPECIAL_1>"


def test_only_the_same_vocabulary_is_saved_beside_a_tekken_json(tmp_path):
    ours = pairloom.load(tekken(tmp_path))
    for other in (ours.extend({"loom": 1}, 1), ours.with_special_tokens(["<new>"])):
        with pytest.raises(ValueError, match="tekken.json holds another vocabulary"):
            other.save_pretrained(tmp_path)
    assert not (tmp_path / "tokenizer.json").exists()
    ours.save_pretrained(tmp_path)
    assert len(saved(pairloom.load(tmp_path), tmp_path)) == len(ours)


@pytest.mark.parametrize(
    "config, reason",
    [
        ({"default_vocab_size": 1000}, "do not fit"),
        ({"default_num_special_tokens": 300}, "do not fit"),
        ({"default_num_special_tokens": 10**12}, "limit"),
        ({"pattern": 3}, "not a valid tekken.json"),
    ],
)
def test_a_broken_tekken_json(config, reason, tmp_path):
    with pytest.raises(ValueError, match=reason):
        pairloom.load(tekken(tmp_path, **config))
