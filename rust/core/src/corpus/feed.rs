//! The one shape in which text reaches the threads: blocks of whole or partial documents.

use crate::{Result, Text};

/// A document, or a stretch of one that was cut at [`crate::pipeline::Pipeline::find_cut`].
#[derive(Clone, Copy, Debug)]
pub struct Part<'a> {
    pub text: Text<'a>,
    /// The document starts with this part.
    pub opens: bool,
    /// The document ends with this part.
    pub closes: bool,
}

impl<'a> Part<'a> {
    pub fn whole(text: Text<'a>) -> Self {
        Part { text, opens: true, closes: true }
    }
}

/// Threads take turns at [`Feed::fill`], then each works on its own block.
pub trait Feed: Send {
    /// A thread's reusable buffer.
    type Block: Default;

    /// Takes the next block, and returns how much input that used up (the unit of progress), or
    /// `None` at the end. This is serial, so it leaves what it can to [`Feed::parts`].
    fn fill(&mut self, block: &mut Self::Block) -> Result<Option<u64>>;

    fn parts(block: &mut Self::Block) -> Result<Vec<Part<'_>>>;
}
