//! The half of reading that any thread can do: check a block's text and find its documents.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*, u8x64};
use memchr::memchr_iter;

use super::file_range::{Field, Layout};
use super::json_record::Fields;
use super::reading::Reading;
use super::segment::Segment;
use super::stream::UTF8_MARK;
use crate::base::bits::ones;
use crate::error::quoted;
use crate::{Part, Result, Text};

/// Holds either segments of files, which are still to be divided, or rows, which are documents.
#[derive(Default)]
pub struct FileBlock {
    /// Never shortened, so that it is zeroed only once.
    pub(super) bytes: Vec<u8>,
    pub(super) used: usize,
    pub(super) segments: Vec<Segment>,
    rows: Vec<Row>,
    fields: Fields,
}

/// A document, or a part of one, that starts where the row before it ends.
struct Row {
    length: usize,
    /// The position in its file where the next row starts.
    next: u64,
    opens: bool,
    closes: bool,
}

/// A record of JSON Lines whose text has been extracted.
struct Record {
    segment: usize,
    /// The end of its line in the segment.
    end: usize,
    text: Range<usize>,
}

/// Where a part lies in its stream.
#[derive(Clone, Copy)]
pub(super) struct Position {
    /// That of its text, unless the text was taken out of a record.
    pub text: Option<u64>,
    /// Where the next part starts.
    pub next: u64,
}

impl FileBlock {
    pub(super) fn clear(&mut self) {
        self.used = 0;
        self.segments.clear();
        self.rows.clear();
    }

    pub(super) fn is_empty(&self) -> bool {
        self.segments.is_empty() && self.rows.is_empty()
    }

    /// Counts each row too, or empty ones would never fill a block.
    pub(super) fn size(&self) -> usize {
        self.used + self.rows.len() * size_of::<Row>()
    }

    pub(super) fn make_room(&mut self, count: usize) {
        self.bytes.resize(self.bytes.len().max(self.used + count), 0);
    }

    pub(super) fn append(&mut self, bytes: &[u8]) {
        self.make_room(bytes.len());
        self.bytes[self.used..][..bytes.len()].copy_from_slice(bytes);
        self.used += bytes.len();
    }

    pub(super) fn push_row(&mut self, text: &[u8], next: u64, opens: bool, closes: bool) {
        self.append(text);
        self.rows.push(Row { length: text.len(), next, opens, closes });
    }

    pub(super) fn parts(&mut self, reading: &Reading) -> Result<Vec<Part<'_>>> {
        let lines: usize = (self.segments.iter())
            .filter(|segment| matches!(segment.file_range.layout, Layout::Lines))
            .map(|segment| segment.line_ends)
            .sum();
        let mut parts = Vec::with_capacity(self.rows.len() + self.segments.len() + lines);
        self.for_each_part(reading, |part, _| parts.push(part))?;
        Ok(parts)
    }

    pub(super) fn for_each_part<'b>(
        &'b mut self,
        reading: &Reading,
        mut found: impl FnMut(Part<'b>, Position),
    ) -> Result<()> {
        let FileBlock { bytes, segments, rows, fields, .. } = self;
        let mut rest = &bytes[..];
        for &Row { length, next, opens, closes } in rows.iter() {
            let text;
            (text, rest) = rest.split_at(length);
            found(Part { text: Text::Bytes(text), opens, closes }, Position { text: None, next });
        }
        fields.clear();
        let (mut texts, mut records) = (Vec::with_capacity(segments.len()), Vec::new());
        for (index, segment) in segments.iter().enumerate() {
            let bytes = &bytes[segment.range.clone()];
            texts.push(segment.checked_text(bytes, reading.stray_marker)?);
            let Layout::JsonLines(field) = &segment.file_range.layout else { continue };
            let mut start = 0;
            for end in memchr_iter(b'\n', bytes).map(|at| at + 1).chain([bytes.len()]) {
                let keep = |text| records.push(Record { segment: index, end, text });
                extract(&bytes[start..end], field, reading, fields, keep)
                    .map_err(|fault| segment.fault(&bytes[..start], &fault))?;
                start = end;
            }
        }
        let (fields, mut records) = (fields.text(), records.into_iter().peekable());
        for (index, (segment, text)) in segments.iter().zip(texts).enumerate() {
            while let Some(record) = records.next_if(|record| record.segment == index) {
                let next = segment.position + record.end as u64;
                let text = &fields[record.text];
                let kept = text.get(..segment.file_range.kept(text.as_bytes(), next).len());
                found(Part::whole(Text::Utf8(kept.unwrap_or(text))), Position { text: None, next });
            }
            divide(segment, text, &mut found);
        }
        Ok(())
    }
}

