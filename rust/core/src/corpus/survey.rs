//! Looking into a file ahead of the work: what it holds, where it can be divided, and how much of
//! it makes a sample.

use memchr::{memchr, memrchr};

use super::block::{FileBlock, Position};
use super::division::is_continuation;
use super::file_range::{Field, FileRange, Layout, Shortened};
use super::json_stream::{JsonRecords, Shape};
use super::lane::Lane;
use super::looks::looks_binary;
use super::reading::Reading;
use super::stream::{Stream, read_failure};
use crate::pipeline::Pipeline;
use crate::{Part, Result, Text, Watch};

const WINDOW_BYTES: usize = 16 << 10;

/// The first few kilobytes of a file as UTF-8, unchecked. `None` if it is a binary file.
pub fn first_text(file_range: &FileRange, reading: &Reading) -> Result<Option<Vec<u8>>> {
    let stream = Stream::open(file_range, reading.transcoder, reading.watch)?;
    Ok((!looks_binary(file_range, stream.head())).then(|| stream.head().to_vec()))
}

/// Where a file that is one document may be divided.
#[derive(Clone, Copy)]
pub enum Cut<'a> {
    Nowhere,
    /// Where that changes no word.
    BetweenWords(&'a Pipeline),
    /// After a line if one ends soon, or else between any two characters.
    Anywhere,
}

/// How the end of a document is found.
enum Search {
    /// Positions in the stream are not those in the file.
    Impossible,
    ByParsingJson(Field),
    ByParsingRows,
    /// From anywhere past the byte order mark, which ends here.
    FromAnywhere(Layout, u64),
}

impl Search {
    fn in_file(file_range: &FileRange, reading: &Reading) -> Result<Search> {
        let unwatched = Watch::default();
        let stream = Stream::open(&file_range.whole_file(), reading.transcoder, &unwatched)?;
        Ok(match &file_range.layout {
            _ if !stream.seekable => Search::Impossible,
            Layout::Json(_) if Shape::of(stream.head()) == Shape::Lines => {
                Search::FromAnywhere(Layout::Lines, stream.start)
            }
            Layout::Json(field) => Search::ByParsingJson(field.clone()),
            Layout::Csv(..) => Search::ByParsingRows,
            layout => Search::FromAnywhere(layout.clone(), stream.start),
        })
    }
}

/// The first position past `from` where one file range can end and the next begin. Compressed and
/// transcoded files have none. CSV and JSON arrays are parsed from the range's start to find it.
pub fn next_division(
    file_range: &FileRange,
    reading: &Reading,
    cut: Cut,
    from: u64,
) -> Result<Option<u64>> {
    match Search::in_file(file_range, reading)? {
        Search::Impossible => Ok(None),
        Search::FromAnywhere(layout, first) => {
            scan(file_range, &layout, cut, from.max(first)..u64::MAX, reading)
        }
        Search::ByParsingJson(field) => {
            let mut records = JsonRecords::open(file_range.clone(), field, reading)?;
            while let Some(record) = records.skip_record(reading)? {
                if record.end > from {
                    return Ok(Some(record.end));
                }
            }
            Ok(None)
        }
        Search::ByParsingRows => {
            let mut found = None;
            for_each_part(file_range, reading, |_, Position { next, .. }| {
                found = Some(next).filter(|&next| next > from);
                found.is_none()
            })?;
            Ok(found)
        }
    }
}

/// The documents of `file_range` between the first divisions past `from` and past `to`. Stretches
/// side by side agree on where they meet, so threads can find theirs independently. If the file
/// cannot be divided so, the first stretch is all of it.
pub(super) fn stretch(
    file_range: &FileRange,
    from: u64,
    to: Option<u64>,
    reading: &Reading,
) -> Result<Option<FileRange>> {
    let is_first = from == file_range.start;
    let Search::FromAnywhere(layout, _) = Search::in_file(file_range, reading)? else {
        return Ok(is_first.then(|| file_range.clone()));
    };
    let division = |within| scan(file_range, &layout, Cut::Nowhere, within, reading);
    let start = if is_first { Some(from) } else { division(from..to.unwrap_or(u64::MAX))? };
    let Some(start) = start else { return Ok(None) };
    let end = to.map(|to| division(to..u64::MAX)).transpose()?.flatten();
    Ok(Some(FileRange { start, end: end.or(file_range.end), ..file_range.clone() }))
}

