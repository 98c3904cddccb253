//! Text between Python and the core, without CPython's own UTF-8 copy, which it would make serially
//! and keep.
#![allow(unsafe_code)]

use pairloom_core::Text;
use pairloom_core::base::prefetch::prefetch_address;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::string::PyStringData;
use pyo3::types::{PyBytes, PyIterator, PyList, PyString, PyTuple};

use super::arrow::ArrowTexts;

/// A view of a `str` or `bytes`. Both are immutable, so it stays good without the GIL.
#[inline]
pub fn view<'a>(text: &'a Bound<'_, PyAny>) -> PyResult<Text<'a>> {
    // Texts that were made one after another lie one after another, and are mostly encoded so. A
    // short one takes little longer to encode than to load.
    for ahead in [128, 192, 256] {
        prefetch_address(text.as_ptr().wrapping_byte_add(ahead));
    }
    if let Ok(text) = text.cast::<PyString>() {
        // SAFETY: this reads a C bit field, whose layout PyO3 tests on the platforms we build for.
        return Ok(match unsafe { text.data() }? {
            PyStringData::Ucs1(units) if units.as_ptr() == place_of_ascii(text) => {
                // SAFETY: only ASCII is stored there.
                Text::Utf8(unsafe { str::from_utf8_unchecked(units) })
            }
            PyStringData::Ucs1(units) => Text::Latin1(units),
            PyStringData::Ucs2(units) => Text::Ucs2(units),
            PyStringData::Ucs4(units) => Text::Ucs4(units),
        });
    }
    match text.cast::<PyBytes>() {
        Ok(bytes) => Ok(Text::Bytes(bytes.as_bytes())),
        Err(_) => Err(PyTypeError::new_err(format!(
            "a text must be str or bytes, not {}",
            text.get_type().name()?
        ))),
    }
}

/// Where a `str` keeps its characters if they are ASCII. Any other has more of its header there.
#[inline(always)]
fn place_of_ascii(text: &Bound<'_, PyString>) -> *const u8 {
    text.as_ptr().cast::<ffi::PyASCIIObject>().wrapping_add(1).cast()
}

/// Any iterable of texts, held so that another thread cannot free one by changing a list.
pub enum Texts<'py> {
    Objects(Vec<Bound<'py, PyAny>>),
    Column(ArrowTexts),
}

impl<'py> FromPyObject<'_, 'py> for Texts<'py> {
    type Error = PyErr;

    fn extract(texts: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if texts.is_instance_of::<PyString>() || texts.is_instance_of::<PyBytes>() {
            return Err(PyTypeError::new_err("expected several texts, not one: put it in a list"));
        }
        match ArrowTexts::of(&texts)? {
            Some(column) => Ok(Texts::Column(column)),
            None => each_text(&texts)?.collect::<PyResult<_>>().map(Texts::Objects),
        }
    }
}

/// Iterates over texts or words, but not over the keys of a mapping or a table.
#[inline]
pub fn each_text<'py>(texts: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyIterator>> {
    if !(texts.is_instance_of::<PyList>() || texts.is_instance_of::<PyTuple>()) {
        texts.py().import("pairloom.corpus.columns")?.call_method1("refuse_keyed", (texts,))?;
    }
    texts.try_iter()
}

impl Texts<'_> {
    pub fn views<'a>(&'a self) -> PyResult<Vec<Text<'a>>> {
        let in_row = |(row, text): (_, &'a Bound<PyAny>)| {
            view(text).map_err(|error| located(text.py(), error, row))
        };
        match self {
            Texts::Objects(texts) => texts.iter().enumerate().map(in_row).collect(),
            Texts::Column(column) => column.views(),
        }
    }
}

/// Makes a `TypeError` or a `ValueError` name its row.
#[cold]
pub fn located(py: Python<'_>, error: PyErr, row: usize) -> PyErr {
    let kind = error.get_type(py);
    if !(kind.is(py.get_type::<PyTypeError>()) || kind.is(py.get_type::<PyValueError>())) {
        return error;
    }
    PyErr::from_type(kind, format!("row {row}: {}", error.value(py)))
}

/// Whether a text is a `str` with no surrogate in it.
pub fn is_unicode(text: Text) -> bool {
    // These loops have no early exit, so that they are vectorized.
    match text {
        Text::Bytes(_) => false,
        Text::Utf8(_) | Text::Latin1(_) => true,
        Text::Ucs2(units) => units.iter().fold(true, |all, unit| all & (unit & 0xf800 != 0xd800)),
        Text::Ucs4(units) => units.iter().fold(true, |all, unit| all & (unit & !0x7ff != 0xd800)),
    }
}

/// `bytes.decode("utf-8", errors)`
pub fn decode_utf8<'py>(
    py: Python<'py>,
    bytes: &[u8],
    errors: &std::ffi::CStr,
) -> PyResult<Bound<'py, PyAny>> {
    // SAFETY: both pointers are good for the call, which returns a new reference or sets an error.
    unsafe {
        let text =
            ffi::PyUnicode_DecodeUTF8(bytes.as_ptr().cast(), bytes.len() as isize, errors.as_ptr());
        Bound::from_owned_ptr_or_err(py, text)
    }
}
