//! Ids to bytes, all at once or as a stream of whole characters.

mod steps;

use steps::State;

use crate::base::prefetch::prefetch;
use crate::model::{Decoding, Id, LeadingSpaces, Model};
use crate::runtime::join;
use crate::{Error, Result};

/// What a token decodes to in the middle of a text, with the number of bytes in the last place. That
/// is zero for a gap, and for a token that is empty, too long or special.
type Entry = [u8; 16];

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
                copy_from_table(table, ids, text)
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

fn table(model: &Model) -> &[Entry] {
    model.decoded.get_or_init(|| Box::new(table_of(model)))
}

/// Empty if what a token decodes to depends on its neighbours.
fn table_of(model: &Model) -> Vec<Entry> {
    let spec = model.spec();
    if matches!(&spec.decoding, Decoding::Steps(steps) if !steps.iter().all(steps::looks_only_at_start))
    {
        return Vec::new();
    }
    let mut table = bytemuck::zeroed_vec(spec.vocab.len());
    let (early, late) = table.split_at_mut(spec.vocab.len() / 2);
    let middle = early.len() as Id;
    join(|| fill_entries(model, 0, early), || fill_entries(model, middle, late));
    table
}

fn fill_entries(model: &Model, first: Id, entries: &mut [Entry]) {
    let (spec, mut decoded) = (model.spec(), Vec::new());
    for (id, entry) in (first..).zip(entries).filter(|&(id, _)| !model.is_special(id)) {
        let Some(mut bytes) = spec.vocab.get(id) else { continue };
        if let Decoding::Steps(steps) = &spec.decoding {
            decoded.clear();
            let outcome = steps::push(
                steps,
                &mut vec![State::STARTED; steps.len()],
                model.name_for_decoder(id),
                &mut decoded,
            );
            bytes = outcome.map_or(&[], |()| &decoded);
        }
        if bytes.len() < 16 {
            entry[..bytes.len()].copy_from_slice(bytes);
            entry[15] = bytes.len() as u8;
        }
    }
}

/// Appends the text of `ids` up to the first that has no entry, and returns how many those were.
fn copy_from_table(table: &[Entry], ids: &[Id], text: &mut Vec<u8>) -> usize {
    const RUN: usize = 64;
    let (mut buffer, mut done) = ([0; RUN * 16 + 16], 0);
    for run in ids.chunks(RUN) {
        let (end, mut length) = (done + run.len(), 0);
        for &id in run {
            prefetch(table, ids.get(done + 24).map_or(0, |&later| later as usize));
            let Some(entry) = table.get(id as usize).filter(|entry| entry[15] != 0) else { break };
            // A copy of fixed size is one instruction, and the next token overwrites the excess.
            buffer[length % (RUN * 16)..][..16].copy_from_slice(entry);
            length += usize::from(entry[15]);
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
