//! The normalizers that rewrite each character on its own, run from a table of their results.

use fearless_simd::{Level, dispatch, prelude::*, u8x32};
use once_cell::race::OnceBox;
use unicode_categories::UnicodeCategories;
use unicode_normalization_alignments::UnicodeNormalization;
use unicode_normalization_alignments::char::{canonical_combining_class, is_combining_mark};

use crate::base::byte_level::BYTE_CHARS;
use crate::base::text::first_char;
use crate::pipeline::stretch::{Buffer, Stretch};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CharMap {
    /// One character at a time, so a final sigma is no special case.
    Lowercase,
    /// Removes combining marks.
    StripAccents,
    /// Removes control characters, and makes a space of each kind of line end and invisible space.
    Nmt,
    /// Each byte becomes its printable character, such as `Ġ` for a space.
    ByteLevel,
    Bert(BertOptions),
}

/// BERT's steps, in the order in which they run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BertOptions {
    /// Removes control characters, and makes a space of all whitespace.
    pub clean_text: bool,
    /// Puts a space on both sides of each Han character.
    pub handle_chinese_chars: bool,
    /// NFD, without the non-spacing marks.
    pub strip_accents: bool,
    pub lowercase: bool,
}

/// What a character becomes.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Image {
    bytes: [u8; 14],
    length: u8,
    /// It holds a mark that NFD might have to move past a neighbouring one.
    may_move: bool,
}

/// Filled 64 neighbouring characters at a time, when a text first has one of them.
type Table = Vec<OnceBox<[Image; 64]>>;

const STEP: usize = 32;

impl CharMap {
    /// The definition: what `c` becomes.
    pub fn image(self, c: char) -> String {
        match self {
            CharMap::Lowercase => c.to_lowercase().collect(),
            CharMap::StripAccents if is_combining_mark(c) => String::new(),
            CharMap::StripAccents => c.into(),
            CharMap::Nmt => match c as u32 {
                0x01..=0x08 | 0x0b | 0x0e..=0x1f | 0x7f | 0x8f | 0x9f => String::new(),
                0x09 | 0x0a | 0x0c | 0x0d | 0x1680 | 0x200b..=0x200f => " ".into(),
                0x2028 | 0x2029 | 0x2581 | 0xfeff | 0xfffd => " ".into(),
                _ => c.into(),
            },
            CharMap::ByteLevel => {
                c.to_string().bytes().map(|byte| BYTE_CHARS[usize::from(byte)]).collect()
            }
            CharMap::Bert(options) => options.image(c),
        }
    }

