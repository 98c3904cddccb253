//! A few kilobytes of normalized text from one or many documents, and the words in it.

use fearless_simd::{Level, dispatch};

use super::seams::Seams;
use super::stretch::{Buffer, Stretch};
use super::words::{Mark, PORTION, Words};
use crate::split::{Bounds, Classes, PADDING, Split, classify_all};
use crate::{Error, Result, Watch};

/// The longest text with no place to cut it, so that a position in a page fits 32 bits.
pub const UNCUT_LIMIT: usize = 1 << 31;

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
    starts: Vec<u32>,
    /// Only used where a split dropped text.
    end_bits: Bounds,
    ends: Vec<u32>,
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

    /// Adds a stretch that no word leaves, after `prefix` unless it starts with that already.
    #[inline(always)]
    pub(super) fn push_stretch(&mut self, stretch: Stretch, prefix: Option<&[u8]>) {
        self.stretch_starts.push(self.text.bytes.len() as u32);
        if let Some(prefix) = prefix.filter(|prefix| !stretch.bytes.starts_with(prefix)) {
            self.text.push_from(prefix, stretch.origin_of_char(0));
        }
        self.text.push(stretch);
    }

    /// [`Page::push_stretch`] of each of these words of a padded `text`, with a space as the prefix.
    pub(super) fn push_after_spaces(&mut self, text: Stretch, starts: &[u32], ends: &[u32]) {
        const STEP: usize = 32;
        let (Buffer { bytes, origins }, Some((first, last))) =
            (&mut self.text, starts.first().zip(ends.last()))
        else {
            return;
        };
        let mut length = bytes.len();
        bytes.resize(length + (last - first) as usize + starts.len() + STEP, 0);
        self.stretch_starts.extend(starts.iter().zip(ends).map(|(&start, &end)| {
            let (start, end, new_start) = (start as usize, end as usize, length);
            bytes[length] = b' ';
            length += usize::from(text.bytes[start] != b' ');
            if let Some(first_char) = text.origin_of_char(start) {
                origins.resize(length, first_char);
                origins.extend_from_slice(&text.origins[start..end]);
            }
            // A copy of fixed size is one instruction, and the next word overwrites the excess.
            bytes[length..length + STEP].copy_from_slice(&text.bytes[start..start + STEP]);
            if end - start > STEP {
                bytes[length..length + (end - start)].copy_from_slice(&text.bytes[start..end]);
            }
            length += end - start;
            new_start as u32
        }));
        bytes.truncate(length);
    }

    #[inline(always)]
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
        if !splits.is_empty() {
            let mended = self.unchecked.then(|| mend(&text.bytes, &self.stretch_starts)).flatten();
            let valid = mended.as_deref().unwrap_or(&text.bytes);
            classify_all(level, valid, classes);
            splits.iter().try_for_each(|split| split.refine(valid, classes, bounds, watch))?;
        }
        let seams = seams.filter(|seams| !seams.need_whole_words || length < PORTION);
        let (starts, ends) = dispatch!(level, simd => {
            self.seams.masks.clear();
            let has_wide_chars = || classes.iter().any(|block| block.wide != 0);
            if let Some(seams) = seams && (seams.everywhere || has_wide_chars()) {
                seams.find(simd, &text.bytes, bounds, &mut self.seams);
                bounds.add(&self.seams, length);
            }
            if bounds.dropped.is_empty() {
                let edges = bounds.list(simd, &mut self.starts);
                (&edges[..edges.len() - 1], &edges[1..])
            } else {
                keep_undropped(bounds, &mut self.end_bits, length);
                (bounds.list(simd, &mut self.starts), self.end_bits.list(simd, &mut self.ends))
            }
        });
        let (text, marks, seams) = (text.as_stretch(), &self.marks[..], &self.seams);
        Ok(Words { text, starts, ends, marks, start_bits: bounds, words_before: 0, seams })
    }
}

/// Leaves in `bounds` the starts of the words that were not dropped, and puts their ends in `ends`.
#[inline(always)]
fn keep_undropped(bounds: &mut Bounds, ends: &mut Bounds, length: usize) {
    ends.masks.clear();
    let mut kept_before = 0;
    ends.masks.extend(bounds.masks.iter_mut().zip(&bounds.dropped).map(|(edges, dropped)| {
        let ends = *edges & (!dropped << 1 | kept_before >> 63);
        (*edges, kept_before) = (*edges & !dropped, !dropped);
        ends
    }));
    bounds.masks[length / 64] &= !(1 << (length % 64));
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
