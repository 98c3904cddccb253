//! How each token of a model comes about. Merging its own bytes tells which merge makes it, for the
//! reason that [`super::last_merges`] gives.

use super::many_words::{Merged, merge_each};
use crate::Watch;
use crate::model::{Id, Kind, Model};
use crate::runtime::join;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Formation {
    /// It is no ordinary token, or its bytes merge into other tokens.
    Never,
    /// It is a symbol of the alphabet.
    Symbol,
    /// Of all merges that give it, only the one with this rank ever applies.
    Merged { last_rank: u32 },
}

/// For each id.
pub fn formations(model: &Model) -> Vec<Formation> {
    let vocab = &model.spec().vocab;
    let fill = |first: Id, formations: &mut [Formation]| {
        let ordinary =
            (first..).zip(formations).filter(|(id, _)| vocab.kind(*id) == Some(Kind::Ordinary));
        let tokens = ordinary.map(|(id, formation)| ((id, formation), &vocab[id]));
        let note = |(id, formation): (Id, &mut Formation), Merged { ids, last_rank }: Merged| {
            if ids == [id] {
                *formation = last_rank
                    .map_or(Formation::Symbol, |last_rank| Formation::Merged { last_rank });
            }
        };
        merge_each(model, tokens, &Watch::default(), note).expect("nothing stops this watch");
    };
    let mut formations = vec![Formation::Never; vocab.len()];
    let (low, high) = formations.split_at_mut(vocab.len() / 2);
    let middle = low.len() as Id;
    join(|| fill(0, low), || fill(middle, high));
    formations
}
