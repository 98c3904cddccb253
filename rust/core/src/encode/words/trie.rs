//! Finds the tokens that start at a place in a word, one symbol a step.
//!
//! The nodes lie in one hash table, placed by a hash of their whole path. One walk down the trie is a
//! chain of memory loads that ends at a branch nobody can predict, so many walks go in step.

use std::hash::BuildHasher;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::Id;
use crate::base::bits::ones;
use crate::base::prefetch::prefetch;
use crate::base::text::first_char;
use crate::model::Alphabet;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
struct Node {
    /// The parent's place plus two, [`ROOT`], or zero in an empty place.
    parent: u32,
    symbol: u32,
    /// The token that ends here plus one, or zero; and [`DISPLACED`].
    token: u32,
    /// Bit `symbol % 32` for each child, which ends most walks without another load.
    children: u32,
}

const ROOT: u32 = 1;
/// Some node that has this place as its home lies further on. Without it, a search ends here.
const DISPLACED: u32 = 1 << 31;
/// A symbol's number is its code point, or this plus its value for a byte.
const FIRST_BYTE: u32 = char::MAX as u32 + 1;
/// A symbol that no token has.
pub const SEPARATOR: u32 = u32::MAX;
pub const NO_TOKEN: Id = Id::MAX;

pub struct Trie {
    nodes: Vec<Node>,
    alphabet: Alphabet,
    /// Random, so that no file can be made to fill one run of places.
    multiplier: u64,
}

/// A node that a walk has reached.
#[derive(Clone, Copy)]
pub struct Cursor {
    hash: u64,
    as_parent: u32,
}

/// A walk that is about to look for the child with `symbol`.
#[derive(Clone, Copy)]
struct Walk {
    hash: u64,
    /// The child's first place at the start of the step, and its right one at the end.
    place: u32,
    parent: u32,
    symbol: u32,
    start: u32,
}

/// One thread's room for searching many words at once.
#[derive(Default)]
pub struct Search {
    /// Each word is followed by a [`SEPARATOR`].
    pub symbols: Vec<u32>,
    /// The place of each word among the symbols.
    pub words: Vec<Range<usize>>,
    walks: Vec<Walk>,
}

impl Cursor {
    pub const ROOT: Cursor = Cursor { hash: 1, as_parent: ROOT };
}

impl Trie {
    /// Of two tokens with the same bytes, the later counts.
    pub fn new<'a>(
        tokens: impl Iterator<Item = (Id, &'a [u8])> + Clone,
        alphabet: Alphabet,
    ) -> Self {
        let multiplier = foldhash::quality::RandomState::default().hash_one(0) | 1;
        let mut trie = Trie { nodes: Vec::new(), alphabet, multiplier };
        let symbols: usize = tokens.clone().map(|(_, token)| trie.symbols_in(token)).sum();
        trie.nodes = bytemuck::zeroed_vec(symbols + symbols / 4 + 1);
        let mut ahead = tokens.clone().skip(8);
        for (id, token) in tokens {
            ahead.next().inspect(|(_, later)| trie.request(later));
            trie.insert(id, token);
        }
        trie
    }

    fn request(&self, token: &[u8]) {
        self.symbols(token).fold(Cursor::ROOT.hash, |hash, symbol| {
            let (hash, home) = home_of(hash, symbol, self.multiplier, self.nodes.len());
            prefetch(&self.nodes, home);
            hash
        });
    }

    fn insert(&mut self, id: Id, token: &[u8]) {
        let (mut cursor, mut parent) = (Cursor::ROOT, None::<usize>);
        for symbol in self.symbols(token) {
            if let Some(parent) = parent {
                self.nodes[parent].children |= 1 << (symbol % 32);
            }
            let (hash, home) = home_of(cursor.hash, symbol, self.multiplier, self.nodes.len());
            let place = self.probe(home, cursor.as_parent, symbol);
            self.nodes[home].token |= if place == home { 0 } else { DISPLACED };
            (self.nodes[place].parent, self.nodes[place].symbol) = (cursor.as_parent, symbol);
            (cursor, parent) = (Cursor { hash, as_parent: place as u32 + 2 }, Some(place));
        }
        if let Some(last) = parent {
            self.nodes[last].token = self.nodes[last].token & DISPLACED | (id + 1);
        }
    }

