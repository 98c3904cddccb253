//! What all threads share to encode a word that is not in their caches.

use std::sync::Arc;

use super::lattice::Lattice;
use super::scored_bpe;
use super::unigram::Unigram;
use super::unknown::unknown;
use super::wordpiece::{Rounds, WordPiece};
use crate::encode::bpe::tables::MergeTables;
use crate::encode::cache::Cache;
use crate::model::{Algorithm, Kind, Model};
use crate::pipeline::key::Key;
use crate::runtime::join;
use crate::{Id, Result, Watch};

pub struct Lexicon {
    pub model: Arc<Model>,
    /// Short words that are known to be one token each.
    pub tokens: Cache,
    pub(super) cutter: Cutter,
}

/// The tables of the model's algorithm.
pub(super) enum Cutter {
    Bpe(MergeTables),
    WordPiece(WordPiece),
    Unigram(Unigram),
    /// The algorithm needs only the model itself.
    None,
}

/// One thread's room for cutting words.
#[derive(Default)]
pub struct CutRoom {
    pub(super) ids: Vec<Id>,
    pub(super) lattice: Lattice,
    rounds: Rounds,
}

impl CutRoom {
    /// Frees what one huge word made large.
    #[inline]
    pub(super) fn shrink(&mut self) {
        if self.ids.capacity().max(self.lattice.capacity()).max(self.rounds.capacity()) > 1 << 18 {
            *self = CutRoom::default();
        }
    }
}

impl Lexicon {
    pub fn new(model: Arc<Model>) -> Self {
        let spec = model.spec();
        let whole_words = |longest: usize| {
            let is_word = |&(_, token, kind): &(_, &[u8], _)| {
                kind == Kind::Ordinary && token.len() <= longest.min(Key::MAX_LENGTH)
            };
            let ids: Vec<Id> = spec.vocab.iter().filter(is_word).map(|(id, ..)| id).collect();
            Cache::of_tokens(&spec.vocab, &ids)
        };
        let (tokens, cutter) = match &spec.algorithm {
            Algorithm::Bpe => {
                let (tables, tokens) = MergeTables::new(Arc::clone(&model));
                (tokens, Cutter::Bpe(tables))
            }
            &Algorithm::WordPiece { max_symbols } => join(
                || whole_words(max_symbols),
                || Cutter::WordPiece(WordPiece::new(spec, max_symbols)),
            ),
            Algorithm::Unigram(scores) => {
                let unigram = Unigram::new(spec, scores);
                (
                    Cache::of_tokens(&spec.vocab, &unigram.whole_words(spec)),
                    Cutter::Unigram(unigram),
                )
            }
            Algorithm::WordLevel => (whole_words(usize::MAX), Cutter::None),
            Algorithm::ScoredBpe(_) => (Cache::default(), Cutter::None),
        };
        Lexicon { model, tokens, cutter }
    }

    /// The ids of one word of normalized text.
    pub fn cut(&self, word: &[u8]) -> Result<Vec<Id>> {
        let mut found = Vec::new();
        self.cut_each([word].into_iter(), &mut CutRoom::default(), &Watch::default(), |ids, _| {
            found.extend(ids)
        })?;
        Ok(found)
    }

    /// Calls `take` with the ids of each word in turn, and with whether they rest on a close call,
    /// which only Unigram has.
    #[inline(never)]
    pub fn cut_each<'a>(
        &self,
        words: impl Iterator<Item = &'a [u8]>,
        CutRoom { ids, lattice, rounds }: &mut CutRoom,
        watch: &Watch,
        mut take: impl FnMut(&[Id], bool),
    ) -> Result<()> {
        let (model, spec) = (&*self.model, self.model.spec());
        match &self.cutter {
            Cutter::Unigram(tables) => {
                return tables.cut_each(model, words, (lattice, ids), watch, take);
            }
            Cutter::WordPiece(tables) => {
                return tables.cut_each(spec, words, (rounds, ids), watch, |ids| take(ids, false));
            }
            Cutter::Bpe(_) | Cutter::None => {}
        }
        for word in words {
            ids.clear();
            match &spec.algorithm {
                Algorithm::ScoredBpe(scored) => scored_bpe::cut(model, scored, word, ids, watch)?,
                Algorithm::Bpe => *ids = model.merge_word(word)?,
                _ => match spec.vocab.find(word) {
                    Some(id) => ids.push(id),
                    None => unknown(spec, word, ids)?,
                },
            }
            take(ids, false);
        }
        Ok(())
    }
}
