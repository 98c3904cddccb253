//! Text on its way through the pipeline, with the place in the caller's text that each byte came
//! from, if the caller wants spans.

use std::ops::Range;

use crate::Text;

/// `[start, end)` in the units of the caller's text.
pub type Span = [u32; 2];

#[derive(Clone, Copy)]
pub struct Stretch<'a> {
    pub bytes: &'a [u8],
    /// One for each byte, or none at all.
    pub origins: &'a [Span],
}

impl<'a> Stretch<'a> {
    pub fn untraced(bytes: &'a [u8]) -> Self {
        Stretch { bytes, origins: &[] }
    }

    #[inline]
    pub fn slice(self, range: Range<usize>) -> Self {
        Stretch {
            bytes: &self.bytes[range.clone()],
            origins: self.origins.get(range).unwrap_or(&[]),
        }
    }

    /// Where `range` came from; `None` if untraced. An empty range stands before its position.
    #[inline]
    pub fn origin(self, range: Range<usize>) -> Option<Span> {
        let at_end = || self.origins.last().map(|span| span[1]);
        let start = self.origins.get(range.start).map(|span| span[0]).or_else(at_end)?;
        Some([start, if range.is_empty() { start } else { self.origins[range.end - 1][1] }])
    }

    /// Where the whole character that holds the byte `at` came from; `None` if untraced.
    #[inline]
    pub fn origin_of_char(self, at: usize) -> Option<Span> {
        self.origins.get(at)?;
        let continues = |byte: &&u8| **byte & 0xc0 == 0x80;
        let before = self.bytes[..=at].iter().rev().take(at.min(3)).take_while(continues).count();
        let after = self.bytes[at + 1..].iter().take(3).take_while(continues).count();
        self.origin(at - before..at + 1 + after)
    }

    /// False if the first byte is known to come from anywhere but the start of the caller's text.
    pub fn starts_document(self) -> bool {
        self.origins.first().is_none_or(|span| span[0] == 0)
    }
}

#[derive(Default)]
pub struct Buffer {
    pub bytes: Vec<u8>,
    pub origins: Vec<Span>,
}

impl Buffer {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.origins.clear();
    }

    pub fn as_stretch(&self) -> Stretch<'_> {
        Stretch { bytes: &self.bytes, origins: &self.origins }
    }

    #[inline]
    pub fn push(&mut self, stretch: Stretch) {
        self.bytes.extend_from_slice(stretch.bytes);
        if !stretch.origins.is_empty() {
            self.origins.extend_from_slice(stretch.origins);
        }
    }

    /// Adds bytes that all come from one place.
    #[inline]
    pub fn push_from(&mut self, bytes: &[u8], origin: Option<Span>) {
        self.bytes.extend_from_slice(bytes);
        if let Some(origin) = origin {
            self.origins.resize(self.bytes.len(), origin);
        }
    }
}

/// The origins of `utf8`, which is `text` converted; `text` starts at `offset` in its document.
pub fn trace(text: Text, utf8: &[u8], offset: usize, origins: &mut Vec<Span>) {
    origins.clear();
    let mut at = offset as u32;
    if matches!(text, Text::Bytes(_)) || text.len() == utf8.len() {
        return origins.extend((at..at + utf8.len() as u32).map(|at| [at, at + 1]));
    }
    let mut span = [at, at];
    origins.extend(utf8.iter().map(|&byte| {
        if byte & 0xc0 != 0x80 {
            let units = match text {
                Text::Utf8(_) => byte.leading_ones().max(1),
                Text::Ucs2(_) if byte >= 0xf0 => 2,
                Text::Ucs4(units) if byte >= 0xf0 && units[at as usize - offset] < 0x10000 => 2,
                _ => 1,
            };
            span = [at, at + units];
            at += units;
        }
        span
    }));
}
