//! The training of a new vocabulary from start to end: what was asked for, and the steps to it.

use super::adapt::{self, Segmenter, counting_stages, extend};
use super::blank::{self, Roles};
use super::bpe::trainer::{Tie, Trainer};
use super::count::{Counter, Sample, Settings, WEIGHT_UNIT, WordCounts, weighted_sum};
use super::growth::{Growth, Limits};
use super::{fresh, superwords};
use crate::model::spelling::is_sentencepiece_style;
use crate::model::{Alphabet, Model, Spec};
use crate::split::{Grammar, Split};
use crate::{Error, Result, Watch};

/// A request that has passed every check that needs no text.
pub struct Design {
    /// With the split of the first stage.
    blank: Spec,
    vocab_size: usize,
    /// The share of `vocab_size` that is left to the second stage.
    superwords: f64,
    second_splits: Vec<Split>,
    is_retraining: bool,
    limits: Limits,
}

impl Design {
    pub fn new(
        settings: &Settings,
        alphabet: Alphabet,
        roles: &Roles,
        vocab_size: usize,
        superwords: f64,
        limits: Limits,
    ) -> Result<Self> {
        if !(0.0..1.0).contains(&superwords) {
            return Err(Error::Argument(format!(
                "superwords is a share of the vocabulary, at least 0 and below 1, not {superwords}"
            )));
        }
        let blank = blank::new(settings, alphabet, roles)?;
        let second_splits = vec![Split::Grammar(superwords::SPLIT)];
        Design { blank, vocab_size, superwords, second_splits, is_retraining: false, limits }
            .checked()
    }

    /// For a new vocabulary with the steps, the added tokens and the template of `old`, and with
    /// its share of tokens that span words.
    pub fn like(old: &Spec, vocab_size: usize, limits: Limits) -> Result<Self> {
        old.require_plain_bpe("retraining")?;
        let (blank, second_splits) = (blank::like(old)?, old.stages.splits.clone());
        let mut design = Design {
            blank,
            vocab_size,
            superwords: 0.0,
            second_splits,
            is_retraining: true,
            limits,
        };
        if old.stages.has_superword_split()
            && let Some(within_words) = old.merges_within_words()
        {
            design.superwords = (old.merges.len() - within_words) as f64 / old.vocab.len() as f64;
            design.blank.stages.splits = vec![Split::Grammar(Grammar::O200k)];
        }
        design.checked()
    }

    fn checked(self) -> Result<Self> {
        self.with_alphabet(&WordCounts::default())?;
        Ok(self)
    }

    pub fn vocab_size(&self) -> usize {
        self.vocab_size
    }

    /// Whether the training needs a sample of the text, beside the counts of its words.
    fn has_superwords(&self) -> bool {
        self.superwords > 0.0
    }

    /// An empty counter for a corpus that has this share of the influence.
    pub fn counter(&self, share: f64) -> Result<Counter> {
        if self.is_retraining && !self.has_superwords() {
            return adapt::counter(&self.blank, share);
        }
        let sample = self.has_superwords().then(|| Sample::with_share(share));
        Counter::new(&counting_stages(&self.blank), sample)
    }

    /// Trains on corpora that [`Design::counter`] counted, each with its share of the influence.
    /// Advances `watch` by one for each token.
    pub fn train(
        &self,
        corpora: Vec<(Counter, f64)>,
        segmenter: Segmenter,
        watch: &Watch,
    ) -> Result<Spec> {
        let (mut limits, threads) = (self.limits, segmenter.threads);
        if corpora.len() > 1 {
            limits.min_frequency = limits.min_frequency.saturating_mul(WEIGHT_UNIT);
        }
        let (mut counts, mut samples) = (Vec::new(), Vec::new());
        for (mut counter, share) in corpora {
            let for_superwords = counter.sample.take_if(|_| self.has_superwords());
            samples.extend(for_superwords.map(|sample| (sample, share)));
            counts.push((adapt::words(&self.blank, counter, threads, watch)?, share));
        }
        let superwords = (self.superwords * self.vocab_size as f64).round() as usize;
        let within_words = self.vocab_size.saturating_sub(superwords);
        let mut spec =
            self.first_stage(weighted_sum(counts, watch)?, within_words, limits, segmenter, watch)?;
        if !self.has_superwords() {
            return Ok(spec);
        }

        spec.stages.splits = self.second_splits.clone();
        let counts = samples
            .into_iter()
            .map(|(sample, share)| Ok((sample.count(&spec.stages, threads, watch)?, share)));
        let counts = weighted_sum(counts.collect::<Result<_>>()?, watch)?;
        let new_tokens = superwords.min(self.vocab_size - spec.vocab.len());
        extend(&Model::new(spec)?, counts, None, new_tokens, limits, segmenter, watch)
    }

    /// Plain training, up to `size` tokens.
    fn first_stage(
        &self,
        counts: WordCounts,
        size: usize,
        limits: Limits,
        segmenter: Segmenter,
        watch: &Watch,
    ) -> Result<Spec> {
        let spec = self.with_alphabet(&counts)?;
        watch.advance(spec.vocab.len() as u64);
        let new_tokens = size.saturating_sub(spec.vocab.len());
        let falls_back = spec.alphabet == Alphabet::Chars { byte_fallback: true };
        // Extending knows how to add characters as it goes, and keeps SentencePiece's habits.
        if falls_back || is_sentencepiece_style(&spec) {
            return extend(&Model::new(spec)?, counts, None, new_tokens, limits, segmenter, watch);
        }
        let cells = fresh::spell(&spec, counts.iter(), watch)?;
        drop(counts);
        let trainer = Trainer::new(cells, Tie::SmallerIds, limits.min_frequency, new_tokens);
        Growth { spec, trainer, new_tokens, limits, spans_words: false, missing: Vec::new() }
            .run(watch)
    }

    /// An error names the least `vocab_size` if not even the alphabet fits.
    fn with_alphabet(&self, counts: &WordCounts) -> Result<Spec> {
        let mut spec = self.blank.clone();
        fresh::add_alphabet(&mut spec, counts.iter().map(|(word, _)| word))?;
        let (minimum, special) = (spec.vocab.len(), spec.stages.added.len());
        if self.vocab_size < minimum {
            return Err(Error::Argument(format!(
                "vocab_size must be at least {minimum} ({} alphabet symbols and {special} special \
                 tokens), not {}",
                minimum - special,
                self.vocab_size
            )));
        }
        Ok(spec)
    }
}
