//! The best path through the tokens of a word, for Unigram.
//!
//! Going from left to right, each place remembers the best path that ends there (Viterbi). That takes
//! time in proportion to the length of the word times that of the longest token. In plain terms:
//!
//! ```text
//! for start in places: for token in the tokens that start there:
//!     best[start + token.length] = max(itself, best[start] + token.score)
//! ```

use std::hint::select_unpredictable;
use std::ops::Range;

use super::trie::{Cursor, NO_TOKEN, SEPARATOR, Search, Trie};
use crate::base::prefetch::prefetch;
use crate::model::{ID_LIMIT, UNIGRAM_TOKEN_LIMIT};
use crate::{Id, Result, Watch};

/// How many places are searched together: their walks and matches fit the first-level cache.
const WINDOW: usize = 512;
/// Most matches have up to this many symbols. Each length is tried at each place, which costs less
/// than a branch on whether there is such a token.
const SHORT: usize = 4;
/// Past this distance from zero, SentencePiece starts its sums afresh to keep their precision.
const SINGLE_PRECISION_RESET: f64 = 100_000.0;

pub struct Scores {
    /// For each id plus one. The first, which [`NO_TOKEN`] leads to, is minus infinity.
    pub of_tokens: Vec<f64>,
    pub of_unknown: f64,
    /// Whether they are added up as SentencePiece does it.
    pub are_single: bool,
    /// Two paths that differ by no more than this are a close call.
    pub margin: f64,
}

/// A token or an unknown symbol, and how many symbols it has.
#[derive(Clone, Copy)]
struct Edge(u32);

impl Edge {
    const LENGTHS: u32 = UNIGRAM_TOKEN_LIMIT as u32;
    const UNKNOWN: Edge = Edge(0);

    #[inline(always)]
    fn new(id: Id, length: u32) -> Self {
        const { assert!(ID_LIMIT * UNIGRAM_TOKEN_LIMIT <= u32::MAX as usize) };
        Edge(id.wrapping_add(1) * Edge::LENGTHS + (length - 1))
    }

    fn id(self) -> Id {
        (self.0 / Edge::LENGTHS).wrapping_sub(1)
    }

    fn length(self) -> usize {
        (self.0 % Edge::LENGTHS) as usize + 1
    }
}

/// The best path so far to some place.
#[derive(Clone, Copy)]
struct Arrival {
    score: f64,
    last: Edge,
}

impl Arrival {
    /// Scores that add up to minus infinity leave a place like this, and its symbol unknown.
    const UNREACHED: Arrival = Arrival { score: f64::NEG_INFINITY, last: Edge::UNKNOWN };

    /// Of two paths with the same score the one offered first stays: its last token is longer.
    /// Returns by how much the two differ.
    #[inline(always)]
    fn offer(&mut self, score: f64, last: Edge) -> f64 {
        let difference = (score - self.score).abs();
        self.last = select_unpredictable(score > self.score, last, self.last);
        self.score = if score > self.score { score } else { self.score };
        difference
    }
}

/// The tokens that start at one place.
#[derive(Clone, Copy)]
struct Departures {
    /// By their length, or [`NO_TOKEN`].
    short: [Id; SHORT],
    /// Where in [`Lattice::long`] the list of the others begins, or zero.
    long: u32,
}

/// One thread's room to work in. Many words lie end to end, so that each loop is a long one.
#[derive(Default)]
pub struct Lattice {
    pub search: Search,
    /// One before each symbol, and [`SHORT`] more.
    arrivals: Vec<Arrival>,
    /// For each place of the window.
    departures: Vec<Departures>,
    /// Linked lists of long tokens: each with the place of the next, or zero.
    long: Vec<(Edge, u32)>,
    /// The places, in order, from which a token made a close call.
    close_calls: Vec<usize>,
}

impl Lattice {
    pub fn capacity(&self) -> usize {
        self.arrivals.capacity().max(self.long.capacity())
    }

