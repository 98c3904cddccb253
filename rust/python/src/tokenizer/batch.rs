//! Many texts to the columns of a batch.
#![allow(clippy::disallowed_types, reason = "PyO3 makes the variants of `Detail` at import")]

use numpy::{PyArray1, PyArray2, PyArrayMethods};
use pairloom_core::Text;
use pairloom_core::encode::{self, Arrangement, Inputs};
use pairloom_core::formats;
use pairloom_core::model::{Algorithm, Id, Unknown};
use pairloom_core::pipeline::Span;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::sequences::{Sequences, as_characters};
use super::{Tokenizer, sized};
use crate::calls::detached;
use crate::ffi::text::is_unicode;
use crate::model::Model;
use crate::options::{Keywords, at_least, checked_threads};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Columns>()?;
    module.add_class::<Detail>()?;
    module.add_function(wrap_pyfunction!(encode_batch, module)?)?;
    module.add_function(wrap_pyfunction!(unguarded_model, module)?)
}

/// A `tokenizer.json` with the defaults of Hugging Face tokenizers: text that the vocabulary cannot
/// spell is dropped, and a model may cut a special token out of plain text.
#[pyfunction]
fn unguarded_model(py: Python<'_>, json: &str) -> PyResult<Model> {
    detached(py, None, |_| {
        let mut spec = formats::read_unguarded(json)?;
        if spec.unknown == Unknown::Error && matches!(spec.algorithm, Algorithm::Bpe) {
            spec.unknown = Unknown::Skip;
        }
        Model::new(spec)
    })
}

/// The arrays of a `pairloom.Batch`. Those that were not asked for are None.
#[pyclass(frozen, get_all, module = "pairloom._core.encoding")]
struct Columns {
    ids: Py<PyArray1<Id>>,
    offsets: Py<PyArray1<i64>>,
    /// The fewest and the most ids in a row.
    shortest: usize,
    longest: usize,
    sources: Option<Py<PyArray1<i64>>>,
    type_ids: Option<Py<PyArray1<u32>>>,
    sequence_ids: Option<Py<PyArray1<i32>>>,
    spans: Option<Py<PyArray2<i64>>>,
    word_ids: Option<Py<PyArray1<i32>>>,
}

impl Columns {
    fn new(py: Python<'_>, batch: encode::Batch, arrangement: Arrangement) -> PyResult<Self> {
        fn array<T: numpy::Element>(py: Python<'_>, values: Vec<T>) -> Py<PyArray1<T>> {
            PyArray1::from_vec(py, values).unbind()
        }
        let indices =
            |values: Vec<usize>| array(py, values.into_iter().map(|n| n as i64).collect());
        let has_types = arrangement.detail >= encode::Detail::Types;
        let has_spans = arrangement.detail >= encode::Detail::Spans;
        let lengths = batch.offsets.windows(2).map(|ends| ends[1] - ends[0]);
        Ok(Columns {
            shortest: lengths.clone().min().unwrap_or(0),
            longest: lengths.max().unwrap_or(0),
            ids: array(py, batch.ids),
            offsets: indices(batch.offsets),
            sources: arrangement.stride.map(|_| indices(batch.sources)),
            type_ids: has_types.then(|| array(py, batch.type_ids)),
            sequence_ids: has_types.then(|| array(py, batch.sequence_ids)),
            spans: has_spans.then(|| span_array(py, &batch.spans)).transpose()?.map(Bound::unbind),
            word_ids: has_spans.then(|| array(py, batch.word_ids)),
        })
    }
}

pub fn span_array<'py>(py: Python<'py>, spans: &[Span]) -> PyResult<Bound<'py, PyArray2<i64>>> {
    let flat = spans.as_flattened().iter().map(|&at| i64::from(at)).collect();
    PyArray1::from_vec(py, flat).reshape([spans.len(), 2])
}

