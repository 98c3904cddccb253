//! Random texts, patterns and splits, and the plain way to split that they are compared with.

mod engines;
mod proofs;

use std::ops::Range;

use fancy_regex::Regex;
use fastrand::Rng;
use fearless_simd::Level;

use super::*;
use crate::Watch;

#[rustfmt::skip]
const SNIPPETS: &[&str] = &[
    "a", "b", "s", "t", "re", "ve", "ll", "d", "m", "S", "T", "L", "RE", "Q", "ſ", "é", "É", "ǅ",
    "ʰ", "я", "Я", "ѐ", "字", "一", "䷀", "龥", "龦", "の", "・", "한", "𐐀", "𐐨", "\u{301}",
    "\u{93f}", "\u{fe0f}", "\u{3099}", "1", "23", "4567", "٣", "½", "𝟗", "'", "'", "'", "!",
    "/", "/", ".", "，", "🦉", "\0", "\u{1c}", "\u{200d}", " ", " ", " ", "  ", "\n", "\n",
    "\r\n", "\t", "\u{b}", "\u{85}", "\u{a0}", "\u{3000}", "々", "〇", "⺀", "\u{16ff0}",
    "<|endoftext|>",
];

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Texts drawn from a few snippets each, so that rare combinations and long runs both occur.
fn random_text(rng: &mut Rng) -> String {
    let snippets: Vec<&str> = (0..rng.usize(2..9)).map(|_| pick(rng, SNIPPETS)).collect();
    let mut text = String::new();
    for _ in 0..rng.usize(..40) {
        let times = if rng.u8(..60) == 0 { rng.usize(..140) } else { 1 };
        text += &pick(rng, &snippets).repeat(times);
    }
    text
}

fn random_pattern(rng: &mut Rng, depth: usize) -> String {
    const CLASSES: &[&str] = &[" ", "s", "'", r"\s", r"\S", r"\p{L}", r"\p{N}", r"[^\s\p{L}]", "."];
    const COUNTS: &[&str] = &["", "", "+", "*", "?", "{2}", "{1,3}", "{2,}", "++", "?+", "+?"];
    let item = |rng: &mut Rng| match rng.u8(..12) {
        0 if depth > 0 => format!("{}{})", pick(rng, &["(?=", "(?!"]), random_pattern(rng, 0)),
        1 if depth > 0 => format!("(?:{}|s){}", random_pattern(rng, 0), pick(rng, &["", "?"])),
        2 => format!("{}{})", pick(rng, &["(?<=", "(?<!"]), pick(rng, CLASSES)),
        3 => pick(rng, &["^", "$", r"\b", r"(?:\p{L}\s)+"]).into(),
        _ => [pick(rng, CLASSES), pick(rng, COUNTS)].concat(),
    };
    let alternative = |rng: &mut Rng| (0..rng.usize(1..4)).map(|_| item(rng)).collect::<String>();
    if depth > 0 && rng.u8(..10) == 0 {
        return format!(r"{}s|\G{}.", alternative(rng), alternative(rng));
    }
    (0..rng.usize(1..4)).map(|_| alternative(rng)).collect::<Vec<_>>().join("|")
}

fn back_ends() -> Vec<Level> {
    let best = Level::new();
    let mut levels = vec![Level::baseline(), best];
    #[cfg(target_arch = "x86_64")]
    levels.extend(
        best.as_sse4_2().map(Level::Sse4_2).into_iter().chain(best.as_avx2().map(Level::Avx2)),
    );
    levels.dedup_by_key(|level| std::mem::discriminant(level));
    levels
}

/// The words in the texts laid end to end.
fn words(level: Level, splits: &[Split], texts: &[&str]) -> Vec<Range<usize>> {
    let mut padded = texts.concat().into_bytes();
    // As in a buffer that is used again, the classes start out as those of another text.
    let stale = Classes { whitespace: !0, upper: !0, trail: 0x7777, ..Classes::default() };
    let (mut bounds, mut classes, mut at) = (Bounds::default(), vec![stale; 64], 0);
    bounds.reset(padded.len());
    for text in texts {
        bounds.set(at);
        at += text.len();
    }
    padded.extend([0; PADDING]);
    classify_all(level, &padded, &mut classes);
    for split in splits {
        split.refine(&padded, &classes, &mut bounds, &Watch::default()).unwrap();
    }
    let all = bounds.iter().zip(bounds.iter().skip(1)).map(|(start, end)| start..end);
    all.filter(|word| !bounds.is_dropped(word.start)).collect()
}

/// The same, from a list of matches and gaps.
fn plain_words(regex: &Regex, behavior: Behavior, texts: &[&str]) -> Vec<Range<usize>> {
    let (mut words, mut offset) = (Vec::<Range<usize>>::new(), 0);
    for text in texts {
        let (mut parts, mut at) = (Vec::new(), 0);
        for matched in regex.find_iter(text).map(|matched| matched.unwrap().range()) {
            parts.extend((at < matched.start).then_some((at..matched.start, false)));
            at = matched.end;
            parts.push((matched, true));
        }
        parts.extend((at < text.len()).then_some((at..text.len(), false)));
        let mut last_was_match = None;
        for (part, is_match) in parts {
            match (behavior, last_was_match.replace(is_match), is_match) {
                (Behavior::Removed, _, true) | (Behavior::GapsRemoved, _, false) => {}
                (Behavior::MergedWithPrevious, Some(false), true)
                | (Behavior::MergedWithNext, Some(true), false)
                | (Behavior::Contiguous, Some(true), true) => {
                    words.last_mut().unwrap().end = offset + part.end;
                }
                _ => words.push(offset + part.start..offset + part.end),
            }
        }
        offset += text.len();
    }
    words.retain(|word| !word.is_empty());
    words
}

fn by_pattern(source: &str, behavior: Behavior) -> Split {
    Split::Regex(Pattern::new(source).unwrap(), behavior)
}

fn random_split(rng: &mut Rng) -> Split {
    const PRESETS: &[Preset] = &[
        Preset::Bert,
        Preset::Digits { individual: false },
        Preset::FixedLength(3),
        Preset::Punctuation(Behavior::MergedWithNext),
        Preset::UnicodeScripts,
        Preset::Whitespace,
    ];
    match rng.u8(..8) {
        0 => pick(rng, PRESETS).split(None).unwrap(),
        1 => by_pattern(r"(?<=\S\S)\s", pick(rng, &Behavior::ALL)),
        2..5 => by_pattern(&random_pattern(rng, 1), pick(rng, &Behavior::ALL)),
        _ => Split::Grammar(pick(rng, &Grammar::ALL)),
    }
}
