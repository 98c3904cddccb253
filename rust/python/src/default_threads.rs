//! The process's number of threads: from `set_threads`, or else from `PAIRLOOM_THREADS`.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pairloom_core::runtime::set_default_threads;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

const VARIABLE: &str = "PAIRLOOM_THREADS";

static IS_SETTLED: AtomicBool = AtomicBool::new(false);

/// `None` goes back to the variable, or to one thread a core.
pub fn set(threads: Option<usize>) -> PyResult<()> {
    set_default_threads(if threads.is_some() { threads } else { from_variable()? });
    IS_SETTLED.store(true, Relaxed);
    Ok(())
}

/// Reads the variable unless the number is known. A bad value fails every time.
#[inline(always)]
pub fn settle() -> PyResult<()> {
    if IS_SETTLED.load(Relaxed) { Ok(()) } else { set(None) }
}

fn from_variable() -> PyResult<Option<usize>> {
    let value = std::env::var_os(VARIABLE).unwrap_or_default();
    match value.to_string_lossy().trim() {
        "" => Ok(None),
        text => text.parse().map(|threads: NonZeroUsize| Some(threads.get())).map_err(|_| {
            PyValueError::new_err(format!(
                "{VARIABLE} must be a whole number of at least 1, not {text:?}"
            ))
        }),
    }
}
