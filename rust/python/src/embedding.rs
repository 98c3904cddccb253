//! The embedding kernels, on C-contiguous NumPy matrices of `float32` or `float64`.

use numpy::{
    Element, PyArray1, PyArray2, PyArrayDyn, PyArrayMethods, PyReadonlyArrayDyn,
    PyUntypedArrayMethods,
};
use pairloom_core::embedding::{self, Float, Gradient};
use pyo3::prelude::*;

use crate::calls::exception;

type Matrix<'py, T> = Bound<'py, PyArray2<T>>;
type Ids<'py> = PyReadonlyArrayDyn<'py, i64>;

#[derive(FromPyObject)]
enum Weight<'py> {
    Single(Matrix<'py, f32>),
    Double(Matrix<'py, f64>),
}

/// Fills `output`, which has the weight's type, with the row of each id.
#[pyfunction]
fn embedding_lookup(
    weight: Weight<'_>,
    ids: Ids<'_>,
    output: &Bound<'_, PyAny>,
    threads: Option<usize>,
) -> PyResult<()> {
    fn run<T: Float + Element>(
        weight: Matrix<'_, T>,
        ids: &[i64],
        output: &Bound<'_, PyAny>,
        threads: Option<usize>,
    ) -> PyResult<()> {
        let (py, width) = (weight.py(), weight.shape()[1]);
        let weight = weight.try_readonly()?;
        let mut output = output.cast::<PyArrayDyn<T>>()?.try_readwrite()?;
        let (weight, output) = (weight.as_slice()?, output.as_slice_mut()?);
        py.detach(|| embedding::lookup(weight, width, ids, output, threads)).map_err(exception)
    }
    match weight {
        Weight::Single(weight) => run(weight, ids.as_slice()?, output, threads),
        Weight::Double(weight) => run(weight, ids.as_slice()?, output, threads),
    }
}

/// With a learning rate, updates the weight in place. Without one, returns the rows and their sums.
#[pyfunction]
fn embedding_backward<'py>(
    weight: Weight<'py>,
    ids: Ids<'py>,
    gradients: &Bound<'py, PyAny>,
    padding: Option<usize>,
    learning_rate: Option<f64>,
    threads: Option<usize>,
) -> PyResult<Option<Sparse<'py>>> {
    let ids = ids.as_slice()?;
    match weight {
        Weight::Single(weight) => {
            backward(weight, ids, gradients, padding, learning_rate.map(|x| x as f32), threads)
        }
        Weight::Double(weight) => backward(weight, ids, gradients, padding, learning_rate, threads),
    }
}

type Sparse<'py> = (Bound<'py, PyArray1<i64>>, Bound<'py, PyAny>);

fn backward<'py, T: Float + Element>(
    weight: Matrix<'py, T>,
    ids: &[i64],
    gradients: &Bound<'py, PyAny>,
    padding: Option<usize>,
    learning_rate: Option<T>,
    threads: Option<usize>,
) -> PyResult<Option<Sparse<'py>>> {
    let (py, width) = (weight.py(), weight.shape()[1]);
    let gradients = gradients.cast::<PyArrayDyn<T>>()?.try_readonly()?;
    let gradient = Gradient::new(
        weight.try_readonly()?.as_slice()?,
        width,
        ids,
        gradients.as_slice()?,
        padding,
    )
    .map_err(exception)?;
    if let Some(learning_rate) = learning_rate {
        let mut weight = weight.try_readwrite()?;
        let weight = weight.as_slice_mut()?;
        py.detach(|| gradient.descend(weight, learning_rate, threads));
        return Ok(None);
    }
    let rows = PyArray1::from_iter(py, gradient.rows().map(|row| row as i64));
    let sums = PyArray2::<T>::zeros(py, [rows.len(), width], false);
    let mut borrowed = sums.try_readwrite()?;
    let slice = borrowed.as_slice_mut()?;
    py.detach(|| gradient.write_sums(slice, threads));
    Ok(Some((rows, sums.into_any())))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(embedding_lookup, module)?)?;
    module.add_function(wrap_pyfunction!(embedding_backward, module)?)
}
