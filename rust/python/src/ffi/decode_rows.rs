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

/// A thread takes rows of about this [`Row::cost`] at once.
const BLOCK_COST: usize = 16 << 10;
const COST_OF_A_STR: usize = 32;

pub enum Row<'a, 'py> {
    Ids(&'a [Id]),
    List(&'a Bound<'py, PyList>),
    /// Left to the caller.
    Other,
}

impl Row<'_, '_> {
    /// The work of decoding it, counted in ids.
    pub fn cost(&self) -> usize {
        match self {
            Row::Ids(ids) => COST_OF_A_STR + ids.len(),
            Row::List(list) => COST_OF_A_STR + list.len(),
            Row::Other => COST_OF_A_STR,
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
    let (blocks, layout) = (blocks_of(rows), Layout::of(py));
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

fn blocks_of(rows: &[Row]) -> Vec<Range<usize>> {
    let (mut blocks, mut start, mut cost) = (Vec::new(), 0, 0);
    for (end, row) in (1..).zip(rows) {
        cost += row.cost();
        if cost >= BLOCK_COST || end == rows.len() {
            blocks.push(start..end);
            (start, cost) = (end, 0);
        }
    }
    blocks
}
