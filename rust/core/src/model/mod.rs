//! The immutable tokenizer, validated once.

mod spec;
pub mod stand_ins;
mod vocab;

pub use spec::{Alphabet, Merge, PairItem, Spec, Template, Unknown};
pub use vocab::{ID_LIMIT, Id, Kind, Vocab};

use crate::Result;

pub struct Model {
    spec: Spec,
}

impl Model {
    pub fn new(spec: Spec) -> Result<Self> {
        Ok(Model { spec })
    }

    pub fn spec(&self) -> &Spec {
        &self.spec
    }
}
