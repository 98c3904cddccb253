//! Places inside a word that no token of a vocabulary spans. No merge can cross such a seam, so the
//! fragments between seams encode one by one, and unlike long words they are short enough to cache.
//! If no token has an `e` before a space, for example, `the loom` is `the` and ` loom`.

use fearless_simd::{prelude::*, u8x64};

use crate::base::bits::ones;
use crate::split::Bounds;

/// What tokens do with two bytes side by side.
const NEVER_JOINED: u8 = 0;
/// Tokens join them only as the ends of two whole three-byte characters.
const JOINED_IN_WIDE_PAIRS: u8 = 1;
const JOINED: u8 = 2;

const WIDE_PAIR_BITS: u32 = 19;

pub struct Seams {
    /// If not, only the seams between three-byte characters are known.
    pub(super) everywhere: bool,
    /// Whether the model may have to see the rest of a fragment's word. A text is then never cut at a
    /// seam, and a page of more than one portion has none.
    pub(super) need_whole_words: bool,
    byte_pairs: Box<[u8; 1 << 16]>,
    /// A filter of the pairs of three-byte characters in tokens; a false hit only loses a seam.
    wide_pairs: Box<[u64; 1 << (WIDE_PAIR_BITS - 6)]>,
}

impl Seams {
    /// With `keep_chars`, no seam lies inside a character.
    pub fn new<'a>(tokens: impl Iterator<Item = &'a [u8]>, keep_chars: bool) -> Self {
        let mut seams = Seams {
            everywhere: true,
            need_whole_words: false,
            byte_pairs: bytemuck::zeroed_box(),
            wide_pairs: bytemuck::zeroed_box(),
        };
        for token in tokens {
            for at in 1..token.len() {
                let around = at.checked_sub(3).and_then(|start| token[start..].first_chunk::<6>());
                let level = match around {
                    Some(&[a, b, c, d, e, f]) if a >> 4 == 0xe && d >> 4 == 0xe => {
                        let bit = wide_pair_bit(u64::from_le_bytes([a, b, c, d, e, f, 0, 0]));
                        seams.wide_pairs[bit / 64] |= 1 << (bit % 64);
                        JOINED_IN_WIDE_PAIRS
                    }
                    _ => JOINED,
                };
                let known = &mut seams.byte_pairs[byte_pair(token[at - 1], token[at])];
                *known = level.max(*known);
            }
        }
        if keep_chars {
            seams.byte_pairs[byte_pair(0, 0x80)..byte_pair(0, 0xc0)].fill(JOINED);
        }
        seams
    }

    /// For short words, which gain from no other seams. This is quicker to make and to search.
    pub fn between_wide_chars<'a>(tokens: impl Iterator<Item = &'a [u8]>) -> Self {
        Seams { everywhere: false, ..Seams::new(tokens.filter(|token| !token.is_ascii()), false) }
    }

    pub fn within_whole_words(self) -> Self {
        Seams { need_whole_words: true, ..self }
    }

    pub fn lies_between(&self, left: u8, right: u8) -> bool {
        debug_assert!(self.everywhere);
        self.byte_pairs[byte_pair(left, right)] == NEVER_JOINED
    }

    /// Sets `found` to the seams in a padded text, leaving out the boundaries in `words`.
    #[inline(always)]
    pub fn find<S: Simd>(&self, simd: S, text: &[u8], words: &Bounds, found: &mut Bounds) {
        found.masks.clear();
        found.masks.resize(words.masks.len(), 0);
        let (mut wide_before, mut carry) = (0, 0);
        for (start, (words, seams)) in
            (0..).step_by(64).zip(words.masks.iter().zip(&mut found.masks))
        {
            let bytes: &[u8; 65] = text[start..].first_chunk().expect("the text is padded");
            let wide = (u8x64::from_slice(simd, &bytes[..64]) & 0xf0).simd_eq(0xe0).to_bitmask();
            let between_wide = wide & (wide << 3 | wide_before >> 61) & !words;
            wide_before = wide;
            if between_wide != 0 {
                *seams = between_wide & !self.joined_wide_pairs(text, start, between_wide);
            }
            if self.everywhere {
                let mut levels = [0; 64];
                for at in 0..64 {
                    levels[at] = self.byte_pairs[byte_pair(bytes[at], bytes[at + 1])];
                }
                let after = u8x64::from_slice(simd, &levels).simd_eq(NEVER_JOINED).to_bitmask();
                *seams |= (after << 1 | carry) & !words;
                carry = after >> 63;
            }
        }
    }

    /// Those of `places` that a token may span. Bit `i` is the place before byte `start + i`, which
    /// lies between two three-byte characters.
    #[inline(always)]
    fn joined_wide_pairs(&self, text: &[u8], start: usize, places: u64) -> u64 {
        // The window starts one character sooner, except at the start of the text.
        let lead = start.min(3);
        let window: &[u8; 64 + 8] = text[start - lead..].first_chunk().expect("the text is padded");
        let mut joined = 0;
        for at in ones(places >> (3 - lead)) {
            let pair = u64::from_le_bytes(*window[at % 64..].first_chunk().expect("8 bytes fit"));
            let bit = wide_pair_bit(pair);
            let is_known = self.wide_pairs[bit / 64] >> (bit % 64) & 1;
            let level = self.byte_pairs[usize::from((pair >> 16) as u16)];
            joined |= (is_known | u64::from(level / JOINED)) << at;
        }
        joined << (3 - lead)
    }
}

#[inline(always)]
fn byte_pair(left: u8, right: u8) -> usize {
    usize::from(u16::from_le_bytes([left, right]))
}

/// Of the two characters in the six lowest bytes.
#[inline(always)]
fn wide_pair_bit(pair: u64) -> usize {
    (pair.wrapping_mul(0x9e37_79b9_7f4b << 16) >> (64 - WIDE_PAIR_BITS)) as usize
}
