//! Grows a vocabulary token by token, for a new tokenizer and for an extended one alike.

use std::collections::HashSet;

use super::bpe::pairs::Pair;
use super::bpe::trainer::Trainer;
use super::superwords;
use crate::model::spelling::Spelling;
use crate::model::{Id, Kind, Merge, Spec};
use crate::{Result, Watch};

/// Which pairs may be merged.
#[derive(Clone, Copy)]
pub struct Limits {
    pub min_frequency: u64,
    /// In symbols of the alphabet.
    pub max_token_length: Option<usize>,
}

/// A character that the vocabulary lacks. It already has a symbol in the trainer's words.
pub(super) struct MissingChar {
    pub c: char,
    pub count: u64,
    pub symbol: Id,
}

/// A training that is ready to run, and no longer needs the word counts.
pub(super) struct Growth {
    pub spec: Spec,
    pub trainer: Trainer,
    /// How many tokens are to be added, if the pairs last.
    pub new_tokens: usize,
    pub limits: Limits,
    /// Whether the new tokens must also keep the limits of superwords.
    pub spans_words: bool,
    /// The next to be added is last.
    pub missing: Vec<MissingChar>,
}

impl Growth {
    /// Advances `watch` by one for each new token.
    pub fn run(mut self, watch: &Watch) -> Result<Spec> {
        let target = self.spec.vocab.len().saturating_add(self.new_tokens);
        let reserved = reserved_spellings(&self.spec);
        while self.spec.vocab.len() < target {
            let best = self.trainer.best(watch)?;
            // A character is at least as frequent as its pairs and wins a tie, so it has an id
            // before any of them is merged.
            let to_beat = best.map_or(self.limits.min_frequency, |(_, count)| count);
            if let Some(missing) = self.missing.pop_if(|missing| missing.count >= to_beat) {
                let id = self.spec.vocab.push(missing.c.to_string().as_bytes(), Kind::Ordinary)?;
                self.trainer.set_id(missing.symbol, id);
            } else if let Some((pair, _)) = best {
                let bytes = joined(&self.spec, &self.trainer, pair);
                if self.is_too_long(&bytes)
                    || self.spec.vocab.find(&bytes).is_some()
                    || reserved.contains(&bytes)
                    || self.spans_words && !superwords::allows(&bytes)
                {
                    self.trainer.refuse(pair);
                    continue;
                }
                add_merge(&mut self.spec, &mut self.trainer, pair, &bytes)?;
            } else {
                break;
            }
            watch.advance(1);
        }
        Ok(self.spec)
    }

    fn is_too_long(&self, token: &[u8]) -> bool {
        self.limits.max_token_length.is_some_and(|most| self.spec.alphabet.symbols_in(token) > most)
    }
}

/// The bytes that no new token may have, since another token has them or their name in a file.
/// Beside a special token `Ġx`, for example, a byte-level model could not save the token ` x`.
pub(super) fn reserved_spellings(spec: &Spec) -> HashSet<Vec<u8>> {
    let spelling = Spelling::of(spec);
    let not_ordinary = || spec.vocab.iter().filter(|&(_, _, kind)| kind != Kind::Ordinary);
    let names = not_ordinary().map(|(_, bytes, kind)| spelling.write(bytes, kind));
    let contents = spec.stages.added.iter().map(|token| token.content.clone());
    let named = names.chain(contents).filter_map(|name| {
        let mut bytes = Vec::new();
        spelling.read(&name, &mut bytes).then_some(bytes)
    });
    not_ordinary().map(|(_, bytes, _)| bytes.to_vec()).chain(named).collect()
}

pub(super) fn joined(spec: &Spec, trainer: &Trainer, (left, right): Pair) -> Vec<u8> {
    [&spec.vocab[trainer.id(left)], &spec.vocab[trainer.id(right)]].concat()
}

/// Gives the pair, whose bytes are [`joined`], the next id, and merges it.
pub(super) fn add_merge(
    spec: &mut Spec,
    trainer: &mut Trainer,
    pair: Pair,
    bytes: &[u8],
) -> Result<()> {
    let result = spec.vocab.push(bytes, Kind::Ordinary)?;
    spec.merges.push(Merge { left: trainer.id(pair.0), right: trainer.id(pair.1), result });
    trainer.merge(pair, result)
}
