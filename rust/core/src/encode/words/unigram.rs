//! Unigram: of all ways to cut a word into tokens, the one whose scores have the highest sum.
//!
//! Every path through `(wool),` passes the seams on both sides of `wool`, so the best path is that of
//! each fragment alone, and fragments come again far more often than words do. There is one catch.
//! Sums are rounded, so the score of what came before can decide a *close call* such as `..` `.`
//! against `.` `..`. A fragment that has one is cut along with the rest of its word.

use std::ops::Range;

use super::lattice::{Lattice, Scores};
use super::trie::{NO_TOKEN, Trie, text_of};
use super::unknown::unknown_run;
use crate::model::spelling::Spelling;
use crate::model::{self, Kind, Model, Spec, Unknown};
use crate::pipeline::key::Key;
use crate::pipeline::{PORTION, Seams};
use crate::runtime::join;
use crate::{Id, Result, Watch};

/// How much less than the least likely token an unknown symbol scores.
const UNKNOWN_PENALTY: f64 = 10.0;

pub struct Unigram {
    trie: Trie,
    scores: Scores,
}

impl Unigram {
    pub fn new(spec: &Spec, unigram: &model::Unigram) -> Self {
        let of_kind = |wanted| {
            spec.vocab.iter().filter(move |&(id, _, kind)| kind == wanted && unigram.matches(id))
        };
        // In Hugging Face tokenizers, a text that spells `<0x41>` can become that token.
        let byte_names: Vec<_> = of_kind(Kind::ByteFallback)
            .map(|(id, byte, kind)| (id, Spelling::Plain.write(byte, kind)))
            .collect();
        let ordinary = of_kind(Kind::Ordinary).map(|(id, token, _)| (id, token));
        let names = byte_names.iter().map(|(id, name)| (*id, name.as_bytes()));
        let matched = (0..).zip(&unigram.scores).filter(|&(id, _)| unigram.matches(id));
        let of_unknown =
            matched.map(|(_, &score)| score).fold(f64::MAX, f64::min) - UNKNOWN_PENALTY;
        // A word with seams has at most `PORTION` tokens. Each addition to either of two paths is
        // off by at most half an epsilon of the largest sum, with and without what came before.
        let largest =
            unigram.scores.iter().fold(of_unknown.abs(), |most, score| most.max(score.abs()));
        let largest_sum = PORTION as f64 * largest;
        let scores = Scores {
            of_tokens: [&[f64::NEG_INFINITY], &unigram.scores[..]].concat(),
            of_unknown,
            are_single: unigram.is_sentencepiece,
            margin: 2.0 * PORTION as f64 * largest_sum * f64::EPSILON,
        };
        Unigram { trie: Trie::new(ordinary.chain(names), spec.alphabet), scores }
    }

    /// The short tokens that are their own best path by a clear margin. SentencePiece needs none,
    /// since its words are whole texts.
    pub fn whole_words(&self, spec: &Spec) -> Vec<Id> {
        let is_short_token = |&(_, token, kind): &(_, &[u8], _)| {
            kind == Kind::Ordinary && token.len() <= Key::MAX_LENGTH && !self.scores.are_single
        };
        let tokens: Vec<Id> = spec.vocab.iter().filter(is_short_token).map(|(id, ..)| id).collect();
        let whole_among = |tokens: &[Id]| {
            let (mut lattice, mut whole) = (Lattice::default(), Vec::new());
            for ids in tokens.chunks(256) {
                let words = ids.iter().map(|&id| &spec.vocab[id]);
                (lattice.solve(&self.trie, &self.scores, words, &Watch::default()))
                    .expect("nothing stops this watch");
                let is_whole = |&(&id, word): &(&Id, &Range<usize>)| {
                    lattice.token_before(word.end) == (word.start, id)
                        && !lattice.has_close_call(word)
                };
                whole.extend(
                    ids.iter().zip(&lattice.search.words).filter(is_whole).map(|(id, _)| id),
                );
            }
            whole
        };
        let (low, high) = tokens.split_at(tokens.len() / 2);
        let (low, high) = join(|| whole_among(low), || whole_among(high));
        [low, high].concat()
    }

