//! Every grammar, alone and after others, against its regex, on the baseline and best SIMD level.
#![no_main]

use fearless_simd::Level;
use pairloom_core::split::{Grammar, Split};
use pairloom_fuzz::{plain, sample, words_of};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [last, before, start, choices @ ..] = data else { return };
    let pick = |choice: u8| Grammar::ALL.get(usize::from(choice)).copied();
    let grammars: Vec<_> = [*before, last % 32].into_iter().filter_map(pick).collect();
    let splits: Vec<_> = grammars.iter().copied().map(Split::Grammar).collect();
    let text = sample::text(choices);
    let expected = plain::words(&splits, &text);
    for level in [Level::baseline(), Level::new()] {
        let found = words_of(&splits, &text, usize::from(start % 64), level);
        assert_eq!(found, expected, "{grammars:?} {level:?} {text:?}");
    }
});
