import pickle
import subprocess
import sys

import numpy as np
import pytest

from pairloom import Embedding, reference

STEP = [[0.1, -0.2], [-0.3, 0.4]]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_large_results_keep_their_values_while_memory_is_reused(dtype):
    embedding, ids = Embedding(5, 1025, dtype=dtype), np.arange(2**13).reshape(8, -1)
    kept = embedding.forward(ids % 5)
    for rows in 2, 3:
        assert np.array_equal(embedding.forward(ids % rows), embedding.weight[ids % rows])
    pooled = embedding.pool([[], [4]] * 2**12)
    assert not pooled[::2].any() and (pooled[1::2] == embedding.weight[4]).all()
    kept *= 2
    assert kept.dtype == dtype and np.array_equal(kept, 2 * embedding.weight[ids % 5])


def test_vectors_that_fit_no_memory_are_a_memory_error():
    with pytest.raises(MemoryError):
        Embedding(1, 2**22).forward(np.zeros(2**24, np.int64))


def test_starting_weights_and_one_step():
    embedding = Embedding(3, 2)
    start = [[0.04967142, -0.01382643], [0.06476885, 0.15230299], [-0.02341534, -0.0234137]]
    np.testing.assert_allclose(embedding.weight, start, atol=1e-8)
    np.testing.assert_allclose(embedding.forward([0, 1]), start[:2], atol=1e-8)
    embedding.backward(STEP, learning_rate=0.1)
    after = [[0.03967142, 0.00617357], [0.09476885, 0.11230299], start[2]]
    np.testing.assert_allclose(embedding.get_weight(), after, atol=1e-8)


def test_the_step_that_pytorch_takes():
    embedding = Embedding.from_weight([[0.2208, -0.0638], [0.0462, 0.0267], [0.0535, 0.0809]])
    embedding([0, 1])
    embedding.backward(STEP)
    after = [[0.2108, -0.0438], [0.0762, -0.0133], [0.0535, 0.0809]]
    np.testing.assert_allclose(embedding.weight, after)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_large_weights_are_one_draw_and_leave_the_global_generator_alone(dtype):
    state = np.random.get_state()[1].copy()
    weight = Embedding(3001, 401, 0.5, seed=7, dtype=dtype).weight
    assert weight.dtype == dtype
    assert np.array_equal(
        weight, np.random.RandomState(7).normal(0, 0.5, (3001, 401)).astype(dtype)
    )
    assert np.array_equal(np.random.get_state()[1], state)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_equals_the_reference_bit_for_bit(dtype):
    for seed in range(100):
        rng = np.random.default_rng(seed)
        rows, width = rng.integers(1, 40, 2)
        options = {"seed": seed, "dtype": dtype, "padding_idx": 0 if seed % 3 == 0 else None}
        ours, plain = Embedding(rows, width, **options), reference.Embedding(rows, width, **options)
        ids = rng.integers(0, rows, rng.integers(0, 8, seed % 4))
        grads = rng.normal(size=(*ids.shape, width))
        assert np.array_equal(ours(ids), plain.forward(ids))
        for got, expected in zip(ours.gradient(grads), plain.gradient(grads), strict=True):
            assert got.dtype == expected.dtype and np.array_equal(got, expected)
        ours.backward(grads, 0.3)
        plain.backward(grads, 0.3)
        assert np.array_equal(ours.weight, plain.weight)


@pytest.mark.parametrize("threads", [1, 2, 4])
def test_the_same_bits_on_any_number_of_threads(threads):
    rng = np.random.default_rng(0)
    ids = rng.zipf(1.3, (16, 500)) % 2000
    grads = rng.normal(size=(16, 500, 96)).astype(np.float32)
    ours, plain = (kind(2000, 96, dtype=np.float32) for kind in (Embedding, reference.Embedding))
    assert np.array_equal(ours.forward(ids, threads=threads), plain.forward(ids))
    assert np.array_equal(ours.gradient(grads, threads=threads)[1], plain.gradient(grads)[1])
    ours.backward(grads, threads=threads)
    plain.backward(grads)
    assert ours.weight.tobytes() == plain.weight.tobytes()


def test_repeats_add_up():
    embedding = Embedding(6, 1, std=0)
    embedding([2, 2, 4, 2])
    rows, sums = embedding.gradient([[1], [10], [7], [100]])
    assert (rows.tolist(), sums.tolist()) == ([2, 4], [[111], [7]])
    assert not embedding.weight.any()
    embedding.backward([[1], [10], [7], [100]], learning_rate=1)
    assert embedding.weight.ravel().tolist() == [0, 0, -111, 0, -7, 0]


@pytest.mark.parametrize(
    ("ids", "error", "message"),
    [
        ([-1], ValueError, "id -1 at position 0"),
        ([0, 6], ValueError, "id 6 at position 1 .* 6 rows"),
        ([2**40], ValueError, str(2**40)),
        (np.array([2**64 - 1], np.uint64), ValueError, "outside"),
        ([2**70], TypeError, "integers"),
        ([1.5], TypeError, "float64"),
        ([1.0], TypeError, "float64"),
        ([True], TypeError, "bool"),
        ([[2, True]], TypeError, "bool"),
        ("12", TypeError, "integers"),
        (None, TypeError, "integers"),
    ],
)
def test_bad_ids(ids, error, message):
    with pytest.raises(error, match=message):
        Embedding(6, 2).forward(ids)


