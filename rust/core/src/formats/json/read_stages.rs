//! A file's normalizer and pre-tokenizer as [`Stages`].
//!
//! Files respell text before the model sees it: each byte as a printable character (`Ġ`), or each
//! space as `▁`. We mostly skip that, and undo it in the vocabulary instead. After a file's step that
//! writes `▁`, its text is ours with that character and the space exchanged, so every later step is
//! *turned* in the same way. Where some step cannot be turned, the stages are read *literally*: they
//! respell the text just as the file says, which is slower.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::schema::*;
use super::splits;
use crate::model::spelling::{METASPACE, swapped};
use crate::pipeline::{BertOptions, Change, CharMap, Matching, Normalizer, Precompiled};
use crate::pipeline::{PrefixSpace, Rewrite, Stages};
use crate::split::{Grammar, Pattern, Split};
use crate::{Error, Result};

/// A few replacements in a row could otherwise make one character fill the memory.
pub const GROWTH_LIMIT: usize = 1 << 16;
/// The patterns that stand for a `Strip` of spaces alone, which files have no step for.
pub const LEADING_SPACES: &str = r"\A +";
pub const TRAILING_SPACES: &str = r" +\z";

/// How a file's steps become ours.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Translation {
    /// The model is over bytes, and the one ByteLevel step does not respell.
    Bytes,
    /// A step that writes `▁` turns the later ones.
    Chars,
    /// Each step respells the text just as the file says.
    Literal,
}

pub struct StageReader {
    pub stages: Stages,
    translation: Translation,
    /// Whether a step so far has written `▁` for spaces.
    turned: bool,
    after_byte_level: bool,
    /// Some step could not be read in this way, so the stages are wrong.
    pub needs_literal: bool,
}

impl StageReader {
    pub fn new(translation: Translation) -> Self {
        StageReader {
            stages: Stages::default(),
            translation,
            turned: false,
            after_byte_level: false,
            needs_literal: false,
        }
    }

    pub fn normalizer(&mut self, step: NormalizerStep) -> Result<()> {
        use NormalizerStep::*;
        let leaves_spaces_alone =
            matches!(step, Nfc | Nfd | Lowercase | StripAccents | Prepend { .. } | Replace { .. });
        self.needs_literal |= self.turned && !leaves_spaces_alone;
        let normalizer = match step {
            Nfc => Normalizer::Nfc,
            Nfd => Normalizer::Nfd,
            Nfkc => Normalizer::Nfkc,
            Nfkd => Normalizer::Nfkd,
            Lowercase => Normalizer::Chars(CharMap::Lowercase),
            StripAccents => Normalizer::Chars(CharMap::StripAccents),
            Nmt => Normalizer::Chars(CharMap::Nmt),
            ByteLevel => Normalizer::Chars(CharMap::ByteLevel),
            BertNormalizer { clean_text, handle_chinese_chars, strip_accents, lowercase } => {
                let strip_accents = strip_accents.unwrap_or(lowercase);
                Normalizer::Chars(CharMap::Bert(BertOptions {
                    clean_text,
                    handle_chinese_chars,
                    strip_accents,
                    lowercase,
                }))
            }
            Precompiled { precompiled_charsmap, sentencepiece_symbols } => {
                match precompiled_charsmap.as_deref() {
                    None | Some("") => return Ok(()),
                    Some(encoded) => precompiled(encoded, sentencepiece_symbols)?,
                }
            }
            Strip { strip_left, strip_right } => {
                Normalizer::Strip { left: strip_left, right: strip_right, only_spaces: false }
            }
            Prepend { prepend } => Normalizer::Prepend(self.inserted(&prepend)),
            Replace { pattern, content }
                if self.translation == Translation::Chars && pattern.is(" ") && content == "▁" =>
            {
                if std::mem::replace(&mut self.turned, true) {
                    return Ok(());
                }
                if let Some(Normalizer::Prepend(prefix)) = self.stages.normalizers.last_mut() {
                    *prefix = prefix.replace(METASPACE, " ");
                }
                Normalizer::Metaspace
            }
            Replace { pattern, content } => self.replacement(&pattern, &content)?,
            Other => return Err(Error::Unsupported("this normalizer".into())),
        };
        self.stages.normalizers.push(normalizer);
        self.check_growth()
    }

    fn replacement(&mut self, needle: &Needle, content: &str) -> Result<Normalizer> {
        let to = self.inserted(content);
        Ok(match needle {
            Needle::String(from) if !from.is_empty() => {
                Normalizer::Replace { from: self.sought(from), to }
            }
            _ => match splits::pattern(needle, self.turned)?.as_str() {
                end @ (LEADING_SPACES | TRAILING_SPACES) if to.is_empty() => Normalizer::Strip {
                    left: end == LEADING_SPACES,
                    right: end == TRAILING_SPACES,
                    only_spaces: true,
                },
                source => Normalizer::ReplaceMatches { pattern: Pattern::new(source)?, to },
            },
        })
    }

    pub fn piece_normalizer(&mut self, step: PieceStep) -> Result<()> {
        match step {
            PieceStep::Metaspace { replacement, prepend, whitespace_match }
                if whitespace_match == "only_space" =>
            {
                self.metaspace(replacement, prepend)
            }
            PieceStep::PrefixSpace if self.translation == Translation::Bytes => {
                self.rewrite(Change::None, PrefixSpace::Always)
            }
            _ => Err(Error::Unsupported(
                "a piece normalizer that drops whitespace or lacks a byte-level model".into(),
            )),
        }
    }

