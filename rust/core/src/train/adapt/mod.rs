//! New tokenizers from an existing one.

mod add;
mod extend;
mod prune;
mod reading;
mod segment;

pub use add::{with_added_tokens, with_special_tokens};
pub use extend::extend;
pub use prune::prune;
pub use reading::{counter, counting_stages, words};
pub use segment::Segmenter;
