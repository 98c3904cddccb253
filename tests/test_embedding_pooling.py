import pickle

import numpy as np
import pytest
from samples import DATA

import pairloom
from pairloom import Batch, Embedding, reference

WEIGHT = [[1.0, 0.0], [0.0, 3.0], [5.0, 9.0]]


@pytest.fixture(scope="module")
def tok():
    return pairloom.train(DATA / "english.txt", 400)


def test_means_sums_and_unit_vectors():
    embedding, rows = Embedding.from_weight(WEIGHT), [[0, 1, 2], [], [0, 0, 0, 0, 1]]
    assert embedding.pool(rows)[:2].tolist() == [[2, 4], [0, 0]]
    assert embedding.pool(rows, "sum").tolist() == [[6, 12], [0, 0], [4, 3]]
    assert embedding.pool(rows, normalize=True)[1:].tolist() == [[0, 0], [0.8, 0.6]]
    assert embedding.pool([]).shape == (0, 2)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("mode", ["mean", "sum"])
@pytest.mark.parametrize("normalize", [False, True])
def test_equals_the_reference(dtype, mode, normalize):
    tolerance = 1e-4 if normalize else 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        size, width = rng.integers(2, (70, 600))
        options = {"seed": seed, "dtype": dtype, "padding_idx": 1 if seed % 3 == 0 else None}
        ours, plain = Embedding(size, width, **options), reference.Embedding(size, width, **options)
        rows = [rng.integers(0, size, length) for length in rng.integers(0, 30, seed % 7)]
        grads = rng.normal(size=(len(rows), width))
        got, expected = (
            (each.pool(rows, mode, normalize), *each.gradient(grads)) for each in (ours, plain)
        )
        ours.backward(grads, 0.3)
        plain.backward(grads, 0.3)
        for left, right in zip((*got, ours.weight), (*expected, plain.weight), strict=True):
            assert left.dtype == right.dtype
            np.testing.assert_allclose(left, right, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("normalize", [False, True])
def test_the_gradient_is_the_slope(normalize):
    embedding, rows = Embedding.from_weight(WEIGHT), [[0, 2, 2], [], [1, 0]]
    grads = np.random.default_rng(0).normal(size=(3, 2))
    before = embedding.pool(rows, normalize=normalize)
    _, sums = embedding.gradient(grads)
    for place in np.ndindex(3, 2):
        nudged = Embedding.from_weight(WEIGHT)
        nudged.weight[place] += 1e-7
        change = ((nudged.pool(rows, normalize=normalize) - before) * grads).sum()
        assert sums[place] == pytest.approx(change / 1e-7, abs=1e-5)


def test_the_same_bits_on_any_number_of_threads():
    rng = np.random.default_rng(0)
    rows = [rng.integers(0, 500, length) for length in rng.integers(0, 60, 700)]
    embedding, results = Embedding(500, 100, dtype=np.float32), set()
    for threads in (1, 2, 5):
        vectors = embedding.pool(rows, normalize=True, threads=threads)
        sums = embedding.gradient(vectors[::-1], threads=threads)[1]
        results.add((vectors.tobytes(), sums.tobytes()))
    assert len(results) == 1


def test_every_form_of_rows(tok):
    embedding, batch = Embedding(400, 5), tok.encode_batch(["the red thread", "", "a loom"])
    expected = embedding.pool(batch)
    for rows in (batch.tolist(), iter(batch), batch.pad(7), batch.pad(7, side="left")):
        assert np.array_equal(embedding.pool(rows), expected)
    assert np.array_equal(embedding.pool(batch[1:]), expected[1:])
    assert np.array_equal(embedding.pool(np.array([batch[0]] * 2)), expected[[0, 0]])


def test_a_batch_may_change_and_the_embedding_be_pickled_before_backward():
    embedding = Embedding(3, 1, std=0)
    batch = Batch(np.array([0, 1], np.uint32), np.array([0, 2]))
    embedding.pool(batch)
    batch.ids[:], batch.offsets[:] = 2, 0
    twin = pickle.loads(pickle.dumps(embedding))
    twin.backward([[1]], learning_rate=1)
    assert twin.weight.ravel().tolist() == [-0.5, -0.5, 0]


@pytest.mark.parametrize(
    ("rows", "error", "message"),
    [
        ([[0], [3]], ValueError, "id 3 at position 1"),
        ([[-1]], ValueError, "id -1"),
        ([[2**32]], ValueError, str(2**32)),
        ([[0.5]], TypeError, "integers"),
        ([0, 1], ValueError, r"pass `\[ids\]`"),
        ("king", TypeError, "encode_batch"),
        (["king", "queen"], TypeError, "encode_batch"),
        (Batch(np.zeros(2, np.uint32), np.array([0, 3])), ValueError, "offsets"),
    ],
)
def test_bad_rows(rows, error, message):
    with pytest.raises(error, match=message):
        Embedding(3, 2).pool(rows)


def test_a_bad_mode_and_a_bad_gradient():
    embedding = Embedding(3, 2)
    with pytest.raises(ValueError, match="'max'"):
        embedding.pool([[0]], "max", normalize=True)
    embedding.pool([[0, 1]])
    with pytest.raises(ValueError, match=r"pool gave \(1, 2\)"):
        embedding.backward(np.ones((2, 2)))


def test_slips_say_what_to_do(tok):
    embedding, batch = Embedding(400, 8), tok.encode_batch(["the red thread", "a"])
    for call in (embedding, embedding.nearest):
        for given, advice in (
            ("king", "tok.encode"),
            (["king"], "tok.encode"),
            (batch, "pool"),
            (batch.tolist(), "pool"),
            (batch.pad(0), r"\.ids"),
        ):
            with pytest.raises((TypeError, ValueError), match=advice):
                call(given)


def test_many_queries_are_answered_like_one_and_like_a_full_sort():
    rng = np.random.default_rng(0)
    embedding = Embedding.from_weight(np.repeat(np.eye(4)[rng.integers(0, 4, 20)], 2, axis=0))
    for queries in ([5], [0, 7, 39], np.arange(4), np.eye(4)):
        ids, similarities = embedding.nearest(queries, k=13)
        assert ids.shape == similarities.shape == (len(queries), 13)
        for query, row in zip(queries, ids.tolist(), strict=True):
            own = query if np.ndim(query) == 0 else -1
            vector = query if own < 0 else embedding.weight[own]
            order = np.argsort(-embedding.weight @ vector, kind="stable")
            assert row == order[order != own][:13].tolist()
            assert row == embedding.nearest(query, k=13)[0].tolist()
    assert embedding.nearest([])[0].shape == (0, 10)
    with pytest.raises(ValueError, match="query 1 .* no direction"):
        embedding.nearest([[1.0, 0, 0, 0], [0, 0, 0, 0]])
