//! `pairloom.corpus.files.FileRange` as the core takes it.

use std::sync::Arc;

use pairloom_core::corpus::{
    Compression, Dialect, Field, FileRange, Layout, Origin, Separator, Shortened,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use super::host::Url;

pub struct FileRangeArgument(pub FileRange);

/// `pairloom.corpus.options.Options`.
pub struct Options {
    by_line: bool,
    separator: Option<String>,
    field: Option<String>,
    encoding: PyBackedStr,
    skips_missing: bool,
    quoting: Option<bool>,
}

/// A field of a named tuple that only Python reads.
type Unused<'py> = Bound<'py, PyAny>;

// Both are named tuples. Their fields are taken by position, as names are slow for tiny files.
impl<'py> FromPyObject<'_, 'py> for Options {
    type Error = PyErr;

    fn extract(options: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let fields: (Unused, _, _, _, _, _, _, Unused) = options.extract()?;
        let (_format, by_line, separator, field, encoding, skips_missing, quoting, _) = fields;
        Ok(Options { by_line, separator, field, encoding, skips_missing, quoting })
    }
}

impl<'py> FromPyObject<'_, 'py> for FileRangeArgument {
    type Error = PyErr;

    fn extract(range: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        type Name = PyBackedStr;
        let fields: (Unused, _, Name, Name, Name, Options, _, _, _, _, Option<_>) =
            range.extract()?;
        let (_path, name, origin, format, compression, options, stamp, size, start, end, shortened) =
            fields;
        Ok(FileRangeArgument(FileRange {
            path: name,
            origin: self::origin(&origin, &stamp, &range)?,
            compression: self::compression(&compression)?,
            encoding: (options.encoding != "utf-8").then(|| options.encoding.to_string()),
            layout: options.layout(&format)?,
            layout_is_guessed: format == "guessed text",
            size,
            start,
            end,
            shortened: shortened.map(|(end, text_bytes)| Shortened { end, text_bytes }),
        }))
    }
}

impl Options {
    pub fn field(&self) -> Field {
        Field {
            name: self.field.as_deref().unwrap_or(Field::DEFAULT_NAME).to_owned(),
            is_stated: self.field.is_some(),
            skips_missing: self.skips_missing,
        }
    }

    fn layout(&self, format: &str) -> PyResult<Layout> {
        Ok(match format {
            "text" | "guessed text" => match self.separator.as_deref().and_then(Separator::new) {
                Some(separator) => Layout::Separated(separator),
                None if self.by_line => Layout::Lines,
                None => Layout::Whole,
            },
            "jsonl" => Layout::JsonLines(self.field()),
            "json" => Layout::Json(self.field()),
            "csv" | "tsv" => Layout::Csv(
                self.field(),
                Dialect { is_tsv: format == "tsv", quoting: self.quoting },
            ),
            other => return Err(unknown(other)),
        })
    }
}

fn origin(name: &str, stamp: &Bound<'_, PyAny>, range: &Bound<'_, PyAny>) -> PyResult<Origin> {
    Ok(match name {
        "file" => {
            let (length, modified_ns) = stamp.extract()?;
            Origin::File { length, modified_ns }
        }
        "pipe" => Origin::Pipe,
        "stdin" => Origin::StandardInput,
        "url" => Origin::Url(Arc::new(Url(range.getattr("download")?.unbind()))),
        other => return Err(unknown(other)),
    })
}

fn compression(name: &str) -> PyResult<Compression> {
    Ok(match name {
        "none" => Compression::None,
        "gzip" => Compression::Gzip,
        "zstd" => Compression::Zstd,
        "xz" => Compression::Xz,
        "bzip2" => Compression::Bzip2,
        other => return Err(unknown(other)),
    })
}

fn unknown(name: &str) -> PyErr {
    PyValueError::new_err(format!("no reader knows {name:?}"))
}
