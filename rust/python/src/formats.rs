//! Loading and saving.

use std::path::PathBuf;

use pairloom_core::formats;
use pairloom_core::model::{Spec, Unknown};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::calls::detached;
use crate::model::Model;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(load_file, module)?)?;
    module.add_function(wrap_pyfunction!(from_json, module)?)?;
    module.add_function(wrap_pyfunction!(to_json, module)?)?;
    module.add_function(wrap_pyfunction!(write_atomically, module)?)
}

fn finish(mut spec: Spec, skip_unknown: bool) -> pairloom_core::Result<Model> {
    if skip_unknown && spec.unknown == Unknown::Error {
        spec.unknown = Unknown::Skip;
    }
    Model::new(spec)
}

#[pyfunction]
fn load_file(py: Python<'_>, path: PathBuf, skip_unknown: bool) -> PyResult<Model> {
    detached(py, None, |_| finish(formats::load(&path)?, skip_unknown))
}

#[pyfunction]
fn from_json(py: Python<'_>, text: &str, skip_unknown: bool) -> PyResult<Model> {
    detached(py, None, |_| finish(formats::from_json(text)?, skip_unknown))
}

#[pyfunction]
fn to_json<'py>(py: Python<'py>, model: &Model) -> PyResult<Bound<'py, PyBytes>> {
    detached(py, None, |_| formats::to_json(model.0.spec())).map(|json| PyBytes::new(py, &json))
}

#[pyfunction]
fn write_atomically(py: Python<'_>, path: PathBuf, data: &[u8]) -> PyResult<()> {
    detached(py, None, |_| formats::write_atomically(&path, data))
}
