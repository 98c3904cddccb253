//! Patterns that repeat one class, such as `\s+`, `[0-9]{3}` or BLOOM's ` ?[^…]+`, as bit logic.

use fancy_regex::Expr;
use fearless_simd::{Level, dispatch, prelude::*};
use regex_syntax::hir::ClassUnicode;

use super::alphabet::{Alphabet, Sets, TRAIL, View};
use super::char_set::ranges_of;
use super::nfa::class_source;
use crate::base::bits::ones;
use crate::split::behavior::Found;
use crate::split::bounds::STRIDE;
use crate::split::simd::classes::{spread, window};

const UNLIMITED: usize = usize::MAX;

/// `member{min,max}`, or `prefix?member+` with a prefix of ASCII characters that are no members.
pub struct Runs {
    alphabet: Alphabet,
    member: u8,
    prefix: u8,
    min: usize,
    max: usize,
}

/// The match that a counted repeat is in the middle of.
#[derive(Default)]
struct Pending {
    start: usize,
    count: usize,
}

impl Runs {
    /// `None` if the pattern has another shape. It is in the spelling that `Respelling` writes.
    pub fn new(pattern: &Expr) -> Option<Self> {
        let items = match pattern {
            Expr::Concat(items) => &items[..],
            _ => std::slice::from_ref(pattern),
        };
        let repeats = items.iter().map(repeated_class).collect::<Option<Vec<_>>>()?;
        let ranges = |class: &str| ranges_of(class, false).ok();
        let (sets, min, max) = match &repeats[..] {
            [(prefix, 0, 1), (member, 1, UNLIMITED)] if prefix != member => {
                ([ranges(member)?, ranges(prefix).filter(ClassUnicode::is_ascii)?], 1, UNLIMITED)
            }
            [(member, ..), others @ ..] if others.iter().all(|(other, ..)| other == member) => {
                let min = repeats.iter().map(|(_, min, _)| min).sum();
                let max = repeats.iter().fold(0, |sum, (.., max)| max.saturating_add(sum));
                ([ranges(member)?, ClassUnicode::empty()], min, max)
            }
            _ => return None,
        };
        let alphabet = Alphabet::new(&sets)?;
        // A set that is empty gets a class that no byte has.
        let class_in = |sets: Sets| alphabet.classes.iter().take_while(|&&of| of != sets).count();
        let (member, prefix) = (class_in(0b01) as u8, class_in(0b10) as u8);
        let overlap = alphabet.classes.contains(&0b11);
        (min > 0 && !overlap).then_some(Runs { alphabet, member, prefix, min, max })
    }

    /// The matches in each stride of `padded`, where a text starts at each bit of `text_starts`.
    ///
    /// ```text
    /// ` ?[a-z]+` on  ab, cd  e
    /// members        11..11..1
    /// prefixed       ....1...1
    /// matched        11.111.11
    /// edges          1.11..11.
    /// ```
    pub fn find(&self, padded: &[u8], view: View, text_starts: &[u64]) -> Vec<Found> {
        let mut found = vec![Found::default(); text_starts.len()];
        let (mut members_before, mut prefixes_before, mut pending) = (0, 0, Pending::default());
        let strides = text_starts.iter().enumerate();
        dispatch!(Level::new(), simd => for (stride, &text_starts) in strides {
            let classes = self.alphabet.classify(simd, window(padded, stride), view);
            let firsts = classes.simd_eq(self.member).to_bitmask();
            let members = spread(firsts, classes.simd_eq(TRAIL).to_bitmask(), members_before);
            let after_member = members << 1 | members_before >> 63;
            let edges = (members ^ after_member) | members & text_starts;
            members_before = members;
            match (self.min, self.max) {
                (1, 1) => found[stride] = Found { edges: edges | firsts, matched: members },
                (1, UNLIMITED) => {
                    let prefixes = classes.simd_eq(self.prefix).to_bitmask();
                    let prefixed = firsts & !text_starts & (prefixes << 1 | prefixes_before >> 63);
                    prefixes_before = prefixes;
                    found[stride].edges = edges & !prefixed | prefixed >> 1;
                    found[stride].matched = members | prefixed >> 1;
                    let last = &mut found[stride.saturating_sub(1)];
                    last.edges |= prefixed << 63;
                    last.matched |= prefixed << 63;
                }
                _ => self.count(stride, firsts, edges, after_member, &mut pending, &mut found),
            }
        });
        found
    }

    /// Walks over the members that start at `firsts`, and over the `edges` of their runs.
    #[inline(always)]
    fn count(
        &self,
        stride: usize,
        firsts: u64,
        edges: u64,
        after_member: u64,
        pending: &mut Pending,
        found: &mut [Found],
    ) {
        // ` {2,}` would otherwise stop at every single space.
        let too_short = if self.min > 1 { firsts & edges & edges >> 1 } else { 0 };
        let run_ends = edges & after_member & !(too_short << 1);
        let firsts = firsts & !too_short;
        for bit in ones(firsts | run_ends) {
            let at = stride * STRIDE + bit;
            if edges >> bit & 1 == 1 || pending.count == self.max {
                if pending.count >= self.min {
                    Found::add(found, pending.start..at);
                }
                *pending = Pending { start: at, count: 0 };
            }
            pending.count += (firsts >> bit & 1) as usize;
        }
    }
}

/// The class in `expr` with its least and its greatest count.
fn repeated_class(expr: &Expr) -> Option<(String, usize, usize)> {
    match expr {
        Expr::Repeat { child, lo, hi, greedy: true } => Some((class_source(child)?, *lo, *hi)),
        _ => Some((class_source(expr)?, 1, 1)),
    }
}
