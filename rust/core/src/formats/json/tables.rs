//! Builds the vocabulary and the merges from the names that a file gives them.

use foldhash::{HashMap, HashMapExt};

use super::entries::for_each_token;
use super::schema::AddedEntry;
use crate::error::quoted;
use crate::formats::spelling::{Spelling, fallback_byte};
use crate::model::{ID_LIMIT, Id, Kind, Merge, Spec, Vocab};
use crate::pipeline::{AddedToken, normalized_content};
use crate::{Error, Result};

pub struct Tables<'a> {
    spec: &'a mut Spec,
    spelling: Spelling,
    added: &'a [AddedEntry],
    /// The id that the vocabulary gives each added token. Whether such a token is ordinary is only
    /// known after the merges, so it is held back until then.
    held_back: HashMap<&'a str, Option<u64>>,
    entries: u64,
    buffer: Vec<u8>,
}

impl<'a> Tables<'a> {
    /// Reads the JSON object `vocab` into a `spec` that has its alphabet and stages.
    pub fn new(
        spec: &'a mut Spec,
        vocab: &str,
        added: &'a [AddedEntry],
        has_fallback_bytes: bool,
    ) -> Result<Self> {
        let spelling = Spelling::of(spec);
        let most = memchr::memchr_iter(b':', vocab.as_bytes()).count() + added.len();
        spec.vocab = Vocab::with_capacity(most.min(ID_LIMIT));
        let mut held_back = HashMap::with_capacity(added.len());
        held_back.extend(added.iter().map(|entry| (entry.content.as_str(), None)));
        let (mut entries, mut buffer) = (0, Vec::new());
        for_each_token(vocab, |name, id| {
            entries += 1;
            buffer.clear();
            if let Some(place) = held_back.get_mut(name) {
                *place = Some(id);
                Ok(())
            } else if has_fallback_bytes && let Some(byte) = fallback_byte(name) {
                spec.vocab.insert(id, &[byte], Kind::ByteFallback)
            } else if !name.is_empty() && spelling.read(name, &mut buffer) {
                spec.vocab.insert(id, &buffer, Kind::Ordinary)
            } else {
                spec.vocab.insert(id, &spelling.read_added(name), Kind::Added)
            }
        })?;
        Ok(Tables { spec, spelling, added, held_back, entries, buffer })
    }

    pub fn merge(&mut self, left: &str, right: &str) -> Result<()> {
        self.buffer.clear();
        let spelled = self.spelling.read(left, &mut self.buffer);
        let middle = self.buffer.len();
        let merge = match spelled && self.spelling.read(right, &mut self.buffer) {
            true => self.resolve(middle),
            false => None,
        };
        match merge {
            _ if self.spec.merges.len() == ID_LIMIT - 1 => {
                return Err(Error::past_limit("the number of merges", ID_LIMIT - 1));
            }
            Some(merge) => self.spec.merges.push(merge),
            None => self.merge_of_other_kinds(left, right)?,
        }
        Ok(())
    }

    /// The merge that joins the two parts of `buffer`, if all three are ordinary tokens.
    fn resolve(&self, middle: usize) -> Option<Merge> {
        let (vocab, bytes) = (&self.spec.vocab, &self.buffer[..]);
        // Results mostly come in the order of their ids, which saves a search.
        let last = self.spec.merges.last().map_or(0, |merge| merge.result);
        let is_result = |&id: &Id| vocab.kind(id) == Some(Kind::Ordinary) && &vocab[id] == bytes;
        let result = [last + 1, last].into_iter().find(is_result).or_else(|| vocab.find(bytes))?;
        Some(Merge {
            left: vocab.find(&bytes[..middle])?,
            right: vocab.find(&bytes[middle..])?,
            result,
        })
    }

    #[cold]
    fn merge_of_other_kinds(&mut self, left: &str, right: &str) -> Result<()> {
        let mut ids = Vec::new();
        for name in [left, right, &[left, right].concat()] {
            let Some(id) = self.ordinary(name)? else {
                let [left, right, name] = [left, right, name].map(|name| quoted(name.as_bytes()));
                return Err(Error::Malformed(format!(
                    "the merge of {left} and {right} needs {name}, which is not in the vocabulary \
                     as an ordinary token"
                )));
            };
            ids.push(id);
        }
        self.spec.merges.push(Merge { left: ids[0], right: ids[1], result: ids[2] });
        Ok(())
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

    /// Enters the added tokens. Of two entries for one token, the later holds.
    pub fn finish(mut self) -> Result<()> {
        let mut next_id = self.entries;
        let mut places: HashMap<&str, usize> = HashMap::new();
        for entry in self.added {
            let content = entry.content.as_str();
            let place = *places.entry(content).or_insert(self.spec.stages.added.len());
            let earlier = self.spec.stages.added.get(place).map(|token| token.id.into());
            let id = earlier.or(self.held_back[content]).unwrap_or_else(|| {
                next_id += 1;
                next_id - 1
            });
            if let Some(stated) = entry.id.filter(|&stated| stated != id) {
                return Err(Error::Malformed(format!(
                    "the added token {} has id {stated}, but Hugging Face would give it {id}: list \
                     it in the model's vocab with the id that it should have",
                    quoted(content.as_bytes())
                )));
            }
            if earlier.is_some() {
                self.spec.stages.added[place] = entry.token(id as Id);
                continue;
            }
            let merges = self.spelling.find(&self.spec.vocab, content).is_some();
            let is_symbol = content.chars().count() == 1;
            if !(merges || is_symbol && self.ordinary(content)?.is_some()) {
                self.spec.vocab.insert(id, &self.decoded(entry)?, Kind::Added)?;
            }
            self.spec.stages.added.push(entry.token(id as Id));
        }
        Ok(())
    }

    /// A token that matches normalized text decodes to that text, such as ` <s>` in Llama 2.
    fn decoded(&self, entry: &AddedEntry) -> Result<Vec<u8>> {
        let normalizers = &self.spec.stages.normalizers;
        if !entry.normalized || normalizers.is_empty() {
            return Ok(self.spelling.read_added(&entry.content));
        }
        Ok(self.spelling.read_added(&normalized_content(normalizers, &entry.content)?))
    }
}

impl AddedEntry {
    pub fn token(&self, id: Id) -> AddedToken {
        let &AddedEntry { special, normalized, lstrip, rstrip, single_word, .. } = self;
        let content = self.content.clone();
        AddedToken { id, content, special, normalized, lstrip, rstrip, single_word }
    }
}

/// The token that a file calls `name`.
pub fn id_of(spec: &Spec, name: &str) -> Option<Id> {
    let spelling = Spelling::of(spec);
    let added = spec.stages.added.iter().find(|token| token.content == name);
    let other = || {
        let mut tokens = spec.vocab.iter().filter(|&(_, _, kind)| kind != Kind::Ordinary);
        tokens.find(|&(_, bytes, kind)| spelling.write(bytes, kind) == name).map(|(id, ..)| id)
    };
    added.map(|token| token.id).or_else(|| spelling.find(&spec.vocab, name)).or_else(other)
}
