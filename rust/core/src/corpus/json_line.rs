//! One string out of each line of JSON Lines.
//!
//! serde_json checks the values that are passed over. Strings at the top level are unescaped here,
//! straight into a reused buffer, since they are nearly all of a corpus.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*, u8x64};
use serde::de::IgnoredAny;

use crate::error::quoted;

const STEP: usize = 64;

/// What a backslash and this byte stand for; zero if they are not an escape of one byte.
const ESCAPES: [u8; 256] = {
    let (letters, meanings) = (*b"\"\\/bfnrt", *b"\"\\/\x08\x0c\n\r\t");
    let (mut escapes, mut index) = ([0; 256], 0);
    while index < letters.len() {
        escapes[letters[index] as usize] = meanings[index];
        index += 1;
    }
    escapes
};

/// The strings extracted so far, end to end.
#[derive(Default)]
pub struct Fields {
    bytes: Vec<u8>,
    used: usize,
}

impl Fields {
    pub fn clear(&mut self) {
        self.used = 0;
    }

    pub fn text(&self) -> &str {
        simdutf8::basic::from_utf8(&self.bytes[..self.used]).expect("unescaped UTF-8 is UTF-8")
    }

    /// Appends the string under `key` in the object that is `line`, which is UTF-8, and returns
    /// where it went. Of repeated keys the last counts, as in Python.
    pub fn extract(&mut self, line: &[u8], key: &str) -> Result<Range<usize>, String> {
        // Unescaping never lengthens, but it writes a step at a time.
        self.bytes.resize(self.bytes.len().max(self.used + line.len() + STEP), 0);
        let mut rest = line;
        match self.object(&mut rest, key) {
            Some(Value::Text(range)) => Ok(range),
            Some(Value::Other) => Err(format!("the field {key:?} is not a string")),
            Some(Value::Missing) => Err(format!(
                "there is no field {key:?} in {}. Name the one with the text in the `field` option",
                quoted(line)
            )),
            None => Err(format!(
                "not JSON Lines, which has one whole JSON object a line (column {} of {})",
                line.len() - rest.len() + 1,
                quoted(line)
            )),
        }
    }

    fn object(&mut self, rest: &mut &[u8], key: &str) -> Option<Value> {
        let mut value = Value::Missing;
        eat(rest, b'{')?;
        let mut closed = eat(rest, b'}').is_some();
        while !closed {
            eat(rest, b'"')?;
            let name = self.unescape(rest)?;
            eat(rest, b':')?;
            if &self.bytes[name] != key.as_bytes() {
                skip_value(rest)?;
            } else if eat(rest, b'"').is_some() {
                let text = self.unescape(rest)?;
                self.used = text.end;
                value = Value::Text(text);
            } else {
                skip_value(rest)?;
                value = Value::Other;
            }
            closed = eat(rest, b',').is_none();
            if closed {
                eat(rest, b'}')?;
            }
        }
        rest.is_empty().then_some(value)
    }

    /// Takes a string up to and with its closing quote, and writes it after the bytes in use.
    fn unescape(&mut self, rest: &mut &[u8]) -> Option<Range<usize>> {
        let output = &mut self.bytes[self.used..];
        let length = dispatch!(Level::new(), simd => unescape(simd, rest, output))?;
        Some(self.used..self.used + length)
    }
}

enum Value {
    Missing,
    Other,
    Text(Range<usize>),
}

#[inline(always)]
fn unescape<S: Simd>(simd: S, rest: &mut &[u8], output: &mut [u8]) -> Option<usize> {
    let (mut input, mut end) = (*rest, 0);
    loop {
        // Copy a whole step, and keep it up to the first byte that needs a look.
        let step = match input.first_chunk::<STEP>() {
            Some(step) => u8x64::from_slice(simd, step),
            None => {
                let mut padded = [0; STEP];
                padded[..input.len()].copy_from_slice(input);
                u8x64::from_slice(simd, &padded)
            }
        };
        step.store_slice(&mut output[end..end + STEP]);
        let stops = (step.simd_eq(b'"') | step.simd_eq(b'\\') | step.simd_lt(0x20)).to_bitmask();
        let plain = stops.trailing_zeros() as usize;
        (input, end) = (&input[plain..], end + plain);
        if plain == STEP {
            continue;
        }
        match *input {
            [b'\\', letter, ref after @ ..] if ESCAPES[letter as usize] != 0 => {
                output[end] = ESCAPES[letter as usize];
                (input, end) = (after, end + 1);
            }
            [b'\\', b'u', ..] => {
                // Outside Latin scripts, these come in long runs.
                while let [b'\\', b'u', after @ ..] = input {
                    input = after;
                    end += escaped_char(&mut input)?.encode_utf8(&mut output[end..]).len();
                }
            }
            [b'"', ref after @ ..] => {
                *rest = after;
                return Some(end);
            }
            _ => {
                *rest = input;
                return None;
            }
        }
    }
}

/// Takes what follows `\u`. A lone surrogate counts as U+FFFD, as it does in a Python string.
#[inline(always)]
fn escaped_char(input: &mut &[u8]) -> Option<char> {
    let unit = hex_unit(input)?;
    if let Some(c) = char::from_u32(unit.into()) {
        return Some(c);
    }
    if let Some(mut after) = input.strip_prefix(b"\\u")
        && let Some(Ok(c)) = char::decode_utf16([unit, hex_unit(&mut after)?]).next()
    {
        *input = after;
        return Some(c);
    }
    Some(char::REPLACEMENT_CHARACTER)
}

#[inline(always)]
fn hex_unit(input: &mut &[u8]) -> Option<u16> {
    // A table, since digits and letters alternate unpredictably.
    const VALUES: [i8; 256] = {
        let (mut values, mut byte) = ([-1; 256], 0);
        while byte < 256 {
            if let Some(digit) = (byte as u8 as char).to_digit(16) {
                values[byte] = digit as i8;
            }
            byte += 1;
        }
        values
    };
    let digits = input.split_off(..4)?;
    let unit = digits.iter().fold(0, |unit, &byte| unit << 4 | i32::from(VALUES[byte as usize]));
    unit.try_into().ok()
}

/// Takes any whitespace, then `byte` if it is next.
fn eat(rest: &mut &[u8], byte: u8) -> Option<()> {
    while let [b' ' | b'\t' | b'\r', after @ ..] = rest {
        *rest = after;
    }
    rest.strip_prefix(&[byte]).map(|after| *rest = after)
}

fn skip_value(rest: &mut &[u8]) -> Option<()> {
    let mut values = serde_json::Deserializer::from_slice(rest).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    *rest = &rest[values.byte_offset()..];
    Some(())
}
