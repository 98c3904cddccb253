"""`pairloom.accelerate` answers as the tokenizer that it copies. Also run under transformers 4."""

import copy
import json
import pickle
import threading
from pathlib import Path

import pytest
import transformers
from random_pipelines import random_tokenizer
from tokenizers import (
    AddedToken,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
)
from transformers_calls import NAMES, assert_same_answers, outcome, stock_tokenizer

import pairloom

TEXTS = ["Red Wool is zorb wool", "a <mask> b", ""]


def pair_of(name="bpe", **settings):
    stock = stock_tokenizer(name, **settings)
    return stock, pairloom.accelerate(stock)


def is_ours(result):
    return type(result) is not transformers.BatchEncoding


def assert_same(stock, fast, *, quick=True):
    def call(tokenizer):
        return tokenizer(TEXTS, padding=True, return_offsets_mapping=True)

    assert outcome(call, fast) == outcome(call, stock)
    assert is_ours(call(fast)) == quick


@pytest.mark.parametrize("name", NAMES)
def test_random_calls_give_the_same_answers(name):
    quick_share = assert_same_answers(*pair_of(name), seed=name, calls=250)
    assert quick_share > 0.3  # the others are rare calls, which this test is rich in


def test_the_copy_is_of_a_subclass_and_the_original_is_left_alone():
    stock = stock_tokenizer("bpe")
    before = pickle.dumps(stock)
    fast = pairloom.accelerate(stock)
    assert isinstance(fast, type(stock)) and type(fast) is not type(stock)
    assert repr(fast) == repr(stock) and vars(fast).keys() == vars(stock).keys()
    fast(TEXTS, padding=True, truncation=True, max_length=5)
    fast.add_special_tokens({"sep_token": "<new>"})
    fast.padding_side = "left"
    assert pickle.dumps(stock) == before
    assert type(pairloom.accelerate(fast)) is type(fast)


def set_backend(name, value):
    return lambda tokenizer: setattr(tokenizer.backend_tokenizer, name, value)


CHANGES = {
    "add_tokens": lambda t: t.add_tokens(["zorb", AddedToken("Wool", lstrip=True)]),
    "add_special_tokens": lambda t: t.add_special_tokens({"pad_token": "is"}),
    "flags": lambda t: t.add_tokens([AddedToken("<mask>", rstrip=True)], special_tokens=True),
    "pad_token": lambda t: setattr(t, "pad_token", "</s>"),
    "side": lambda t: setattr(t, "padding_side", "left"),
    "inputs": lambda t: setattr(t, "model_input_names", ["input_ids", "token_type_ids"]),
    "normalizer": set_backend("normalizer", normalizers.Replace("o", "0")),
    "pre_tokenizer": set_backend("pre_tokenizer", None),
    "post_processor": set_backend("post_processor", processors.BertProcessing(("a", 7), ("b", 8))),
    "model": set_backend("model", models.WordLevel({"<s>": 0, "<pad>": 1, "</s>": 2}, "<s>")),
    "backend": lambda t: setattr(t, "_tokenizer", stock_tokenizer("bpe").backend_tokenizer),
}


@pytest.mark.parametrize("change", CHANGES)
def test_later_changes_are_followed(change):
    stock, fast = pair_of("wordpiece")
    assert_same(stock, fast)
    earlier, expected = fast(TEXTS), stock(TEXTS)
    assert CHANGES[change](fast) == CHANGES[change](stock)
    assert_same(stock, fast)
    assert outcome(lambda _: earlier, None) == outcome(lambda _: expected, None)


@pytest.mark.parametrize("added", [0, 100])
def test_a_change_through_a_back_end_that_was_taken_earlier_is_followed(added):
    stock, fast = pair_of(additional_special_tokens=[f"<{n}>" for n in range(added)])
    backends = stock.backend_tokenizer, fast.backend_tokenizer
    assert_same(stock, fast)
    for backend in backends:
        backend.pre_tokenizer.add_prefix_space = True
        backend.add_tokens(["zorb"])
    assert_same(stock, fast)
    for backend in backends:
        backend.add_tokens([AddedToken("zorb", rstrip=True)])
    assert_same(stock, fast)


