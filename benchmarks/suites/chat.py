"""Conversations to ids. Only pairloom also guards against forged tokens and finds the answers."""

from typing import Any

import numpy as np

from .. import digests, inputs, texts
from ..job import Job, Task, our_library

MESSAGE_BYTES = 400
ROLES = ("user", "assistant") * 2
BATCH = 1000


def _conversations(task: Task) -> list[list[dict[str, str]]]:
    contents = list(texts.documents(task.text, MESSAGE_BYTES))
    return [
        [{"role": role, "content": contents[first + turn]} for turn, role in enumerate(ROLES)]
        for first in range(0, len(contents) - len(ROLES), len(ROLES))
    ]


def _encoder(task: Task, source: str, batched: bool) -> Any:
    """From a list of conversations to their ids, in one or more arrays or lists."""
    if task.entrant == "transformers":
        from transformers import PreTrainedTokenizerFast

        theirs = PreTrainedTokenizerFast(tokenizer_file=task.vocabulary, chat_template=source)
        if batched:
            return lambda chats: theirs.apply_chat_template(chats, return_dict=False, bos_token="")
        return lambda chats: [
            theirs.apply_chat_template(chat, return_dict=False, bos_token="") for chat in chats
        ]
    ours = our_library().load(task.vocabulary)
    if batched:
        from pairloom.chat import ChatEncoder

        encoder = ChatEncoder(ours, source)
        return lambda chats: [encoder.encode_batch(chats).ids]
    return lambda chats: [ours.encode_chat(chat, chat_template=source).ids for chat in chats]


def chats(task: Task, template: str, batched: bool) -> str:
    conversations = _conversations(task)
    encode = _encoder(task, inputs.chat_templates()[template], batched)
    encode(conversations[:1])
    batches = texts.groups(conversations, BATCH)
    rows = task.timed(lambda: [row for batch in batches for row in encode(batch)])
    return digests.of_arrays([np.concatenate(rows)])


JOBS = {
    f"chat-{template}{'-batch' if batched else ''}": Job(
        f"chats of four messages, {template}, {'in batches' if batched else 'one by one'}",
        chats,
        options={"template": template, "batched": batched},
        peers=("transformers",),
        vocabularies=("llama3",),
        corpora=("english",),
        share=0.1,
        target="5x",
        site_packages=True,
    )
    for template in ("llama3_1", "qwen3")
    for batched in (False, True)
}
