//! A part of a corpus, as `pairloom.Corpus` hands it over, and the feed that reads it.

mod codec;
mod count;
mod file_range;
mod host;
mod readers;
mod rows;
mod survey;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pairloom_core::corpus::{self, Input, Order, Reading};
use pairloom_core::pipeline::Pipeline;
use pairloom_core::runtime::Feed;
use pairloom_core::{Part, Result, Text, Watch};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList};

use self::file_range::FileRangeArgument;
use self::rows::{ColumnRows, TextRows};

/// `pairloom.corpus.files.Source`.
pub enum Source<'py> {
    Inputs(Inputs<'py>),
    Texts(crate::ffi::text::Texts<'py>),
    Packed(Bound<'py, PyBytes>),
}

/// `pairloom.corpus.files.Inputs`.
pub struct Inputs<'py> {
    inputs: Vec<Bound<'py, PyAny>>,
    stray_marker: Option<String>,
    in_order: bool,
    skipped: Bound<'py, PyAny>,
}

impl<'py> FromPyObject<'_, 'py> for Inputs<'py> {
    type Error = PyErr;

    fn extract(inputs: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (inputs, stray_marker, in_order, skipped) = inputs.extract()?;
        Ok(Inputs { inputs, stray_marker, in_order, skipped })
    }
}

impl<'py> FromPyObject<'_, 'py> for Source<'py> {
    type Error = PyErr;

    fn extract(source: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if source.is_instance_of::<PyList>() {
            source.extract().map(Source::Texts)
        } else if let Some(data) = source.getattr_opt("data")? {
            Ok(Source::Packed(data.cast_into()?))
        } else {
            source.extract().map(Source::Inputs)
        }
    }
}

impl Inputs<'_> {
    /// Each is a `FileRange`, a `Texts` or a `Columns`.
    fn opened<'a>(&self) -> PyResult<Vec<Input<'a>>> {
        let open = |input: &Bound<'_, PyAny>| {
            Ok(if input.hasattr("path")? {
                Input::File(input.extract::<FileRangeArgument>()?.0)
            } else if let Some(texts) = input.getattr_opt("texts")? {
                Input::Iterator(Box::new(TextRows::new(&texts)?))
            } else {
                let rows = Box::new(ColumnRows::new(&input.getattr("columns")?)?);
                let is_file = input.getattr("is_file")?.extract()?;
                if is_file { Input::Table(rows) } else { Input::Iterator(rows) }
            })
        };
        self.inputs.iter().map(open).collect()
    }
}

impl Source<'_> {
    /// Runs `work` over the source's feed, as [`crate::calls::detached`] does.
    pub fn read<T: Send>(
        &self,
        py: Python<'_>,
        pipeline: &Pipeline,
        progress: Option<&Py<PyAny>>,
        work: impl FnOnce(SourceFeed, &Watch) -> Result<T> + Send,
    ) -> PyResult<T> {
        let texts: Vec<Text> = match self {
            Source::Inputs(inputs) => return inputs.read(py, pipeline, progress, work),
            Source::Texts(held) => held.views()?,
            Source::Packed(data) => corpus::unpacked(data.as_bytes()).collect(),
        };
        let feed = SourceFeed::Texts(corpus::Texts::new(&texts, pipeline));
        host::reading(py, progress, |watch| work(feed, watch))
    }
}

impl Inputs<'_> {
    fn read<T: Send>(
        &self,
        py: Python<'_>,
        pipeline: &Pipeline,
        progress: Option<&Py<PyAny>>,
        work: impl FnOnce(SourceFeed, &Watch) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (inputs, stray_marker) = (self.opened()?, self.stray_marker.as_deref());
        let order = if self.in_order { Order::Kept } else { Order::Any };
        let skipped = Arc::new(AtomicU64::new(0));
        let result = host::reading(py, progress, |watch| {
            let reading = Reading::new(codec::transcoder, watch);
            let reading = Reading { stray_marker, skipped: skipped.clone(), ..reading };
            work(SourceFeed::Files(corpus::Files::new(inputs, reading, pipeline, order)), watch)
        })?;
        self.skipped.call_method1("add", (skipped.load(Relaxed),))?;
        Ok(result)
    }
}

pub enum SourceFeed<'a> {
    Files(corpus::Files<'a>),
    Texts(corpus::Texts<'a>),
}

/// Only the half that belongs to the feed is ever filled.
#[derive(Default)]
pub struct SourceBlock<'a> {
    files: Option<<corpus::Files<'a> as Feed>::Block>,
    texts: <corpus::Texts<'a> as Feed>::Block,
}

impl<'a> Feed for SourceFeed<'a> {
    type Block = SourceBlock<'a>;

    fn fill(&mut self, block: &mut Self::Block) -> Result<Option<u64>> {
        match self {
            Self::Files(files) => files.fill(block.files.get_or_insert_default()),
            Self::Texts(texts) => texts.fill(&mut block.texts),
        }
    }

    fn parts(block: &mut Self::Block) -> Result<Vec<Part<'_>>> {
        match &mut block.files {
            Some(files) => corpus::Files::parts(files),
            None => corpus::Texts::parts(&mut block.texts),
        }
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    count::register(module)?;
    readers::register(module)?;
    survey::register(module)
}
