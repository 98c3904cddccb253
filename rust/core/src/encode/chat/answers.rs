//! Which characters of a rendered chat a model is trained to write.
//!
//! `{% generation %}` marks say so where a template has them. Otherwise an answer is the assistant's
//! turn without its opening, without what follows its closing, and without others' turns inside it:
//!
//! ```text
//! <|im_start|>assistant\nHello!<|im_end|>\n
//! [       opening       ]      [closing ]
//!                        [    answer    ]
//! ```

use std::cmp::Reverse;
use std::ops::Range;

use super::trace::{Author, Passage, Trace, overlap};
use crate::{Error, Result, Text};

/// What a template writes around a plain answer.
#[derive(Clone, Debug)]
pub struct Framing {
    pub opening: Vec<char>,
    pub closing: Vec<char>,
}

/// Characters that the mask covers.
#[derive(Clone, Debug)]
pub struct Answer {
    pub range: Range<usize>,
    /// Whether an added token right after it belongs to it. GLM's turns have no closing: the model
    /// ends one by writing the `<|user|>` that opens the next.
    pub takes_next_token: bool,
}

impl From<Range<usize>> for Answer {
    fn from(range: Range<usize>) -> Self {
        Answer { range, takes_next_token: false }
    }
}

#[derive(Clone, Copy)]
pub struct Rendered<'a> {
    /// Each unit is one character.
    pub text: Text<'a>,
    pub trace: &'a Trace,
}