def test_a_change_through_a_component_that_was_taken_earlier_is_followed():
    stock, fast = pair_of("wordpiece")
    parts = [(t.backend_tokenizer.normalizer, t.backend_tokenizer.model) for t in (stock, fast)]
    assert_same(stock, fast)
    for normalizer, _ in parts:
        normalizer.lowercase = False
    assert_same(stock, fast)
    for _, model in parts:
        model.max_input_chars_per_word = 3
    assert_same(stock, fast)


@pytest.mark.parametrize("is_held", [False, True])
@pytest.mark.parametrize("name", ["bpe", "unigram", "wordpiece"])
def test_a_model_that_is_replaced_by_a_nearly_equal_one_is_followed(name, is_held):
    stock, fast = pair_of(name)
    held = fast.backend_tokenizer if is_held else None
    assert_same(stock, fast)
    before, file = stock(TEXTS)["input_ids"], json.loads(stock.backend_tokenizer.to_str())
    model = file["model"]
    if name == "bpe":
        model["merges"] = []
    elif name == "unigram":
        model["vocab"] = [[token, -(len(token) ** 2)] for token, _ in model["vocab"]]
    else:
        model["vocab"]["Is"] = model["vocab"].pop("is")
    for backend in stock.backend_tokenizer, held or fast.backend_tokenizer:
        backend.model = Tokenizer.from_str(json.dumps(file)).model
    del backend
    assert stock(TEXTS)["input_ids"] != before
    assert_same(stock, fast)
    assert fast.backend_tokenizer.to_str() == stock.backend_tokenizer.to_str()


def test_usual_calls_do_not_hand_out_the_back_end(tmp_path):
    """Each call after that has to look for changes."""
    _, fast = pair_of()
    fast.add_special_tokens({"sep_token": "<new>"})
    fast.batch_decode(fast(TEXTS * 9, padding="max_length", truncation=True)["input_ids"])
    fast.apply_chat_template([{"role": "user", "content": "Hi"}])
    fast.save_pretrained(tmp_path)
    assert fast.vocab_size < len(fast) == len(fast.get_vocab()) and repr(fast)
    assert fast.added_tokens_encoder.items() >= fast.get_added_vocab().items()
    assert is_ours(fast(TEXTS)) and not fast._watch.was_handed_out


@pytest.mark.parametrize("seed", range(60))
def test_spans_and_decoding_of_random_tokenizers(seed):
    backend, texts = random_tokenizer(seed)
    backend.post_processor = processors.ByteLevel(trim_offsets=True)
    stock = transformers.PreTrainedTokenizerFast(tokenizer_object=backend)
    fast = pairloom.accelerate(stock)
    for text in texts[:25]:
        ids = stock.encode(text) * 4
        for call in [
            lambda t, text=text: t(text, return_offsets_mapping=True),
            lambda t, text=text: t(text),
            lambda t, ids=ids: t.decode(ids),
            lambda t, ids=ids: t.batch_decode([ids, ids[1:]], skip_special_tokens=True),
        ]:
            assert outcome(call, fast) == outcome(call, stock), text


def test_a_change_that_cannot_be_followed_is_left_to_the_back_end():
    stock, fast = pair_of()
    stock.backend_tokenizer.model.dropout = fast.backend_tokenizer.model.dropout = 1.0
    with pytest.warns(UserWarning, match="no longer speeds .*dropout"):
        assert_same(stock, fast, quick=False)


def test_a_result_does_not_follow_changes_to_the_list_of_texts():
    stock, fast = pair_of()
    words = [["red", "wool"], ["a"]]
    ours, theirs = (tokenizer(words, is_split_into_words=True) for tokenizer in (fast, stock))
    words[0].insert(0, "more")
    words.pop()
    assert outcome(lambda _: ours, None) == outcome(lambda _: theirs, None)


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_copies_and_pickles(duplicate):
    stock, fast = pair_of()
    result = duplicate(fast(TEXTS))
    assert outcome(lambda _: result, None) == outcome(lambda t: t(TEXTS), stock)
    other_stock, other_fast = duplicate(stock), duplicate(fast)
    assert type(other_fast) is type(fast)
    assert other_stock.add_tokens(["zorb"]) == other_fast.add_tokens(["zorb"])
    assert_same(other_stock, other_fast)
    assert_same(stock, fast)


