//! A file's decoder as a [`Decoding`], and back.

use super::read_stages::{GROWTH_LIMIT, LEADING_SPACES};
use super::schema::*;
use super::splits;
use crate::model::spelling::{METASPACE, Spelling};
use crate::model::{Algorithm, Alphabet, Decoding, DecodingStep, Kind, LeadingSpaces, Spec};
use crate::split::{Pattern, Split};
use crate::{Error, Result};

/// `spec` is complete but for this.
pub fn read(steps: Vec<DecoderStep>, spec: &Spec) -> Result<Decoding> {
    if steps.is_empty() {
        // Where the tokens hold all of the text, a file without a decoder is taken to want it back.
        let is_lossless = spec.require_plain_bpe("decoding").is_ok()
            && !spec.stages.all_splits().any(Split::drops_text);
        return Ok(if is_lossless {
            Decoding::default()
        } else {
            Decoding::Steps(vec![DecodingStep::Spaces])
        });
    }
    if let Some(leading) = as_concatenation(&steps, spec) {
        return Ok(Decoding::Concatenate(leading));
    }
    let growth = |step: &DecoderStep| {
        if let DecoderStep::Replace { content, .. } = step { content.len() + 1 } else { 2 }
    };
    if steps.iter().map(growth).fold(1, usize::saturating_mul) > GROWTH_LIMIT {
        return Err(Error::past_limit(
            "the factor by which decoding could grow a token",
            GROWTH_LIMIT,
        ));
    }
    steps.into_iter().map(read_step).collect::<Result<_>>().map(Decoding::Steps)
}

/// Most decoders only undo the spelling of spaces and bytes, which our tokens never had.
fn as_concatenation(steps: &[DecoderStep], spec: &Spec) -> Option<LeadingSpaces> {
    use DecoderStep::*;
    let (mut undone, mut leading) = (Spelling::Plain, LeadingSpaces::Keep);
    let (mut reads_bytes, mut is_fused) = (false, false);
    for step in steps {
        let has_stripped = leading != LeadingSpaces::Keep;
        match step {
            ByteLevel(_) if undone == Spelling::Plain && !is_fused && !reads_bytes => {
                (undone, is_fused) = (Spelling::ByteLevel, true)
            }
            Replace { pattern, content } if !is_fused && pattern.is("▁") && content == " " => {
                undone = Spelling::Metaspace
            }
            Metaspace(options)
                if options.replacement == METASPACE && !is_fused && undone == Spelling::Plain =>
            {
                undone = Spelling::Metaspace;
                if options.prepend() != Prepend::Never {
                    // This step drops every `▁` of the first token, not just a leading one.
                    let has_inner_space = |(_, bytes, _): (_, &[u8], _)| {
                        bytes.iter().skip(1).any(|&byte| byte == b' ')
                    };
                    let is_plain_space = |(_, bytes, kind): (_, &[u8], _)| {
                        kind != Kind::Ordinary && bytes.starts_with(b" ")
                    };
                    if spec
                        .vocab
                        .iter()
                        .any(|token| has_inner_space(token) || is_plain_space(token))
                    {
                        return None;
                    }
                    leading = LeadingSpaces::DropOne;
                }
            }
            ByteFallback if !is_fused => reads_bytes = true,
            Fuse => is_fused = true,
            Strip { start: 0, stop: 0, .. } => {}
            Strip { content: ' ', start: 1, stop: 0 } if is_fused && !has_stripped => {
                leading = LeadingSpaces::DropOne
            }
            Replace { pattern: Needle::Regex(RegexSource::Oniguruma(source)), content }
                if is_fused && !has_stripped && source == LEADING_SPACES && content.is_empty() =>
            {
                leading = LeadingSpaces::DropAll;
            }
            _ => return None,
        }
    }
    let may_have_bytes =
        matches!(spec.algorithm, Algorithm::Bpe | Algorithm::ScoredBpe(_) | Algorithm::Unigram(_));
    let bytes_agree = if reads_bytes { may_have_bytes } else { !has_fallback_bytes(spec) };
    (undone == Spelling::of(spec) && bytes_agree).then_some(leading)
}

