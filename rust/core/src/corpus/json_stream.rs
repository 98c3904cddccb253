//! JSON records that do not keep to one line each: arrays of them, or indented objects in turn.

use std::ops::Range;
use std::sync::Arc;

use super::file_range::{Field, FileRange};
use super::json_record::{Fields, Value};
use super::reading::Reading;
use super::rows::{Rows, TakeRow};
use super::stream::{Stream, UTF8_MARK};
use super::window::Window;
use crate::error::quoted;
use crate::{Error, Result, Text};

/// The longest thing that looks broken when its end is cut off: a surrogate pair, `\ud83e\udd89`.
const LONGEST_TOKEN: usize = 12;

const MIXED: &str = "the file has records both in an array and outside one. Put each kind in a \
    file of its own";

/// What a `.json` file holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Array,
    Objects,
    Lines,
}

impl Shape {
    pub fn of(head: &[u8]) -> Shape {
        let head = head.trim_ascii_start();
        match memchr::memchr(b'\n', head).map(|end| head[..end].trim_ascii_end()) {
            _ if head.starts_with(b"[") => Shape::Array,
            Some([b'{', .., b'}']) => Shape::Lines,
            Some([b'{', ..]) => Shape::Objects,
            _ => Shape::Lines,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    OutsideArray,
    AfterBracket,
    AfterComma,
    AfterElement,
}

pub struct JsonRecords<'a> {
    window: Window<'a>,
    field: Field,
    fields: Fields,
    state: State,
    /// Then no record may stand outside them, or a file range could not tell where it starts.
    has_arrays: bool,
}

impl<'a> JsonRecords<'a> {
    pub(super) fn new(window: Window<'a>, field: Field, shape: Shape) -> Self {
        // A file range that starts within an array does so just after an element.
        let has_arrays = shape == Shape::Array;
        let is_inside = has_arrays && window.file_range.start > 0;
        let state = if is_inside { State::AfterElement } else { State::OutsideArray };
        JsonRecords { window, field, fields: Fields::default(), state, has_arrays }
    }

    /// For reading whole records with [`JsonRecords::next_record`], also those of JSON Lines.
    pub fn open(file_range: FileRange, field: Field, reading: &Reading<'a>) -> Result<Self> {
        let stream = Stream::open(&file_range, reading.transcoder, reading.watch)?;
        let shape = Shape::of(&stream.head_of_file(&file_range, reading.transcoder)?);
        Ok(Self::new(Window::new(Arc::new(file_range), stream), field, shape))
    }

    /// The next record that has the field, of whatever type, and its line within the file range.
    pub fn next_record(&mut self, reading: &Reading) -> Result<Option<(u64, &[u8])>> {
        while let Some((length, value)) = self.parse_next(reading)? {
            if let Value::Other | Value::Text(_) = value {
                return Ok(Some((self.window.line(), self.window.consume(length)?)));
            }
            self.text_of(length, value, reading)?;
        }
        Ok(None)
    }

    /// Passes over the next record, whatever it holds, and returns its place in the stream.
    pub(super) fn skip_record(&mut self, reading: &Reading) -> Result<Option<Range<u64>>> {
        let Some((length, _)) = self.parse_next(reading)? else { return Ok(None) };
        let start = self.window.position();
        self.window.consume(length).map(|_| Some(start..start + length as u64))
    }

    /// Passes over a record of `length` bytes, and returns where its text is.
    fn text_of(
        &mut self,
        length: usize,
        value: Value,
        reading: &Reading,
    ) -> Result<Option<Range<usize>>> {
        let text = value.text(&self.window.unread()[..length], &self.field, reading);
        let text = text.map_err(|fault| self.window.fault(0, &fault))?;
        self.window.consume(length).map(|_| text)
    }

    /// Moves to the next record, and returns its length and what it has in the field.
    fn parse_next(&mut self, reading: &Reading) -> Result<Option<(usize, Value)>> {
        let Some(first) = self.find_record(reading)? else { return Ok(None) };
        let is_bare = self.state != State::OutsideArray
            && (first == b'n' || (first == b'"' && !self.field.is_stated));
        loop {
            let unread = self.window.unread();
            // The "Na" of "NaN" or the "1." of "1.5" would be taken for a fault, so it has to wait.
            let may_go_on = |byte: &&u8| byte.is_ascii_alphabetic() || b"+-.".contains(byte);
            let waiting = unread.iter().rev().take(LONGEST_TOKEN).take_while(may_go_on).count();
            let known = &unread[..unread.len() - if self.window.is_last() { 0 } else { waiting }];
            let mut rest = known;
            self.fields.clear();
            let value = match is_bare {
                true => self.fields.value(&mut rest),
                false => self.fields.object(&mut rest, &self.field.name),
            };
            let length = known.len() - rest.len();
            match value {
                Some(value) => {
                    if self.state != State::OutsideArray {
                        self.state = State::AfterElement;
                    }
                    return Ok(Some((length, value)));
                }
                None if rest.len() < LONGEST_TOKEN && !self.window.is_last() => {
                    self.window.grow(reading)?;
                }
                None => return Err(self.broken(length)),
            }
        }
    }

    /// Passes over what stands between records, and returns the first byte of the next.
    fn find_record(&mut self, reading: &Reading) -> Result<Option<u8>> {
        loop {
            let unread = self.window.unread();
            let (length, state) = match (unread, self.state) {
                ([] | [0xef] | [0xef, _], _) if !self.window.is_last() => {
                    self.window.grow(reading)?;
                    continue;
                }
                ([], State::OutsideArray) => return Ok(None),
                ([], State::AfterElement) if self.window.file_range.end.is_some() => {
                    return Ok(None);
                }
                ([b' ' | b'\t' | b'\r' | b'\n', ..], state) => {
                    (unread.len() - unread.trim_ascii_start().len(), state)
                }
                (_, State::OutsideArray) if unread.starts_with(UTF8_MARK) => {
                    (UTF8_MARK.len(), State::OutsideArray)
                }
                ([b'[', ..], State::OutsideArray) if self.has_arrays => (1, State::AfterBracket),
                ([b'[', ..], State::OutsideArray) => return Err(self.window.fault(0, MIXED)),
                ([b'{', ..], State::OutsideArray) if self.has_arrays => {
                    return Err(self.window.fault(0, MIXED));
                }
                ([b']', ..], State::AfterBracket | State::AfterElement) => (1, State::OutsideArray),
                ([b',', ..], State::AfterElement) => (1, State::AfterComma),
                ([], _) | (_, State::AfterElement) => return Err(self.broken(0)),
                ([first, ..], _) => return Ok(Some(*first)),
            };
            self.window.consume(length)?;
            self.state = state;
        }
    }

    fn broken(&self, offset: usize) -> Error {
        let fault = match &self.window.unread()[offset..] {
            [] => "the JSON ends too soon, so the file is truncated".to_owned(),
            rest => format!(
                "expected JSON objects with a `field`, alone or in an array, but found {}. To read \
                 the file as it is, use `format=\"text\"`",
                quoted(rest)
            ),
        };
        self.window.fault(offset, &fault)
    }
}

impl Rows for JsonRecords<'_> {
    fn read(&mut self, reading: &Reading, take: TakeRow) -> Result<bool> {
        while let Some((length, value)) = self.parse_next(reading)? {
            let Some(text) = self.text_of(length, value, reading)? else { continue };
            let (file_range, next) = (&self.window.file_range, self.window.position());
            if !take(Text::Bytes(file_range.kept(self.fields.get(text), next)), next) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
