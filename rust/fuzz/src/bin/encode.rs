//! The whole encoder against the plain one, on a tokenizer that is made to fit the text.
#![no_main]

use std::sync::{Arc, LazyLock};

use fastrand::Rng;
use libfuzzer_sys::arbitrary::{self, Arbitrary};
use pairloom_core::encode::{Encoder, WORTH_THREADS};
use pairloom_core::model::{Algorithm, Alphabet, Id, Kind, Merge, Model, Spec, Unigram, Unknown};
use pairloom_core::pipeline::{AddedToken, BertOptions, CharMap, Normalizer, PrefixSpace};
use pairloom_core::split::{Behavior, Grammar, Pattern, Preset, Split};
use pairloom_core::{Text, Watch};
use pairloom_fuzz::checks::check_tools;
use pairloom_fuzz::{all_special, ids_of, pick, plain, sample};

static SPLITS: LazyLock<Vec<Split>> = LazyLock::new(|| {
    let presets =
        [Preset::Bert, Preset::Whitespace, Preset::WhitespaceSplit, Preset::FixedLength(3)];
    let presets = presets.into_iter().chain([Preset::Punctuation(Behavior::Contiguous)]);
    let patterns = [
        (r"[ab]+s?|\s", Behavior::MergedWithPrevious),
        (r"\d|'t", Behavior::MergedWithNext),
        (r"\b[^ ]|(?>.)$", Behavior::Isolated),
    ];
    let patterns = patterns.map(|(source, behavior)| Split::with_behavior(source, behavior));
    let others = presets.map(|preset| preset.split(None)).chain(patterns).map(Result::unwrap);
    Grammar::ALL.map(Split::Grammar).into_iter().chain(others).collect()
});
static SPACE_RUNS: LazyLock<Pattern> = LazyLock::new(|| Pattern::new(r"\s{2,}").unwrap());

#[derive(Arbitrary, Debug)]
struct Case<'a> {
    algorithm: u8,
    alphabet: u8,
    unknown: u8,
    /// Bytes, or first bytes of characters, that have no token.
    lacking: [Option<u8>; 2],
    ignore_merges: bool,
    metaspace: bool,
    prefix_space: u8,
    splits: [Option<u8>; 3],
    normalizers: [Option<[u8; 3]>; 3],
    /// Flags, and the start and length of the content among the choices.
    added: [Option<[u8; 3]>; 3],
    merges: [u8; 3],
    broken_at: u8,
    budget: u8,
    choices: &'a [u8],
}

libfuzzer_sys::fuzz_target!(|case: Case| {
    let mut text = sample::text(case.choices);
    text.truncate((0..=400).rfind(|&end| text.is_char_boundary(end)).unwrap());
    let Ok(model) = Model::new(case.spec(&text)) else { return };
    let encoder = Encoder::new(Arc::new(model)).unwrap();
    let (model, options) = (encoder.model(), all_special());

    // The first round fills the cache for the others.
    let expected = plain::encode(model, &text);
    let units: Vec<_> = text.encode_utf16().collect();
    for form in [Text::Utf8(&text), Text::Bytes(text.as_bytes()), Text::Ucs2(&units)] {
        assert_eq!(ids_of(&encoder, form, &options), expected, "{form:?}");
    }
    check_tools(&encoder, &text, usize::from(case.budget % 16));
    check_broken(&encoder, &text, case.broken_at.into());
    // This is slow, so it goes by a sum, which most changes to such an input upset.
    if let Some(expected) = expected
        && text.bytes().map(usize::from).sum::<usize>() % 256 == 1
    {
        check_threads(&encoder, &text, &expected);
    }
});

