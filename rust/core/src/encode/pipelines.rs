//! A model's pipeline for each choice of allowed special tokens, built when first needed.

use std::sync::{Arc, Mutex};

use super::Allowed;
use crate::Result;
use crate::model::{Alphabet, Kind, Model, Unknown};
use crate::pipeline::{AddedToken, Pipeline, Seams};

const REMEMBERED: usize = 8;

pub struct Pipelines {
    /// With no special token allowed.
    pub plain: Pipeline,
    seams: Option<Arc<Seams>>,
    /// Only ever tried, so that a `fork` cannot leave a caller waiting for it.
    recent: Mutex<Vec<(Allowed, Arc<Pipeline>)>>,
}

impl Pipelines {
    pub fn new(model: &Model) -> Result<Self> {
        let seams = can_cut_at_seams(model).then(|| Arc::new(Seams::new(model.spec())));
        let plain =
            Pipeline::matching(&model.spec().stages, |token| !token.special, seams.clone())?;
        Ok(Pipelines { plain, seams, recent: Mutex::default() })
    }

    pub fn allowing(&self, model: &Model, allowed: &Allowed) -> Result<Arc<Pipeline>> {
        let recent = (0..100).find_map(|_| self.recent.try_lock().ok());
        if let Some((_, pipeline)) =
            recent.and_then(|recent| recent.iter().find(|known| known.0 == *allowed).cloned())
        {
            return Ok(pipeline);
        }
        let matches = |token: &AddedToken| match allowed {
            Allowed::None => !token.special,
            Allowed::All => true,
            Allowed::Only(ids) => !token.special || ids.binary_search(&token.id).is_ok(),
        };
        let pipeline =
            Arc::new(Pipeline::matching(&model.spec().stages, matches, self.seams.clone())?);
        if let Ok(mut recent) = self.recent.try_lock() {
            recent.truncate(REMEMBERED - 1);
            recent.insert(0, (allowed.clone(), Arc::clone(&pipeline)));
        }
        Ok(pipeline)
    }
}

/// Seams hold if every merge joins the bytes that stand in the text, and nothing but a merge makes
/// one symbol depend on its neighbour.
fn can_cut_at_seams(model: &Model) -> bool {
    let spec = model.spec();
    let is_split = !spec.stages.splits.is_empty();
    let spells_wide_chars = spec.alphabet == Alphabet::Bytes
        && (0x80..0xc0).chain(0xe0..0xf0).all(|byte| spec.vocab.find(&[byte]).is_some());
    let unknown_stands_alone = match spec.unknown {
        Unknown::Error => true,
        Unknown::Token { id, fuse } => {
            !fuse && !spec.merges.iter().any(|merge| merge.left == id || merge.right == id)
        }
        Unknown::Skip => false,
    };
    let has_ordinary_merges = || {
        let is_ordinary = |id| spec.vocab.kind(id) == Some(Kind::Ordinary);
        spec.merges.iter().all(|merge| {
            is_ordinary(merge.left) && is_ordinary(merge.right) && is_ordinary(merge.result)
        })
    };
    (is_split || !spec.ignore_merges)
        && (model.symbols.spell_everything || unknown_stands_alone || is_split && spells_wide_chars)
        && (spec.alphabet == Alphabet::Bytes || has_ordinary_merges())
}
