//! Splits by fancy-regex, one word at a time.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use fancy_regex::Regex;
use pairloom_core::split::{Behavior, Split};

/// The words of `text` when each of `splits` cuts the words of the one before.
pub fn words(splits: &[Split], text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::from_iter((!text.is_empty()).then_some(0..text.len()));
    for split in splits {
        for Range { start, end } in std::mem::take(&mut found) {
            let shifted = |word: Range<usize>| start + word.start..start + word.end;
            found.extend(words_of_one(split, &text[start..end]).into_iter().map(shifted));
        }
    }
    found
}

fn words_of_one(split: &Split, text: &str) -> Vec<Range<usize>> {
    let (source, behavior) = match split {
        Split::Grammar(grammar) => (grammar.pattern(), grammar.behavior()),
        Split::Regex(pattern, behavior) => (pattern.source(), *behavior),
        Split::Preset { parts, .. } => return words(parts, text),
        Split::Scripts(_) | Split::OnByteChars(_) => unimplemented!("these have no plain twin"),
    };
    let regex = compiled(source);
    cut(regex.find_iter(text).map(|found| found.unwrap().range()), text.len(), behavior)
}

pub fn compiled(source: &str) -> Arc<Regex> {
    static KNOWN: Mutex<BTreeMap<String, Arc<Regex>>> = Mutex::new(BTreeMap::new());
    let compile = || Arc::new(Regex::new(source).unwrap());
    KNOWN.lock().unwrap().entry(source.into()).or_insert_with(compile).clone()
}

/// The words that `behavior` makes of the `matches` in a text of this length.
pub fn cut(
    matches: impl IntoIterator<Item = Range<usize>>,
    length: usize,
    behavior: Behavior,
) -> Vec<Range<usize>> {
    let (mut runs, mut done) = (Vec::new(), 0);
    for found in matches {
        runs.extend((done < found.start).then_some((done..found.start, false)));
        done = found.end;
        runs.push((found, true));
    }
    runs.extend((done < length).then_some((done..length, false)));
    runs.retain(|&(_, is_match)| match behavior {
        Behavior::Removed => !is_match,
        Behavior::GapsRemoved => is_match,
        _ => true,
    });
    let words = runs.chunk_by(|&(_, left_matches), &(_, right_matches)| match behavior {
        Behavior::MergedWithPrevious => !left_matches && right_matches,
        Behavior::MergedWithNext => left_matches && !right_matches,
        Behavior::Contiguous => left_matches == right_matches,
        _ => false,
    });
    let whole = |word: &[(Range<usize>, bool)]| word[0].0.start..word[word.len() - 1].0.end;
    words.map(whole).filter(|word| !word.is_empty()).collect()
}