impl Rendered<'_> {
    /// The answers, in order of their starts. Some templates open an answer in another way after a
    /// tool's turn, and `after_tool` is the framing there.
    pub fn answers(self, usual: &Framing, after_tool: &Framing) -> Result<Vec<Answer>> {
        let mut turns: Vec<&Passage> = self.trace.turns.iter().collect();
        turns.sort_by_key(|turn| (turn.range.start, Reverse(turn.range.end)));
        if !turns.iter().any(|turn| turn.author == Author::Assistant) {
            return doubt("writes no turn for the assistant");
        }
        let mut answers = Vec::new();
        for (index, turn) in turns.iter().enumerate() {
            if turn.author != Author::Assistant {
                continue;
            }
            let follows_tool = index > 0 && turns[index - 1].author == Author::Tool;
            let framing = if follows_tool { after_tool } else { usual };
            let mut start = self.answer_start(&turn.range, &framing.opening);
            let end = self.answer_end(start..turn.range.end, &framing.closing);
            let mut takes_next_token = false;
            let reached = turns[index + 1..]
                .iter()
                .take_while(|other| other.range.start <= end.min(turn.range.end));
            for other in reached.filter(|other| other.author != Author::Assistant) {
                if other.range.start == end.min(turn.range.end) {
                    takes_next_token = framing.closing.is_empty();
                } else {
                    answers.push(Answer::from(start..other.range.start));
                    start = start.max(other.range.end);
                }
            }
            answers.push(Answer { range: start..end, takes_next_token });
        }
        answers.retain(|answer| !answer.range.is_empty() || answer.takes_next_token);
        answers.sort_by_key(|answer| answer.range.start);
        check_answers(self.trace, &answers)?;
        Ok(answers)
    }

    fn answer_start(self, turn: &Range<usize>, opening: &[char]) -> usize {
        let passages = self.trace.passages_in(turn.clone());
        let said = passages.iter().find(|passage| passage.author == Author::Assistant);
        let said = said.map(|passage| passage.range.start.max(turn.start));
        let found = self.find_opening(turn.start..said.unwrap_or(turn.end), opening);
        let Some(said) = said else { return found.end };
        // An opening that varies, with a name or a number in it, lasts until the assistant speaks,
        // unless a tool call, which has no known author, comes first.
        let between = found.end..said;
        let varies = found.len() < opening.len()
            || self.trace.first_not_by(between.clone(), is_template).is_some();
        let has_call = self.trace.first_not_by(between, |_| true).is_some();
        if varies && !has_call { said } else { found.end }
    }

    /// The longest start of `opening` that the template wrote in `range`. Something else may come
    /// before it, such as a default system prompt in the first turn.
    fn find_opening(self, range: Range<usize>, opening: &[char]) -> Range<usize> {
        let mut best = range.start..range.start;
        let passages = self.trace.passages_in(range.clone()).iter();
        let written = passages.filter(|passage| is_template(passage.author));
        for written in written.filter_map(|passage| overlap(&passage.range, &range)) {
            for start in written.clone() {
                let mut length = self.common_length(start..written.end, opening);
                if length < opening.len() {
                    // `<tool_call>` and `<think>` have `<t` in common, but no whole word or tag.
                    let ends_word = |c: &char| c.is_whitespace() || ">]:".contains(*c);
                    length = opening[..length].iter().rposition(ends_word).map_or(0, |at| at + 1);
                }
                let found = start..start + length;
                if length > best.len() && (start == range.start || !self.is_blank(found.clone())) {
                    best = found;
                }
                if best.len() == opening.len() {
                    return best;
                }
            }
        }
        best
    }

    fn answer_end(self, turn: Range<usize>, closing: &[char]) -> usize {
        // What the template wrote from the last of the message on, in this turn and past its end.
        let at_end =
            self.trace.passages_in(turn.end.saturating_sub(1).max(turn.start)..turn.end + 1);
        let Some(written) = at_end.iter().find(|passage| is_template(passage.author)) else {
            return turn.end;
        };
        let tail = written.range.start.max(turn.start)..turn.end;
        let trimmed_end = tail.clone().rfind(|&at| !self.is_space(at)).map(|at| at + 1);
        // A turn with no closing of its own may be closed by the next one, or after the loop.
        let last_start = trimmed_end
            .or_else(|| (turn.end..written.range.end).find(|&at| !self.is_space(at)))
            .unwrap_or(turn.end);
        let is_closing = |&start: &usize| {
            !closing.is_empty()
                && self.common_length(start..written.range.end, closing) == closing.len()
        };
        let closed = (tail.start..=last_start).rfind(is_closing).map(|at| at + closing.len());
        closed.or(trimmed_end).unwrap_or(turn.end)
    }

    fn common_length(self, range: Range<usize>, wanted: &[char]) -> usize {
        range.zip(wanted).take_while(|&(at, &c)| self.text.char_at(at) == c).count()
    }

    pub(super) fn is_space(self, at: usize) -> bool {
        self.text.char_at(at).is_whitespace()
    }

    fn is_blank(self, mut range: Range<usize>) -> bool {
        range.all(|at| self.is_space(at))
    }
}

/// The answers must hold all that the assistant said, and nothing that anyone else did.
pub fn check_answers(trace: &Trace, answers: &[Answer]) -> Result<()> {
    let mut answers = answers.iter().map(|answer| &answer.range).peekable();
    for Passage { range, author } in &trace.passages {
        while answers.next_if(|answer| answer.end <= range.start).is_some() {}
        let inside = answers.peek().and_then(|answer| overlap(answer, range));
        match author {
            Author::Template => {}
            Author::Assistant if cover(answers.clone(), range) => {}
            Author::Assistant => {
                return doubt("writes an answer outside its turn");
            }
            _ if inside.is_some() => {
                return doubt("writes another message's text into the assistant's turn");
            }
            _ => {}
        }
    }
    Ok(())
}

fn doubt<T>(reason: &str) -> Result<T> {
    Err(Error::Argument(format!("the chat template {reason}")))
}

fn is_template(author: Author) -> bool {
    author == Author::Template
}

/// Whether `answers`, which are in order, leave no gap in `range`.
fn cover<'a>(answers: impl Iterator<Item = &'a Range<usize>>, range: &Range<usize>) -> bool {
    let mut covered = range.start;
    for answer in answers {
        if answer.start > covered || covered >= range.end {
            break;
        }
        covered = covered.max(answer.end);
    }
    covered >= range.end
}
