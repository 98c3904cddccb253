//! Uninitialized arrays from this module's allocator, which hands a loop the same memory each time.
//! NumPy's would come fresh from the system, which clears it first.
#![allow(unsafe_code)]

use numpy::PyArray1;
use numpy::ndarray::ArrayView1;
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;

/// Of eight-byte numbers, so that it is aligned for any float.
#[pyclass(frozen)]
struct Owner(#[expect(dead_code, reason = "it is only freed")] Vec<u64>);

/// `np.empty(size, np.uint8)`
#[pyfunction]
pub fn empty_bytes(py: Python<'_>, size: usize) -> PyResult<Bound<'_, PyArray1<u8>>> {
    let mut memory = Vec::<u64>::new();
    let no_memory = |_| PyMemoryError::new_err(format!("cannot allocate {size} bytes"));
    memory.try_reserve_exact(size.div_ceil(8)).map_err(no_memory)?;
    let start = memory.as_mut_ptr().cast::<u8>();
    let owner = Bound::new(py, Owner(memory))?.into_any();
    // SAFETY: the owner has room for `size` bytes at `start`, never touches them, and lives as long
    // as the array. The view only gives NumPy their place.
    Ok(unsafe { PyArray1::borrow_from_array(&ArrayView1::from_shape_ptr(size, start), owner) })
}
