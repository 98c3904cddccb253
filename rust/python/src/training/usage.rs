//! The figures behind `pairloom compare`.

use numpy::PyArray1;
use pairloom_core::encode::Options;
use pyo3::prelude::*;

use crate::calls::exception;
use crate::corpus::Source;
use crate::tokenizer::Tokenizer;

/// How often each id occurs in `source`, with no template, and the length of its text.
#[pyfunction]
fn token_usage<'py>(
    py: Python<'py>,
    tokenizer: &Tokenizer,
    source: Source,
    threads: Option<usize>,
    progress: Option<Py<PyAny>>,
) -> PyResult<(Bound<'py, PyArray1<u64>>, u64)> {
    let (encoder, options) = (&tokenizer.encoder, Options::plain(false));
    let usage = encoder.with_pipeline(&options, |pipeline| {
        Ok(source.read(py, pipeline, progress.as_ref(), |feed, watch| {
            pairloom_core::encode::usage::usage(encoder, feed, &options, threads, watch)
        }))
    });
    let usage = usage.map_err(exception)??;
    Ok((PyArray1::from_vec(py, usage.counts), usage.text_length))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(token_usage, module)?)
}
