//! Lists of many ids, filled on all threads. Only the thread with the GIL may count references, so
//! it adds all that each `int` will need beforehand, and the helpers only write pointers.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::Mutex;
use std::{mem, slice};

use pairloom_core::model::{ID_LIMIT, Id};
use pairloom_core::runtime::{broadcast, join, lock};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyList;

use super::lists::{CollectorPause, Item, existing_int};

/// A thread fills this many lists at once.
const LISTS_AT_ONCE: usize = 32;

/// The empty places of a new list, and the ids that go there.
struct Unfilled<'a> {
    places: &'a mut [*mut ffi::PyObject],
    ids: &'a [Id],
}

// SAFETY: the pointers are only written, never followed.
unsafe impl Send for Unfilled<'_> {}

/// A list for each of the `rows` of `ids`. `None` if an id is past the limit.
pub fn lists_of_ids<'py>(
    py: Python<'py>,
    ids: &[Id],
    rows: &[Range<usize>],
    _: &CollectorPause,
) -> PyResult<Option<Vec<Bound<'py, PyList>>>> {
    let empty_list = |row: &Range<usize>| {
        // SAFETY: this returns a new list or sets an error. A list can be freed with empty places,
        // and Python does not see it, since the collector is paused.
        unsafe {
            let list = Bound::from_owned_ptr_or_err(py, ffi::PyList_New(row.len() as isize))?;
            Ok(list.cast_into_unchecked())
        }
    };
    let (lists, (ids, uses)) = join(
        || rows.iter().map(empty_list).collect::<PyResult<Vec<_>>>(),
        || {
            // NumPy writes without the GIL, and each id that is stored must be one that was counted.
            let own = Vec::from_iter(rows.iter().map(|row| &ids[row.clone()])).concat();
            let uses = count(&own);
            (own, uses)
        },
    );
    let (lists, Some(uses)) = (lists?, uses) else { return Ok(None) };
    for (id, &uses) in (0..).zip(&uses).filter(|(_, uses)| **uses > 0) {
        let int = Id::object(id, py)?;
        (0..uses).for_each(|_| mem::forget(int.clone()));
    }
    let mut rest = &ids[..];
    let filled = lists.iter().zip(rows).filter(|(_, row)| !row.is_empty());
    let mut unfilled = Vec::from_iter(filled.map(|(list, row)| Unfilled {
        // SAFETY: the list has this many places, and nothing else refers to it.
        places: unsafe {
            slice::from_raw_parts_mut(
                (*list.as_ptr().cast::<ffi::PyListObject>()).ob_item,
                row.len(),
            )
        },
        ids: rest.split_off(..row.len()).expect("the copy holds every row"),
    }));
    let blocks = Mutex::new(unfilled.chunks_mut(LISTS_AT_ONCE));
    broadcast(None, |_| {
        for Unfilled { places, ids } in std::iter::from_fn(|| lock(&blocks).next()).flatten() {
            places.iter_mut().zip(*ids).for_each(|(place, &id)| *place = existing_int(id));
        }
    });
    Ok(Some(lists))
}

/// How often each id occurs.
fn count(ids: &[Id]) -> Option<Vec<u32>> {
    let highest = ids.iter().fold(0, |highest, &id| id.max(highest)) as usize;
    if highest > ID_LIMIT || ids.len() > u32::MAX as usize {
        return None;
    }
    let mut uses = vec![0; highest + 1];
    ids.iter().for_each(|&id| uses[id as usize] += 1);
    Some(uses)
}
