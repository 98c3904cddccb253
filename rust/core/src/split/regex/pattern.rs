//! A pattern that has no grammar here, with the quickest engine that can run it.

use std::ops::Range;
use std::sync::Arc;

use fancy_regex::RegexBuilder;

use super::alphabet::View;
use super::automaton::Automaton;
use super::dialect::{invalid, may_match_nothing, plain_tree};
use super::equivalence::same_words;
use super::junctions::Junctions;
use super::runs::Runs;
use crate::base::bits::ones;
use crate::error::quoted;
use crate::split::behavior::{Behavior, Found};
use crate::split::bounds::{Bounds, PADDING, STRIDE};
use crate::{Error, Result, Watch};

/// Steps back in one search: enough to pass over a long text, too few for an exponential pattern.
const BACKTRACK_LIMIT: usize = 1 << 27;
const SEARCHES_PER_CHECK: usize = 1024;

#[derive(Clone)]
pub struct Pattern(Arc<Engines>);

/// The quickest first; there is at least one. Only an automaton can tell where to cut a text.
struct Engines {
    source: String,
    runs: Option<Runs>,
    automaton: Option<Automaton>,
    /// Also for a pattern that may match nothing: the others do not report each empty match.
    backtracking: Option<fancy_regex::Regex>,
}

impl Pattern {
    /// Compiles a pattern in tiktoken's syntax, unless it could not be saved exactly.
    pub fn new(source: &str) -> Result<Self> {
        let tree = plain_tree(source)?;
        let (runs, automaton) = (Runs::new(&tree), Automaton::new(&tree));
        let backtracking = (automaton.is_none() && runs.is_none() || may_match_nothing(&tree))
            .then(|| RegexBuilder::new(source).backtrack_limit(BACKTRACK_LIMIT).build())
            .transpose()
            .map_err(|error| invalid(source, error))?;
        Ok(Pattern(Arc::new(Engines { source: source.into(), runs, automaton, backtracking })))
    }

    pub fn source(&self) -> &str {
        &self.0.source
    }

    /// Calls `take` with each match, left to right.
    pub fn for_each_match(
        &self,
        text: &str,
        watch: &Watch,
        mut take: impl FnMut(Range<usize>),
    ) -> Result<()> {
        if let Some(regex) = &self.0.backtracking {
            return self.backtrack(regex, text, watch, take);
        }
        let mut whole = Bounds::default();
        whole.reset(text.len());
        let padded = [text.as_bytes(), &[0; PADDING]].concat();
        let mut start = None;
        for (stride, found) in self.find(&padded, View::Utf8, &whole, watch)?.iter().enumerate() {
            for bit in ones(found.edges | whole.masks[stride]) {
                let at = stride * STRIDE + bit;
                start.into_iter().for_each(|start| take(start..at));
                start = (found.matched >> bit & 1 == 1 && at < text.len()).then_some(at);
            }
        }
        Ok(())
    }

    /// Whether a text that is cut between `left` and `right` always has the matches of the whole.
    pub fn never_spans(&self, left: char, right: char) -> bool {
        // An empty match at the cut would be found on both sides.
        self.0.backtracking.is_none()
            && self.junctions(left, right).is_some_and(|junctions| !junctions.may_be_inside_match())
    }

    /// Whether `left` and whether `right` may be in a match where they stand side by side.
    pub fn may_match(&self, left: char, right: char) -> [bool; 2] {
        let sides =
            |junctions: Junctions| [junctions.may_match_left(), junctions.may_match_right()];
        self.junctions(left, right).map_or([true; 2], sides)
    }

    /// What can happen between two characters, if a cut there changes nothing elsewhere.
    pub(in crate::split) fn junctions(&self, left: char, right: char) -> Option<Junctions> {
        self.0.automaton.as_ref()?.junctions(left, right)
    }

    /// Whether two patterns, each with its behavior, are sure to find the same words in any text.
    pub(in crate::split) fn splits_like(
        &self,
        behavior: Behavior,
        other: &Pattern,
        other_behavior: Behavior,
    ) -> bool {
        let automata = self.0.automaton.as_ref().zip(other.0.automaton.as_ref());
        automata.is_some_and(|automata| same_words(automata.into(), [behavior, other_behavior]))
    }

    pub(in crate::split) fn has_view(&self, view: View) -> bool {
        view == View::Utf8 || self.0.runs.is_some() || self.0.automaton.is_some()
    }

    /// The matches in each word of `words`, a stride at a time.
    pub(in crate::split) fn find(
        &self,
        padded: &[u8],
        view: View,
        words: &Bounds,
        watch: &Watch,
    ) -> Result<Vec<Found>> {
        debug_assert!(self.has_view(view));
        let word_starts = &words.masks[..words.masks.len() - 1];
        match &*self.0 {
            Engines { runs: Some(runs), .. } => Ok(runs.find(padded, view, word_starts)),
            Engines { automaton: Some(automaton), .. } => {
                Ok(automaton.find(padded, view, word_starts))
            }
            Engines { backtracking, .. } => {
                let regex = backtracking.as_ref().expect("every pattern has an engine");
                let text =
                    simdutf8::basic::from_utf8(padded).expect("splits are given valid UTF-8");
                let mut found = vec![Found::default(); word_starts.len()];
                for (count, (start, end)) in words.iter().zip(words.iter().skip(1)).enumerate() {
                    check_now_and_then(watch, count)?;
                    self.backtrack(regex, &text[start..end], watch, |matched| {
                        Found::add(&mut found, start + matched.start..start + matched.end);
                    })?;
                }
                Ok(found)
            }
        }
    }

    fn backtrack(
        &self,
        regex: &fancy_regex::Regex,
        text: &str,
        watch: &Watch,
        mut take: impl FnMut(Range<usize>),
    ) -> Result<()> {
        let failure = |error| {
            let source = quoted(self.source().as_bytes());
            Error::Argument(format!("the pattern {source} failed on this text: {error}"))
        };
        for (count, matched) in regex.find_iter(text).enumerate() {
            check_now_and_then(watch, count)?;
            take(matched.map_err(failure)?.range());
        }
        Ok(())
    }
}

fn check_now_and_then(watch: &Watch, searches: usize) -> Result<()> {
    if (searches + 1).is_multiple_of(SEARCHES_PER_CHECK) { watch.check() } else { Ok(()) }
}
