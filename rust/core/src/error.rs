//! Every way a call can fail. Messages are written for the user and name the cause.

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{path}: {source}")]
    Io { path: PathBuf, source: io::Error },
    /// An argument that makes no sense, alone or beside the others.
    #[error("{0}")]
    Argument(String),
    /// A tokenizer, corpus or stored file that contradicts itself or its format.
    #[error("{0}")]
    Malformed(String),
    /// Something well-formed that pairloom cannot honour exactly.
    #[error("{0} is not supported")]
    Unsupported(String),
    #[error("{what} is past the limit of {limit}")]
    PastLimit { what: String, limit: u64 },
    #[error("the vocabulary cannot spell {0} and has no unknown token")]
    Unspellable(String),
    #[error("id {id} at position {position} is not in the vocabulary")]
    UnknownId { id: String, position: usize },
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// For `map_err`: names the file that an I/O error is about.
    pub fn io(path: &Path) -> impl Fn(io::Error) -> Error + '_ {
        |source| Error::Io { path: path.to_owned(), source }
    }

    pub fn past_limit(what: impl Into<String>, limit: usize) -> Error {
        Error::PastLimit { what: what.into(), limit: limit as u64 }
    }
}

/// Bytes as they appear in a message: quoted, escaped and of bounded length.
pub fn quoted(bytes: &[u8]) -> String {
    const SHOWN: usize = 60;
    // A character that was cut in two would look like broken UTF-8.
    let rest_of_char = bytes.iter().skip(SHOWN).take(3).take_while(|&byte| byte & 0xc0 == 0x80);
    let end = bytes.len().min(SHOWN) + rest_of_char.count();
    let mut text = String::from("\"");
    for chunk in bytes[..end].utf8_chunks() {
        text.extend(chunk.valid().escape_debug());
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text + if bytes.len() > end { "\"..." } else { "\"" }
}

#[test]
fn a_quotation_ends_between_characters() {
    let shown = format!("a{}", "字".repeat(20));
    assert_eq!(quoted(shown.as_bytes()), format!("\"{shown}\""));
    assert_eq!(quoted(format!("{shown}字").as_bytes()), format!("\"{shown}\"..."));
}
