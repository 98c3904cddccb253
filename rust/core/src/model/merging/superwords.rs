//! What the merges alone tell about a vocabulary: where its words may be cut, and whether its later
//! tokens span several words, as SuperBPE's do.

use crate::base::text::last_char;
use crate::model::{Alphabet, Kind, Merge, Model, Spec, Unknown};

/// Tokens that span words have begun where this many merges among [`STRETCH`] in a row join a word
/// to the space after it. Plain vocabularies have a stray one at most, such as Gemma's `> </`.
const CROSSINGS: usize = 4;
const STRETCH: usize = 256;

impl Spec {
    /// How many merges come before tokens begin to span words; `None` if they never do.
    pub fn merges_within_words(&self) -> Option<usize> {
        // A space alone leads to no next word. Classic BPE ends each word with one.
        let crosses = |merge: &Merge| {
            matches!(self.vocab[merge.right], [b' ', _, ..])
                && !last_char(&self.vocab[merge.left]).is_some_and(char::is_whitespace)
        };
        let crossings: Vec<usize> =
            (0..self.merges.len()).filter(|&rank| crosses(&self.merges[rank])).collect();
        let is_dense = |ranks: &&[usize]| ranks[CROSSINGS - 1] - ranks[0] < STRETCH;
        crossings.windows(CROSSINGS).find(is_dense).map(|ranks| ranks[0])
    }

    /// The tokenizer as it was after its first `count` merges, with all its ids.
    pub fn with_first_merges(&self, count: usize) -> Spec {
        let mut spec = self.clone();
        spec.ignore_merges &= count >= spec.merges.len();
        spec.merges.truncate(count);
        spec
    }

    /// Whether every merge joins the bytes that stand in the text, and no stand-in for them.
    pub fn has_ordinary_merges(&self) -> bool {
        let is_ordinary = |id| self.vocab.kind(id) == Some(Kind::Ordinary);
        let ids = |merge: &Merge| [merge.left, merge.right, merge.result];
        self.affixes.is_empty()
            && (self.alphabet == Alphabet::Bytes
                || self.merges.iter().flat_map(ids).all(is_ordinary))
    }
}

impl Model {
    /// Whether the two sides of any seam merge as they would apart. They do if nothing but a merge
    /// of ordinary tokens makes one symbol depend on its neighbour.
    pub fn merges_stop_at_seams(&self) -> bool {
        let spec = self.spec();
        let unknown_stands_alone = match spec.unknown {
            Unknown::Error => true,
            Unknown::Token { id, fuse } => {
                !fuse && !spec.merges.iter().any(|merge| merge.left == id || merge.right == id)
            }
            Unknown::Skip => false,
        };
        (self.symbols.spell_everything || unknown_stands_alone) && spec.has_ordinary_merges()
    }
}
