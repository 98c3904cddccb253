"""Threads, fork, spawn and Ctrl-C."""

import multiprocessing
import os
import pickle
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import shapes
from samples import DATA, KINDS, sample, trained

import pairloom

TEXTS = [sample(kind)[start:] for kind in KINDS for start in range(0, 4000, 200)]
unix_only = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and signals")


def run_script(script, **variables):
    command = [sys.executable, "-W", "error", "-c", textwrap.dedent(script), str(DATA)]
    environment = {**os.environ, **variables}
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, env=environment)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_many_threads_share_one_tokenizer():
    tokenizer = trained()
    expected = tokenizer.encode_batch(TEXTS, threads=1).tolist()

    def both_ways(_):
        return (
            tokenizer.encode_batch(TEXTS).tolist() == list(map(tokenizer.encode, TEXTS)) == expected
        )

    with ThreadPoolExecutor(9) as pool:
        assert all(pool.map(both_ways, range(36)))


def test_a_spawned_pool_needs_no_file(tmp_path):
    trained().save(tmp_path / "tokenizer.json")
    tokenizer = pairloom.load(tmp_path / "tokenizer.json")
    (tmp_path / "tokenizer.json").unlink()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(tokenizer.encode, TEXTS[:3]) == list(map(tokenizer.encode, TEXTS[:3]))


@unix_only
def test_fork_after_a_batch():
    run_script("""
        import os, sys, pairloom
        tokenizer = pairloom.train(sys.argv[1] + "/english.txt", 500)
        texts = ["some words to encode " * 2000] * 20
        expected = tokenizer.encode_batch(texts).tolist()
        for _ in range(3):
            child = os.fork()
            same = tokenizer.encode_batch(texts).tolist() == expected
            if child == 0:
                os._exit(0 if same else 1)
            assert same and os.waitpid(child, 0)[1] == 0
    """)


@unix_only
@pytest.mark.parametrize(
    "work",
    [
        "tokenizer.encode(text, allowed_special='all')",
        "tokenizer.encode(text, dropout=0.1)",
        "tokenizer.encode_batch([text]).tolist()",
        "tokenizer.spans(text)",
        "tokenizer.decode_batch([[1, 2], range(9)])",
        "pairloom.train({text: 1}, 260, split=pairloom.Regex(r'\\w+|\\W'))",
        "pairloom.Embedding(9, 2)([1])",
    ],
)
def test_a_fork_while_another_thread_makes_the_first_call(work):
    run_script(f"""
        import faulthandler, os, threading, warnings, pairloom
        warnings.filterwarnings("ignore", ".*is multi-threaded")
        tokenizer = pairloom.load({str(shapes.tokenizer_json("modernbert"))!r})
        text = "cafe\\u0301 <s> loom " * 2000
        first = threading.Thread(target=lambda: {work})
        first.start()
        children = []
        for pause in (0.0003, 0.001, 0.003, 0.01, 0.03):
            children.append(os.fork())
            if children[-1] == 0:
                faulthandler.dump_traceback_later(60, exit=True)
                {work}
                os._exit(0)
            first.join(pause)
        assert not any(os.waitpid(child, 0)[1] for child in children)
    """)


def threads_started_by(work, **variables):
    """How many helper threads a new process has after `work`."""
    script = f"""
        import os, sys, pairloom, numpy, psutil
        before = psutil.Process().num_threads()
        texts = ["some words to encode " * 2000] * 50
        load = lambda: pairloom.load({str(shapes.tokenizer_json("gpt2"))!r})
        {work}
        print(psutil.Process().num_threads() - before)
    """
    return int(run_script(script, **variables))


@pytest.mark.parametrize(
    ("work", "variable", "helpers"),
    [
        ("load().encode_batch(texts)", "1", 0),
        ("load().encode_batch(texts)", " 5 ", 4),
        ("load().encode_batch(texts, threads=16)", "1", 15),
        ("pairloom.set_threads(1); load().encode(''.join(texts))", "5", 0),
        ("pairloom.set_threads(1); pairloom.train({'ab': 1}, 257)", "not a number", 0),
        ("pairloom.set_threads(1); pairloom.set_threads(None); load().encode_batch(texts)", "3", 2),
    ],
)
def test_the_call_then_the_setting_then_the_variable_give_the_threads(work, variable, helpers):
    assert threads_started_by(work, PAIRLOOM_THREADS=variable) == helpers


