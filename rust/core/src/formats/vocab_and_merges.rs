//! GPT-2's pair of files, `vocab.json` and `merges.txt`.

use super::completion::Completion;
use super::json::{Tables, merge_in};
use crate::model::{Kind, Spec};
use crate::split::{Grammar, Split};
use crate::{Error, Result};

pub fn read(vocab: &str, merges: &str, mut completion: Completion) -> Result<Spec> {
    let mut spec = Spec::default();
    let mut tables = Tables::new(&mut spec, vocab, &[], false)?;
    let lines = merges.lines().map(str::trim_ascii).filter(|line| !line.is_empty());
    let merged = lines.filter_map(|line| merge_in(line).transpose()).try_for_each(|merge| {
        let (left, right) = merge?;
        tables.merge(left, right)
    });
    // The files do not say what their alphabet is, and other kinds of BPE use the same two names.
    let is_plain = |(_, bytes, kind): (_, &[u8], _)| {
        kind != Kind::Ordinary || bytes.len() != 5 || !bytes.ends_with(b"</w>")
    };
    if spec.vocab.find(b" ").is_none() || !spec.vocab.iter().all(is_plain) {
        return Err(Error::Unsupported("a vocab.json that is not byte-level like GPT-2's".into()));
    }
    merged?;
    completion.split.get_or_insert(vec![Split::Grammar(Grammar::Gpt2)]);
    completion.apply(spec)
}
