//! Encodes texts once and keeps nothing, which is what adapting a vocabulary needs.

use std::sync::Arc;

use super::{Encoder, Options};
use crate::corpus::Texts;
use crate::model::{Id, Model};
use crate::{Result, Text, Watch};

/// Calls `take` with the ids of each text, in order and with no template.
pub fn encode_each(
    model: Arc<Model>,
    texts: &[Text],
    threads: Option<usize>,
    watch: &Watch,
    take: &mut (dyn FnMut(&[Id]) -> Result<()> + Send + '_),
) -> Result<()> {
    // A long text comes in several blocks.
    let mut row = Vec::new();
    let take_block = |ids: &[Id], ends: &[usize]| {
        let mut start = 0;
        for &end in ends {
            row.extend_from_slice(&ids[start..end]);
            take(&row)?;
            row.clear();
            start = end;
        }
        row.extend_from_slice(&ids[start..]);
        Ok(())
    };
    let encoder = Encoder::new(model)?;
    let options = Options::plain(false);
    encoder.with_pipeline(&options, |pipeline| {
        encoder.encode_feed(Texts::new(texts, pipeline), &options, threads, watch, take_block)
    })
}
