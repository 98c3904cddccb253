//! A model's pipeline for each choice of allowed special tokens, built when first needed.

use std::sync::{Arc, Mutex};

use once_cell::race::OnceBox;

use super::options::Allowed;
use super::words::unigram;
use crate::Result;
use crate::model::{Algorithm, Alphabet, Id, Model, NO_SYMBOL};
use crate::pipeline::{AddedToken, Pipeline, Seams};

const REMEMBERED: usize = 8;

pub struct Pipelines {
    /// With no special token allowed.
    plain: Pipeline,
    all: OnceBox<Pipeline>,
    seams: Option<Arc<Seams>>,
    /// Only ever tried, so that a `fork` cannot leave a caller waiting for it.
    recent: Mutex<Vec<(Vec<Id>, Arc<Pipeline>)>>,
}

impl Pipelines {
    pub fn new(model: &Model) -> Result<Self> {
        let seams = seams_of(model).map(Arc::new);
        let plain =
            Pipeline::matching(&model.spec().stages, |token| !token.is_control(), seams.clone())?;
        Ok(Pipelines { plain, all: OnceBox::new(), seams, recent: Mutex::default() })
    }

    #[inline(always)]
    pub fn with<T>(
        &self,
        model: &Model,
        allowed: &Allowed,
        work: impl FnOnce(&Pipeline) -> Result<T>,
    ) -> Result<T> {
        let (only, guarded);
        work(match allowed {
            Allowed::None => &self.plain,
            Allowed::All => self.all(model)?,
            Allowed::Only(ids) => {
                only = self.allowing(model, ids)?;
                &only
            }
            Allowed::AllOutside(spans) => {
                guarded = self.all(model)?.with_plain_spans(spans);
                &guarded
            }
        })
    }

    #[inline(always)]
    fn all(&self, model: &Model) -> Result<&Pipeline> {
        if let Some(all) = self.all.get() {
            return Ok(all);
        }
        let all = Pipeline::matching(&model.spec().stages, |_| true, self.seams.clone())?;
        Ok(self.all.get_or_init(|| Box::new(all)))
    }

    fn allowing(&self, model: &Model, ids: &[Id]) -> Result<Arc<Pipeline>> {
        let recent = (0..100).find_map(|_| self.recent.try_lock().ok());
        if let Some(pipeline) = recent
            .and_then(|recent| Some(Arc::clone(&recent.iter().find(|known| known.0 == ids)?.1)))
        {
            return Ok(pipeline);
        }
        let matches =
            |token: &AddedToken| !token.is_control() || ids.binary_search(&token.id).is_ok();
        let pipeline =
            Arc::new(Pipeline::matching(&model.spec().stages, matches, self.seams.clone())?);
        if let Ok(mut recent) = self.recent.try_lock() {
            recent.truncate(REMEMBERED - 1);
            recent.insert(0, (ids.to_vec(), Arc::clone(&pipeline)));
        }
        Ok(pipeline)
    }
}

/// The seams at which this model's words can be cut with no change to their ids.
fn seams_of(model: &Model) -> Option<Seams> {
    let spec = model.spec();
    if let Algorithm::Unigram(scores) = &spec.algorithm {
        return unigram::seams(spec, scores);
    }
    let only_merges = matches!(spec.algorithm, Algorithm::Bpe | Algorithm::ScoredBpe(_))
        && spec.stages.rewrites.is_empty()
        && spec.has_ordinary_merges();
    if !only_merges {
        return None;
    }
    if spec.stages.has_long_words() && !spec.ignore_merges {
        if model.merges_stop_at_seams() {
            return Some(spec.seams());
        }
        // An unknown symbol may fuse with its neighbour or vanish, so a seam needs a known one on
        // each side.
        let is_known = |byte: u8| model.symbols.of_byte[usize::from(byte)] != NO_SYMBOL;
        let pairs = (0..=u16::MAX).map(u16::to_le_bytes);
        let doubtful: Vec<_> = pairs.filter(|pair| !pair.iter().copied().all(is_known)).collect();
        return Some(spec.seams_outside(&doubtful));
    }
    let spells_wide_chars = spec.alphabet == Alphabet::Bytes
        && (0x80..0xc0).chain(0xe0..0xf0).all(|byte| spec.vocab.find(&[byte]).is_some());
    let is_split = !spec.stages.splits.is_empty();
    (is_split && (spells_wide_chars || model.merges_stop_at_seams())).then(|| spec.wide_seams())
}
