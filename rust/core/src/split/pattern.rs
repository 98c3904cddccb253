//! Patterns that have no grammar here, run by a regex engine.

use std::ops::Range;
use std::sync::Arc;

use crate::{Error, Result};

#[derive(Clone)]
pub struct Pattern {
    regex: Arc<fancy_regex::Regex>,
}

impl Pattern {
    /// Compiles a pattern in tiktoken's syntax.
    pub fn new(source: &str) -> Result<Self> {
        let regex = fancy_regex::Regex::new(source).map_err(|error| {
            Error::Argument(format!("the pattern {source:?} is not valid: {error}"))
        })?;
        Ok(Pattern { regex: Arc::new(regex) })
    }

    pub fn source(&self) -> &str {
        self.regex.as_str()
    }

    /// Calls `found` with each match, left to right.
    pub fn for_each_match(&self, text: &str, mut found: impl FnMut(Range<usize>)) -> Result<()> {
        for matched in self.regex.find_iter(text) {
            let failure =
                |error| Error::Argument(format!("the pattern {:?} failed: {error}", self.source()));
            found(matched.map_err(failure)?.range());
        }
        Ok(())
    }
}
