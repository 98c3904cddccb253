//! From documents to pages of words: added tokens, normalizers, splits.

mod added;
mod cuts;
mod fragments;
pub(crate) mod key;
mod normalize;
mod page;
mod rewrite;
mod seams;
mod stages;
mod stretch;
#[cfg(test)]
mod tests;
mod words;

use std::sync::Arc;

use added::Matcher;
pub use fragments::Fragments;
use normalize::normalize;
pub use normalize::{
    BertOptions, CharMap, METASPACE, Matching, Normalizer, Precompiled, normalized_content,
};
use page::Page;
pub use page::UNCUT_LIMIT;
pub use seams::Seams;
pub use stages::{AddedToken, Change, PrefixSpace, Rewrite, Stages};
pub use stretch::Span;
use stretch::{Buffer, Stretch};
pub use words::{Mark, PORTION, Words};

use crate::split::Split;
use crate::{Part, Result, Text, Watch};

/// A page, its masks and its words stay in the second-level cache at this size.
const PAGE_SIZE: usize = 16 << 10;

/// [`Stages`] made ready to run.
#[derive(Clone)]
pub struct Pipeline {
    raw_tokens: Arc<Matcher>,
    normalizers: Vec<Normalizer>,
    normalized_tokens: Arc<Matcher>,
    /// Where in the caller's text no added token matches, in order and apart.
    plain_spans: Vec<Span>,
    metaspace: bool,
    prefix_space: PrefixSpace,
    splits: Vec<Split>,
    rewrites: Vec<Rewrite>,
    seams: Option<Arc<Seams>>,
    /// The encoder cuts such words into fragments itself, at the seams of its early merges.
    has_superwords: bool,
    /// Whether a text goes onto the page as it is.
    is_plain: bool,
    /// Whether [`PrefixSpace::First`] has to ask where a byte came from, so that all text is traced.
    needs_origins: bool,
}

/// One thread's reusable buffers.
#[derive(Default)]
pub struct Scratch {
    page: Page,
    rewritten: Page,
    input: Buffer,
    normalized: [Buffer; 2],
    respaced: Buffer,
}

/// Where a stretch lies in its document.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    DocumentStart,
    AfterToken,
    AfterCut,
}

impl Pipeline {
    /// A pipeline that cuts out every added token, as training does.
    pub fn new(stages: &Stages) -> Result<Self> {
        Self::matching(stages, |_| true, None)
    }

    /// A pipeline that cuts out the added tokens that `matches` picks, and cuts words at `seams`.
    pub fn matching(
        stages: &Stages,
        matches: impl Fn(&AddedToken) -> bool,
        seams: Option<Arc<Seams>>,
    ) -> Result<Self> {
        let (mut normalized, raw): (Vec<_>, _) = stages
            .added
            .iter()
            .filter(|token| matches(token))
            .cloned()
            .partition(|token| token.normalized);
        for token in &mut normalized {
            token.content = normalized_content(&stages.normalizers, &token.content)?;
        }
        normalized.retain(|token| !token.content.is_empty());
        Ok(Pipeline {
            is_plain: raw.is_empty()
                && normalized.is_empty()
                && stages.normalizers.is_empty()
                && !stages.metaspace
                && stages.prefix_space == PrefixSpace::Never,
            raw_tokens: Arc::new(Matcher::new(raw, false)?),
            normalizers: stages.normalizers.clone(),
            normalized_tokens: Arc::new(Matcher::new(
                normalized,
                stages.normalizes_to_metaspace(),
            )?),
            plain_spans: Vec::new(),
            metaspace: stages.metaspace,
            prefix_space: stages.prefix_space,
            splits: stages.splits.clone(),
            rewrites: stages.rewrites.clone(),
            has_superwords: stages.has_superword_split(),
            seams,
            needs_origins: stages.prefix_space == PrefixSpace::First
                && !stages.normalizers.is_empty()
                || stages.rewrites.iter().any(|rewrite| rewrite.prefix == PrefixSpace::First),
        })
    }

    /// This pipeline, but in a traced text no added token matches where it overlaps one of `spans`.
    pub fn with_plain_spans(&self, spans: &[Span]) -> Self {
        let mut plain_spans = spans.to_vec();
        plain_spans.sort_unstable();
        plain_spans.dedup_by(|later, earlier| {
            let overlaps = later[0] <= earlier[1];
            if overlaps {
                earlier[1] = earlier[1].max(later[1]);
            }
            overlaps
        });
        Pipeline { plain_spans, ..self.clone() }
    }

    /// Calls `take` with the words of `parts`, a page at a time, for as long as it returns `true`.
    /// With `traced`, the text of each page has its origins, which count from the start of a part.
    pub fn for_each_page(
        &self,
        parts: &[Part],
        traced: bool,
        scratch: &mut Scratch,
        watch: &Watch,
        mut take: impl FnMut(&Words) -> Result<bool>,
    ) -> Result<()> {
        let outcome =
            self.fill_pages(parts, traced || self.needs_origins, scratch, watch, &mut |scratch| {
                let goes_on = self.split_page(scratch, watch)?.in_portions(&mut take)?;
                scratch.page.clear();
                Ok(goes_on)
            });
        if scratch.page.capacity().max(scratch.input.bytes.capacity()) > 64 * PAGE_SIZE {
            *scratch = Scratch::default();
        }
        outcome
    }

