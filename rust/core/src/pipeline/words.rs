//! The words of a page, as the encoder and the word counts take them.

use std::ops::Range;

use super::stretch::{Span, Stretch};
use crate::split::Bounds;
use crate::{Id, Result};

/// More words than a page has, unless its text could not be cut.
pub const PORTION: usize = 1 << 16;

/// Something that stands between words.
#[derive(Clone, Copy, Debug)]
pub enum Mark {
    DocumentStart,
    DocumentEnd,
    Token(Id, Span),
}

/// The words of a page, or a portion of them.
#[derive(Clone, Copy)]
pub struct Words<'a> {
    /// At least 16 bytes of padding follow the last word.
    pub(super) text: Stretch<'a>,
    /// Word `i` is `starts[i]..ends[i]`. Text that a split dropped lies between the words.
    pub(super) starts: &'a [u32],
    pub(super) ends: &'a [u32],
    /// In order, each with its position in the text, which is never inside a word.
    pub marks: &'a [(u32, Mark)],
    /// `starts` of the whole page as bits, and how many of them belong to earlier portions.
    pub(super) start_bits: &'a Bounds,
    pub(super) words_before: usize,
    pub(super) seams: &'a Bounds,
}

impl<'a> Words<'a> {
    pub fn len(&self) -> usize {
        self.starts.len()
    }

    pub fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> &'a [u8] {
        &self.text.bytes[self.starts[index] as usize..self.ends[index] as usize]
    }

    /// At least the length of the words `from..to` together.
    #[inline(always)]
    pub fn bytes_between(&self, from: usize, to: usize) -> usize {
        if from == to { 0 } else { (self.ends[to - 1] - self.starts[from]) as usize }
    }

    /// Where each byte of a word stands in the caller's text. The page must be traced.
    #[inline(always)]
    pub fn origins(&self, index: usize) -> &'a [Span] {
        &self.text.origins[self.starts[index] as usize..self.ends[index] as usize]
    }

    /// Whether this goes on with the word before it, from which a seam parts it.
    #[inline(always)]
    pub fn starts_at_seam(&self, index: usize) -> bool {
        self.seams.get(self.starts[index] as usize)
    }

    /// Whether this is only a fragment of a word, with a seam on one side or both.
    pub fn is_fragment(&self, index: usize) -> bool {
        self.starts_at_seam(index) || self.seams.get(self.ends[index] as usize)
    }

    /// The word that holds this fragment, and the indices of all its fragments in this portion.
    pub fn whole_word(&self, index: usize) -> (&'a [u8], Range<usize>) {
        let starts_word = |&index: &usize| !self.starts_at_seam(index);
        let first = (0..=index).rfind(starts_word).unwrap_or(0);
        let end = (index + 1..self.len()).find(starts_word).unwrap_or(self.len());
        (&self.text.bytes[self.starts[first] as usize..self.ends[end - 1] as usize], first..end)
    }

    /// Each mark with the number of words before it.
    #[inline(always)]
    pub fn marks_by_word(&self) -> impl Iterator<Item = (usize, Mark)> + 'a {
        let masks = &self.start_bits.masks;
        let in_mask_before =
            |at: u32| (masks[at as usize / 64] & ((1 << (at % 64)) - 1)).count_ones() as usize;
        let start = if self.words_before == 0 { 0 } else { self.starts[0] };
        let (mut mask, mut in_earlier_masks, before_start) =
            (start as usize / 64, 0, in_mask_before(start));
        self.marks.iter().map(move |&(at, mark)| {
            while mask < at as usize / 64 {
                in_earlier_masks += masks[mask].count_ones() as usize;
                mask += 1;
            }
            (in_earlier_masks + in_mask_before(at) - before_start, mark)
        })
    }

    /// Calls `take` with a bounded number of words at a time, which bounds the memory that is spent
    /// on each word and the time between checks for Ctrl-C. There is at least one portion. Returns
    /// `false` as soon as `take` does.
    #[inline(always)]
    pub(super) fn in_portions(
        mut self,
        mut take: impl FnMut(&Words) -> Result<bool>,
    ) -> Result<bool> {
        while self.len() > PORTION {
            if !take(&self.split_off_portion())? {
                return Ok(false);
            }
        }
        take(&self)
    }

    #[cold]
    fn split_off_portion(&mut self) -> Words<'a> {
        let (starts, later_starts) = self.starts.split_at(PORTION);
        let (ends, later_ends) = self.ends.split_at(PORTION);
        let (marks, later_marks) =
            self.marks.split_at(self.marks.partition_point(|&(at, _)| at < later_starts[0]));
        let portion = Words { starts, ends, marks, ..*self };
        (self.starts, self.ends, self.marks) = (later_starts, later_ends, later_marks);
        self.words_before += PORTION;
        portion
    }
}
