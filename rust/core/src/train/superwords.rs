//! The recipe for tokens that span words (SuperBPE, Liu et al. 2025): train as usual up to a point,
//! then go on under a split that leaves whole sentences and lines of code in one piece.

use crate::model::classic::words;
use crate::split::Grammar;

/// Only numbers are kept apart. The authors' pattern, [`Grammar::SuperBpe`], also parts runs of
/// signs and of spaces. At 32,000 tokens it saves less: by 1 percentage point on prose, 7 on Go and
/// 12 on Python.
pub const SPLIT: Grammar = Grammar::DigitTriples;

/// Longer tokens mostly spell boilerplate that the corpus repeats.
const MOST_WORDS: usize = 4;

/// No token holds `": "`, so that a prompt such as `Answer:` ends where a token ends.
pub fn allows(token: &[u8]) -> bool {
    let text = String::from_utf8_lossy(token);
    words(&text).count() <= MOST_WORDS && !text.contains(": ")
}
