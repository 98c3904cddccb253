//! What the fuzz targets share.

pub mod checks;
pub mod json;
pub mod plain;
pub mod sample;

use std::ops::Range;

use fearless_simd::Level;
use pairloom_core::encode::{Allowed, Encoder, Options};
use pairloom_core::split::{Bounds, PADDING, Split, classify_all};
use pairloom_core::{Text, Watch};

pub fn all_special() -> Options {
    Options::allowing(Allowed::All, true)
}

pub fn ids_of(encoder: &Encoder, text: Text, options: &Options) -> Option<Vec<u32>> {
    encoder.encode_here(text, options, &Watch::default(), <[_]>::to_vec).ok()
}

pub fn pick<T: Clone>(choice: u8, options: &[T]) -> T {
    options[usize::from(choice) % options.len()].clone()
}

/// The words that the core finds in `text`, when that starts at byte `start` of its page.
pub fn words_of(splits: &[Split], text: &str, start: usize, level: Level) -> Vec<Range<usize>> {
    let padded = ["x".repeat(start).as_bytes(), text.as_bytes(), &[0; PADDING]].concat();
    let (mut bounds, mut classes) = (Bounds::default(), Vec::new());
    bounds.reset(start + text.len());
    bounds.set(start);
    classify_all(level, &padded, &mut classes);
    for split in splits {
        split.refine(&padded, &classes, &mut bounds, &Watch::default()).unwrap();
    }
    let edges: Vec<_> = bounds.iter().filter(|&at| at >= start).collect();
    let kept = edges.windows(2).filter(|word| !bounds.is_dropped(word[0]));
    kept.map(|word| word[0] - start..word[1] - start).collect()
}
