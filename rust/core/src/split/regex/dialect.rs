//! tiktoken and `tokenizer.json` read the same pattern differently: `{1,3}+`, `^`, `$`, `\w` and
//! more. Either dialect is parsed here and written in a spelling that means the same in both.

use fancy_regex::internal::{FLAG_MULTI, FLAG_ONIGURUMA_MODE, FLAG_UNICODE};
use fancy_regex::{Assertion, Expr, LookAround};

use super::backreference;
use super::char_set::{self, CharSet, Dialect, Refusal};
use super::oniguruma::translate;
use crate::error::quoted;
use crate::{Error, Result};

const PATTERN_LIMIT: usize = 1 << 20;
const WRITTEN_LIMIT: usize = 4 << 20;
/// The highest count that Oniguruma reads in `{n,m}`.
const REPEAT_LIMIT: usize = 100_000;

/// How a pattern is read and written again.
#[derive(Clone, Copy, Default)]
pub struct Respelling {
    pub from: Dialect,
    /// Exchanges two characters wherever the pattern could match one of them.
    pub swap: Option<(char, char)>,
}

impl Respelling {
    pub fn apply(self, source: &str) -> Result<String> {
        let mut tree = self.parse(source)?;
        backreference::spell_out(&mut tree, self.from);
        // Engines differ in what `\G` means after an empty match, and inside other constructs.
        let may_follow_match = !may_match_nothing(&tree);
        let (mut written, mut length) = (Vec::new(), 0);
        for alternative in alternatives(&tree) {
            let text = match after_last_match(alternative) {
                Some(rest) if may_follow_match => {
                    self.write(&rest).map(|text| format!(r"\G{text}"))
                }
                _ => self.write(alternative),
            };
            let text = text.map_err(|what| refusal(what, source))?;
            length += text.len();
            check_length(length).map_err(|what| refusal(what, source))?;
            written.push(text);
        }
        Ok(written.join("|"))
    }

    fn parse(self, source: &str) -> Result<Expr> {
        if source.len() > PATTERN_LIMIT {
            return Err(Error::past_limit("the length of a pattern", PATTERN_LIMIT));
        }
        let tree = match self.from {
            Dialect::Tiktoken => Expr::parse_tree_with_flags(source, FLAG_UNICODE),
            Dialect::Oniguruma => {
                let translated = translate(source).map_err(|what| refusal(what, source))?;
                let flags = FLAG_UNICODE | FLAG_MULTI | FLAG_ONIGURUMA_MODE;
                Expr::parse_tree_with_flags(&translated, flags)
            }
        };
        Ok(tree.map_err(|error| invalid(source, error))?.expr)
    }

    fn write(self, expr: &Expr) -> Refusal<String> {
        let text = match expr {
            Expr::Empty => String::new(),
            Expr::Any { newline: true, .. } => self.class(r"[\s\S]", false)?,
            Expr::Any { crlf: false, .. } => self.class(r"[^\n]", false)?,
            Expr::Delegate { inner, casei } => self.class(inner, *casei)?,
            Expr::Literal { val, casei } => {
                let each = val.chars().map(|c| self.class(&char_set::escaped(c), *casei));
                each.collect::<Refusal<_>>()?
            }
            Expr::Assertion(assertion) => self.assertion(*assertion)?,
            Expr::Concat(items) => {
                self.check_folding(items)?;
                let grouped = |item| self.grouped_unless(!is_choice(item), item);
                items.iter().map(grouped).collect::<Refusal<_>>()?
            }
            Expr::Alt(items) => {
                items.iter().map(|item| self.write(item)).collect::<Refusal<Vec<_>>>()?.join("|")
            }
            Expr::Group(inner) => self.write(inner)?,
            Expr::AtomicGroup(inner) => format!("(?>{})", self.write(inner)?),
            Expr::LookAround(inner, LookAround::LookBehind | LookAround::LookBehindNeg)
                if looks_around(inner) =>
            {
                return Err("an anchor or a look-around inside a look-behind".into());
            }
            Expr::LookAround(inner, kind) => {
                let opening = match kind {
                    LookAround::LookAhead => "(?=",
                    LookAround::LookAheadNeg => "(?!",
                    LookAround::LookBehind => "(?<=",
                    LookAround::LookBehindNeg => "(?<!",
                };
                format!("{opening}{})", self.write(inner)?)
            }
            Expr::Repeat { child, lo, hi, greedy } => {
                let count = match (*lo, *hi) {
                    (0, 1) => "?".into(),
                    (0, usize::MAX) => "*".into(),
                    (1, usize::MAX) => "+".into(),
                    (lo, hi) if lo > REPEAT_LIMIT || hi > REPEAT_LIMIT && hi != usize::MAX => {
                        return Err(format!("a repeat count above {REPEAT_LIMIT}"));
                    }
                    (lo, usize::MAX) => format!("{{{lo},}}"),
                    (lo, hi) if lo == hi => format!("{{{lo}}}"),
                    (lo, hi) if lo < hi => format!("{{{lo},{hi}}}"),
                    _ => return Err("a repeat whose minimum is above its maximum".into()),
                };
                let lazy = if *greedy || lo == hi { "" } else { "?" };
                if may_be_bare_anchor(child) {
                    // Oniguruma repeats this in a capturing group only.
                    format!("({}){count}{lazy}", self.write(child)?)
                } else {
                    self.grouped_unless(is_one_character(child), child)? + &count + lazy
                }
            }
            _ => return Err("a back-reference, condition or other rare construct".into()),
        };
        check_length(text.len()).map(|()| text)
    }

