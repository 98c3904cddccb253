//! One row of CSV or TSV, and what its quotes mean.
//!
//! CSV always has quoting. TSV comes both ways: pandas and spreadsheets quote it as they do CSV,
//! while most other programs write each row on one line and leave quotes as they are. Taking the
//! second kind for the first would join all the rows from one quote to the next into one cell.

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};
use memchr::{memchr, memchr_iter, memchr2};

const QUOTE: u8 = b'"';
const BADLY_QUOTED: &str = "a cell in double quotes is not closed, or text follows its closing \
    quote. A quote within it has to be doubled. If quotes are ordinary characters in this file, \
    use `quoting=False`";
const AMBIGUOUS: &str = "it is unclear whether double quotes enclose cells in this file. Use \
    `quoting=True` if they do, and `quoting=False` if they are ordinary characters";

/// What one row shows about its file's quotes.
#[derive(Clone, Copy, PartialEq)]
enum Sign {
    Nothing,
    /// It makes sense only with quoting.
    Quoted,
    /// It makes sense both ways, but has a doubled quote where quoting calls for one.
    LikelyQuoted,
    /// No program that quotes would have written it.
    Unquoted,
}

/// Parses a row at a time, and holds its cells, unquoted and end to end.
pub struct Row {
    parser: Box<Reader>,
    pub delimiter: u8,
    /// `None` leaves it to each row.
    quoting: Option<bool>,
    /// How many cells the header has. Zero until that is known.
    columns: usize,
    bytes: Vec<u8>,
    ends: Vec<usize>,
    count: usize,
}

impl Row {
    pub fn new(delimiter: u8, quoting: Option<bool>) -> Self {
        let parser = Box::new(ReaderBuilder::new().delimiter(delimiter).build());
        let (bytes, ends) = (Vec::new(), vec![0; 16]);
        Row { parser, delimiter, quoting, columns: 0, bytes, ends, count: 0 }
    }

    pub fn cells(&self) -> impl Iterator<Item = &[u8]> {
        let ends = &self.ends[..self.count];
        [0].iter().chain(ends).zip(ends).map(|(&start, &end)| &self.bytes[start..end])
    }

