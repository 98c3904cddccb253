//! Reads a whole `tokenizer.json`.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::model::ModelPart;
use super::read_stages::{StageReader, Translation};
use super::schema::*;
use super::tables::ControlTokens;
use super::write_stages::check_prefix_space;
use super::{decoder, template};
use crate::error::quoted;
use crate::model::spelling::Spelling;
use crate::model::{Alphabet, Spec};
use crate::{Error, Result};

/// Stages become trees of values, which take many times the memory of their text.
const STAGE_LIMIT: usize = 4 << 20;
const STEP_LIMIT: usize = 64;

/// A stage that has not been parsed yet.
type RawStage<'a> = Option<&'a RawValue>;

#[derive(Deserialize)]
#[serde(expecting = "a tokenizer.json", bound(deserialize = "'de: 'a"))]
struct File<'a> {
    version: Option<String>,
    added_tokens: Option<Vec<AddedEntry>>,
    normalizer: RawStage<'a>,
    piece_normalizer: RawStage<'a>,
    pre_tokenizer: RawStage<'a>,
    post_processor: RawStage<'a>,
    decoder: RawStage<'a>,
    model: ModelPart,
}

pub fn read(text: &str) -> Result<Spec> {
    read_with(text, ControlTokens::Guarded)
}

/// For standing in for Hugging Face tokenizers, whose models can give a control token.
pub fn read_unguarded(text: &str) -> Result<Spec> {
    read_with(text, ControlTokens::Unguarded)
}

fn read_with(text: &str, control: ControlTokens) -> Result<Spec> {
    let file: File = parse(text, "not a valid tokenizer.json")?;
    if let Some(version) = file.version.as_deref().filter(|&v| v != "1.0" && v != "2.0") {
        let version = quoted(version.as_bytes());
        return Err(Error::Unsupported(format!("version {version} of tokenizer.json")));
    }
    let mut spec = file.without_model()?;
    let decoder = steps(file.decoder)?;
    let decodes_bytes = decoder.iter().any(|step| matches!(step, DecoderStep::ByteFallback));
    file.model.read_into(
        &mut spec,
        file.added_tokens.as_deref().unwrap_or_default(),
        decodes_bytes,
        control,
    )?;
    spec.template = template::read(&steps(file.post_processor)?)?;
    spec.decoding = decoder::read(decoder, &spec)?;
    Ok(spec)
}

impl File<'_> {
    /// The stages and the alphabet.
    fn without_model(&self) -> Result<Spec> {
        let byte_fallback = self.model.byte_fallback == Some(true);
        let has_byte_level = steps(self.pre_tokenizer)?
            .iter()
            .any(|step| matches!(step, PreTokenizerStep::ByteLevel(_)));
        let (translation, alphabet) = match has_byte_level || self.model.byte_level == Some(true) {
            true => (Translation::Bytes, Alphabet::Bytes),
            false => (Translation::Chars, Alphabet::Chars { byte_fallback }),
        };
        let reader = self.stages(translation)?;
        let spec = Spec { stages: reader.stages, alphabet, ..Spec::default() };
        let spelling = Spelling::of(&spec);
        let falls_back = byte_fallback && !self.model.has_all_respelled(spelling);
        if !reader.needs_literal && !falls_back && self.model.affixes(spelling).is_some() {
            return check_prefix_space(&spec).map(|()| spec);
        }
        if translation == Translation::Bytes && !has_byte_level {
            return Err(Error::Unsupported(
                "byte_level with Metaspace, or with byte_fallback in place of some bytes".into(),
            ));
        }
        let stages = self.stages(Translation::Literal)?.stages;
        Ok(Spec { stages, alphabet: Alphabet::Chars { byte_fallback }, ..Spec::default() })
    }

    fn stages(&self, translation: Translation) -> Result<StageReader> {
        let mut reader = StageReader::new(translation);
        steps(self.normalizer)?.into_iter().try_for_each(|step| reader.normalizer(step))?;
        steps(self.piece_normalizer)?
            .into_iter()
            .try_for_each(|step| reader.piece_normalizer(step))?;
        steps(self.pre_tokenizer)?.into_iter().try_for_each(|step| reader.pre_tokenizer(step))?;
        Ok(reader)
    }
}

fn steps<S: Step>(stage: RawStage) -> Result<Vec<S>> {
    let text = stage.map_or("null", RawValue::get);
    if text.len() > STAGE_LIMIT {
        return Err(Error::past_limit(format!("the size of the {}", S::ROLE), STAGE_LIMIT));
    }
    let steps = S::read_all(&parse::<Value>(text, S::ROLE)?)?;
    if steps.len() > STEP_LIMIT {
        return Err(Error::past_limit(format!("the length of the {}", S::ROLE), STEP_LIMIT));
    }
    Ok(steps)
}

pub fn parse<'a, T: Deserialize<'a>>(text: &'a str, context: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| {
        let context = if error.is_eof() { "the file is cut short" } else { context };
        Error::Malformed(format!("{context}: {error}"))
    })
}
