//! The handle that loaders and trainers return, and that a tokenizer is made from.

use std::sync::Arc;

use pairloom_core::model::Spec;
use pairloom_core::split::Split;
use pyo3::prelude::*;

use crate::calls::exception;

#[pyclass(frozen, module = "pairloom._core")]
pub struct Model(pub Arc<pairloom_core::model::Model>);

impl Model {
    pub fn new(spec: Spec) -> pairloom_core::Result<Self> {
        Ok(Model(Arc::new(pairloom_core::model::Model::new(spec)?)))
    }
}

/// A `split=` argument: a name, or a `pairloom.Regex`.
#[derive(FromPyObject)]
pub enum SplitArgument {
    Name(String),
    Regex { pattern: String },
}

impl SplitArgument {
    pub fn resolve(&self) -> PyResult<Vec<Split>> {
        match self {
            Self::Name(name) => Split::named(name).map(Vec::from_iter),
            Self::Regex { pattern } => Split::from_pattern(pattern).map(|split| vec![split]),
        }
        .map_err(exception)
    }
}
