//! One column of a batch as Python lists or as a matrix, with or without padding.

use std::ops::Range;

use numpy::{PyArray1, PyArrayDyn, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pairloom_core::Id;
use pairloom_core::encode::Side;
use pairloom_core::runtime::thread_count;
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyList;

use super::batch::side_named;
use crate::ffi::lists::{self, CollectorPause, Item};
use crate::ffi::many_lists::lists_of_ids;

/// With fewer in all or in the mean row, counting the ids first costs more than a second thread gives.
const IDS_WORTH_THREADS: usize = 1 << 20;
const ROW_WORTH_THREADS: usize = 128;
/// Ctrl-C is heard after about this many.
const IDS_AT_ONCE: usize = 1 << 22;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Padding>()?;
    module.add_function(wrap_pyfunction!(rows_to_lists, module)?)?;
    module.add_function(wrap_pyfunction!(rows_to_matrix, module)?)
}

/// Fills rows that are shorter than `length`, on one side.
#[pyclass(frozen, from_py_object, module = "pairloom._core.encoding")]
#[derive(Clone, Copy, Default)]
struct Padding {
    length: usize,
    side: Side,
}

#[pymethods]
impl Padding {
    #[new]
    fn new(length: usize, side: &str) -> PyResult<Self> {
        Ok(Padding { length, side: side_named("side", side)? })
    }
}

impl Padding {
    /// How many places are filled before and after a row of this length.
    fn around(self, length: usize) -> [usize; 2] {
        let missing = self.length.saturating_sub(length);
        if self.side == Side::Left { [missing, 0] } else { [0, missing] }
    }
}

/// A value for each token.
enum Column<'py> {
    /// The same for all, such as the attention mask's 1.
    Constant(i64),
    Ids(PyReadonlyArray1<'py, u32>),
    /// Word ids or sequence ids, whose -1 is None in a list.
    Indices(PyReadonlyArray1<'py, i32>),
    Spans(PyReadonlyArray2<'py, i64>),
}

impl<'py> FromPyObject<'_, 'py> for Column<'py> {
    type Error = PyErr;

    fn extract(column: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if column.is_exact_instance_of::<pyo3::types::PyInt>() {
            return column.extract().map(Column::Constant);
        }
        let other = |_| column.extract().map(Column::Indices);
        let spans = |_| column.extract().map(Column::Spans);
        column.extract().map(Column::Ids).or_else(other).or_else(spans)
    }
}

/// The range of each row.
fn rows<'a>(offsets: &'a [i64]) -> PyResult<impl ExactSizeIterator<Item = Range<usize>> + 'a> {
    if !offsets.is_sorted() || offsets.first().is_some_and(|&first| first < 0) {
        return Err(misfit());
    }
    Ok(offsets.windows(2).map(|ends| ends[0] as usize..ends[1] as usize))
}

fn misfit() -> PyErr {
    PyValueError::new_err("the offsets do not fit the ids")
}

/// The rows of a column as lists. Padding is `fill`, or `(fill, fill)` among spans.
#[pyfunction]
#[pyo3(signature = (column, offsets, padding = None, fill = 0))]
fn rows_to_lists<'py>(
    column: Column<'py>,
    offsets: PyReadonlyArray1<'py, i64>,
    padding: Option<Padding>,
    fill: u32,
) -> PyResult<Bound<'py, PyList>> {
    let (py, offsets, padding) = (offsets.py(), offsets.as_slice()?, padding.unwrap_or_default());
    match column {
        Column::Constant(value) => each_row(py, offsets, |row| {
            lists::repeated(py, value, row.len(), i64::from(fill), padding.around(row.len()))
        }),
        Column::Ids(ids) if padding.length == 0 && is_worth_threads(offsets) => {
            to_lists_on_threads(py, ids.as_slice()?, offsets)
        }
        Column::Ids(ids) => to_lists(py, ids.as_slice()?, offsets, padding, fill),
        Column::Indices(indices) => to_lists(py, indices.as_slice()?, offsets, padding, -1),
        Column::Spans(spans) => {
            to_lists(py, spans.as_slice()?.as_chunks().0, offsets, padding, [i64::from(fill); 2])
        }
    }
}

