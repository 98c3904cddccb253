//! Documents that are already in memory, as a feed.

use crate::pipeline::Pipeline;
use crate::runtime::{Feed, thread_count};
use crate::{Part, Result, Text};

pub struct Texts<'a> {
    rest: &'a [Text<'a>],
    /// How much of the first text is taken.
    taken: usize,
    /// `None` keeps documents whole.
    cutter: Option<&'a Pipeline>,
    /// The size of all that is not taken yet; `None` makes each text a block.
    left: Option<usize>,
}

impl<'a> Texts<'a> {
    /// Long texts are cut where `pipeline` allows.
    pub fn new(texts: &'a [Text<'a>], pipeline: &'a Pipeline) -> Self {
        Texts { cutter: Some(pipeline), ..Self::uncut(texts) }
    }

    pub fn uncut(texts: &'a [Text<'a>]) -> Self {
        Texts { left: Some(texts.iter().map(|text| text.len()).sum()), ..Self::one_by_one(texts) }
    }

    /// Each text is a block, so that a block's number is its text's.
    pub fn one_by_one(texts: &'a [Text<'a>]) -> Self {
        Texts { rest: texts, taken: 0, cutter: None, left: None }
    }

    /// Blocks shrink towards the end, so that the threads finish together, but not so far that too
    /// few new words are merged together.
    fn block_size(&self) -> usize {
        self.left.map_or(1, |left| (left / 4 * 3 / thread_count(None)).clamp(3 << 10, 128 << 10))
    }
}

impl<'a> Feed for Texts<'a> {
    type Block = Vec<Part<'a>>;

    fn fill(&mut self, block: &mut Self::Block) -> Result<Option<u64>> {
        block.clear();
        let (mut size, block_size) = (0, self.block_size());
        while let [text, later @ ..] = self.rest
            && size + block.len() < block_size
        {
            let start = self.taken;
            let is_long = text.len() - start > (block_size - size) + block_size / 4;
            let cut = self
                .cutter
                .filter(|_| is_long)
                .and_then(|cutter| cutter.find_cut(*text, start + block_size - size));
            let end = cut.unwrap_or(text.len());
            block.push(Part {
                text: text.slice(start..end),
                opens: start == 0,
                closes: cut.is_none(),
            });
            size += end - start;
            (self.rest, self.taken) = if cut.is_some() { (self.rest, end) } else { (later, 0) };
        }
        self.left = self.left.map(|left| left - size);
        Ok((!block.is_empty()).then_some(size as u64))
    }

    fn parts(block: &mut Self::Block) -> Result<Vec<Part<'_>>> {
        Ok(block.clone())
    }
}
