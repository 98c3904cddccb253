//! Word counts in the making, and their file.

use pairloom_core::train::adapt::{self, counting_stages};
use pairloom_core::train::count::{self, file};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::settings::Settings;
use crate::calls::{detached, exception};
use crate::corpus::Source;
use crate::ffi::text::Texts;
use crate::model::Model;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Counter>()?;
    module.add("COUNTS_MAGIC", PyBytes::new(module.py(), file::MAGIC))?;
    module.add_function(wrap_pyfunction!(write_counts, module)?)?;
    module.add_function(wrap_pyfunction!(read_counts, module)?)
}

#[pyclass(module = "pairloom._core.training")]
pub struct Counter(pub count::Counter);

#[pymethods]
impl Counter {
    #[new]
    fn new(settings: &Settings) -> PyResult<Self> {
        let counter = settings.0.stages().and_then(|stages| count::Counter::new(&stages, None));
        counter.map(Counter).map_err(exception)
    }

    /// An empty counter of the words that `model` sees, for an `action` such as "pruning".
    #[staticmethod]
    fn for_model(model: &Model, action: &str) -> PyResult<Self> {
        model.0.spec().require_plain_bpe(action).map_err(exception)?;
        adapt::counter(model.0.spec(), 1.0).map(Counter).map_err(exception)
    }

    /// An empty counter of the words that `model` sees, whether special tokens are allowed or not.
    #[staticmethod]
    fn for_preserving(model: &Model) -> PyResult<Self> {
        let stages = counting_stages(model.0.spec());
        count::Counter::with_special_tokens_as_text(&stages).map(Counter).map_err(exception)
    }

    fn __len__(&self) -> usize {
        self.0.counts.len()
    }

    /// The most text that is kept beside the counts; `None` if none is.
    #[getter]
    fn sample_bytes(&self) -> Option<usize> {
        self.0.sample.as_ref().map(count::Sample::capacity)
    }

    #[getter]
    fn needs_running_text(&self) -> bool {
        self.0.needs_running_text()
    }

    fn add(
        &mut self,
        py: Python<'_>,
        source: Source,
        threads: Option<usize>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<()> {
        let pipeline = self.0.pipeline().clone();
        source
            .read(py, &pipeline, progress.as_ref(), |feed, watch| self.0.add(feed, threads, watch))
    }

    fn add_to_sample(
        &mut self,
        py: Python<'_>,
        source: Source,
        threads: Option<usize>,
    ) -> PyResult<()> {
        let pipeline = self.0.pipeline().clone();
        source.read(py, &pipeline, None, |feed, watch| self.0.add_to_sample(feed, threads, watch))
    }

    fn add_repeated(&mut self, py: Python<'_>, texts: Texts, counts: Vec<u64>) -> PyResult<()> {
        let texts: Vec<_> = texts.views()?.into_iter().zip(counts).collect();
        detached(py, None, |watch| self.0.add_repeated(&texts, watch))
    }

    fn absorb(&mut self, py: Python<'_>, other: &Counter) -> PyResult<()> {
        detached(py, None, |_| self.0.counts.absorb(&other.0.counts, 1))
    }
}

#[pyfunction]
fn write_counts<'py>(
    py: Python<'py>,
    settings: &Settings,
    counter: &Counter,
) -> Bound<'py, PyBytes> {
    PyBytes::new(py, &py.detach(|| file::write(&settings.0, &counter.0.counts)))
}

#[pyfunction]
fn read_counts(py: Python<'_>, data: &[u8]) -> PyResult<(Settings, Counter)> {
    let (settings, counts) = detached(py, None, |watch| file::read(data, watch))?;
    let settings = Settings(settings);
    let mut counter = Counter::new(&settings)?;
    counter.0.counts = counts;
    Ok((settings, counter))
}
