//! Goes on training a tokenizer from its own segmentation of a new corpus. New merges rank after
//! all old ones, so they find in a text exactly the pairs that they were learned from.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::reading::require_text;
use super::segment::{Segmenter, word_model};
use crate::model::spelling::is_sentencepiece_style;
use crate::model::{Alphabet, Id, Kind, Model, Spec};
use crate::train::bpe::cells::Cells;
use crate::train::bpe::trainer::{Tie, Trainer};
use crate::train::count::WordCounts;
use crate::train::growth::{Growth, Limits, MissingChar};
use crate::{Result, Watch};

/// How a token may take part in new merges.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Joining {
    Free,
    /// It starts a word, so nothing may be put before it.
    AsLeftPart,
    Never,
}

/// `counts` are the words that `model` sees in the corpus, and `preserved` those that must keep
/// their ids. Advances `watch` by one for each new token.
pub fn extend(
    model: &Model,
    counts: WordCounts,
    preserved: Option<&WordCounts>,
    new_tokens: usize,
    limits: Limits,
    segmenter: Segmenter,
    watch: &Watch,
) -> Result<Spec> {
    require_text(&counts)?;
    let spec = model.spec();
    let stays_missing = preserved.map(|words| missing_chars(model, words)).unwrap_or_default();
    let (mut with_missing, mut missing) = (spec.clone(), Vec::new());
    for (c, count) in missing_chars(model, &counts) {
        if !stays_missing.contains_key(&c) {
            let symbol = with_missing.vocab.push(c.to_string().as_bytes(), Kind::Ordinary)?;
            missing.push(MissingChar { c, count, symbol });
        }
    }
    missing.sort_by_key(|missing| (missing.count, Reverse(missing.c)));

    let (joinings, word_model) = (joinings(&with_missing), word_model(with_missing)?);
    let joining = |id: Id| joinings.get(id as usize).copied().unwrap_or(Joining::Never);
    let may_join = |&left: &Id, &right: &Id| {
        joining(left) != Joining::Never && joining(right) == Joining::Free
    };
    let mut cells = Cells::new(joinings.len());
    segmenter.segment(word_model.clone(), &counts, watch, |ids, count| {
        ids.chunk_by(may_join)
            .try_for_each(|run| cells.push_word(run.iter().copied(), count, watch))
    })?;
    drop(counts);

    let mut trainer = Trainer::new(cells, Tie::SmallerIds, limits.min_frequency, new_tokens);
    missing.iter().for_each(|missing| trainer.set_id(missing.symbol, 0));
    // The first new merge to change a word would join two of its old tokens, so none of those may.
    if let Some(preserved) = preserved {
        segmenter.segment(word_model.clone(), preserved, watch, |ids, _| {
            ids.windows(2).for_each(|pair| trainer.refuse((pair[0], pair[1])));
            Ok(())
        })?;
    }
    drop(word_model);
    let spans_words = spec.stages.has_superword_split();
    Growth { spec: spec.clone(), trainer, new_tokens, limits, spans_words, missing }.run(watch)
}

/// The characters of the corpus whose bytes have no id, with their counts.
fn missing_chars(model: &Model, counts: &WordCounts) -> HashMap<char, u64> {
    let mut seen: HashMap<char, u64> = HashMap::default();
    if model.spec().alphabet != Alphabet::Bytes {
        for (word, count) in counts.iter() {
            for c in word.utf8_chunks().flat_map(|chunk| chunk.valid().chars()) {
                let total = seen.entry(c).or_default();
                *total = total.saturating_add(count);
            }
        }
    }
    seen.retain(|c, _| model.token_to_id(c.to_string().as_bytes()).is_none());
    seen
}

fn joinings(spec: &Spec) -> Vec<Joining> {
    let cuts_like_sentencepiece = is_sentencepiece_style(spec);
    let mut joinings = vec![Joining::Never; spec.vocab.len()];
    for (id, bytes, _) in spec.vocab.iter().filter(|&(_, _, kind)| kind == Kind::Ordinary) {
        joinings[id as usize] = match cuts_like_sentencepiece {
            true if String::from_utf8_lossy(bytes).chars().any(char::is_numeric) => Joining::Never,
            true if bytes[0] == b' ' => Joining::AsLeftPart,
            _ => Joining::Free,
        };
    }
    spec.stages.added.iter().for_each(|token| joinings[token.id as usize] = Joining::Never);
    joinings
}
