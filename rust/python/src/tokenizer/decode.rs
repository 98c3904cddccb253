//! Decodes many rows, or a stream.

use std::sync::Arc;

use numpy::PyReadonlyArray1;
use pairloom_core::decode::{Decoder, finished_length};
use pairloom_core::model::{Id, Model};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyList;

use super::Tokenizer;
use super::id_rows::{MANY_IDS, RowDecoder, decode_row, id_of, read_row};
use crate::calls::exception;
use crate::ffi::decode_rows::{Row, texts_of};
use crate::ffi::text::{decode_utf8, located};
use crate::options::checked_threads;

/// A few milliseconds of work, after which Ctrl-C is heard.
const COST_BETWEEN_CHECKS: usize = 1 << 20;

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
    threads: Option<Bound<'py, PyAny>>,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let (py, model, threads) = (rows.py(), tokenizer.model(), checked_threads(threads.as_ref())?);
    let mut decoder = RowDecoder::default();
    let mut alone = |number, row: &Bound<'py, PyAny>| {
        py.check_signals()?;
        decoder.text(model, row, skip_special).map_err(|error| located(py, error, number))
    };
    let Ok(list) = rows.cast_exact::<PyList>() else {
        // An iterator may fill one list again for each row, so each is read before the next.
        return rows.try_iter()?.enumerate().map(|(number, row)| alone(number, &row?)).collect();
    };
    let held = Vec::from_iter(list);
    let rows = held.iter().map(|row| match row.cast::<PyList>() {
        Ok(list) if list.len() < MANY_IDS => Row::List(list),
        _ => Row::Other,
    });
    decode_all(py, model, rows, skip_special, threads, |number| alone(number, &held[number]))
}

/// The text of each row of a `Batch`, with no Python object for a row of ids.
#[pyfunction]
fn decode_flat<'py>(
    tokenizer: &Tokenizer,
    ids: PyReadonlyArray1<'py, Id>,
    offsets: PyReadonlyArray1<'py, i64>,
    skip_special: bool,
    threads: Option<Bound<'py, PyAny>>,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let (py, model, threads) = (ids.py(), tokenizer.model(), checked_threads(threads.as_ref())?);
    let (ids, offsets, mut bytes) = (ids.as_slice()?, offsets.as_slice()?, Vec::new());
    let row = |number: usize| ids.get(offsets[number] as usize..offsets[number + 1] as usize);
    let short_row = |number| row(number).filter(|ids| ids.len() < MANY_IDS);
    let rows = (0..offsets.len().saturating_sub(1))
        .map(|number| short_row(number).map_or(Row::Other, Row::Ids));
    decode_all(py, model, rows, skip_special, threads, |number| {
        let misfit = || PyValueError::new_err("the offsets do not fit the ids");
        decode_row(py, model, row(number).ok_or_else(misfit)?, skip_special, &mut bytes)
            .map_err(|error| located(py, error, number))?;
        decode_utf8(py, &bytes, c"replace")
    })
}

/// Decodes the usual rows on all threads. `alone` gets the number of each other one, which may be
/// long enough to release the GIL for, hold other kinds of integer, or be an error.
fn decode_all<'a, 'py: 'a>(
    py: Python<'py>,
    model: &Model,
    mut rows: impl ExactSizeIterator<Item = Row<'a, 'py>>,
    skip_special: bool,
    threads: Option<usize>,
    mut alone: impl FnMut(usize) -> PyResult<Bound<'py, PyAny>>,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let (mut texts, mut run) = (Vec::with_capacity(rows.len()), Vec::new());
    while rows.len() > 0 {
        py.check_signals()?;
        run.clear();
        let mut cost = 0;
        while cost < COST_BETWEEN_CHECKS
            && let Some(row) = rows.next()
        {
            cost += row.cost();
            run.push(row);
        }
        for text in texts_of(py, model, &run, skip_special, threads) {
            texts.push(text.map_or_else(|| alone(texts.len()), Ok)?);
        }
    }
    Ok(texts)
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
