import ast
import re
import subprocess
import sys
from pathlib import Path

import numpy as np

import pairloom
from benchmarks import inputs
from examples import train_embedding

ROOT = Path(__file__).parent.parent


def run(example, *arguments):
    command = [sys.executable, "-X", "utf8", ROOT / "examples" / example, *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def before_and_after(label, output):
    return map(float, re.search(rf"{label}: (\S+) -> (\S+)", output).groups())


def test_the_loss_falls_and_words_of_a_kind_become_neighbours():
    output = run("train_embedding.py")
    first, last = before_and_after("loss", output)
    assert last < first / 5
    found = dict(re.findall(r"near ' (\w+)': (.*)", output))
    kinds = train_embedding.ANIMALS, train_embedding.COLOURS, train_embedding.DAYS
    for word, *others in kinds:
        assert {near.strip() for near in ast.literal_eval(found[word])} == set(others)


def test_gpt2_learns_chinese_and_keeps_its_rows(tmp_path):
    gpt2 = inputs.vocabulary("gpt2")
    arguments = ROOT / "data/chinese.txt", tmp_path, "--new-tokens", "500", "--model", gpt2
    before, after = before_and_after("sentence", run("extend_for_chinese.py", *arguments))
    assert after < before / 2

    old, new = pairloom.load(gpt2), pairloom.load(tmp_path)
    old_rows = pairloom.Embedding.load(gpt2).weight
    rows = pairloom.Embedding.load(tmp_path / "embedding.safetensors").weight
    assert rows.shape == (50_757, 768) and np.array_equal(rows[:50_257], old_rows)
    mean = old_rows[old.encode("织布")].mean(axis=0)
    np.testing.assert_allclose(rows[new.token_to_id("织布")], mean, atol=1e-6)
