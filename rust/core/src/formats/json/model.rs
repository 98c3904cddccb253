//! The `model` part of a file, read and written.

use serde::{Deserialize, Serialize, Serializer};

use super::entries::{MergeList, TokenList};
use super::merge_names::MergeNames;
use super::schema::AddedEntry;
use super::tables::{ControlTokens, Tables};
use crate::base::byte_level::byte_of;
use crate::error::quoted;
use crate::model::spelling::{Names, Spelling};
use crate::model::{Affixes, Algorithm, Alphabet, Id, Kind, Scored, Spec, Unigram, Unknown, Vocab};
use crate::pipeline::AddedToken;
use crate::{Error, Result};

/// The keys of all four kinds of model. `scored` and `sentencepiece` are our own additions, which
/// Hugging Face passes over; they make a SentencePiece model come back exactly.
#[derive(Default, Deserialize)]
#[serde(default, expecting = "a model")]
pub struct ModelPart {
    r#type: Option<String>,
    vocab: Option<TokenList>,
    merges: Option<MergeList>,
    unk_token: Option<String>,
    unk_id: Option<Id>,
    continuing_subword_prefix: Option<String>,
    end_of_word_suffix: Option<String>,
    max_input_chars_per_word: Option<usize>,
    fuse_unk: Option<bool>,
    pub byte_fallback: Option<bool>,
    pub byte_level: Option<bool>,
    ignore_merges: Option<bool>,
    scored: Option<Scored>,
    sentencepiece: bool,
}

impl ModelPart {
    /// Older files do not name their kind of model.
    fn algorithm(&self, vocab: &TokenList) -> Result<Algorithm> {
        let kind = match &self.r#type {
            Some(kind) => kind,
            None if self.merges.is_some() => "BPE",
            None if vocab.scores.is_some() => "Unigram",
            None if self.continuing_subword_prefix.is_some() => "WordPiece",
            None => "WordLevel",
        };
        Ok(match (kind, &vocab.scores, &self.merges) {
            ("BPE", None, Some(_)) => {
                self.scored.clone().map_or(Algorithm::Bpe, Algorithm::ScoredBpe)
            }
            ("WordPiece", None, _) => {
                Algorithm::WordPiece { max_symbols: self.max_input_chars_per_word.unwrap_or(100) }
            }
            ("WordLevel", None, _) => Algorithm::WordLevel,
            ("Unigram", Some(scores), _) => Algorithm::Unigram(Unigram {
                scores: scores.clone(),
                is_sentencepiece: self.sentencepiece,
            }),
            ("BPE" | "WordPiece" | "WordLevel" | "Unigram", ..) => {
                return Err(Error::Malformed(format!(
                    "the {kind} model lacks its merges, or has the vocab of another kind"
                )));
            }
            _ => return Err(Error::Unsupported(format!("the {} model", quoted(kind.as_bytes())))),
        })
    }

    /// `None` if no text could be spelled like one of them.
    pub fn affixes(&self, spelling: Spelling) -> Option<Affixes> {
        let read = |name: &Option<String>| {
            let mut bytes = Vec::new();
            spelling.read(name.as_deref().unwrap_or_default(), &mut bytes).then_some(bytes)
        };
        Some(Affixes {
            continuing_prefix: read(&self.continuing_subword_prefix)?,
            end_suffix: read(&self.end_of_word_suffix)?,
        })
    }

    /// Whether each character that `spelling` brings into a text is a token. One that is not would
    /// fall back to its own bytes, not to those that it stands for.
    pub fn has_all_respelled(&self, spelling: Spelling) -> bool {
        let mut names = self.vocab.iter().flat_map(TokenList::iter).map(|(name, _)| name);
        let is_byte = |name: &&str| name.parse().is_ok_and(|c| byte_of(c).is_some());
        match spelling {
            Spelling::ByteLevel => names.filter(is_byte).count() >= 256,
            Spelling::Metaspace => names.any(|name| name == "▁"),
            Spelling::Plain => true,
        }
    }

    /// Completes a `spec` that has its stages and its alphabet. `decodes_bytes` says that the file's
    /// decoder takes names such as `<0x41>` for bytes.
    pub fn read_into(
        &self,
        spec: &mut Spec,
        added: &[AddedEntry],
        decodes_bytes: bool,
        control: ControlTokens,
    ) -> Result<()> {
        let vocab = self
            .vocab
            .as_ref()
            .ok_or_else(|| Error::Malformed("the model lacks its vocab or its merges".into()))?;
        spec.algorithm = self.algorithm(vocab)?;
        spec.affixes = self.affixes(Spelling::of(spec)).unwrap_or_default();
        spec.ignore_merges = self.ignore_merges == Some(true);
        let may_have_bytes = spec.alphabet != Alphabet::Bytes
            && !matches!(spec.algorithm, Algorithm::WordPiece { .. } | Algorithm::WordLevel);
        let has_fallback_bytes =
            may_have_bytes && (self.byte_fallback == Some(true) || decodes_bytes);
        let merges = self.merges.as_ref().filter(|_| spec.algorithm.name() == "BPE");
        let mut tables = Tables::new(spec, vocab, added, has_fallback_bytes)?;
        merges.map_or(Ok(()), |merges| tables.add_merges(merges))?;
        tables.finish(control)?;
        if let Some(id) = self.unk_id.or_else(|| spec.token_named(self.unk_token.as_ref()?)) {
            spec.unknown = Unknown::Token { id, fuse: self.fuse_unk == Some(true) };
        }
        Ok(())
    }
}

