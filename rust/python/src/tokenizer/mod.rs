//! The native half of `pairloom.Tokenizer`, which inherits the hot calls with no wrapper between.

mod batch;
pub mod chunks;
mod columns;
pub mod decode;
mod id_rows;
pub mod id_text;
mod sequences;

use std::sync::Arc;

use numpy::{PyArray1, PyArray2};
use pairloom_core::encode::{Encoder, Options, WORTH_THREADS};
use pairloom_core::model::{Id, Kind, Model};
use pairloom_core::{Error, Result, Text, Watch};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList};

use crate::calls::{detached, exception};
use crate::ffi::lists;
use crate::ffi::text::{decode_utf8, view};
use crate::options::{Keywords, checked_threads};
use id_rows::{RowDecoder, id_of};

/// An argument that is checked later, for a better message than PyO3's.
type Keyword<'py> = Option<Bound<'py, PyAny>>;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Tokenizer>()?;
    batch::register(module)?;
    columns::register(module)
}

#[pyclass(frozen, subclass, module = "pairloom._core.encoding")]
pub struct Tokenizer {
    pub encoder: Encoder,
}

/// Runs `work`, with the GIL released unless the text is too short for that to pay.
pub fn sized<T: Send>(
    py: Python<'_>,
    size: usize,
    work: impl FnOnce(&Watch) -> Result<T> + Send,
) -> PyResult<T> {
    if size < WORTH_THREADS {
        work(&Watch::default()).map_err(exception)
    } else {
        detached(py, None, work)
    }
}

impl Tokenizer {
    pub fn model(&self) -> &Model {
        self.encoder.model()
    }

    /// The arguments of `count` and `spans`.
    fn checked<'a>(
        &self,
        text: &'a Bound<'_, PyAny>,
        keywords: Keywords,
        threads: Keyword,
    ) -> PyResult<(Text<'a>, Options, Option<usize>)> {
        Ok((
            view(text)?,
            keywords.check(text.py(), self.model())?,
            checked_threads(threads.as_ref())?,
        ))
    }

    /// Gives a short text's ids to `lend` straight from the worker's buffer, and others to `give`.
    #[inline(always)]
    fn with_ids<T>(
        &self,
        text: &Bound<'_, PyAny>,
        keywords: Keywords,
        threads: Keyword,
        lend: impl FnOnce(&[Id]) -> PyResult<T>,
        give: impl FnOnce(Vec<Id>) -> PyResult<T>,
    ) -> PyResult<T> {
        let (view, threads) = (view(text)?, checked_threads(threads.as_ref())?);
        let checked;
        let options = match keywords.as_common() {
            Some(common) => common,
            None => {
                checked = keywords.check(text.py(), self.model())?;
                &checked
            }
        };
        if view.len() < WORTH_THREADS {
            return self
                .encoder
                .encode_here(view, options, &Watch::default(), lend)
                .map_err(exception)?;
        }
        give(
            detached(text.py(), None, |watch| {
                self.encoder.encode_batch(&[view], options, threads, watch)
            })?
            .ids,
        )
    }
}

#[pymethods]
#[expect(clippy::too_many_arguments, reason = "these are Python's keywords")]
impl Tokenizer {
    #[new]
    fn new(py: Python<'_>, model: &crate::model::Model) -> PyResult<Self> {
        Ok(Tokenizer { encoder: detached(py, None, |_| Encoder::new(Arc::clone(&model.0)))? })
    }

