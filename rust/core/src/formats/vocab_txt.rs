//! BERT's `vocab.txt`: a WordPiece token on each line, whose number from 0 is its id.

use super::folder_settings::BertSettings;
use super::json::{Tables, TokenList};
use super::lines::lines;
use super::load_options::LoadOptions;
use crate::error::quoted;
use crate::model::{Algorithm, Alphabet, Decoding, DecodingStep, Spec, Unknown};
use crate::pipeline::{BertOptions, CharMap, Normalizer};
use crate::split::Preset;
use crate::{Error, Result};

const CONTINUING_PREFIX: &str = "##";
const LONGEST_WORD: usize = 100;

pub fn read(text: &str, bert: BertSettings, options: LoadOptions) -> Result<Spec> {
    let lines = || lines(text).map(str::trim_ascii_end).zip(0..);
    // A blank line, or a token that comes again later, still uses up an id.
    let latest: foldhash::HashMap<&str, u64> = lines().collect();
    let tokens: TokenList =
        lines().filter(|(name, id)| !name.is_empty() && latest[name] == *id).collect();

    let has_capitals = tokens.iter().any(|(name, _)| matches!(name.as_bytes(), [b'A'..=b'Z']));
    let mut spec = with_bert_stages(bert.options(!has_capitals))?;
    spec.algorithm = Algorithm::WordPiece { max_symbols: LONGEST_WORD };
    spec.affixes.continuing_prefix = CONTINUING_PREFIX.into();
    let decoder = DecodingStep::WordPiece { prefix: CONTINUING_PREFIX.into(), cleanup: true };
    spec.decoding = Decoding::Steps(vec![decoder]);
    Tables::new(&mut spec, &tokens, &[], false)?;

    let unk_token = options.settings.unk_token.as_deref().unwrap_or_default();
    let id = spec.token_named(unk_token).ok_or_else(|| {
        let unk_token = quoted(unk_token.as_bytes());
        Error::Malformed(format!("not a WordPiece vocabulary: no line has the token {unk_token}"))
    })?;
    spec.unknown = Unknown::Token { id, fuse: false };
    options.apply(spec)
}

/// A tokenizer with BERT's normalizer and split, and no tokens yet.
pub fn with_bert_stages(options: BertOptions) -> Result<Spec> {
    let mut spec = Spec { alphabet: Alphabet::Chars { byte_fallback: false }, ..Spec::default() };
    spec.stages.normalizers = vec![Normalizer::Chars(CharMap::Bert(options))];
    spec.stages.splits = vec![Preset::Bert.split(None)?];
    Ok(spec)
}