def test_saved_files_are_the_originals(tmp_path):
    def saved(tokenizer, folder):
        tokenizer.add_tokens(["zorb"])
        tokenizer(TEXTS, padding="max_length", truncation=True, max_length=9)
        return {Path(f).name: Path(f).read_bytes() for f in tokenizer.save_pretrained(folder)}

    stock, fast = pair_of()
    assert saved(fast, tmp_path / "fast") == saved(stock, tmp_path / "stock")
    assert_same(stock, type(fast).from_pretrained(tmp_path / "fast"))


def test_its_class_reads_a_folder_as_the_originals_does(tmp_path):
    stock_tokenizer("bpe").save_pretrained(tmp_path)
    stock = transformers.GPT2TokenizerFast.from_pretrained(tmp_path)
    file = json.loads((tmp_path / "tokenizer.json").read_bytes())
    (tmp_path / "tokenizer.json").write_text(json.dumps(file | {"normalizer": {"type": "NFKC"}}))
    theirs, ours = (t.from_pretrained(tmp_path) for t in (stock, pairloom.accelerate(stock)))
    assert ours("ﬁne") == theirs("ﬁne")


def test_threads_may_call_with_different_options():
    stock, fast = pair_of()

    def call(length):
        return lambda t: t(TEXTS * 200, max_length=length, truncation=True, padding="max_length")

    expected, results = {n: outcome(call(n), stock) for n in range(4, 10)}, {}

    def work(length):
        results[length] = [outcome(call(length), fast) for _ in range(3)]

    threads = [threading.Thread(target=work, args=(length,)) for length in expected]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {length: [answer] * 3 for length, answer in expected.items()}


def test_a_models_own_methods_still_come_first():
    class Shouting(transformers.PreTrainedTokenizerFast):
        def _encode_plus(self, text, *args, **kwargs):
            return super()._encode_plus(text.upper(), *args, **kwargs)

    stock = Shouting(tokenizer_object=stock_tokenizer("bpe").backend_tokenizer)
    result = pairloom.accelerate(stock)("wool")
    assert is_ours(result) and result == stock("wool")


def test_a_host_may_swap_the_class_of_a_copy():
    """As vLLM does, to cache properties. It streams through the back end."""
    stock, fast = pair_of()
    cached = copy.copy(fast)

    class Cached(type(fast)):
        all_special_ids = fast.all_special_ids

    cached.__class__ = Cached
    assert_same(stock, cached)
    assert_same(stock, copy.copy(cached))
    stream, ids = decoders.DecodeStream(), stock.encode("red wool", add_special_tokens=False)
    assert "".join(stream.step(cached._tokenizer, id) for id in ids) == "red wool"


def test_a_row_that_is_too_long_for_the_model_is_reported():
    stock, fast = pair_of(model_max_length=3)
    stock(TEXTS)
    assert is_ours(fast(TEXTS))
    assert fast.deprecation_warnings == stock.deprecation_warnings != {}


def test_what_cannot_be_followed_is_refused_by_name():
    class Custom:
        def pre_tokenize(self, text):
            pass

    class OwnPadding(transformers.PreTrainedTokenizerFast):
        def set_truncation_and_padding(self, *args, **kwargs):
            pass

    sampling, custom = stock_tokenizer("bpe"), stock_tokenizer("bpe")
    own = OwnPadding(tokenizer_object=custom.backend_tokenizer)
    sampling.backend_tokenizer.model.dropout = 0.1
    custom.backend_tokenizer.pre_tokenizer = pre_tokenizers.PreTokenizer.custom(Custom())
    for tokenizer, cause in [
        (sampling, "dropout"),
        (custom, "written in Python"),
        (own, "OwnPadding .* its own set_truncation_and_padding"),
        (transformers.ByT5Tokenizer(), "ByT5Tokenizer .* does not run on the tokenizers library"),
    ]:
        with pytest.raises(ValueError, match=cause):
            pairloom.accelerate(tokenizer)
    with pytest.raises(TypeError, match="takes a transformers tokenizer, not a str"):
        pairloom.accelerate("gpt2")
