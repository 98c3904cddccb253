//! Decodes many rows on all threads while the caller keeps the GIL, which holds their lists still.
//! The helpers read ids and decode them, and the caller makes each text a `str` meanwhile.
#![allow(unsafe_code)]

use std::ops::Range;

use pairloom_core::decode::Decoder;
use pairloom_core::model::{Id, Model};
use pairloom_core::runtime::gather;
use pyo3::prelude::*;
use pyo3::types::PyList;

use super::ints::{Items, Layout};
use super::text::decode_utf8;

/// A thread takes rows of about this many ids at once.
const BLOCK_IDS: usize = 8 << 10;

pub enum Row<'a, 'py> {
    Ids(&'a [Id]),
    List(&'a Bound<'py, PyList>),
    /// Left to the caller.
    Other,
}

impl Row<'_, '_> {
    fn len(&self) -> usize {
        match self {
            Row::Ids(ids) => ids.len(),
            Row::List(list) => list.len(),
            Row::Other => 0,
        }
    }
}

/// A [`Row`] that any thread may read.
enum SharedRow<'a> {
    Ids(&'a [Id]),
    Items(Items<'a>),
    Unreadable,
}

/// The texts of a block's rows.
#[derive(Default)]
struct Texts {
    bytes: Vec<u8>,
    /// Each row's place in `bytes`, unless it failed.
    places: Vec<Option<Range<usize>>>,
    ids: Vec<Id>,
}

impl Texts {
    fn push(&mut self, model: &Model, row: &SharedRow, skip_special: bool) -> Option<Range<usize>> {
        let Texts { bytes, ids: buffer, .. } = self;
        buffer.clear();
        let ids = match row {
            SharedRow::Ids(ids) => ids,
            SharedRow::Items(items) if items.read(buffer) => &buffer[..],
            SharedRow::Items(_) | SharedRow::Unreadable => return None,
        };
        let (start, mut decoder) = (bytes.len(), Decoder::new(skip_special));
        decoder.decode(model, ids, bytes).and_then(|()| decoder.finish(model, bytes)).ok()?;
        Some(start..bytes.len())
    }
}

/// The text of each row, or `None` for one that holds anything but known ids as plain `int`s.
pub fn texts_of<'py>(
    py: Python<'py>,
    model: &Model,
    rows: &[Row<'_, 'py>],
    skip_special: bool,
    threads: Option<usize>,
) -> Vec<Option<Bound<'py, PyAny>>> {
    let (blocks, layout) = (runs_of(rows, BLOCK_IDS), Layout::of(py));
    let shared = Vec::from_iter(rows.iter().map(|row| match (row, layout) {
        (Row::Ids(ids), _) => SharedRow::Ids(ids),
        // SAFETY: the rest of this function calls Python only to make a `str`. That cannot start the
        // collector, and the "replace" handler is built in.
        (Row::List(list), Some(layout)) => SharedRow::Items(unsafe { layout.items(list) }),
        (Row::List(_), None) | (Row::Other, _) => SharedRow::Unreadable,
    }));
    let decode_block = |number: usize, texts: &mut Texts| {
        texts.bytes.clear();
        texts.places.clear();
        for row in &shared[blocks[number].clone()] {
            let place = texts.push(model, row, skip_special);
            texts.places.push(place);
        }
    };
    let mut strings = vec![None; rows.len()];
    Decoder::prepare(model);
    gather(blocks.len(), threads, decode_block, |number, texts| {
        for (string, place) in strings[blocks[number].clone()].iter_mut().zip(&texts.places) {
            let make = |place| decode_utf8(py, &texts.bytes[place], c"replace").ok();
            *string = place.clone().and_then(make);
        }
    });
    strings
}

/// Divides `rows` into runs of about `size` ids, in which each row counts for one more.
pub fn runs_of(rows: &[Row], size: usize) -> Vec<Range<usize>> {
    let (mut runs, mut start, mut filled) = (Vec::new(), 0, 0);
    for (end, row) in (1..).zip(rows) {
        filled += row.len() + 1;
        if filled >= size || end == rows.len() {
            runs.push(start..end);
            (start, filled) = (end, 0);
        }
    }
    runs
}
