//! Rows that come from Python: the texts of an iterator, and Arrow columns.

use pairloom_core::corpus::{Field, Reading, Rows, TakeRow};
use pairloom_core::{Error, Result, Text};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyIterator;

use super::file_range::Options;
use super::host::carried;
use crate::ffi::arrow::{Chunk, Chunks, null_row};
use crate::ffi::text::view;

/// An iterator of `str` and `bytes`.
pub struct TextRows {
    texts: Py<PyIterator>,
    taken: u64,
}

impl TextRows {
    pub fn new(texts: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(TextRows { texts: texts.try_iter()?.unbind(), taken: 0 })
    }

    fn take_texts(&mut self, py: Python<'_>, reading: &Reading, take: TakeRow) -> PyResult<bool> {
        for text in self.texts.bind(py).clone() {
            let text = text?;
            let Ok(viewed) = view(&text) else {
                let (number, kind) = (self.taken, text.get_type().name()?);
                let fault = format!("text {number} of the corpus is {kind}, not str or bytes");
                return Err(PyTypeError::new_err(fault));
            };
            self.taken += 1;
            reading.watch.advance(viewed.len() as u64);
            if !take(viewed, self.taken) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Rows for TextRows {
    fn read(&mut self, reading: &Reading, take: TakeRow) -> Result<bool> {
        Python::attach(|py| self.take_texts(py, reading, take)).map_err(carried)
    }
}

/// An iterator of `pairloom.corpus.columns.Column`.
pub struct ColumnRows {
    columns: Py<PyIterator>,
    current: Option<OpenColumn>,
    /// The rows so far, of all columns.
    taken: u64,
}

/// `pairloom.corpus.columns.Place`.
struct Place {
    name: std::path::PathBuf,
    first_row: u64,
    size: u64,
    field: Field,
}

impl<'py> FromPyObject<'_, 'py> for Place {
    type Error = PyErr;

    fn extract(place: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (name, first_row, size, options): (_, _, _, Options) = place.extract()?;
        Ok(Place { name, first_row, size, field: options.field() })
    }
}

struct OpenColumn {
    chunks: Chunks,
    chunk: Option<Chunk>,
    /// The next row of `chunk`.
    row: usize,
    /// `None` for a column in memory.
    place: Option<Place>,
}

impl ColumnRows {
    pub fn new(columns: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(ColumnRows { columns: columns.try_iter()?.unbind(), current: None, taken: 0 })
    }

    fn next_column(&self, py: Python<'_>) -> PyResult<Option<OpenColumn>> {
        let Some(column) = self.columns.bind(py).clone().next() else { return Ok(None) };
        let column = column?;
        let place = column.getattr("place")?.extract()?;
        let mut chunks = Chunks::of(&column.getattr("array")?)?;
        Ok(Some(OpenColumn { chunk: chunks.next_chunk()?, chunks, row: 0, place }))
    }
}

impl Rows for ColumnRows {
    fn read(&mut self, reading: &Reading, take: TakeRow) -> Result<bool> {
        loop {
            let Some(OpenColumn { chunks, chunk: Some(chunk), row, place }) = &mut self.current
            else {
                reading.watch.check()?;
                self.current = Python::attach(|py| self.next_column(py)).map_err(carried)?;
                let Some(column) = &self.current else { return Ok(false) };
                reading.watch.advance(column.place.as_ref().map_or(0, |place| place.size));
                continue;
            };
            while *row < chunk.len() {
                let text = match (chunk.row(*row), &place) {
                    (text, Some(place)) => place.checked(text, *row, reading)?,
                    (Some(text), None) => {
                        reading.watch.advance(text.len() as u64);
                        Some(text)
                    }
                    (None, None) => return Err(carried(null_row(self.taken))),
                };
                (*row, self.taken) = (*row + 1, self.taken + 1);
                if text.is_some_and(|text| !take(Text::Bytes(text), self.taken)) {
                    return Ok(true);
                }
            }
            match chunks.next_chunk().map_err(carried)? {
                Some(next) => (*chunk, *row) = (next, 0),
                None => self.current = None,
            }
        }
    }
}

impl Place {
    /// A row of a file, unless it is passed over.
    fn checked<'t>(
        &self,
        text: Option<&'t [u8]>,
        row: usize,
        reading: &Reading,
    ) -> Result<Option<&'t [u8]>> {
        let outcome = match text {
            None => reading.skip_missing(&self.field, || "the text is null".to_owned()),
            Some(text) if simdutf8::basic::from_utf8(text).is_ok() => Ok(()),
            Some(_) => Err("the text is not UTF-8".to_owned()),
        };
        outcome.map(|()| text).map_err(|fault| {
            let row = self.first_row + row as u64 + 1;
            Error::Malformed(format!("{}, row {row}: {fault}", self.name.display()))
        })
    }
}
