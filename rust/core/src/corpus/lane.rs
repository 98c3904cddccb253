//! The half of reading that goes in order: fill a block, and end it where the text can be divided.

use std::sync::Arc;

use memchr::memchr;

use super::block::FileBlock;
use super::csv::CsvRecords;
use super::division::Divider;
use super::file_range::{FileRange, Layout};
use super::json_stream::{JsonRecords, Shape};
use super::looks::refuse_other_formats;
use super::reading::{RECORD_LIMIT, Reading};
use super::rows::{RowReader, Rows};
use super::segment::{Segment, count_lines};
use super::stream::{HEAD_BYTES, Stream, read_failure};
use super::window::Window;
use crate::pipeline::Pipeline;
use crate::{Error, Result};

/// Keeps the time between checks for Ctrl-C short when files are tiny.
const FILES_PER_BLOCK: usize = 256;

/// File ranges that are opened one after another. Finding one may take some reading.
pub type FileRanges<'a> = Box<dyn Iterator<Item = Result<FileRange>> + Send + 'a>;

/// A run of inputs that one thread at a time reads, from its start to its end.
pub struct Lane<'a> {
    file_ranges: FileRanges<'a>,
    current: Option<Open<'a>>,
    reading: Reading<'a>,
    divider: Divider<'a>,
}

enum Open<'a> {
    Text(OpenFile<'a>),
    Rows(RowReader<'a>),
}

struct OpenFile<'a> {
    file_range: Arc<FileRange>,
    stream: Stream<'a>,
    /// What was read past the end of the last block.
    carried: Vec<u8>,
    /// The position, and the line within the file range, of the first byte that is in no block yet.
    position: u64,
    line: u64,
    /// How much of the document at `position` went into earlier blocks.
    document_bytes: usize,
}

impl<'a> Lane<'a> {
    /// Without a `pipeline`, a block may end anywhere in a document.
    pub fn of_files(
        file_ranges: FileRanges<'a>,
        reading: Reading<'a>,
        pipeline: Option<&'a Pipeline>,
    ) -> Self {
        let stray_marker = reading.stray_marker.unwrap_or_default().as_bytes();
        Lane { file_ranges, current: None, reading, divider: Divider { pipeline, stray_marker } }
    }

    pub fn of_rows(
        rows: Box<dyn Rows + 'a>,
        reading: Reading<'a>,
        pipeline: Option<&'a Pipeline>,
    ) -> Self {
        let lane = Self::of_files(Box::new(std::iter::empty()), reading, pipeline);
        Lane { current: Some(Open::Rows(RowReader::new(rows))), ..lane }
    }

    /// Fills `block` anew, and tells whether more may follow. The block may come out empty.
    pub fn fill(&mut self, block: &mut FileBlock) -> Result<bool> {
        block.clear();
        while block.used < self.reading.block_bytes && block.segments.len() < FILES_PER_BLOCK {
            match &mut self.current {
                None => match self.file_ranges.next() {
                    Some(file_range) => self.current = open(file_range?, &self.reading)?,
                    None => return Ok(false),
                },
                Some(Open::Text(file)) => {
                    if file.add_segment(block, self.divider, self.reading.block_bytes)? {
                        break;
                    }
                    self.current = None;
                }
                // Rows and segments do not share a block.
                Some(Open::Rows(rows)) => {
                    if block.is_empty()
                        && !rows.fill(block, &self.reading, self.divider.pipeline)?
                    {
                        self.current = None;
                    }
                    break;
                }
            }
        }
        Ok(true)
    }
}

