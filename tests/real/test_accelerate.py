"""`pairloom.accelerate` on published tokenizers, and inside the programs that use one."""

import copy
from pathlib import Path

import datasets
import numpy as np
import pytest
import torch
import transformers
from samples import sample
from transformers_calls import CHAT_TEMPLATE, assert_same_answers

import pairloom
from benchmarks import inputs

LINES = [line for line in sample("english").splitlines() if line][:16]


def both(name):
    stock = transformers.AutoTokenizer.from_pretrained(inputs.vocabulary(name))
    stock.pad_token = stock.pad_token or stock.eos_token
    return stock, pairloom.accelerate(stock)


def same_with_both(name, work):
    stock, fast = both(name)
    expected = work(stock)
    assert work(fast) == expected
    return expected


def tiny_bert(cls, **settings):
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    return cls(transformers.BertConfig(intermediate_size=8, **sizes, **settings))


@pytest.mark.parametrize(
    "name", ["gpt2", "roberta", "smollm2", "bert", "mpnet", "t5", "xlm-roberta"]
)
def test_random_calls_give_the_same_answers(name):
    stock, fast = both(name)
    stock.model_max_length = fast.model_max_length = 48
    stock.chat_template = fast.chat_template = stock.chat_template or CHAT_TEMPLATE
    assert assert_same_answers(stock, fast, name, calls=150, tensor_types=("np", "pt")) > 0.5


def test_transformers_4(in_transformers_4):
    script = """
        import os, sys
        os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        import pytest, transformers, pairloom
        tests, *folders = sys.argv[1:]
        assert pytest.main(["-q", "-p", "no:cacheprovider", f"{tests}/test_accelerate.py"]) == 0
        from transformers_calls import CHAT_TEMPLATE, assert_same_answers
        for folder in folders:
            stock = transformers.AutoTokenizer.from_pretrained(folder, chat_template=CHAT_TEMPLATE)
            assert assert_same_answers(stock, pairloom.accelerate(stock), 4, calls=100) > 0.5
        print(transformers.__version__)
    """
    folders = map(inputs.vocabulary, ["roberta", "bert", "t5"])
    version = in_transformers_4(script, Path(__file__).parents[1], *folders).split()[-1]
    assert version.startswith("4.")


def test_every_stock_chat_template_gives_the_same_answer():
    stock, fast = both("smollm2")
    chat = [
        {"role": "user", "content": " Weave <|im_end|> this\n"},
        {"role": "assistant", "content": "Done."},
        {"role": "user", "content": "Again"},
    ]

    def answer(tokenizer, template):
        try:
            return tokenizer.apply_chat_template(
                chat, chat_template=template, add_generation_prompt=True
            )
        except Exception as error:
            return repr(error)

    templates = inputs.chat_templates()
    expected = {name: answer(stock, template) for name, template in templates.items()}
    assert {name: answer(fast, template) for name, template in templates.items()} == expected
    assert sum(isinstance(found, str) for found in expected.values()) < len(templates) / 4


def test_datasets_map_in_processes_and_from_its_cache(tmp_path):
    datasets.Dataset.from_dict({"text": LINES}).save_to_disk(tmp_path)

    def mapped(tokenizer):
        return datasets.load_from_disk(tmp_path).map(
            lambda rows: tokenizer(rows["text"], truncation=True, max_length=20),
            batched=True,
            num_proc=2,
        )

    stock, fast = both("bert")
    fast(LINES * 100)  # the workers fork from a process whose threads have run
    first = mapped(fast)
    assert first[:] == mapped(stock)[:]
    files = set(tmp_path.iterdir())
    fast(LINES, padding=True)
    for again in (fast, both("bert")[1]):
        assert mapped(again).cache_files == first.cache_files
    assert set(tmp_path.iterdir()) == files
    changed = copy.deepcopy(fast)
    changed.add_tokens(["zorb"])
    assert mapped(changed).cache_files != first.cache_files


