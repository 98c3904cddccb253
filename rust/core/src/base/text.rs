//! Text in the form its owner stores it, so that conversion to UTF-8 happens in small blocks on
//! the worker threads.

use std::ops::Range;

use super::transcode;

#[derive(Clone, Copy, Debug)]
pub enum Text<'a> {
    Utf8(&'a str),
    /// UTF-8 that may be broken in places.
    Bytes(&'a [u8]),
    Latin1(&'a [u8]),
    /// Code points below 0x10000. Here and in `Ucs4`, a pair of surrogates counts as the character
    /// it spells and a lone one as U+FFFD, as in tiktoken.
    Ucs2(&'a [u16]),
    Ucs4(&'a [u32]),
}

impl<'a> Text<'a> {
    /// The length in stored units, which all positions in a `Text` count.
    #[inline(always)]
    pub fn len(self) -> usize {
        match self {
            Text::Utf8(text) => text.len(),
            Text::Bytes(units) | Text::Latin1(units) => units.len(),
            Text::Ucs2(units) => units.len(),
            Text::Ucs4(units) => units.len(),
        }
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn slice(self, range: Range<usize>) -> Text<'a> {
        match self {
            Text::Utf8(text) => Text::Utf8(&text[range]),
            Text::Bytes(units) => Text::Bytes(&units[range]),
            Text::Latin1(units) => Text::Latin1(&units[range]),
            Text::Ucs2(units) => Text::Ucs2(&units[range]),
            Text::Ucs4(units) => Text::Ucs4(&units[range]),
        }
    }

    /// The character that starts at position `at`, or U+FFFD if none does.
    #[inline]
    pub fn char_at(self, at: usize) -> char {
        match self {
            Text::Utf8(text) => first_char(&text.as_bytes()[at..]),
            Text::Bytes(bytes) => first_char(&bytes[at..]),
            Text::Latin1(units) => Some(char::from(units[at])),
            Text::Ucs2(units) => char::from_u32(units[at].into()),
            Text::Ucs4(units) => char::from_u32(units[at]),
        }
        .unwrap_or(char::REPLACEMENT_CHARACTER)
    }

    /// The characters on both sides of position `at`, if it lies between two well-formed ones.
    #[inline(always)]
    pub fn chars_around(self, at: usize) -> Option<(char, char)> {
        let before = at.checked_sub(1)?;
        match self {
            Text::Utf8(text) => {
                let (left, right) = text.split_at_checked(at)?;
                left.chars().next_back().zip(right.chars().next())
            }
            Text::Bytes(bytes) => {
                let (left, right) = bytes.split_at_checked(at)?;
                match (left.last(), right.first()) {
                    (Some(&left @ ..0x80), Some(&right @ ..0x80)) => {
                        Some((left.into(), right.into()))
                    }
                    _ => last_char(left).zip(first_char(right)),
                }
            }
            Text::Latin1(units) => {
                Some((char::from(*units.get(before)?), char::from(*units.get(at)?)))
            }
            Text::Ucs2(units) => char::from_u32((*units.get(before)?).into())
                .zip(char::from_u32((*units.get(at)?).into())),
            Text::Ucs4(units) => {
                char::from_u32(*units.get(before)?).zip(char::from_u32(*units.get(at)?))
            }
        }
    }

    /// The text as UTF-8, converted into `buffer` if need be. Only `Bytes` can come out broken.
    #[inline]
    pub fn to_utf8<'b>(self, buffer: &'b mut Vec<u8>) -> &'b [u8]
    where
        'a: 'b,
    {
        let length = match self {
            Text::Utf8(text) => return text.as_bytes(),
            Text::Bytes(bytes) => return bytes,
            Text::Latin1(units) if units.is_ascii() => return units,
            Text::Latin1(units) => transcode::to_utf8(units, buffer),
            Text::Ucs2(units) => transcode::to_utf8(units, buffer),
            Text::Ucs4(units) => transcode::to_utf8(units, buffer),
        };
        &buffer[..length]
    }
}

/// The character that `bytes` start with, if it is well-formed.
#[inline(always)]
pub fn first_char(bytes: &[u8]) -> Option<char> {
    let low = |byte: u8| u32::from(byte & 0x3f);
    let (point, least) = match *bytes {
        [a @ 0..0x80, ..] => return Some(a.into()),
        [a @ 0xc0..0xe0, b @ 0x80..0xc0, ..] => (low(a) << 6 | low(b), 0x80),
        [a @ 0xe0..0xf0, b @ 0x80..0xc0, c @ 0x80..0xc0, ..] => {
            (low(a & 0xf) << 12 | low(b) << 6 | low(c), 0x800)
        }
        [a @ 0xf0..0xf8, b @ 0x80..0xc0, c @ 0x80..0xc0, d @ 0x80..0xc0, ..] => {
            (low(a & 0x7) << 18 | low(b) << 12 | low(c) << 6 | low(d), 0x1_0000)
        }
        _ => return None,
    };
    char::from_u32(point).filter(|_| point >= least)
}

/// The character that `bytes` end with, if it is well-formed.
pub fn last_char(bytes: &[u8]) -> Option<char> {
    let chunk = bytes[bytes.len().saturating_sub(4)..].utf8_chunks().last()?;
    chunk.valid().chars().next_back().filter(|_| chunk.invalid().is_empty())
}

/// The length in bytes of the characters at the start of `text` for which `holds` is true.
pub fn leading(text: &[u8], holds: impl Fn(char) -> bool) -> usize {
    let mut length = 0;
    while let Some(c) = first_char(&text[length..]).filter(|&c| holds(c)) {
        length += c.len_utf8();
    }
    length
}

/// Like [`leading`], at the end.
pub fn trailing(text: &[u8], holds: impl Fn(char) -> bool) -> usize {
    let mut length = 0;
    while let Some(c) = last_char(&text[..text.len() - length]).filter(|&c| holds(c)) {
        length += c.len_utf8();
    }
    length
}
