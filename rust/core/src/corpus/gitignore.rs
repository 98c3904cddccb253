//! The rules of a `.gitignore` file.

use std::path::Path;

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

pub struct IgnoreRules(Gitignore);

impl IgnoreRules {
    /// The patterns start from `folder`. Lines that are no pattern are passed over, as git does.
    pub fn read(file: &Path, folder: &Path) -> Self {
        let mut rules = GitignoreBuilder::new(folder);
        rules.add(file);
        IgnoreRules(rules.build().unwrap_or_else(|_| Gitignore::empty()))
    }

    /// `None` if no rule speaks of `path`, which leaves it to the folders above.
    pub fn ignores(&self, path: &Path, is_folder: bool) -> Option<bool> {
        match self.0.matched(path, is_folder) {
            Match::None => None,
            found => Some(found.is_ignore()),
        }
    }
}
