//! SentencePiece's `.model` files.

mod merges;
mod proto;

use std::cmp::Reverse;
use std::sync::Arc;

pub use merges::require_list_of_merges;
use prost::Message;
use proto::*;
pub use proto::{CONTROL, Piece, UNKNOWN};

use crate::error::quoted;
use crate::model::spelling::{Spelling, fallback_byte};
use crate::model::{
    Algorithm, Alphabet, Decoding, Id, Kind, LeadingSpaces, Spec, Unigram, Unknown, Vocab,
};
use crate::pipeline::{AddedToken, Matching, Normalizer, Precompiled};
use crate::split::{Behavior, Pattern, Split};
use crate::{Error, Result};

/// A decoded piece takes up to twenty times its size in the file.
const FILE_LIMIT: usize = 32 << 20;

/// Such a file starts with its first piece: a tag and a length, and then the same for the piece's
/// name. After the name comes the tag of its score, of its kind, or of the next piece.
pub fn is_model(bytes: &[u8]) -> bool {
    let [0x0a, piece_length, 0x0a, name_length, rest @ ..] = bytes else { return false };
    match rest.get(usize::from(*name_length)) {
        Some(0x15 | 0x18) => true,
        Some(0x0a) => name_length.checked_add(2) == Some(*piece_length),
        _ => false,
    }
}

/// `arrange` can put the pieces in the order in which a model's own code numbers them.
pub fn read(bytes: &[u8], arrange: impl FnOnce(&mut Vec<Piece>) -> Result<()>) -> Result<Spec> {
    if bytes.len() > FILE_LIMIT {
        return Err(Error::past_limit("the size of a SentencePiece model", FILE_LIMIT));
    }
    let broken =
        |why| Error::Malformed(format!("the SentencePiece model is cut short or broken: {why}"));
    let mut file = ModelFile::decode(bytes).map_err(|error| broken(error.to_string()))?;
    arrange(&mut file.pieces)?;
    let (Some(trainer), Some(rules)) = (&file.trainer, &file.normalizer) else {
        return Err(broken("it lacks its settings".into()));
    };
    check_settings(trainer, rules, file.denormalizer.as_ref())?;

    let leading = match (rules.remove_extra_whitespaces(), rules.add_dummy_prefix()) {
        (true, _) => LeadingSpaces::DropAll,
        (false, true) => LeadingSpaces::DropOne,
        (false, false) => LeadingSpaces::Keep,
    };
    let mut spec = Spec {
        alphabet: Alphabet::Chars { byte_fallback: trainer.byte_fallback },
        decoding: Decoding::Concatenate(leading),
        vocab: Vocab::with_capacity(file.pieces.len().min(1 << 20)),
        ..Spec::default()
    };
    spec.stages.normalizers = normalizers(rules, &file.pieces)?;
    if trainer.model_type() == UNIGRAM {
        read_pieces(&file.pieces, &mut spec, |piece| piece.kind() != UNUSED)?;
        spec.algorithm = Algorithm::Unigram(Unigram {
            scores: scores(&file.pieces, &spec),
            is_sentencepiece: true,
        });
    } else {
        // An added token would bring a prefixed space of its own, so then symbols are words instead.
        let are_words = leading != LeadingSpaces::Keep;
        read_pieces(&file.pieces, &mut spec, |piece| piece.kind() != USER_DEFINED || are_words)?;
        isolate_symbols(&file.pieces, &mut spec)?;
        merges::add_merges(&file.pieces, &mut spec);
    }
    if trainer.byte_fallback && !file.pieces.iter().any(|piece| piece.name == "▁") {
        return Err(Error::Unsupported("byte_fallback without the piece \"▁\"".into()));
    }
    Ok(spec)
}

fn check_settings(trainer: &Trainer, rules: &Rules, denormalizer: Option<&Rules>) -> Result<()> {
    let refused = match trainer.model_type() {
        kind if kind != UNIGRAM && kind != BPE => "the word or character model",
        _ if denormalizer.is_some_and(|rules| !rules.precompiled_charsmap.is_empty()) => {
            "the denormalization"
        }
        _ if trainer.treat_whitespace_as_suffix => "treat_whitespace_as_suffix",
        _ if !rules.escape_whitespaces() => "escape_whitespaces=false",
        _ => return Ok(()),
    };
    Err(Error::Unsupported(format!("{refused} of SentencePiece")))
}

