//! The Unicode 16 category of a character, as coarse as the grammars allow.

/// In the order of `build.rs`, which writes the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    /// Controls, format characters, private use and unassigned code points.
    Rest,
    Upper,
    Lower,
    Caseless,
    Mark,
    Number,
    Whitespace,
    /// Punctuation and symbols.
    Symbol,
}

use Category::*;

static ROWS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/category_rows"));
static ROW_NUMBERS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/category_row_numbers"));

impl Category {
    #[inline(always)]
    pub fn of(code_point: u32) -> Category {
        let row = u16::from_le_bytes(ROW_NUMBERS.as_chunks().0[code_point as usize / 64]);
        let number = ROWS[usize::from(row) * 64 + code_point as usize % 64];
        [Rest, Upper, Lower, Caseless, Mark, Number, Whitespace, Symbol][usize::from(number & 7)]
    }

    pub fn is_letter(self) -> bool {
        matches!(self, Upper | Lower | Caseless)
    }
}

/// The ranges that DeepSeek splits off.
#[inline(always)]
pub fn is_han_or_kana(code_point: u32) -> bool {
    matches!(code_point, 0x3040..=0x30ff | 0x4e00..=0x9fa5)
}
