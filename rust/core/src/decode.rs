//! Ids to bytes, all at once or as a stream of whole characters.

use crate::model::{Id, Model};
use crate::{Error, Result};

/// Appends the bytes of `ids` to `text`. `position` is that of the first id, for messages.
fn append(
    model: &Model,
    ids: &[Id],
    position: usize,
    skip_special: bool,
    text: &mut Vec<u8>,
) -> Result<()> {
    let vocab = &model.spec().vocab;
    for (offset, &id) in ids.iter().enumerate() {
        let Some((bytes, length)) = vocab.get_with_rest(id) else {
            return Err(Error::UnknownId { id: id.to_string(), position: position + offset });
        };
        if skip_special && model.is_special(id) {
            continue;
        }
        // A copy of fixed size is one instruction; what it takes too much is cut off again.
        match bytes.first_chunk::<16>() {
            Some(chunk) if length <= chunk.len() => {
                let end = text.len() + length;
                text.extend_from_slice(chunk);
                text.truncate(end);
            }
            _ => text.extend_from_slice(&bytes[..length]),
        }
    }
    Ok(())
}

/// Decodes one row of ids, which may arrive in pieces.
#[derive(Default)]
pub struct Decoder {
    pub skip_special: bool,
    position: usize,
    has_output: bool,
}

impl Decoder {
    pub fn new(skip_special: bool) -> Self {
        Decoder { skip_special, ..Self::default() }
    }

    /// How many ids have been decoded.
    pub fn position(&self) -> usize {
        self.position
    }

    /// Appends the bytes of the next `ids` to `text`.
    pub fn decode(&mut self, model: &Model, ids: &[Id], text: &mut Vec<u8>) -> Result<()> {
        let start = text.len();
        append(model, ids, self.position, self.skip_special, text)?;
        self.position += ids.len();
        if !self.has_output && text.len() > start {
            self.has_output = true;
            if model.spec().strip_leading_space && text[start] == b' ' {
                text.remove(start);
            }
        }
        Ok(())
    }
}

/// The length of `text` without a last character that more bytes could still complete.
pub fn finished_length(text: &[u8]) -> usize {
    let is_unfinished = |&start: &usize| {
        std::str::from_utf8(&text[start..])
            .is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
    };
    (text.len().saturating_sub(3)..text.len()).find(is_unfinished).unwrap_or(text.len())
}
