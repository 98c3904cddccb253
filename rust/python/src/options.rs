//! Checks the arguments that several calls share.

use pairloom_core::encode::{Allowed, Dropout, Options};
use pairloom_core::error::quoted;
use pairloom_core::model::Model;
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyString};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(at_least, module)?)?;
    module.add_function(wrap_pyfunction!(checked_threads, module)?)
}

/// An option's value: a whole number, such as `1000` or `1e3`, of at least `least`. One too large
/// for the machine is as good as the largest.
#[pyfunction]
pub fn at_least(least: usize, name: &str, value: &Bound<'_, PyAny>) -> PyResult<usize> {
    let number = match value.extract::<isize>() {
        Ok(_) if value.is_instance_of::<PyBool>() => None,
        Ok(number) => Some(number),
        Err(error) if error.is_instance_of::<PyOverflowError>(value.py()) => {
            Some(if value.gt(0)? { isize::MAX } else { isize::MIN })
        }
        Err(_) => {
            let float = value.cast::<PyFloat>().ok().map(|float| float.value());
            float.filter(|float| float.fract() == 0.0).map(|float| float as isize)
        }
    };
    let Some(number) = number else {
        return Err(PyTypeError::new_err(format!("{name} must be a whole number, not {value:?}")));
    };
    let too_small =
        || PyValueError::new_err(format!("{name} must be at least {least}, not {value}"));
    usize::try_from(number).ok().filter(|&number| number >= least).ok_or_else(too_small)
}

/// The value of `threads=`. `None` stands for the process's default, which must then be valid.
#[pyfunction]
#[inline(always)]
pub fn checked_threads(value: Option<&Bound<'_, PyAny>>) -> PyResult<Option<usize>> {
    match value {
        Some(value) => at_least(1, "threads", value).map(Some),
        None => crate::default_threads::settle().map(|()| None),
    }
}

/// The keyword arguments of `encode` and its kin.
pub struct Keywords<'py> {
    pub allowed_special: Option<Bound<'py, PyAny>>,
    pub add_special_tokens: bool,
    pub max_length: Option<Bound<'py, PyAny>>,
    pub dropout: f64,
    pub seed: Option<Bound<'py, PyAny>>,
}

/// By whether all special tokens are allowed, and then by whether the template applies.
static COMMON_OPTIONS: [[Options; 2]; 2] = [
    [Options::plain(false), Options::plain(true)],
    [Options::allowing(Allowed::All, false), Options::allowing(Allowed::All, true)],
];

impl Keywords<'_> {
    /// The options, if there is nothing to check. Building them is a tenth of a short call.
    #[inline(always)]
    pub fn as_common(&self) -> Option<&'static Options> {
        let allows_all = match &self.allowed_special {
            None => false,
            Some(names) => {
                names.cast::<PyString>().is_ok_and(|name| name == "all").then_some(true)?
            }
        };
        let options =
            &COMMON_OPTIONS[usize::from(allows_all)][usize::from(self.add_special_tokens)];
        (self.max_length.is_none() && self.dropout == 0.0).then_some(options)
    }

    pub fn check(self, py: Python<'_>, model: &Model) -> PyResult<Options> {
        Ok(Options {
            allowed_special: self
                .allowed_special
                .map_or(Ok(Allowed::None), |names| allowed_special(model, &names))?,
            add_special_tokens: self.add_special_tokens,
            max_length: self.max_length.map(|most| at_least(0, "max_length", &most)).transpose()?,
            dropout: (self.dropout != 0.0)
                .then(|| dropout(py, self.dropout, self.seed))
                .transpose()?,
        })
    }
}

fn dropout(py: Python<'_>, probability: f64, seed: Option<Bound<'_, PyAny>>) -> PyResult<Dropout> {
    if !(0.0..=1.0).contains(&probability) {
        return Err(PyValueError::new_err(format!(
            "dropout must be between 0 and 1, not {probability}"
        )));
    }
    let seed = match seed {
        Some(seed) if seed.hasattr("__index__")? => {
            seed.call_method0("__index__")?.bitand(u64::MAX)?.extract()?
        }
        Some(seed) => {
            return Err(PyTypeError::new_err(format!("seed must be an integer, not {seed:?}")));
        }
        // From the system, since a generator of our own would repeat itself in forked children.
        None => u64::from_le_bytes(py.import("os")?.call_method1("urandom", (8,))?.extract()?),
    };
    Ok(Dropout { probability, seed })
}

pub fn allowed_special(model: &Model, names: &Bound<'_, PyAny>) -> PyResult<Allowed> {
    if let Ok(name) = names.cast::<PyString>() {
        let mistake =
            || PyValueError::new_err("allowed_special must be \"all\" or a set of special tokens");
        return if name == "all" { Ok(Allowed::All) } else { Err(mistake()) };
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
