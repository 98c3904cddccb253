//! Finds added tokens in a text: the leftmost first, and there the longest.

use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::{AhoCorasick, Anchored, Input, Match, MatchKind, StartKind, packed};

use super::stages::AddedToken;
use crate::Id;
use crate::base::text::{first_char, last_char, leading, trailing};
use crate::{Error, Result};

/// Each false start can cost as many steps as the longest token has bytes.
const LONGEST_FOUND_BY_START: usize = 64;

#[derive(Default)]
pub struct Matcher {
    /// `None` if there is no token.
    automaton: Option<AhoCorasick>,
    /// Finds the first two bytes of a token, where the first alone says too little.
    starts: Option<packed::Searcher>,
    tokens: Vec<AddedToken>,
    /// The file has `▁` where this text has a space, so `lstrip` and `rstrip` stop there.
    spaces_are_marks: bool,
    /// For each byte, the bytes after it that a cut must not part it from.
    bound_to: Vec<[bool; 256]>,
}

impl Matcher {
    pub fn new(tokens: Vec<AddedToken>, spaces_are_marks: bool) -> Result<Self> {
        if tokens.is_empty() {
            return Ok(Matcher::default());
        }
        let mut bound_to = vec![[false; 256]; 256];
        for token in &tokens {
            let bytes = token.content.as_bytes();
            for pair in bytes.windows(2) {
                bound_to[usize::from(pair[0])][usize::from(pair[1])] = true;
            }
            // What follows a token starts a new stretch, and its neighbours may decide a match.
            bound_to[usize::from(bytes[bytes.len() - 1])] = [true; 256];
            if token.single_word {
                bound_to.iter_mut().for_each(|row| row[usize::from(bytes[0])] = true);
            }
        }
        let starts = searcher_for_starts(&tokens);
        let automaton = AhoCorasick::builder()
            .start_kind(if starts.is_some() { StartKind::Anchored } else { StartKind::Unanchored })
            .match_kind(MatchKind::LeftmostLongest)
            .build(tokens.iter().map(|token| &token.content))
            .map_err(|error| {
                Error::Malformed(format!("the added tokens cannot be matched: {error}"))
            })?;
        Ok(Matcher { automaton: Some(automaton), starts, tokens, spaces_are_marks, bound_to })
    }

    #[inline]
    fn find(&self, text: &[u8], mut from: usize) -> Option<Match> {
        let automaton = self.automaton.as_ref()?;
        let Some(starts) = &self.starts else {
            return automaton.find(Input::new(text).range(from..));
        };
        loop {
            let start = starts.find_in(text, (from..text.len()).into())?.start();
            let found = automaton.find(Input::new(text).range(start..).anchored(Anchored::Yes));
            if found.is_some() {
                return found;
            }
            from = start + 1;
        }
    }

    /// Calls `take` with each stretch of `text` that is not empty, and the id if it is a token.
    /// A match for which `is_plain` holds stays text.
    #[inline]
    pub fn split(
        &self,
        text: &[u8],
        is_plain: impl Fn(Range<usize>) -> bool,
        mut take: impl FnMut(Range<usize>, Option<Id>) -> Result<()>,
    ) -> Result<()> {
        let mut done = 0;
        let is_stripped = |c: char| c.is_whitespace() && !(self.spaces_are_marks && c == ' ');
        let mut from = 0;
        while let Some(found) = self.find(text, from) {
            if is_plain(found.range()) {
                // A token that counts may start inside this one.
                from = found.start() + 1;
                continue;
            }
            from = found.end();
            let (token, Range { mut start, mut end }) =
                (&self.tokens[found.pattern()], found.range());
            let is_word = |c: Option<char>| c.is_some_and(regex_syntax::is_word_character);
            if token.single_word
                && (is_word(last_char(&text[..start])) || is_word(first_char(&text[end..])))
            {
                continue;
            }
            // Whitespace that the token before took along may hold a match itself, so spans can overlap.
            end = end.max(done);
            if token.lstrip {
                start = start.max(done);
                start -= trailing(&text[done..start], is_stripped);
            }
            if token.rstrip {
                end += leading(&text[end..], is_stripped);
            }
            if done < start {
                take(done..start, None)?;
            }
            take(start..end, Some(token.id))?;
            done = end;
        }
        if done < text.len() { take(done..text.len(), None) } else { Ok(()) }
    }

    /// Whether a cut between these characters leaves every match as it is.
    pub fn allows_cut(&self, left: char, right: char) -> bool {
        let (left, right) = bytes_at_cut(left, right);
        self.bound_to.get(usize::from(left)).is_none_or(|row| !row[usize::from(right)])
    }
}

/// The automaton's own search stops at each first byte of a token. Where that is a space, as in
/// NeoX's runs of spaces, that would be a third of the time of encoding.
fn searcher_for_starts(tokens: &[AddedToken]) -> Option<packed::Searcher> {
    if tokens.iter().any(|token| token.content.len() > LONGEST_FOUND_BY_START) {
        return None;
    }
    let starts = tokens.iter().map(|token| token.content.as_bytes().get(..2));
    let starts: BTreeSet<&[u8]> = starts.collect::<Option<_>>()?;
    starts.iter().any(|start| start[0] == b' ').then(|| packed::Searcher::new(starts))?
}

/// The last byte of `left` and the first byte of `right`.
pub(super) fn bytes_at_cut(left: char, right: char) -> (u8, u8) {
    let last = left.encode_utf8(&mut [0; 4]).as_bytes()[left.len_utf8() - 1];
    (last, right.encode_utf8(&mut [0; 4]).as_bytes()[0])
}
