//! Every engine against a backtracking one, at every alignment and on every SIMD back end.

use unicode_categories::UnicodeCategories;

use super::*;
use crate::base::byte_level::BYTE_CHARS;

#[test]
fn grammars_equal_their_patterns_at_every_alignment() {
    for grammar in Grammar::ALL {
        let regex = Regex::new(grammar.pattern()).unwrap();
        let automaton = [by_pattern(grammar.pattern(), grammar.behavior())];
        let mut rng = Rng::with_seed(1);
        for round in 0..6400 {
            let (filler, first, second) =
                ("x".repeat(round % 64), random_text(&mut rng), random_text(&mut rng));
            let texts = [filler.as_str(), &first, &second];
            let expected = words(Level::new(), &automaton, &texts);
            if round % 10 == 0 {
                assert_eq!(expected, plain_words(&regex, grammar.behavior(), &texts), "{texts:?}");
            }
            for level in back_ends() {
                let found = words(level, &[Split::Grammar(grammar)], &texts);
                assert_eq!(found, expected, "{grammar:?} {level:?} {texts:?}");
            }
        }
    }
}

#[test]
fn random_patterns_match_as_by_backtracking() {
    let mut rng = Rng::with_seed(3);
    for round in 0..600 {
        let runs = [" ?[^ .]+", r"\s{2,}", r"\p{N}\p{N}\p{N}", r"\p{L}{2,3}", r"\S", r"\p{L}+"];
        let source =
            runs.get(round % 50).map_or_else(|| random_pattern(&mut rng, 1), |&s| s.into());
        let (regex, pattern) = (Regex::new(&source).unwrap(), Pattern::new(&source).unwrap());
        let behavior = pick(&mut rng, &Behavior::ALL);
        let texts: Vec<String> = (0..25).map(|_| random_text(&mut rng)).collect();
        let is_quick = |text: &&str| regex.find_iter(text).all(|matched| matched.is_ok());
        let texts: Vec<&str> = texts.iter().map(String::as_str).filter(is_quick).collect();
        for text in &texts {
            let mut matches = Vec::new();
            pattern.for_each_match(text, &Watch::default(), |found| matches.push(found)).unwrap();
            let expected = regex.find_iter(text).map(|matched| matched.unwrap().range());
            assert_eq!(matches, expected.collect::<Vec<_>>(), "{source} {text:?}");
        }
        let found = words(Level::new(), &[Split::Regex(pattern, behavior)], &texts);
        assert_eq!(found, plain_words(&regex, behavior, &texts), "{source} {behavior:?} {texts:?}");
    }
}

#[test]
fn every_character_has_the_class_that_the_patterns_give_it() {
    let assigned = |c: &char| !matches!(*c as u32, 0x3_3000..0xe_0000 | 0xe_0200..0x10_ff00);
    let text: String =
        ('\0'..=char::MAX).filter(assigned).flat_map(|c| ['a', c, 'B', c, '!']).collect();
    for grammar in [Grammar::O200k, Grammar::KimiK2, Grammar::DeepSeek, Grammar::HanAndKana] {
        let regex = Regex::new(grammar.pattern()).unwrap();
        let expected = plain_words(&regex, Behavior::Isolated, &[&text]);
        for split in [Split::Grammar(grammar), by_pattern(grammar.pattern(), Behavior::Isolated)] {
            assert!(words(Level::new(), &[split], &[&text]) == expected, "{grammar:?}");
        }
    }
}

#[test]
fn punctuation_is_that_of_the_table_in_hugging_face_tokenizers() {
    let text: String = ('\0'..=char::MAX).collect();
    let split = Preset::Punctuation(Behavior::GapsRemoved).split(None).unwrap();
    let found: String =
        words(Level::new(), &[split], &[&text]).into_iter().map(|w| &text[w]).collect();
    let expected = text.chars().filter(|c| c.is_ascii_punctuation() || c.is_punctuation());
    assert_eq!(found, expected.collect::<String>());
}

#[test]
fn a_split_on_byte_characters_sees_what_byte_level_writes() {
    let mut rng = Rng::with_seed(4);
    for _ in 0..300 {
        let (split, texts) = (random_split(&mut rng), [(); 2].map(|()| random_text(&mut rng)));
        let written = texts
            .each_ref()
            .map(|text| text.bytes().map(|byte| BYTE_CHARS[usize::from(byte)]).collect::<String>());
        let joined = written.concat();
        let count = |end: usize| joined[..end].chars().count();
        let expected =
            words(Level::new(), std::slice::from_ref(&split), &[&written[0], &written[1]]);
        let expected: Vec<_> = expected.iter().map(|w| count(w.start)..count(w.end)).collect();
        let wrapped = Split::OnByteChars(Box::new(split));
        assert_eq!(words(Level::new(), &[wrapped], &[&texts[0], &texts[1]]), expected, "{texts:?}");
    }
}
