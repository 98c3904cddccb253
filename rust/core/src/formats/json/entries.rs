//! Walks the two large tables of a file without allocating for each entry.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::error::quoted;
use crate::{Error, Result};

/// Calls `visit` with each name and id of a JSON object.
pub fn for_each_token(json: &str, visit: impl FnMut(&str, u64) -> Result<()>) -> Result<()> {
    walk(json, "the vocabulary", |reader| reader.deserialize_map(Tokens(visit)))
}

/// Calls `visit` with the two names of each merge in a JSON array.
pub fn for_each_merge(json: &str, visit: impl FnMut(&str, &str) -> Result<()>) -> Result<()> {
    walk(json, "the merges", |reader| reader.deserialize_seq(Merges(visit)))
}

/// A merge written as one line. The header of `merges.txt` is none.
pub fn merge_in(line: &str) -> Result<Option<(&str, &str)>> {
    match line.split_once(' ') {
        _ if line.starts_with("#version") => Ok(None),
        Some((left, right)) if !right.contains(' ') => Ok(Some((left, right))),
        _ => Err(Error::Malformed(format!(
            "the merge {} is not two tokens",
            quoted(line.as_bytes())
        ))),
    }
}

type Reader<'a> = serde_json::Deserializer<serde_json::de::StrRead<'a>>;

fn walk<'a>(
    json: &'a str,
    table: &str,
    read: impl FnOnce(&mut Reader<'a>) -> serde_json::Result<()>,
) -> Result<()> {
    let mut reader = Reader::from_str(json);
    let outcome = read(&mut reader).and_then(|()| reader.end());
    outcome.map_err(|error| {
        // The place would count from the start of the table, not of the file.
        let place = format!(" at line {} column {}", error.line(), error.column());
        Error::Malformed(format!("in {table}, {}", error.to_string().trim_end_matches(&place)))
    })
}

/// Borrowed from the file unless it has escapes.
#[derive(Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

struct Tokens<F>(F);

impl<'de, F: FnMut(&str, u64) -> Result<()>> Visitor<'de> for Tokens<F> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object of tokens and their ids")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> std::result::Result<(), A::Error> {
        while let Some(Name(name)) = map.next_key()? {
            let id = map.next_value().map_err(|error| {
                de::Error::custom(format!("token {} has no id: {error}", quoted(name.as_bytes())))
            })?;
            self.0(&name, id).map_err(de::Error::custom)?;
        }
        Ok(())
    }
}

struct Merges<F>(F);

impl<'de, F: FnMut(&str, &str) -> Result<()>> Visitor<'de> for Merges<F> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of merges")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> std::result::Result<(), A::Error> {
        while list.next_element_seed(OneMerge(&mut self.0))?.is_some() {}
        Ok(())
    }
}

struct OneMerge<'a, F>(&'a mut F);

impl<'de, F: FnMut(&str, &str) -> Result<()>> de::DeserializeSeed<'de> for OneMerge<'_, F> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> std::result::Result<(), D::Error> {
        reader.deserialize_any(self)
    }
}

impl<'de, F: FnMut(&str, &str) -> Result<()>> Visitor<'de> for OneMerge<'_, F> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a merge of two tokens")
    }

    fn visit_str<E: de::Error>(self, line: &str) -> std::result::Result<(), E> {
        let visit = |merge: Option<_>| merge.map_or(Ok(()), |(left, right)| self.0(left, right));
        merge_in(line).and_then(visit).map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut pair: A) -> std::result::Result<(), A::Error> {
        match (pair.next_element()?, pair.next_element()?) {
            (Some(Name(left)), Some(Name(right))) => {
                self.0(&left, &right).map_err(de::Error::custom)
            }
            _ => Err(de::Error::invalid_length(1, &self)),
        }
    }
}
