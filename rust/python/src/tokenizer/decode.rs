//! Decodes many rows, or a stream.

use std::sync::Arc;

use numpy::PyReadonlyArray1;
use pairloom_core::decode::{Decoder, finished_length};
use pairloom_core::model::{Id, Model};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::Tokenizer;
use super::id_rows::{RowDecoder, decode_row, id_of, read_row};
use crate::calls::exception;
use crate::ffi::text::{decode_utf8, located};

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
