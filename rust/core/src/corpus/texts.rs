//! Documents that are already in memory, as a feed.

use super::{Feed, Part};
use crate::pipeline::Pipeline;
use crate::{Result, Text};

pub struct Texts<'a> {
    rest: &'a [Text<'a>],
    /// How much of the first text is taken.
    taken: usize,
    /// `None` keeps documents whole.
    cutter: Option<&'a Pipeline>,
    block_size: usize,
}

impl<'a> Texts<'a> {
    /// Long texts are cut where `pipeline` allows.
    pub fn new(texts: &'a [Text<'a>], pipeline: &'a Pipeline) -> Self {
        Texts { cutter: Some(pipeline), ..Self::uncut(texts) }
    }

    pub fn uncut(texts: &'a [Text<'a>]) -> Self {
        // Enough blocks for the threads to finish together, but none too small to be worth taking.
        let total: usize = texts.iter().map(|text| text.len()).sum();
        Texts {
            rest: texts,
            taken: 0,
            cutter: None,
            block_size: (total / 256).clamp((total / 5).clamp(1 << 10, 12 << 10), 128 << 10),
        }
    }

    /// Each text is a block, so that a block's number is its text's.
    pub fn one_by_one(texts: &'a [Text<'a>]) -> Self {
        Texts { rest: texts, taken: 0, cutter: None, block_size: 1 }
    }
}

impl<'a> Feed for Texts<'a> {
    type Block = Vec<Part<'a>>;

    fn fill(&mut self, block: &mut Self::Block) -> Result<Option<u64>> {
        block.clear();
        let mut size = 0;
        while let [text, later @ ..] = self.rest
            && size + block.len() < self.block_size
        {
            let start = self.taken;
            let is_long = text.len() - start > 2 * self.block_size;
            let cut = self
                .cutter
                .filter(|_| is_long)
                .and_then(|cutter| cutter.find_cut(*text, start + self.block_size));
            let end = cut.unwrap_or(text.len());
            block.push(Part {
                text: text.slice(start..end),
                opens: start == 0,
                closes: cut.is_none(),
            });
            size += end - start;
            (self.rest, self.taken) = if cut.is_some() { (self.rest, end) } else { (later, 0) };
        }
        Ok((!block.is_empty()).then_some(size as u64))
    }

    fn parts(block: &mut Self::Block) -> Result<Vec<Part<'_>>> {
        Ok(block.clone())
    }
}
