//! A few kilobytes of normalized text from one or many documents, and the words in it.

use fearless_simd::{Level, dispatch};

use super::Seams;
use super::stretch::{Buffer, Span, Stretch};
use crate::Id;
use crate::split::{Bounds, Classes, PADDING, Split, classify_all};
use crate::{Error, Result, Watch};

/// The longest text with no place to cut it, so that a position in a page fits 32 bits.
pub const UNCUT_LIMIT: usize = 1 << 31;

/// More words than a page has, unless its text could not be cut.
const PORTION: usize = 1 << 16;

/// Something that stands between words.
#[derive(Clone, Copy, Debug)]
pub enum Mark {
    DocumentStart,
    DocumentEnd,
    Token(Id, Span),
}

#[derive(Default)]
pub struct Page {
    pub(super) text: Buffer,
    /// Whether any of the text may be broken UTF-8.
    pub(super) unchecked: bool,
    stretch_starts: Vec<u32>,
    marks: Vec<(u32, Mark)>,
    classes: Vec<Classes>,
    bounds: Bounds,
    seams: Bounds,
    edges: Vec<u32>,
}

/// The words of a page, or a portion of them.
#[derive(Clone, Copy)]
pub struct Words<'a> {
    /// At least 16 bytes of padding follow the last word.
    pub text: Stretch<'a>,
    /// Word `i` is `edges[i]..edges[i + 1]`.
    pub edges: &'a [u32],
    /// In order, each with its position in the text, which is one of the edges.
    pub marks: &'a [(u32, Mark)],
    bounds: &'a Bounds,
    seams: &'a Bounds,
}

impl Page {
    pub(super) fn clear(&mut self) {
        self.text.clear();
        self.stretch_starts.clear();
        self.marks.clear();
        self.unchecked = false;
    }

    /// Bytes of text, with a share for marks so that empty documents fill a page too.
    pub(super) fn fill(&self) -> usize {
        self.text.bytes.len() + self.marks.len()
    }

    pub(super) fn capacity(&self) -> usize {
        self.text.bytes.capacity() + self.marks.capacity()
    }

    #[inline]
    pub(super) fn mark(&mut self, mark: Mark) {
        self.marks.push((self.text.bytes.len() as u32, mark));
    }

    #[inline]
    pub(super) fn start_stretch(&mut self) {
        self.stretch_starts.push(self.text.bytes.len() as u32);
    }

    pub(super) fn split(
        &mut self,
        splits: &[Split],
        seams: Option<&Seams>,
        watch: &Watch,
    ) -> Result<Words<'_>> {
        let Page { text, bounds, classes, .. } = self;
        let (level, length) = (Level::new(), text.bytes.len());
        if length > UNCUT_LIMIT {
            return Err(Error::past_limit(
                "the length of a text with no place to cut it",
                UNCUT_LIMIT,
            ));
        }
        bounds.reset(length);
        self.stretch_starts.iter().for_each(|&start| bounds.set(start as usize));
        text.bytes.extend_from_slice(&[0; PADDING]);
        if !splits.is_empty() || seams.is_some() {
            let mended = self.unchecked.then(|| mend(&text.bytes, &self.stretch_starts)).flatten();
            let valid = mended.as_deref().unwrap_or(&text.bytes);
            classify_all(level, valid, classes);
            splits.iter().try_for_each(|split| split.refine(valid, classes, bounds, watch))?;
        }
        let edges = dispatch!(level, simd => {
            self.seams.blocks.clear();
            if let Some(seams) = seams && (splits.is_empty() || classes.iter().any(|block| block.wide != 0)) {
                seams.find(&text.bytes, classes, bounds, splits.is_empty(), &mut self.seams);
                bounds.add(&self.seams, length);
            }
            bounds.list(simd, &mut self.edges)
        });
        Ok(Words { text: text.as_stretch(), edges, marks: &self.marks, bounds, seams: &self.seams })
    }
}

/// A copy in which each byte that is not part of a character is a control character: no letter,
/// digit or space. `None` if there is no such byte. A character never spans two stretches.
fn mend(padded: &[u8], stretch_starts: &[u32]) -> Option<Vec<u8>> {
    let parts_no_char =
        |text: &str| stretch_starts.iter().all(|&start| text.is_char_boundary(start as usize));
    if simdutf8::basic::from_utf8(padded).is_ok_and(parts_no_char) {
        return None;
    }
    let mut mended = Vec::with_capacity(padded.len());
    for end in stretch_starts.iter().map(|&start| start as usize).chain([padded.len()]) {
        for chunk in padded[mended.len()..end].utf8_chunks() {
            mended.extend_from_slice(chunk.valid().as_bytes());
            mended.resize(mended.len() + chunk.invalid().len(), 1);
        }
    }
    Some(mended)
}

impl<'a> Words<'a> {
    pub fn len(&self) -> usize {
        self.edges.len() - 1
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> &'a [u8] {
        &self.text.bytes[self.edges[index] as usize..self.edges[index + 1] as usize]
    }

    /// These words a bounded number at a time, which bounds the memory that is spent on each word
    /// and the time between checks for Ctrl-C. There is at least one portion.
    #[inline(always)]
    pub(super) fn portions(self) -> impl Iterator<Item = Words<'a>> {
        let mut rest = Some(self);
        std::iter::from_fn(move || {
            let all = rest.take()?;
            if all.len() <= PORTION {
                return Some(all);
            }
            let before = all.marks.partition_point(|&(at, _)| at < all.edges[PORTION]);
            rest = Some(Words { edges: &all.edges[PORTION..], marks: &all.marks[before..], ..all });
            Some(Words { edges: &all.edges[..=PORTION], marks: &all.marks[..before], ..all })
        })
    }

    /// Whether this is only a piece of a word, cut at a seam.
    pub fn is_piece(&self, index: usize) -> bool {
        self.edges[index..index + 2].iter().any(|&at| self.seams.get(at as usize))
    }

    /// Each mark with the number of words before it.
    #[inline(always)]
    pub fn marks_by_word(&self) -> impl Iterator<Item = (usize, Mark)> + 'a {
        let (blocks, start) = (&self.bounds.blocks, self.edges[0]);
        let before_in_block =
            |at: u32| (blocks[at as usize / 64] & ((1 << (at % 64)) - 1)).count_ones() as usize;
        let (mut block, mut before_block, before_start) =
            (start as usize / 64, 0, before_in_block(start));
        self.marks.iter().map(move |&(at, mark)| {
            while block < at as usize / 64 {
                before_block += blocks[block].count_ones() as usize;
                block += 1;
            }
            (before_block + before_in_block(at) - before_start, mark)
        })
    }
}
