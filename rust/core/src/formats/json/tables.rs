//! Builds the vocabulary and the merges from the names that a file gives them.

use foldhash::{HashMap, HashMapExt, HashSet};

use super::entries::{MergeList, TokenList};
use super::schema::AddedEntry;
use crate::error::quoted;
use crate::model::spelling::{Spelling, fallback_byte};
use crate::model::{Alphabet, Id, Kind, Merge, Spec, Vocab};
use crate::pipeline::{AddedToken, Normalizer};
use crate::{Error, Result, runtime};

const UNRESOLVED: Merge = Merge { left: Id::MAX, right: Id::MAX, result: Id::MAX };
const MERGES_WORTH_A_THREAD: usize = 10_000;

/// Whether the model itself may give a control token that its vocabulary lists.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ControlTokens {
    /// Only the matching of added tokens gives one, so text cannot forge it.
    Guarded,
    /// As in Hugging Face tokenizers, where NFKC and Unigram make `</s>` of a full-width `＜/s＞`.
    Unguarded,
}

pub struct Tables<'a> {
    spec: &'a mut Spec,
    spelling: Spelling,
    added: &'a [AddedEntry],
    /// The id that the vocabulary gives each added token. Whether such a token is ordinary is only
    /// known after the merges, so it is held back until then.
    held_back: HashMap<&'a str, Option<u64>>,
    entries: u64,
}

impl<'a> Tables<'a> {
    /// Enters `tokens` into a `spec` that has its alphabet and stages.
    pub fn new(
        spec: &'a mut Spec,
        tokens: &TokenList,
        added: &'a [AddedEntry],
        has_fallback_bytes: bool,
    ) -> Result<Self> {
        let (spelling, entries) = (Spelling::of(spec), tokens.iter().len());
        spec.vocab = Vocab::with_capacity(entries + added.len());
        let mut held_back = HashMap::with_capacity(added.len());
        held_back.extend(added.iter().map(|entry| (entry.content.as_str(), None)));
        let (superseded, mut bytes) = (superseded(tokens), Vec::new());
        for (name, id) in tokens.iter() {
            bytes.clear();
            if let Some(place) = held_back.get_mut(name).filter(|_| !superseded.contains(&id)) {
                *place = Some(id);
            } else if has_fallback_bytes && let Some(byte) = fallback_byte(name) {
                spec.vocab.insert(id, &[byte], Kind::ByteFallback)?;
            } else if !name.is_empty()
                && !superseded.contains(&id)
                && spelling.read(name, &mut bytes)
            {
                spec.vocab.insert(id, &bytes, Kind::Ordinary)?;
            } else {
                spec.vocab.insert(id, &spelling.read_added(name), Kind::Added)?;
            }
        }
        Ok(Tables { spec, spelling, added, held_back, entries: entries as u64 })
    }

    pub fn add_merges(&mut self, list: &MergeList) -> Result<()> {
        let mut merges = vec![UNRESOLVED; list.count()];
        if !self.spec.affixes.continuing_prefix.is_empty() {
            // A result is not its two parts end to end, so all are left to the slower way below.
        } else if list.count() < MERGES_WORTH_A_THREAD {
            self.resolve(list, 0, &mut merges);
        } else {
            // Later merges name rarer tokens, which take longer to find.
            let middle = list.count() * 9 / 16;
            let (early, late) = merges.split_at_mut(middle);
            runtime::join(|| self.resolve(list, 0, early), || self.resolve(list, middle, late));
        }
        for (rank, merge) in merges.iter_mut().enumerate().filter(|(_, m)| **m == UNRESOLVED) {
            *merge = self.resolve_with_held_back(list.get(rank))?;
        }
        self.spec.merges = merges;
        Ok(())
    }

    /// Fills in the merges from rank `first` on whose three tokens are ordinary already.
    fn resolve(&self, list: &MergeList, first: usize, merges: &mut [Merge]) {
        let (vocab, mut bytes, mut last) = (&self.spec.vocab, Vec::new(), 0);
        let mut find = |(left, right)| {
            bytes.clear();
            let middle = self.spelling.read(left, &mut bytes).then_some(bytes.len())?;
            self.spelling.read(right, &mut bytes).then_some(())?;
            // Results mostly come in the order of their ids, which saves a search.
            let fits = |&id: &Id| vocab.kind(id) == Some(Kind::Ordinary) && vocab[id] == *bytes;
            last = [last + 1, last].into_iter().find(fits).or_else(|| vocab.find(&bytes))?;
            let (left, right) = bytes.split_at(middle);
            Some(Merge { left: vocab.find(left)?, right: vocab.find(right)?, result: last })
        };
        for (rank, merge) in (first..).zip(merges) {
            *merge = find(list.get(rank)).unwrap_or(UNRESOLVED);
        }
    }

