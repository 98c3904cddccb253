//! `pairloom._core.chunks`: cutting a text into chunks that fit a budget of tokens.

use std::ops::Range;

use pairloom_core::encode::Options;
use pairloom_core::encode::chunks::{Boundary, Budget};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PySlice, PyString};

use super::batch::side_named;
use super::{Tokenizer, sized};
use crate::ffi::text::view;
use crate::options::{allowed_special, at_least, checked_threads};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(truncate, module)?)?;
    module.add_function(wrap_pyfunction!(chunk, module)?)
}

fn options(
    tokenizer: &Tokenizer,
    allowed: &Bound<'_, PyAny>,
    add_special_tokens: bool,
) -> PyResult<Options> {
    let allowed_special = allowed_special(tokenizer.model(), allowed)?;
    Ok(Options::allowing(allowed_special, add_special_tokens))
}

fn boundary_named(name: &str) -> PyResult<Boundary> {
    match name {
        "character" => Ok(Boundary::Character),
        "word" => Ok(Boundary::Word),
        "sentence" => Ok(Boundary::Sentence),
        "paragraph" => Ok(Boundary::Paragraph),
        _ => Err(PyValueError::new_err(format!(
            r#"boundary must be "character", "word", "sentence" or "paragraph", not {name:?}"#
        ))),
    }
}

fn slice(py: Python<'_>, range: Range<usize>) -> Bound<'_, PySlice> {
    PySlice::new(py, range.start as isize, range.end as isize, 1)
}

#[pyfunction]
fn truncate<'py>(
    tokenizer: &Tokenizer,
    text: &Bound<'py, PyString>,
    max_tokens: &Bound<'_, PyAny>,
    side: &str,
    allowed_special: &Bound<'_, PyAny>,
    add_special_tokens: bool,
    threads: Option<&Bound<'_, PyAny>>,
) -> PyResult<Bound<'py, PySlice>> {
    let max_tokens = at_least(0, "max_tokens", max_tokens)?;
    let (side, threads) = (side_named("side", side)?, checked_threads(threads)?);
    let (view, options) = (view(text)?, options(tokenizer, allowed_special, add_special_tokens)?);
    let kept = sized(text.py(), view.len(), |watch| {
        Budget::new(&tokenizer.encoder, max_tokens, &options, threads, watch)?.truncate(view, side)
    })?;
    Ok(slice(text.py(), kept))
}

#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "they are the Python method's")]
fn chunk<'py>(
    tokenizer: &Tokenizer,
    text: &Bound<'py, PyString>,
    max_tokens: &Bound<'_, PyAny>,
    overlap: &Bound<'_, PyAny>,
    boundary: &str,
    allowed_special: &Bound<'_, PyAny>,
    add_special_tokens: bool,
    threads: Option<&Bound<'_, PyAny>>,
) -> PyResult<Vec<Bound<'py, PySlice>>> {
    let max_tokens = at_least(1, "max_tokens", max_tokens)?;
    let overlap = at_least(0, "overlap", overlap)?;
    let (boundary, threads) = (boundary_named(boundary)?, checked_threads(threads)?);
    let (view, options) = (view(text)?, options(tokenizer, allowed_special, add_special_tokens)?);
    let chunks = sized(text.py(), view.len(), |watch| {
        let budget = Budget::new(&tokenizer.encoder, max_tokens, &options, threads, watch)?;
        budget.chunk(view, overlap, boundary)
    })?;
    Ok(chunks.into_iter().map(|chunk| slice(text.py(), chunk)).collect())
}
