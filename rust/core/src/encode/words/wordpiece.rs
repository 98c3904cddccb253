//! WordPiece: the longest token that fits, again and again. `unaffable` is `un`, `##aff`, `##able`.
//!
//! Many words are cut together: the first round finds the first token of each, the next round the
//! second token of those that go on, and so on.

use std::hint::select_unpredictable;

use super::trie::{Cursor, NO_TOKEN, SEPARATOR, Search, Trie, text_of};
use super::unknown::unknown;
use crate::model::{Kind, Spec};
use crate::{Id, Result, Watch};

pub struct WordPiece {
    trie: Trie,
    /// Past the prefix of the tokens that go on with a word, if there is any such token.
    continuing: Option<Cursor>,
    max_symbols: usize,
}

/// A token, and its end counted in symbols.
#[derive(Clone, Copy)]
struct Match {
    end: u32,
    id: Id,
}

/// One thread's room to work in.
#[derive(Default)]
pub struct Rounds {
    search: Search,
    /// Where the words that are not finished go on.
    starts: Vec<u32>,
    /// For each place that a round has reached, the longest token there.
    longest: Vec<Match>,
}

impl Rounds {
    pub fn capacity(&self) -> usize {
        self.longest.capacity()
    }
}

impl WordPiece {
    pub fn new(spec: &Spec, max_symbols: usize) -> Self {
        let tokens = spec.vocab.iter().filter(|&(_, _, kind)| kind == Kind::Ordinary);
        let trie = Trie::new(tokens.map(|(id, token, _)| (id, token)), spec.alphabet);
        WordPiece { continuing: trie.after(&spec.affixes.continuing_prefix), trie, max_symbols }
    }

    /// Calls `take` with the ids of each word in turn, for which it uses `ids`.
    pub fn cut_each<'a>(
        &self,
        spec: &Spec,
        words: impl Iterator<Item = &'a [u8]>,
        (rounds, ids): (&mut Rounds, &mut Vec<Id>),
        watch: &Watch,
        mut take: impl FnMut(&[Id]),
    ) -> Result<()> {
        rounds.search.start(&self.trie, words);
        self.find_longest(rounds, watch)?;
        for word in &rounds.search.words {
            ids.clear();
            let mut at = word.start;
            while at < word.end && rounds.longest[at].id != NO_TOKEN {
                ids.push(rounds.longest[at].id);
                at = rounds.longest[at].end as usize;
            }
            if at < word.end {
                ids.clear();
                unknown(spec, &text_of(&rounds.search.symbols[at..=at]), ids)?;
            }
            take(ids);
        }
        Ok(())
    }

    fn find_longest(
        &self,
        Rounds { search, starts, longest }: &mut Rounds,
        watch: &Watch,
    ) -> Result<()> {
        longest.clear();
        longest.resize(search.symbols.len(), Match { end: 0, id: NO_TOKEN });
        let short_enough = search.words.iter().filter(|word| word.len() <= self.max_symbols);
        starts.clear();
        starts.extend(short_enough.map(|word| word.start as u32));
        let (mut from, mut round) = (Some(Cursor::ROOT), 0u32);
        while let Some(node) = from.filter(|_| !starts.is_empty()) {
            self.trie.walk_all(search, node, starts.iter().copied(), |start, length, id| {
                let (known, found) =
                    (&mut longest[start as usize], Match { end: start + length, id });
                *known = select_unpredictable(id == NO_TOKEN, *known, found);
            });
            starts.retain_mut(|start| {
                let Match { end, id } = longest[*start as usize];
                *start = end;
                (id != NO_TOKEN) & (search.symbols[end as usize] != SEPARATOR)
            });
            (from, round) = (self.continuing, round + 1);
            if round.is_multiple_of(4096) {
                watch.check()?;
            }
        }
        Ok(())
    }
}
