//! Word counts in the making, with the split and the special tokens that they are made with.

use pairloom_core::corpus;
use pairloom_core::pipeline::{Pipeline, Stages};
use pairloom_core::train::{WordCounts, stages_for};
use pyo3::prelude::*;

use crate::calls::{detached, exception};
use crate::model::SplitArgument;
use crate::options;
use crate::text::Texts;

#[pyclass(module = "pairloom._core")]
pub struct Counter {
    pub stages: Stages,
    pub counts: WordCounts,
    pipeline: Pipeline,
}

impl Counter {
    pub fn with_stages(stages: Stages) -> PyResult<Self> {
        let pipeline = Pipeline::new(&stages).map_err(exception)?;
        Ok(Counter { stages, counts: WordCounts::default(), pipeline })
    }
}

#[pymethods]
impl Counter {
    #[new]
    fn new(split: SplitArgument, special_tokens: Vec<String>) -> PyResult<Self> {
        Self::with_stages(stages_for(split.resolve()?, &special_tokens).map_err(exception)?)
    }

    fn add_texts(
        &mut self,
        py: Python<'_>,
        texts: Texts,
        threads: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<()> {
        let (Counter { counts, pipeline, .. }, texts, threads) =
            (self, texts.views()?, options::threads(threads)?);
        detached(py, None, |watch| {
            counts.count(pipeline, corpus::Texts::new(&texts, pipeline), threads, watch)
        })
    }

    fn add_weighted(&mut self, py: Python<'_>, texts: Texts, weights: Vec<u64>) -> PyResult<()> {
        let (Counter { counts, pipeline, .. }, texts) = (self, texts.views()?);
        detached(py, None, |watch| {
            counts.add_weighted(pipeline, texts.into_iter().zip(weights), watch)
        })
    }
}
