//! New tokenizers from an existing one.

use pairloom_core::encode::each::encode_each;
use pairloom_core::train::adapt::{self, Segmenter};
use pyo3::prelude::*;

use super::counts::Counter;
use super::design::CheckedLimits;
use crate::calls::detached;
use crate::model::Model;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(extend, module)?)?;
    module.add_function(wrap_pyfunction!(prune, module)?)?;
    module.add_function(wrap_pyfunction!(with_special_tokens, module)?)?;
    module.add_function(wrap_pyfunction!(with_added_tokens, module)?)?;
    module.add_function(wrap_pyfunction!(with_first_merges, module)?)
}

/// Empties `counter`, so that its memory is free while pairs are merged.
#[pyfunction]
fn extend(
    model: &Model,
    mut counter: PyRefMut<'_, Counter>,
    preserved: Option<&Counter>,
    new_tokens: usize,
    limits: &CheckedLimits,
    threads: Option<usize>,
    progress: Option<Py<PyAny>>,
) -> PyResult<Model> {
    let (counted, preserved) = (counter.0.take(), preserved.map(|words| &words.0.counts));
    detached(counter.py(), progress.as_ref(), |watch| {
        let counts = adapt::words(model.0.spec(), counted, threads, watch)?;
        let segmenter = Segmenter { encode_each, threads };
        Model::new(adapt::extend(
            &model.0, counts, preserved, new_tokens, limits.0, segmenter, watch,
        )?)
    })
}

#[pyfunction]
fn prune(
    model: &Model,
    mut counter: PyRefMut<'_, Counter>,
    vocab_size: usize,
    threads: Option<usize>,
) -> PyResult<Model> {
    let counted = counter.0.take();
    detached(counter.py(), None, |watch| {
        let counts = adapt::words(model.0.spec(), counted, threads, watch)?;
        let segmenter = Segmenter { encode_each, threads };
        Model::new(adapt::prune(&model.0, &counts, vocab_size, segmenter, watch)?)
    })
}

#[pyfunction]
fn with_special_tokens(py: Python<'_>, model: &Model, tokens: Vec<String>) -> PyResult<Model> {
    detached(py, None, |_| Model::new(adapt::with_special_tokens(model.0.spec(), &tokens)?))
}

#[pyfunction]
fn with_added_tokens(py: Python<'_>, model: &Model, tokens: Vec<String>) -> PyResult<Model> {
    detached(py, None, |_| Model::new(adapt::with_added_tokens(model.0.spec(), &tokens)?))
}

#[pyfunction]
fn with_first_merges(py: Python<'_>, model: &Model, count: usize) -> PyResult<Model> {
    detached(py, None, |_| Model::new(model.0.spec().with_first_merges(count)))
}
