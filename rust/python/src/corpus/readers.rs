//! Readers that hand what they read back to Python, which hears Ctrl-C between their calls.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use pairloom_core::corpus::{self, FileRange, Reading};
use pairloom_core::runtime::lock;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::Inputs;
use super::codec::transcoder;
use super::file_range::{FileRangeArgument, Options};
use super::host::reading;

/// Copies the documents of some inputs into buffers that can be sent to another process.
#[pyclass(module = "pairloom._core.corpus", frozen)]
struct Packer {
    packer: Mutex<corpus::Packer<'static>>,
    reading: Reading<'static>,
}

#[pymethods]
impl Packer {
    #[new]
    fn new(inputs: Inputs) -> PyResult<Self> {
        let reading = Reading::unwatched(transcoder);
        let packer = Mutex::new(corpus::Packer::new(inputs.opened()?, reading.clone()));
        Ok(Packer { packer, reading })
    }

    /// The next documents, up to the first that makes them `size` bytes. Empty at the end.
    fn next_pack<'py>(&self, py: Python<'py>, size: usize) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &reading(py, None, |_| lock(&self.packer).next_pack(size))?))
    }

    /// How many records were passed over so far for lack of their field.
    #[getter]
    fn skipped(&self) -> u64 {
        self.reading.skipped.load(Relaxed)
    }
}

/// The whole records of a range of a JSON or JSON Lines file.
#[pyclass(module = "pairloom._core.corpus", frozen)]
struct JsonRecords {
    records: Mutex<corpus::JsonRecords<'static>>,
    file_range: FileRange,
    reading: Reading<'static>,
}

#[pymethods]
impl JsonRecords {
    #[new]
    fn new(py: Python<'_>, file_range: FileRangeArgument, options: Options) -> PyResult<Self> {
        let (file_range, unwatched) = (file_range.0, Reading::unwatched(transcoder));
        let field = corpus::Field { is_stated: true, ..options.field() };
        let records = reading(py, None, |_| {
            corpus::JsonRecords::open(file_range.clone(), field, &unwatched)
        })?;
        Ok(JsonRecords { records: Mutex::new(records), file_range, reading: unwatched })
    }

    /// The next records as one JSON array, and the line of each within the file range. There are
    /// no lines at the end.
    fn next_array<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>, Vec<u64>)> {
        let (mut array, mut lines) = (vec![b'['], Vec::new());
        reading(py, None, |_| {
            let mut records = lock(&self.records);
            while array.len() < Reading::BLOCK_BYTES
                && let Some((line, record)) = records.next_record(&self.reading)?
            {
                array.extend((!lines.is_empty()).then_some(b','));
                array.extend_from_slice(record);
                lines.push(line);
            }
            array.push(b']');
            Ok(())
        })?;
        Ok((PyBytes::new(py, &array), lines))
    }

    /// Such as "a.jsonl, line 7". This reads all that precedes the file range.
    fn place(&self, py: Python<'_>, line: u64) -> String {
        py.detach(|| corpus::place(&self.file_range, line))
    }

    /// How many records were passed over so far for lack of their field.
    #[getter]
    fn skipped(&self) -> u64 {
        self.reading.skipped.load(Relaxed)
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<JsonRecords>()?;
    module.add_class::<Packer>()
}
