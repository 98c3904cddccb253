//! Proves from an automaton's tables where a text can be cut without changing any match.

use super::tables::Tables;
use crate::split::behavior::{Behavior, Found};

/// What can happen between two characters, in whichever text. There is a bit for each combination
/// of the three facts below.
#[derive(Clone, Copy, Default)]
pub struct Junctions(u64);

/// The combinations in which a match starts or ends there.
const EDGE: u64 = 0b1010_1010;
const LEFT_MATCHED: u64 = 0b1100_1100;
const RIGHT_MATCHED: u64 = 0b1111_0000;

impl Junctions {
    fn only(is_edge: bool, left_matched: bool, right_matched: bool) -> Self {
        let cases = |fact: u64, holds: bool| if holds { fact } else { !fact & 0xff };
        let sides = cases(LEFT_MATCHED, left_matched) & cases(RIGHT_MATCHED, right_matched);
        Junctions(cases(EDGE, is_edge) & sides)
    }

    pub fn all_end_a_word(self, behavior: Behavior) -> bool {
        let found = Found { edges: EDGE, matched: RIGHT_MATCHED };
        self.0 & !behavior.boundaries(found, LEFT_MATCHED) == 0
    }

    pub fn may_be_inside_match(self) -> bool {
        self.0 & LEFT_MATCHED & !EDGE != 0
    }

    pub fn may_match_left(self) -> bool {
        self.0 & LEFT_MATCHED != 0
    }

    pub fn may_match_right(self) -> bool {
        self.0 & RIGHT_MATCHED != 0
    }
}

/// By the classes of the left and the right character, what can happen between them, or `None` if
/// a cut there may change more than that place.
///
/// The left side stays as it is if its last character has the same outlook as at the end of a text.
/// The right side does if its first character leads to the same state as at the start of one.
pub fn between_classes(tables: &Tables) -> Vec<Vec<Option<Junctions>>> {
    let by_class: Vec<&[u16]> = tables.backward.rows().step_by(2).collect();
    let states_at: Vec<Vec<u16>> = tables.forward.rows().step_by(2).map(distinct).collect();
    let is_matched = |state: u16| state >= tables.first_in_match;

    let between = |left_outlooks: &[u16], right_outlooks: &[u16]| {
        let mut junctions = Junctions::default();
        for &right_outlook in right_outlooks {
            let left_outlook = left_outlooks[usize::from(right_outlook)];
            if left_outlook != left_outlooks[0] {
                return None;
            }
            for &left in &states_at[usize::from(left_outlook / 2)] {
                let right = tables.step_forward(right_outlook, left);
                if right / 2 != tables.step_forward(right_outlook | 1, 0) / 2 {
                    return None;
                }
                junctions.0 |=
                    Junctions::only(right % 2 == 1, is_matched(left), is_matched(right)).0;
            }
        }
        Some(junctions)
    };
    let outlooks_of: Vec<Vec<u16>> = by_class.iter().map(|row| distinct(row)).collect();
    let row = |left: &&[u16]| outlooks_of.iter().map(|right| between(left, right)).collect();
    by_class.iter().map(row).collect()
}

fn distinct(states: &[u16]) -> Vec<u16> {
    let mut states = states.to_vec();
    // Most repeats are neighbours, which leaves little to sort.
    states.dedup();
    states.sort_unstable();
    states.dedup();
    states
}
