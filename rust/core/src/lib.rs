//! The core of pairloom, with no Python in it. Data flows one way:
//! `corpus → pipeline (split) → words → (train | encode) → ids`.

pub mod adapt;
pub mod corpus;
pub mod decode;
pub mod embedding;
pub mod encode;
pub mod error;
pub mod formats;
pub mod id_text;
mod key;
pub mod model;
pub mod parallel;
pub mod pipeline;
mod pool;
mod prefetch;
pub mod split;
pub mod store;
mod text;
pub mod train;
mod transcode;
pub mod usage;
mod watch;

pub use error::{Error, Result};
pub use text::Text;
pub use watch::Watch;

/// The number of a token.
pub type Id = u32;