    /// Settles the quoting, if the rows of `head` show it. That starts with the header.
    pub fn learn_quoting(
        &mut self,
        mut head: &[u8],
        is_last: bool,
        columns: usize,
    ) -> Result<(), &'static str> {
        self.columns = columns;
        // A name needs no quotes, so they are there only if a program put them around every string.
        let mut signs =
            vec![if head.first() == Some(&QUOTE) { Sign::Quoted } else { Sign::Nothing }];
        while !head.is_empty()
            && let Some(mut length) = self.parse_quoted(head, is_last)
        {
            let sign = self.sign(&head[..length]);
            if sign == Sign::Unquoted {
                length = self.parse_line(head, is_last).unwrap_or(length);
            }
            signs.push(sign);
            head = &head[length + blank_length(&head[length..])..];
        }
        let is_quoted = signs.contains(&Sign::Quoted);
        match signs.contains(&Sign::Unquoted) {
            true if is_quoted => return Err(AMBIGUOUS),
            true => self.quoting = Some(false),
            false if is_quoted || signs.contains(&Sign::LikelyQuoted) => self.quoting = Some(true),
            false => {}
        }
        Ok(())
    }

    /// Takes the first row of `input`, and returns its length, or `None` if it may go on.
    pub fn parse(&mut self, input: &[u8], is_last: bool) -> Result<Option<usize>, &'static str> {
        if self.quoting == Some(false) {
            return Ok(self.parse_line(input, is_last));
        }
        let Some(length) = self.parse_quoted(input, is_last) else { return Ok(None) };
        let row = &input[..length];
        if self.quoting == Some(true) {
            return if self.is_well_quoted(row) { Ok(Some(length)) } else { Err(BADLY_QUOTED) };
        }
        let spans_lines = || memchr2(b'\r', b'\n', row.trim_ascii_end()).is_some();
        match self.sign(row) {
            Sign::Unquoted => Ok(self.parse_line(input, is_last)),
            // A line that has the tabs of a whole row is one. With one column, any line would be.
            Sign::Nothing if spans_lines() && self.columns == 1 => Err(AMBIGUOUS),
            Sign::Nothing if spans_lines() => Ok(self.parse_line(input, is_last)),
            Sign::Nothing | Sign::Quoted | Sign::LikelyQuoted => Ok(Some(length)),
        }
    }

    fn parse_quoted(&mut self, input: &[u8], is_last: bool) -> Option<usize> {
        self.parser.reset();
        self.bytes.resize(self.bytes.len().max(input.len() + 1), 0);
        let (mut length, mut written) = (0, 0);
        self.count = 0;
        // The parser takes empty input for the end of the file.
        while length < input.len() || is_last {
            let (output, ends) = (&mut self.bytes[written..], &mut self.ends[self.count..]);
            let (result, read, wrote, ended) =
                self.parser.read_record(&input[length..], output, ends);
            (length, written, self.count) = (length + read, written + wrote, self.count + ended);
            match result {
                ReadRecordResult::Record | ReadRecordResult::End => return Some(length),
                ReadRecordResult::OutputEndsFull => self.ends.resize(2 * self.ends.len(), 0),
                ReadRecordResult::InputEmpty | ReadRecordResult::OutputFull => {}
            }
        }
        None
    }

    /// Takes the first line of `input` as it stands.
    fn parse_line(&mut self, input: &[u8], is_last: bool) -> Option<usize> {
        let length = memchr2(b'\r', b'\n', input).or(is_last.then_some(input.len()))?;
        self.bytes.resize(self.bytes.len().max(length), 0);
        let (mut start, mut written) = (0, 0);
        self.count = 0;
        for end in memchr_iter(self.delimiter, &input[..length]).chain([length]) {
            self.bytes[written..][..end - start].copy_from_slice(&input[start..end]);
            (written, start) = (written + end - start, end + 1);
            self.ends.resize(self.ends.len().max(self.count + 1), 0);
            (self.ends[self.count], self.count) = (written, self.count + 1);
        }
        Some(length)
    }

    /// Each cell, with whether it starts with a quote in `row` and whether it also ends with one.
    /// A sound quoted cell is its text, with each quote doubled, between two more.
    fn quotes<'a>(&'a self, row: &'a [u8]) -> impl Iterator<Item = (&'a [u8], bool, bool)> {
        let mut start = 0;
        self.cells().map(move |cell| {
            let opens = row.get(start) == Some(&QUOTE);
            let quotes = if opens { 2 + memchr_iter(QUOTE, cell).count() } else { 0 };
            let end = start + cell.len() + quotes;
            start = end + 1;
            let ends_cell = |byte| [self.delimiter, b'\r', b'\n'].contains(byte);
            let closes = opens && row.get(end - 1) == Some(&QUOTE);
            (cell, opens, closes && row.get(end).is_none_or(ends_cell))
        })
    }

    /// The parser accepts anything: it reads `"Hi" she said` without its quotes, and an unclosed
    /// quote to the end of the file.
    fn is_well_quoted(&self, row: &[u8]) -> bool {
        self.quotes(row).all(|(_, opens, closes)| opens == closes)
    }

    /// `row` has just been parsed with quoting.
    fn sign(&self, row: &[u8]) -> Sign {
        if memchr(QUOTE, row).is_none() {
            return Sign::Nothing;
        }
        if !self.is_well_quoted(row) || !self.quotes(row).any(|(_, opens, _)| opens) {
            return Sign::Unquoted;
        }
        let is_whole_row = |line| memchr_iter(self.delimiter, line).count() + 1 == self.columns;
        let holds_quote = |is_enclosed| {
            self.quotes(row).any(|(cell, opens, _)| opens == is_enclosed && cell.contains(&QUOTE))
        };
        let lines = row.split(|byte| matches!(byte, b'\r' | b'\n'));
        if !lines.filter(|line| !line.is_empty()).all(is_whole_row) {
            Sign::Quoted
        } else if self.count != self.columns || holds_quote(false) {
            Sign::Unquoted
        } else if holds_quote(true) {
            Sign::LikelyQuoted
        } else {
            Sign::Nothing
        }
    }
}

/// The length of the line ends that `input` starts with.
pub fn blank_length(input: &[u8]) -> usize {
    input.iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count()
}
