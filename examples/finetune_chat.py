"""Fine-tune a small chat model for a few steps, from conversations in a JSON Lines file.

    python examples/finetune_chat.py [--model FOLDER_OR_HUB_NAME] [--chats FILE] [--steps N]

Each line of the file is `{"messages": [{"role": ..., "content": ...}, ...]}`. The script needs
torch, transformers and accelerate.
"""

import argparse
import tempfile
from pathlib import Path

from transformers import AutoModelForCausalLM, Trainer, TrainingArguments

import pairloom

ROW_LENGTH = 192


def main() -> None:
    parser = argparse.ArgumentParser(description="Fine-tune a small chat model.")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--chats", default=Path(__file__).with_name("chats.jsonl"))
    parser.add_argument("--steps", type=int, default=4)
    options = parser.parse_args()

    tokenizer = pairloom.load(options.model)
    model = AutoModelForCausalLM.from_pretrained(options.model, dtype="float32")
    with tempfile.TemporaryDirectory() as scratch:
        store = tokenizer.encode_files(options.chats, Path(scratch, "tokens"), chat=True)
        held_out, training = store[:3].packed(ROW_LENGTH), store[3:].packed(ROW_LENGTH)
        print(f"{len(store) - 3} conversations in {len(training)} rows of {ROW_LENGTH} tokens")
        print("The first answer:", tokenizer.decode(store[0][store.assistant_mask(0)]))

        arguments = TrainingArguments(
            scratch,
            max_steps=options.steps,
            per_device_train_batch_size=1,
            learning_rate=1e-4,
            save_strategy="no",
        )
        trainer = Trainer(model, arguments, train_dataset=training, eval_dataset=held_out)
        before = trainer.evaluate()["eval_loss"]
        trainer.train()
        after = trainer.evaluate()["eval_loss"]
    print(f"Loss on held-out answers: {before:.2f} -> {after:.2f}")


if __name__ == "__main__":
    main()