    /// Lays `words` end to end in `self.search`, and finds the best path through each.
    pub fn solve<'a>(
        &mut self,
        trie: &Trie,
        scores: &Scores,
        words: impl Iterator<Item = &'a [u8]>,
        watch: &Watch,
    ) -> Result<()> {
        let Lattice { search, arrivals, close_calls, .. } = self;
        search.start(trie, words);
        close_calls.clear();
        arrivals.clear();
        arrivals.resize(search.symbols.len() + SHORT, Arrival::UNREACHED);
        search.words.iter().for_each(|word| arrivals[word.start].score = 0.0);
        let places = search.words.last().map_or(0, |word| word.end);
        for first in (0..places).step_by(WINDOW) {
            let starts = first..places.min(first + WINDOW);
            self.find_departures(trie, scores, starts.clone());
            if scores.are_single {
                self.follow::<true>(scores, starts);
            } else {
                self.follow::<false>(scores, starts);
            }
            if first % (64 * WINDOW) == 63 * WINDOW {
                watch.check()?;
            }
        }
        Ok(())
    }

    /// The start and the id of the last token on the best path to `end`. An unknown symbol has
    /// [`NO_TOKEN`].
    #[inline(always)]
    pub fn token_before(&self, end: usize) -> (usize, Id) {
        let last = self.arrivals[end].last;
        (end - last.length(), last.id())
    }

    pub fn has_close_call(&self, word: &Range<usize>) -> bool {
        let next = self.close_calls.partition_point(|&place| place < word.start);
        self.close_calls.get(next).is_some_and(|place| word.contains(place))
    }

    #[inline(never)]
    fn find_departures(&mut self, trie: &Trie, scores: &Scores, starts: Range<usize>) {
        let Lattice { search, departures, long, .. } = self;
        departures.clear();
        departures.resize(WINDOW, Departures { short: [NO_TOKEN; SHORT], long: 0 });
        let (departures, mut next_long) = (&mut departures[..WINDOW], 1);
        debug_assert!(starts.start.is_multiple_of(WINDOW) && starts.len() <= WINDOW);
        let starts = starts.start as u32..starts.end as u32;
        trie.walk_all(search, Cursor::ROOT, starts, |start, length, id| {
            prefetch(&scores.of_tokens, id.wrapping_add(1) as usize);
            let from_here = &mut departures[start as usize % WINDOW];
            if let Some(short) = from_here.short.get_mut(length as usize - 1) {
                return *short = id;
            }
            if long.len() <= next_long as usize {
                long.resize(2 * next_long as usize, (Edge::UNKNOWN, 0));
            }
            // The entry is always written, and only kept if it holds a token.
            long[next_long as usize] = (Edge::new(id, length), from_here.long);
            from_here.long = select_unpredictable(id == NO_TOKEN, from_here.long, next_long);
            next_long += u32::from(id != NO_TOKEN);
        });
    }

    /// Extends the best path to each of `starts` by every token that starts there.
    #[inline(never)]
    fn follow<const IS_SINGLE: bool>(&mut self, scores: &Scores, starts: Range<usize>) {
        let Lattice { search, arrivals, departures, long, close_calls } = self;
        let (symbols, arrivals) = (&search.symbols[..], &mut arrivals[..]);
        let round = |score: f64| if IS_SINGLE { f64::from(score as f32) } else { score };
        let (of_tokens, margin) = (&scores.of_tokens[..], scores.margin);
        let score_of = |id: Id| &of_tokens[id.wrapping_add(1) as usize];
        // The arrivals from `start` on, which stay in registers while short tokens can end there.
        let mut open = *arrivals[starts.start..].first_chunk::<SHORT>().expect("there are spares");
        for (start, from_here) in starts.clone().zip(&*departures) {
            if IS_SINGLE && open[0].score.abs() > SINGLE_PRECISION_RESET {
                open = start_sums_afresh(open, &symbols[start..], &mut arrivals[start..]);
            }
            let so_far = open[0].score;
            arrivals[start] = open[0];
            open = [open[1], open[2], open[3], arrivals[start + SHORT]];

            // No path leads from one word into the next.
            let is_unknown = (from_here.short[0] == NO_TOKEN) & (symbols[start] != SEPARATOR);
            let mut is_close = false;
            for (length, (&id, arrival)) in (1..).zip(from_here.short.iter().zip(&mut open)) {
                let score = select_unpredictable(
                    length == 1 && is_unknown,
                    &scores.of_unknown,
                    score_of(id),
                );
                is_close |=
                    arrival.offer(round(so_far + round(*score)), Edge::new(id, length)) <= margin;
            }
            let mut link = from_here.long;
            while link != 0 {
                let edge;
                (edge, link) = long[link as usize];
                let score = round(so_far + round(*score_of(edge.id())));
                is_close |= arrivals[start + edge.length()].offer(score, edge) <= margin;
            }
            if is_close && !IS_SINGLE {
                close_calls.push(start);
            }
        }
        arrivals[starts.end..][..SHORT].copy_from_slice(&open);
    }
}

/// Takes the score of the first of `arrivals` from all that a token can have reached in its word.
/// `open` stands for the first few, and so does the result.
#[cold]
fn start_sums_afresh(
    open: [Arrival; SHORT],
    symbols: &[u32],
    arrivals: &mut [Arrival],
) -> [Arrival; SHORT] {
    arrivals[..SHORT].copy_from_slice(&open);
    let rest = symbols.iter().take(UNIGRAM_TOKEN_LIMIT).take_while(|&&symbol| symbol != SEPARATOR);
    for arrival in &mut arrivals[..=rest.count()] {
        arrival.score = f64::from((arrival.score - open[0].score) as f32);
    }
    std::array::from_fn(|at| arrivals[at])
}
