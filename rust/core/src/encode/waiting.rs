//! The new words of a page, which wait so that a model can cut many of them together.

use super::cache::Encoded;
use crate::pipeline::Words;
use crate::pipeline::key::Miss;

const RECENT_SLOTS: usize = 1024;

pub struct Waiting {
    /// At most 256.
    pub misses: Vec<Miss>,
    /// Finds a word among `misses`. What it names is checked, so it is never cleared.
    place_of_slot: [u8; RECENT_SLOTS],
    /// The index of each word that came again while it waited, and that of its first occurrence.
    pub repeats: Vec<(usize, usize)>,
}

impl Default for Waiting {
    fn default() -> Self {
        Waiting { misses: Vec::new(), place_of_slot: [0; RECENT_SLOTS], repeats: Vec::new() }
    }
}

impl Waiting {
    #[inline]
    pub fn clear(&mut self) {
        self.misses.clear();
        self.repeats.clear();
    }

    /// The index of the same word, if that is waiting already.
    #[inline(always)]
    pub fn earlier(&self, miss: Miss, words: &Words) -> Option<usize> {
        let place = self.place_of_slot[miss.hash as usize % RECENT_SLOTS];
        let earlier = self.misses.get(usize::from(place))?;
        let is_same = earlier.key == miss.key
            && (miss.key.is_short() || words.get(earlier.index) == words.get(miss.index));
        is_same.then_some(earlier.index)
    }

    #[inline(always)]
    pub fn push(&mut self, miss: Miss) {
        self.place_of_slot[miss.hash as usize % RECENT_SLOTS] = self.misses.len() as u8;
        self.misses.push(miss);
    }

    /// Once `misses` are encoded: gives their repeats the same ids, and starts afresh.
    #[inline(always)]
    pub fn finish(&mut self, encoded: &mut [Encoded]) {
        self.repeats.iter().for_each(|&(index, earlier)| encoded[index] = encoded[earlier]);
        self.clear();
    }
}
