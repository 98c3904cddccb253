//! Pages, parts and cuts must never change the words.

use super::*;
use crate::split::{Grammar, Preset};

const ATOMS: [&str; 14] =
    ["red", "Wool", " ", " ", "  ", "\n", ".", "é", "e\u{301}", "字", "▁", "<s>", "42", "'s"];

#[derive(Debug, PartialEq)]
enum Item {
    Word(String, Span),
    Token(u32),
    End,
}

fn items(pipeline: &Pipeline, parts: &[Part]) -> Vec<Item> {
    let mut items = Vec::new();
    let take = |words: &Words| {
        let mut marks = words.marks_by_word().peekable();
        for index in 0..=words.len() {
            while let Some((_, mark)) = marks.next_if(|&(before, _)| before == index) {
                match mark {
                    Mark::Token(id, _) => items.push(Item::Token(id)),
                    Mark::DocumentEnd => items.push(Item::End),
                    Mark::DocumentStart => {}
                }
            }
            if index < words.len() {
                let word = words.get(index);
                items.push(Item::Word(
                    String::from_utf8_lossy(word).into(),
                    [words.origins(index)[0][0], words.origins(index)[word.len() - 1][1]],
                ));
            }
        }
        Ok(true)
    };
    pipeline.for_each_page(parts, true, &mut Scratch::default(), &Watch::default(), take).unwrap();
    items
}

fn without_spans(mut items: Vec<Item>) -> Vec<Item> {
    for item in &mut items {
        if let Item::Word(_, span) = item {
            *span = [0, 0];
        }
    }
    items
}

fn bert() -> Stages {
    let options = BertOptions {
        clean_text: true,
        handle_chinese_chars: true,
        strip_accents: true,
        lowercase: true,
    };
    Stages {
        added: vec![AddedToken::special(7, "<s>")],
        normalizers: vec![Normalizer::Chars(CharMap::Bert(options))],
        splits: vec![Preset::Bert.split(None).unwrap()],
        ..Stages::default()
    }
}

fn t5() -> Stages {
    let splits = vec![Split::Grammar(Grammar::BeforeEachSpace)];
    Stages {
        normalizers: vec![Normalizer::Nfkc],
        splits: vec![Preset::WhitespaceSplit.split(None).unwrap()],
        rewrites: vec![Rewrite { change: Change::Metaspace, prefix: PrefixSpace::Always, splits }],
        ..Stages::default()
    }
}

fn gpt2_with_prefix() -> Stages {
    let splits = vec![Split::Grammar(Grammar::Gpt2)];
    Stages { prefix_space: PrefixSpace::Always, splits, ..bert() }
}

fn word(text: &str, start: u32, end: u32) -> Item {
    Item::Word(text.into(), [start, end])
}

#[test]
fn dropped_text_leaves_words_and_tokens_in_their_places() {
    let found = items(&Pipeline::new(&bert()).unwrap(), &[Part::whole(Text::Utf8(" Réd <s>字."))]);
    assert_eq!(
        found,
        [word("red", 1, 5), Item::Token(7), word("字", 9, 12), word(".", 12, 13), Item::End]
    );
}

#[test]
fn a_rewrite_acts_on_each_word() {
    let pipeline = Pipeline::new(&t5()).unwrap();
    let found = items(&pipeline, &[Part::whole(Text::Utf8("a  b"))]);
    assert_eq!(found, [word(" a", 0, 1), word(" b", 3, 4), Item::End]);
    let found = items(&pipeline, &[Part::whole(Text::Utf8("a▁b"))]);
    assert_eq!(found, [word(" a", 0, 1), word(" b", 1, 5), Item::End]);
}

#[test]
fn a_token_in_a_plain_span_stays_text() {
    let pipeline = Pipeline::new(&bert()).unwrap().with_plain_spans(&[[4, 5]]);
    let found = items(&pipeline, &[Part::whole(Text::Utf8("<s><s>"))]);
    assert_eq!(found[..2], [Item::Token(7), word("<", 3, 4)]);
}

#[test]
fn a_cut_changes_no_word() {
    let (mut rng, mut cuts) = (fastrand::Rng::with_seed(1), 0);
    for stages in [bert(), t5(), gpt2_with_prefix()] {
        let pipeline = Pipeline::new(&stages).unwrap();
        for _ in 0..2000 {
            let text: String =
                (0..rng.usize(..20)).map(|_| ATOMS[rng.usize(..ATOMS.len())]).collect();
            let Some(cut) = pipeline.find_cut(Text::Utf8(&text), rng.usize(..=text.len())) else {
                continue;
            };
            let parts = [
                Part { text: Text::Utf8(&text[..cut]), opens: true, closes: false },
                Part { text: Text::Utf8(&text[cut..]), opens: false, closes: true },
            ];
            let whole = items(&pipeline, &[Part::whole(Text::Utf8(&text))]);
            assert_eq!(
                without_spans(items(&pipeline, &parts)),
                without_spans(whole),
                "{text:?} at {cut}"
            );
            cuts += 1;
        }
    }
    assert!(cuts > 1000);
}
