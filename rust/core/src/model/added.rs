//! The one way in which a tokenizer gains an added token.

use foldhash::HashMap;

use super::spelling::{Spelling, fallback_byte};
use super::{Alphabet, Id, Kind, Spec};
use crate::error::quoted;
use crate::pipeline::{AddedToken, normalized_content};
use crate::{Error, Result};

impl Spec {
    /// Adds each token, which comes with the id that it must have, if any; its own `id` is ignored.
    ///
    /// As in Hugging Face tokenizers, a token that the vocabulary has under that name keeps its id,
    /// a new one follows the highest id, and one that is an added token already takes the new flags.
    pub fn add_tokens(
        &mut self,
        tokens: impl IntoIterator<Item = (AddedToken, Option<u64>)>,
    ) -> Result<()> {
        let spelling = Spelling::of(self);
        let contents = self.stages.added.iter().map(|token| token.content.clone());
        let mut places: HashMap<String, usize> = contents.zip(0..).collect();
        let not_ordinary: HashMap<String, Id> = self.names_of_not_ordinary().collect();
        for (mut token, stated_id) in tokens {
            let content = token.content.as_str();
            let place = places.get(content).copied();
            let known = (place.map(|place| self.stages.added[place].id))
                .or_else(|| spelling.find(&self.vocab, content))
                .or_else(|| not_ordinary.get(content).copied());
            let id = stated_id.or(known.map(u64::from)).unwrap_or(self.vocab.len() as u64);
            match known {
                Some(known) if id == u64::from(known) => {
                    if self.vocab.kind(known) == Some(Kind::Added) {
                        self.vocab.replace_added(known, &self.text_of_added(&token)?)?;
                    }
                }
                Some(known) => {
                    let content = quoted(content.as_bytes());
                    return Err(Error::Malformed(format!(
                        "{content} has two ids, {known} and {id}"
                    )));
                }
                None => self.vocab.insert(id, &self.text_of_added(&token)?, Kind::Added)?,
            }
            token.id = id as Id;
            match place {
                Some(place) => self.stages.added[place] = token,
                None => {
                    places.insert(token.content.clone(), self.stages.added.len());
                    self.stages.added.push(token);
                }
            }
        }
        Ok(())
    }

    /// The token that a file calls `name`.
    pub fn token_named(&self, name: &str) -> Option<Id> {
        let added = self.stages.added.iter().find(|token| token.content == name);
        let other = || self.names_of_not_ordinary().find(|(own, _)| own == name).map(|(_, id)| id);
        added
            .map(|token| token.id)
            .or_else(|| Spelling::of(self).find(&self.vocab, name))
            .or_else(other)
    }

    /// Refuses a new special token whose name in `tokenizer.json` is that of another token.
    pub fn check_special_token(&self, content: &str) -> Result<()> {
        let spelling = Spelling::of(self);
        let mut bytes = Vec::new();
        let is_spelled = spelling.read(content, &mut bytes);
        let is_byte = spelling == Spelling::ByteLevel && bytes.len() == 1;
        let falls_back = self.alphabet == Alphabet::Chars { byte_fallback: true };
        let fault = if content.is_empty() {
            "it is empty"
        } else if is_spelled && (is_byte || self.vocab.find(&bytes).is_some()) {
            "that is how tokenizer.json spells an ordinary token"
        } else if falls_back && fallback_byte(content).is_some() {
            "that is how tokenizer.json spells a byte"
        } else {
            return Ok(());
        };
        let content = quoted(content.as_bytes());
        Err(Error::Argument(format!("{content} cannot be a special token: {fault}")))
    }

    /// What an added token decodes to. One that matches normalized text decodes to that text, such
    /// as ` <s>` in Llama 2.
    fn text_of_added(&self, token: &AddedToken) -> Result<Vec<u8>> {
        let spelling = Spelling::of(self);
        if !token.normalized || self.stages.normalizers.is_empty() {
            return Ok(spelling.read_added(&token.content));
        }
        Ok(spelling.read_added(&normalized_content(&self.stages.normalizers, &token.content)?))
    }

    /// The name and id of each token that is neither ordinary nor among the added tokens.
    fn names_of_not_ordinary(&self) -> impl Iterator<Item = (String, Id)> {
        let spelling = Spelling::of(self);
        let added: foldhash::HashSet<Id> = self.stages.added.iter().map(|token| token.id).collect();
        let tokens = self.vocab.iter();
        let others =
            tokens.filter(move |(id, _, kind)| *kind != Kind::Ordinary && !added.contains(id));
        others.map(move |(id, bytes, kind)| (spelling.write(bytes, kind), id))
    }
}
