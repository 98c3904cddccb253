//! The small parts of `tokenizer.json`, in versions 1.0 and 2.0, as serde reads and writes them.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::quoted;
use crate::split::Behavior;
use crate::{Error, Id, Result};

/// A stage that a file gives as one step, as a `Sequence` of steps, or as null.
pub trait Step: DeserializeOwned + Serialize {
    const ROLE: &str;
    const LIST_KEY: &str;

    fn read_all(value: &Value) -> Result<Vec<Self>> {
        let name = value["type"].as_str().unwrap_or_default();
        if value.is_null() {
            return Ok(Vec::new());
        }
        if let ("Sequence", Some(steps)) = (name, value[Self::LIST_KEY].as_array()) {
            let nested = steps.iter().map(Self::read_all).collect::<Result<Vec<_>>>()?;
            return Ok(nested.into_iter().flatten().collect());
        }
        let step = format!("the {} {}", quoted(name.as_bytes()), Self::ROLE);
        match Self::deserialize(value) {
            Ok(read) if json!(read)["type"] == "Other" => Err(Error::Unsupported(step)),
            Ok(read) => Ok(vec![read]),
            Err(error) => Err(Error::Malformed(format!("{step} is not valid: {error}"))),
        }
    }

    fn write_all(steps: &[Self]) -> Value {
        match steps {
            [] => Value::Null,
            [only] => json!(only),
            _ => json!({"type": "Sequence", Self::LIST_KEY: steps}),
        }
    }
}

macro_rules! steps {
    ($($step:ty: $role:literal in $key:literal),*) => {$(
        impl Step for $step {
            const ROLE: &str = $role;
            const LIST_KEY: &str = $key;
        }
    )*};
}

steps!(
    NormalizerStep: "normalizer" in "normalizers",
    PieceStep: "piece normalizer" in "normalizers",
    PreTokenizerStep: "pre-tokenizer" in "pretokenizers",
    TemplateStep: "post-processor" in "processors",
    DecoderStep: "decoder" in "decoders"
);

#[derive(Deserialize, Serialize)]
#[serde(tag = "type")]
pub enum NormalizerStep {
    #[serde(rename = "NFC")]
    Nfc,
    #[serde(rename = "NFD")]
    Nfd,
    #[serde(rename = "NFKC")]
    Nfkc,
    #[serde(rename = "NFKD")]
    Nfkd,
    Lowercase,
    StripAccents,
    Nmt,
    ByteLevel,
    BertNormalizer {
        clean_text: bool,
        handle_chinese_chars: bool,
        /// By default, as `lowercase`.
        strip_accents: Option<bool>,
        lowercase: bool,
    },
    Precompiled {
        /// In base64.
        precompiled_charsmap: Option<String>,
        /// Our own addition, which Hugging Face passes over: see `Matching::Longest`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        sentencepiece_symbols: Option<Vec<String>>,
    },
    Prepend {
        prepend: String,
    },
    Replace {
        pattern: Needle,
        content: String,
    },
    Strip {
        strip_left: bool,
        strip_right: bool,
    },
    #[serde(other)]
    Other,
}

/// Version 2.0 gives the part of a pre-tokenizer that rewrites text a stage of its own.
#[derive(Deserialize, Serialize)]
#[serde(tag = "type")]
pub enum PieceStep {
    Metaspace {
        replacement: char,
        prepend: Prepend,
        whitespace_match: String,
    },
    PrefixSpace,
    #[serde(other)]
    Other,
}

#[derive(Deserialize, Serialize)]
#[serde(tag = "type")]
pub enum PreTokenizerStep {
    ByteLevel(ByteLevel),
    Metaspace(Metaspace),
    #[serde(untagged)]
    Cut(SplitStep),
}

