//! Ids in any of Python's containers, back to text.

use std::sync::Arc;

use numpy::PyReadonlyArray1;
use pairloom_core::Error;
use pairloom_core::decode::{Decoder, finished_length};
use pairloom_core::model::{Id, Model};
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString};

use super::Tokenizer;
use crate::calls::{detached, exception};
use crate::ffi::lists;
use crate::ffi::text::{decode_utf8, located};

/// From this many ids on, the GIL is released.
const MANY_IDS: usize = 1 << 16;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<DecodeStream>()?;
    module.add_function(wrap_pyfunction!(decode_rows, module)?)?;
    module.add_function(wrap_pyfunction!(decode_flat, module)?)?;
    super::id_text::register(module)
}

#[pyfunction]
fn decode_rows<'py>(
    tokenizer: &Tokenizer,
    rows: &Bound<'py, PyAny>,
    skip_special: bool,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let mut decoder = RowDecoder::default();
    let decode = |(number, row): (_, PyResult<_>)| {
        rows.py().check_signals()?;
        let text = decoder.text(tokenizer.model(), &row?, skip_special);
        text.map_err(|error| located(rows.py(), error, number))
    };
    rows.try_iter()?.enumerate().map(decode).collect()
}

/// The text of each row of a `Batch`, with no Python object for a row of ids.
#[pyfunction]
fn decode_flat<'py>(
    tokenizer: &Tokenizer,
    ids: PyReadonlyArray1<'py, Id>,
    offsets: PyReadonlyArray1<'py, i64>,
    skip_special: bool,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let (py, ids, mut bytes) = (ids.py(), ids.as_slice()?, Vec::new());
    let decode = |(number, ends): (_, &[i64])| {
        py.check_signals()?;
        let row = ids.get(ends[0] as usize..ends[1] as usize);
        let row = row.ok_or_else(|| PyValueError::new_err("the offsets do not fit the ids"))?;
        decode_row(py, tokenizer.model(), row, skip_special, &mut bytes)
            .map_err(|error| located(py, error, number))?;
        decode_utf8(py, &bytes, c"replace")
    };
    offsets.as_slice()?.windows(2).enumerate().map(decode).collect()
}

/// Sets `bytes` to the text of `ids`.
#[inline]
fn decode_row(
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

fn read_row(row: &Bound<'_, PyAny>, ids: &mut Vec<Id>) -> PyResult<()> {
    let is_read = match row.cast::<PyList>() {
        Ok(list) => lists::read_ids(list, ids),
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

/// Decodes ids as they come. The steps and the final `flush` add up to `decode` of all of them.
///
/// >>> stream = tok.decode_stream()
/// >>> "".join(map(stream.step, tok.encode("red 线"))) + stream.flush()
/// 'red 线'
#[pyclass(module = "pairloom._core.decoding")]
pub struct DecodeStream {
    model: Arc<Model>,
    decoder: Decoder,
    pending: Vec<u8>,
    /// How many of the next bytes are the end of the prompt, which the decoder held back.
    of_prompt: usize,
}

impl DecodeStream {
    fn release<'py>(&mut self, py: Python<'py>, length: usize) -> PyResult<Bound<'py, PyAny>> {
        let skipped = self.of_prompt.min(length);
        self.of_prompt -= skipped;
        decode_utf8(py, &self.pending.drain(..length).as_slice()[skipped..], c"replace")
    }
}

#[pymethods]
impl DecodeStream {
    #[new]
    fn new(tokenizer: &Tokenizer, prompt: &Bound<'_, PyAny>, skip_special: bool) -> PyResult<Self> {
        let model = Arc::clone(tokenizer.encoder.model());
        let (mut decoder, mut ids, mut pending) =
            (Decoder::new(skip_special), Vec::new(), Vec::new());
        read_row(prompt, &mut ids)?;
        decoder.decode(&model, &ids, &mut pending).map_err(exception)?;
        // What the prompt would have given on its own is not ours to return.
        let mut held_back = Vec::new();
        decoder.clone().finish(&model, &mut held_back).map_err(exception)?;
        pending.drain(..finished_length(&pending));
        held_back.truncate(
            held_back.len()
                - 3 * held_back.rchunks(3).take_while(|end| *end == "\u{fffd}".as_bytes()).count(),
        );
        Ok(DecodeStream { model, decoder, pending, of_prompt: held_back.len() })
    }

    /// The text that this id completes.
    ///
    /// >>> tok.decode_stream().step(tok.encode("a")[0])
    /// 'a'
    fn step<'py>(&mut self, id: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let ids = [id_of(id, self.decoder.position())?];
        self.decoder.decode(&self.model, &ids, &mut self.pending).map_err(exception)?;
        self.release(id.py(), finished_length(&self.pending))
    }

    /// What was held back: U+FFFD for a character that was never finished.
    ///
    /// >>> tok.decode_stream().flush()
    /// ''
    fn flush<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.decoder.finish(&self.model, &mut self.pending).map_err(exception)?;
        self.release(py, self.pending.len())
    }
}