/// Which columns a batch has: the ids; their type ids and sequence ids too; or all.
#[pyclass(frozen, from_py_object, rename_all = "UPPERCASE", module = "pairloom._core.encoding")]
#[derive(Clone, Copy)]
enum Detail {
    Ids,
    Types,
    All,
}

impl From<Detail> for encode::Detail {
    fn from(detail: Detail) -> Self {
        match detail {
            Detail::Ids => encode::Detail::Ids,
            Detail::Types => encode::Detail::Types,
            Detail::All => encode::Detail::Spans,
        }
    }
}

fn truncation_named(name: &str) -> PyResult<encode::Truncation> {
    match name {
        "longest_first" => Ok(encode::Truncation::LongestFirst),
        "only_first" => Ok(encode::Truncation::OnlyFirst),
        "only_second" => Ok(encode::Truncation::OnlySecond),
        _ => Err(PyValueError::new_err(format!(
            "truncation must be \"longest_first\", \"only_first\" or \"only_second\", not {name:?}"
        ))),
    }
}

pub fn side_named(option: &str, name: &str) -> PyResult<encode::Side> {
    match name {
        "left" => Ok(encode::Side::Left),
        "right" => Ok(encode::Side::Right),
        _ => Err(PyValueError::new_err(format!(
            "{option} must be \"left\" or \"right\", not {name:?}"
        ))),
    }
}

/// The work of `Tokenizer.encode_batch`. With `only_unicode`, a text that is `bytes` or holds a
/// surrogate is an error, as it is in Hugging Face tokenizers.
#[pyfunction]
#[pyo3(signature = (
    tokenizer, texts, pairs, *, is_split_into_words, allowed_special, add_special_tokens, max_length,
    truncation, truncation_side, stride, detail, dropout = 0.0, seed = None, threads = None,
    only_unicode = false,
))]
#[expect(clippy::too_many_arguments, reason = "these are Python's keywords")]
fn encode_batch<'py>(
    tokenizer: &Tokenizer,
    texts: &Bound<'py, PyAny>,
    pairs: Option<&Bound<'py, PyAny>>,
    is_split_into_words: bool,
    allowed_special: Option<Bound<'py, PyAny>>,
    add_special_tokens: bool,
    max_length: Option<Bound<'py, PyAny>>,
    truncation: &str,
    truncation_side: &str,
    stride: Option<&Bound<'py, PyAny>>,
    detail: Detail,
    dropout: f64,
    seed: Option<Bound<'py, PyAny>>,
    threads: Option<&Bound<'py, PyAny>>,
    only_unicode: bool,
) -> PyResult<Columns> {
    let py = texts.py();
    let options = Keywords { allowed_special, add_special_tokens, max_length, dropout, seed }
        .check(py, tokenizer.model())?;
    let arrangement = Arrangement {
        truncation: truncation_named(truncation)?,
        side: side_named("truncation_side", truncation_side)?,
        stride: stride.map(|stride| at_least(0, "stride", stride)).transpose()?,
        detail: detail.into(),
    };
    if arrangement.stride.is_some() && options.max_length.is_none() {
        return Err(PyValueError::new_err("stride needs max_length, the length of a window"));
    }
    let threads = checked_threads(threads)?;
    let sequences = Sequences::new(texts, pairs, is_split_into_words)?;
    let (mut texts, word_offsets) = sequences.views()?;
    let widened = if let Detail::All = detail { as_characters(&texts) } else { Vec::new() };
    widened.iter().for_each(|(index, characters)| texts[*index] = Text::Ucs4(characters));
    if only_unicode && !texts.iter().all(|&text| is_unicode(text)) {
        return Err(PyValueError::new_err("a text is bytes, or holds a surrogate"));
    }
    let inputs = Inputs { texts: &texts, are_pairs: pairs.is_some(), word_offsets };
    let size = texts.iter().map(|text| text.len() + 1).sum();
    let batch = sized(py, size, |watch| {
        tokenizer.encoder.encode_inputs(inputs, &options, arrangement, threads, watch)
    })?;
    Columns::new(py, batch, arrangement)
}
