//! The core of pairloom, with no Python in it. Data flows one way:
//! `corpus → pipeline (split) → words → (train | encode) → ids`.

pub mod corpus;
pub mod embedding;
pub mod error;
pub mod formats;
pub mod id_text;
pub mod model;
pub mod parallel;
pub mod pipeline;
mod pool;
pub mod split;
mod text;
mod watch;

pub use error::{Error, Result};
pub use text::Text;
pub use watch::Watch;
