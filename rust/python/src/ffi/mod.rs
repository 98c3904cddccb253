//! Everything `unsafe` in the native module.

#[cfg(target_os = "linux")]
mod allocator;
pub mod arrow;
pub mod decode_rows;
pub mod empty;
pub mod ints;
pub mod lists;
pub mod many_lists;
pub mod text;