    /// The number of each symbol of `text`.
    #[inline(always)]
    fn symbols<'a>(&self, text: &'a [u8]) -> impl Iterator<Item = u32> + use<'a> {
        let (has_chars, mut at) = (self.alphabet != Alphabet::Bytes, 0);
        std::iter::from_fn(move || {
            let byte = *text.get(at)?;
            let (symbol, length) = match first_char(&text[at..]).filter(|_| has_chars) {
                Some(c) => (u32::from(c), c.len_utf8()),
                None => (FIRST_BYTE + u32::from(byte), 1),
            };
            at += length;
            Some(symbol)
        })
    }

    /// The place of a child, or the empty one where it would go, searching from its home.
    #[inline(always)]
    fn probe(&self, mut place: usize, parent: u32, symbol: u32) -> usize {
        loop {
            let node = &self.nodes[place];
            if (node.parent == 0) | ((node.parent == parent) & (node.symbol == symbol)) {
                return place;
            }
            place = if place + 1 == self.nodes.len() { 0 } else { place + 1 };
        }
    }

    /// Where `text` leads from the root, if the trie has it.
    pub fn after(&self, text: &[u8]) -> Option<Cursor> {
        self.symbols(text).try_fold(Cursor::ROOT, |cursor, symbol| {
            let (hash, home) = home_of(cursor.hash, symbol, self.multiplier, self.nodes.len());
            let place = self.probe(home, cursor.as_parent, symbol);
            (self.nodes[place].parent != 0).then_some(Cursor { hash, as_parent: place as u32 + 2 })
        })
    }

    /// Follows the symbols at each of `starts` down `from` a node, until the trie has no such child.
    /// For each step it calls `visit` with the start, the number of symbols so far, and the token that
    /// they spell or [`NO_TOKEN`].
    ///
    /// All walks take their first step, then those that are left their second, and so on. No branch
    /// here but the rare one depends on the text, and `visit` should have none either.
    #[inline(always)]
    pub fn walk_all(
        &self,
        Search { symbols, walks, .. }: &mut Search,
        from: Cursor,
        starts: impl Iterator<Item = u32>,
        mut visit: impl FnMut(u32, u32, Id),
    ) {
        let (nodes, symbols, multiplier) = (&self.nodes[..], &symbols[..], self.multiplier);
        let set_off = |start: u32, parent: Cursor, symbol| {
            let (hash, home) = home_of(parent.hash, symbol, multiplier, nodes.len());
            prefetch(nodes, home);
            Walk { hash, place: home as u32, parent: parent.as_parent, symbol, start }
        };
        walks.clear();
        walks.extend(starts.map(|start| set_off(start, from, symbols[start as usize])));
        let (mut walks, mut length) = (&mut walks[..], 0);
        while !walks.is_empty() {
            length += 1;
            let mut kept = 0;
            for first in (0..walks.len()).step_by(64) {
                // One bit for each walk of the group. Moving a walk in this loop would make each
                // later load wait to learn where it went.
                let (group, mut goes_on) = (first..walks.len().min(first + 64), 0);
                for walk in walks[group].iter_mut().rev() {
                    let Walk { parent, symbol, start, .. } = *walk;
                    let difference = |node: &Node| (node.parent ^ parent) | (node.symbol ^ symbol);
                    let mut node = &nodes[walk.place as usize];
                    if difference(node).min(node.token & DISPLACED) != 0 {
                        walk.place = self.probe(walk.place as usize, parent, symbol) as u32;
                        node = &nodes[walk.place as usize];
                    }
                    let is_found = u32::from(difference(node) == 0);
                    let token = node.token & !DISPLACED & is_found.wrapping_neg();
                    walk.symbol = symbols[(start + length) as usize];
                    goes_on =
                        2 * goes_on + u64::from(node.children >> (walk.symbol % 32) & is_found);
                    visit(start, length, token.wrapping_sub(1));
                }
                for at in ones(goes_on) {
                    let Walk { hash, place, symbol, start, .. } = walks[first + at];
                    walks[kept] = set_off(start, Cursor { hash, as_parent: place + 2 }, symbol);
                    kept += 1;
                }
            }
            walks = &mut walks[..kept];
        }
    }

    pub fn symbols_in(&self, text: &[u8]) -> usize {
        self.symbols(text).count()
    }
}

/// The hash of a child, and the first of `places` where it can be.
#[inline(always)]
fn home_of(parent_hash: u64, symbol: u32, multiplier: u64, places: usize) -> (u64, usize) {
    let hash = (parent_hash.rotate_left(29) ^ u64::from(symbol)).wrapping_mul(multiplier);
    (hash, ((u128::from(hash) * places as u128) >> 64) as usize)
}

impl Search {
    /// Lays `words` end to end.
    pub fn start<'a>(&mut self, trie: &Trie, words: impl Iterator<Item = &'a [u8]>) {
        self.symbols.clear();
        self.words.clear();
        for word in words {
            let start = self.symbols.len();
            if trie.alphabet != Alphabet::Bytes && word.is_ascii() {
                self.symbols.extend(word.iter().map(|&byte| u32::from(byte)));
            } else {
                self.symbols.extend(trie.symbols(word));
            }
            self.words.push(start..self.symbols.len());
            self.symbols.push(SEPARATOR);
        }
        // A walk that fails at the last separator still looks at the symbol after it.
        self.symbols.push(SEPARATOR);
    }
}

/// The text that has these symbols.
pub fn text_of(symbols: &[u32]) -> Vec<u8> {
    let mut text = Vec::new();
    for &symbol in symbols {
        match char::from_u32(symbol) {
            Some(c) => text.extend(c.encode_utf8(&mut [0; 4]).bytes()),
            None => text.push((symbol - FIRST_BYTE) as u8),
        }
    }
    text
}
