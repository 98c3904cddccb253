//! One column of CSV or TSV, named in the file's first row.

use std::sync::Arc;

use super::csv_row::{Row, blank_length};
use super::file_range::{Dialect, Field};
use super::reading::Reading;
use super::rows::{Rows, TakeRow};
use super::stream::{Stream, UTF8_MARK};
use super::window::Window;
use crate::error::quoted;
use crate::{Error, Result, Text, Watch};

/// Spreadsheets write semicolons where the comma is the decimal mark.
const CSV_DELIMITERS: &[u8] = b",;\t|";
const TSV_DELIMITERS: &[u8] = b"\t";
/// So much of a TSV file's start decides whether it has quoting.
const TELLING_BYTES: usize = 64 << 10;

pub struct CsvRecords<'a> {
    window: Window<'a>,
    field: Field,
    header: Header,
    row: Row,
}

struct Header {
    names: Vec<Vec<u8>>,
    column: usize,
}

struct Parsed {
    length: usize,
    follows_mark: bool,
}

impl<'a> CsvRecords<'a> {
    /// `None` if the file is empty.
    pub fn new(
        mut window: Window<'a>,
        field: Field,
        dialect: Dialect,
        reading: &Reading,
    ) -> Result<Option<Self>> {
        let file_range = window.file_range.clone();
        let read_header = |window: &mut Window| Header::read(window, &field, dialect, reading);
        let mut found = if file_range.start == 0 { read_header(&mut window)? } else { None };
        // All the ranges of a file have to agree on its quoting.
        if file_range.start > 0 || file_range.end.is_some() {
            let (file, unwatched) = (Arc::new(file_range.whole_file()), Watch::default());
            let stream = Stream::open(&file, reading.transcoder, &unwatched)?;
            found = read_header(&mut Window::new(file, stream))?;
        }
        Ok(found.map(|(header, row)| CsvRecords { window, field, header, row }))
    }

    /// Whether the row just parsed is a record. Spreadsheets write rows of empty cells, and joined
    /// files repeat their header.
    fn is_record(&self, follows_mark: bool) -> std::result::Result<bool, String> {
        let (row, names) = (&self.row, &self.header.names);
        let columns = names.len();
        let has_cell = |name: &Vec<u8>| row.cells().any(|cell| cell == name);
        let is_header = (follows_mark && has_cell(&names[self.header.column]))
            || (columns > 1 && names.iter().all(has_cell));
        if is_header && !row.cells().eq(names.iter().map(Vec::as_slice)) {
            let fault = "another header follows, with other columns or in another order. Give the \
                         files that were joined here one by one";
            return Err(fault.to_owned());
        }
        if is_header || (columns > 1 && row.cells().all(|cell| cell.trim_ascii().is_empty())) {
            return Ok(false);
        }
        if row.cells().skip(columns).any(|cell| columns == 1 || !cell.is_empty()) {
            return Err(format!(
                "the row has {} cells, but the header has {columns}. A cell that holds {} has to \
                 be in double quotes",
                row.cells().count(),
                quoted(&[row.delimiter])
            ));
        }
        Ok(true)
    }
}

impl Rows for CsvRecords<'_> {
    fn read(&mut self, reading: &Reading, take: TakeRow) -> Result<bool> {
        while let Some(parsed) = parse_next(&mut self.row, &mut self.window, reading)? {
            let at_row = |fault: String| self.window.fault(0, &fault);
            let is_record = self.is_record(parsed.follows_mark).map_err(at_row)?;
            let text = self.row.cells().nth(self.header.column).filter(|_| is_record);
            if is_record && text.is_none() {
                let fault = || format!("the row ends before the column {:?}", self.field.name);
                reading.skip_missing(&self.field, fault).map_err(at_row)?;
            }
            self.window.consume(parsed.length)?;
            let (file_range, next) = (&self.window.file_range, self.window.position());
            if text.is_some_and(|text| !take(Text::Bytes(file_range.kept(text, next)), next)) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Header {
    /// Takes the first delimiter that makes one of the cells the field's name. With the header
    /// comes the parser for the rows that follow.
    fn read(
        window: &mut Window,
        field: &Field,
        Dialect { is_tsv, quoting }: Dialect,
        reading: &Reading,
    ) -> Result<Option<(Self, Row)>> {
        let (delimiters, quoting) = match is_tsv {
            true => (TSV_DELIMITERS, quoting),
            false => (CSV_DELIMITERS, quoting.or(Some(true))),
        };
        for &delimiter in delimiters {
            let mut row = Row::new(delimiter, quoting);
            let length = match parse_next(&mut row, window, reading) {
                Ok(Some(parsed)) => parsed.length,
                Ok(None) => return Ok(None),
                // The quotes are sound only with the right delimiter.
                Err(Error::Malformed(_)) if window.unread().contains(&b'"') => continue,
                Err(error) => return Err(error),
            };
            let names: Vec<_> = row.cells().map(<[u8]>::to_vec).collect();
            let is_field = |name: &Vec<u8>| name.trim_ascii() == field.name.as_bytes();
            if let Some(column) = names.iter().position(is_field)
                && names.iter().rposition(is_field) == Some(column)
            {
                if quoting.is_none() {
                    while window.unread().len() <= TELLING_BYTES && !window.is_last() {
                        window.grow(reading)?;
                    }
                    let head = window.unread().get(..TELLING_BYTES).unwrap_or(window.unread());
                    let is_whole = head.len() == window.unread().len();
                    let learned = row.learn_quoting(head, is_whole, names.len(), column);
                    learned.map_err(|fault| window.fault(0, fault))?;
                }
                window.consume(length)?;
                return Ok(Some((Header { names, column }, row)));
            }
        }
        let first_line = window.unread().split(|&byte| byte == b'\n').next().unwrap_or_default();
        let fault = format!(
            "the header, {}, has no single column {:?}. Name the one with the text in the `field` \
             option, or read the file as it is with `format=\"text\"`",
            quoted(first_line.trim_ascii_end()),
            field.name
        );
        Err(window.fault(0, &fault))
    }
}

/// Moves the window to the next row and parses that, but leaves it unread.
fn parse_next(row: &mut Row, window: &mut Window, reading: &Reading) -> Result<Option<Parsed>> {
    let mut follows_mark = false;
    loop {
        let (unread, is_last) = (window.unread(), window.is_last());
        if unread.starts_with(UTF8_MARK) {
            follows_mark = true;
            window.consume(UTF8_MARK.len())?;
        } else if let blank @ 1.. = blank_length(unread) {
            window.consume(blank)?;
        } else if unread.is_empty() && is_last {
            return Ok(None);
        } else if let Some(length) =
            row.parse(unread, is_last).map_err(|fault| window.fault(0, fault))?
        {
            return Ok(Some(Parsed { length, follows_mark }));
        } else {
            window.grow(reading)?;
        }
    }
}
