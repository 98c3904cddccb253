//! `pairloom._core`: conversions, the GIL and signals. The algorithms are in `pairloom-core`.

mod calls;
mod embedding;
mod formats;
mod id_text;
mod model;

use pyo3::prelude::*;

#[pymodule(gil_used = true)]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<model::Model>()?;
    formats::register(module)?;
    embedding::register(module)?;
    id_text::register(module)?;
    Ok(())
}
