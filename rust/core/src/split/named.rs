//! The splits that have a grammar of their own, and the patterns that they equal.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grammar {
    Gpt2,
    Cl100k,
    Llama3,
    Qwen2,
    O200k,
    Whitespace,
    /// The last of DeepSeek's three splits; `DigitTriples` and `HanAndKana` come before it.
    DeepSeek,
    DigitTriples,
    HanAndKana,
    SingleDigits,
    DigitRuns,
    BeforeEachSpace,
    BeforeSpaceRuns,
}

use Grammar::*;

impl Grammar {
    pub const ALL: [Grammar; 13] = [
        Gpt2,
        Cl100k,
        Llama3,
        Qwen2,
        O200k,
        Whitespace,
        DeepSeek,
        DigitTriples,
        HanAndKana,
        SingleDigits,
        DigitRuns,
        BeforeEachSpace,
        BeforeSpaceRuns,
    ];

    /// The grammars that users can ask for by name.
    pub const NAMED: [(&str, Grammar); 6] = [
        ("o200k", O200k),
        ("cl100k", Cl100k),
        ("llama3", Llama3),
        ("qwen2", Qwen2),
        ("gpt2", Gpt2),
        ("whitespace", Whitespace),
    ];

    /// A pattern whose matches, and the gaps between them, are this grammar's words. It means the
    /// same to tiktoken and to Oniguruma.
    pub fn pattern(self) -> &'static str {
        match self {
            Gpt2 => r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+",
            Cl100k => concat!(
                r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}",
                r"| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s",
            ),
            Llama3 => concat!(
                r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}",
                r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
            ),
            Qwen2 => concat!(
                r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}",
                r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
            ),
            O200k => concat!(
                r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+",
                r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?",
                r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*",
                r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?",
                r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+",
            ),
            Whitespace => r"\s+|\S+",
            DeepSeek => concat!(
                r##"[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+"##,
                r"|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*",
                r"|\s*[\r\n]+|\s+(?!\S)|\s+",
            ),
            DigitTriples => r"\p{N}{1,3}",
            HanAndKana => "[\u{4e00}-\u{9fa5}\u{3040}-\u{309f}\u{30a0}-\u{30ff}]+",
            SingleDigits => r"\p{N}",
            DigitRuns => r"\p{N}+",
            BeforeEachSpace => r" [^ ]*|[^ ]+",
            BeforeSpaceRuns => r" +[^ ]*|[^ ]+",
        }
    }
}
