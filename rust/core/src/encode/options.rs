//! What a caller can choose for one call.

use crate::model::Id;
use crate::pipeline::Span;
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub struct Options {
    pub allowed_special: Allowed,
    /// Whether the model's template applies.
    pub add_special_tokens: bool,
    /// Each document keeps at most this many ids, those of the template among them.
    pub max_length: Option<usize>,
    pub dropout: Option<Dropout>,
}

impl Default for Options {
    fn default() -> Self {
        Options::plain(true)
    }
}

impl Options {
    pub const fn plain(add_special_tokens: bool) -> Self {
        Options::allowing(Allowed::None, add_special_tokens)
    }

    pub const fn allowing(allowed_special: Allowed, add_special_tokens: bool) -> Self {
        Options { allowed_special, add_special_tokens, max_length: None, dropout: None }
    }

    /// How many ids `max_length` leaves beside this many of the template.
    #[inline]
    pub(super) fn room_beside(&self, template_length: usize) -> Result<Option<usize>> {
        match self.max_length {
            Some(max_length) if max_length < template_length => Err(Error::Argument(format!(
                "a length of {max_length} has no room for the template's {template_length} tokens"
            ))),
            max_length => Ok(max_length.map(|max_length| max_length - template_length)),
        }
    }
}

/// The special tokens whose spelling in a text is that token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Allowed {
    None,
    All,
    /// In ascending order.
    Only(Vec<Id>),
    /// All of them, but no added token of any kind where it overlaps one of these spans. Only a call
    /// that traces its text can tell.
    AllOutside(Vec<Span>),
}

#[derive(Clone, Copy, Debug)]
pub struct Dropout {
    pub probability: f64,
    pub seed: u64,
}

impl Dropout {
    /// Each row has numbers of its own, so that no result depends on the threads.
    pub(super) fn rng(self, row: u64) -> fastrand::Rng {
        let mut mixer = fastrand::Rng::with_seed(self.seed);
        fastrand::Rng::with_seed(
            mixer.u64(..) ^ fastrand::Rng::with_seed(row).u64(..).rotate_left(32),
        )
    }
}