/// The vocabulary lists added tokens too, wherever Hugging Face would otherwise number them afresh.
#[derive(Serialize)]
#[serde(tag = "type")]
pub enum WrittenModel<'a> {
    #[serde(rename = "BPE")]
    Bpe {
        dropout: (),
        unk_token: Option<&'a str>,
        continuing_subword_prefix: Option<String>,
        end_of_word_suffix: Option<String>,
        fuse_unk: bool,
        byte_fallback: bool,
        ignore_merges: bool,
        vocab: NamesAndIds<'a>,
        merges: MergeNames<'a>,
        #[serde(skip_serializing_if = "Option::is_none")]
        scored: Option<&'a Scored>,
    },
    WordPiece {
        unk_token: &'a str,
        continuing_subword_prefix: String,
        max_input_chars_per_word: usize,
        vocab: NamesAndIds<'a>,
    },
    WordLevel {
        vocab: NamesAndIds<'a>,
        unk_token: &'a str,
    },
    Unigram {
        unk_id: Option<Id>,
        vocab: Vec<(&'a str, f64)>,
        byte_fallback: bool,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        sentencepiece: bool,
    },
}

/// The first `count` tokens.
pub struct NamesAndIds<'a> {
    vocab: &'a Vocab,
    names: &'a Names,
    count: usize,
}

impl Serialize for NamesAndIds<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> std::result::Result<S::Ok, S::Error> {
        let listed = self.vocab.iter().take(self.count);
        out.collect_map(listed.map(|(id, ..)| (&self.names[id], id)))
    }
}

