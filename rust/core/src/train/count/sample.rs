//! A sample of bounded size, taken evenly from text that passes once and whose length is unknown.
//!
//! The text is divided into windows of equal length. Window `n` draws the fraction of `n` times the
//! golden ratio, and the windows with the lowest draws are kept. Those lie evenly among all so far,
//! and depend on the text alone, not on how it was cut into blocks.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::{Part, Text};

/// For all corpora of one vocabulary. With 32 MiB, superwords save 0.4 percentage points less.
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
                self.ends.push(self.text.len());
            }
        }
    }

    /// Those that end in this excerpt.
    fn documents(&self) -> impl Iterator<Item = &[u8]> {
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        starts.zip(&self.ends).map(|(start, &end)| &self.text[start..end])
    }
}

/// One kept stretch of the corpus.
struct Window {
    number: u64,
    /// Where its text is in [`Sample::text`].
    range: Range<usize>,
    /// Where documents end in that.
    ends: Vec<usize>,
}

pub struct Sample {
    most_windows: usize,
    /// A new window takes the place of the one that it drives out.
    text: Vec<u8>,
    /// By their draws.
    windows: BTreeMap<u64, Window>,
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
        let (text, windows, repeated) = Default::default();
        Sample { most_windows, text, windows, passed: 0, repeated }
    }

    pub fn capacity(&self) -> usize {
        self.most_windows * WINDOW_BYTES
    }

    /// `excerpt` is the next of the corpus.
    pub fn add(&mut self, excerpt: &Excerpt) {
        for document in excerpt.documents() {
            self.add_text(document);
            if let Some(last_byte) = self.passed.checked_sub(1)
                && let Some(window) = self.windows.get_mut(&draw(window_of(last_byte)))
                && window.ends.last() != Some(&window.range.end)
            {
                window.ends.push(window.range.end);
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
                self.offer_window(number);
            }
            let (inside, rest) = text.split_at(text.len().min(WINDOW_BYTES - used));
            if let Some(Window { range, .. }) = self.windows.get_mut(&draw(number)) {
                self.text[range.end..][..inside.len()].copy_from_slice(inside);
                range.end += inside.len();
            }
            (self.passed, text) = (self.passed + inside.len() as u64, rest);
        }
    }

    fn offer_window(&mut self, number: u64) {
        let start = if self.windows.len() < self.most_windows {
            self.text.resize(self.text.len() + WINDOW_BYTES, 0);
            self.text.len() - WINDOW_BYTES
        } else {
            match self.windows.last_entry() {
                Some(highest) if *highest.key() > draw(number) => highest.remove().range.start,
                _ => return,
            }
        };
        self.windows.insert(draw(number), Window { number, range: start..start, ends: Vec::new() });
    }

    /// A document goes on from one window into the next if they are neighbours both in the corpus
    /// and in the sample, as all are until the sample is full. Else it is cut at a whole character.
    pub fn documents(&self) -> Vec<&[u8]> {
        let mut windows: Vec<_> = self.windows.values().collect();
        windows.sort_unstable_by_key(|window| window.range.start);
        let is_inside_char = |byte: &u8| (0x80..0xc0).contains(byte);
        let mut documents = Vec::new();
        for run in windows.chunk_by(|before, after| before.number + 1 == after.number) {
            let (first, last) = (run[0], run[run.len() - 1]);
            let mut start = first.range.start;
            if first.number > 0 {
                start +=
                    self.text[first.range.clone()].iter().take_while(|b| is_inside_char(b)).count();
            }
            for &end in run.iter().flat_map(|window| &window.ends) {
                documents.push(&self.text[start.min(end)..end]);
                start = start.max(end);
            }
            let open = &self.text[start..last.range.end];
            let last_char = open.iter().rposition(|byte| !is_inside_char(byte));
            documents.push(&open[..last_char.unwrap_or(0)]);
        }
        documents.retain(|document| !document.is_empty());
        documents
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
        sample.documents().into_iter().map(|text| str::from_utf8(text).unwrap().into()).collect()
    }

    #[test]
    fn a_text_that_fits_is_kept_whole() {
        let text = "织布 loom ".repeat(20_000);
        assert_eq!(sampled(&text, text.len(), 1000), [text]);
    }

    #[test]
    fn no_sampled_document_joins_two() {
        let mut sample = Sample::with_capacity(20 * WINDOW_BYTES);
        for number in 0..200 {
            let text = vec![number % 128; 1 + 997 * usize::from(number % 50)];
            sample.add(&Excerpt { ends: vec![text.len()], text });
        }
        let documents = sample.documents();
        assert!(documents.concat().len() > 19 * WINDOW_BYTES);
        assert!(documents.iter().all(|text| text.iter().all(|&byte| byte == text[0])));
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