    fn grouped_unless(self, bare: bool, expr: &Expr) -> Refusal<String> {
        self.write(expr).map(|text| if bare { text } else { format!("(?:{text})") })
    }

    fn class(self, source: &str, ignore_case: bool) -> Refusal<String> {
        let mut set = CharSet::parse(source, self.from, ignore_case)?;
        if let Some((a, b)) = self.swap {
            set.swap(a, b);
        }
        Ok(set.spelling())
    }

    fn assertion(self, assertion: Assertion) -> Refusal<String> {
        let word = || self.class(r"\w", false);
        Ok(match assertion {
            Assertion::StartText => r"\A".into(),
            Assertion::EndText => r"\z".into(),
            Assertion::StartLine { crlf: false } => r"(?<![^\n])".into(),
            Assertion::StartLineOniguruma { crlf: false } => r"(?:\A|(?<=\n)(?!\z))".into(),
            Assertion::EndLine { crlf: false } => r"(?![^\n])".into(),
            Assertion::WordBoundary => "(?:(?<=W)(?!W)|(?<!W)(?=W))".replace('W', &word()?),
            Assertion::NotWordBoundary => "(?:(?<=W)(?=W)|(?<!W)(?!W))".replace('W', &word()?),
            other => return Err(format!("the assertion {other:?}")),
        })
    }

    /// When it ignores case, Oniguruma lets `ss` match `ß` and `fi` a ligature.
    fn check_folding(self, items: &[Expr]) -> Refusal<()> {
        let letters = items.iter().map(|item| match item {
            Expr::Literal { val, casei: true } => val.to_ascii_lowercase().replace('ſ', "s"),
            _ => "-".into(),
        });
        let letters: String = letters.collect();
        match ["ss", "st", "ff", "fi", "fl"].iter().find(|pair| letters.contains(**pair)) {
            Some(pair) if self.from == Dialect::Oniguruma => {
                Err(format!("ignoring the case of {pair:?}"))
            }
            _ => Ok(()),
        }
    }
}

fn check_length(written: usize) -> Refusal<()> {
    if written > WRITTEN_LIMIT {
        return Err(format!("a length above {WRITTEN_LIMIT} with its classes written out"));
    }
    Ok(())
}

pub(super) fn alternatives(pattern: &Expr) -> &[Expr] {
    match pattern {
        Expr::Alt(items) => items,
        only => std::slice::from_ref(only),
    }
}

/// The rest of an alternative that starts with `\G`, and so matches only at the start of the text
/// or where the last match ended.
pub(super) fn after_last_match(alternative: &Expr) -> Option<Expr> {
    let Expr::Concat(items) = alternative else { return None };
    let [Expr::ContinueFromPreviousMatchEnd, rest @ ..] = &items[..] else { return None };
    Some(Expr::Concat(rest.to_vec()))
}

fn is_choice(expr: &Expr) -> bool {
    match expr {
        Expr::Group(inner) => is_choice(inner),
        _ => matches!(expr, Expr::Alt(_)),
    }
}

fn may_be_bare_anchor(expr: &Expr) -> bool {
    match expr {
        Expr::Group(_) | Expr::Alt(_) => expr.children_iter().any(may_be_bare_anchor),
        Expr::Concat(items) => items.iter().all(may_be_bare_anchor),
        _ => matches!(expr, Expr::Assertion(_) | Expr::LookAround(..) | Expr::Empty),
    }
}

/// Whether `expr` is written with `\z` or a look-around.
fn looks_around(expr: &Expr) -> bool {
    match expr {
        Expr::Assertion(assertion) => *assertion != Assertion::StartText,
        _ => matches!(expr, Expr::LookAround(..)) || expr.children_iter().any(looks_around),
    }
}

fn is_one_character(expr: &Expr) -> bool {
    match expr {
        Expr::Literal { val, .. } => val.chars().count() == 1,
        _ => matches!(expr, Expr::Any { .. } | Expr::Delegate { .. }),
    }
}

fn refusal(what: String, source: &str) -> Error {
    Error::Unsupported(format!("in the pattern {}, {what}", quoted(source.as_bytes())))
}

pub(super) fn invalid(source: &str, error: impl std::fmt::Display) -> Error {
    Error::Argument(format!("the pattern {} is not valid: {error}", quoted(source.as_bytes())))
}

/// A pattern in tiktoken's dialect as a tree without flags, case folding or word boundaries.
pub(super) fn plain_tree(source: &str) -> Result<Expr> {
    let plain = Respelling::default();
    plain.parse(&plain.apply(source)?)
}

pub(super) fn may_match_nothing(expr: &Expr) -> bool {
    match expr {
        Expr::Any { .. } | Expr::Delegate { .. } | Expr::Literal { .. } => false,
        Expr::Repeat { child, lo, .. } => *lo == 0 || may_match_nothing(child),
        Expr::Alt(items) => items.iter().any(may_match_nothing),
        Expr::LookAround(..) => true,
        _ => expr.children_iter().all(may_match_nothing),
    }
}
