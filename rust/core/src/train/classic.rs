//! The classic word-level form of BPE, in which each word ends in a symbol of its own.
//!
//! No word holds a space, so a space serves as that symbol, and text that spells `</w>` can never
//! be taken for it.

use std::collections::HashSet;

use super::WordCounts;
use super::fresh::spell_as_chars;
use super::trainer::{Tie, Trainer};
use super::training::{add_merge, joined};
use crate::encode::{Encoder, Options};
use crate::model::{Alphabet, Id, Kind, Spec, Unknown};
use crate::{Error, Result, Text, Watch};

/// The id of every character that training did not see.
const UNSEEN: Id = 0;

/// The words that Python's `str.split()` gives.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || ('\x1c'..='\x1f').contains(&c))
        .filter(|word| !word.is_empty())
}

/// A symbol as users see it.
fn spelling(token: &[u8]) -> String {
    String::from_utf8_lossy(token).replace(' ', "</w>")
}

/// Trains on counts made with the `whitespace` split, until `vocab_size` symbols are spelled apart.
pub fn train(counts: &WordCounts, vocab_size: usize, watch: &Watch) -> Result<Spec> {
    let mut ended = WordCounts::default();
    for (number, (run, count)) in counts.in_order_of_first_occurrence().into_iter().enumerate() {
        if number % 4096 == 0 {
            watch.check()?;
        }
        for word in words(&String::from_utf8_lossy(run)) {
            ended.add(&[word.as_bytes(), b" "].concat(), count)?;
        }
    }
    if ended.is_empty() {
        return Err(Error::Argument("the corpus has no words to train on".into()));
    }
    let alphabet = Alphabet::Chars { byte_fallback: false };
    let mut spec =
        Spec { alphabet, unknown: Unknown::Token { id: UNSEEN, fuse: false }, ..Spec::default() };
    spec.vocab.push(b"<unseen>", Kind::Added)?;
    let (cells, length) =
        spell_as_chars(ended.in_order_of_first_occurrence().into_iter(), &mut spec.vocab, watch)?;
    let mut trainer = Trainer::new(cells, Tie::FirstOccurrence, 1, length, vocab_size);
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

pub enum Symbol {
    Known(Id),
    Unseen(char),
}

/// The symbols of `text`, without any end of word that is left on its own.
pub fn tokenize(encoder: &Encoder, text: Text, watch: &Watch) -> Result<Vec<Symbol>> {
    let mut ended = String::with_capacity(text.len() + 1);
    for word in words(&String::from_utf8_lossy(text.to_utf8(&mut Vec::new()))) {
        ended.extend([word, " "]);
    }
    let ids = encoder.encode_batch(&[Text::Utf8(&ended)], &Options::default(), None, watch)?.ids;
    let (vocab, mut rest) = (&encoder.model().spec().vocab, ended.chars());
    let symbols = ids.into_iter().filter_map(|id| {
        if id == UNSEEN {
            return rest.next().filter(|&c| c != ' ').map(Symbol::Unseen);
        }
        rest = rest.as_str()[vocab[id].len()..].chars();
        (&vocab[id] != b" ").then_some(Symbol::Known(id))
    });
    Ok(symbols.collect())
}
