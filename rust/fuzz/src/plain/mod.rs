//! The slow and obvious way from a text to its ids: no grammar, page, seam, cache or thread.

mod models;
mod splits;

use fancy_regex::NoExpand;
use pairloom_core::model::{Id, Model};
use pairloom_core::pipeline::{AddedToken, BertOptions, CharMap, Normalizer, PrefixSpace};
use unicode_normalization_alignments::UnicodeNormalization;

pub use splits::{cut, words};

/// The ids of `text` with every special token allowed, or `None` if it cannot be spelled.
pub fn encode(model: &Model, text: &str) -> Option<Vec<Id>> {
    let (spec, mut ids) = (model.spec(), model.spec().template.before.clone());
    let normalize = |text: &str| spec.stages.normalizers.iter().fold(text.to_owned(), normalized);
    let (mut late, early): (Vec<_>, Vec<_>) =
        spec.stages.added.iter().cloned().partition(|token| token.normalized);
    late.iter_mut().for_each(|token| token.content = normalize(&token.content));
    for (outer, (raw, token)) in stretches(&early, text).into_iter().enumerate() {
        for (inner, (stretch, token)) in stretches(&late, &normalize(raw)).into_iter().enumerate() {
            let mut stretch = stretch.replace('▁', if spec.stages.metaspace { " " } else { "▁" });
            let wants_space = match spec.stages.prefix_space {
                PrefixSpace::Never => false,
                PrefixSpace::First => outer == 0 && inner == 0,
                PrefixSpace::Always => true,
            };
            if wants_space && !stretch.is_empty() && !stretch.starts_with(' ') {
                stretch.insert(0, ' ');
            }
            ids.extend(encode_normalized(model, stretch.as_bytes())?.into_iter().chain(token));
        }
        ids.extend(token);
    }
    Some([ids, spec.template.after.clone()].concat())
}

/// The ids of normalized text. To the splits, a byte outside any character is a control character.
pub fn encode_normalized(model: &Model, text: &[u8]) -> Option<Vec<Id>> {
    let mended: String = text
        .utf8_chunks()
        .map(|chunk| chunk.valid().to_owned() + &"\x01".repeat(chunk.invalid().len()))
        .collect();
    let mut ids = Vec::new();
    for word in words(&model.spec().stages.splits, &mended) {
        ids.extend(models::ids_of_word(model, &text[word])?);
    }
    Some(ids)
}

/// Each stretch of `text`, which may be empty, with the token that ends it.
fn stretches<'a>(tokens: &[AddedToken], text: &'a str) -> Vec<(&'a str, Option<Id>)> {
    let (mut found, mut done, mut at) = (Vec::new(), 0, 0);
    while let Some(next) = text[at..].chars().next() {
        let is_here = |token: &&AddedToken| {
            !token.content.is_empty() && text[at..].starts_with(&token.content)
        };
        let longest = tokens.iter().rev().filter(is_here).max_by_key(|token| token.content.len());
        let start = at;
        at += longest.map_or(next.len_utf8(), |token| token.content.len());
        let touches_word = text[..start].ends_with(regex_syntax::is_word_character)
            || text[at..].starts_with(regex_syntax::is_word_character);
        if let Some(token) = longest.filter(|token| !(token.single_word && touches_word)) {
            let (before, after) = (&text[done..start.max(done)], &text[at.max(done)..]);
            found.push((if token.lstrip { before.trim_end() } else { before }, Some(token.id)));
            done = text.len() - if token.rstrip { after.trim_start() } else { after }.len();
        }
    }
    found.push((&text[done..], None));
    found
}

fn normalized(text: String, normalizer: &Normalizer) -> String {
    match normalizer {
        Normalizer::Nfc => text.nfc().map(|(c, _)| c).collect(),
        Normalizer::Nfd => text.nfd().map(|(c, _)| c).collect(),
        Normalizer::Nfkc => text.nfkc().map(|(c, _)| c).collect(),
        Normalizer::Nfkd => text.nfkd().map(|(c, _)| c).collect(),
        &Normalizer::Chars(CharMap::Bert(all)) if all.strip_accents => {
            // NFD puts the marks of neighbouring characters in order, so it takes the whole text.
            let early = BertOptions { strip_accents: false, lowercase: false, ..all };
            let late = BertOptions { clean_text: false, handle_chinese_chars: false, ..all };
            let decomposed = normalized(mapped(&text, CharMap::Bert(early)), &Normalizer::Nfd);
            mapped(&decomposed, CharMap::Bert(late))
        }
        Normalizer::Chars(map) => mapped(&text, *map),
        Normalizer::Prepend(_) if text.is_empty() => text,
        Normalizer::Prepend(prefix) => format!("{prefix}{text}"),
        Normalizer::Replace { from, to } => text.replace(from, to),
        Normalizer::Strip { left, right, only_spaces } => {
            let is_stripped = |c: char| if *only_spaces { c == ' ' } else { c.is_whitespace() };
            let text = if *left { text.trim_start_matches(is_stripped) } else { &text };
            if *right { text.trim_end_matches(is_stripped) } else { text }.into()
        }
        Normalizer::Metaspace => text.replace('▁', " "),
        Normalizer::ReplaceMatches { pattern, to } => {
            splits::compiled(pattern.source()).replace_all(&text, NoExpand(to)).into()
        }
        Normalizer::Precompiled(_) => unimplemented!("the `load` target brings such tables"),
    }
}

fn mapped(text: &str, map: CharMap) -> String {
    text.chars().map(|c| map.image(c)).collect()
}