    pub fn pre_tokenizer(&mut self, step: PreTokenizerStep) -> Result<()> {
        match step {
            PreTokenizerStep::ByteLevel(options) => self.byte_level(&options)?,
            PreTokenizerStep::Metaspace(options) => {
                self.metaspace(options.replacement, options.prepend())?;
                if options.split.unwrap_or(true) {
                    let split = if self.turned {
                        Split::Grammar(Grammar::BeforeEachSpace)
                    } else {
                        split_before(options.replacement)?
                    };
                    self.splits().push(split);
                }
            }
            PreTokenizerStep::Cut(step) => {
                let sees_byte_chars =
                    self.translation == Translation::Bytes && self.after_byte_level;
                for split in splits::read(step, self.turned)? {
                    self.splits().push(if sees_byte_chars {
                        Split::OnByteChars(Box::new(split))
                    } else {
                        split
                    });
                }
            }
        }
        Ok(())
    }

    fn byte_level(&mut self, options: &ByteLevel) -> Result<()> {
        self.needs_literal |= std::mem::replace(&mut self.after_byte_level, true);
        let prefix =
            if options.add_prefix_space { PrefixSpace::Always } else { PrefixSpace::Never };
        if options.add_prefix_space || self.translation == Translation::Literal {
            self.rewrite(Change::None, prefix)?;
        }
        self.splits().extend(options.use_regex.then_some(Split::Grammar(Grammar::Gpt2)));
        if self.translation == Translation::Literal {
            self.rewrite(Change::ByteLevel, PrefixSpace::Never)?;
        }
        Ok(())
    }

    fn metaspace(&mut self, mark: char, prepend: Prepend) -> Result<()> {
        let prefix = match prepend {
            Prepend::Never => PrefixSpace::Never,
            Prepend::First => PrefixSpace::First,
            Prepend::Always => PrefixSpace::Always,
        };
        self.turned = self.translation == Translation::Chars && mark == METASPACE;
        self.needs_literal |= !self.turned;
        self.rewrite(if self.turned { Change::Metaspace } else { Change::SpacesTo(mark) }, prefix)
    }

    /// Before any split, a rewrite that needs no respelling acts on whole stretches, which is faster.
    fn rewrite(&mut self, change: Change, prefix: PrefixSpace) -> Result<()> {
        let stages = &mut self.stages;
        let is_first = stages.splits.is_empty() && stages.rewrites.is_empty() && !stages.metaspace;
        if is_first && self.translation != Translation::Literal {
            (stages.metaspace, stages.prefix_space) = (change == Change::Metaspace, prefix);
        } else {
            stages.rewrites.push(Rewrite { change, prefix, splits: Vec::new() });
        }
        self.check_growth()
    }

    fn splits(&mut self) -> &mut Vec<Split> {
        self.stages
            .rewrites
            .last_mut()
            .map_or(&mut self.stages.splits, |rewrite| &mut rewrite.splits)
    }

    fn sought(&self, text: &str) -> String {
        if self.turned { swapped(text) } else { text.into() }
    }

    /// A space that the file inserts after the turn would be a `▁` for us, which no token can hold.
    fn inserted(&mut self, text: &str) -> String {
        self.needs_literal |= self.turned && text.contains(' ');
        self.sought(text)
    }

    fn check_growth(&self) -> Result<()> {
        let by_rewrites = self
            .stages
            .rewrites
            .iter()
            .map(|rewrite| if rewrite.change == Change::ByteLevel { 4 } else { 2 });
        let factor = self
            .stages
            .normalizers
            .iter()
            .map(growth)
            .chain(by_rewrites)
            .fold(1, usize::saturating_mul);
        if factor > GROWTH_LIMIT {
            return Err(Error::past_limit("the factor by which a text could grow", GROWTH_LIMIT));
        }
        Ok(())
    }
}

fn precompiled(encoded: &str, symbols: Option<Vec<String>>) -> Result<Normalizer> {
    let not_base64 =
        |error| Error::Malformed(format!("the precompiled_charsmap is not base64: {error}"));
    let matching = symbols.map_or(Matching::ByGrapheme, |symbols| Matching::Longest { symbols });
    let table = Precompiled::new(&BASE64_STANDARD.decode(encoded).map_err(not_base64)?, matching)?;
    Ok(Normalizer::Precompiled(Arc::new(table)))
}

fn split_before(mark: char) -> Result<Split> {
    let mark = regex_syntax::escape(mark.encode_utf8(&mut [0; 4]));
    Split::from_pattern(&format!("{mark}[^{mark}]*"))
}

fn growth(normalizer: &Normalizer) -> usize {
    match normalizer {
        Normalizer::Replace { from, to } => {
            to.chars().count().div_ceil(from.chars().count()).max(1)
        }
        Normalizer::ReplaceMatches { to, .. } => to.chars().count() + 1,
        Normalizer::Precompiled(table) => table.charsmap.growth(),
        Normalizer::Chars(CharMap::ByteLevel | CharMap::Bert(_)) => 4,
        _ => 1,
    }
}