    /// Calls `take` with the ids of each word in turn, for which it uses `ids`, and with whether they
    /// rest on a close call.
    pub fn cut_each<'a>(
        &self,
        model: &Model,
        words: impl Iterator<Item = &'a [u8]>,
        (lattice, ids): (&mut Lattice, &mut Vec<Id>),
        watch: &Watch,
        mut take: impl FnMut(&[Id], bool),
    ) -> Result<()> {
        lattice.solve(&self.trie, &self.scores, words, watch)?;
        for word in &lattice.search.words {
            trace_back(model, lattice, word.clone(), ids)?;
            take(ids, lattice.has_close_call(word));
        }
        Ok(())
    }

    /// Cuts `word` as a whole, and calls `take` with the ids of each of its `fragments`.
    pub fn cut_together<'a>(
        &self,
        model: &Model,
        (word, fragments): (&[u8], impl Iterator<Item = &'a [u8]>),
        (lattice, ids): (&mut Lattice, &mut Vec<Id>),
        watch: &Watch,
        mut take: impl FnMut(&[Id]),
    ) -> Result<()> {
        lattice.solve(&self.trie, &self.scores, [word].into_iter(), watch)?;
        let mut start = 0;
        for length in fragments.map(|fragment| self.trie.symbols_in(fragment)) {
            trace_back(model, lattice, start..start + length, ids)?;
            take(ids);
            start += length;
        }
        Ok(())
    }
}

/// Whether a fragment can have text before it in its word. See [`seams`].
pub fn may_follow_a_seam(fragment: &[u8]) -> bool {
    !fragment.starts_with(b" ")
}

/// The seams that a Unigram model can use. SentencePiece's sums in single precision, and scores so
/// large that they overflow, leave it none.
pub fn seams(spec: &Spec, unigram: &model::Unigram) -> Option<Seams> {
    if unigram.is_sentencepiece || !unigram.scores.iter().all(|score| score.abs() < 1e100) {
        return None;
    }
    // Unknown symbols fuse with each other and with the unknown token, so a seam needs a symbol
    // beside it that is part of neither.
    let unknown = if let Unknown::Token { id, .. } = spec.unknown { &spec.vocab[id] } else { &[] };
    let is_known: [bool; 256] = std::array::from_fn(|byte| {
        let symbol = [byte as u8];
        let is_edge_of_unknown = unknown.starts_with(&symbol) || unknown.ends_with(&symbol);
        symbol.is_ascii() && spec.vocab.find(&symbol).is_some() && !is_edge_of_unknown
    });
    let has_byte_names = spec.vocab.iter().any(|(.., kind)| kind == Kind::ByteFallback);
    let is_in_byte_name = |byte: &u8| has_byte_names && b"<x>0123456789ABCDEF".contains(byte);
    let is_doubtful = |pair: &[u8; 2]| {
        !pair.iter().any(|&byte| is_known[usize::from(byte)])
            || pair.iter().all(is_in_byte_name)
            || !may_follow_a_seam(&pair[1..])
    };
    let doubtful: Vec<_> = (0..=u16::MAX).map(u16::to_le_bytes).filter(is_doubtful).collect();
    Some(spec.seams_outside(&doubtful).within_whole_words())
}

/// Sets `ids` to the best path through the `word`. A run of unknown symbols counts as one.
fn trace_back(
    model: &Model,
    lattice: &Lattice,
    word: Range<usize>,
    ids: &mut Vec<Id>,
) -> Result<()> {
    let spec = model.spec();
    let unknown_token = if let Unknown::Token { id, .. } = spec.unknown { id } else { NO_TOKEN };
    let is_unknown = |id: Id| id == NO_TOKEN || id == unknown_token;
    ids.clear();
    let mut end = word.end;
    while end > word.start {
        let (mut start, id) = lattice.token_before(end);
        if is_unknown(id) {
            while start > word.start
                && let (sooner, id) = lattice.token_before(start)
                && is_unknown(id)
            {
                start = sooner;
            }
            let (text, earlier) = (text_of(&lattice.search.symbols[start..end]), ids.len());
            match spec.vocab.find(&text) {
                Some(id) => ids.push(id),
                None => unknown_run(model, &text, ids)?,
            }
            ids[earlier..].reverse();
        } else {
            ids.push(id);
        }
        end = start;
    }
    ids.reverse();
    Ok(())
}
