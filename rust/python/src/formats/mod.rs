//! Loading and saving.

mod folder_settings;

use std::path::PathBuf;

use pairloom_core::formats::{self, LoadOptions, Ranks};
use pairloom_core::model::{Spec, Unknown};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{IntoPyDict, PyBytes, PyDict, PyMapping};

use crate::calls::{detached, exception};
use crate::model::{AddedToken, Model, splits};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<AddedToken>()?;
    module.add_function(wrap_pyfunction!(load_file, module)?)?;
    module.add_function(wrap_pyfunction!(from_encoding, module)?)?;
    module.add_function(wrap_pyfunction!(from_json, module)?)?;
    module.add_function(wrap_pyfunction!(skips_unknown, module)?)?;
    module.add_function(wrap_pyfunction!(to_json, module)?)?;
    module.add_function(wrap_pyfunction!(to_portable_json, module)?)?;
    module.add_function(wrap_pyfunction!(to_encoding, module)?)?;
    module.add_function(wrap_pyfunction!(to_rank_file, module)?)?;
    module.add_function(wrap_pyfunction!(write_atomically, module)?)
}

fn finish(mut spec: Spec, skip_unknown: bool) -> pairloom_core::Result<Model> {
    if skip_unknown && spec.unknown == Unknown::Error {
        spec.unknown = Unknown::Skip;
    }
    Model::new(spec)
}

/// With `merges`, `path` is a `vocab.json`.
#[pyfunction]
fn load_file(
    py: Python<'_>,
    path: PathBuf,
    merges: Option<PathBuf>,
    split: Option<&Bound<'_, PyAny>>,
    special_tokens: Option<Vec<(String, Option<u64>)>>,
    settings: Option<&Bound<'_, PyAny>>,
    skip_unknown: bool,
) -> PyResult<Model> {
    let split = split.map(splits).transpose()?;
    let settings = folder_settings::read(settings)?;
    let options = LoadOptions { split, special_tokens, settings };
    detached(py, None, |_| {
        let spec = match merges {
            Some(merges) => formats::load_vocab_and_merges(&path, &merges, options)?,
            None => formats::load(&path, options)?,
        };
        finish(spec, skip_unknown)
    })
}

#[pyfunction]
fn from_encoding(
    py: Python<'_>,
    pattern: &str,
    ranks: &Bound<'_, PyMapping>,
    special_tokens: &Bound<'_, PyMapping>,
    skip_unknown: bool,
) -> PyResult<Model> {
    let ranks: Vec<(PyBackedBytes, u64)> = ranks.items()?.extract()?;
    let ranks = ranks.iter().map(|(bytes, rank)| (&bytes[..], *rank));
    let mut special_tokens: Vec<(String, u64)> = special_tokens.items()?.extract()?;
    special_tokens.sort_unstable();
    detached(py, None, |_| {
        finish(formats::from_encoding(ranks, pattern, special_tokens)?, skip_unknown)
    })
}

#[pyfunction]
#[pyo3(signature = (data, skip_unknown, settings=None))]
fn from_json(
    py: Python<'_>,
    data: &[u8],
    skip_unknown: bool,
    settings: Option<&Bound<'_, PyAny>>,
) -> PyResult<Model> {
    let settings = folder_settings::read(settings)?;
    let options = LoadOptions { settings, ..LoadOptions::default() };
    detached(py, None, |_| finish(formats::from_bytes(data, options)?, skip_unknown))
}

#[pyfunction]
fn skips_unknown(model: &Model) -> bool {
    model.0.spec().unknown == Unknown::Skip
}

#[pyfunction]
fn to_json<'py>(py: Python<'py>, model: &Model) -> PyResult<Bound<'py, PyBytes>> {
    detached(py, None, |_| formats::to_json(model.0.spec())).map(|json| PyBytes::new(py, &json))
}

/// For a file that other programs will read.
#[pyfunction]
fn to_portable_json<'py>(py: Python<'py>, model: &Model) -> PyResult<Bound<'py, PyBytes>> {
    formats::require_list_of_merges(model.0.spec()).map_err(exception)?;
    to_json(py, model)
}

/// The keywords of `tiktoken.Encoding`.
#[pyfunction]
fn to_encoding<'py>(py: Python<'py>, model: &Model) -> PyResult<Bound<'py, PyDict>> {
    let Ranks { pattern, tokens, special_tokens } = detached(py, None, |_| Ranks::of(&model.0))?;
    let keywords = PyDict::new(py);
    keywords.set_item("pat_str", pattern)?;
    keywords.set_item("mergeable_ranks", tokens.into_py_dict(py)?)?;
    keywords.set_item("special_tokens", special_tokens.into_py_dict(py)?)?;
    Ok(keywords)
}

#[pyfunction]
fn to_rank_file(py: Python<'_>, model: &Model) -> PyResult<Vec<u8>> {
    detached(py, None, |_| Ok(Ranks::of(&model.0)?.to_file()))
}

#[pyfunction]
fn write_atomically(py: Python<'_>, path: PathBuf, data: &[u8]) -> PyResult<()> {
    detached(py, None, |_| pairloom_core::base::files::write_atomically(&path, data))
}