def test_a_bad_step_writes_nothing():
    embedding = Embedding(6, 2)
    before = embedding.weight.copy()
    with pytest.raises(RuntimeError, match="forward"):
        embedding.backward(STEP)
    embedding([0, 1])
    for grads in (np.ones(4), np.ones((1, 2)), np.ones((1, 2, 2)), 1.0):
        with pytest.raises(ValueError, match=r"forward gave \(2, 2\)"):
            embedding.backward(grads)
    with pytest.raises(TypeError, match="complex"):
        embedding.backward(np.ones((2, 2), complex))
    with pytest.raises(ValueError, match="learning_rate"):
        embedding.backward(STEP, float("nan"))
    with pytest.raises(ValueError, match="threads"):
        embedding.backward(STEP, threads=0)
    assert np.array_equal(embedding.weight, before)


@pytest.mark.parametrize(
    "options",
    [{"vocab_size": 0}, {"embedding_dim": -1}, {"std": -1}, {"dtype": "int32"}, {"padding_idx": 6}],
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Embedding(**{"vocab_size": 6, "embedding_dim": 2, **options})


@pytest.mark.parametrize("padding_idx", [3, -3])
def test_the_padding_row_never_changes(padding_idx):
    zeroed = Embedding(6, 32, padding_idx=padding_idx)
    given = Embedding.from_weight(np.ones((6, 32)), padding_idx=padding_idx)
    for embedding, value in ((zeroed, 0), (given, 1)):
        grads = np.ones_like(embedding([3, 1] * 5000))
        assert embedding.gradient(grads)[0].tolist() == [1]
        embedding.backward(grads)
        assert (embedding.weight[3] == value).all() and (embedding.weight[1] < -400).all()


def test_the_caller_may_reuse_its_ids_and_the_output():
    embedding, ids = Embedding(4, 1, std=0), np.array([0, 1])
    embedding(ids)[:] = 9
    ids[:] = 3
    embedding.backward([[1], [2]], learning_rate=1)
    assert embedding.weight.ravel().tolist() == [-1, -2, 0, 0]


def test_any_layout_of_ids_gradients_and_weights():
    weight = np.arange(12, dtype=">f4").reshape(3, 4).T
    embedding = Embedding.from_weight(weight)
    ids = np.array([[0, 1], [2, 3]], np.uint16).T
    assert embedding.weight.dtype == np.float32 and np.array_equal(embedding(ids), weight[ids])
    embedding.backward(np.broadcast_to(np.int8(1), (2, 2, 3)), learning_rate=1)
    assert np.array_equal(embedding.weight, weight - 1)
    embedding([1, 0])
    embedding.backward(embedding.weight[:2], learning_rate=1)
    assert embedding.weight[:2].tolist() == [[-1, -1, -1], [1, 1, 1]]
    assert embedding([]).shape == (0, 3) and embedding(2).shape == (3,)


def test_from_weight_copies_and_weight_is_live():
    array = np.zeros((2, 2))
    embedding = Embedding.from_weight(array)
    embedding.weight += 1
    assert not array.any() and embedding(0).tolist() == [1, 1]
    embedding.weight = [[1, 2], [3, 4]]
    assert embedding(1).tolist() == [3, 4]
    with pytest.raises(ValueError, match="shape"):
        embedding.weight = np.zeros((3, 2))
    with pytest.raises(ValueError, match="matrix"):
        Embedding.from_weight([1.0, 2.0])


def test_pickles_between_forward_and_backward():
    embedding = Embedding(4, 1, std=0, padding_idx=0)
    embedding([0, 2])
    twin = pickle.loads(pickle.dumps(embedding))
    twin.backward([[1], [1]], learning_rate=1)
    assert twin.weight.ravel().tolist() == [0, 0, -1, 0]


def test_nearest():
    embedding = Embedding.from_weight([[1, 0], [0, 5], [9, 9], [0, 0], [-1, 0], [2, 0]])
    ids, similarities = embedding.nearest(0)
    assert ids.tolist() == [5, 2, 1, 3, 4]
    np.testing.assert_allclose(similarities, [1, 0.5**0.5, 0, 0, -1])
    assert embedding.nearest([3.0, 0.0], k=2)[0].tolist() == [0, 5]
    assert embedding.nearest([5, 0], k=1)[0].tolist() == [[0], [5]]  # as many ids as columns
    for query, message in ((3, "direction"), (-1, "outside"), ([1.0, 2.0, 3.0], "2 numbers")):
        with pytest.raises(ValueError, match=message):
            embedding.nearest(query)


def test_importing_pairloom_does_not_import_numpy():
    code = "import pairloom, sys; assert 'numpy' not in sys.modules; pairloom.Embedding(2, 2)"
    subprocess.run([sys.executable, "-c", code], check=True)
