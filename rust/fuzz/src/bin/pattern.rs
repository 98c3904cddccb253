//! A user's pattern matches as it does in fancy-regex, both as it runs here and as it is saved.
#![no_main]

use std::ops::Range;

use fancy_regex::RegexBuilder;
use pairloom_core::Watch;
use pairloom_core::split::{Dialect, Pattern, Respelling};

#[rustfmt::skip]
const PIECES: [&str; 56] = [
    "a", "b", "s", "K", "é", "ß", " ", "1", "'", "_", "\n", ".", "|", "|", "(", "(?:", "(?>",
    "(?i:", "(?i)", "(?m)", "(?s)", "(?x)", "(?=", "(?!", "(?<=", "(?<!", ")", ")", "[", "[^", "]",
    "]", "-", "&&", "*", "+", "?", "{2}", "{1,3}", "{,2}", "{0}", "^", "$", "\\", "#", r"\s",
    r"\S", r"\d", r"\b", r"\A", r"\z", r"\n", r"\x62", r"\p{Lt}", "[:upper:]", r"\s+(?!\S)",
];
const TEXT: &str = "ab aab  A's\n\n ſSé1_23 \u{212a}kß-ǅ]^&\\#ba \n b\t ";

libfuzzer_sys::fuzz_target!(|choices: &[u8]| {
    let piece = |&choice: &u8| PIECES[usize::from(choice) % PIECES.len()];
    let source: String = choices.iter().take(16).map(piece).collect();
    let Ok(pattern) = Pattern::new(&source) else { return };
    let Some(expected) = matches(&source) else { return };
    let mut found = Vec::new();
    pattern.for_each_match(TEXT, &Watch::default(), |range| found.push(range)).unwrap();
    assert_eq!(found, expected, "{source:?}");

    let saved = Respelling::default().apply(&source).unwrap();
    let read = Respelling { from: Dialect::Oniguruma, ..Respelling::default() }.apply(&saved);
    let read = read.unwrap_or_else(|error| panic!("{source:?} was saved as {saved:?}: {error}"));
    assert_eq!(matches(&read), Some(expected), "{source:?} became {read:?}");
});

fn matches(source: &str) -> Option<Vec<Range<usize>>> {
    let regex = RegexBuilder::new(source).backtrack_limit(10_000).build().ok()?;
    regex.find_iter(TEXT).map(|found| Some(found.ok()?.range())).collect()
}