fn check_broken(encoder: &Encoder, text: &str, at: usize) {
    let mut bytes = text.as_bytes().to_vec();
    bytes.drain(at.min(text.len())..(at + 1).min(text.len()));
    let found = ids_of(encoder, Text::Bytes(&bytes), &all_special());
    let stages = &encoder.model().spec().stages;
    let rewrites = stages.metaspace || stages.prefix_space != PrefixSpace::Never;
    if !rewrites && stages.added.is_empty() && stages.normalizers.is_empty() {
        assert_eq!(
            found,
            plain::encode_normalized(encoder.model(), &bytes),
            "{}",
            bytes.escape_ascii()
        );
    }
}

fn check_threads(encoder: &Encoder, text: &str, short: &[Id]) {
    let long = text.repeat(2 * WORTH_THREADS / text.len() + 1);
    let Some(expected) = plain::encode(encoder.model(), &long) else { return };
    let texts = [text, &long, text].map(Text::Utf8);
    let batch = encoder.encode_batch(&texts, &all_special(), Some(3), &Watch::default()).unwrap();
    let rows: Vec<_> = batch.offsets.windows(2).map(|row| &batch.ids[row[0]..row[1]]).collect();
    assert!(rows == [short, &expected, short]);
}

impl Case<'_> {
    fn spec(&self, text: &str) -> Spec {
        let mut spec = Spec { ignore_merges: self.ignore_merges, ..Spec::default() };
        self.add_alphabet(&mut spec, text);
        self.add_merges(&mut spec, text);
        self.choose_algorithm(&mut spec);
        let stages = &mut spec.stages;
        stages.metaspace = self.metaspace;
        stages.prefix_space =
            pick(self.prefix_space, &[PrefixSpace::Never, PrefixSpace::First, PrefixSpace::Always]);
        let splits = self.splits.iter().flatten();
        stages.splits = splits.map(|&choice| pick(choice, &SPLITS)).collect();
        stages.normalizers = self.normalizers.into_iter().flatten().map(normalizer).collect();
        // The plain encoder cannot tell whether a normalizer has removed the first character.
        if stages.prefix_space == PrefixSpace::First && !stages.normalizers.is_empty() {
            stages.prefix_space = PrefixSpace::Always;
        }
        for [flags, start, length] in self.added.into_iter().flatten() {
            let choices = self.choices.iter().skip(start.into()).take(usize::from(length % 3) + 1);
            let content = sample::text(&choices.copied().collect::<Vec<_>>());
            let id = spec.vocab.push(content.as_bytes(), Kind::Added).unwrap();
            let [special, normalized, lstrip, rstrip, single_word] = flags_of(flags);
            let token =
                AddedToken { id, content, special, normalized, lstrip, rstrip, single_word };
            stages.added.push(token);
        }
        spec
    }

    fn add_alphabet(&self, spec: &mut Spec, text: &str) {
        let chars = |byte_fallback| Alphabet::Chars { byte_fallback };
        spec.alphabet = pick(self.alphabet, &[Alphabet::Bytes, chars(true), chars(false)]);
        let id = spec.vocab.push(b"<unk>", Kind::Added).unwrap();
        let token = |fuse| Unknown::Token { id, fuse };
        spec.unknown =
            pick(self.unknown, &[Unknown::Error, Unknown::Skip, token(true), token(false)]);
        let kind =
            if spec.alphabet == Alphabet::Bytes { Kind::Ordinary } else { Kind::ByteFallback };
        for byte in (0..=255).filter(|&byte| self.lacking[0] != Some(byte)) {
            spec.vocab.push(&[byte], kind).unwrap();
        }
        for symbol in text.chars().map(String::from).filter(|_| kind != Kind::Ordinary) {
            if !self.lacking.contains(&symbol.bytes().next()) {
                // A character that came before is refused.
                _ = spec.vocab.push(symbol.as_bytes(), Kind::Ordinary);
            }
        }
    }

    /// Merges neighbours in the text, then upsets the order that they were made in.
    fn add_merges(&self, spec: &mut Spec, text: &str) {
        let [count, seed, swaps] = self.merges;
        let mut rng = Rng::with_seed(seed.into());
        let mut symbols: Vec<&[u8]> = match spec.alphabet {
            Alphabet::Bytes => text.as_bytes().chunks(1).collect(),
            Alphabet::Chars { .. } => text.split_inclusive(|_| true).map(str::as_bytes).collect(),
        };
        for _ in 0..symbols.len().saturating_sub(1).min(count.into()) {
            let at = rng.usize(1..symbols.len());
            let (left, right) = (symbols[at - 1], symbols[at]);
            let Some((left_id, right_id)) = spec.vocab.find(left).zip(spec.vocab.find(right))
            else {
                continue;
            };
            let start = symbols[..at - 1].iter().map(|symbol| symbol.len()).sum();
            let joined = &text.as_bytes()[start..][..left.len() + right.len()];
            let known = spec.vocab.find(joined);
            let result = known.unwrap_or_else(|| spec.vocab.push(joined, Kind::Ordinary).unwrap());
            spec.merges.push(Merge { left: left_id, right: right_id, result });
            symbols.splice(at - 1..=at, [joined]);
        }
        let length = spec.merges.len();
        for _ in 0..length.min(swaps.into()) {
            spec.merges.swap(rng.usize(..length), rng.usize(..length));
        }
    }

    /// The other models take over the tokens that merging has made.
    fn choose_algorithm(&self, spec: &mut Spec) {
        let mut rng = Rng::with_seed(self.algorithm.into());
        match self.algorithm % 8 {
            0 => spec.algorithm = Algorithm::WordLevel,
            1 | 2 => {
                // Whole numbers add up exactly, and often to a tie.
                let scores = (0..spec.vocab.len()).map(|_| -f64::from(rng.u8(1..9))).collect();
                spec.algorithm = Algorithm::Unigram(Unigram { scores, is_sentencepiece: false });
            }
            3 => {
                spec.algorithm = Algorithm::WordPiece { max_symbols: rng.usize(..100) };
                spec.affixes.continuing_prefix = pick(rng.u8(..), &["", "##", "a"]).into();
            }
            4 => spec.affixes.end_suffix = pick(rng.u8(..), &["</w>", "s"]).into(),
            _ => {}
        }
        let (prefix, suffix) = (&spec.affixes.continuing_prefix, &spec.affixes.end_suffix);
        let affixed: Vec<Vec<u8>> = (spec.vocab.iter())
            .filter(|&(_, _, kind)| kind == Kind::Ordinary && rng.u8(..8) > 0)
            .map(|(_, token, _)| [prefix, token, suffix].concat())
            .collect();
        for token in affixed.iter().filter(|_| !spec.affixes.is_empty()) {
            _ = spec.vocab.push(token, Kind::Ordinary);
        }
        if spec.algorithm != Algorithm::Bpe {
            (spec.merges, spec.ignore_merges) = (Vec::new(), false);
        }
    }
}

fn normalizer([kind, first, second]: [u8; 3]) -> Normalizer {
    use Normalizer::*;
    let from = sample::text(&[first]);
    let to = if second == 0 { String::new() } else { sample::text(&[second]) };
    let strip = Strip { left: first % 2 == 0, right: second % 2 == 0, only_spaces: first > 127 };
    let [clean_text, handle_chinese_chars, strip_accents, lowercase] = flags_of(first);
    let bert = BertOptions { clean_text, handle_chinese_chars, strip_accents, lowercase };
    let maps = [CharMap::Lowercase, CharMap::StripAccents, CharMap::Nmt, CharMap::ByteLevel];
    let maps = [Chars(pick(first, &maps)), Chars(CharMap::Bert(bert))];
    let squeeze = ReplaceMatches { pattern: SPACE_RUNS.clone(), to: to.clone() };
    let others = [Nfc, Nfd, Nfkc, Nfkd, strip, squeeze, Prepend(to.clone()), Replace { from, to }];
    pick(kind, &[&maps[..], &others].concat())
}

fn flags_of<const COUNT: usize>(bits: u8) -> [bool; COUNT] {
    std::array::from_fn(|bit| bits >> bit & 1 == 1)
}
