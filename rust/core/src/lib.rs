//! The core of pairloom, with no Python in it. A module uses only those listed before it:
//!
//! ```text
//! base → runtime → split → pipeline → model → corpus → formats, train, encode, decode → store
//! ```

pub mod base;
pub mod corpus;
pub mod decode;
pub mod embedding;
pub mod encode;
pub mod error;
pub mod explain;
pub mod formats;
pub mod model;
pub mod pipeline;
pub mod runtime;
pub mod split;
pub mod store;
pub mod train;

pub use base::part::Part;
pub use base::text::Text;
pub use error::{Error, Result};
pub use runtime::Watch;

/// The number of a token.
pub type Id = u32;
