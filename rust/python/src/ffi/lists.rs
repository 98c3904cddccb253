//! Lists of ids and spans, which are most of the cost of a small call. Each id, and each span that
//! is common, has one Python object for good.
#![allow(unsafe_code)]

use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use pairloom_core::model::{ID_LIMIT, Id};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyList;

/// Holds its object from when that is first needed. Only the pages of a table that are touched take
/// memory.
type Slot = AtomicPtr<ffi::PyObject>;

static INTS: [Slot; ID_LIMIT + 1] = [const { AtomicPtr::new(null_mut()) }; ID_LIMIT + 1];

/// By length, then by start. If all were used, their tuples would take 8 MiB.
static SPANS: [[Slot; 8192]; 16] = [const { [const { AtomicPtr::new(null_mut()) }; 8192] }; 16];

/// The object in `slot`, which `make` fills if it is empty. Without a slot, a new object.
#[inline(always)]
fn shared<'py>(
    py: Python<'py>,
    slot: Option<&Slot>,
    make: impl FnOnce() -> PyResult<Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let object = slot.map_or(null_mut(), |slot| slot.load(Relaxed));
    if object.is_null() {
        return make_and_keep(slot, make);
    }
    // SAFETY: a slot holds a reference to its object for good, and we hold the GIL.
    Ok(unsafe { Bound::from_borrowed_ptr(py, object) })
}

#[inline(never)]
fn make_and_keep<'py>(
    slot: Option<&Slot>,
    make: impl FnOnce() -> PyResult<Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let object = make()?;
    if let Some(slot) = slot {
        slot.store(object.clone().into_ptr(), Relaxed);
    }
    Ok(object)
}

/// The shared object of an id, with no new reference. Null until [`Item::object`] has made it.
#[inline(always)]
pub fn existing_int(id: Id) -> *mut ffi::PyObject {
    INTS[id as usize].load(Relaxed)
}

/// A value that a list can hold. Making its object runs no Python code.
pub trait Item: Copy {
    fn object(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>>;
}

impl Item for i64 {
    #[inline(always)]
    fn object(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        shared(py, INTS.get(self as usize), || Ok(self.into_pyobject(py)?.into_any()))
    }
}

impl Item for Id {
    #[inline(always)]
    fn object(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        i64::from(self).object(py)
    }
}

/// A word id or a sequence id, which is None if it is negative.
impl Item for i32 {
    #[inline(always)]
    fn object(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        if self < 0 { Ok(py.None().into_bound(py)) } else { i64::from(self).object(py) }
    }
}

/// A span, as a tuple. The caller holds a [`CollectorPause`].
impl Item for [i64; 2] {
    #[inline(always)]
    fn object(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        let [start, end] = self;
        let of_length = SPANS.get(end.wrapping_sub(start) as usize);
        shared(py, of_length.and_then(|slots| slots.get(start as usize)), || {
            let tuple = (start.object(py)?, end.object(py)?).into_pyobject(py)?;
            // SAFETY: a tuple of ints is part of no cycle, so the collector need not know of it.
            unsafe { ffi::PyObject_GC_UnTrack(tuple.as_ptr().cast()) };
            Ok(tuple.into_any())
        })
    }
}

#[inline]
pub fn from_ids<'py>(py: Python<'py>, ids: &[Id]) -> PyResult<Bound<'py, PyList>> {
    padded(py, ids, 0, [0, 0])
}

/// `[fill] * before + values + [fill] * after`
#[inline(always)]
pub fn padded<'py, T: Item>(
    py: Python<'py>,
    values: &[T],
    fill: T,
    [before, after]: [usize; 2],
) -> PyResult<Bound<'py, PyList>> {
    let length = values.len().saturating_add(before).saturating_add(after);
    // SAFETY: the list is new and has `length` empty places, which it can be freed with. Each takes
    // one new reference before Python code can see the list.
    unsafe {
        let list = Bound::from_owned_ptr_or_err(py, ffi::PyList_New(length as isize))?;
        let items = (*list.as_ptr().cast::<ffi::PyListObject>()).ob_item;
        for (index, value) in (before..).zip(values) {
            items.add(index).write(value.object(py)?.into_ptr());
        }
        for index in (0..before).chain(length - after..length) {
            items.add(index).write(fill.object(py)?.into_ptr());
        }
        Ok(list.cast_into_unchecked())
    }
}

/// `[fill] * before + [value] * count + [fill] * after`
pub fn repeated<'py>(
    py: Python<'py>,
    value: i64,
    count: usize,
    fill: i64,
    around: [usize; 2],
) -> PyResult<Bound<'py, PyList>> {
    if around == [0, 0] {
        // CPython adds all the references in one step.
        return Ok(PyList::new(py, [value])?.as_sequence().repeat(count)?.cast_into()?);
    }
    padded(py, &vec![value; count], fill, around)
}

/// Keeps the cycle collector off while it lives. That would walk through every new list again and
/// again.
pub struct CollectorPause<'py> {
    was_on: bool,
    _gil: Python<'py>,
}

impl<'py> CollectorPause<'py> {
    pub fn new(py: Python<'py>) -> Self {
        // SAFETY: we hold the GIL.
        CollectorPause { was_on: unsafe { ffi::PyGC_Disable() } != 0, _gil: py }
    }
}

impl Drop for CollectorPause<'_> {
    fn drop(&mut self) {
        if self.was_on {
            // SAFETY: we hold the GIL.
            unsafe { ffi::PyGC_Enable() };
        }
    }
}
