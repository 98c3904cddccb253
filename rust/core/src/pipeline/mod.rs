//! From a text to its words: added tokens, normalizers, splits.

mod normalize;
mod stages;

pub use normalize::Normalizer;
pub use stages::{AddedToken, PrefixSpace, Stages};

use crate::{Result, Text};

pub struct Pipeline {}

impl Pipeline {
    pub fn new(_stages: &Stages) -> Result<Self> {
        Ok(Pipeline {})
    }

    /// The first position from `from` on where `text` can be cut so that its two parts give the
    /// words of the whole. It depends only on the two characters beside it.
    pub fn find_cut(&self, text: Text, from: usize) -> Option<usize> {
        (from..text.len())
            .find(|&at| text.chars_around(at).is_some_and(|(a, b)| a.is_alphabetic() && b == ' '))
    }
}
