"""The columns of a batch, and padded rows, as the lists or tensors that transformers returns."""

from array import array
from collections.abc import Callable, MutableMapping
from typing import Any

from pairloom._core.encoding import Columns, Padding, rows_to_lists, rows_to_matrix
from pairloom._lazy import np
from pairloom.integrations.accelerate.call import Call
from pairloom.integrations.accelerate.engine import Engine
from pairloom.integrations.accelerate.lookups import BatchEncoding, Rows


def row_lengths(columns: Columns, width: int) -> list[int]:
    lengths: list[int] = np.maximum(np.diff(columns.offsets), width).tolist()
    return lengths


def batch_encoding(
    engine: Engine, call: Call, columns: Columns, width: int, is_batched: bool
) -> BatchEncoding:
    """Rows shorter than `width` are padded."""
    plan, offsets = call.plan, columns.offsets
    wanted, fill = plan.wanted, plan.settings.padding
    longest = max(width, columns.longest)
    # Rows of different lengths, or of none, take transformers' own way to tensors, or to its error.
    as_tensor = wanted.as_tensor if 0 < longest == max(width, columns.shortest) else None
    padding = Padding(longest if as_tensor else width, fill.direction if fill else "right")
    is_one_row = not (is_batched or plan.has_windows or wanted.tensor_type)

    def present(column: Any, fill_value: int) -> Any:
        if as_tensor:
            return as_tensor(rows_to_matrix(column, offsets, padding, fill_value))
        lists = rows_to_lists(column, offsets, padding, fill_value)
        return lists[0] if is_one_row else lists

    data = {"input_ids": present(columns.ids, fill.pad_id if fill else 0)}
    if wanted.token_type_ids:
        data["token_type_ids"] = present(columns.type_ids, fill.pad_type_id if fill else 0)
    if wanted.attention_mask:
        data["attention_mask"] = present(1, 0)
    if wanted.special_tokens_mask:
        is_special = np.asarray(columns.sequence_ids) < 0
        data["special_tokens_mask"] = present(is_special.astype(np.uint32), 1)
    if wanted.offset_mapping:
        data["offset_mapping"] = present(columns.spans, 0)
    if wanted.length:
        data["length"] = row_lengths(columns, width)
    if plan.has_windows:
        sources = np.arange(len(offsets) - 1) if columns.sources is None else columns.sources
        data["overflow_to_sample_mapping"] = sources.tolist()
    result = BatchEncoding.of(data, Rows(engine, call, columns, padding))
    if wanted.tensor_type and (not as_tensor or wanted.length or plan.has_windows):
        result.convert_to_tensors(wanted.tensor_type)
    return result


def convert_rows(batch: MutableMapping[str, Any], as_tensor: Callable[[Any], Any]) -> None:
    """Makes a tensor of each value that is rows of integers, all of one length."""
    for key, rows in batch.items():
        if (matrix := _matrix(rows)) is not None:
            batch[key] = as_tensor(matrix)


def _matrix(rows: Any) -> Any:
    """NumPy and PyTorch take several times as long, since they work out each number's type."""
    numbers = array("q")
    try:
        if type(rows) is not list or type(rows[0][0]) is not int or len(set(map(len, rows))) > 1:
            return None
        for row in rows:
            numbers.fromlist(row)
    except (TypeError, LookupError, OverflowError):
        return None
    return np.frombuffer(numbers, np.int64).reshape(len(rows), -1)
