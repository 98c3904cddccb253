//! How files spell tokens, which hold plain bytes in memory.

use std::ops::{Index, Range};

use crate::base::byte_level::{BYTE_CHARS, byte_of};
use crate::model::{Alphabet, Id, Kind, Spec, Vocab};
pub use crate::pipeline::METASPACE;
use crate::pipeline::normalized_content;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spelling {
    /// Each byte as its printable character, such as `Ġ` for a space.
    ByteLevel,
    /// Text with `▁` for each space.
    Metaspace,
    Plain,
}

impl Spelling {
    pub fn of(spec: &Spec) -> Self {
        if spec.alphabet == Alphabet::Bytes {
            Spelling::ByteLevel
        } else if spec.stages.has_metaspace() {
            Spelling::Metaspace
        } else {
            Spelling::Plain
        }
    }

    /// Appends the bytes of the ordinary token `name`. False if no text could become that name.
    #[inline]
    pub fn read(self, name: &str, bytes: &mut Vec<u8>) -> bool {
        match self {
            Spelling::ByteLevel => {
                name.chars().all(|c| byte_of(c).map(|b| bytes.push(b)).is_some())
            }
            Spelling::Metaspace => {
                for (index, part) in name.split(METASPACE).enumerate() {
                    bytes.extend((index > 0).then_some(b' '));
                    bytes.extend_from_slice(part.as_bytes());
                }
                !name.contains(' ')
            }
            Spelling::Plain => {
                bytes.extend_from_slice(name.as_bytes());
                true
            }
        }
    }

    /// The ordinary token that a file calls `name`.
    pub fn find(self, vocab: &Vocab, name: &str) -> Option<Id> {
        let mut bytes = Vec::new();
        self.read(name, &mut bytes).then(|| vocab.find(&bytes))?
    }

    /// What a token that is not ordinary decodes to. Hugging Face reads bytes here too, and so
    /// decodes an added `café` to broken UTF-8; such a token keeps its own text.
    pub fn read_added(self, name: &str) -> Vec<u8> {
        let mut bytes = Vec::new();
        let spelled = self.read(name, &mut bytes);
        if self == Spelling::ByteLevel && !(spelled && str::from_utf8(&bytes).is_ok()) {
            return name.into();
        }
        bytes
    }

    pub fn write(self, bytes: &[u8], kind: Kind) -> String {
        let mut name = String::new();
        self.append(bytes, kind, &mut name);
        name
    }

    fn append(self, bytes: &[u8], kind: Kind, text: &mut String) {
        match (kind, self) {
            (Kind::ByteFallback, _) => text.push_str(&format!("<0x{:02X}>", bytes[0])),
            (Kind::Ordinary, Spelling::ByteLevel) => {
                text.extend(bytes.iter().map(|&byte| BYTE_CHARS[usize::from(byte)]));
            }
            (Kind::Ordinary, Spelling::Metaspace) => {
                text.extend(String::from_utf8_lossy(bytes).chars().map(swap));
            }
            _ => text.push_str(&String::from_utf8_lossy(bytes)),
        }
    }
}

/// Each id's name in a file; empty for a gap.
pub struct Names {
    text: String,
    places: Vec<Range<usize>>,
}

impl Names {
    pub fn set(&mut self, id: Id, name: &str) {
        self.places[id as usize] = self.text.len()..self.text.len() + name.len();
        self.text.push_str(name);
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        self.places.iter().map(|place| &self.text[place.clone()])
    }
}

impl Index<Id> for Names {
    type Output = str;

    fn index(&self, id: Id) -> &str {
        &self.text[self.places[id as usize].clone()]
    }
}

pub fn names(spec: &Spec) -> Names {
    let spelling = Spelling::of(spec);
    let mut names = Names { text: String::new(), places: vec![0..0; spec.vocab.len()] };
    for (id, bytes, kind) in spec.vocab.iter() {
        let start = names.text.len();
        spelling.append(bytes, kind, &mut names.text);
        names.places[id as usize] = start..names.text.len();
    }
    spec.stages.added.iter().for_each(|token| names.set(token.id, &token.content));
    names
}

/// Like [`names`], but an added token that matches normalized text has that text as its name.
pub(crate) fn names_for_decoder(spec: &Spec) -> Names {
    let (mut names, normalizers) = (names(spec), &spec.stages.normalizers);
    let is_turned = spec.stages.normalizes_to_metaspace();
    for token in spec.stages.added.iter().filter(|token| token.normalized) {
        if let Ok(text) = normalized_content(normalizers, &token.content) {
            names.set(token.id, &if is_turned { swapped(&text) } else { text });
        }
    }
    names
}

pub fn is_sentencepiece_style(spec: &Spec) -> bool {
    Spelling::of(spec) == Spelling::Metaspace
}

/// `text` with spaces and `▁` exchanged.
pub fn swapped(text: &str) -> String {
    text.chars().map(swap).collect()
}

fn swap(c: char) -> char {
    match c {
        ' ' => METASPACE,
        METASPACE => ' ',
        c => c,
    }
}

/// The byte of a name like `<0x41>`.
pub fn fallback_byte(name: &str) -> Option<u8> {
    let digits = name.strip_prefix("<0x")?.strip_suffix('>')?;
    u8::from_str_radix(digits, 16).ok().filter(|byte| format!("{byte:02X}") == digits)
}
