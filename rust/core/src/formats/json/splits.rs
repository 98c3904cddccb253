//! The pre-tokenizers that only cut or drop text, as [`Split`]s and back.
//!
//! `turned` says that the file has replaced spaces with `▁` by this step, where our text still has
//! spaces, so the two characters are exchanged in every pattern.

use super::schema::{Needle, RegexSource, SplitStep, Syntax};
use crate::model::spelling::{METASPACE, swapped};
use crate::split::{Behavior, Dialect, Grammar, Preset, Respelling, Split};
use crate::{Error, Result};

pub fn read(step: SplitStep, turned: bool) -> Result<Vec<Split>> {
    let preset = match step {
        SplitStep::BertPreTokenizer => Preset::Bert,
        SplitStep::CharDelimiterSplit { delimiter } => Preset::Delimiter(delimiter),
        SplitStep::Digits { individual_digits } => Preset::Digits { individual: individual_digits },
        SplitStep::FixedLength { length } => Preset::FixedLength(length),
        SplitStep::Punctuation { behavior } => Preset::Punctuation(behavior),
        SplitStep::UnicodeScripts => Preset::UnicodeScripts,
        SplitStep::Whitespace => Preset::Whitespace,
        SplitStep::WhitespaceSplit => Preset::WhitespaceSplit,
        // Gemma's file splits at spaces when none is left.
        SplitStep::Split { pattern, invert: false, .. } if turned && pattern.is(" ") => {
            return Ok(Vec::new());
        }
        SplitStep::Split { pattern: needle, behavior, invert } => {
            let behavior = behavior.unwrap_or_default();
            let behavior = if invert { behavior.inverted() } else { behavior };
            return Ok(vec![Split::with_behavior(&pattern(&needle, turned)?, behavior)?]);
        }
        SplitStep::Other => return Err(Error::Unsupported("this pre-tokenizer".into())),
    };
    Ok(vec![preset.split(swap(turned))?])
}

/// The caller unwraps [`Split::OnByteChars`], since that says where `ByteLevel` stands.
pub fn write(splits: &[Split], turned: bool) -> Result<Vec<SplitStep>> {
    let mut steps = Vec::new();
    for split in splits {
        match split {
            // Every grammar's pattern means the same in both dialects.
            Split::Grammar(grammar) if !turned => {
                let pattern = Needle::Regex(RegexSource::Oniguruma(grammar.pattern().into()));
                steps.push(pattern_step(pattern, grammar.behavior()));
            }
            Split::Grammar(grammar) => {
                steps.push(pattern_step(regex(grammar.pattern(), turned)?, grammar.behavior()));
            }
            Split::Regex(pattern, behavior) => {
                steps.push(pattern_step(regex(pattern.source(), turned)?, *behavior));
            }
            Split::Preset { preset, swap, .. } if swap.is_some() == turned => {
                steps.push(preset_step(*preset));
            }
            Split::Preset { parts, .. } => steps.extend(write(parts, turned)?),
            Split::Scripts(_) | Split::OnByteChars(_) => {
                return Err(Error::Unsupported("this order of pre-tokenizers".into()));
            }
        }
    }
    Ok(steps)
}

fn pattern_step(pattern: Needle, behavior: Behavior) -> SplitStep {
    let invert = behavior == Behavior::GapsRemoved;
    let behavior = Some(if invert { behavior.inverted() } else { behavior });
    SplitStep::Split { pattern, behavior, invert }
}

fn preset_step(preset: Preset) -> SplitStep {
    match preset {
        Preset::Bert => SplitStep::BertPreTokenizer,
        Preset::Delimiter(delimiter) => SplitStep::CharDelimiterSplit { delimiter },
        Preset::Digits { individual } => SplitStep::Digits { individual_digits: individual },
        Preset::FixedLength(length) => SplitStep::FixedLength { length },
        Preset::Punctuation(behavior) => SplitStep::Punctuation { behavior },
        Preset::UnicodeScripts => SplitStep::UnicodeScripts,
        Preset::Whitespace => SplitStep::Whitespace,
        Preset::WhitespaceSplit => SplitStep::WhitespaceSplit,
    }
}

fn swap(turned: bool) -> Option<(char, char)> {
    turned.then_some((' ', METASPACE))
}

/// The needle as a pattern in tiktoken's dialect.
pub fn pattern(needle: &Needle, turned: bool) -> Result<String> {
    let (source, from) = match needle {
        Needle::String(text) => {
            return Ok(regex_syntax::escape(&if turned { swapped(text) } else { text.clone() }));
        }
        Needle::Regex(RegexSource::Labelled { pattern, syntax: Syntax::FancyRegex }) => {
            (pattern, Dialect::Tiktoken)
        }
        Needle::Regex(RegexSource::Oniguruma(pattern) | RegexSource::Labelled { pattern, .. }) => {
            (pattern, Dialect::Oniguruma)
        }
    };
    if !turned && Grammar::spelled_as(source).is_some() {
        // Every grammar's pattern means the same in both dialects.
        return Ok(source.clone());
    }
    Respelling { from, swap: swap(turned) }.apply(source)
}

/// Keeps the author's spelling if Oniguruma reads it in the same way.
pub fn regex(source: &str, turned: bool) -> Result<Needle> {
    let portable = Respelling { swap: swap(turned), ..Respelling::default() }.apply(source)?;
    let as_read = Respelling { from: Dialect::Oniguruma, ..Respelling::default() }.apply(source);
    let same = as_read.is_ok_and(|as_read| as_read == portable);
    Ok(Needle::Regex(RegexSource::Oniguruma(if same { source.into() } else { portable })))
}
