//! How a corpus is counted for a tokenizer that exists.

use crate::model::Spec;
use crate::model::spelling::is_sentencepiece_style;
use crate::pipeline::Stages;
use crate::split::{Grammar, Split};
use crate::train::count::{Counter, Sample, WordCounts};
use crate::{Error, Result, Watch};

/// An empty counter for a corpus that has this share of the influence. Words that are whole phrases
/// seldom repeat, so their counts would be as large as the corpus: then it keeps only a sample.
pub fn counter(spec: &Spec, share: f64) -> Result<Counter> {
    let stages = counting_stages(spec);
    if stages.has_long_words() {
        Counter::only_sampling(Sample::with_share(share))
    } else {
        Counter::new(&stages, None)
    }
}

/// The words that `spec` sees in what its [`counter`] has kept.
pub fn words(
    spec: &Spec,
    counter: Counter,
    threads: Option<usize>,
    watch: &Watch,
) -> Result<WordCounts> {
    match counter.sample {
        Some(sample) => sample.count(&counting_stages(spec), threads, watch),
        None => Ok(counter.counts),
    }
}

/// The stages to count a corpus with for this tokenizer. Where its split leaves whole lines or
/// documents as words, they are cut before spaces if no token spans such a place.
pub fn counting_stages(spec: &Spec) -> Stages {
    let mut stages = spec.stages.clone();
    if !spec.ignore_merges && is_sentencepiece_style(spec) && stages.has_long_words() {
        let seams = spec.seams();
        if (0..=255).all(|byte| byte == b' ' || seams.lies_between(byte, b' ')) {
            stages.splits.push(Split::Grammar(Grammar::BeforeSpaceRuns));
        }
    }
    stages
}

pub fn require_text(counts: &WordCounts) -> Result<()> {
    if counts.is_empty() { Err(Error::Argument("the corpus has no text".into())) } else { Ok(()) }
}
