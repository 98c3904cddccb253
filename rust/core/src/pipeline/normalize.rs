//! Rewrites of the text before it is split.

use crate::split::Pattern;

#[derive(Clone)]
pub enum Normalizer {
    Nfc,
    Nfd,
    Nfkc,
    Nfkd,
    /// One character at a time, so a final sigma is no special case.
    Lowercase,
    /// Put before every stretch that is not empty.
    Prepend(String),
    /// A SentencePiece-style model writes spaces as `▁`. Tokens hold real spaces here, so its rule
    /// is this one turned round: from `▁` to a space.
    Replace {
        from: String,
        to: String,
    },
    ReplaceMatches {
        pattern: Pattern,
        to: String,
    },
    Strip {
        left: bool,
        right: bool,
    },
}
