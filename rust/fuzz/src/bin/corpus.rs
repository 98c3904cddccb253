//! The file reader against serde_json and plain string functions. The first byte of an input picks
//! the layout and the compression, the second the size of blocks; the rest is the file.
#![no_main]

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::UNIX_EPOCH;

use pairloom_core::corpus::survey::{Cut, next_division};
use pairloom_core::corpus::{
    Compression, Dialect, Field, FileRange, Files, Input, Layout, Order, Origin, Reading, Separator,
};
use pairloom_core::pipeline::{Pipeline, Stages};
use pairloom_core::runtime::Feed;
use pairloom_core::split::{Grammar, Split};
use pairloom_core::{Error, Result};
use serde_json::value::RawValue;
use tempfile::NamedTempFile;

const PARAGRAPH: &str = "\n\n";
const OVERLAPPING: &str = "a字a";

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().unwrap());
    let [kind, block_bytes, bytes @ ..] = data else { return };
    std::fs::write(FILE.path(), bytes).unwrap();
    let field = Field { name: "text".into(), is_stated: true, skips_missing: false };
    let layout = match kind {
        b'W' => Layout::Whole,
        b'L' => Layout::Lines,
        b'P' => Layout::Separated(Separator::new(PARAGRAPH).unwrap()),
        b'S' => Layout::Separated(Separator::new(OVERLAPPING).unwrap()),
        b'A' => Layout::Json(field),
        b'C' => Layout::Csv(field, Dialect { is_tsv: false, quoting: None }),
        b'T' => Layout::Csv(field, Dialect { is_tsv: true, quoting: None }),
        _ => Layout::JsonLines(field),
    };
    let compression = match kind {
        b'G' => Compression::Gzip,
        b'Z' => Compression::Zstd,
        b'X' => Compression::Xz,
        b'B' => Compression::Bzip2,
        _ => Compression::None,
    };
    let size = bytes.len() as u64;
    let modified = FILE.as_file().metadata().unwrap().modified().unwrap();
    let modified_ns = modified.duration_since(UNIX_EPOCH).unwrap().as_nanos() as i128;
    let file_range = FileRange {
        path: FILE.path().into(),
        origin: Origin::File { length: size, modified_ns },
        compression,
        encoding: None,
        layout,
        layout_is_guessed: false,
        size,
        start: 0,
        end: None,
        shortened: None,
    };
    let usual = Reading::unwatched(|name| Err(Error::Unsupported(name.into())));
    let reading = Reading { block_bytes: usize::from(*block_bytes) + 1, ..usual.clone() };
    let found = documents(std::slice::from_ref(&file_range), &reading).ok();
    // A file with NUL bytes may be refused as binary.
    if compression != Compression::None || bytes.contains(&0) {
        return;
    }
    assert_eq!(found, documents(std::slice::from_ref(&file_range), &usual).ok());
    if let Some(expected) = expected(bytes, *kind) {
        assert_eq!(found, Some(expected));
    }
    if let Ok(Some(at)) = next_division(&file_range, &reading, Cut::Nowhere, size / 2) {
        let sides = [
            FileRange { end: Some(at), ..file_range.clone() },
            FileRange { start: at, ..file_range },
        ];
        assert_eq!(documents(&sides, &reading).ok(), found);
    }
});

fn documents(file_ranges: &[FileRange], reading: &Reading) -> Result<Vec<String>> {
    let splits = vec![Split::Grammar(Grammar::Gpt2)];
    let pipeline = Pipeline::new(&Stages { splits, ..Stages::default() })?;
    let inputs = file_ranges.iter().cloned().map(Input::File).collect();
    let mut files = Files::new(inputs, reading.clone(), &pipeline, Order::Kept);
    let mut block = Default::default();
    let (mut documents, mut open) = (Vec::new(), Vec::new());
    while files.fill(&mut block)?.is_some() {
        for part in Files::parts(&mut block)? {
            open.extend_from_slice(part.text.to_utf8(&mut Vec::new()));
            if part.closes {
                documents.push(String::from_utf8(std::mem::take(&mut open)).unwrap());
            }
        }
    }
    Ok(documents)
}

/// `None` where the plain ways have no opinion. The reader takes more than they do, such as `NaN`
/// in a record, or CRLF for a separator's line end.
fn expected(bytes: &[u8], kind: u8) -> Option<Vec<String>> {
    let text = str::from_utf8(bytes).ok()?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    // Joined files have a byte order mark each, and Parquet and bzip2 are refused as text.
    if text.contains('\u{feff}') || text.starts_with("PAR1") || text.starts_with("BZh") {
        return None;
    }
    let between = |separator| {
        Some(text.split(separator).filter(|part| !part.is_empty()).map(String::from).collect())
    };
    let field = |line| {
        let object: HashMap<String, &RawValue> = serde_json::from_str(line).ok()?;
        serde_json::from_str(object.get("text")?.get()).ok()
    };
    match kind {
        b'W' => Some(vec![text.into()]),
        b'L' => Some(text.split_inclusive('\n').map(String::from).collect()),
        b'P' if !text.contains('\r') => between(PARAGRAPH),
        b'S' => between(OVERLAPPING),
        b'P' => None,
        b'A' => {
            let records: Vec<&RawValue> = serde_json::from_str(text).ok()?;
            records.into_iter().map(|record| field(record.get())).collect()
        }
        b'C' => column(text, ','),
        b'T' => column(text, '\t'),
        _ => text
            .lines()
            .map(str::trim_ascii_end)
            .filter(|line| !line.is_empty())
            .map(field)
            .collect(),
    }
}

/// The second column of a table that keeps to RFC 4180 and has a number in each row's first cell.
fn column(text: &str, delimiter: char) -> Option<Vec<String>> {
    let mut rest = text.strip_prefix(&format!("id{delimiter}text\r\n"))?;
    let mut cells = Vec::new();
    while !rest.is_empty() {
        rest = rest.strip_prefix(|c: char| c.is_ascii_digit())?.strip_prefix(delimiter)?;
        let mut runs = Vec::new();
        while let Some(opened) = rest.strip_prefix('"') {
            let (run, after) = opened.split_once('"')?;
            runs.push(run);
            rest = after;
        }
        if runs.is_empty() {
            let (bare, after) = rest.split_at(rest.find([delimiter, '"', '\r', '\n'])?);
            runs.push(bare);
            rest = after;
        }
        cells.push(runs.join("\""));
        rest = rest.strip_prefix("\r\n").or(rest.strip_prefix('\n'))?;
    }
    // Without a doubled quote in a cell of one line, TSV may not show what its quotes mean.
    let shows_quoting = |cell: &String| cell.contains('"') && !cell.contains(['\r', '\n']);
    let is_clear = !text.contains('"') || cells.iter().any(shows_quoting);
    (delimiter == ',' || is_clear).then_some(cells)
}
