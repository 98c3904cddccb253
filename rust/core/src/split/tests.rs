//! Every grammar against its pattern, at every alignment in a block and on every SIMD back end.

use fearless_simd::Level;

use super::*;

const PIECES: &[&str] = &[
    "a", "b", "s", "t", "re", "ve", "ll", "d", "m", "S", "T", "L", "RE", "Q", "ſ", "é", "É", "ǅ",
    "ʰ", "я", "Я", "ѐ", "字", "一", "䷀", "龥", "龦", "の", "・", "한", "𐐀", "𐐨", "\u{301}",
    "\u{93f}", "\u{fe0f}", "\u{3099}", "1", "23", "4567", "٣", "½", "𝟗", "'", "'", "'", "!", "/",
    "/", ".", "，", "🦉", "\0", "\u{1c}", "\u{200d}", " ", " ", " ", "  ", "\n", "\n", "\r\n",
    "\t", "\u{b}", "\u{85}", "\u{a0}", "\u{3000}",
];

/// Texts drawn from a few pieces each, so that rare combinations and long runs both occur.
fn random_text(rng: &mut fastrand::Rng) -> String {
    let pieces: Vec<&str> =
        (0..rng.usize(2..9)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect();
    let mut text = String::new();
    for _ in 0..rng.usize(..40) {
        let times = if rng.u8(..60) == 0 { rng.usize(..140) } else { 1 };
        text += &pieces[rng.usize(..pieces.len())].repeat(times);
    }
    text
}

fn back_ends() -> Vec<Level> {
    let best = Level::new();
    let mut levels = vec![Level::baseline(), best];
    #[cfg(target_arch = "x86_64")]
    levels.extend(
        best.as_sse4_2().map(Level::Sse4_2).into_iter().chain(best.as_avx2().map(Level::Avx2)),
    );
    levels.dedup_by_key(|level| std::mem::discriminant(level));
    levels
}

/// The boundaries in the texts laid end to end.
fn boundaries(level: Level, splits: &[Split], texts: &[&str]) -> Vec<usize> {
    let mut padded = texts.concat().into_bytes();
    // As in a buffer that is used again, the classes start out as those of another text.
    let stale = Classes { whitespace: !0, upper: !0, trail: 0x7777, ..Classes::default() };
    let (mut bounds, mut classes, mut at) = (Bounds::default(), vec![stale; 64], 0);
    bounds.reset(padded.len());
    for text in texts {
        bounds.set(at);
        at += text.len();
    }
    padded.extend([0; PADDING]);
    classify_all(level, &padded, &mut classes);
    for split in splits {
        split.refine(&padded, &classes, &mut bounds, &crate::Watch::default()).unwrap();
    }
    bounds.iter().collect()
}

fn by_regex(grammar: Grammar) -> Split {
    Split::Regex(Pattern::new(grammar.pattern()).unwrap(), Behavior::Isolated)
}

#[test]
fn grammars_equal_their_patterns_at_every_alignment() {
    for grammar in Grammar::ALL {
        let (fast, slow) = ([Split::Grammar(grammar)], [by_regex(grammar)]);
        let mut rng = fastrand::Rng::with_seed(1);
        for round in 0..6400 {
            let (filler, first, second) =
                ("x".repeat(round % 64), random_text(&mut rng), random_text(&mut rng));
            let texts = [filler.as_str(), &first, &second];
            let expected = boundaries(Level::baseline(), &slow, &texts);
            for level in back_ends() {
                assert_eq!(
                    boundaries(level, &fast, &texts),
                    expected,
                    "{grammar:?} {level:?} {texts:?}"
                );
            }
        }
    }
}

#[test]
fn every_character_has_the_class_that_the_patterns_give_it() {
    let assigned = |c: &char| !matches!(*c as u32, 0x3_3000..0xe_0000 | 0xe_0200..0x10_ff00);
    let text: String =
        ('\0'..=char::MAX).filter(assigned).flat_map(|c| ['a', c, 'B', c, '!']).collect();
    for grammar in [Grammar::O200k, Grammar::DeepSeek, Grammar::HanAndKana] {
        let expected = boundaries(Level::new(), &[by_regex(grammar)], &[&text]);
        assert!(
            boundaries(Level::new(), &[Split::Grammar(grammar)], &[&text]) == expected,
            "{grammar:?}"
        );
    }
}

#[test]
fn a_promised_cut_changes_no_word() {
    let mut sequences: Vec<Vec<Grammar>> = Grammar::ALL.map(|grammar| vec![grammar]).into();
    sequences.push(vec![Grammar::DigitTriples, Grammar::HanAndKana, Grammar::DeepSeek]);
    sequences.push(vec![Grammar::SingleDigits, Grammar::Gpt2]);
    let mut rng = fastrand::Rng::with_seed(2);
    let mut cuts = 0;
    for sequence in sequences {
        let splits: Vec<Split> = sequence.iter().copied().map(Split::Grammar).collect();
        for _ in 0..2000 {
            let text = random_text(&mut rng);
            let whole = boundaries(Level::new(), &splits, &[&text]);
            for (left, (at, right)) in text.chars().zip(text.char_indices().skip(1)) {
                if !left.is_whitespace() && always_cut(&splits, left, right) {
                    let parts = [&text[..at], &text[at..]];
                    assert_eq!(
                        boundaries(Level::new(), &splits, &parts),
                        whole,
                        "{sequence:?} {parts:?}"
                    );
                    cuts += 1;
                }
            }
        }
    }
    assert!(cuts > 10_000);
}
