//! Reading a store: documents, windows, packed rows and mixtures.

use std::path::PathBuf;

use numpy::{PyArray1, PyReadonlyArray1};
use pairloom_core::store::{self, Example, Shuffle, Summary};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};

use super::ShardFormat;
use crate::calls::{detached, exception};

type Stored<'py> = Bound<'py, PyArray1<u8>>;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("IGNORED_LABEL", store::IGNORED_LABEL)?;
    module.add_class::<Mixture>()?;
    module.add_class::<Packing>()?;
    module.add_class::<Store>()?;
    module.add_class::<View>()?;
    module.add_function(wrap_pyfunction!(shuffled, module)?)
}

/// The name and the summary in a `pairloom.store.manifest.Shard`.
fn shard_of(entry: &Bound<'_, PyAny>) -> PyResult<(String, Summary)> {
    let summary = Summary {
        documents: entry.getattr("documents")?.extract()?,
        tokens: entry.getattr("tokens")?.extract()?,
        crc32: entry.getattr("crc32")?.extract()?,
    };
    Ok((entry.getattr("name")?.extract()?, summary))
}

/// A store's shards as one run of ids.
#[pyclass(frozen, module = "pairloom._core.store")]
struct Store(store::Store);

#[pymethods]
impl Store {
    #[new]
    fn new(
        py: Python<'_>,
        folder: PathBuf,
        format: &ShardFormat,
        shards: Vec<Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let located = |entry| shard_of(entry).map(|(name, summary)| (folder.join(name), summary));
        let shards = shards.iter().map(located).collect::<PyResult<_>>()?;
        detached(py, None, |_| store::Store::open(format.0, shards).map(Store))
    }

    fn bounds(&self, start: u64, stop: u64) -> PyResult<Vec<u64>> {
        self.0.bounds(start..stop).map_err(exception)
    }

    fn ids(&self, start: u64, stop: u64) -> PyResult<View> {
        let bytes = self.0.ids(start..stop).map_err(exception)?;
        let (type_code, item_bytes) = match self.0.format().id_type {
            store::IdType::Uint16 => ("<u2", 2),
            store::IdType::Int32 => ("<i4", 4),
        };
        Ok(View { length: bytes.len() / item_bytes, bytes, type_code })
    }

    fn mask(&self, start: u64, stop: u64) -> PyResult<View> {
        let bytes = self.0.mask(start..stop).map_err(exception)?;
        Ok(View { length: bytes.len(), bytes, type_code: "|b1" })
    }

    /// The bytes of the windows' ids, and those of their mask in a store of chats.
    fn windows<'py>(
        &self,
        starts: PyReadonlyArray1<'py, u64>,
        length: u64,
    ) -> PyResult<(Stored<'py>, Option<Stored<'py>>)> {
        let (py, starts) = (starts.py(), starts.as_slice()?);
        let (ids, masks) = detached(py, None, |_| {
            Ok((self.0.window_ids(starts, length)?, self.0.window_masks(starts, length)?))
        })?;
        Ok((PyArray1::from_vec(py, ids), masks.map(|masks| PyArray1::from_vec(py, masks))))
    }

    fn example<'py>(&self, py: Python<'py>, start: u64, stop: u64) -> PyResult<Bound<'py, PyDict>> {
        as_dict(py, self.0.example(start..stop).map_err(exception)?)
    }
}

fn as_dict(py: Python<'_>, example: Example) -> PyResult<Bound<'_, PyDict>> {
    let Example { input_ids, labels, position_ids } = example;
    [("input_ids", input_ids), ("labels", labels), ("position_ids", position_ids)]
        .into_iter()
        .filter(|(_, values)| !values.is_empty())
        .map(|(name, values)| (name, PyArray1::from_vec(py, values)))
        .into_py_dict(py)
}

/// Part of a shard, which `numpy.asarray` takes without a copy. The array keeps this alive.
#[pyclass(frozen, module = "pairloom._core.store")]
struct View {
    bytes: store::Bytes,
    length: usize,
    type_code: &'static str,
}

#[pymethods]
impl View {
    #[getter]
    fn __array_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (interface, is_read_only) = (PyDict::new(py), true);
        let address = self.bytes.as_ptr().expose_provenance();
        interface.set_item("version", 3)?;
        interface.set_item("shape", (self.length,))?;
        interface.set_item("typestr", self.type_code)?;
        interface.set_item("data", (address, is_read_only))?;
        Ok(interface)
    }
}

/// Documents of a store, packed into rows.
#[pyclass(frozen, module = "pairloom._core.store")]
struct Packing {
    store: Py<Store>,
    packing: store::Packing,
    length: usize,
}

#[pymethods]
impl Packing {
    #[new]
    fn new(
        py: Python<'_>,
        store: Py<Store>,
        start: u64,
        stop: u64,
        length: usize,
    ) -> PyResult<Self> {
        let packing = detached(py, None, |watch| {
            store::Packing::new(&store.get().0, start..stop, length as u64, watch)
        })?;
        Ok(Packing { store, packing, length })
    }

    fn __len__(&self) -> usize {
        self.packing.row_count()
    }

    fn example<'py>(
        &self,
        py: Python<'py>,
        row: usize,
        pad_id: i64,
    ) -> PyResult<Bound<'py, PyDict>> {
        let segments = self.packing.row(row).ok_or_else(|| PyIndexError::new_err(row))?;
        let example = self.store.get().0.packed_example(segments, self.length, pad_id);
        as_dict(py, example.map_err(exception)?)
    }
}

/// The order in which a mixture draws from its datasets.
#[pyclass(frozen, module = "pairloom._core.store")]
struct Mixture(store::Mixture);

#[pymethods]
impl Mixture {
    #[new]
    fn new(lengths: Vec<u64>, draws: Vec<u64>, seed: u64) -> Self {
        Mixture(store::Mixture::new(lengths, &draws, seed))
    }

    fn get(&self, position: u64) -> PyResult<(usize, u64)> {
        self.0.get(position).ok_or_else(|| PyIndexError::new_err(position))
    }
}

/// What stands at `positions` in a shuffle of `range(count)`.
#[pyfunction]
fn shuffled<'py>(
    count: u64,
    seed: u64,
    positions: PyReadonlyArray1<'py, u64>,
) -> PyResult<Bound<'py, PyArray1<u64>>> {
    let shuffle = Shuffle::new(count, seed);
    let at = |&position: &u64| shuffle.get(position).ok_or_else(|| PyIndexError::new_err(position));
    let values = positions.as_slice()?.iter().map(at).collect::<PyResult<_>>()?;
    Ok(PyArray1::from_vec(positions.py(), values))
}
