//! Small tools that know nothing about tokenizers.

pub mod bits;
pub mod byte_level;
pub mod files;
pub mod part;
pub mod prefetch;
pub mod text;
mod transcode;
