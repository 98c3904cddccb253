//! The pair of files `vocab.json` and `merges.txt`, as GPT-2, CLIP and the first GPT have them.

use super::folder_settings::{WORD_END, clip_decoding};
use super::json::{MergeList, Tables, TokenList, check_prefix_space, parse};
use super::lines::lines;
use super::load_options::LoadOptions;
use super::vocab_txt::with_bert_stages;
use crate::model::{Decoding, DecodingStep, Spec, Unknown};
use crate::pipeline::{CharMap, Normalizer, PrefixSpace};
use crate::split::{Behavior, Grammar, Pattern, Split};
use crate::{Error, Result};

const CLIP_WORDS: &str = r"'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+";

pub fn read(vocab: &str, merges: &str, options: LoadOptions) -> Result<Spec> {
    let tokens: TokenList = parse(vocab, "not a valid vocab.json")?;
    let mut list = MergeList::default();
    for line in lines(merges).map(str::trim_ascii).filter(|line| !line.is_empty()) {
        list.push_line(line)?;
    }
    let mut spec = without_tables(&tokens, &options)?;
    Tables::new(&mut spec, &tokens, &[], false)?.add_merges(&list)?;
    if !spec.affixes.is_empty()
        && let Some(id) = options.settings.unk_token.as_ref().and_then(|unk| spec.token_named(unk))
    {
        spec.unknown = Unknown::Token { id, fuse: false };
    }
    options.apply(spec)
}

/// The files say neither what their alphabet is nor how text is split, so the tokens must tell.
fn without_tables(tokens: &TokenList, options: &LoadOptions) -> Result<Spec> {
    let has = |wanted: &str| tokens.iter().any(|(name, _)| name == wanted);
    let ends_word =
        |(name, _): (&str, _)| name.strip_suffix(WORD_END).is_some_and(|c| c.len() == 1);
    let mut spec = Spec::default();
    match (tokens.iter().any(ends_word), options.settings.bert_normalizer) {
        (false, _) if has("Ġ") => {
            let gpt2 = || vec![Split::Grammar(Grammar::Gpt2)];
            spec.stages.splits = options.split.clone().unwrap_or_else(gpt2);
            if options.settings.add_prefix_space == Some(true) {
                spec.stages.prefix_space = PrefixSpace::Always;
                check_prefix_space(&spec)?;
            }
            return Ok(spec);
        }
        (true, Some(bert)) => {
            spec = with_bert_stages(bert.options(true))?;
            spec.decoding =
                Decoding::Steps(vec![DecodingStep::EndOfWord { suffix: WORD_END.into() }]);
        }
        (true, None) if has("Ġ</w>") => {
            let spaces =
                Normalizer::ReplaceMatches { pattern: Pattern::new(r"\s+")?, to: " ".into() };
            spec.stages.normalizers =
                vec![Normalizer::Nfc, spaces, Normalizer::Chars(CharMap::Lowercase)];
            spec.stages.splits = vec![
                Split::with_behavior(CLIP_WORDS, Behavior::GapsRemoved)?,
                Split::Grammar(Grammar::Gpt2),
            ];
            spec.decoding = clip_decoding()?;
        }
        _ => {
            return Err(Error::Unsupported(
                "a vocab.json that is not byte-level like GPT-2's or CLIP's, and whose folder does \
                 not say how text is split,"
                    .into(),
            ));
        }
    }
    options.refuse_split("a vocabulary with </w>")?;
    spec.affixes.end_suffix = WORD_END.into();
    Ok(spec)
}
