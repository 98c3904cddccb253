//! Where a long text can be cut, so that its parts go onto different pages or to different threads.

use super::added::bytes_at_cut;
use super::{Normalizer, Pipeline, PrefixSpace, Seams};
use crate::Text;
use crate::split::{Cut, cut_between};

impl Pipeline {
    /// The first position from `from` on where `text` can be cut so that its two parts give the
    /// words of the whole. It depends only on the two characters beside it.
    pub fn find_cut(&self, text: Text, from: usize) -> Option<usize> {
        self.first_cut(text, from, self.cuts_inside_words())
    }

    /// Whether [`Pipeline::find_cut`] may cut a split's word in two, at a seam. That keeps its ids,
    /// but a caller that numbers words must leave the text whole. Long words need this: under
    /// SuperBPE's split two characters prove a word's end only beside a digit, which a novel may lack.
    pub fn cuts_inside_words(&self) -> bool {
        !self.splits.is_empty() && self.seams_to_cut_at().is_some_and(|seams| seams.everywhere)
    }

    fn seams_to_cut_at(&self) -> Option<&Seams> {
        self.seams.as_deref().filter(|seams| !seams.need_whole_words)
    }

    pub(super) fn first_cut(&self, text: Text, from: usize, inside_words: bool) -> Option<usize> {
        let looks_at_start =
            self.rewrites.iter().any(|rewrite| rewrite.prefix == PrefixSpace::First);
        if looks_at_start || self.splits.is_empty() && self.seams_to_cut_at().is_none() {
            return None;
        }
        let is_cut = |(left, right)| {
            self.raw_tokens.allows_cut(left, right)
                && self.allows_cut_before(&self.normalizers, left, right, inside_words)
        };
        let near = from..text.len().min(from + 64);
        near.clone().find(|&at| text.chars_around(at).is_some_and(is_cut)).or_else(|| {
            // A long stretch without a cut repeats its pairs of characters.
            let mut refused = [('\0', '\0'); 4096];
            (near.end..text.len()).find(|&at| {
                text.chars_around(at).is_some_and(|pair| {
                    let latest = &mut refused[(pair.0 as usize * 97 + pair.1 as usize) % 4096];
                    std::mem::replace(latest, pair) != pair && is_cut(pair)
                })
            })
        })
    }

    /// Follows the characters beside a cut through `normalizers`, and then asks the later stages.
    /// Whitespace never comes before a cut, since several stages strip it or join it to what follows.
    fn allows_cut_before(
        &self,
        normalizers: &[Normalizer],
        left: char,
        right: char,
        inside_words: bool,
    ) -> bool {
        let is_seam = |left, right| {
            let (last, first) = bytes_at_cut(left, right);
            self.seams_to_cut_at().is_some_and(|seams| seams.lies_between(last, first))
        };
        let ends_word = |left, right| match cut_between(&self.splits, left, right) {
            Cut::BetweenWords => true,
            Cut::InsideWord => (inside_words || self.splits.is_empty()) && is_seam(left, right),
            Cut::Unsafe => false,
        };
        match normalizers {
            _ if left.is_whitespace() => false,
            [first, rest @ ..] => first.allows_cut(left, right, &|left, right| {
                self.allows_cut_before(rest, left, right, inside_words)
            }),
            [] if !self.normalized_tokens.allows_cut(left, right) => false,
            [] if self.metaspace => Normalizer::Metaspace.allows_cut(left, right, &ends_word),
            [] => ends_word(left, right),
        }
    }
}