    fn table(self) -> &'static Table {
        static TABLES: [OnceBox<Table>; 20] = [const { OnceBox::new() }; 20];
        let number = match self {
            CharMap::Lowercase => 16,
            CharMap::StripAccents => 17,
            CharMap::Nmt => 18,
            CharMap::ByteLevel => 19,
            CharMap::Bert(BertOptions {
                clean_text,
                handle_chinese_chars,
                strip_accents,
                lowercase,
            }) => {
                let flags = [clean_text, handle_chinese_chars, strip_accents, lowercase];
                flags.into_iter().fold(0, |number, flag| 2 * number + usize::from(flag))
            }
        };
        let rows = char::MAX as usize / 64 + 1;
        TABLES[number].get_or_init(|| Box::new((0..rows).map(|_| OnceBox::new()).collect()))
    }

    #[cold]
    fn row(self, number: u32) -> Box<[Image; 64]> {
        let decomposes = matches!(self, CharMap::Bert(options) if options.strip_accents);
        Box::new(std::array::from_fn(|column| {
            let text = char::from_u32(number * 64 + column as u32)
                .map(|c| self.image(c))
                .unwrap_or_default();
            let may_move = decomposes && text.chars().any(|c| canonical_combining_class(c) != 0);
            let mut bytes = [0; 14];
            bytes[..text.len()].copy_from_slice(text.as_bytes());
            Image { bytes, length: text.len() as u8, may_move }
        }))
    }

    /// Writes the image of each character to `output`; broken bytes stay as they are. Returns false
    /// if there was a mark that NFD might have had to move.
    pub fn rewrite(self, text: Stretch, output: &mut Buffer) -> bool {
        output.clear();
        dispatch!(Level::new(), simd => self.rewrite_with(simd, text, output))
    }

    #[inline(always)]
    fn rewrite_with<S: Simd>(self, simd: S, text: Stretch, output: &mut Buffer) -> bool {
        // From here to `~`, every map leaves a character as it is or lowers its case.
        let first_plain = if self == CharMap::ByteLevel { b'!' } else { b' ' };
        let lowers =
            matches!(self, CharMap::Lowercase | CharMap::Bert(BertOptions { lowercase: true, .. }));
        let case_step = u8x32::splat(simd, if lowers { b'a' - b'A' } else { 0 });
        let (table, is_traced) = (self.table(), !text.origins.is_empty());
        let Buffer { bytes: written, origins } = output;
        let (mut at, mut length, mut may_move) = (0, 0, false);
        while at < text.bytes.len() {
            if written.len() < length + STEP {
                written.resize(length + STEP + (text.bytes.len() - at) * 9 / 8, 0);
            }
            if let Some(step) = text.bytes[at..].first_chunk::<STEP>()
                && (first_plain..=b'~').contains(&step[0])
                && step[1].is_ascii()
            {
                // Convert a whole step, and keep it up to the first byte that needs the table.
                let bytes = u8x32::from_slice(simd, step);
                let is_capital = (bytes - b'A').simd_le(b'Z' - b'A');
                is_capital
                    .select(bytes + case_step, bytes)
                    .store_slice(&mut written[length..length + STEP]);
                let is_plain = (bytes - first_plain).simd_le(b'~' - first_plain);
                let plain = is_plain.to_bitmask().trailing_ones() as usize;
                debug_assert!((1..=STEP).contains(&plain));
                if is_traced {
                    origins.extend_from_slice(&text.origins[at..at + plain]);
                }
                (at, length) = (at + plain, length + plain);
                continue;
            }
            let taken = match first_char(&text.bytes[at..]) {
                Some(c) => {
                    let row = table[c as usize / 64].get_or_init(|| self.row(c as u32 / 64));
                    let image = &row[c as usize % 64];
                    written[length..length + image.bytes.len()].copy_from_slice(&image.bytes);
                    length += usize::from(image.length);
                    may_move |= image.may_move;
                    c.len_utf8()
                }
                None => {
                    written[length] = text.bytes[at];
                    length += 1;
                    1
                }
            };
            if let Some(origin) = text.origin(at..at + taken) {
                origins.resize(length, origin);
            }
            at += taken;
        }
        written.truncate(length);
        !may_move
    }

    /// The characters beside a cut between `left` and `right`, once both are rewritten.
    pub fn across_cut(self, left: char, right: char) -> Option<(char, char)> {
        let (left, right) =
            (self.image(left).chars().next_back()?, self.image(right).chars().next()?);
        [left, right].iter().all(|&c| canonical_combining_class(c) == 0).then_some((left, right))
    }
}

impl BertOptions {
    fn image(self, c: char) -> String {
        let is_han = matches!(
            c as u32,
            0x3400..=0x4dbf | 0x4e00..=0x9fff | 0xf900..=0xfaff | 0x2_0000..=0x2_a6df
                | 0x2_a700..=0x2_b81f | 0x2_b920..=0x2_ceaf | 0x2_f800..=0x2_fa1f
        );
        let mut text = match c {
            '\t' | '\n' | '\r' if self.clean_text => " ".into(),
            _ if self.clean_text && (c == '\u{fffd}' || c.is_other()) => String::new(),
            _ if self.clean_text && c.is_whitespace() => " ".into(),
            _ if self.handle_chinese_chars && is_han => format!(" {c} "),
            _ => c.to_string(),
        };
        if self.strip_accents {
            text = text.nfd().map(|(c, _)| c).filter(|c| !c.is_mark_nonspacing()).collect();
        }
        if self.lowercase {
            text = text.chars().flat_map(char::to_lowercase).collect();
        }
        text
    }
}

#[test]
fn the_table_and_the_vectors_give_each_character_its_image() {
    let everything = BertOptions {
        clean_text: true,
        handle_chinese_chars: true,
        strip_accents: true,
        lowercase: true,
    };
    let text: String = ('\0'..'\u{30000}').chain(('\0'..='\x7f').rev()).collect();
    for map in [
        CharMap::Lowercase,
        CharMap::StripAccents,
        CharMap::Nmt,
        CharMap::ByteLevel,
        CharMap::Bert(everything),
    ] {
        let mut output = Buffer::default();
        map.rewrite(Stretch::untraced(text.as_bytes()), &mut output);
        let expected: String = text.chars().map(|c| map.image(c)).collect();
        assert!(output.bytes == expected.as_bytes(), "{map:?}");
    }
}
