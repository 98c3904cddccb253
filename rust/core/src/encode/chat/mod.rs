//! From rendered chats to ids and assistant masks, with no token forged by a message.
//!
//! A chat is encoded whole and with every added token allowed, as transformers does. Only if its
//! trace then shows a token in the wrong author's text is it encoded again, with that place plain.

mod answers;
mod guard;
mod trace;

use std::ops::Range;

pub use answers::{Answer, Framing, Rendered, check_answers};
pub use guard::Guard;
pub use trace::{Author, LoopEvent, Passage, Recorder, Trace};

use super::{Allowed, Encoder, Inputs, Options};
use crate::model::Id;
use crate::pipeline::Span;
use crate::{Result, Text, Watch};

pub struct Chat<'a> {
    pub rendered: Rendered<'a>,
    /// In order of their starts.
    pub answers: &'a [Answer],
    pub guard: &'a Guard,
}

/// Chat `i` is `offsets[i]..offsets[i + 1]` of both `ids` and `assistant_mask`.
pub struct ChatBatch {
    pub ids: Vec<Id>,
    pub assistant_mask: Vec<bool>,
    pub offsets: Vec<usize>,
}

impl Encoder {
    pub fn encode_chats(
        &self,
        chats: &[Chat],
        max_length: Option<usize>,
        threads: Option<usize>,
        watch: &Watch,
    ) -> Result<ChatBatch> {
        let texts: Vec<Text> = chats.iter().map(|chat| chat.rendered.text).collect();
        let encode = |texts: &[Text], allowed_special| {
            let options = Options::allowing(allowed_special, false);
            self.encode_bare(Inputs::single(texts), &options, true, threads, watch)
        };
        let all = encode(&texts, Allowed::All)?;
        let mut batch = ChatBatch {
            ids: Vec::with_capacity(all.ids.len()),
            assistant_mask: Vec::with_capacity(all.ids.len()),
            offsets: vec![0],
        };
        for (chat, row) in chats.iter().zip(all.offsets.windows(2)) {
            let (mut ids, mut spans) = (&all.ids[row[0]..row[1]], &all.spans[row[0]..row[1]]);
            let mut plain = Vec::new();
            let mut again;
            // Once a forged token is plain text, a shorter one inside it may come to light.
            while add_forged(&mut plain, chat, ids, spans) {
                again = encode(&[chat.rendered.text], Allowed::AllOutside(plain.clone()))?;
                (ids, spans) = (&again.ids, &again.spans);
            }
            let kept = ids.len().min(max_length.unwrap_or(usize::MAX));
            batch.push(chat, &ids[..kept], spans);
        }
        Ok(batch)
    }
}

/// Adds a character of each forged token to `plain`, which stays in order, and says if any was new.
/// One that is not new is the unknown token, which stands for text without being matched in it.
fn add_forged(plain: &mut Vec<Span>, chat: &Chat, ids: &[Id], spans: &[Span]) -> bool {
    let known = plain.len();
    let forged = ids
        .iter()
        .zip(spans)
        .filter_map(|(&id, &span)| chat.guard.forged_at(chat.rendered, id, span));
    plain.extend(forged.map(|at| [at as u32, at as u32 + 1]));
    plain.sort_unstable();
    plain.dedup();
    plain.len() > known
}

impl ChatBatch {
    /// A token is in the mask if any character of it is in an answer.
    fn push(&mut self, chat: &Chat, ids: &[Id], spans: &[Span]) {
        let mut answers = chat.answers.iter().peekable();
        self.assistant_mask.extend(ids.iter().zip(spans).map(|(&id, &span)| {
            let Range { start, end } = chat.guard.spelling(chat.rendered, id, span);
            let mut closes_answer = false;
            while let Some(past) = answers.next_if(|answer| answer.range.end <= start) {
                closes_answer = past.takes_next_token && chat.guard.is_added(id);
            }
            // A space that the model put in front has no characters, and goes with what follows.
            let end = end.max(start + 1);
            closes_answer || answers.peek().is_some_and(|answer| answer.range.start < end)
        }));
        self.ids.extend_from_slice(ids);
        self.offsets.push(self.ids.len());
    }
}
