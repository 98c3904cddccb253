//! The file reader against plain string functions, with blocks so small that they end everywhere.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Mutex;

use tempfile::NamedTempFile;

use super::json_record::{Fields, Value};
use super::survey::{Cut, next_division};
use super::*;
use crate::pipeline::{Pipeline, Stages};
use crate::runtime::{lock, share};
use crate::split::{Grammar, Split};
use crate::{Error, Result, Text, Watch};

const ATOMS: [&str; 15] =
    [",", "a", "b", "ab", " ", "\n", "\n", "\r\n", "é", "字", "🦉", "<e>", "\"", "\\", "\t"];

fn random_text(rng: &mut fastrand::Rng) -> String {
    (0..rng.usize(..60)).map(|_| ATOMS[rng.usize(..ATOMS.len())]).collect()
}

fn pipeline() -> Pipeline {
    Pipeline::new(&Stages { splits: vec![Split::Grammar(Grammar::Gpt2)], ..Stages::default() })
        .unwrap()
}

fn reading(block_bytes: usize) -> Reading<'static> {
    Reading { block_bytes, ..Reading::unwatched(|name| Err(Error::Unsupported(name.into()))) }
}

fn field() -> Field {
    Field { name: "t".into(), is_stated: true, skips_missing: false }
}

fn saved(bytes: &[u8], layout: &Layout) -> (NamedTempFile, FileRange) {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    let (length, modified_ns) = local_files::stamp(&file.as_file().metadata().unwrap()).unwrap();
    let file_range = FileRange {
        path: file.path().to_owned(),
        origin: Origin::File { length, modified_ns },
        compression: Compression::None,
        encoding: None,
        layout: layout.clone(),
        layout_is_guessed: false,
        size: length,
        start: 0,
        end: None,
        shortened: None,
    };
    (file, file_range)
}

fn documents(file_ranges: &[FileRange], reading: &Reading, threads: usize) -> Result<Vec<String>> {
    let (pipeline, blocks) = (pipeline(), Mutex::new(BTreeMap::new()));
    let inputs = file_ranges.iter().cloned().map(Input::File).collect();
    let files = Files::new(inputs, reading.clone(), &pipeline, Order::Kept);
    share(files, Some(threads), &Watch::default(), |_, supply| {
        supply.for_each(|number, parts| {
            let owned = parts.iter().map(|part| {
                let text = String::from_utf8(part.text.to_utf8(&mut Vec::new()).to_vec());
                (text.unwrap(), part.opens, part.closes)
            });
            lock(&blocks).insert(number, owned.collect::<Vec<_>>());
            Ok(())
        });
        Ok(())
    })?;
    let (mut documents, mut is_open) = (Vec::<String>::new(), false);
    for (text, opens, closes) in blocks.into_inner().unwrap().into_values().flatten() {
        assert_eq!(opens, !is_open);
        match documents.last_mut().filter(|_| is_open) {
            None => documents.push(text),
            Some(document) => {
                let cut = document.len();
                document.push_str(&text);
                assert_eq!(pipeline.find_cut(Text::Utf8(document), cut), Some(cut));
            }
        }
        is_open = !closes;
    }
    assert!(!is_open);
    Ok(documents)
}

