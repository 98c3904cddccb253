"""Calls through a transformers tokenizer: as it is, with `accelerate`, and with other stand-ins."""

import importlib
import json
import re
import shutil
from collections.abc import Callable, Mapping
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from .. import digests, inputs, texts
from ..job import Job, Task, our_library
from ..texts import groups

STOCK = "transformers"
BPE_STAND_INS = ("gigatoken", "tuetoken", "fastokens")
WORDPIECE_STAND_IN = "nanotoken"  # it has no offsets, pairs or chats
_PADDED = {"padding": True, "truncation": True, "max_length": 256, "return_tensors": "pt"}

# The arguments of each call, and what is done with them.
Calls = tuple[list[Any], Callable[[Any, Any], Any]]


def _sentences(path: Path) -> list[str]:
    text = " ".join(path.read_bytes().decode().split())
    return re.findall(r"\S.{39,199}?[.!?。！？]|\S.{0,199}", text)


def documents(path: Path) -> Calls:
    return groups(list(texts.documents(path)), 250), lambda tokenizer, batch: tokenizer(batch)


def sentences(path: Path) -> Calls:
    return groups(_sentences(path), 64), lambda tokenizer, batch: tokenizer(batch, **_PADDED)


def offsets(path: Path) -> Calls:
    batches = groups(list(texts.documents(path, 1024)), 64)
    return batches, lambda tokenizer, batch: tokenizer(batch, return_offsets_mapping=True)


def _questions_and_passages(path: Path, passage_bytes: int, count: int) -> list[Any]:
    passages = list(texts.documents(path, passage_bytes))
    questions = [passage[:50] for passage in islice(cycle(passages), 1, len(passages) + 1)]
    return list(zip(groups(questions, count), groups(passages, count), strict=True))


def pairs(path: Path) -> Calls:
    batches = _questions_and_passages(path, 400, 64)
    return batches, lambda tokenizer, batch: tokenizer(*batch, **_PADDED)


def windows(path: Path) -> Calls:
    """As for question answering."""
    options = {
        "truncation": "only_second",
        "max_length": 384,
        "stride": 128,
        "padding": "max_length",
        "return_overflowing_tokens": True,
        "return_offsets_mapping": True,
    }
    batches = _questions_and_passages(path, 4096, 16)
    return batches, lambda tokenizer, batch: tokenizer(*batch, **options)


def prompt(path: Path) -> Calls:
    return list(texts.documents(path, 100_000)), lambda tokenizer, text: tokenizer(text)


def chat(path: Path) -> Calls:
    """Eight turns of 500 bytes, in Qwen 2.5's chat template."""
    options = {"chat_template": inputs.chat_templates()["qwen2_5"], "add_generation_prompt": True}
    turns = zip(cycle(["user", "assistant"]), texts.documents(path, 500))
    chats = groups([{"role": role, "content": content} for role, content in turns], 8)
    return chats, lambda tokenizer, messages: tokenizer.apply_chat_template(messages, **options)


def _tokenizer(task: Task) -> Any:
    """Each entrant loads one folder, with a padding token and no limit on length."""
    folder = Path("model").absolute()
    folder.mkdir(exist_ok=True)
    file = json.loads(Path(shutil.copy(task.vocabulary, folder / "tokenizer.json")).read_bytes())
    names = ["input_ids", "attention_mask"]
    if file["model"].get("continuing_subword_prefix") == "##":
        names.insert(1, "token_type_ids")
    config = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "pad_token": next((token["content"] for token in file["added_tokens"]), "<pad>"),
        "model_input_names": names,
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    if task.entrant == "tuetoken":
        return importlib.import_module("tuetoken").AutoTokenizer.from_file(task.vocabulary, config)
    if task.entrant == "fastokens":
        importlib.import_module("fastokens").patch_transformers()
    stock = importlib.import_module(STOCK).PreTrainedTokenizerFast.from_pretrained(folder)
    if task.entrant == "pairloom":
        return our_library().accelerate(stock)
    if task.entrant in ("gigatoken", "nanotoken"):
        return importlib.import_module(task.entrant).Tokenizer(stock).as_hf()
    return stock


def _digest(result: Mapping[str, Any]) -> str:
    plain = {
        key: value.tolist() if hasattr(value, "tolist") else value for key, value in result.items()
    }
    return digests.of_value(json.dumps(plain, sort_keys=True))


def through_transformers(task: Task, calls: Callable[[Path], Calls]) -> str:
    """Each result is dropped after its call, as in a loop over batches. A second pass compares."""
    tokenizer, (arguments, call) = _tokenizer(task), calls(task.text)
    call(tokenizer, arguments[-1][:1] if calls is chat else _warm_up(arguments[-1]))

    def work() -> None:
        for argument in arguments:
            call(tokenizer, argument)

    task.timed(work)
    return digests.of_value([_digest(call(tokenizer, argument)) for argument in arguments])


def _warm_up(argument: Any) -> Any:
    """A few characters in the same shape, so that imports and first uses are not timed."""
    return argument[:8] if isinstance(argument, str) else type(argument)(map(_warm_up, argument))


JOBS = {
    f"transformers-{calls.__name__}": Job(
        f"Through transformers: {title}",
        through_transformers,
        {"calls": calls},
        peers=(STOCK, WORDPIECE_STAND_IN) if calls in (documents, sentences, prompt) else (STOCK,),
        slow_peers=BPE_STAND_INS,  # the first cell is the only one with BPE
        vocabularies=("llama3", "bert", "xlm-roberta"),
        corpora=("english",),
        share=0.05,
        target="20x transformers, worst 5x; 2x the best stand-in",
        site_packages=True,
        packages={name: name for name in (*BPE_STAND_INS, WORDPIECE_STAND_IN)},
    )
    for calls, title in [
        (documents, "250 documents → lists"),
        (sentences, "64 sentences → padded tensors"),
        (offsets, "offsets"),
        (pairs, "pairs → padded tensors"),
        (windows, "windows with offsets"),
        (prompt, "one long prompt"),
        (chat, "a chat"),
    ]
}
