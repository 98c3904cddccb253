//! Trains the classic word-level form of BPE.

use std::collections::HashSet;

use super::bpe::trainer::{Tie, Trainer};
use super::count::WordCounts;
use super::fresh;
use super::growth::{add_merge, joined};
use crate::model::classic::{UNSEEN, words};
use crate::model::{Alphabet, Kind, Spec, Unknown};
use crate::{Error, Result, Watch};

/// A symbol as users see it.
fn spelling(token: &[u8]) -> String {
    String::from_utf8_lossy(token).replace(' ', "</w>")
}

/// Trains on counts made with the `whitespace` split, until `vocab_size` symbols are spelled apart.
pub fn train(counts: &WordCounts, vocab_size: usize, watch: &Watch) -> Result<Spec> {
    // Each word and the space that stands for `</w>`. The trainer does not mind if one comes twice.
    let (mut text, mut places) = (String::new(), Vec::new());
    for (number, (run, count)) in counts.in_order_of_first_occurrence().into_iter().enumerate() {
        if number % 4096 == 0 {
            watch.check()?;
        }
        for word in words(&String::from_utf8_lossy(run)) {
            places.push((text.len()..=text.len() + word.len(), count));
            text.extend([word, " "]);
        }
    }
    let ended = places.iter().map(|(place, count)| (&text.as_bytes()[place.clone()], *count));
    if places.is_empty() {
        return Err(Error::Argument("the corpus has no words to train on".into()));
    }
    let alphabet = Alphabet::Chars { byte_fallback: false };
    let mut spec =
        Spec { alphabet, unknown: Unknown::Token { id: UNSEEN, fuse: false }, ..Spec::default() };
    spec.vocab.push(b"<unseen>", Kind::Added)?;
    fresh::add_alphabet(&mut spec, [text.as_bytes()].into_iter())?;
    let cells = fresh::spell(&spec, ended, watch)?;
    let mut trainer = Trainer::new(cells, Tie::FirstOccurrence, 1, vocab_size);
    let mut spellings: HashSet<_> =
        spec.vocab.iter().skip(1).map(|(_, token, _)| spelling(token)).collect();
    while spellings.len() < vocab_size
        && let Some((pair, _)) = trainer.best(watch)?
    {
        let bytes = joined(&spec, &trainer, pair);
        add_merge(&mut spec, &mut trainer, pair, &bytes)?;
        spellings.insert(spelling(&bytes));
        watch.advance(1);
    }
    Ok(spec)
}
