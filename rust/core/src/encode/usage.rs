//! How a tokenizer spends its vocabulary on a corpus, for comparing tokenizers.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Encoder, Options};
use crate::runtime::Feed;
use crate::{Part, Result, Watch};

pub struct Usage {
    /// How often each id occurs.
    pub counts: Vec<u64>,
    /// The length of the text in its stored units, which for files are bytes of UTF-8.
    pub text_length: u64,
}

/// `feed` is cut as [`Encoder::encode_feed`] requires.
pub fn usage(
    encoder: &Encoder,
    feed: impl Feed,
    options: &Options,
    threads: Option<usize>,
    watch: &Watch,
) -> Result<Usage> {
    let (mut counts, length) = (vec![0; encoder.model().spec().vocab.len()], AtomicU64::new(0));
    encoder.encode_feed(
        Measured { feed, length: &length },
        options,
        threads,
        watch,
        |ids, _| {
            ids.iter().for_each(|&id| counts[id as usize] += 1);
            Ok(())
        },
    )?;
    Ok(Usage { counts, text_length: length.into_inner() })
}

/// Adds up the text that passes, which compression and JSON make differ from the size on disk.
struct Measured<'a, F> {
    feed: F,
    length: &'a AtomicU64,
}

impl<'a, F: Feed> Feed for Measured<'a, F> {
    type Block = (F::Block, Option<&'a AtomicU64>);

    fn fill(&mut self, (block, length): &mut Self::Block) -> Result<Option<u64>> {
        *length = Some(self.length);
        self.feed.fill(block)
    }

    fn parts((block, length): &mut Self::Block) -> Result<Vec<Part<'_>>> {
        let parts = F::parts(block)?;
        if let Some(length) = length {
            length.fetch_add(parts.iter().map(|part| part.text.len() as u64).sum(), Relaxed);
        }
        Ok(parts)
    }
}
