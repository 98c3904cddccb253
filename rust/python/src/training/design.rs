//! Training a new vocabulary.

use pairloom_core::encode::each::encode_each;
use pairloom_core::model::Alphabet;
use pairloom_core::train::adapt::Segmenter;
use pairloom_core::train::{self, Limits, Roles};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::counts::Counter;
use super::settings::Settings;
use crate::calls::{detached, exception};
use crate::model::Model;
use crate::options::at_least;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<CheckedLimits>()?;
    module.add_class::<Design>()
}

/// The arguments that bound a training, checked before any text is read.
#[pyclass(frozen, name = "Limits", module = "pairloom._core.training")]
pub struct CheckedLimits(pub Limits);

#[pymethods]
impl CheckedLimits {
    #[new]
    fn new(
        min_frequency: &Bound<'_, PyAny>,
        max_token_length: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        Ok(CheckedLimits(Limits {
            min_frequency: at_least(0, "min_frequency", min_frequency)? as u64,
            max_token_length: max_token_length
                .map(|most| at_least(1, "max_token_length", most))
                .transpose()?,
        }))
    }
}

/// A request that has passed every check that needs no text.
#[pyclass(frozen, module = "pairloom._core.training")]
pub struct Design(train::Design);

#[pymethods]
impl Design {
    #[new]
    #[pyo3(signature = (
        settings, vocab_size, limits, *, alphabet, superwords, unk_token, bos_token, eos_token
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
    fn new(
        settings: &Settings,
        vocab_size: usize,
        limits: &CheckedLimits,
        alphabet: &Bound<'_, PyAny>,
        superwords: f64,
        unk_token: Option<String>,
        bos_token: Option<String>,
        eos_token: Option<String>,
    ) -> PyResult<Self> {
        let alphabet = match alphabet.extract() {
            Ok("bytes") => Alphabet::Bytes,
            Ok("chars") => Alphabet::Chars { byte_fallback: false },
            _ => {
                let message = format!(r#"alphabet must be "bytes" or "chars", not {alphabet:?}"#);
                return Err(PyValueError::new_err(message));
            }
        };
        let roles = Roles { unknown: unk_token, begin: bos_token, end: eos_token };
        train::Design::new(&settings.0, alphabet, &roles, vocab_size, superwords, limits.0)
            .map(Design)
            .map_err(exception)
    }

    #[staticmethod]
    fn like(model: &Model, vocab_size: usize, limits: &CheckedLimits) -> PyResult<Self> {
        train::Design::like(model.0.spec(), vocab_size, limits.0).map(Design).map_err(exception)
    }

    #[getter]
    fn vocab_size(&self) -> usize {
        self.0.vocab_size()
    }

    fn counter(&self, share: f64) -> PyResult<Counter> {
        self.0.counter(share).map(Counter).map_err(exception)
    }

    /// Empties the counters, so that their memory is free while pairs are merged.
    fn train(
        &self,
        py: Python<'_>,
        counters: Vec<PyRefMut<'_, Counter>>,
        shares: Vec<f64>,
        threads: Option<usize>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Model> {
        let corpora =
            counters.into_iter().map(|mut counter| counter.0.take()).zip(shares).collect();
        let segmenter = Segmenter { encode_each, threads };
        detached(py, progress.as_ref(), |watch| {
            Model::new(self.0.train(corpora, segmenter, watch)?)
        })
    }
}
