//! Checks the arguments that several calls share.

use pairloom_core::encode::{Allowed, Dropout, Options};
use pairloom_core::error::quoted;
use pairloom_core::model::Model;
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

/// A whole number of at least `least`. One too large for the machine is as good as the largest.
pub fn at_least(least: usize, name: &str, value: &Bound<'_, PyAny>) -> PyResult<usize> {
    match value.extract::<usize>() {
        Ok(number) if number >= least => Ok(number),
        Err(error) if !error.is_instance_of::<PyOverflowError>(value.py()) => {
            Err(PyTypeError::new_err(format!(
                "{name} must be an integer, not {}",
                value.get_type().name()?
            )))
        }
        Err(_) if value.gt(0)? => Ok(usize::MAX),
        _ => Err(PyValueError::new_err(format!("{name} must be at least {least}, not {value}"))),
    }
}

pub fn threads(value: Option<&Bound<'_, PyAny>>) -> PyResult<Option<usize>> {
    value.map(|value| at_least(1, "threads", value)).transpose()
}

/// The keyword arguments of `encode` and its kin.
#[inline]
pub fn encode_options(model: &Model, keywords: Option<&Bound<'_, PyDict>>) -> PyResult<Options> {
    keywords.map_or(Ok(Options::default()), |keywords| parse(model, keywords))
}

fn parse(model: &Model, keywords: &Bound<'_, PyDict>) -> PyResult<Options> {
    let (mut options, mut probability, mut seed) = (Options::default(), 0.0, None);
    for (name, value) in keywords {
        match name.cast::<PyString>()?.to_str()? {
            "allowed_special" => options.allowed_special = allowed_special(model, &value)?,
            "add_special_tokens" => options.add_special_tokens = value.is_truthy()?,
            "max_length" | "seed" if value.is_none() => {}
            "max_length" => options.max_length = Some(at_least(0, "max_length", &value)?),
            "seed" => seed = Some(value.call_method0("__index__")?.bitand(u64::MAX)?.extract()?),
            "dropout" => probability = value.extract()?,
            other => {
                return Err(PyTypeError::new_err(format!("unexpected keyword argument '{other}'")));
            }
        }
    }
    if !(0.0..=1.0).contains(&probability) {
        return Err(PyValueError::new_err(format!(
            "dropout must be between 0 and 1, not {probability}"
        )));
    }
    if probability > 0.0 {
        // From the system, since a generator of our own would repeat itself in forked children.
        let fresh = || keywords.py().import("secrets")?.call_method1("randbits", (64,))?.extract();
        options.dropout = Some(Dropout { probability, seed: seed.map_or_else(fresh, Ok)? });
    }
    Ok(options)
}

pub fn allowed_special(model: &Model, names: &Bound<'_, PyAny>) -> PyResult<Allowed> {
    if names.is_instance_of::<PyString>() {
        let mistake =
            || PyValueError::new_err("allowed_special must be \"all\" or a set of special tokens");
        return if names.eq("all")? { Ok(Allowed::All) } else { Err(mistake()) };
    }
    let mut ids = Vec::new();
    for name in names.try_iter()? {
        let name = name?;
        let name = name.cast::<PyString>()?.to_str()?;
        let unknown = || {
            format!(
                "allowed_special names {}, which is not a special token",
                quoted(name.as_bytes())
            )
        };
        ids.push(model.added_id(name).ok_or_else(|| PyValueError::new_err(unknown()))?);
    }
    ids.sort_unstable();
    Ok(if ids.is_empty() { Allowed::None } else { Allowed::Only(ids) })
}
