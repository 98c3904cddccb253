//! Reads the ids in a list straight from its `int` objects, which needs no call into CPython and
//! so can be done on any thread.
#![allow(unsafe_code)]

use std::slice;

use once_cell::race::OnceBox;
use pairloom_core::base::prefetch::prefetch_address;
use pairloom_core::model::Id;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyList;

/// Ints lie scattered in memory, so each is asked for this many items before it is read.
const AHEAD: usize = 64;

/// The start of an `int` that has at least one digit.
#[repr(C)]
struct IntObject {
    base: ffi::PyObject,
    /// The sign and the number of digits, in a code that depends on the version of Python.
    shape: usize,
    /// Of 30 bits, so every id has just one.
    lowest_digit: u32,
}

/// What this interpreter's ids look like.
pub struct Layout {
    /// There is only one zero, and it may have no digit.
    zero: *mut ffi::PyObject,
    /// Those of a positive number of one digit: one of the small shared ones, and any other.
    shapes: [usize; 2],
}

// SAFETY: `zero` is only compared.
unsafe impl Send for Layout {}
// SAFETY: as for `Send`.
unsafe impl Sync for Layout {}

impl Layout {
    /// `None` in a build of Python whose digits have 15 bits.
    pub fn of(py: Python<'_>) -> Option<&'static Self> {
        static LAYOUT: OnceBox<Option<Layout>> = OnceBox::new();
        let layout = LAYOUT.get_or_init(|| {
            let [Ok(zero), Ok(small), Ok(large)] =
                [0, 1, 1_u32 << 29].map(|number| number.into_pyobject(py));
            let [small, large] = [&small, &large].map(|int| int.as_ptr().cast::<IntObject>());
            // SAFETY: both are live ints, and the digits of `large` take four bytes in any build.
            let (shapes, digit) =
                unsafe { ([(*small).shape, (*large).shape], (*large).lowest_digit) };
            Box::new((digit == 1 << 29).then_some(Layout { zero: zero.as_ptr(), shapes }))
        });
        layout.as_ref()
    }

    /// # Safety
    /// While the result lives, this thread keeps the GIL and runs no Python code.
    pub unsafe fn items<'a>(&'a self, list: &'a Bound<'_, PyList>) -> Items<'a> {
        // SAFETY: a list that is not empty has an array of its length, which stays as it is.
        let objects = unsafe {
            let first = (*list.as_ptr().cast::<ffi::PyListObject>()).ob_item;
            if list.is_empty() { &[] } else { slice::from_raw_parts(first, list.len()) }
        };
        Items { objects, layout: self }
    }
}

/// The items of a list that does not change.
pub struct Items<'a> {
    objects: &'a [*mut ffi::PyObject],
    layout: &'a Layout,
}

// SAFETY: the objects are only read, and by the contract of `Layout::items` nothing frees them.
unsafe impl Sync for Items<'_> {}

impl Items<'_> {
    /// Appends the items to `ids` if all are plain `int`s from 0 to 2³⁰ − 1; else changes nothing.
    pub fn read(&self, ids: &mut Vec<Id>) -> bool {
        let (start, &Layout { zero, shapes }, mut are_ids) = (ids.len(), self.layout, true);
        ids.extend(self.objects.iter().enumerate().map(|(index, &object)| {
            prefetch_address(*self.objects.get(index + AHEAD).unwrap_or(&object));
            let int = object.cast::<IntObject>();
            // SAFETY: the object is live. Its shape is read only if it is an int, and its digit only
            // if it has one. None of the three ever changes in an int.
            unsafe {
                if ffi::PyLong_CheckExact(object) != 0 && shapes.contains(&(*int).shape) {
                    return (*int).lowest_digit;
                }
            }
            are_ids &= object == zero;
            0
        }));
        if !are_ids {
            ids.truncate(start);
        }
        are_ids
    }
}

/// [`Items::read`] on this thread.
pub fn read_ids(list: &Bound<'_, PyList>, ids: &mut Vec<Id>) -> bool {
    // SAFETY: reading runs no Python code.
    Layout::of(list.py()).is_some_and(|layout| unsafe { layout.items(list) }.read(ids))
}
