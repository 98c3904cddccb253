//! Looking into files before the work.

use std::path::PathBuf;

use pairloom_core::corpus::local_files::{self, Stamp};
use pairloom_core::corpus::survey::{self, Cut};
use pairloom_core::corpus::{self, Reading};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::codec::transcoder;
use super::file_range::{FileRangeArgument, Options};
use super::host::{raised, reading};
use crate::training::counts::Counter;

/// The first few kilobytes of a file as UTF-8, unchecked, or `None` if the file is binary.
#[pyfunction]
fn first_text(py: Python<'_>, file: FileRangeArgument) -> PyResult<Option<Bound<'_, PyBytes>>> {
    let text =
        reading(py, None, |watch| survey::first_text(&file.0, &Reading::new(transcoder, watch)))?;
    Ok(text.map(|text| PyBytes::new(py, &text)))
}

/// The size and the time in nanoseconds of each regular local file, or else `None`.
#[pyfunction]
fn stamps(py: Python<'_>, paths: Vec<PathBuf>) -> PyResult<Vec<Option<Stamp>>> {
    reading(py, None, |watch| local_files::stamps(&paths, watch))
}

/// The size of each local file whose first `most` bytes are UTF-8 with no NUL, or else `None`.
#[pyfunction]
fn plain_text_sizes(py: Python<'_>, paths: Vec<PathBuf>, most: u64) -> PyResult<Vec<Option<u64>>> {
    reading(py, None, |watch| local_files::plain_text_sizes(&paths, most, watch))
}

/// The first position past `start` where a file range can be divided between documents. A file that
/// is one document is divided between the words of `counter`, or with `anywhere` at any line.
#[pyfunction]
#[pyo3(signature = (file_range, start, *, counter=None, anywhere=false))]
fn next_division(
    py: Python<'_>,
    file_range: FileRangeArgument,
    start: u64,
    counter: Option<PyRef<'_, Counter>>,
    anywhere: bool,
) -> PyResult<Option<u64>> {
    let cut = match &counter {
        Some(counter) => Cut::BetweenWords(counter.0.pipeline()),
        None if anywhere => Cut::Anywhere,
        None => Cut::Nowhere,
    };
    reading(py, None, |watch| {
        survey::next_division(&file_range.0, &Reading::new(transcoder, watch), cut, start)
    })
}

/// The first documents of a file range.
#[pyclass(module = "pairloom._core.corpus", frozen, get_all)]
struct Head {
    text_bytes: u64,
    /// The `end` that selects them, or `None` if they are all there is.
    end: Option<u64>,
    /// The `shortened` that goes with it.
    shortened: Option<(u64, usize)>,
}

#[pymethods]
impl Head {
    #[new]
    #[pyo3(signature = (text_bytes, end, shortened=None))]
    fn new(text_bytes: u64, end: Option<u64>, shortened: Option<(u64, usize)>) -> Self {
        Head { text_bytes, end, shortened }
    }
}

impl From<survey::Head> for Head {
    fn from(survey::Head { text_bytes, end, shortened }: survey::Head) -> Self {
        Head { text_bytes, end, shortened: shortened.map(|record| (record.end, record.text_bytes)) }
    }
}

/// Takes documents until they have `wanted` bytes of text, or the next would pass `most`.
#[pyfunction]
#[pyo3(signature = (file_range, wanted, most, stray_marker=None))]
fn head(
    py: Python<'_>,
    file_range: FileRangeArgument,
    wanted: u64,
    most: u64,
    stray_marker: Option<&str>,
) -> PyResult<Head> {
    let head = reading(py, None, |watch| {
        let reading = Reading { stray_marker, ..Reading::new(transcoder, watch) };
        survey::head(&file_range.0, &reading, wanted, most)
    })?;
    Ok(head.into())
}

/// The same for JSON whose field holds more than a string.
#[pyfunction]
fn head_of_records(
    py: Python<'_>,
    file_range: FileRangeArgument,
    options: Options,
    wanted: u64,
    most: u64,
) -> PyResult<Head> {
    let field = options.field();
    let head = reading(py, None, |watch| {
        let reading = Reading::new(transcoder, watch);
        survey::head_of_records(&file_range.0, field, &reading, wanted, most)
    })?;
    Ok(head.into())
}

/// At most `most` bytes of text from the start of a file range, whose last document may be cut.
#[pyfunction]
fn cut_head(py: Python<'_>, file_range: FileRangeArgument, most: u64) -> PyResult<Head> {
    let head = reading(py, None, |watch| {
        survey::cut_head(&file_range.0, &Reading::new(transcoder, watch), most)
    })?;
    Ok(head.into())
}

/// A whole file as UTF-8, without its byte order mark, which overrides `encoding`.
#[pyfunction]
fn decoded(data: &[u8], encoding: &str, name: PathBuf) -> PyResult<Vec<u8>> {
    let encoding = Some(encoding).filter(|&encoding| encoding != "utf-8");
    corpus::decoded(data, encoding, transcoder, &name).map_err(raised)
}

/// The rules of a `.gitignore` file.
#[pyclass(module = "pairloom._core.corpus", frozen)]
struct IgnoreRules(corpus::IgnoreRules);

#[pymethods]
impl IgnoreRules {
    #[new]
    fn new(file: PathBuf, folder: PathBuf) -> Self {
        IgnoreRules(corpus::IgnoreRules::read(&file, &folder))
    }

    /// `None` if no rule speaks of `path`.
    fn ignores(&self, path: PathBuf, is_folder: bool) -> Option<bool> {
        self.0.ignores(&path, is_folder)
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Head>()?;
    module.add_class::<IgnoreRules>()?;
    module.add_function(wrap_pyfunction!(cut_head, module)?)?;
    module.add_function(wrap_pyfunction!(decoded, module)?)?;
    module.add_function(wrap_pyfunction!(first_text, module)?)?;
    module.add_function(wrap_pyfunction!(head, module)?)?;
    module.add_function(wrap_pyfunction!(head_of_records, module)?)?;
    module.add_function(wrap_pyfunction!(next_division, module)?)?;
    module.add_function(wrap_pyfunction!(plain_text_sizes, module)?)?;
    module.add_function(wrap_pyfunction!(stamps, module)?)
}
