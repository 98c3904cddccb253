//! The decoders of `tokenizer.json` that do more than put bytes end to end.
//!
//! Each step takes the tokens one at a time and passes on what it is sure of, so the same code serves
//! a whole row and a stream.

use crate::base::byte_level::byte_of;
use crate::model::DecodingStep;
use crate::model::spelling::fallback_byte;
use crate::{Result, Watch};

/// What WordPiece's `cleanup` does to each token, in this order.
const CLEANUP: [(&str, &str); 11] = [
    (" .", "."),
    (" ?", "?"),
    (" !", "!"),
    (" ,", ","),
    (" ' ", "'"),
    (" n't", "n't"),
    (" 'm", "'m"),
    (" do not", " don't"),
    (" 's", "'s"),
    (" 've", "'ve"),
    (" 're", "'re"),
];

/// What one step remembers of the tokens so far.
#[derive(Clone, Default)]
pub struct State {
    has_started: bool,
    held: Vec<u8>,
}

impl State {
    /// The state after some token, for a step for which [`looks_only_at_start`] holds.
    pub const STARTED: State = State { has_started: true, held: Vec::new() };
}

/// Whether a token's text depends on nothing but whether it is the first.
pub fn looks_only_at_start(step: &DecodingStep) -> bool {
    use DecodingStep::*;
    matches!(step, Spaces | WordPiece { .. } | Metaspace { .. } | Replace { .. } | Strip { .. })
}

/// Takes `token` through `steps`, each with its state, and appends what comes out to `text`.
pub fn push(
    steps: &[DecodingStep],
    states: &mut [State],
    token: &str,
    text: &mut Vec<u8>,
) -> Result<()> {
    let ([step, later @ ..], [state, later_states @ ..]) = (steps, states) else {
        text.extend_from_slice(token.as_bytes());
        return Ok(());
    };
    let is_first = !std::mem::replace(&mut state.has_started, true);
    let cleaned = |token: String, cleanup: bool| {
        let rules = CLEANUP.iter().filter(|_| cleanup);
        rules.fold(
            token,
            |token, (from, to)| if token.contains(from) { token.replace(from, to) } else { token },
        )
    };
    let result = match step {
        DecodingStep::Spaces if is_first => token.into(),
        DecodingStep::Spaces => format!(" {token}"),
        DecodingStep::WordPiece { cleanup, .. } if is_first => cleaned(token.into(), *cleanup),
        DecodingStep::WordPiece { prefix, cleanup } => cleaned(
            token.strip_prefix(prefix).map_or_else(|| format!(" {token}"), Into::into),
            *cleanup,
        ),
        DecodingStep::Metaspace { mark, strips_first } => {
            token.replace(*mark, if is_first && *strips_first { "" } else { " " })
        }
        &DecodingStep::Strip { content, start, stop } => {
            let length = |count: usize| count * content.len_utf8();
            let token =
                &token[length(token.chars().take(start).take_while(|&c| c == content).count())..];
            token[..token.len()
                - length(token.chars().rev().take(stop).take_while(|&c| c == content).count())]
                .into()
        }
        DecodingStep::Replace { pattern, to } => {
            let (mut replaced, mut done) = (String::new(), 0);
            if !token.is_empty() {
                pattern.for_each_match(token, &Watch::default(), |found| {
                    replaced.extend([&token[done..found.start], to]);
                    done = found.end;
                })?;
            }
            replaced + &token[done..]
        }
        DecodingStep::EndOfWord { suffix } => {
            let earlier = std::mem::replace(&mut state.held, token.into());
            if is_first {
                return Ok(());
            }
            String::from_utf8_lossy(&earlier).replace(suffix, " ")
        }
        DecodingStep::Ctc { padding, word_delimiter, cleanup } => {
            let is_repeat =
                std::mem::replace(&mut state.held, token.into()) == token.as_bytes() && !is_first;
            let token = cleaned(token.replace(padding, ""), *cleanup);
            let token = if *cleanup { token.replace(word_delimiter, " ") } else { token };
            if is_repeat || token.is_empty() {
                return Ok(());
            }
            token
        }
        DecodingStep::ByteFallback => {
            if let Some(byte) = fallback_byte(token) {
                state.held.push(byte);
                return Ok(());
            }
            release_bytes(state, later, later_states, text)?;
            token.into()
        }
        DecodingStep::ByteLevel | DecodingStep::Fuse => {
            let bytes: Option<Vec<u8>> = match step {
                DecodingStep::ByteLevel => token.chars().map(byte_of).collect(),
                _ => None,
            };
            // The last step need not wait for the other tokens.
            let output = if later.is_empty() { text } else { &mut state.held };
            output.extend_from_slice(bytes.as_deref().unwrap_or(token.as_bytes()));
            return Ok(());
        }
    };
    push(later, later_states, &result, text)
}

/// Passes on what the steps held back for the end of the row.
pub fn finish(steps: &[DecodingStep], states: &mut [State], text: &mut Vec<u8>) -> Result<()> {
    let ([step, later @ ..], [state, later_states @ ..]) = (steps, states) else { return Ok(()) };
    let held = String::from_utf8_lossy(&state.held);
    match step {
        DecodingStep::EndOfWord { suffix } if state.has_started => {
            push(later, later_states, &held.replace(suffix, ""), text)?
        }
        DecodingStep::ByteLevel | DecodingStep::Fuse => push(later, later_states, &held, text)?,
        DecodingStep::ByteFallback => release_bytes(state, later, later_states, text)?,
        _ => {}
    }
    *state = State::default();
    finish(later, later_states, text)
}

/// A run of fallback bytes is one token if it is UTF-8, and otherwise U+FFFD for each byte.
fn release_bytes(
    state: &mut State,
    later: &[DecodingStep],
    later_states: &mut [State],
    text: &mut Vec<u8>,
) -> Result<()> {
    let bytes = std::mem::take(&mut state.held);
    match str::from_utf8(&bytes) {
        Ok("") => Ok(()),
        Ok(token) => push(later, later_states, token, text),
        Err(_) => bytes.iter().try_for_each(|_| push(later, later_states, "\u{fffd}", text)),
    }
}
