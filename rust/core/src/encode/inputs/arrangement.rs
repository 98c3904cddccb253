//! What goes into a batch of model inputs, and how it is arranged in rows.

use std::ops::Range;

use crate::Text;

/// One text for each input, or two.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    /// With `are_pairs`, each first text is followed by its second.
    pub texts: &'a [Text<'a>],
    pub are_pairs: bool,
    /// If the caller has split the texts into words: `texts` holds those, and text `i` is the words
    /// `word_offsets[i]..word_offsets[i + 1]`.
    pub word_offsets: Option<&'a [usize]>,
}

impl<'a> Inputs<'a> {
    pub fn single(texts: &'a [Text<'a>]) -> Self {
        Inputs { texts, are_pairs: false, word_offsets: None }
    }

    pub(super) fn texts_per_input(&self) -> usize {
        1 + usize::from(self.are_pairs)
    }

    pub(super) fn len(&self) -> usize {
        let texts = self.word_offsets.map_or(self.texts.len(), |offsets| offsets.len() - 1);
        texts / self.texts_per_input()
    }

    /// Where text number `text` stands in `texts`.
    pub(super) fn range_of(&self, text: usize) -> Range<usize> {
        self.word_offsets.map_or(text..text + 1, |offsets| offsets[text]..offsets[text + 1])
    }
}

/// How inputs that are longer than `max_length` become rows, and which columns the rows have.
#[derive(Clone, Copy, Debug, Default)]
pub struct Arrangement {
    pub truncation: Truncation,
    /// The end of a text that is cut off.
    pub side: Side,
    /// Keeps what is cut off as further rows, each repeating this many tokens of the one before.
    pub stride: Option<usize>,
    pub detail: Detail,
}

/// Which text of a pair gives up tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Truncation {
    #[default]
    LongestFirst,
    OnlyFirst,
    OnlySecond,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Side {
    Left,
    #[default]
    Right,
}

/// The columns of a batch. Each level includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    #[default]
    Ids,
    /// Type ids and sequence ids.
    Types,
    /// Word ids, and the spans as the template trims them.
    Spans,
}