@pytest.mark.parametrize("threads", [3, 16, 10**9])
def test_more_threads_than_cores_change_no_result(threads):
    expected = trained().encode_batch(TEXTS, threads=1).tolist()
    assert trained().encode_batch(TEXTS, threads=threads).tolist() == expected


@pytest.mark.parametrize("threads", [0, -1, 1.5, "2", True])
def test_a_bad_setting_is_refused(threads):
    with pytest.raises((TypeError, ValueError), match="threads must be"):
        pairloom.set_threads(threads)


@pytest.mark.parametrize("value", ["0", "-2", "many"])
def test_a_bad_variable_is_named_on_the_command_line(value, tmp_path):
    command = ["train", DATA / "english.txt", "--vocab-size", "300", "-o", tmp_path / "out.json"]
    done = subprocess.run(
        [sys.executable, "-m", "pairloom", *command],
        env={**os.environ, "PAIRLOOM_THREADS": value},
        capture_output=True,
        text=True,
    )
    assert done.returncode and "Traceback" not in done.stderr
    assert f'PAIRLOOM_THREADS must be a whole number of at least 1, not "{value}"' in done.stderr


def test_the_module_refuses_to_run_without_the_gil():
    output = run_script("""
        import sys
        sys._is_gil_enabled = lambda: False
        try:
            import pairloom
        except ImportError as error:
            print(error)
    """)
    assert "PYTHON_GIL=0" in output


@unix_only
@pytest.mark.parametrize(
    "work",
    [
        "pairloom.train(pairloom.Corpus.from_texts(itertools.repeat(text)), 300)",
        "design.train([counter], [1.0], None, None)",
        "tokenizer.encode_batch([text] * 100_000, max_length=None, dropout=0.5)",
        "tokenizer.encode('the' * 10_000_000)",
        "pairloom.count_words({text * 3000: 1}, split=pairloom.Regex(r'(?<!x)x+(?=y)|(?<=q)u'))",
        "tokenizer.tokenize(text * 3000)",
        "pairloom.Batch(np.zeros(10**8, 'uint32'), np.arange(0, 10**8, 100)).tolist()",
    ],
)
def test_ctrl_c_stops_the_work_inside_the_native_call(work):
    output = run_script(f"""
        import itertools, pathlib, random, signal, sys, numpy as np, pairloom
        text = pathlib.Path(sys.argv[1], "english.txt").read_text("utf-8")
        tokenizer = pairloom.train(sys.argv[1] + "/english.txt", 500)
        unsplit = pairloom.train({{"ab": 1}}, 256, split="none")._model
        design = pairloom._core.training.Design.like(
            unsplit, 2_000_000, pairloom._core.training.Limits(1, 16)
        )
        counter = design.counter(1.0)
        counter.add([random.Random(0).randbytes(10_000_000)], None, None)
        calls = itertools.count()

        def interrupt(*_):
            # A call that ignored signals until its end would let this run only once.
            if next(calls) == 2:
                signal.setitimer(signal.ITIMER_REAL, 0)
                raise KeyboardInterrupt

        signal.signal(signal.SIGALRM, interrupt)
        signal.setitimer(signal.ITIMER_REAL, 0.03, 0.03)
        try:
            {work}
            signal.setitimer(signal.ITIMER_REAL, 0)
        except KeyboardInterrupt:
            print(tokenizer.decode(tokenizer.encode(text * 9)) == text * 9)
    """)
    assert output == "True\n"


def test_importing_loads_nothing_heavy():
    output = run_script("import sys, pairloom; print(*sys.modules)")
    heavy = {"numpy", "tqdm", "click", "huggingface_hub", "regex", "json"}
    heavy |= {"pairloom.corpus", "pairloom.store", "pairloom.training"}
    assert not heavy & set(output.split())


def test_every_public_name_is_there_after_a_bare_import():
    run_script("""
        import pairloom
        assert all(hasattr(pairloom, name) for name in [*pairloom.__all__, "reference"])
    """)


def test_a_tokenizer_and_an_embedding_that_the_first_release_pickled():
    stored = (Path(__file__).parent / "fixtures" / "pickles-0.1.0").read_bytes()
    tokenizer, embedding = pickle.loads(stored)
    assert (tokenizer.encode("loom"), tokenizer.special_tokens) == ([7], {"<s>": 0})
    assert embedding([1, 0]).tolist() == [[0, 1], [1, 0]]
