//! Finds a pattern's matches in two passes of table look-ups, with no branch that depends on the
//! text and no backtracking. [`tables`](super::tables) explains the passes.

use fancy_regex::Expr;
use fearless_simd::{Level, dispatch, mask8x64, prelude::*, u8x64};

use super::alphabet::{Alphabet, CLASS_LIMIT, TRAIL, View, look_up_bytes};
use super::junctions::{self, Junctions};
use super::nfa::Nfa;
use super::tables::{Role, Tables};
use super::walk::walk;
use crate::split::behavior::Found;
use crate::split::bounds::{PADDING, STRIDE, masks_of};
use crate::split::simd::classes::{spread, window};

const EDGE: u8 = 1;
const MATCHED: u8 = 2;

pub struct Automaton {
    pub alphabet: Alphabet,
    pub tables: Tables,
    junctions: Vec<Vec<Option<Junctions>>>,
    /// The [`Role`] of each class.
    roles: [u8; CLASS_LIMIT],
}

impl Automaton {
    /// `None` for the patterns that [`Nfa::new`] names, and if the tables would be too large.
    pub fn new(pattern: &Expr) -> Option<Self> {
        let nfa = Nfa::new(pattern)?;
        let alphabet = Alphabet::new(&nfa.sets)?;
        let tables = Tables::new(&nfa, &alphabet)?;
        let mut roles = [0; CLASS_LIMIT];
        roles.iter_mut().zip(tables.roles()).for_each(|(slot, role)| *slot = role as u8);
        roles[usize::from(TRAIL)] = Role::Idle as u8;
        Some(Automaton { junctions: junctions::between_classes(&tables), alphabet, tables, roles })
    }

    pub fn junctions(&self, left: char, right: char) -> Option<Junctions> {
        self.junctions[self.alphabet.class_of(left)][self.alphabet.class_of(right)]
    }

    /// The matches in each stride of `padded`, where a text starts at each bit of `text_starts`.
    pub fn find(&self, padded: &[u8], view: View, text_starts: &[u64]) -> Vec<Found> {
        let length = padded.len() - PADDING;
        // A symbol for each character that the passes read, and later its flags.
        let mut symbols = vec![0; length + STRIDE];
        // Until the end, `matched` has the first bytes of those characters, and `edges` the trails.
        let mut found = vec![Found::default(); text_starts.len()];
        dispatch!(Level::new(), simd => {
            let (mut count, mut may_start) = (0, 0);
            for (stride, in_text) in masks_of(0..length) {
                let classes = self.alphabet.classify(simd, window(padded, stride), view);
                let trail = classes.simd_eq(TRAIL).to_bitmask();
                let roles = look_up_bytes(&self.roles, classes);
                let active = !roles.simd_eq(Role::Idle as u8).to_bitmask();
                may_start |= roles.simd_eq(Role::MayStart as u8).to_bitmask() & in_text;
                let read = with_neighbours(active) & !trail & in_text;
                let starts_text = mask8x64::from_bitmask(simd, text_starts[stride]);
                let all = starts_text.select(classes + classes + 1, classes + classes);
                let room = &mut symbols[count..count + STRIDE];
                all.compress(mask8x64::from_bitmask(simd, read)).store_slice(room);
                count += read.count_ones() as usize;
                found[stride] = Found { edges: trail, matched: read };
            }

            if may_start == 0 {
                return found.fill(Found::default());
            }
            self.replace_by_flags(&mut symbols[..count]);

            let (mut flags, mut matched_before) = (&symbols[..], 0);
            for found in &mut found {
                let Found { edges: trail, matched: read } = *found;
                let here = u8x64::from_slice(simd, &flags[..STRIDE]);
                let here = here.expand(mask8x64::from_bitmask(simd, read));
                flags = &flags[read.count_ones() as usize..];
                let matched = spread(here.simd_ge(MATCHED).to_bitmask(), trail, matched_before);
                *found = Found { edges: (here & EDGE).simd_eq(EDGE).to_bitmask(), matched };
                matched_before = matched;
            }
        });
        found
    }

    /// Runs both passes, and puts [`EDGE`] and [`MATCHED`] in place of each character's symbol.
    #[inline(always)]
    fn replace_by_flags(&self, symbols: &mut [u8]) {
        let tables = &self.tables;
        let mut room = vec![0; 2 * symbols.len()];
        let (outlooks, states) = room.split_at_mut(symbols.len());
        symbols.reverse();
        walk(symbols, outlooks, |symbol, later| tables.step_back(symbol, later));
        outlooks.reverse();
        walk(outlooks, states, |outlook, state| tables.step_forward(outlook, state));
        let first_in_match = tables.first_in_match;
        for (flags, &mut state) in symbols.iter_mut().zip(states) {
            *flags = state as u8 & EDGE | if state >= first_in_match { MATCHED } else { 0 };
        }
    }
}

/// The bytes within four of one in `active` or of the stride's ends. Of a run of idle characters
/// only the first and the last can matter, and no character is longer than that.
#[inline(always)]
fn with_neighbours(active: u64) -> u64 {
    let widened = |bits: u64, by: u32| bits | bits << by | bits >> by;
    widened(widened(active, 1), 3) | 0xf | 0xf << 60
}
