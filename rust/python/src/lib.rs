//! `pairloom._core`: conversions, the GIL and signals. The algorithms are in `pairloom-core`.

mod adapt;
#[cfg(target_os = "linux")]
mod allocator;
mod calls;
mod codec;
mod corpus;
mod counts;
mod decode;
mod embedding;
mod formats;
mod id_text;
mod lists;
mod model;
mod options;
mod store;
mod text;
mod tokenizer;
mod train;
mod usage;

use pyo3::prelude::*;

#[pymodule(gil_used = true)]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<model::Model>()?;
    options::register(module)?;
    corpus::register(module)?;
    store::register(module)?;
    formats::register(module)?;
    embedding::register(module)?;
    id_text::register(module)?;
    usage::register(module)?;
    module.add_class::<counts::Counter>()?;
    module.add_class::<decode::DecodeStream>()?;
    module.add_class::<tokenizer::Tokenizer>()?;
    module.add_function(wrap_pyfunction!(calls::stop_threads, module)?)?;
    module.add_function(wrap_pyfunction!(tokenizer::rows_to_lists, module)?)?;
    train::register(module)?;
    adapt::register(module)?;
    Ok(())
}