fn normalizers(rules: &Rules, pieces: &[Piece]) -> Result<Vec<Normalizer>> {
    let table =
        (!rules.precompiled_charsmap.is_empty()).then(|| precompiled(rules, pieces)).transpose()?;
    let prefix = rules.add_dummy_prefix().then(|| Normalizer::Prepend(" ".into()));
    if !rules.remove_extra_whitespaces() {
        // A text keeps its prefix even if the table removes all of it.
        return Ok([prefix, table, Some(Normalizer::Metaspace)].into_iter().flatten().collect());
    }
    let strip = |left: bool| Some(Normalizer::Strip { left, right: !left, only_spaces: true });
    let squeeze = Normalizer::ReplaceMatches { pattern: Pattern::new(" {2,}")?, to: " ".into() };
    let steps =
        [table, strip(true), Some(squeeze), prefix, Some(Normalizer::Metaspace), strip(false)];
    Ok(steps.into_iter().flatten().collect())
}

fn precompiled(rules: &Rules, pieces: &[Piece]) -> Result<Normalizer> {
    let symbols = pieces.iter().filter(|piece| piece.kind() == USER_DEFINED);
    let matching = Matching::Longest { symbols: symbols.map(|piece| piece.name.clone()).collect() };
    Ok(Normalizer::Precompiled(Arc::new(Precompiled::new(&rules.precompiled_charsmap, matching)?)))
}

/// `is_ordinary` says whether the model itself gives a piece that text can spell.
fn read_pieces(
    pieces: &[Piece],
    spec: &mut Spec,
    is_ordinary: impl Fn(&Piece) -> bool,
) -> Result<()> {
    for piece in pieces {
        let mut bytes = Vec::new();
        // SentencePiece looks pieces up in a trie that cannot hold NUL.
        let is_spelled = Spelling::Metaspace.read(&piece.name, &mut bytes)
            && !bytes.is_empty()
            && !bytes.contains(&0);
        let kind = match (piece.kind(), fallback_byte(&piece.name)) {
            (BYTE, Some(byte)) => {
                bytes = vec![byte];
                Kind::ByteFallback
            }
            (NORMAL | UNUSED | USER_DEFINED, _) if is_spelled && is_ordinary(piece) => {
                Kind::Ordinary
            }
            (NORMAL | UNUSED | USER_DEFINED | UNKNOWN | CONTROL, _) => Kind::Added,
            _ => {
                return Err(Error::Malformed(format!(
                    "the piece {} is of no known kind",
                    quoted(piece.name.as_bytes())
                )));
            }
        };
        let id = spec.vocab.push(&bytes, kind)?;
        let token = || AddedToken::special(id, &piece.name);
        match piece.kind() {
            UNKNOWN | CONTROL => spec.stages.added.push(token()),
            USER_DEFINED if is_spelled && kind == Kind::Added => {
                spec.stages.added.push(AddedToken { special: false, normalized: true, ..token() });
            }
            _ => {}
        }
        if piece.kind() == UNKNOWN {
            spec.unknown = Unknown::Token { id, fuse: true };
        }
    }
    Ok(())
}

/// Makes each user's symbol that is an ordinary token a word of its own.
fn isolate_symbols(pieces: &[Piece], spec: &mut Spec) -> Result<()> {
    let is_symbol = |&(id, _, kind): &(Id, &[u8], Kind)| {
        kind == Kind::Ordinary && pieces[id as usize].kind() == USER_DEFINED
    };
    let mut names: Vec<_> = spec
        .vocab
        .iter()
        .filter(is_symbol)
        .map(|(_, name, _)| String::from_utf8_lossy(name))
        .collect();
    if !names.is_empty() {
        names.sort_by_key(|name| Reverse(name.len()));
        let choices: Vec<_> = names.iter().map(|name| regex_syntax::escape(name)).collect();
        spec.stages.splits =
            vec![Split::Regex(Pattern::new(&choices.join("|"))?, Behavior::Isolated)];
        spec.ignore_merges = true;
    }
    Ok(())
}

/// A user's symbol gets the bonus that SentencePiece gives it.
fn scores(pieces: &[Piece], spec: &Spec) -> Vec<f64> {
    let score = |(id, piece): (Id, &Piece)| match (piece.kind(), spec.vocab.kind(id)) {
        (USER_DEFINED, Some(Kind::Ordinary)) => {
            f64::from((0.1 * (piece.name.len() - 1) as f64) as f32)
        }
        (UNKNOWN | CONTROL, _) | (_, Some(Kind::Ordinary)) => piece.score.into(),
        _ => Unigram::UNMATCHED,
    };
    (0..).zip(pieces).map(score).collect()
}
