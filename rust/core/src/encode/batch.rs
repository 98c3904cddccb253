//! Rows of tokens in flat arrays.

use std::borrow::Cow;

use super::rows::Rows;
use crate::model::Id;
use crate::pipeline::Span;
use crate::runtime::{SharedVec, Slot};

/// The word id and the sequence id of a token that comes from no text, such as a template's.
pub const NO_INDEX: i32 = -1;

/// Row `i` is `ids[offsets[i]..offsets[i + 1]]`. The other columns are laid out like `ids`, and are
/// empty unless the call's [`Detail`](super::Detail) asks for them.
#[derive(Default)]
pub struct Batch {
    pub ids: Vec<Id>,
    pub offsets: Vec<usize>,
    pub type_ids: Vec<u32>,
    /// 0 for a token of the first text, and 1 for one of the second.
    pub sequence_ids: Vec<i32>,
    /// Spans and word ids count from the start of the token's own text.
    pub spans: Vec<Span>,
    pub word_ids: Vec<i32>,
    /// For each row, the index of its input. Empty if each input has one row.
    pub sources: Vec<usize>,
}

/// Joins the rows of blocks into one batch. Blocks reserve their places in order, and fill them on
/// any thread.
pub(super) struct Joiner {
    ids: SharedVec<Id>,
    offsets: SharedVec<usize>,
    spans: SharedVec<Span>,
    word_ids: SharedVec<i32>,
}

/// How much earlier blocks have read of a document that they left open.
#[derive(Clone, Copy, Default)]
pub(super) struct OpenDocument {
    length: u32,
    words: i32,
}

/// Where one block goes.
pub(super) struct Place<'a> {
    ids: Slot<'a, Id>,
    offsets: Slot<'a, usize>,
    spans: Slot<'a, Span>,
    word_ids: Slot<'a, i32>,
    continues: OpenDocument,
}

impl Joiner {
    pub fn with_capacity(rows: usize, ids: usize, traced: bool) -> Self {
        let (offsets, traced_ids) =
            (SharedVec::with_capacity(rows + 1), if traced { ids } else { 0 });
        offsets.reserve(1).fill(&[0]);
        Joiner {
            ids: SharedVec::with_capacity(ids),
            offsets,
            spans: SharedVec::with_capacity(traced_ids),
            word_ids: SharedVec::with_capacity(traced_ids),
        }
    }

    pub fn reserve(&self, rows: &Rows, open: &mut OpenDocument) -> Place<'_> {
        let place = Place {
            ids: self.ids.reserve(rows.ids().len()),
            offsets: self.offsets.reserve(rows.ends.len()),
            spans: self.spans.reserve(rows.trace.spans.len()),
            word_ids: self.word_ids.reserve(rows.trace.word_ids.len()),
            continues: *open,
        };
        if !rows.ends.is_empty() {
            *open = OpenDocument::default();
        }
        // The words of a document that has ended must not count for the next.
        if rows.trace.open_length > 0 {
            open.length += rows.trace.open_length;
            open.words += rows.trace.words_begun;
        }
        place
    }

    pub fn finish(self) -> Batch {
        let mut ids = self.ids.into_vec();
        ids.shrink_to_fit();
        Batch {
            ids,
            offsets: self.offsets.into_vec(),
            spans: self.spans.into_vec(),
            word_ids: self.word_ids.into_vec(),
            ..Batch::default()
        }
    }
}

impl Place<'_> {
    /// A block counts from its own start, which may lie inside a document.
    pub fn fill(self, rows: &Rows) {
        let (start, OpenDocument { length, words }) = (self.ids.start(), self.continues);
        self.ids.fill(rows.ids());
        self.offsets.fill(&rows.ends.iter().map(|end| start + end).collect::<Vec<_>>());
        let continued = if length == 0 { 0 } else { *rows.ends.first().unwrap_or(&usize::MAX) };
        let trace = &rows.trace;
        self.spans.fill(&shifted(&trace.spans, continued, |span| span.map(|at| at + length)));
        self.word_ids.fill(&shifted(&trace.word_ids, continued, |word| word + words));
    }
}

/// `values`, with `shift` applied to the first `count`.
fn shifted<T: Copy>(values: &[T], count: usize, shift: impl Fn(T) -> T) -> Cow<'_, [T]> {
    let mut values = Cow::Borrowed(values);
    if count > 0 {
        values.to_mut().iter_mut().take(count).for_each(|value| *value = shift(*value));
    }
    values
}