/// A file's text in a random layout, and its documents.
fn random_file(rng: &mut fastrand::Rng) -> (Layout, String, Vec<String>) {
    let text = random_text(rng);
    let texts: Vec<_> = (0..rng.usize(..5)).map(|_| random_text(rng)).collect();
    let object = |text: &String, between: &str| {
        let text = serde_json::json!(text).to_string().replace('🦉', "\\ud83e\\udd89");
        let numbers = "[1234567890, -1.5e-7, 2E+3, NaN, -Infinity]";
        format!(r#"{{{between}"a": {numbers}, "t": {text},{between}"z": -Infinity}}"#)
    };
    let objects = |between| texts.iter().map(|text| object(text, between)).collect::<Vec<_>>();
    let (layout, expected): (_, Vec<_>) = match rng.usize(..11) {
        0 => (Layout::Whole, vec![&text[..]]),
        1 => (Layout::Lines, text.split_inclusive('\n').collect()),
        2 => return (Layout::JsonLines(field()), objects("").join("\r\n \n"), texts),
        3 => return (Layout::Json(field()), objects("").join("\n\u{feff}"), texts),
        4 => return (Layout::Json(field()), objects("\n ").join("\n"), texts),
        5 => return (Layout::Json(field()), format!("[{} ]\n", objects("\n").join(",")), texts),
        6 => {
            let (is_tsv, delimiter) = rng.choice([(false, ','), (true, '\t')]).unwrap();
            let row = |text: &String| format!("\r\n1{delimiter}\"{}\"", text.replace('"', "\"\""));
            let rows: String = texts.iter().map(row).collect();
            let layout = Layout::Csv(field(), Dialect { is_tsv, quoting: None });
            return (layout, format!("\"n\"{delimiter}t{rows}"), texts);
        }
        7 => {
            let line = |text: &String| text.replace(['\r', '\n', '\t'], "\"");
            let lines: Vec<_> = texts.iter().map(line).chain(["5\" long".into()]).collect();
            let rows: String = lines.iter().map(|line| format!("\n1\t{line}")).collect();
            let layout = Layout::Csv(field(), Dialect { is_tsv: true, quoting: None });
            return (layout, format!("n\tt{rows}"), lines);
        }
        _ => {
            let separator =
                rng.choice(["\n\n", "\r\n", "a\n", "<e>", "aba", "字", "b", " a b"]).unwrap();
            let pattern = match separator {
                "\r\n" => separator.to_owned(),
                _ => separator.replace('\n', "\r?\n"),
            };
            let pattern = regex_automata::meta::Regex::new(&pattern).unwrap();
            let parts = pattern.split(&text).map(|span| &text[span.range()]);
            let parts = parts.filter(|part| !part.is_empty()).collect();
            (Layout::Separated(Separator::new(separator).unwrap()), parts)
        }
    };
    let expected = expected.into_iter().map(String::from).collect();
    (layout, text, expected)
}

#[test]
fn documents_do_not_depend_on_where_blocks_end_or_on_threads() {
    let mut rng = fastrand::Rng::with_seed(1);
    for round in 0..3000 {
        let (layout, text, expected) = random_file(&mut rng);
        let mark = if rng.bool() { "\u{feff}" } else { "" };
        let (_file, file_range) = saved(format!("{mark}{text}").as_bytes(), &layout);
        let block_bytes = if rng.bool() { rng.usize(1..5) } else { rng.usize(1..80) };
        let threads = if round % 10 == 0 { 5 } else { 1 };
        let found = documents(&[file_range.clone(), file_range], &reading(block_bytes), threads);
        assert_eq!(found.unwrap(), [&expected[..], &expected].concat(), "{layout:?} {text:?}");
    }
}

#[test]
fn the_two_sides_of_a_division_hold_the_documents_of_the_whole() {
    let (mut rng, reading, mut divided) = (fastrand::Rng::with_seed(2), reading(64), 0);
    for _ in 0..3000 {
        let (layout, text, expected) = random_file(&mut rng);
        let (_file, file_range) = saved(format!("\u{feff}{text}").as_bytes(), &layout);
        let from = rng.u64(..=text.len() as u64);
        if let Some(at) = next_division(&file_range, &reading, Cut::Nowhere, from).unwrap() {
            let sides = [
                FileRange { end: Some(at), size: at, ..file_range.clone() },
                FileRange { start: at, size: file_range.size - at, ..file_range },
            ];
            let found = documents(&sides, &reading, 1).unwrap();
            assert_eq!(found, expected, "{layout:?} {text:?} {at}");
            divided += 1;
        }
    }
    assert!(divided > 500);
}

#[test]
fn a_fault_is_found_in_its_line_wherever_blocks_and_ranges_start() {
    let (_file, file_range) = saved(b"one a\ntwo b\nx <e> \xff y\nfour\n", &Layout::Lines);
    for block_bytes in 1..30 {
        for start in [0, 6] {
            let file_ranges = [FileRange { start, ..file_range.clone() }];
            let error = documents(&file_ranges, &reading(block_bytes), 3).unwrap_err().to_string();
            assert!(error.contains("line 3") && error.contains("byte 18 is 0xff"), "{error}");
        }
    }
}

#[test]
fn a_stray_marker_is_found_wherever_blocks_end() {
    let (_file, file_range) =
        saved("one a\ntwo b <|e n d|> 字字字 c d e".as_bytes(), &Layout::Whole);
    for block_bytes in 1..40 {
        let reading = Reading { stray_marker: Some("<|e n d|>"), ..reading(block_bytes) };
        let found = documents(std::slice::from_ref(&file_range), &reading, 1);
        let error = found.unwrap_err().to_string();
        assert!(error.contains("line 2") && error.contains("`separator`"), "{error}");
    }
}

#[test]
fn a_file_that_is_cut_short_between_two_blocks_is_an_error() {
    let (file, file_range) = saved("a line\n".repeat(10_000).as_bytes(), &Layout::Lines);
    let mut packer = Packer::new(vec![Input::File(file_range)], reading(64));
    assert_eq!(unpacked(&packer.next_pack(1).unwrap()).count(), 1);
    file.as_file().set_len(35_000).unwrap();
    assert!(packer.next_pack(usize::MAX).unwrap_err().to_string().contains("changed while"));
}

#[test]
fn an_array_that_is_cut_anywhere_is_an_error() {
    let text = br#"[{"t": "a"}, {"t": "b", "n": [1]}]"#;
    for length in 1..text.len() {
        let (_file, file_range) = saved(&text[..length], &Layout::Json(field()));
        assert!(documents(&[file_range], &reading(8), 1).is_err(), "{length}");
    }
}

#[test]
fn damaged_json_is_read_as_serde_json_reads_it() {
    const LINE: &[u8] = br#"{"a": [1, {"t": 2}], "t" : "x\n\u00e9\"\\\/ long enough", "n":-1.5}"#;
    let (mut rng, mut fields) = (fastrand::Rng::with_seed(3), Fields::default());
    for _ in 0..50_000 {
        let mut line = LINE.to_vec();
        for _ in 0..rng.usize(..3) {
            let at = rng.usize(..line.len());
            let new = rng.choice(*b"\"\\{}[],: \t\x01\x0cu0tn").filter(|_| rng.bool());
            line.splice(at..at + rng.usize(..2), new);
        }
        fields.clear();
        let mut rest = &line[..];
        let value = fields.object(&mut rest, "t");
        let found = match value {
            Some(Value::Text(range)) if rest.iter().all(|byte| b" \t".contains(byte)) => {
                Some(&fields.text()[range])
            }
            _ => None,
        };
        let value = serde_json::from_slice::<serde_json::Value>(&line).unwrap_or_default();
        assert_eq!(found, value["t"].as_str(), "{}", line.escape_ascii());
    }
}
