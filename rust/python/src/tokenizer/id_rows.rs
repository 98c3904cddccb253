//! Reads a row of ids from any of Python's containers, and decodes it.

use numpy::PyReadonlyArray1;
use pairloom_core::Error;
use pairloom_core::decode::Decoder;
use pairloom_core::model::{Id, Model};
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString};

use crate::calls::{detached, exception};
use crate::ffi::ints::read_ids;
use crate::ffi::text::decode_utf8;

/// From this many ids on, the GIL is released.
pub const MANY_IDS: usize = 1 << 16;

/// Sets `bytes` to the text of `ids`.
#[inline]
pub fn decode_row(
    py: Python<'_>,
    model: &Model,
    ids: &[Id],
    skip_special: bool,
    bytes: &mut Vec<u8>,
) -> PyResult<()> {
    bytes.clear();
    bytes.reserve(5 * ids.len() + 16);
    let mut decoder = Decoder::new(skip_special);
    if ids.len() < MANY_IDS {
        decoder.decode(model, ids, bytes).map_err(exception)?;
    } else {
        detached(py, None, |watch| {
            ids.chunks(MANY_IDS)
                .try_for_each(|ids| decoder.decode(model, ids, bytes).and_then(|()| watch.check()))
        })?;
    }
    decoder.finish(model, bytes).map_err(exception)
}

/// One id, which stands at `position` in its row.
pub fn id_of(id: &Bound<'_, PyAny>, position: usize) -> PyResult<Id> {
    id.extract().map_err(|error: PyErr| {
        if error.is_instance_of::<PyOverflowError>(id.py()) {
            return exception(Error::UnknownId { id: id.to_string(), position });
        }
        let kind = id.get_type().name().map(|name| name.to_string()).unwrap_or_default();
        PyTypeError::new_err(format!(
            "an id must be an integer, but position {position} holds a {kind}"
        ))
    })
}

/// Appends a one-dimensional array of `T`, if `row` is one and all its values fit an id.
fn read_array<T: numpy::Element + Copy>(row: &Bound<'_, PyAny>, ids: &mut Vec<Id>) -> bool
where
    Id: TryFrom<T>,
{
    let Ok(array) = row.extract::<PyReadonlyArray1<T>>() else { return false };
    let Ok(values) = array.as_slice() else { return false };
    let fits = values.iter().all(|&value| Id::try_from(value).is_ok());
    if fits {
        ids.extend(values.iter().map(|&value| Id::try_from(value).unwrap_or_default()));
    }
    fits
}

pub fn read_row(row: &Bound<'_, PyAny>, ids: &mut Vec<Id>) -> PyResult<()> {
    let is_read = match row.cast::<PyList>() {
        Ok(list) => read_ids(list, ids),
        Err(_) if row.is_instance_of::<PyString>() || row.is_instance_of::<PyBytes>() => {
            return Err(PyTypeError::new_err("expected ids, not text"));
        }
        Err(_) if row.hasattr("__array_interface__")? => {
            read_array::<u32>(row, ids)
                || read_array::<i64>(row, ids)
                || read_array::<u16>(row, ids)
                || read_array::<i32>(row, ids)
        }
        Err(_) => false,
    };
    if !is_read {
        for (position, id) in row.try_iter()?.enumerate() {
            ids.push(id_of(&id?, position)?);
        }
    }
    Ok(())
}

/// Buffers that serve row after row.
#[derive(Default)]
pub struct RowDecoder {
    ids: Vec<Id>,
    bytes: Vec<u8>,
}

impl RowDecoder {
    pub fn bytes(
        &mut self,
        model: &Model,
        row: &Bound<'_, PyAny>,
        skip_special: bool,
    ) -> PyResult<&[u8]> {
        let RowDecoder { ids, bytes } = self;
        ids.clear();
        read_row(row, ids)?;
        decode_row(row.py(), model, ids, skip_special, bytes)?;
        Ok(bytes)
    }

    pub fn text<'py>(
        &mut self,
        model: &Model,
        row: &Bound<'py, PyAny>,
        skip_special: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        decode_utf8(row.py(), self.bytes(model, row, skip_special)?, c"replace")
    }
}