fn has_fallback_bytes(spec: &Spec) -> bool {
    spec.alphabet == Alphabet::Chars { byte_fallback: true }
        || spec.vocab.iter().any(|(_, _, kind)| kind == Kind::ByteFallback)
}

fn read_step(step: DecoderStep) -> Result<DecodingStep> {
    Ok(match step {
        DecoderStep::ByteLevel(_) => DecodingStep::ByteLevel,
        DecoderStep::Metaspace(options) => DecodingStep::Metaspace {
            mark: options.replacement,
            strips_first: options.prepend() != Prepend::Never,
        },
        DecoderStep::Replace { pattern, content } => DecodingStep::Replace {
            pattern: Pattern::new(&splits::pattern(&pattern, false)?)?,
            to: content,
        },
        DecoderStep::WordPiece { prefix, cleanup } => DecodingStep::WordPiece { prefix, cleanup },
        DecoderStep::EndOfWord { suffix } => DecodingStep::EndOfWord { suffix },
        DecoderStep::Ctc { pad_token, word_delimiter_token, cleanup } => {
            DecodingStep::Ctc { padding: pad_token, word_delimiter: word_delimiter_token, cleanup }
        }
        DecoderStep::ByteFallback => DecodingStep::ByteFallback,
        DecoderStep::Fuse => DecodingStep::Fuse,
        DecoderStep::Strip { content, start, stop } => DecodingStep::Strip { content, start, stop },
        DecoderStep::Other => return Err(Error::Unsupported("this decoder".into())),
    })
}

pub fn write(spec: &Spec) -> Result<Vec<DecoderStep>> {
    let leading = match &spec.decoding {
        Decoding::Steps(steps) => {
            return steps.iter().filter_map(|step| write_step(step).transpose()).collect();
        }
        Decoding::Concatenate(leading) => leading,
    };
    let (spelling, mut steps) = (Spelling::of(spec), Vec::new());
    if spelling == Spelling::Metaspace {
        steps.push(DecoderStep::Replace {
            pattern: Needle::String(METASPACE.into()),
            content: " ".into(),
        });
    }
    if has_fallback_bytes(spec) {
        steps.push(DecoderStep::ByteFallback);
    }
    steps.push(match spelling {
        Spelling::ByteLevel => DecoderStep::ByteLevel(ByteLevel::default()),
        _ => DecoderStep::Fuse,
    });
    match leading {
        LeadingSpaces::Keep => {}
        LeadingSpaces::DropOne => {
            steps.push(DecoderStep::Strip { content: ' ', start: 1, stop: 0 })
        }
        LeadingSpaces::DropAll => steps.push(DecoderStep::Replace {
            pattern: splits::regex(LEADING_SPACES, false)?,
            content: String::new(),
        }),
    }
    Ok(steps)
}

/// `None` for the step that a file gets by having no decoder.
fn write_step(step: &DecodingStep) -> Result<Option<DecoderStep>> {
    Ok(Some(match step.clone() {
        DecodingStep::Spaces => return Ok(None),
        DecodingStep::WordPiece { prefix, cleanup } => DecoderStep::WordPiece { prefix, cleanup },
        DecodingStep::EndOfWord { suffix } => DecoderStep::EndOfWord { suffix },
        DecodingStep::Metaspace { mark, strips_first } => DecoderStep::Metaspace(Metaspace::new(
            mark,
            if strips_first { Prepend::Always } else { Prepend::Never },
            true,
        )),
        DecodingStep::Ctc { padding, word_delimiter, cleanup } => {
            DecoderStep::Ctc { pad_token: padding, word_delimiter_token: word_delimiter, cleanup }
        }
        DecodingStep::Replace { pattern, to } => {
            DecoderStep::Replace { pattern: splits::regex(pattern.source(), false)?, content: to }
        }
        DecodingStep::Strip { content, start, stop } => DecoderStep::Strip { content, start, stop },
        DecodingStep::ByteFallback => DecoderStep::ByteFallback,
        DecodingStep::ByteLevel => DecoderStep::ByteLevel(ByteLevel::default()),
        DecodingStep::Fuse => DecoderStep::Fuse,
    }))
}
