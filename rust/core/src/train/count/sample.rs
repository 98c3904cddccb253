//! A sample of bounded size, taken evenly from text that passes once and whose length is unknown.
//!
//! The text is divided into windows of equal length. Window `n` draws the fraction of `n` times the
//! golden ratio, and the windows with the lowest draws are kept. Those lie evenly among all so far,
//! and depend on the text alone, not on how it was cut into blocks.

use std::collections::BTreeMap;

use crate::{Part, Text};

/// For all corpora of one vocabulary. At 32 MiB, superwords save 0.4 points less.
const MOST_BYTES: usize = 128 << 20;
const WINDOW_BYTES: usize = 32 << 10;

/// Text, and where documents end in it.
#[derive(Default)]
pub struct Excerpt {
    text: Vec<u8>,
    ends: Vec<usize>,
}

impl Excerpt {
    pub fn set(&mut self, parts: &[Part]) {
        self.text.clear();
        self.ends.clear();
        let mut buffer = Vec::new();
        for part in parts {
            self.text.extend_from_slice(part.text.to_utf8(&mut buffer));
            if part.closes {
                self.end_document();
            }
        }
    }

    /// Those that end in this excerpt.
    pub fn documents(&self) -> impl Iterator<Item = &[u8]> {
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        starts.zip(&self.ends).map(|(start, &end)| &self.text[start..end])
    }

    fn end_document(&mut self) {
        if self.ends.last() != Some(&self.text.len()) {
            self.ends.push(self.text.len());
        }
    }
}

pub struct Sample {
    most_windows: usize,
    /// By their draws, each with its number.
    windows: BTreeMap<u64, (u64, Excerpt)>,
    /// How many bytes have passed.
    passed: u64,
    /// Texts that came with a count. They were in memory anyway, so all are kept.
    repeated: Vec<(Vec<u8>, u64)>,
}

impl Sample {
    /// For a corpus that has this share of the influence on a vocabulary.
    pub fn with_share(share: f64) -> Self {
        Sample::with_capacity((MOST_BYTES as f64 * share) as usize)
    }

    fn with_capacity(bytes: usize) -> Self {
        let most_windows = bytes.div_ceil(WINDOW_BYTES).max(1);
        Sample { most_windows, windows: BTreeMap::new(), passed: 0, repeated: Vec::new() }
    }

    pub fn capacity(&self) -> usize {
        self.most_windows * WINDOW_BYTES
    }

    /// `excerpt` is the next of the corpus.
    pub fn add(&mut self, excerpt: &Excerpt) {
        for document in excerpt.documents() {
            self.add_text(document);
            if let Some(last_byte) = self.passed.checked_sub(1)
                && let Some((_, window)) = self.windows.get_mut(&draw(window_of(last_byte)))
            {
                window.end_document();
            }
        }
        self.add_text(&excerpt.text[excerpt.ends.last().copied().unwrap_or(0)..]);
    }

    pub fn add_repeated(&mut self, text: Text, count: u64) {
        self.repeated.push((text.to_utf8(&mut Vec::new()).to_vec(), count));
    }

    pub fn repeated(&self) -> impl Iterator<Item = (Text<'_>, u64)> {
        self.repeated.iter().map(|(text, count)| (Text::Bytes(text), *count))
    }

    fn add_text(&mut self, mut text: &[u8]) {
        while !text.is_empty() {
            let (number, used) = (window_of(self.passed), self.passed as usize % WINDOW_BYTES);
            if used == 0 {
                self.windows.insert(draw(number), (number, Excerpt::default()));
                if self.windows.len() > self.most_windows {
                    self.windows.pop_last();
                }
            }
            let (inside, rest) = text.split_at(text.len().min(WINDOW_BYTES - used));
            if let Some((_, window)) = self.windows.get_mut(&draw(number)) {
                window.text.reserve_exact(WINDOW_BYTES - used);
                window.text.extend_from_slice(inside);
            }
            (self.passed, text) = (self.passed + inside.len() as u64, rest);
        }
    }

    /// The windows in order. A gap between two ends a document, at a whole character.
    pub fn take_text(&mut self) -> Excerpt {
        let mut windows: Vec<_> = std::mem::take(&mut self.windows).into_values().collect();
        windows.sort_unstable_by_key(|&(number, _)| number);
        let text = Vec::with_capacity(windows.iter().map(|(_, window)| window.text.len()).sum());
        let (mut all, mut next) = (Excerpt { text, ends: Vec::new() }, 0);
        let is_inside_char = |byte: &&u8| (0x80..0xc0).contains(*byte);
        let end_at_gap = |all: &mut Excerpt| {
            let last = all.text[all.ends.last().copied().unwrap_or(0)..].iter().rev();
            let last_char = (last.clone().take_while(is_inside_char).count() + 1).min(last.len());
            all.text.truncate(all.text.len() - last_char);
            all.end_document();
        };
        for (number, Excerpt { text, ends }) in windows {
            let mut skipped = 0;
            if number != next {
                end_at_gap(&mut all);
                skipped = text.iter().take_while(is_inside_char).count();
            }
            all.ends.extend(ends.iter().map(|end| all.text.len() + end.saturating_sub(skipped)));
            all.text.extend_from_slice(&text[skipped..]);
            next = number + 1;
        }
        end_at_gap(&mut all);
        all
    }
}

fn window_of(position: u64) -> u64 {
    position / WINDOW_BYTES as u64
}

/// The fraction of `number` times the golden ratio, in 64 bits.
fn draw(number: u64) -> u64 {
    number.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The documents of a sample of one long text, which arrives `step` bytes at a time.
    fn sampled(text: &str, capacity: usize, step: usize) -> Vec<String> {
        let mut sample = Sample::with_capacity(capacity);
        for block in text.as_bytes().chunks(step) {
            sample.add(&Excerpt { text: block.to_vec(), ends: Vec::new() });
        }
        sample.add(&Excerpt { text: Vec::new(), ends: vec![0] });
        sample.take_text().documents().map(|text| str::from_utf8(text).unwrap().into()).collect()
    }

    #[test]
    fn a_text_that_fits_is_kept_whole() {
        let text = "织布 loom ".repeat(20_000);
        assert_eq!(sampled(&text, text.len(), 1000), [text]);
    }

    #[test]
    fn a_larger_text_is_sampled_evenly_however_it_arrives() {
        let letters = ['一', '二', '三', '四', '五'];
        let text: String = letters.iter().map(|c| c.to_string().repeat(1 << 20)).collect();
        let capacity = 100 * WINDOW_BYTES;
        let documents = sampled(&text, capacity, 70_001);
        assert_eq!(documents, sampled(&text, capacity, 999));
        let sample = documents.concat();
        assert!((capacity * 99 / 100..=capacity).contains(&sample.len()));
        for letter in letters {
            let share = (3 * sample.matches(letter).count()) as f64 / capacity as f64;
            assert!((0.18..0.22).contains(&share), "{letter} has {share}");
        }
    }
}
