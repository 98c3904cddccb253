//! Ids to bytes, all at once or as a stream of whole characters.

mod steps;

use steps::State;

use crate::model::{Decoding, DecodingStep, Id, Kind, LeadingSpaces, Model, Vocab};
use crate::{Error, Result};

/// Decodes one row of ids, which may arrive a few at a time.
#[derive(Clone, Default)]
pub struct Decoder {
    skip_special: bool,
    position: usize,
    /// Whether the start of the text, which some decoders treat differently, is behind us.
    has_started: bool,
    states: Vec<State>,
}

impl Decoder {
    pub fn new(skip_special: bool) -> Self {
        Decoder { skip_special, ..Self::default() }
    }

    /// Builds now what the first decoder of `model` would, so that many threads do not all build it.
    pub fn prepare(model: &Model) {
        table(model);
    }

    /// How many ids have been decoded.
    pub fn position(&self) -> usize {
        self.position
    }

    /// Appends the bytes of the next `ids` to `text`.
    pub fn decode(&mut self, model: &Model, mut ids: &[Id], text: &mut Vec<u8>) -> Result<()> {
        let table = table(model);
        let needs_start =
            !matches!(model.spec().decoding, Decoding::Concatenate(LeadingSpaces::Keep));
        while !ids.is_empty() {
            let copied = if self.has_started || !needs_start {
                copy_from_table(table, ids, |id| self.skip_special && model.is_special(id), text)
            } else {
                0
            };
            self.position += copied;
            let [id, rest @ ..] = &ids[copied..] else { break };
            self.decode_one(model, *id, text)?;
            (self.position, ids) = (self.position + 1, rest);
        }
        Ok(())
    }

    /// Appends what the decoder held back for the end of the row.
    pub fn finish(&mut self, model: &Model, text: &mut Vec<u8>) -> Result<()> {
        match &model.spec().decoding {
            Decoding::Concatenate(_) => Ok(()),
            Decoding::Steps(steps) => {
                steps::finish(steps, &mut std::mem::take(&mut self.states), text)
            }
        }
    }

    fn decode_one(&mut self, model: &Model, id: Id, text: &mut Vec<u8>) -> Result<()> {
        let unknown = || Error::UnknownId { id: id.to_string(), position: self.position };
        let bytes = model.spec().vocab.get(id).ok_or_else(unknown)?;
        if self.skip_special && model.is_special(id) {
            return Ok(());
        }
        match &model.spec().decoding {
            Decoding::Concatenate(leading) => {
                let kept = match leading {
                    LeadingSpaces::DropOne if !self.has_started => {
                        bytes.strip_prefix(b" ").unwrap_or(bytes)
                    }
                    LeadingSpaces::DropAll if !self.has_started => {
                        &bytes[bytes.iter().take_while(|&&byte| byte == b' ').count()..]
                    }
                    _ => bytes,
                };
                text.extend_from_slice(kept);
                self.has_started |=
                    !(if *leading == LeadingSpaces::DropAll { kept } else { bytes }).is_empty();
                Ok(())
            }
            Decoding::Steps(steps) => {
                self.states.resize(steps.len(), State::default());
                self.has_started = true;
                steps::push(steps, &mut self.states, model.name_for_decoder(id), text)
            }
        }
    }
}

/// What each token decodes to in the middle of a text.
fn table(model: &Model) -> &Vocab {
    match &model.spec().decoding {
        Decoding::Concatenate(_) => &model.spec().vocab,
        Decoding::Steps(steps) => model.decoded.get_or_init(|| Box::new(table_for(steps, model))),
    }
}

/// Empty if what a token decodes to depends on its neighbours. A token that fails is left a gap.
fn table_for(steps: &[DecodingStep], model: &Model) -> Vocab {
    let (mut table, mut decoded) = (Vocab::default(), Vec::new());
    if steps.iter().all(steps::looks_only_at_start) {
        for (id, ..) in model.spec().vocab.iter() {
            decoded.clear();
            let states = &mut vec![State::STARTED; steps.len()];
            _ = steps::push(steps, states, model.name_for_decoder(id), &mut decoded)
                .and_then(|()| table.insert(id.into(), &decoded, Kind::Added));
        }
    }
    table
}

/// Appends the text of `ids` up to the first that is unusual or skipped, and returns how many those
/// were.
fn copy_from_table(
    table: &Vocab,
    ids: &[Id],
    is_skipped: impl Fn(Id) -> bool,
    text: &mut Vec<u8>,
) -> usize {
    const RUN: usize = 64;
    const AHEAD: usize = 32;
    let (mut buffer, mut done) = ([0; RUN * 16 + 16], 0);
    for run in ids.chunks(RUN) {
        let (end, mut length) = (done + run.len(), 0);
        for &id in run {
            if let Some(&later) = ids.get(done + 2 * AHEAD) {
                table.request(ids[done + AHEAD], later);
            }
            let token = table.get_padded(id).filter(|_| !is_skipped(id));
            let Some((padded, token_length)) = token else { break };
            // A copy of fixed size is one instruction, and the next token overwrites the excess.
            buffer[length % (RUN * 16)..][..16].copy_from_slice(padded);
            length += token_length;
            done += 1;
        }
        text.extend_from_slice(&buffer[..length]);
        if done < end {
            break;
        }
    }
    done
}

/// The length of `text` without a last character that more bytes could still complete.
pub fn finished_length(text: &[u8]) -> usize {
    let is_unfinished = |&start: &usize| {
        std::str::from_utf8(&text[start..])
            .is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
    };
    (text.len().saturating_sub(3)..text.len()).find(is_unfinished).unwrap_or(text.len())
}
