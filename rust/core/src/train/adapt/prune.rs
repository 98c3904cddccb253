//! Shrinks a vocabulary for a corpus. The least used token that no kept merge needs goes first.
//! Its text then takes other tokens: once ` loom` is gone, each of its occurrences counts as a use
//! of ` lo` and one of `om`.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::reading::require_text;
use super::segment::{Segmenter, word_model};
use crate::model::merging::{Formation, formations, merge_by};
use crate::model::{Id, Kind, Merge, Model, Spec, Vocab};
use crate::train::count::WordCounts;
use crate::{Error, Result, Watch};

#[derive(Clone, Copy, Default)]
struct Token {
    is_kept: bool,
    uses: u64,
    /// How many kept merges it is a part of, plus one if it must stay in any case.
    needed_by: u32,
    /// Of all merges that give this token, only the last step of encoding its bytes ever applies.
    made_by: Option<Merge>,
}

/// `counts` are the words that `model` sees in the corpus.
pub fn prune(
    model: &Model,
    counts: &WordCounts,
    vocab_size: usize,
    segmenter: Segmenter,
    watch: &Watch,
) -> Result<Spec> {
    let spec = model.spec();
    require_text(counts)?;
    let mut tokens = survey(model);
    segmenter.segment(word_model(spec.clone())?, counts, watch, |ids, count| {
        add_uses(&mut tokens, ids, count);
        Ok(())
    })?;
    let entry = |tokens: &[Token], id: Id| (Reverse(tokens[id as usize].uses), id);
    let is_free = |token: &Token| token.is_kept && token.needed_by == 0;
    let mut free: BinaryHeap<_> = (0..)
        .zip(&tokens)
        .filter(|(_, token)| is_free(token))
        .map(|(id, _)| entry(&tokens, id))
        .collect();
    let mut size = spec.vocab.iter().count();
    while size > vocab_size {
        let Some((Reverse(uses), id)) = free.pop() else {
            return Err(Error::Argument(format!(
                "vocab_size must be at least {size}, for the alphabet and the added tokens, not {vocab_size}"
            )));
        };
        if uses != tokens[id as usize].uses {
            free.push(entry(&tokens, id));
            continue;
        }
        tokens[id as usize].is_kept = false;
        size -= 1;
        if uses > 0 {
            let successors = merge_within(model, id, |result| tokens[result as usize].is_kept);
            add_uses(&mut tokens, &successors, uses);
        }
        let parts = tokens[id as usize].made_by.map(|merge| [merge.left, merge.right]);
        for part in parts.into_iter().flatten() {
            tokens[part as usize].needed_by -= 1;
            if is_free(&tokens[part as usize]) {
                free.push(entry(&tokens, part));
            }
        }
        watch.check()?;
    }
    renumber(model, &tokens)
}

fn add_uses(tokens: &mut [Token], ids: &[Id], count: u64) {
    for &id in ids {
        if let Some(token) = tokens.get_mut(id as usize) {
            token.uses = token.uses.saturating_add(count);
        }
    }
}

/// The ids that a token's bytes merge into, using only the merges whose result is `allowed`.
fn merge_within(model: &Model, id: Id, allowed: impl Fn(Id) -> bool) -> Vec<Id> {
    let mut symbols = Vec::new();
    if model.symbols.spell(model.spec(), &model.spec().vocab[id], &mut symbols).is_err() {
        return Vec::new();
    }
    merge_by(&mut symbols, |left, right| {
        model.pairs.merge_of(left, right).filter(|&(_, result)| allowed(result))
    });
    symbols
}

/// Every token, with the merge that makes it and the number of merges that need it.
fn survey(model: &Model) -> Vec<Token> {
    let spec = model.spec();
    let mut tokens = vec![Token::default(); spec.vocab.len()];
    for (id, bytes, kind) in spec.vocab.iter() {
        let is_alphabet = kind != Kind::Ordinary || spec.alphabet.symbols_in(bytes) == 1;
        tokens[id as usize] =
            Token { is_kept: true, needed_by: is_alphabet.into(), ..Token::default() };
    }
    let formations = formations(model);
    let is_last = |merge: &&Merge| {
        let last_rank = model.pairs.rank(merge.left, merge.right);
        formations[merge.result as usize] == Formation::Merged { last_rank }
    };
    for &merge in spec.merges.iter().filter(is_last) {
        // A file may list a merge twice.
        if tokens[merge.result as usize].made_by.is_some() {
            continue;
        }
        tokens[merge.result as usize].made_by = Some(merge);
        tokens[merge.left as usize].needed_by += 1;
        tokens[merge.right as usize].needed_by += 1;
    }
    spec.named_ids().into_iter().for_each(|id| tokens[id as usize].needed_by += 1);
    tokens
}

/// The kept tokens in their old order, with no gap.
fn renumber(model: &Model, tokens: &[Token]) -> Result<Spec> {
    let (mut spec, mut new_ids) = (model.spec().clone(), vec![0; tokens.len()]);
    spec.vocab = Vocab::default();
    for (id, bytes, kind) in
        model.spec().vocab.iter().filter(|&(id, ..)| tokens[id as usize].is_kept)
    {
        new_ids[id as usize] = spec.vocab.push(bytes, kind)?;
    }
    spec.merges.retain(|merge| {
        tokens[merge.result as usize].is_kept
            && tokens[merge.result as usize].made_by == Some(*merge)
    });
    for id in spec.merges.iter_mut().flat_map(|Merge { left, right, result }| [left, right, result])
    {
        *id = new_ids[*id as usize];
    }
    spec.named_ids_mut().for_each(|id| *id = new_ids[*id as usize]);
    Ok(spec)
}
