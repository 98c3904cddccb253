//! Encodes the words that no table knows. They wait in lanes, so that many are merged together.

use fearless_simd::Simd;

use super::tables::MergeTables;
use crate::encode::cache::{Cache, Encoded, LONGEST_CACHED};
use crate::encode::waiting::Waiting;
use crate::model::Id;
use crate::model::merging::lanes::{LANES, Lanes, WIDTH};
use crate::model::merging::merge_with_dropout;
use crate::pipeline::Words;
use crate::pipeline::key::Miss;
use crate::{Result, Watch};

/// A page that is being encoded, and where its results go.
pub struct OpenPage<'a> {
    pub tables: &'a MergeTables,
    pub words: &'a Words<'a>,
    pub cache: &'a mut Cache,
    pub encoded: &'a mut [Encoded],
}

#[derive(Default)]
pub struct Merger {
    lanes: Lanes,
    /// The word in each lane.
    waiting: Waiting,
}

impl Merger {
    pub fn clear(&mut self) {
        self.lanes.clear();
        self.waiting.clear();
    }

    /// The word is encoded by the end of the next [`Merger::finish`].
    #[inline(always)]
    pub fn add<S: Simd>(
        &mut self,
        simd: S,
        page: &mut OpenPage,
        miss: Miss,
        watch: &Watch,
    ) -> Result<()> {
        let (tables, words) = (page.tables, page.words);
        let word = words.get(miss.index);
        if let Some(earlier) = self.waiting.earlier(miss, words)
            && !(may_be_fragment(word) && tables.unreached(word).is_some())
        {
            self.waiting.repeats.push((miss.index, earlier));
            return Ok(());
        }
        if word.len() <= WIDTH && self.lanes.push_bytes(&tables.model.symbols, &tables.pairs, word)
        {
            self.waiting.push(miss);
        } else {
            self.add_by_symbols(page, miss, watch)?;
        }
        if self.waiting.misses.len() == LANES {
            self.finish(simd, page);
        }
        Ok(())
    }

    /// For a word that is long, or whose symbols are not just its bytes.
    fn add_by_symbols(&mut self, page: &mut OpenPage, miss: Miss, watch: &Watch) -> Result<()> {
        let (tables, word) = (page.tables, page.words.get(miss.index));
        let mut symbols = Vec::with_capacity(word.len());
        let is_token = || !page.words.is_fragment(miss.index) && tables.unreached(word).is_some();
        if let Err(error) = tables.model.symbols.spell(tables.model.spec(), word, &mut symbols)
            && !is_token()
        {
            return Err(error);
        }
        if symbols.len() <= WIDTH {
            self.lanes.push_symbols(&tables.pairs, &symbols);
            self.waiting.push(miss);
        } else {
            merge_with_dropout(
                &mut symbols,
                |left, right| tables.pairs.merge_of(left, right),
                || false,
                watch,
            )?;
            page.settle(miss, (symbols.iter().copied(), symbols.len()));
        }
        Ok(())
    }

    #[inline(always)]
    pub fn finish<S: Simd>(&mut self, simd: S, page: &mut OpenPage) {
        if self.waiting.misses.is_empty() {
            return;
        }
        simd.vectorize(
            #[inline(always)]
            || {
                self.lanes.merge(simd, &page.tables.pairs);
                for (lane, &miss) in self.waiting.misses.iter().enumerate() {
                    page.settle(miss, self.lanes.symbols(lane));
                }
                self.waiting.finish(page.encoded);
                self.lanes.clear();
            },
        );
    }
}

impl OpenPage<'_> {
    /// Takes what merging made of a word, applies `ignore_merges`, and remembers the outcome.
    #[inline(always)]
    fn settle(&mut self, miss: Miss, (ids, count): (impl Iterator<Item = Id>, usize)) {
        let (word, is_short) = (self.words.get(miss.index), miss.key.is_short());
        let unreached = self.tables.unreached(word);
        let encoded = match unreached {
            Some(token) if !self.words.is_fragment(miss.index) => {
                self.cache.pack([token].into_iter(), 1, is_short)
            }
            _ => self.cache.pack(ids, count, is_short),
        };
        // Such a token is taken as a word but not as a fragment of one, so neither outcome is kept.
        let depends_on_place = unreached.is_some() && may_be_fragment(word);
        if word.len() <= LONGEST_CACHED && !depends_on_place {
            self.cache.insert(miss, word, encoded);
        }
        self.encoded[miss.index] = encoded;
    }
}

/// Under `ignore_merges`, seams lie only between three-byte characters.
#[inline(always)]
fn may_be_fragment(word: &[u8]) -> bool {
    word.len() >= 3 && (word[0] >> 4 == 0xe || word[word.len() - 3] >> 4 == 0xe)
}
