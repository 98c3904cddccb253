//! Stored word counts read back as they were written, and whatever is read can be trained on.
//! An input is a file without its first line and its checksum, which no fuzzer would guess.
#![no_main]

use std::collections::BTreeMap;

use pairloom_core::encode::each::encode_each;
use pairloom_core::model::{Alphabet, Merge, Model};
use pairloom_core::train::adapt::Segmenter;
use pairloom_core::train::count::{Settings, WordCounts, file};
use pairloom_core::train::{Design, Limits, Roles};
use pairloom_core::{Result, Text, Watch};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (watch, mut bytes) = (Watch::default(), [file::MAGIC, data].concat());
    let mut crc = flate2::Crc::new();
    crc.update(&bytes);
    bytes.extend(crc.sum().to_le_bytes());
    let Ok((settings, counts)) = file::read(&bytes, &watch) else { return };
    let (same_settings, again) = file::read(&file::write(&settings, &counts), &watch).unwrap();
    assert_eq!(settings, same_settings);
    assert_eq!(BTreeMap::from_iter(counts.iter()), BTreeMap::from_iter(again.iter()));

    // Setting up a trainer takes as long as reading a thousand inputs.
    if data.len() % 32 == 31 {
        assert_eq!(merges(&settings, &counts).ok(), merges(&settings, &again).ok());
    }
});

fn merges(settings: &Settings, counts: &WordCounts) -> Result<Vec<Merge>> {
    let (watch, limits) = (Watch::default(), Limits { min_frequency: 1, max_token_length: None });
    let design = Design::new(settings, Alphabet::Bytes, &Roles::default(), 300, 0.0, limits)?;
    let words: Vec<_> = counts.iter().map(|(word, count)| (Text::Bytes(word), count)).collect();
    let mut counter = design.counter(1.0)?;
    counter.add_repeated(&words, &watch)?;
    let spec =
        design.train(vec![(counter, 1.0)], Segmenter { encode_each, threads: None }, &watch)?;
    Ok(Model::new(spec).unwrap().spec().merges.clone())
}