fn to_lists<'py, T: Item>(
    py: Python<'py>,
    values: &[T],
    offsets: &[i64],
    padding: Padding,
    fill: T,
) -> PyResult<Bound<'py, PyList>> {
    each_row(py, offsets, |row| {
        let values = values.get(row).ok_or_else(misfit)?;
        lists::padded(py, values, fill, padding.around(values.len()))
    })
}

fn is_worth_threads(offsets: &[i64]) -> bool {
    let ids = offsets.last().map_or(0, |&end| end as usize);
    ids >= IDS_WORTH_THREADS.max(ROW_WORTH_THREADS * offsets.len()) && thread_count(None) > 1
}

fn to_lists_on_threads<'py>(
    py: Python<'py>,
    ids: &[Id],
    offsets: &[i64],
) -> PyResult<Bound<'py, PyList>> {
    let (pause, rows) = (CollectorPause::new(py), Vec::from_iter(rows(offsets)?));
    if rows.last().is_some_and(|row| row.end > ids.len()) {
        return Err(misfit());
    }
    let mut lists = Vec::with_capacity(rows.len());
    for run in rows.chunk_by(|row, next| row.start / IDS_AT_ONCE == next.start / IDS_AT_ONCE) {
        py.check_signals()?;
        match lists_of_ids(py, ids, run, &pause)? {
            Some(made) => lists.extend(made),
            None => return to_lists(py, ids, offsets, Padding::default(), 0),
        }
    }
    PyList::new(py, lists)
}

fn each_row<'py>(
    py: Python<'py>,
    offsets: &[i64],
    list: impl Fn(Range<usize>) -> PyResult<Bound<'py, PyList>>,
) -> PyResult<Bound<'py, PyList>> {
    let _pause = CollectorPause::new(py);
    let lists = rows(offsets)?.map(|row| py.check_signals().and_then(|()| list(row)));
    PyList::new(py, lists.collect::<PyResult<Vec<_>>>()?)
}

/// The rows of a column as an `int64` matrix, with a last axis of 2 for spans.
#[pyfunction]
fn rows_to_matrix<'py>(
    column: Column<'py>,
    offsets: PyReadonlyArray1<'py, i64>,
    padding: Padding,
    fill: i64,
) -> PyResult<Bound<'py, PyArrayDyn<i64>>> {
    let (py, rows) = (offsets.py(), rows(offsets.as_slice()?)?);
    let depth = if let Column::Spans(_) = column { 2 } else { 1 };
    let mut shape = vec![rows.len(), padding.length];
    shape.extend((depth > 1).then_some(depth));
    let mut matrix = Vec::new();
    let size = shape.iter().fold(1, |size, &length| length.saturating_mul(size));
    matrix.try_reserve_exact(size).map_err(|error| PyMemoryError::new_err(error.to_string()))?;
    for row in rows {
        if row.len() > padding.length {
            return Err(PyValueError::new_err(format!(
                "a row has {} ids, more than length={}; pass max_length to encode_batch to cut it",
                row.len(),
                padding.length
            )));
        }
        let [before, after] = padding.around(row.len());
        matrix.resize(matrix.len() + before * depth, fill);
        match &column {
            Column::Constant(value) => matrix.resize(matrix.len() + row.len(), *value),
            Column::Ids(ids) => widen(ids.as_slice()?, row, &mut matrix)?,
            Column::Indices(indices) => widen(indices.as_slice()?, row, &mut matrix)?,
            Column::Spans(spans) => {
                widen(spans.as_slice()?, 2 * row.start..2 * row.end, &mut matrix)?
            }
        }
        matrix.resize(matrix.len() + after * depth, fill);
    }
    PyArray1::from_vec(py, matrix).reshape(shape)
}

fn widen<T: Copy + Into<i64>>(values: &[T], row: Range<usize>, out: &mut Vec<i64>) -> PyResult<()> {
    out.extend(values.get(row).ok_or_else(misfit)?.iter().map(|&value| value.into()));
    Ok(())
}
