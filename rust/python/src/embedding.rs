//! The embedding kernels, on C-contiguous NumPy matrices of `float32` or `float64`.
//!
//! Each call borrows its arrays, so that two threads never write to one, and releases the GIL.

use numpy::{
    Element, PyArray1, PyArray2, PyArrayDyn, PyArrayMethods, PyReadonlyArray1, PyReadonlyArrayDyn,
    PyUntypedArrayMethods,
};
use pairloom_core::Id;
use pairloom_core::embedding::{self, Float, Gradient, Matrix, Mode, Pooling};
use pyo3::prelude::*;
use pyo3::types::PyList;

use crate::calls::{detached, exception};
use crate::ffi::empty::empty_bytes;
use crate::ffi::ints::read_ids;
use crate::model::Model;
use crate::tokenizer::Tokenizer;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("NO_TWIN", embedding::NO_TWIN)?;
    module.add_class::<Bags>()?;
    module.add_class::<TokenMap>()?;
    module.add_function(wrap_pyfunction!(concatenated, module)?)?;
    module.add_function(wrap_pyfunction!(empty_bytes, module)?)?;
    module.add_function(wrap_pyfunction!(forward, module)?)?;
    module.add_function(wrap_pyfunction!(backward, module)?)
}

#[derive(FromPyObject)]
enum Weight<'py> {
    Single(Bound<'py, PyArray2<f32>>),
    Double(Bound<'py, PyArray2<f64>>),
}

/// Rows of ids, and how each becomes one vector.
#[pyclass(frozen, module = "pairloom._core.embedding")]
struct Bags {
    ids: Py<PyArray1<Id>>,
    offsets: Py<PyArray1<i64>>,
    mode: Mode,
}

#[pymethods]
impl Bags {
    #[new]
    #[pyo3(signature = (ids, offsets, *, mean, normalize))]
    fn new(ids: Py<PyArray1<Id>>, offsets: Py<PyArray1<i64>>, mean: bool, normalize: bool) -> Self {
        let mode = match (normalize, mean) {
            (true, _) => Mode::UnitLength,
            (false, true) => Mode::Mean,
            (false, false) => Mode::Sum,
        };
        Bags { ids, offsets, mode }
    }
}

impl Bags {
    /// Runs `work` without the GIL.
    fn with_pooling<R: Send>(
        &self,
        py: Python<'_>,
        padding: Option<Id>,
        work: impl FnOnce(Pooling) -> pairloom_core::Result<R> + Send,
    ) -> PyResult<R> {
        let ids = self.ids.bind(py).try_readonly()?;
        let offsets = self.offsets.bind(py).try_readonly()?;
        let (ids, offsets, mode) = (ids.as_slice()?, offsets.as_slice()?, self.mode);
        py.detach(|| work(Pooling::new(ids, offsets, mode, padding)?)).map_err(exception)
    }
}

/// Each id gives one vector, or each bag does.
enum Input<'py> {
    Ids(PyReadonlyArray1<'py, i64>),
    Bags(Bound<'py, Bags>),
}

/// Not derived, since that builds an exception for each variant that it tries in vain.
fn input_of<'py>(input: &Bound<'py, PyAny>) -> PyResult<Input<'py>> {
    match input.cast::<Bags>() {
        Ok(bags) => Ok(Input::Bags(bags.clone())),
        Err(_) => Ok(Input::Ids(input.cast::<PyArray1<i64>>()?.try_readonly()?)),
    }
}

/// The ids of all `rows`, one after another. `None` unless each is a list of plain ids.
#[pyfunction]
fn concatenated<'py>(rows: &Bound<'py, PyList>) -> Option<Bound<'py, PyArray1<Id>>> {
    let mut ids = Vec::new();
    let are_ids = rows.iter().all(|row| row.cast().is_ok_and(|row| read_ids(row, &mut ids)));
    are_ids.then(|| PyArray1::from_vec(rows.py(), ids))
}

/// Fills `output`, which has the weight's type.
#[pyfunction]
fn forward(
    weight: Weight<'_>,
    #[pyo3(from_py_with = input_of)] input: Input<'_>,
    padding: Option<Id>,
    output: &Bound<'_, PyAny>,
    threads: Option<usize>,
) -> PyResult<()> {
    match weight {
        Weight::Single(weight) => forward_as(weight, input, padding, output, threads),
        Weight::Double(weight) => forward_as(weight, input, padding, output, threads),
    }
}