    fn resolve_with_held_back(&mut self, (left, right): (&str, &str)) -> Result<Merge> {
        let prefix = self.spelling.write(&self.spec.affixes.continuing_prefix, Kind::Ordinary);
        let result = [left, right.get(prefix.len()..).unwrap_or(right)].concat();
        let mut id = |name: &str| {
            self.ordinary(name)?.ok_or_else(|| {
                let [left, right, name] = [left, right, name].map(|name| quoted(name.as_bytes()));
                Error::Malformed(format!(
                    "the merge of {left} and {right} needs {name}, which is not in the vocabulary \
                     as an ordinary token"
                ))
            })
        };
        Ok(Merge { left: id(left)?, right: id(right)?, result: id(&result)? })
    }

    /// The id of `name` as an ordinary token, which it becomes now if it was held back.
    fn ordinary(&mut self, name: &str) -> Result<Option<Id>> {
        let mut bytes = Vec::new();
        if !self.spelling.read(name, &mut bytes) {
            return Ok(None);
        }
        if let (None, Some(&Some(id))) = (self.spec.vocab.find(&bytes), self.held_back.get(name)) {
            self.spec.vocab.insert(id, &bytes, Kind::Ordinary)?;
        }
        Ok(self.spec.vocab.find(&bytes))
    }

    /// Enters the added tokens. As in Hugging Face tokenizers, the id that an entry states does not
    /// count: a token has the id that the vocabulary gives it, or else the next one.
    pub fn finish(mut self, control: ControlTokens) -> Result<()> {
        let (mut tokens, mut ids, mut next_id) = (Vec::new(), HashMap::new(), self.entries);
        for entry in self.added {
            let (content, token) = (entry.content.as_str(), entry.token(0));
            let listed = self.held_back[content];
            if self.model_can_give(&token, control) {
                self.ordinary(content)?;
            }
            let id = *ids.entry(content).or_insert(listed.unwrap_or(next_id));
            next_id = next_id.max(id.saturating_add(1));
            tokens.push((token, Some(id)));
        }
        self.spec.add_tokens(tokens)
    }

    /// Whether an added token that the vocabulary lists is an ordinary one too, even if it is in no
    /// merge.
    fn model_can_give(&self, token: &AddedToken, control: ControlTokens) -> bool {
        let is_symbol = token.content.chars().count() == 1;
        let finds_whole_tokens = self.spec.algorithm.name() != "BPE";
        // GENA's file means the model to give the special `-` that it puts for a gap in DNA.
        let writes_it = |step: &Normalizer| match step {
            Normalizer::Replace { to, .. }
            | Normalizer::ReplaceMatches { to, .. }
            | Normalizer::Prepend(to) => to.contains(&token.content),
            _ => false,
        };
        let is_written = self.spec.stages.normalizers.iter().any(writes_it);
        match control {
            // Nothing else could spell a byte.
            ControlTokens::Guarded if token.is_control() && !is_written => {
                is_symbol && self.spec.alphabet == Alphabet::Bytes
            }
            ControlTokens::Guarded => is_symbol || finds_whole_tokens,
            ControlTokens::Unguarded => is_symbol || finds_whole_tokens || self.spec.ignore_merges,
        }
    }
}

/// The ids of a Unigram model's tokens whose name comes again, which then counts instead.
fn superseded(tokens: &TokenList) -> HashSet<u64> {
    let count = tokens.scores.as_ref().map_or(0, Vec::len);
    let mut latest = HashMap::with_capacity(count);
    tokens.iter().take(count).filter_map(|(name, id)| latest.insert(name, id)).collect()
}

impl AddedEntry {
    pub fn token(&self, id: Id) -> AddedToken {
        let &AddedEntry { special, normalized, lstrip, rstrip, single_word, .. } = self;
        let content = self.content.clone();
        AddedToken { id, content, special, normalized, lstrip, rstrip, single_word }
    }
}
