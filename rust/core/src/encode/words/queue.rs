//! Encodes the words that no table knows, for the models other than BPE.

use super::lexicon::{CutRoom, Cutter, Lexicon};
use super::unigram::may_follow_a_seam;
use crate::encode::cache::{Cache, Encoded};
use crate::encode::waiting::Waiting;
use crate::pipeline::Words;
use crate::pipeline::key::Miss;
use crate::{Result, Watch};

/// With fewer words, the last steps through a trie have too few loads to overlap.
const WORDS_AT_ONCE: usize = 256;

/// A page that is being encoded, and where its results go.
pub struct QueuedPage<'a> {
    pub lexicon: &'a Lexicon,
    pub words: &'a Words<'a>,
    pub cache: &'a mut Cache,
    pub encoded: &'a mut [Encoded],
}

#[derive(Default)]
pub struct Queue {
    waiting: Waiting,
    /// The fragments of the page whose ids may depend on the rest of their word.
    close_calls: Vec<usize>,
    pub room: CutRoom,
}

impl Queue {
    #[inline]
    pub fn clear(&mut self) {
        self.waiting.clear();
        self.close_calls.clear();
    }

    /// The word is encoded by the end of the next [`Queue::finish`].
    #[inline(always)]
    pub fn add(&mut self, page: &mut QueuedPage, miss: Miss, watch: &Watch) -> Result<()> {
        match self.waiting.earlier(miss, page.words) {
            Some(earlier) => self.waiting.repeats.push((miss.index, earlier)),
            None => self.waiting.push(miss),
        }
        if self.waiting.misses.len() == WORDS_AT_ONCE { self.cut(page, watch) } else { Ok(()) }
    }

    #[inline(never)]
    pub fn finish(&mut self, page: &mut QueuedPage, watch: &Watch) -> Result<()> {
        if !self.waiting.misses.is_empty() {
            self.cut(page, watch)?;
        }
        let QueuedPage { lexicon, words, cache, encoded } = page;
        let Cutter::Unigram(unigram) = &lexicon.cutter else { return Ok(()) };
        self.close_calls.sort_unstable();
        let mut settled = 0;
        for &index in self.close_calls.iter().filter(|&&index| words.starts_at_seam(index)) {
            if index < settled {
                continue;
            }
            let (word, indices) = words.whole_word(index);
            settled = indices.end;
            let fragments = indices.clone().map(|index| words.get(index));
            let room = (&mut self.room.lattice, &mut self.room.ids);
            let mut results = encoded[indices].iter_mut();
            unigram.cut_together(&lexicon.model, (word, fragments), room, watch, |ids| {
                *results.next().expect("each fragment is cut once") = cache.pack_uncached(ids);
            })?;
        }
        Ok(())
    }

    #[inline(never)]
    fn cut(&mut self, page: &mut QueuedPage, watch: &Watch) -> Result<()> {
        let QueuedPage { lexicon, words, cache, encoded } = page;
        let Queue { waiting, close_calls, room } = self;
        let (mut misses, mut undecided) = (waiting.misses.iter(), Vec::new());
        let texts = misses.clone().map(|miss| words.get(miss.index));
        lexicon.cut_each(texts, room, watch, |ids, is_close_call| {
            let &miss = misses.next().expect("each word is cut once");
            let word = words.get(miss.index);
            encoded[miss.index] = if is_close_call && may_follow_a_seam(word) {
                undecided.push(miss.index);
                cache.pack_uncached(ids)
            } else {
                cache.remember(miss, word, ids)
            };
        })?;
        let repeats =
            waiting.repeats.iter().filter(|(_, first)| undecided.binary_search(first).is_ok());
        close_calls.extend(repeats.map(|(index, _)| index).chain(&undecided));
        waiting.finish(encoded);
        Ok(())
    }
}
