//! What merging does with each token's own bytes, worked out once for all threads.
//!
//! Wherever a token forms, its parts were merged just as they are when it stands alone. So of all
//! merges that give a token only one can ever apply, and a word that is a token needs no merging.

use std::sync::Arc;

use foldhash::HashMap;

use super::superwords::LateMerges;
use crate::encode::cache::Cache;
use crate::model::merging::{Formation, formations};
use crate::model::{Id, Kind, Model, Pairs};
use crate::pipeline::key::Key;
use crate::runtime::join;

pub struct MergeTables {
    /// If there are `late` merges, this has only the early ones, and so have the other tables.
    pub model: Arc<Model>,
    /// Without the merges that can never apply, so that more of the rest fit in the caches.
    pub pairs: Arc<Pairs>,
    /// Under `ignore_merges`, the tokens that merging does not reach.
    unreached: HashMap<Box<[u8]>, Id>,
    /// For a vocabulary whose tokens span words.
    pub late: Option<LateMerges>,
}

impl MergeTables {
    /// Also returns a table of most of the short tokens that merging reaches.
    pub fn new(model: Arc<Model>) -> (Self, Cache) {
        let (model, late) = match LateMerges::split_off(&model) {
            Some((early, late)) => (Arc::new(early), Some(late)),
            None => (model, None),
        };
        let (spec, formations) = (model.spec(), formations(&model));
        let is_reached = |id: Id| formations[id as usize] != Formation::Never;
        let live_pairs = || {
            if model.pairs.ranks_are_ids() || !spec.has_ordinary_merges() {
                return Arc::clone(&model.pairs);
            }
            let can_apply = |rank: u32, result: Id| match formations[result as usize] {
                Formation::Merged { last_rank } => rank == last_rank,
                // It can only form from an unknown token, which its own bytes do not spell.
                Formation::Never | Formation::Symbol => !model.has_byte_symbols(),
            };
            let live =
                (0..).zip(&spec.merges).filter(|(rank, merge)| can_apply(*rank, merge.result));
            Arc::new(Pairs::new(&live.map(|(_, &merge)| merge).collect::<Vec<_>>()))
        };
        let is_short = |id: Id| spec.vocab[id].len() <= Key::MAX_LENGTH;
        let short_tokens: Vec<Id> =
            (0..spec.vocab.len() as Id).filter(|&id| is_reached(id) && is_short(id)).collect();
        let (tokens, pairs) = join(|| Cache::of_tokens(&spec.vocab, &short_tokens), live_pairs);
        let unreached = spec.vocab.iter().filter(|&(id, _, kind)| {
            spec.ignore_merges && kind == Kind::Ordinary && !is_reached(id)
        });
        let unreached = unreached.map(|(id, bytes, _)| (bytes.into(), id)).collect();
        (MergeTables { pairs, unreached, model, late }, tokens)
    }

    /// The token that `ignore_merges` makes of a word, where merging gives something else.
    #[inline(always)]
    pub fn unreached(&self, word: &[u8]) -> Option<Id> {
        self.unreached.get(word).copied()
    }
}
