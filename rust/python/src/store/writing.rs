//! Writing shards, and the lock on their folder.

use std::fs::{File, TryLockError};
use std::path::PathBuf;

use numpy::PyReadonlyArray1;
use pairloom_core::encode::Options;
use pairloom_core::runtime::serial_time::Activity;
use pairloom_core::store::{self, Rows};
use pairloom_core::{Error, Id};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::{ShardFormat, Summary};
use crate::calls::{detached, exception};
use crate::corpus::Source;
use crate::model::Model;
use crate::options;
use crate::tokenizer::Tokenizer;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<FileLock>()?;
    module.add_class::<ShardWriter>()?;
    module.add_function(wrap_pyfunction!(save_tokenizer, module)?)
}

/// Writes a `tokenizer.json`, and returns its CRC-32.
#[pyfunction]
fn save_tokenizer(py: Python<'_>, path: PathBuf, model: &Model) -> PyResult<u32> {
    detached(py, None, |_| store::save_tokenizer(&path, model.0.spec()))
}

#[pyclass(module = "pairloom._core.store")]
struct ShardWriter(Option<store::ShardWriter>);

fn finished() -> PyErr {
    PyValueError::new_err("the shard is finished")
}

#[pymethods]
impl ShardWriter {
    #[new]
    fn new(py: Python<'_>, stem: PathBuf, format: &ShardFormat, eos: Option<Id>) -> PyResult<Self> {
        let writer = py.detach(|| store::ShardWriter::create(&stem, format.0, eos));
        Ok(ShardWriter(Some(writer.map_err(exception)?)))
    }

    /// Encodes texts, and adds their ids.
    fn encode(
        &self,
        tokenizer: &Bound<'_, Tokenizer>,
        source: Source,
        allowed_special: &Bound<'_, PyAny>,
        add_special_tokens: bool,
        threads: Option<usize>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<()> {
        let (encoder, writer) = (&tokenizer.get().encoder, self.0.as_ref().ok_or_else(finished)?);
        let allowed_special = options::allowed_special(encoder.model(), allowed_special)?;
        let options = Options::allowing(allowed_special, add_special_tokens);
        let outcome = encoder.with_pipeline(&options, |pipeline| {
            Ok(source.read(tokenizer.py(), pipeline, progress.as_ref(), |feed, watch| {
                let place = |ids: &[Id], ends: &[usize]| writer.place(Rows::unmasked(ids, ends));
                let write = |first_token, ids: &[Id], ends: &[usize]| {
                    writer.write(first_token, Rows::unmasked(ids, ends))
                };
                // Shards are encoded side by side, so each one's buffers are made and freed in parallel.
                Activity::Parallel.during(|| {
                    encoder.encode_feed_placing(feed, &options, threads, watch, place, write)
                })
            }))
        });
        outcome.map_err(exception)?
    }

    /// Adds conversations that are encoded already. Each ends at its entry in `ends`.
    fn add_chats(
        &self,
        py: Python<'_>,
        ids: PyReadonlyArray1<Id>,
        mask: PyReadonlyArray1<u8>,
        ends: Vec<usize>,
    ) -> PyResult<()> {
        let writer = self.0.as_ref().ok_or_else(finished)?;
        let rows = Rows { ids: ids.as_slice()?, mask: mask.as_slice()?, ends: &ends };
        detached(py, None, |_| writer.write(writer.place(rows)?, rows))
    }

    /// Completes the shard, and waits until it is on disk.
    fn finish(&mut self, py: Python<'_>) -> PyResult<Summary> {
        let writer = self.0.take().ok_or_else(finished)?;
        // Each shard is finished on a thread of its own, while the next ones are encoded.
        detached(py, None, |_| Activity::Parallel.during(|| writer.finish().map(Summary::from)))
    }
}

/// A lock that the system drops when its process dies.
#[pyclass(module = "pairloom._core.store")]
struct FileLock {
    path: PathBuf,
    file: Option<File>,
}

#[pymethods]
impl FileLock {
    #[new]
    fn new(path: PathBuf) -> Self {
        FileLock { path, file: None }
    }

    /// Returns false at once if another holds the lock.
    fn acquire(&mut self) -> PyResult<bool> {
        let failure = |error| exception(Error::io(&self.path)(error));
        let file = File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .open(&self.path)
            .map_err(failure)?;
        match file.try_lock() {
            Ok(()) => self.file = Some(file),
            Err(TryLockError::WouldBlock) => {}
            Err(TryLockError::Error(error)) => return Err(failure(error)),
        }
        Ok(self.file.is_some())
    }

    fn close(&mut self) {
        self.file = None;
    }
}
