//! A SentencePiece model of the BPE kind as a list of merges.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::proto::{NORMAL, Piece, UNUSED};
use crate::model::merging::{last_merges, unreached};
use crate::model::{Algorithm, Id, Merge, Scored, Spec};
use crate::{Error, Result};

/// SentencePiece merges the pair whose result has the best score, and of equals the leftmost. Where
/// the list would not always do the same, the model keeps the scores too.
pub fn add_merges(pieces: &[Piece], spec: &mut Spec) {
    let mut scores: Vec<f32> = pieces.iter().map(|piece| piece.score).collect();
    scores.sort_unstable_by(|a, b| b.total_cmp(a));
    let rank = |piece: &Piece| {
        matches!(piece.kind(), NORMAL | UNUSED)
            .then(|| scores.partition_point(|&score| score > piece.score) as u32)
    };
    let vocab = &spec.vocab;
    let mut merges =
        last_merges(vocab, spec.alphabet, |merge| rank(&pieces[merge.result as usize]));
    // Runs of spaces share a score. The leftmost of them is the one that has grown the longest.
    merges.sort_by_key(|&(rank, merge)| (rank, Reverse(vocab[merge.left].len()), merge.result));

    let is_unused = |id: &Id| pieces[*id as usize].kind() == UNUSED;
    let is_exact = !has_overlapping_ties(&merges)
        && !merges.iter().any(|(_, merge)| is_unused(&merge.result))
        && unreached(vocab, spec.alphabet, &merges).all(|id| stays_unreached(pieces, spec, id));
    if !is_exact {
        let unused = (0..pieces.len() as Id).filter(is_unused).collect();
        spec.algorithm =
            Algorithm::ScoredBpe(Scored { ranks: pieces.iter().map(rank).collect(), unused });
    }
    let used = merges.into_iter().map(|(_, merge)| merge);
    spec.merges = used.filter(|merge| !is_unused(&merge.result)).collect();
}

/// Refuses a model that merges by its scores. Other programs would read only the closest list of
/// merges from its `tokenizer.json`, which gives other ids for ordinary text.
pub fn require_list_of_merges(spec: &Spec) -> Result<()> {
    match spec.algorithm {
        Algorithm::ScoredBpe(_) => Err(Error::Argument(
            "a tokenizer.json would give other ids in tokenizers, since no list of merges does what \
             this SentencePiece model's scores do: keep its .model file, or pickle the tokenizer"
                .into(),
        )),
        _ => Ok(()),
    }
}

/// Whether two merges of one rank can compete for a symbol in an order that the list does not have.
fn has_overlapping_ties(merges: &[(u32, Merge)]) -> bool {
    merges.chunk_by(|a, b| a.0 == b.0).filter(|tied| tied.len() > 1).any(|tied| {
        let mut earlier_lefts = HashSet::default();
        tied.iter().any(|(_, merge)| {
            let overlaps = earlier_lefts.contains(&merge.right);
            earlier_lefts.insert(merge.left);
            overlaps
        })
    })
}

/// Whether a token that no merge of the list makes is also out of SentencePiece's reach, or a user's
/// symbol. SentencePiece can merge characters that are no tokens, and `ignore_merges` takes any word.
fn stays_unreached(pieces: &[Piece], spec: &Spec, id: Id) -> bool {
    let is_known = |c: char| {
        let symbol = c.to_string();
        spec.vocab.find(symbol.as_bytes()).is_some()
            || spec.stages.added.iter().any(|token| spec.vocab[token.id] == *symbol.as_bytes())
    };
    !matches!(pieces[id as usize].kind(), NORMAL | UNUSED)
        || !spec.ignore_merges && String::from_utf8_lossy(&spec.vocab[id]).chars().all(is_known)
}