    /// The ids of a `str` or `bytes`, as a list.
    ///
    /// A special token's spelling is plain text unless `allowed_special` (a set, or "all") names it.
    /// `add_special_tokens` applies a loaded model's template, whose tokens `max_length` keeps.
    /// `dropout` is the probability of passing over each merge, and `seed` fixes the outcome.
    /// A long text is encoded on all cores, or on at most `threads`.
    ///
    /// >>> tok.decode(tok.encode("in the end", max_length=2))
    /// 'in the'
    #[pyo3(
        signature = (text, *, allowed_special = None, add_special_tokens = true, max_length = None, dropout = 0.0, seed = None, threads = None),
        text_signature = "($self, text, *, allowed_special=(), add_special_tokens=True, max_length=None, dropout=0.0, seed=None, threads=None)"
    )]
    fn encode<'py>(
        &self,
        text: &Bound<'py, PyAny>,
        allowed_special: Keyword<'py>,
        add_special_tokens: bool,
        max_length: Keyword<'py>,
        dropout: f64,
        seed: Keyword<'py>,
        threads: Keyword<'py>,
    ) -> PyResult<Bound<'py, PyList>> {
        let keywords = Keywords { allowed_special, add_special_tokens, max_length, dropout, seed };
        let list = |ids: &[Id]| lists::from_ids(text.py(), ids);
        self.with_ids(text, keywords, threads, list, |ids| list(&ids))
    }

    /// Like `encode`, as a `uint32` array.
    ///
    /// >>> tok.encode_to_numpy("in the")
    /// array([..., ...], dtype=uint32)
    #[pyo3(
        signature = (text, *, allowed_special = None, add_special_tokens = true, max_length = None, dropout = 0.0, seed = None, threads = None),
        text_signature = "($self, text, *, allowed_special=(), add_special_tokens=True, max_length=None, dropout=0.0, seed=None, threads=None)"
    )]
    fn encode_to_numpy<'py>(
        &self,
        text: &Bound<'py, PyAny>,
        allowed_special: Keyword<'py>,
        add_special_tokens: bool,
        max_length: Keyword<'py>,
        dropout: f64,
        seed: Keyword<'py>,
        threads: Keyword<'py>,
    ) -> PyResult<Bound<'py, PyArray1<Id>>> {
        let keywords = Keywords { allowed_special, add_special_tokens, max_length, dropout, seed };
        let copy = |ids: &[Id]| Ok(PyArray1::from_slice(text.py(), ids));
        self.with_ids(text, keywords, threads, copy, |ids| Ok(PyArray1::from_vec(text.py(), ids)))
    }

    /// The number of ids that `encode` gives, without building them.
    ///
    /// >>> tok.count("in the")
    /// 2
    #[pyo3(
        signature = (text, *, allowed_special = None, add_special_tokens = true, max_length = None, dropout = 0.0, seed = None, threads = None),
        text_signature = "($self, text, *, allowed_special=(), add_special_tokens=True, max_length=None, dropout=0.0, seed=None, threads=None)"
    )]
    fn count<'py>(
        &self,
        text: &Bound<'py, PyAny>,
        allowed_special: Keyword<'py>,
        add_special_tokens: bool,
        max_length: Keyword<'py>,
        dropout: f64,
        seed: Keyword<'py>,
        threads: Keyword<'py>,
    ) -> PyResult<usize> {
        let keywords = Keywords { allowed_special, add_special_tokens, max_length, dropout, seed };
        let (view, options, threads) = self.checked(text, keywords, threads)?;
        sized(text.py(), view.len(), |watch| self.encoder.count(view, &options, threads, watch))
    }

    /// The tokens that `encode` gives, as readable text, with `\xe4` for part of a character.
    ///
    /// >>> tok.tokenize("in the")
    /// ['in', ' the']
    #[pyo3(
        signature = (text, *, allowed_special = None, add_special_tokens = true, max_length = None, dropout = 0.0, seed = None, threads = None),
        text_signature = "($self, text, *, allowed_special=(), add_special_tokens=True, max_length=None, dropout=0.0, seed=None, threads=None)"
    )]
    fn tokenize<'py>(
        &self,
        text: &Bound<'py, PyAny>,
        allowed_special: Keyword<'py>,
        add_special_tokens: bool,
        max_length: Keyword<'py>,
        dropout: f64,
        seed: Keyword<'py>,
        threads: Keyword<'py>,
    ) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let keywords = Keywords { allowed_special, add_special_tokens, max_length, dropout, seed };
        let spell = |&id: &Id| {
            text.py().check_signals()?;
            decode_utf8(text.py(), &self.model().spec().vocab[id], c"backslashreplace")
        };
        let spell_all = |ids: &[Id]| ids.iter().map(spell).collect();
        self.with_ids(text, keywords, threads, spell_all, |ids| spell_all(&ids))
    }

    /// Each token's whole `[start, end)` in `text`, as an array of shape `(n, 2)`.
    ///
    /// Positions count characters, or bytes in `bytes`. A template's tokens span `(0, 0)`.
    ///
    /// >>> tok.spans("in the").tolist()
    /// [[0, 2], [2, 6]]
    #[pyo3(
        signature = (text, *, allowed_special = None, add_special_tokens = true, max_length = None, dropout = 0.0, seed = None, threads = None),
        text_signature = "($self, text, *, allowed_special=(), add_special_tokens=True, max_length=None, dropout=0.0, seed=None, threads=None)"
    )]
    fn spans<'py>(
        &self,
        text: &Bound<'py, PyAny>,
        allowed_special: Keyword<'py>,
        add_special_tokens: bool,
        max_length: Keyword<'py>,
        dropout: f64,
        seed: Keyword<'py>,
        threads: Keyword<'py>,
    ) -> PyResult<Bound<'py, PyArray2<i64>>> {
        let keywords = Keywords { allowed_special, add_special_tokens, max_length, dropout, seed };
        let (view, options, threads) = self.checked(text, keywords, threads)?;
        let spans = sized(text.py(), view.len(), |watch| {
            self.encoder.spans(view, &options, threads, watch)
        })?;
        batch::span_array(text.py(), &spans)
    }

    /// The text of `ids`. Broken UTF-8 becomes U+FFFD, as with Python's `errors="replace"`.
    ///
    /// >>> tok.decode(tok.encode("Hello world"))
    /// 'Hello world'
    #[pyo3(signature = (ids, *, skip_special_tokens = false))]
    fn decode<'py>(
        &self,
        ids: &Bound<'py, PyAny>,
        skip_special_tokens: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        RowDecoder::default().text(self.model(), ids, skip_special_tokens)
    }

    /// The bytes of `ids`, exactly.
    ///
    /// >>> tok.decode_bytes(tok.encode("Hello world"))
    /// b'Hello world'
    #[pyo3(signature = (ids, *, skip_special_tokens = false))]
    fn decode_bytes<'py>(
        &self,
        ids: &Bound<'py, PyAny>,
        skip_special_tokens: bool,
    ) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(
            ids.py(),
            RowDecoder::default().bytes(self.model(), ids, skip_special_tokens)?,
        ))
    }

    /// The highest id plus one.
    #[getter]
    fn vocab_size(&self) -> usize {
        self.model().spec().vocab.len()
    }

    /// The id of each special token.
    #[getter]
    fn special_tokens<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let special = self.model().spec().stages.added.iter().filter(|token| token.special);
        pyo3::types::IntoPyDict::into_py_dict(special.map(|token| (&token.content, token.id)), py)
    }

    /// The two parts of each merge, in rank order.
    #[getter]
    fn merges(&self) -> Vec<(&[u8], &[u8])> {
        let spec = self.model().spec();
        spec.merges
            .iter()
            .map(|merge| (&spec.vocab[merge.left], &spec.vocab[merge.right]))
            .collect()
    }

    /// The bytes that one id decodes to.
    ///
    /// >>> tok.token_bytes(tok.encode(" the")[0])
    /// b' the'
    fn token_bytes(&self, id: &Bound<'_, PyAny>) -> PyResult<&[u8]> {
        let unknown = || exception(Error::UnknownId { id: id.to_string(), position: 0 });
        self.model().spec().vocab.get(id_of(id, 0)?).ok_or_else(unknown)
    }

    /// The id of the token with this text or these bytes, or None. An ordinary token goes first.
    ///
    /// >>> [tok.token_to_id(" the")] == tok.encode(" the")
    /// True
    fn token_to_id(&self, token: &Bound<'_, PyAny>) -> PyResult<Option<Id>> {
        Ok(self.model().token_to_id(view(token)?.to_utf8(&mut Vec::new())))
    }

    #[getter]
    fn _model(&self) -> crate::model::Model {
        crate::model::Model(Arc::clone(self.encoder.model()))
    }

    fn _tokens(&self) -> Vec<(Id, &[u8], &'static str)> {
        let name = |kind| match kind {
            Kind::Ordinary => "ordinary",
            Kind::ByteFallback => "byte",
            Kind::Added => "added",
        };
        self.model().spec().vocab.iter().map(|(id, bytes, kind)| (id, bytes, name(kind))).collect()
    }
}