/// The first division in the windows that start `within`, one every [`WINDOW_BYTES`].
fn scan(
    file_range: &FileRange,
    layout: &Layout,
    cut: Cut,
    within: std::ops::Range<u64>,
    reading: &Reading,
) -> Result<Option<u64>> {
    let terminator = layout.terminator();
    if terminator.is_none() && matches!(cut, Cut::Nowhere) {
        return Ok(None);
    }
    let overlap = 2 * terminator.map_or(size_of::<char>(), |found| found.longest_match());
    let (rest, unwatched) =
        (FileRange { start: within.start, ..file_range.clone() }, Watch::default());
    let mut stream = Stream::open(&rest, reading.transcoder, &unwatched)?;
    let (mut buffer, mut filled) = (vec![0; WINDOW_BYTES + overlap], 0);
    for from in within.step_by(WINDOW_BYTES) {
        reading.watch.check()?;
        let ended = stream.fill(&mut buffer[filled..], &mut filled);
        let ended = ended.map_err(|error| read_failure(error, &file_range.path, 1))?;
        let window = &buffer[..filled];
        let found = match (terminator, cut) {
            (Some(terminator), _) => terminator.certain_end(window),
            (None, Cut::BetweenWords(pipeline)) => pipeline.find_cut(Text::Bytes(window), 1),
            (None, _) => (memchr(b'\n', window).map(|at| at + 1))
                .or_else(|| (1..filled).find(|&at| !is_continuation(window[at]))),
        };
        if found.is_some() || ended {
            return Ok(found.map(|at| from + at as u64));
        }
        buffer.copy_within(WINDOW_BYTES.., 0);
        filled = overlap;
    }
    Ok(None)
}

/// The first documents of a file range.
pub struct Head {
    pub text_bytes: u64,
    /// The [`FileRange::end`] that selects them, or `None` if they are all there is.
    pub end: Option<u64>,
    pub shortened: Option<Shortened>,
}

impl Head {
    fn ending(end: u64, text_bytes: u64) -> Self {
        Head { text_bytes, end: Some(end), shortened: None }
    }
}

/// Takes documents until they have `wanted` bytes of text, or the next would pass `most`.
pub fn head(file_range: &FileRange, reading: &Reading, wanted: u64, most: u64) -> Result<Head> {
    let (mut head, mut seen) = (Head::ending(file_range.start, 0), 0);
    let is_all = for_each_part(file_range, reading, |part, position| {
        seen += part.text.len() as u64;
        let has_room = head.text_bytes < wanted && seen <= most;
        if part.closes && has_room {
            head = Head::ending(position.next, seen);
        }
        has_room
    })?;
    Ok(Head { end: head.end.filter(|_| !is_all), ..head })
}

/// The same for JSON whose field holds more than a string. A record counts with all its bytes.
pub fn head_of_records(
    file_range: &FileRange,
    field: Field,
    reading: &Reading,
    wanted: u64,
    most: u64,
) -> Result<Head> {
    let mut records = JsonRecords::open(file_range.clone(), field, reading)?;
    let mut head = Head::ending(file_range.start, 0);
    while let Some(record) = records.skip_record(reading)? {
        let text_bytes = head.text_bytes + (record.end - record.start);
        if head.text_bytes >= wanted || text_bytes > most {
            return Ok(head);
        }
        head = Head::ending(record.end, text_bytes);
    }
    Ok(Head { end: None, ..head })
}

/// At most `most` bytes of text from the start of a file range. The document that does not fit is
/// cut, after a line if that loses little.
pub fn cut_head(file_range: &FileRange, reading: &Reading, most: u64) -> Result<Head> {
    let (mut head, mut transcoded) = (Head::ending(file_range.start, 0), Vec::new());
    let is_all = for_each_part(file_range, reading, |part, position| {
        let text = part.text.to_utf8(&mut transcoded);
        let room = most - head.text_bytes;
        if text.len() as u64 <= room {
            head = Head::ending(position.next, head.text_bytes + text.len() as u64);
            return true;
        }
        let end = (0..=room as usize).rfind(|&at| !is_continuation(text[at])).unwrap_or(0);
        let line_end = memrchr(b'\n', &text[..end]).map(|at| at + 1);
        let kept = line_end.filter(|at| (end - at) as u64 <= most / 16).unwrap_or(end);
        if kept > 0 {
            let end = position.text.map_or(position.next, |start| start + kept as u64);
            head = Head::ending(end, head.text_bytes + kept as u64);
            head.shortened = position.text.is_none().then_some(Shortened { end, text_bytes: kept });
        }
        false
    })?;
    Ok(Head { end: head.end.filter(|_| !is_all), ..head })
}

/// Calls `take` with each part of a file range and its position, while it returns `true`.
/// Tells whether it always did.
fn for_each_part(
    file_range: &FileRange,
    reading: &Reading,
    mut take: impl FnMut(Part, Position) -> bool,
) -> Result<bool> {
    // A sample takes little from each of many places, so blocks are small.
    let reading =
        Reading { block_bytes: reading.block_bytes.min(2 * WINDOW_BYTES), ..reading.clone() };
    let file_ranges = Box::new(std::iter::once(Ok(file_range.clone())));
    let (mut lane, mut block) =
        (Lane::of_files(file_ranges, reading.clone(), None), FileBlock::default());
    let (mut goes_on, mut has_more) = (true, true);
    while goes_on && has_more {
        reading.watch.check()?;
        has_more = lane.fill(&mut block)?;
        block.for_each_part(&reading, |part, at| goes_on = goes_on && take(part, at))?;
    }
    Ok(goes_on)
}