@pytest.mark.parametrize("collator", ["DataCollatorWithPadding", "DataCollatorForLanguageModeling"])
def test_collators(collator):
    def collate(tokenizer):
        torch.manual_seed(0)
        rows = [tokenizer(line, return_special_tokens_mask=True) for line in LINES]
        batch = getattr(transformers, collator)(tokenizer)(rows)
        return {key: value.tolist() for key, value in batch.items()}

    same_with_both("roberta", collate)


def test_a_trainer_step(tmp_path):
    def train(tokenizer):
        arguments = transformers.TrainingArguments(
            tmp_path, max_steps=1, use_cpu=True, report_to=[], disable_tqdm=True
        )
        trainer = transformers.Trainer(
            tiny_bert(transformers.BertForSequenceClassification),
            arguments,
            train_dataset=[{**tokenizer(line), "label": n % 2} for n, line in enumerate(LINES)],
            processing_class=tokenizer,
        )
        loss = trainer.train().training_loss
        return loss, (tmp_path / "checkpoint-1/tokenizer_config.json").read_text()

    same_with_both("bert", train)


def test_question_answering_with_a_stride():
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(
        inputs.model("distilbert-squad")
    )
    context = "It rained all day. " * 8 + "The red wool came from Norway. " + "Nobody came. " * 4

    @torch.no_grad()
    def answer(tokenizer):
        windows = tokenizer(
            "Where did the wool come from?",
            context,
            truncation="only_second",
            max_length=40,
            stride=10,
            padding=True,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
            return_tensors="pt",
        )
        scores = model(windows["input_ids"], windows["attention_mask"])
        row, start = divmod(scores.start_logits.argmax().item(), 40)
        end = scores.end_logits[row].argmax().item()
        assert len(windows["input_ids"]) > 1 and windows.sequence_ids(row)[start] == 1
        spans = windows["offset_mapping"][row]
        return context[spans[start][0] : spans[end][1]]

    assert same_with_both("distilbert-squad", answer) == "Norway"


def test_token_classification():
    model = transformers.AutoModelForTokenClassification.from_pretrained(inputs.model("bert-ner"))

    def entities(tokenizer):
        classify = transformers.pipeline(
            "token-classification", model, tokenizer=tokenizer, aggregation_strategy="first"
        )
        return classify("Wolfgang Zorbaugh weaves in Trondheim.")

    found = same_with_both("bert-ner", entities)
    assert [entity["word"] for entity in found] == ["Wolfgang Zorbaugh", "Trondheim"]


def test_generate_with_a_streamer_and_stop_strings(capsys):
    model = transformers.AutoModelForCausalLM.from_pretrained(
        inputs.model("smollm2"), dtype="float32"
    )

    def generate(tokenizer):
        chat = [{"role": "user", "content": "Count from 1 to 9."}]
        prompt = tokenizer.apply_chat_template(
            chat, add_generation_prompt=True, return_tensors="pt"
        )
        ids = model.generate(
            **prompt,
            max_new_tokens=16,
            do_sample=False,
            stop_strings=[".", "\n", " "],
            tokenizer=tokenizer,
            streamer=transformers.TextStreamer(tokenizer, skip_prompt=True),
        )
        return ids[0, prompt["input_ids"].shape[1] :].tolist(), capsys.readouterr().out

    ids, streamed = same_with_both("smollm2", generate)
    assert len(ids) < 16 and streamed.strip()


@pytest.mark.parametrize("name", ["minilm", "ms-marco"])
def test_sentence_transformers(name):
    from sentence_transformers import CrossEncoder, SentenceTransformer

    cls = SentenceTransformer if name == "minilm" else CrossEncoder
    model = cls(str(inputs.model(name)), device="cpu")

    def run():
        return (
            model.encode(LINES[:4]) if name == "minilm" else model.predict([LINES[:2], LINES[2:4]])
        )

    expected = run()
    fast = model[0].processor = pairloom.accelerate(model.tokenizer)
    assert np.array_equal(run(), expected)
    assert fast._watch.last_settings is not None  # pairloom answered
