//! Runs a split over a buffer of texts.

use super::bounds::{Bounds, PADDING};
use super::byte_chars;
use super::regex::alphabet::View;
use super::simd::classes::Classes;
use super::simd::grammars;
use super::step::Split;
use crate::{Result, Watch};

impl Split {
    /// Cuts each word of `bounds` further, as a text of its own. What is dropped stays dropped.
    ///
    /// `padded` is valid UTF-8 followed by [`PADDING`], and `classes` come from
    /// [`classify_all`](super::classify_all).
    pub fn refine(
        &self,
        padded: &[u8],
        classes: &[Classes],
        bounds: &mut Bounds,
        watch: &Watch,
    ) -> Result<()> {
        self.refine_in_view(View::Utf8, padded, classes, bounds, watch)?;
        bounds.clear_after(padded.len() - PADDING);
        Ok(())
    }

    fn refine_in_view(
        &self,
        view: View,
        padded: &[u8],
        classes: &[Classes],
        bounds: &mut Bounds,
        watch: &Watch,
    ) -> Result<()> {
        match self {
            Split::OnByteChars(split) => {
                split.refine_in_view(View::ByteChars, padded, classes, bounds, watch)?;
            }
            Split::Preset { parts, .. } => {
                for part in parts {
                    part.refine_in_view(view, padded, classes, bounds, watch)?;
                    bounds.clear_after(padded.len() - PADDING);
                }
            }
            Split::Regex(pattern, behavior) if pattern.has_view(view) => {
                behavior.apply(&pattern.find(padded, view, bounds, watch)?, bounds);
            }
            Split::Grammar(grammar) => {
                if view == View::Utf8 && grammars::can_split(*grammar, padded, classes) {
                    grammars::apply(*grammar, padded, classes, bounds);
                } else {
                    let found = grammar.compiled().find(padded, view, bounds, watch)?;
                    grammar.behavior().apply(&found, bounds);
                }
            }
            Split::Scripts(scripts) if view == View::Utf8 => scripts.refine(padded, bounds),
            _ => byte_chars::refine_a_copy(padded, bounds, |padded, classes, bounds| {
                self.refine(padded, classes, bounds, watch)
            })?,
        }
        Ok(())
    }
}
