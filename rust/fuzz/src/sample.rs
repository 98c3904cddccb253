//! Text from a fuzzer's bytes, in which one changed byte is another class of character.

/// One or more of each class that a grammar, a normalizer or the seams tell apart.
const PIECES: [&str; 80] = [
    "a", "b", "s", "t", "re", "ve", "ll", "d", "m", "S", "T", "L", "RE", "Q", "ſ", "é", "É", "ǅ",
    "ʰ", "я", "Я", "İ", "ß", "字", "一", "二", "䷀", "龥", "龦", "の", "・", "한", "ᄒ", "ᅡ", "ᆫ",
    "ก", "𐐀", "𐐨", "\u{301}", "\u{323}", "\u{93f}", "\u{fe0f}", "\u{3099}", "ﬁ", "¨", "Å", "1",
    "23", "4567", "٣", "½", "𝟗", "'", "'s", "!", "/", ".", "_", "<", ">", "，", "🦉", "▁", "\0",
    "\u{1c}", "\u{200d}", " ", " ", " ", "  ", "\n", "\r", "\r\n", "\t", "\u{b}", "\u{85}",
    "\u{a0}", "\u{3000}", "\u{2028}", "\u{fffd}",
];

/// Most bytes pick a piece. The others repeat the last one, or spell any character.
pub fn text(mut choices: &[u8]) -> String {
    let (mut text, mut last) = (String::new(), "");
    while let Some(&choice) = choices.split_off_first() {
        match (choice, choices) {
            (254, [times, rest @ ..]) => {
                text += &last.repeat(usize::from(*times));
                choices = rest;
            }
            (255, [plane, high, low, rest @ ..]) => {
                text.extend(char::from_u32(u32::from_be_bytes([0, plane % 4, *high, *low])));
                choices = rest;
            }
            _ => {
                last = PIECES[usize::from(choice) % PIECES.len()];
                text += last;
            }
        }
    }
    text
}