/// Extracts the text of a line's record. Where files were joined, a byte order mark may precede a
/// record, and one may follow another directly.
fn extract(
    line: &[u8],
    field: &Field,
    reading: &Reading,
    fields: &mut Fields,
    mut keep: impl FnMut(Range<usize>),
) -> std::result::Result<(), String> {
    let line = line.trim_ascii_end();
    let mut rest = line;
    loop {
        rest = rest.strip_prefix(UTF8_MARK).unwrap_or(rest);
        if rest.is_empty() {
            return Ok(());
        }
        let value = fields.object(&mut rest, &field.name);
        let ends_well = matches!(rest, [] | [b'{', ..]) || rest.starts_with(UTF8_MARK);
        let Some(value) = value.filter(|_| ends_well) else {
            return Err(format!(
                "not JSON Lines, which has one whole JSON object a line (column {} of {}). For \
                 other JSON or for CSV, say so with `format`; plain text takes no `field`",
                line.len() - rest.len() + 1,
                quoted(line)
            ));
        };
        value.text(line, field, reading)?.map(&mut keep);
    }
}

/// The documents in a segment of a text file.
fn divide<'b>(segment: &Segment, text: &'b str, found: &mut impl FnMut(Part<'b>, Position)) {
    let mut emit = |start: usize, end: usize, next: usize| {
        let (opens, closes) = (start > 0 || segment.opens, segment.closes || next < text.len());
        let part = Part { text: Text::Utf8(&text[start..end]), opens, closes };
        let in_stream = |at: usize| segment.position + at as u64;
        found(part, Position { text: Some(in_stream(start)), next: in_stream(next) });
    };
    // Where files were joined, the mark of the second starts a document.
    let past_mark = |start: usize| {
        let is_marked = text.as_bytes()[start..].starts_with(UTF8_MARK);
        if is_marked && (start > 0 || segment.opens) { start + UTF8_MARK.len() } else { start }
    };
    let mut emit_unless_empty = |start: usize, end: usize, next: usize| {
        let start = past_mark(start).min(end);
        if start < end || (next == text.len() && !segment.closes) {
            emit(start, end, next);
        }
    };
    let mut start = 0;
    match &segment.file_range.layout {
        Layout::Whole => emit(0, text.len(), text.len()),
        Layout::Lines => {
            for_each_line_end(text.as_bytes(), |end| {
                emit_unless_empty(start, end, end);
                start = end;
            });
            emit_unless_empty(start, text.len(), text.len());
        }
        Layout::Separated(separator) => {
            for between in separator.matches(text.as_bytes()) {
                emit_unless_empty(start, between.start, between.end);
                start = between.end;
            }
            emit_unless_empty(start, text.len(), text.len());
        }
        Layout::JsonLines(_) | Layout::Json(_) | Layout::Csv(..) => {}
    }
}

/// Calls `found` with the position after each LF. Lines are short, so one `memchr` for each would
/// be mostly its start and its unpredictable end; this compares 64 bytes at a time instead.
#[inline(always)]
fn for_each_line_end(bytes: &[u8], mut found: impl FnMut(usize)) {
    let (steps, rest) = bytes.as_chunks::<64>();
    dispatch!(Level::new(), simd => {
        for (index, step) in steps.iter().enumerate() {
            let line_feeds = u8x64::from_slice(simd, step).simd_eq(b'\n').to_bitmask();
            ones(line_feeds).for_each(|at| found(index * 64 + at + 1));
        }
    });
    memchr_iter(b'\n', rest).for_each(|at| found(steps.len() * 64 + at + 1));
}
