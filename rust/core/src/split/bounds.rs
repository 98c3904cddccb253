//! Word boundaries as one bit a byte.

use std::ops::Range;

use fearless_simd::{prelude::*, u32x8};

use crate::base::bits::ones;

/// The bytes of text that one mask is about.
pub const STRIDE: usize = 64;

/// Zero bytes that follow the text in a buffer, so that whole strides can be read at its end.
pub const PADDING: usize = 2 * STRIDE + 3;

/// Bit `i` is set if a word starts at byte `i`, or the text ends there.
#[derive(Clone, Default)]
pub struct Bounds {
    pub(crate) masks: Vec<u64>,
    /// Bit `i` is set if byte `i` is in a word that a split dropped, as BERT drops whitespace.
    /// Empty if nothing is dropped, and else as long as `masks`.
    pub(crate) dropped: Vec<u64>,
}

/// The places of the set bits of each byte value.
static PLACES: [[u32; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut value = 0;
    while value < 256 {
        let (mut rest, mut count) = (value as u8, 0);
        while rest != 0 {
            table[value][count] = rest.trailing_zeros();
            rest &= rest - 1;
            count += 1;
        }
        value += 1;
    }
    table
};

impl Bounds {
    /// Makes a text of `length` bytes one word. An empty stride follows, for looking ahead.
    #[inline]
    pub fn reset(&mut self, length: usize) {
        self.masks.clear();
        self.dropped.clear();
        let end = |stride| u64::from(stride == length / STRIDE) << (length % STRIDE);
        let edges = |stride| u64::from(stride == 0) | end(stride);
        self.masks.extend((0..length / STRIDE + 2).map(edges));
    }

    #[inline]
    pub fn set(&mut self, at: usize) {
        self.masks[at / STRIDE] |= 1 << (at % STRIDE);
    }

    pub fn get(&self, at: usize) -> bool {
        self.masks.get(at / STRIDE).is_some_and(|bits| bits >> (at % STRIDE) & 1 == 1)
    }

    /// Adds the boundaries of `other` within a text of `length` bytes.
    #[inline(always)]
    pub fn add(&mut self, other: &Bounds, length: usize) {
        self.masks.iter_mut().zip(&other.masks).for_each(|(bits, more)| *bits |= more);
        self.clear_after(length);
    }

    /// Forgets the boundaries that were found in the padding.
    pub(super) fn clear_after(&mut self, length: usize) {
        self.masks[length / STRIDE] &= u64::MAX >> (STRIDE - 1 - length % STRIDE);
        self.masks[length / STRIDE + 1] = 0;
    }

    /// The masks of dropped bytes, one for each stride. Their bits past the text mean nothing.
    pub(super) fn dropped_mut(&mut self) -> &mut [u64] {
        self.dropped.resize(self.masks.len(), 0);
        &mut self.dropped
    }

    pub(super) fn drop_bytes(&mut self, range: Range<usize>) {
        let dropped = self.dropped_mut();
        masks_of(range).for_each(|(stride, bytes)| dropped[stride] |= bytes);
    }

    pub fn is_dropped(&self, at: usize) -> bool {
        self.dropped.get(at / STRIDE).is_some_and(|bits| bits >> (at % STRIDE) & 1 == 1)
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.masks
            .iter()
            .enumerate()
            .flat_map(|(index, &bits)| ones(bits).map(move |at| index * STRIDE + at))
    }

    /// Writes the same as [`Bounds::iter`] gives to the start of `buffer`, without a branch a word.
    #[inline(always)]
    pub fn list<'a, S: Simd>(&self, simd: S, buffer: &'a mut Vec<u32>) -> &'a [u32] {
        let (mut count, mut base) = (0, u32x8::splat(simd, 0));
        for bits in &self.masks[..self.masks.len() - 1] {
            if buffer.len() < count + STRIDE {
                buffer.resize(2 * count + STRIDE, 0);
            }
            let room = &mut buffer[count..count + STRIDE];
            let mut used = 0;
            for byte in bits.to_le_bytes() {
                let places = u32x8::from_slice(simd, &PLACES[usize::from(byte)]) + base;
                places.store_slice(&mut room[used..used + 8]);
                used += byte.count_ones() as usize;
                base += 8;
            }
            count += used;
        }
        &buffer[..count]
    }
}

/// The strides that `range` reaches into, each with the mask of its bytes: `62..65` gives
/// `(0, 0b11 << 62)` and `(1, 0b1)`.
pub(super) fn masks_of(range: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    (range.start / STRIDE..range.end.div_ceil(STRIDE)).map(move |stride| {
        let below = |at: usize| (1u128 << at.saturating_sub(stride * STRIDE).min(STRIDE)) - 1;
        (stride, (below(range.end) & !below(range.start)) as u64)
    })
}
