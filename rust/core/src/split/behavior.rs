//! How a pattern's matches, and the gaps between them, become words.

use std::ops::Range;

use super::bounds::{Bounds, STRIDE, masks_of};

/// What a pattern found in one stride.
#[derive(Clone, Copy, Default)]
pub struct Found {
    /// Where a match starts or ends. An empty match is an edge between two gaps.
    pub edges: u64,
    /// The bytes of the matches.
    pub matched: u64,
}

impl Found {
    /// Adds a match to what was found in the strides of a text.
    pub fn add(found: &mut [Found], matched: Range<usize>) {
        for at in [matched.start, matched.end] {
            found[at / STRIDE].edges |= 1 << (at % STRIDE);
        }
        masks_of(matched).for_each(|(stride, bytes)| found[stride].matched |= bytes);
    }
}

/// Under the names that `tokenizer.json` uses. The examples split `a--b` at each `-`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize, serde::Serialize)]
pub enum Behavior {
    /// `a`, `-`, `-`, `b`
    #[default]
    Isolated,
    /// `a-`, `-`, `b`
    MergedWithPrevious,
    /// `a`, `-`, `-b`
    MergedWithNext,
    /// `a`, `--`, `b`
    Contiguous,
    /// `a`, `b`
    Removed,
    /// `-`, `-`. A file says `Removed` with `invert`.
    #[serde(skip)]
    GapsRemoved,
}

impl Behavior {
    pub const ALL: [Behavior; 6] = {
        use Behavior::*;
        [Isolated, MergedWithPrevious, MergedWithNext, Contiguous, Removed, GapsRemoved]
    };

    /// What this behavior does when matches and gaps change roles.
    pub fn inverted(self) -> Behavior {
        match self {
            Behavior::MergedWithPrevious => Behavior::MergedWithNext,
            Behavior::MergedWithNext => Behavior::MergedWithPrevious,
            Behavior::Removed => Behavior::GapsRemoved,
            Behavior::GapsRemoved => Behavior::Removed,
            Behavior::Isolated | Behavior::Contiguous => self,
        }
    }

    pub fn drops_text(self) -> bool {
        matches!(self, Behavior::Removed | Behavior::GapsRemoved)
    }

    /// The edges that end a word. `after_match` has the bytes that follow a matched one.
    #[inline(always)]
    pub(super) fn boundaries(self, Found { edges, matched }: Found, after_match: u64) -> u64 {
        match self {
            Behavior::Isolated | Behavior::Removed | Behavior::GapsRemoved => edges,
            Behavior::MergedWithPrevious => edges & (after_match | !matched),
            Behavior::MergedWithNext => edges & (!after_match | matched),
            Behavior::Contiguous => edges & !(after_match & matched),
        }
    }

    /// The bytes that are in no word.
    #[inline(always)]
    pub(super) fn dropped(self, matched: u64) -> u64 {
        match self {
            Behavior::Removed => matched,
            Behavior::GapsRemoved => !matched,
            _ => 0,
        }
    }

    /// Cuts the words of `bounds` at what was `found` in them.
    pub(super) fn apply(self, found: &[Found], bounds: &mut Bounds) {
        let mut before = 0;
        for (starts, &found) in bounds.masks.iter_mut().zip(found) {
            *starts |= self.boundaries(found, found.matched << 1 | before >> 63);
            before = found.matched;
        }
        if self.drops_text() {
            for (dropped, found) in bounds.dropped_mut().iter_mut().zip(found) {
                *dropped |= self.dropped(found.matched);
            }
        }
    }
}
