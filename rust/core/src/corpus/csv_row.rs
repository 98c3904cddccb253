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
/// Excel quotes each cell that holds a comma. Fewer such cells than this may be quotations.
const EXCEL_CELLS: usize = 3;

/// What one row shows about its file's quotes.
#[derive(Clone, Copy, PartialEq)]
enum Sign {
    /// It has the same text both ways.
    Nothing,
    /// It makes sense both ways, and they give different texts.
    Unclear,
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
    /// Which of them holds the text.
    column: usize,
    /// The [`reasons_to_quote`] that texts at the file's start have, and yet are not in quotes.
    ignored_reasons: u8,
    bytes: Vec<u8>,
    ends: Vec<usize>,
    count: usize,
}

impl Row {
    pub fn new(delimiter: u8, quoting: Option<bool>) -> Self {
        let parser = Box::new(ReaderBuilder::new().delimiter(delimiter).build());
        let (bytes, ends) = (Vec::new(), vec![0; 16]);
        Row {
            parser,
            delimiter,
            quoting,
            columns: 0,
            column: 0,
            ignored_reasons: 0,
            bytes,
            ends,
            count: 0,
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = &[u8]> {
        let ends = &self.ends[..self.count];
        [0].iter().chain(ends).zip(ends).map(|(&start, &end)| &self.bytes[start..end])
    }

    fn text(&self) -> &[u8] {
        self.cells().nth(self.column).unwrap_or_default()
    }

    /// Settles the quoting, if the rows of `head` show it. That starts with the header.
    pub fn learn_quoting(
        &mut self,
        mut head: &[u8],
        is_last: bool,
        columns: usize,
        column: usize,
    ) -> Result<(), &'static str> {
        (self.columns, self.column) = (columns, column);
        let ends_lines_as_excel = head.contains(&b'\r');
        let (mut signs, mut unclear) = (Vec::new(), Vec::new());
        while !head.is_empty()
            && let Some(mut length) = self.parse_quoted(head, is_last)
        {
            let row = &head[..length];
            let mut sign = self.sign(row);
            if sign == Sign::Unquoted {
                length = self.parse_line(head, is_last).unwrap_or(length);
            } else if signs.is_empty() {
                // A name is in quotes only if a program put them there.
                sign = if row.contains(&QUOTE) { Sign::Quoted } else { Sign::Nothing };
            } else if sign == Sign::Unclear {
                unclear.push(reasons_to_quote(self.text()));
            } else if sign == Sign::Nothing {
                self.ignored_reasons |= reasons_to_quote(self.text());
            }
            signs.push(sign);
            head = &head[length + blank_length(&head[length..])..];
        }
        let is_from_excel = ends_lines_as_excel
            && unclear.len() >= EXCEL_CELLS
            && unclear.iter().all(|reasons| reasons & COMMA != 0)
            && self.ignored_reasons & (ANY_TEXT | COMMA) == ANY_TEXT;
        let is_likely_quoted = is_from_excel || signs.contains(&Sign::LikelyQuoted);
        let is_quoted = signs.contains(&Sign::Quoted);
        match signs.contains(&Sign::Unquoted) {
            true if is_quoted => return Err(AMBIGUOUS),
            true => self.quoting = Some(false),
            false if is_quoted || is_likely_quoted => self.quoting = Some(true),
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
        let is_needless =
            || !spans_lines(row) && reasons_to_quote(self.text()) & !self.ignored_reasons == 0;
        match self.sign(row) {
            Sign::Unclear if !is_needless() => Err(AMBIGUOUS),
            Sign::Unclear | Sign::Unquoted => Ok(self.parse_line(input, is_last)),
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
        // Python writes a lone empty cell as `""`, so that its line is not blank.
        let encloses_text = |(cell, opens, _): (&[u8], _, _)| opens && !cell.is_empty();
        let lines = row.split(|byte| matches!(byte, b'\r' | b'\n'));
        if !lines.filter(|line| !line.is_empty()).all(is_whole_row) {
            Sign::Quoted
        } else if self.count != self.columns || holds_quote(false) {
            Sign::Unquoted
        } else if holds_quote(true) && !(spans_lines(row) && self.columns > 1) {
            Sign::LikelyQuoted
        } else if spans_lines(row) || self.quotes(row).nth(self.column).is_some_and(encloses_text) {
            Sign::Unclear
        } else {
            Sign::Nothing
        }
    }
}

const ANY_TEXT: u8 = 1;
const COMMA: u8 = 1 << 1;

/// One bit for each thing that makes some program quote a cell which needs no quotes. A program
/// that quotes one such cell quotes them all.
fn reasons_to_quote(cell: &[u8]) -> u8 {
    let holds = |byte| memchr(byte, cell).is_some();
    let is_padded = cell.trim_ascii().len() < cell.len();
    let reasons = [!cell.is_empty(), holds(b','), holds(b';'), holds(b' '), is_padded];
    reasons.into_iter().enumerate().map(|(bit, reason)| u8::from(reason) << bit).sum()
}

fn spans_lines(row: &[u8]) -> bool {
    memchr2(b'\r', b'\n', row.trim_ascii_end()).is_some()
}

/// The length of the line ends that `input` starts with.
pub fn blank_length(input: &[u8]) -> usize {
    input.iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count()
}