    #[inline(always)]
    fn split_page<'a>(&self, scratch: &'a mut Scratch, watch: &Watch) -> Result<Words<'a>> {
        let Scratch { page, rewritten, respaced, .. } = scratch;
        let mut splits = &self.splits;
        for rewrite in &self.rewrites {
            rewritten.clear();
            rewritten.unchecked = page.unchecked;
            rewrite.apply(&page.split(splits, None, watch)?, rewritten, respaced, watch)?;
            std::mem::swap(page, rewritten);
            splits = &rewrite.splits;
        }
        page.split(splits, self.seams.as_deref().filter(|_| !self.has_superwords), watch)
    }

    fn fill_pages(
        &self,
        parts: &[Part],
        traced: bool,
        scratch: &mut Scratch,
        watch: &Watch,
        flush: &mut dyn FnMut(&mut Scratch) -> Result<bool>,
    ) -> Result<()> {
        scratch.page.clear();
        for &Part { text, opens, closes } in parts {
            if opens {
                scratch.page.mark(Mark::DocumentStart);
            }
            let mut start = 0;
            loop {
                let end = if text.len() - start > PAGE_SIZE {
                    self.first_cut(text, start + PAGE_SIZE, self.cuts_inside_words() && !traced)
                } else {
                    None
                };
                let place =
                    if opens && start == 0 { Place::DocumentStart } else { Place::AfterCut };
                self.add(
                    text.slice(start..end.unwrap_or(text.len())),
                    traced.then_some(start),
                    place,
                    scratch,
                    watch,
                )?;
                if end.is_none() && closes {
                    scratch.page.mark(Mark::DocumentEnd);
                }
                if scratch.page.fill() >= PAGE_SIZE && !flush(scratch)? {
                    return Ok(());
                }
                let Some(end) = end else { break };
                start = end;
            }
        }
        if scratch.page.fill() > 0 {
            flush(scratch)?;
        }
        Ok(())
    }

    /// Adds `text` to the page. If it is to be traced, `offset` is its position in its document.
    #[inline(always)]
    fn add(
        &self,
        text: Text,
        offset: Option<usize>,
        place: Place,
        scratch: &mut Scratch,
        watch: &Watch,
    ) -> Result<()> {
        let Scratch { page, input, normalized, respaced, .. } = scratch;
        page.unchecked |= matches!(text, Text::Bytes(_));
        let mut whole = Stretch::untraced(text.to_utf8(&mut input.bytes));
        if let Some(offset) = offset {
            stretch::trace(text, whole.bytes, offset, &mut input.origins);
            whole.origins = &input.origins;
        }
        if self.is_plain {
            page.push_stretch(whole, None);
            return Ok(());
        }
        self.add_in_stages(whole, place, page, (normalized, respaced), watch)
    }

    fn add_in_stages(
        &self,
        whole: Stretch,
        place: Place,
        page: &mut Page,
        (normalized, respaced): (&mut [Buffer; 2], &mut Buffer),
        watch: &Watch,
    ) -> Result<()> {
        let mut add_stretch = |stretch: Stretch, place, page: &mut Page| {
            let mut stretch = stretch;
            if self.metaspace && Normalizer::Metaspace.rewrite(stretch, false, respaced, watch)? {
                stretch = respaced.as_stretch();
            }
            let wants_space = match self.prefix_space {
                PrefixSpace::Never => false,
                PrefixSpace::First => place == Place::DocumentStart && stretch.starts_document(),
                PrefixSpace::Always => place != Place::AfterCut,
            };
            page.push_stretch(stretch, wants_space.then_some(b" "));
            Ok(())
        };
        self.split_off_tokens(&self.raw_tokens, whole, place, page, |raw, place, page| {
            let normal =
                normalize(&self.normalizers, raw, place == Place::AfterCut, normalized, watch)?;
            self.split_off_tokens(&self.normalized_tokens, normal, place, page, &mut add_stretch)
        })
    }

    /// Marks the tokens in `text` on the page, and passes the stretches between them to `take`.
    #[inline(always)]
    fn split_off_tokens(
        &self,
        tokens: &Matcher,
        text: Stretch,
        place: Place,
        page: &mut Page,
        mut take: impl FnMut(Stretch, Place, &mut Page) -> Result<()>,
    ) -> Result<()> {
        let is_plain = |range| {
            text.origin(range).is_some_and(|[start, end]| {
                let next = self.plain_spans.partition_point(|span| span[1] <= start);
                self.plain_spans.get(next).is_some_and(|span| span[0] < end)
            })
        };
        tokens.split(text.bytes, is_plain, |range, id| {
            let Some(id) = id else {
                return take(
                    text.slice(range.clone()),
                    if range.start == 0 { place } else { Place::AfterToken },
                    page,
                );
            };
            page.mark(Mark::Token(id, text.origin(range).unwrap_or_default()));
            Ok(())
        })
    }
}
