//! The handle that loaders and trainers return, and that a tokenizer is made from.

use std::sync::Arc;

use pairloom_core::model::Spec;
use pairloom_core::split::Split;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::calls::exception;

#[pyclass(frozen, module = "pairloom._core")]
pub struct Model(pub Arc<pairloom_core::model::Model>);

impl Model {
    pub fn new(spec: Spec) -> pairloom_core::Result<Self> {
        Ok(Model(Arc::new(pairloom_core::model::Model::new(spec)?)))
    }
}

/// A `split=` argument: a name, or a `pairloom.Regex`.
pub fn splits(split: &Bound<'_, PyAny>) -> PyResult<Vec<Split>> {
    let splits = if let Ok(name) = split.cast::<PyString>() {
        Split::named(name.to_str()?).map(Vec::from_iter)
    } else if let Ok((pattern,)) = split.extract::<(Bound<'_, PyString>,)>()
        && split.hasattr("pattern")?
    {
        Split::from_pattern(pattern.to_str()?).map(|split| vec![split])
    } else {
        return Err(PyTypeError::new_err(format!(
            "split must be a name, such as \"none\", or pairloom.Regex of a string, not {split:?}"
        )));
    };
    splits.map_err(exception)
}
