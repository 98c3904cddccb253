//! The trainer against a plain one, which counts all pairs again for each merge.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::bpe::cells::Cells;
use super::bpe::pairs::Pair;
use super::bpe::trainer::{Tie, Trainer};
use super::count::{Settings, SplitChoice, WordCounts, file, weighted_sum};
use super::{Design, Limits, Roles};
use crate::corpus::Texts;
use crate::model::{Alphabet, Id, Spec};
use crate::{Text, Watch};

const ALPHABET: Id = 3;

/// Few symbols make ties and runs such as `aaa`, and counts of all sizes cross many floors.
fn random_words(rng: &mut fastrand::Rng) -> Vec<(Vec<Id>, u64)> {
    let word = |_| {
        let symbols = (0..rng.usize(1..14)).map(|_| rng.u32(..ALPHABET)).collect();
        let bits = rng.u32(1..30);
        (symbols, rng.u64(1..1 << bits))
    };
    (0..30).map(word).collect()
}

fn plain_best(words: &[(Vec<Id>, u64)], tie: Tie, refused: &[Pair]) -> Option<(Pair, u64)> {
    let mut pairs: BTreeMap<Pair, (u64, usize)> = BTreeMap::new();
    for (symbols, count) in words {
        for pair in symbols.windows(2) {
            let first = if tie == Tie::FirstOccurrence { pairs.len() } else { 0 };
            pairs.entry((pair[0], pair[1])).or_insert((0, first)).0 += count;
        }
    }
    let allowed = pairs.into_iter().filter(|(pair, _)| !refused.contains(pair));
    let best = allowed.min_by_key(|&(pair, (count, first))| (Reverse(count), first, pair));
    best.map(|(pair, (count, _))| (pair, count))
}

fn plain_merge(symbols: &mut Vec<Id>, pair: Pair, merged: Id) {
    let mut at = 0;
    while at + 1 < symbols.len() {
        if (symbols[at], symbols[at + 1]) == pair {
            symbols.splice(at..at + 2, [merged]);
        }
        at += 1;
    }
}

#[test]
fn every_choice_is_that_of_the_plain_trainer() {
    let watch = Watch::default();
    for seed in 0..60 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let tie = if seed % 2 == 0 { Tie::SmallerIds } else { Tie::FirstOccurrence };
        let (mut words, mut cells) = (random_words(&mut rng), Cells::new(3));
        for (symbols, count) in &words {
            cells.push_word(symbols.iter().copied(), *count, &watch).unwrap();
        }
        let mut trainer = Trainer::new(cells, tie, 1, rng.usize(1..200));
        let (mut refused, mut next_id) = (Vec::new(), ALPHABET);
        loop {
            let best = trainer.best(&watch).unwrap();
            assert_eq!(best, plain_best(&words, tie, &refused), "seed {seed}");
            let Some((pair, _)) = best else { break };
            if rng.u8(..8) == 0 {
                trainer.refuse(pair);
                refused.push(pair);
            } else {
                trainer.merge(pair, next_id).unwrap();
                words.iter_mut().for_each(|(symbols, _)| plain_merge(symbols, pair, next_id));
                next_id += 1;
            }
        }
    }
}

fn settings() -> Settings {
    let split = SplitChoice::Named("o200k".into());
    Settings { split, special_tokens: vec!["<é>".into()], normalizers: Vec::new() }
}

fn train(text: &str, superwords: f64, threads: usize) -> Spec {
    let (limits, watch) = (Limits { min_frequency: 1, max_token_length: None }, Watch::default());
    let design =
        Design::new(&settings(), Alphabet::Bytes, &Roles::default(), 400, superwords, limits);
    let (design, texts) = (design.unwrap(), [Text::Utf8(text)]);
    let mut counter = design.counter(1.0).unwrap();
    let pipeline = counter.pipeline().clone();
    counter.add(Texts::new(&texts, &pipeline), Some(threads), &watch).unwrap();
    let encode_each = crate::encode::each::encode_each;
    let segmenter = super::adapt::Segmenter { encode_each, threads: Some(threads) };
    design.train(vec![(counter, 1.0)], segmenter, &watch).unwrap()
}

#[test]
fn superwords_follow_the_words_and_do_not_depend_on_threads() {
    let words = ["the", "loom", "weaves", "red", "wool", "note:", "and", "by", "way", "12"];
    let mut rng = fastrand::Rng::with_seed(0);
    let text = Vec::from_iter((0..60_000).map(|_| words[rng.usize(..words.len())])).join(" ");
    let spec = train(&text, 0.25, 1);
    assert_eq!(spec.merges, train(&text, 0.25, 5).merges);
    // The second stage may first join ` note` and `:`, which has no space to cross.
    let first_stage = spec.merges.len() - 100;
    assert!((first_stage..=first_stage + 1).contains(&spec.merges_within_words().unwrap()));
    assert!(spec.vocab.iter().all(|(_, token, _)| !token.windows(2).any(|pair| pair == b": ")));
    assert_eq!(train(&text, 0.0, 1).merges_within_words(), None);
}

fn counts(words: &[(&str, u64)]) -> WordCounts {
    let mut counts = WordCounts::default();
    words.iter().for_each(|(word, count)| counts.add(word.as_bytes(), *count).unwrap());
    counts
}

fn sorted(counts: &WordCounts) -> Vec<(&str, u64)> {
    let words = counts.iter().map(|(word, count)| (str::from_utf8(word).unwrap(), count));
    words.collect::<BTreeMap<_, _>>().into_iter().collect()
}

#[test]
fn weights_make_up_for_sizes() {
    let corpora = vec![(counts(&[("ab", 9), ("cd", 1)]), 0.5), (counts(&[("cd", 1)]), 0.5)];
    let sum = weighted_sum(corpora, &Watch::default()).unwrap();
    assert_eq!(sorted(&sum), [("ab", 9 * 64), ("cd", 64 + 640)]);
}

#[test]
fn a_file_gives_back_the_counts_and_their_settings() {
    let written = counts(&[("a word of more than fifteen bytes", 2), ("b", u64::MAX - 2)]);
    let (read_settings, read) =
        file::read(&file::write(&settings(), &written), &Watch::default()).unwrap();
    assert_eq!((read_settings, sorted(&read)), (settings(), sorted(&written)));
}
