//! Starts a new vocabulary from its alphabet, with the ids that Hugging Face tokenizers would give.

use super::bpe::cells::Cells;
use super::growth::reserved_spellings;
use crate::base::byte_level::BYTE_CHARS;
use crate::error::quoted;
use crate::model::{Alphabet, Id, Kind, Spec};
use crate::{Error, Result, Watch};

/// Adds all bytes to the vocabulary, or the characters of `words`. With byte fallback, nothing.
pub fn add_alphabet<'a>(spec: &mut Spec, words: impl Iterator<Item = &'a [u8]>) -> Result<()> {
    let symbols: Vec<Vec<u8>> = match spec.alphabet {
        Alphabet::Bytes => {
            let mut bytes: Vec<u8> = (0..=255).collect();
            bytes.sort_by_key(|&byte| BYTE_CHARS[usize::from(byte)]);
            bytes.into_iter().map(|byte| vec![byte]).collect()
        }
        Alphabet::Chars { byte_fallback: true } => Vec::new(),
        Alphabet::Chars { byte_fallback: false } => {
            let mut occurs = vec![0; char::MAX as usize + 1];
            for word in words {
                chars(word)?.for_each(|c| occurs[c as usize] = 1);
            }
            let seen = memchr::memchr_iter(1, &occurs).filter_map(|c| char::from_u32(c as u32));
            seen.map(|c| c.to_string().into()).collect()
        }
    };
    let reserved = reserved_spellings(spec);
    for symbol in symbols {
        if spec.vocab.find(&symbol).is_some() {
            continue;
        }
        if spec.alphabet != Alphabet::Bytes && reserved.contains(&symbol) {
            return Err(Error::Argument(format!(
                "{0} cannot be a special token: it is also a character of the counted words. \
                 Choose another, or count the words with special_tokens=[{0}]",
                quoted(&symbol)
            )));
        }
        spec.vocab.push(&symbol, Kind::Ordinary)?;
    }
    Ok(())
}

/// `words` in the symbols that [`add_alphabet`] added for them.
pub fn spell<'a>(
    spec: &Spec,
    words: impl Iterator<Item = (&'a [u8], u64)>,
    watch: &Watch,
) -> Result<Cells> {
    let is_bytes = spec.alphabet == Alphabet::Bytes;
    // By the value of a byte or a character.
    let mut ids: Vec<Id> = vec![0; if is_bytes { 256 } else { char::MAX as usize + 1 }];
    for (id, symbol, _) in spec.vocab.iter().filter(|&(_, _, kind)| kind == Kind::Ordinary) {
        if is_bytes {
            ids[usize::from(symbol[0])] = id;
        } else {
            chars(symbol)?.for_each(|c| ids[c as usize] = id);
        }
    }
    let mut cells = Cells::new(spec.vocab.len());
    for (word, count) in words {
        if is_bytes {
            cells.push_word(word.iter().map(|&byte| ids[usize::from(byte)]), count, watch)?;
        } else {
            cells.push_word(chars(word)?.map(|c| ids[c as usize]), count, watch)?;
        }
    }
    Ok(cells)
}

fn chars(word: &[u8]) -> Result<std::str::Chars<'_>> {
    str::from_utf8(word).map(str::chars).map_err(|_| {
        let word = quoted(word);
        Error::Argument(format!("alphabet=\"chars\" needs UTF-8 text, which {word} is not"))
    })
}