fn forward_as<T: Float + Element>(
    weight: Bound<'_, PyArray2<T>>,
    input: Input<'_>,
    padding: Option<Id>,
    output: &Bound<'_, PyAny>,
    threads: Option<usize>,
) -> PyResult<()> {
    let (py, values) = (weight.py(), weight.try_readonly()?);
    let matrix = Matrix::new(values.as_slice()?, weight.shape()[1]).map_err(exception)?;
    let mut output = output.cast::<PyArrayDyn<T>>()?.try_readwrite()?;
    let output = output.as_slice_mut()?;
    match input {
        Input::Ids(ids) => {
            let ids = ids.as_slice()?;
            py.detach(|| embedding::lookup(matrix, ids, output, threads)).map_err(exception)
        }
        Input::Bags(bags) => {
            bags.get().with_pooling(py, padding, |pooling| pooling.forward(matrix, output, threads))
        }
    }
}

/// Rows, and the gradient of each.
type Sparse<'py> = (Bound<'py, PyArray1<i64>>, Bound<'py, PyAny>);

/// With a learning rate, updates the weight in place. Without one, returns its gradient.
#[pyfunction]
fn backward<'py>(
    weight: Weight<'py>,
    #[pyo3(from_py_with = input_of)] input: Input<'py>,
    padding: Option<Id>,
    gradients: &Bound<'py, PyAny>,
    learning_rate: Option<f64>,
    threads: Option<usize>,
) -> PyResult<Option<Sparse<'py>>> {
    match weight {
        Weight::Single(weight) => {
            backward_as(weight, input, padding, gradients.extract()?, learning_rate, threads)
        }
        Weight::Double(weight) => {
            backward_as(weight, input, padding, gradients.extract()?, learning_rate, threads)
        }
    }
}

fn backward_as<'py, T: Float + Element>(
    weight: Bound<'py, PyArray2<T>>,
    input: Input<'py>,
    padding: Option<Id>,
    gradients: PyReadonlyArrayDyn<'py, T>,
    learning_rate: Option<f64>,
    threads: Option<usize>,
) -> PyResult<Option<Sparse<'py>>> {
    let (py, width, values) = (weight.py(), weight.shape()[1], weight.try_readonly()?);
    let matrix = Matrix::new(values.as_slice()?, width).map_err(exception)?;
    let (gradients, mut of_sums) = (gradients.as_slice()?, Vec::new());
    let gradient = match input {
        Input::Ids(ids) => {
            let padding = padding.map(|id| id as usize);
            Gradient::of_lookup(matrix, ids.as_slice()?, gradients, padding).map_err(exception)?
        }
        Input::Bags(bags) => {
            of_sums.extend_from_slice(gradients);
            let of_sums = &mut of_sums[..];
            bags.get().with_pooling(py, padding, move |pooling| {
                pooling.backward(matrix, of_sums, threads)
            })?
        }
    };
    drop(values);
    if let Some(learning_rate) = learning_rate {
        let mut weight = weight.try_readwrite()?;
        let weight = weight.as_slice_mut()?;
        py.detach(|| gradient.descend(weight, T::from_f64(learning_rate), threads));
        return Ok(None);
    }
    let rows = PyArray1::from_iter(py, gradient.rows().map(|row| row as i64));
    let sums = PyArray2::<T>::zeros(py, [rows.len(), width], false);
    let mut borrowed = sums.try_readwrite()?;
    let slice = borrowed.as_slice_mut()?;
    py.detach(|| gradient.write_sums(slice, threads));
    Ok(Some((rows, sums.into_any())))
}

/// The fields of [`embedding::TokenMap`], as arrays.
#[pyclass(frozen, get_all, module = "pairloom._core.embedding")]
struct TokenMap {
    twins: Py<PyArray1<i64>>,
    spellings: Py<PyArray1<Id>>,
    offsets: Py<PyArray1<i64>>,
}

#[pymethods]
impl TokenMap {
    #[new]
    fn new(py: Python<'_>, old: &Tokenizer, new: &Model) -> PyResult<Self> {
        let map =
            detached(py, None, |watch| embedding::TokenMap::new(&old.encoder, &new.0, watch))?;
        Ok(TokenMap {
            twins: PyArray1::from_vec(py, map.twins).unbind(),
            spellings: PyArray1::from_vec(py, map.spellings).unbind(),
            offsets: PyArray1::from_vec(py, map.offsets).unbind(),
        })
    }
}
