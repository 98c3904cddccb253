//! Sorts characters into the few classes that one pattern can tell apart.
//!
//! For `'s|\p{L}+` these are the apostrophe, `s`, the other letters, and everything else.

use fearless_simd::{prelude::*, u8x64};
use regex_syntax::hir::ClassUnicode;

use crate::base::byte_level::BYTE_CHARS;
use crate::split::bounds::STRIDE;
use crate::split::char_table::CharTable;
use crate::split::simd::classes::{WINDOW, look_up_chars};

/// How the bytes of a text are read as characters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    Utf8,
    /// Each byte is the character that `ByteLevel` writes for it.
    ByteChars,
}

/// The class of the bytes of a character after its first.
pub const TRAIL: u8 = 0;
/// Stands for a first byte whose characters are of several classes.
const MIXED: u8 = u8::MAX;
/// A class and one more bit fit a byte.
pub const CLASS_LIMIT: usize = 128;

/// Bit `i` is about the pattern's `i`-th set of characters.
pub type Sets = u128;

pub struct Alphabet {
    /// For each class, the sets that hold its characters.
    pub classes: Vec<Sets>,
    /// The characters at which the class changes.
    pub range_starts: Vec<char>,
    by_char: CharTable,
    /// For each [`View`], the class of the character that starts with a byte.
    by_byte: [[u8; 256]; 2],
}

impl Alphabet {
    /// `None` if there are too many sets or classes.
    pub fn new(sets: &[ClassUnicode]) -> Option<Self> {
        let mut edges: Vec<(usize, Sets)> = vec![(0, 0)];
        for (index, set) in (0..).zip(sets) {
            let bit = Sets::checked_shl(1, index)?;
            for range in set.iter() {
                edges.extend([(range.start() as usize, bit), (range.end() as usize + 1, bit)]);
            }
        }
        edges.retain(|&(at, _)| at <= char::MAX as usize);
        edges.sort_unstable();

        let (mut classes, mut changes, mut inside) = (vec![0], Vec::new(), 0);
        for same_place in edges.chunk_by(|a, b| a.0 == b.0) {
            inside = same_place.iter().fold(inside, |inside, (_, bit)| inside ^ bit);
            let class = (1..classes.len()).find(|&class| classes[class] == inside);
            let class = class.unwrap_or(classes.len());
            if class == CLASS_LIMIT {
                return None;
            } else if class == classes.len() {
                classes.push(inside);
            }
            changes.push((same_place[0].0, class as u8));
        }
        let by_char = CharTable::new(&changes);
        let by_first_byte = std::array::from_fn(|byte| class_by_first_byte(byte, &changes));
        let by_byte = [by_first_byte, BYTE_CHARS.map(|c| by_char.get(c))];
        // A range that starts among the surrogates has its first character after them.
        let first_char = |&(at, _): &(usize, u8)| char::from_u32(at as u32).unwrap_or('\u{e000}');
        let range_starts = changes.iter().map(first_char).collect();
        Some(Alphabet { classes, range_starts, by_char, by_byte })
    }

    pub fn class_of(&self, c: char) -> usize {
        self.by_char.get(c).into()
    }

    /// The class of each byte of a stride. In plain words: at the first byte of a character `c`
    /// it is `class_of(c)`, and at the others it is [`TRAIL`].
    #[inline(always)]
    pub fn classify<S: Simd>(&self, simd: S, window: &[u8; WINDOW], view: View) -> u8x64<S> {
        let table = &self.by_byte[view as usize];
        let bytes = u8x64::from_slice(simd, &window[..STRIDE]);
        let of_ascii = look_up_bytes(&table[..128], bytes);
        let is_high = bytes.cast_signed().simd_lt(0);
        if is_high.to_bitmask() == 0 {
            return of_ascii;
        }
        let classes = is_high.select(look_up_bytes(&table[128..], bytes & 0x7f), of_ascii);
        let mixed = classes.simd_eq(MIXED);
        if mixed.to_bitmask() == 0 {
            return classes;
        }
        let mut entries = [0; STRIDE];
        look_up_chars(bytes, window, mixed.to_bitmask(), &mut entries, |row, column| {
            self.by_char.look_up(row, column)
        });
        mixed.select(u8x64::from_slice(simd, &entries), classes)
    }
}

/// `table[byte]` for each byte below 128, and anything for the others.
#[inline(always)]
pub fn look_up_bytes<S: Simd>(table: &[u8], bytes: u8x64<S>) -> u8x64<S> {
    let low = u8x64::from_slice(bytes.simd, &table[..64]);
    low.concat_swizzle_dyn(u8x64::from_slice(bytes.simd, &table[64..128]), bytes)
}

fn class_by_first_byte(byte: usize, changes: &[(usize, u8)]) -> u8 {
    let (first, count) = match byte {
        0..0x80 => (byte, 1),
        0x80..0xc0 => return TRAIL,
        0xc0..0xe0 => ((byte & 0x1f) << 6, 1 << 6),
        0xe0..0xf0 => ((byte & 0xf) << 12, 1 << 12),
        _ => ((byte & 0x7) << 18, 1 << 18),
    };
    let next = changes.partition_point(|&(at, _)| at <= first);
    let changes_within = changes.get(next).is_some_and(|&(at, _)| at < first + count);
    if changes_within { MIXED } else { changes[next - 1].1 }
}
