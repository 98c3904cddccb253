//! Writes version 1.0 of `tokenizer.json`, which every release of Hugging Face tokenizers opens.

use std::io::{self, Write};

use foldhash::HashSet;
use serde::Serialize;
use serde_json::{Serializer, Value};

use super::merge_names::VerbatimBytes;
use super::model::WrittenModel;
use super::schema::{AddedEntry, Step};
use super::{decoder, template, write_stages};
use crate::error::quoted;
use crate::model::spelling::{self, Names, Spelling};
use crate::model::{Algorithm, Id, Kind, Spec, Unknown};
use crate::pipeline::AddedToken;
use crate::{Error, Result};

/// All of a file but its model.
#[derive(Serialize)]
struct Head {
    version: &'static str,
    truncation: (),
    padding: (),
    added_tokens: Vec<AddedEntry>,
    normalizer: Value,
    pre_tokenizer: Value,
    post_processor: Value,
    decoder: Value,
}

#[derive(Serialize)]
struct File<'a> {
    #[serde(flatten)]
    head: &'a Head,
    model: WrittenModel<'a>,
}

/// A tokenizer that the format can hold. The same tokenizer always gives the same bytes.
pub struct JsonFile<'a> {
    spec: &'a Spec,
    names: Names,
    head: Head,
}

impl<'a> JsonFile<'a> {
    pub fn of(spec: &'a Spec) -> Result<Self> {
        let names = names(spec)?;
        let mut added_tokens: Vec<_> = spec.stages.added.iter().map(entry).collect();
        added_tokens.sort_by_key(|entry| entry.id);
        let head = Head {
            version: "1.0",
            truncation: (),
            padding: (),
            added_tokens,
            normalizer: Step::write_all(&write_stages::normalizer(spec)?),
            pre_tokenizer: Step::write_all(&write_stages::pre_tokenizer(spec)?),
            post_processor: Step::write_all(template::write(&spec.template, &names).as_slice()),
            decoder: Step::write_all(&decoder::write(spec)?),
        };
        Ok(JsonFile { spec, names, head })
    }

    pub fn write_to(&self, mut out: impl Write) -> io::Result<()> {
        let file = File { head: &self.head, model: WrittenModel::of(self.spec, &self.names) };
        file.serialize(&mut Serializer::with_formatter(&mut out, VerbatimBytes))?;
        out.write_all(b"\n")
    }
}

pub fn write(spec: &Spec) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(24 * (spec.vocab.iter().count() + spec.merges.len()));
    JsonFile::of(spec)?.write_to(&mut bytes).expect("memory takes all, and every key is a string");
    Ok(bytes)
}

/// The name of each id in the file; empty for a gap.
fn names(spec: &Spec) -> Result<Names> {
    let (mut names, spelling) = (spelling::names(spec), Spelling::of(spec));
    let added: HashSet<Id> = spec.stages.added.iter().map(|token| token.id).collect();
    let unknown = if let Unknown::Token { id, .. } = spec.unknown { Some(id) } else { None };
    let mut seen = HashSet::default();
    // The names of ordinary tokens differ as their bytes do, so only the others can clash.
    let others =
        spec.vocab.iter().filter(|(id, _, kind)| *kind != Kind::Ordinary || added.contains(id));
    for (id, bytes, kind) in others {
        let mut name = names[id].to_owned();
        let is_unreachable = kind == Kind::Added && !added.contains(&id) && Some(id) != unknown;
        // Under its own name it would be a symbol, as InternLM2's NUL would.
        if is_unreachable && name.chars().count() == 1 && spelling.read(&name, &mut Vec::new()) {
            name.push_str("<unused>");
            names.set(id, &name);
        }
        let clashes = match kind {
            Kind::Ordinary => name != spelling.write(bytes, kind),
            _ if matches!(spec.algorithm, Algorithm::Unigram(_)) => false,
            _ => spelling.find(&spec.vocab, &name).is_some() || !seen.insert(name.clone()),
        };
        if clashes {
            let name = quoted(name.as_bytes());
            return Err(Error::Unsupported(format!(
                "saving {name}, which would name two different tokens,"
            )));
        }
    }
    Ok(names)
}

fn entry(token: &AddedToken) -> AddedEntry {
    let &AddedToken { special, normalized, lstrip, rstrip, single_word, .. } = token;
    let (id, content) = (Some(token.id.into()), token.content.clone());
    AddedEntry { id, content, single_word, lstrip, rstrip, normalized, special }
}
