//! A user's pattern matches as it does in fancy-regex, both as it runs here and as it is saved.
//! As a split it gives the words of those matches, also where the text may be cut.
#![no_main]

use std::ops::Range;

use fancy_regex::RegexBuilder;
use fearless_simd::Level;
use pairloom_core::Watch;
use pairloom_core::split::{Behavior, Dialect, Pattern, Respelling, Split, always_cut};
use pairloom_fuzz::{pick, plain, words_of};

#[rustfmt::skip]
const PIECES: [&str; 58] = [
    "a", "b", "s", "K", "é", "ß", " ", "1", "'", "_", "\n", ".", "|", "|", "(", "(?:", "(?>",
    "(?i:", "(?i)", "(?m)", "(?s)", "(?x)", "(?=", "(?!", "(?<=", "(?<!", ")", ")", "[", "[^", "]",
    "]", "-", "&&", "*", "+", "?", "{2}", "{1,3}", "{,2}", "{0}", "^", "$", "\\", "#", r"\s",
    r"\S", r"\d", r"\b", r"\A", r"\z", r"\n", r"\x62", r"\p{Lt}", "[:upper:]", r"\s+(?!\S)",
    r"\1", r"\G",
];
const TEXT: &str = "ab aab  A's\n\n ſSé1_23 \u{212a}kß-ǅ]^&\\#ba \n b\t ";

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [behavior, choices @ ..] = data else { return };
    let source: String = choices.iter().take(16).map(|&choice| pick(choice, &PIECES)).collect();
    let Ok(pattern) = Pattern::new(&source) else { return };
    let Some(expected) = matches(&source) else { return };
    let mut found = Vec::new();
    pattern.for_each_match(TEXT, &Watch::default(), |range| found.push(range)).unwrap();
    assert_eq!(found, expected, "{source:?}");
    check_split(pattern, pick(*behavior, &Behavior::ALL), found);

    let saved = Respelling::default().apply(&source).unwrap();
    let read = Respelling { from: Dialect::Oniguruma, ..Respelling::default() }.apply(&saved);
    let read = read.unwrap_or_else(|error| panic!("{source:?} was saved as {saved:?}: {error}"));
    assert_eq!(matches(&read), Some(expected), "{source:?} became {read:?}");
});

fn check_split(pattern: Pattern, behavior: Behavior, matches: Vec<Range<usize>>) {
    let (source, splits) = (pattern.source(), [Split::Regex(pattern.clone(), behavior)]);
    let words = |text| words_of(&splits, text, 40, Level::new());
    let expected = plain::cut(matches, TEXT.len(), behavior);
    assert_eq!(words(TEXT), expected, "{source:?} {behavior:?}");
    for (left, (at, right)) in TEXT.chars().zip(TEXT.char_indices().skip(1)) {
        if always_cut(&splits, left, right) {
            let later = words(&TEXT[at..]).into_iter().map(|word| at + word.start..at + word.end);
            let found: Vec<_> = words(&TEXT[..at]).into_iter().chain(later).collect();
            assert_eq!(found, expected, "{source:?} {behavior:?} cut at {at}");
        }
    }
}

fn matches(source: &str) -> Option<Vec<Range<usize>>> {
    let regex = RegexBuilder::new(source).backtrack_limit(10_000).build().ok()?;
    regex.find_iter(TEXT).map(|found| Some(found.ok()?.range())).collect()
}
