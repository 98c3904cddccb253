//! Tokenizer files in and out. Every format becomes a [`Spec`].

mod files;
mod json;
mod spelling;

use std::path::Path;

pub use files::write_atomically;
pub use json::{read as from_json, write as to_json};
pub use spelling::check_special_token;

use crate::Result;
use crate::model::Spec;

pub fn load(path: &Path) -> Result<Spec> {
    json::read(&files::text(&files::read(path)?)?)
}