/// The pre-tokenizers that only cut or drop text.
#[derive(Deserialize, Serialize)]
#[serde(tag = "type")]
pub enum SplitStep {
    BertPreTokenizer,
    CharDelimiterSplit {
        delimiter: char,
    },
    Digits {
        #[serde(default)]
        individual_digits: bool,
    },
    FixedLength {
        #[serde(default = "default_fixed_length")]
        length: usize,
    },
    Punctuation {
        #[serde(default)]
        behavior: Behavior,
    },
    Split {
        pattern: Needle,
        #[serde(default)]
        behavior: Option<Behavior>,
        #[serde(default)]
        invert: bool,
    },
    UnicodeScripts,
    Whitespace,
    WhitespaceSplit,
    #[serde(other)]
    Other,
}

fn default_fixed_length() -> usize {
    5
}

#[derive(Deserialize, Serialize)]
#[serde(tag = "type")]
pub enum TemplateStep {
    ByteLevel(ByteLevel),
    #[serde(rename = "BertProcessing")]
    Bert {
        cls: (String, Id),
        sep: (String, Id),
    },
    #[serde(rename = "RobertaProcessing")]
    Roberta {
        cls: (String, Id),
        sep: (String, Id),
        #[serde(default)]
        trim_offsets: bool,
        #[serde(default)]
        add_prefix_space: bool,
    },
    #[serde(rename = "TemplateProcessing")]
    Template {
        single: Vec<Value>,
        pair: Vec<Value>,
        #[serde(default)]
        special_tokens: Value,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize, Serialize)]
#[serde(tag = "type")]
pub enum DecoderStep {
    ByteLevel(ByteLevel),
    Metaspace(Metaspace),
    Replace {
        pattern: Needle,
        content: String,
    },
    WordPiece {
        prefix: String,
        cleanup: bool,
    },
    #[serde(rename = "BPEDecoder")]
    EndOfWord {
        suffix: String,
    },
    #[serde(rename = "CTC")]
    Ctc {
        pad_token: String,
        word_delimiter_token: String,
        cleanup: bool,
    },
    ByteFallback,
    Fuse,
    Strip {
        content: char,
        start: usize,
        stop: usize,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize, Serialize)]
#[serde(default)]
pub struct ByteLevel {
    pub add_prefix_space: bool,
    pub trim_offsets: bool,
    pub use_regex: bool,
}

impl Default for ByteLevel {
    fn default() -> Self {
        ByteLevel { add_prefix_space: false, trim_offsets: true, use_regex: true }
    }
}

#[derive(Deserialize, Serialize)]
pub struct Metaspace {
    pub replacement: char,
    pub prepend_scheme: Option<Prepend>,
    /// What older files have in place of `prepend_scheme`.
    #[serde(skip_serializing)]
    pub add_prefix_space: Option<bool>,
    pub split: Option<bool>,
}

impl Metaspace {
    pub fn new(replacement: char, prepend: Prepend, split: bool) -> Self {
        Metaspace {
            replacement,
            prepend_scheme: Some(prepend),
            add_prefix_space: None,
            split: Some(split),
        }
    }

    pub fn prepend(&self) -> Prepend {
        match self.add_prefix_space {
            Some(false) => Prepend::Never,
            _ => self.prepend_scheme.unwrap_or(Prepend::Always),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Prepend {
    Never,
    First,
    Always,
}

#[derive(Deserialize, Serialize)]
pub enum Needle {
    String(String),
    Regex(RegexSource),
}

impl Needle {
    pub fn is(&self, text: &str) -> bool {
        matches!(self, Needle::String(own) if own == text)
    }
}

#[derive(Deserialize, Serialize)]
#[serde(untagged)]
pub enum RegexSource {
    Oniguruma(String),
    Labelled { pattern: String, syntax: Syntax },
}

#[derive(PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Syntax {
    Oniguruma,
    FancyRegex,
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct AddedEntry {
    pub id: Option<u64>,
    pub content: String,
    #[serde(default)]
    pub single_word: bool,
    #[serde(default)]
    pub lstrip: bool,
    #[serde(default)]
    pub rstrip: bool,
    #[serde(default)]
    pub normalized: bool,
    #[serde(default)]
    pub special: bool,
}
