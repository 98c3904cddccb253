//! Reads ranks, and derives the merges that give the same ids.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::published;
use crate::error::quoted;
use crate::formats::lines::lines;
use crate::formats::load_options::LoadOptions;
use crate::model::merging::last_merges;
use crate::model::{Alphabet, ID_LIMIT, Kind, Spec, Vocab};
use crate::split::{Split, covers_all_text};
use crate::{Error, Result};

pub fn read(text: &str, mut options: LoadOptions) -> Result<Spec> {
    let lines = || lines(text).map(str::trim_ascii).zip(1..).filter(|(line, _)| !line.is_empty());
    let most = memchr::memchr_iter(b'\n', text.as_bytes()).count();
    let mut vocab = Vocab::with_capacity(most.min(ID_LIMIT));
    let mut bytes = Vec::new();
    for (line, number) in lines() {
        bytes.clear();
        let Some(rank) = parse_line(line, &mut bytes) else {
            return Err(Error::Malformed(format!(
                "not a tokenizer.json, a SentencePiece model or a rank file: line {number}, {}, \
                 is not a token in base64 and a rank",
                quoted(line.as_bytes())
            )));
        };
        insert(&mut vocab, &bytes, rank)?;
    }
    if vocab.is_empty() {
        return Err(Error::Malformed("the file is empty".into()));
    }
    if let Some(known) = published::recognize(vocab.len(), lines().map(|(line, _)| line)) {
        options.split.get_or_insert(vec![Split::Grammar(known.grammar)]);
        options.default_special_tokens(known.special_tokens());
    }
    if options.split.is_none() {
        return Err(Error::Argument(
            "a rank file does not say how text is split, and this is none of OpenAI's, Llama's or \
             Kimi's: pass split=, such as \"qwen2\" or pairloom.Regex(pattern)"
                .into(),
        ));
    }
    options.apply(with_merges(vocab)?)
}

/// The tokenizer that a `tiktoken.Encoding` is.
pub fn from_encoding<'a>(
    ranks: impl ExactSizeIterator<Item = (&'a [u8], u64)>,
    pattern: &str,
    special_tokens: Vec<(String, u64)>,
) -> Result<Spec> {
    let split = split_for(pattern)?;
    let mut vocab = Vocab::with_capacity(ranks.len().min(ID_LIMIT));
    for (bytes, rank) in ranks {
        insert(&mut vocab, bytes, rank)?;
    }
    let special_tokens = published::without_placeholders(special_tokens);
    LoadOptions { split: Some(split), special_tokens: Some(special_tokens), ..Default::default() }
        .apply(with_merges(vocab)?)
}

/// tiktoken drops the text that its pattern does not match, where a split would keep it.
pub(super) fn split_for(pattern: &str) -> Result<Vec<Split>> {
    if !covers_all_text(pattern)? {
        let pattern = quoted(pattern.as_bytes());
        return Err(Error::Unsupported(format!("the pattern {pattern}, which can drop text,")));
    }
    Ok(vec![Split::from_pattern(pattern)?])
}

fn parse_line(line: &str, bytes: &mut Vec<u8>) -> Option<u64> {
    let (token, rank) = line.split_once([' ', '\t'])?;
    // Whisper's file spells an empty token in this way.
    if token != "=" {
        BASE64_STANDARD.decode_vec(token, bytes).ok()?;
    }
    rank.trim_ascii().parse().ok()
}

pub(super) fn insert(vocab: &mut Vocab, bytes: &[u8], rank: u64) -> Result<()> {
    vocab.insert(rank, bytes, if bytes.is_empty() { Kind::Added } else { Kind::Ordinary })
}

pub(super) fn with_merges(vocab: Vocab) -> Result<Spec> {
    // tiktoken could merge such a byte although it has no rank.
    let lacking: Vec<u8> = (0..=255).filter(|&byte| vocab.find(&[byte]).is_none()).collect();
    let holds_one = |(_, bytes, _): &(_, &[u8], _)| lacking.iter().any(|byte| bytes.contains(byte));
    if let Some((_, bytes, _)) = vocab.iter().find(holds_one) {
        return Err(Error::Malformed(format!("token {} has a byte with no rank", quoted(bytes))));
    }
    let steps = last_merges(&vocab, Alphabet::Bytes, |merge| Some(merge.result));
    let merges = steps.into_iter().map(|(_, merge)| merge).collect();
    Ok(Spec { vocab, merges, ignore_merges: true, ..Spec::default() })
}