impl<'a> WrittenModel<'a> {
    pub fn of(spec: &'a Spec, names: &'a Names) -> Self {
        let name = |id: Id| &names[id];
        let (unk_id, fuse_unk) = match spec.unknown {
            Unknown::Token { id, fuse } => (Some(id), fuse),
            Unknown::Error | Unknown::Skip => (None, false),
        };
        let affix = |bytes: &[u8]| {
            (!bytes.is_empty()).then(|| Spelling::of(spec).write(bytes, Kind::Ordinary))
        };
        let byte_fallback = spec.alphabet == Alphabet::Chars { byte_fallback: true };
        let listed = |count| NamesAndIds { vocab: &spec.vocab, names, count };
        // Where it is required, a name that no token has makes unknown text an error there too.
        let unk_token = unk_id.map_or("", name);
        match &spec.algorithm {
            Algorithm::Bpe | Algorithm::ScoredBpe(_) => WrittenModel::Bpe {
                dropout: (),
                unk_token: unk_id.map(name),
                continuing_subword_prefix: affix(&spec.affixes.continuing_prefix),
                end_of_word_suffix: affix(&spec.affixes.end_suffix),
                fuse_unk,
                byte_fallback,
                ignore_merges: spec.ignore_merges,
                vocab: listed(bpe_tokens(spec)),
                merges: MergeNames { merges: &spec.merges, names },
                scored: if let Algorithm::ScoredBpe(scored) = &spec.algorithm {
                    Some(scored)
                } else {
                    None
                },
            },
            &Algorithm::WordPiece { max_symbols } => WrittenModel::WordPiece {
                unk_token,
                continuing_subword_prefix: affix(&spec.affixes.continuing_prefix)
                    .unwrap_or_default(),
                max_input_chars_per_word: max_symbols,
                vocab: listed(own_tokens(spec)),
            },
            Algorithm::WordLevel => {
                WrittenModel::WordLevel { vocab: listed(own_tokens(spec)), unk_token }
            }
            Algorithm::Unigram(unigram) => WrittenModel::Unigram {
                unk_id,
                vocab: scored_names(spec, names, &unigram.scores),
                byte_fallback,
                sentencepiece: unigram.is_sentencepiece,
            },
        }
    }
}

/// A token's id is its place in the list, so a gap between ids takes a place too.
fn scored_names<'a>(spec: &Spec, names: &'a Names, scores: &[f64]) -> Vec<(&'a str, f64)> {
    let has_gaps = spec.vocab.iter().count() < spec.vocab.len();
    let count = if has_gaps { spec.vocab.len() } else { own_tokens(spec).max(scores.len()) };
    let scores = scores.iter().map(|&score| as_read_back(score)).chain(std::iter::repeat(0.0));
    names.iter().zip(scores).take(count).collect()
}

/// How many tokens a BPE model lists: all, unless it could then give one that is only added.
fn bpe_tokens(spec: &Spec) -> usize {
    let is_one_character = |token: &AddedToken| token.content.chars().count() == 1;
    let could_give_one = spec.ignore_merges || spec.stages.added.iter().any(is_one_character);
    if could_give_one { own_tokens(spec) } else { spec.vocab.len() }
}

/// The number of tokens without the added ones at the end, which Hugging Face gives the same ids if
/// they are not listed. A token that is listed can come from the model itself.
fn own_tokens(spec: &Spec) -> usize {
    let count = spec.vocab.iter().count();
    if count < spec.vocab.len() {
        return count;
    }
    let added: foldhash::HashSet<Id> = spec.stages.added.iter().map(|token| token.id).collect();
    let is_only_added = |&id: &Id| {
        added.contains(&id)
            && spec.vocab.kind(id) == Some(Kind::Added)
            && !matches!(spec.unknown, Unknown::Token { id: unknown, .. } if unknown == id)
    };
    count - (0..count as Id).rev().take_while(is_only_added).count()
}

/// serde_json, which Hugging Face reads with too, may get the last bit of a number wrong, and that
/// bit can decide between two cuts. So we write the neighbour that is read as `score`, if there is one.
fn as_read_back(score: f64) -> f64 {
    let neighbours = [
        score,
        score.next_up(),
        score.next_down(),
        score.next_up().next_up(),
        score.next_down().next_down(),
    ];
    let is_read_right = |number: &f64| {
        serde_json::to_string(number)
            .and_then(|text| serde_json::from_str(&text))
            .is_ok_and(|read: f64| read == score)
    };
    neighbours.into_iter().find(is_read_right).unwrap_or(score)
}
