import json
import os
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from pairloom import Embedding

MATRIX = np.array([[1, -2], [0.5, 3], [0, 256]], np.float32)
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files")


def write_by_hand(path, header, data):
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)
    return path


def sharded_model(folder, weight_map):
    save_file({"lm_head.weight": -MATRIX, "model.embed_tokens.weight": MATRIX}, folder / "b.st")
    index = json.dumps({"weight_map": weight_map})
    (folder / "model.safetensors.index.json").write_text(index, encoding="utf-8-sig")
    return folder


@pytest.mark.parametrize(("dtype", "padding_idx"), [(np.float32, 0), (np.float64, None)])
def test_save_and_load(tmp_path, dtype, padding_idx):
    embedding, path = Embedding(5, 3, dtype=dtype, padding_idx=padding_idx), tmp_path / "e.st"
    embedding.save(path)
    loaded = Embedding.load(str(path))
    assert loaded.weight.tobytes() == embedding.weight.tobytes()
    assert (loaded.weight.dtype, loaded.padding_idx) == (dtype, padding_idx)
    assert np.array_equal(load_file(path)["weight"], embedding.weight)
    loaded.backward(loaded([1]), learning_rate=1)
    assert not loaded.weight[1].any() and os.listdir(tmp_path) == ["e.st"]


def test_a_file_of_the_first_release_opens(tmp_path):
    header = {
        "__metadata__": {"padding_idx": "2"},
        "weight": {"dtype": "F32", "shape": [3, 2], "data_offsets": [0, 24]},
    }
    loaded = Embedding.load(write_by_hand(tmp_path / "e", header, MATRIX.tobytes()))
    assert np.array_equal(loaded.weight, MATRIX) and loaded.padding_idx == 2


@posix_only
def test_a_failed_save_leaves_the_old_file(tmp_path):
    import resource

    path = tmp_path / "e.safetensors"
    Embedding.from_weight(MATRIX).save(path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(OSError, match="e.safetensors"):
            Embedding(100, 100).save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert np.array_equal(Embedding.load(path).weight, MATRIX)
    assert os.listdir(tmp_path) == [path.name]


@posix_only
def test_saving_keeps_links_and_permissions(tmp_path):
    path, link, plain = tmp_path / "e", tmp_path / "link", tmp_path / "plain"
    plain.touch()
    Embedding(2, 2).save(path)
    assert path.stat().st_mode == plain.stat().st_mode
    path.chmod(0o640)
    link.symlink_to(path)
    Embedding(3, 2).save(link)
    assert Embedding.load(path).vocab_size == 3 and path.stat().st_mode & 0o777 == 0o640


def test_half_precision_is_read_as_float32(tmp_path):
    header = {
        "scale": {"dtype": "F8_E4M3", "shape": [1, 2], "data_offsets": [0, 2]},
        "wte.weight": {"dtype": "BF16", "shape": [3, 2], "data_offsets": [2, 14]},
        "half": {"dtype": "F16", "shape": [3, 2], "data_offsets": [14, 26]},
    }
    data = b"\0\0" + bytes.fromhex("803f 00c0 003f 4040 0000 8043") + MATRIX.astype("<f2").tobytes()
    path = write_by_hand(tmp_path / "model.safetensors", header, data)
    for loaded in (Embedding.load(tmp_path), Embedding.load(path, "half")):
        assert loaded.weight.dtype == np.float32 and np.array_equal(loaded.weight, MATRIX)
    with pytest.raises(ValueError, match="F8_E4M3"):
        Embedding.load(path, "scale")


@pytest.mark.parametrize(
    ("wanted", "other"),
    [
        ("transformer.wte.weight", "transformer.wpe.weight"),
        ("bert.embeddings.word_embeddings.weight", "bert.embeddings.position_embeddings.weight"),
        ("shared.weight", "decoder.embed_tokens.weight"),
        ("gpt_neox.embed_in.weight", "embed_out.weight"),
    ],
)
def test_the_input_embedding_is_found(tmp_path, wanted, other):
    save_file({other: -MATRIX, wanted: MATRIX}, tmp_path / "model.safetensors")
    assert np.array_equal(Embedding.load(tmp_path).weight, MATRIX)
    assert np.array_equal(Embedding.load(tmp_path, other).weight, -MATRIX)


def test_a_doubtful_tensor_is_never_guessed(tmp_path):
    path = tmp_path / "model.safetensors"
    save_file({f"{part}.embed_tokens.weight": MATRIX for part in ("encoder", "decoder")}, path)
    with pytest.raises(ValueError, match="name=.*decoder.embed_tokens"):
        Embedding.load(path)
    with pytest.raises(ValueError, match="no tensor 'wte'"):
        Embedding.load(path, "wte")


def test_only_the_shard_with_the_embedding_is_needed(tmp_path):
    sharded_model(tmp_path, {"model.norm.weight": "a.st", "model.embed_tokens.weight": "b.st"})
    assert np.array_equal(Embedding.load(tmp_path).weight, MATRIX)
    with pytest.raises(FileNotFoundError, match="a.st"):
        Embedding.load(tmp_path, "model.norm.weight")


@pytest.mark.parametrize("weight_map", [None, 7, {"wte.weight": "../b.st"}])
def test_a_bad_index_is_refused(tmp_path, weight_map):
    with pytest.raises(ValueError, match="index.json"):
        Embedding.load(sharded_model(tmp_path, weight_map))


def test_missing_and_broken_files(tmp_path):
    for source in (tmp_path / "none", tmp_path, "folder/e.SafeTensors", "none"):
        with pytest.raises(FileNotFoundError):
            Embedding.load(source)
    with pytest.raises(FileNotFoundError, match="nowhere/e"):
        Embedding(2, 2).save(tmp_path / "nowhere/e")
    path = tmp_path / "e"
    Embedding(4, 4).save(path)
    for data in (b"", path.read_bytes()[:-1], b"\xff" * 100, b"PK\3\4 a PyTorch archive"):
        path.write_bytes(data)
        with pytest.raises(ValueError, match="not a whole safetensors file"):
            Embedding.load(path)