/// `None` if the file has nothing to read.
fn open<'a>(mut file_range: FileRange, reading: &Reading<'a>) -> Result<Option<Open<'a>>> {
    let stream = Stream::open(&file_range, reading.transcoder, reading.watch)?;
    refuse_other_formats(&file_range, stream.head())?;
    let as_rows = |rows: Box<dyn Rows + 'a>| Open::Rows(RowReader::new(rows));
    match &file_range.layout {
        Layout::Json(field) => {
            let field = field.clone();
            let shape = Shape::of(&stream.head_of_file(&file_range, reading.transcoder)?);
            if shape != Shape::Lines {
                let window = Window::new(Arc::new(file_range), stream);
                return Ok(Some(as_rows(Box::new(JsonRecords::new(window, field, shape)))));
            }
            file_range.layout = Layout::JsonLines(field);
        }
        Layout::Csv(field, dialect) => {
            let (field, dialect) = (field.clone(), *dialect);
            let window = Window::new(Arc::new(file_range), stream);
            let records = CsvRecords::new(window, field, dialect, reading)?;
            return Ok(records.map(|records| as_rows(Box::new(records))));
        }
        Layout::Whole | Layout::Lines | Layout::Separated(_) | Layout::JsonLines(_) => {}
    }
    Ok(Some(Open::Text(OpenFile {
        file_range: Arc::new(file_range),
        position: stream.start,
        stream,
        carried: Vec::new(),
        line: 1,
        document_bytes: 0,
    })))
}

impl OpenFile<'_> {
    /// Adds the file's next segment to the block, and tells whether the file has more.
    fn add_segment(
        &mut self,
        block: &mut FileBlock,
        divider: Divider,
        block_bytes: usize,
    ) -> Result<bool> {
        let start = block.used;
        let mut segment = Segment {
            file_range: self.file_range.clone(),
            range: start..start,
            position: self.position,
            line: self.line,
            line_ends: 0,
            starts_file: self.file_range.start == 0 && self.position == self.stream.start,
            opens: self.document_bytes == 0,
            closes: true,
        };
        block.append(&self.carried);
        self.carried.clear();
        // A file's first segment has to show what it is, however little room the block has left.
        let (mut step, mut searched) = ((block_bytes - start).max(HEAD_BYTES.min(block_bytes)), 0);
        let has_more = loop {
            block.make_room(step);
            let room = &mut block.bytes[block.used..][..step];
            let ended = self.stream.fill(room, &mut block.used).map_err(|error| {
                let line = self.line + count_lines(&block.bytes[start..block.used]) as u64;
                read_failure(error, &self.file_range.path, line)
            })?;
            let bytes = &block.bytes[start..block.used];
            check_length(&segment, bytes, searched, self.document_bytes)?;
            if ended {
                break false;
            }
            if let Some((length, closes)) = divider.last(&self.file_range.layout, bytes, searched) {
                self.carried.extend_from_slice(&bytes[length..]);
                (block.used, segment.closes) = (start + length, closes);
                break true;
            }
            (step, searched) = (block_bytes, bytes.len());
        };
        segment.range.end = block.used;
        segment.line_ends = count_lines(&block.bytes[segment.range.clone()]);
        let length = segment.range.len();
        self.position += length as u64;
        self.line += segment.line_ends as u64;
        self.document_bytes = if segment.closes { 0 } else { self.document_bytes + length };
        block.segments.push(segment);
        Ok(has_more)
    }
}

/// The first `searched` of `bytes` have no place to end a block.
fn check_length(
    segment: &Segment,
    bytes: &[u8],
    searched: usize,
    document_bytes: usize,
) -> Result<()> {
    let line = || searched + memchr(b'\n', &bytes[searched..]).unwrap_or(bytes.len() - searched);
    let (length, what) = match segment.file_range.layout {
        Layout::Lines | Layout::JsonLines(_) => (document_bytes + line(), "the line"),
        _ => (searched, "text that the split cannot cut (`by_line` or `separator` divides it)"),
    };
    if length <= RECORD_LIMIT {
        return Ok(());
    }
    let place = segment.place(&[]);
    Err(Error::past_limit(format!("{place}: the length in bytes of {what}"), RECORD_LIMIT))
}
