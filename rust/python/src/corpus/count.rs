//! The figure behind `pairloom count`.

use pairloom_core::encode::Options;
use pyo3::prelude::*;

use super::Source;
use crate::calls::exception;
use crate::options;
use crate::tokenizer::Tokenizer;

/// The number of ids that the documents of `source` encode to.
#[pyfunction]
fn count_tokens(
    tokenizer: &Bound<'_, Tokenizer>,
    source: Source,
    allowed_special: &Bound<'_, PyAny>,
    add_special_tokens: bool,
    threads: Option<usize>,
    progress: Option<Py<PyAny>>,
) -> PyResult<u64> {
    let encoder = &tokenizer.get().encoder;
    let allowed_special = options::allowed_special(encoder.model(), allowed_special)?;
    let options = Options::allowing(allowed_special, add_special_tokens);
    let mut count = 0;
    let outcome = encoder.with_pipeline(&options, |pipeline| {
        Ok(source.read(tokenizer.py(), pipeline, progress.as_ref(), |feed, watch| {
            encoder.encode_feed(feed, &options, threads, watch, |ids, _| {
                count += ids.len() as u64;
                Ok(())
            })
        }))
    });
    outcome.map_err(exception)?.map(|()| count)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(count_tokens, module)?)
}
