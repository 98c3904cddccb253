//! Turns 64 bytes of text into one bit mask a character class. All grammars share this step.
//!
//! In plain words: look up the category of each character, and set the bits of all its bytes in
//! that category's mask. With the first byte on the left:
//!
//! ```text
//! text        Hi é1!      ("é" has two bytes)
//! upper       1......
//! lower       .1.11..
//! whitespace  ..1....
//! number      .....1.
//! symbol      ......1
//! trail       ....1..
//! ```

use fearless_simd::{Level, dispatch, mask8x64, prelude::*, u8x64};

use super::category::{Category, HAN, HAN_OR_KANA, look_up};
use crate::base::bits::ones;
use crate::split::bounds::{PADDING, STRIDE};

/// Bit `i` is about byte `i` of a stride. Every byte of a character has that character's class.
#[derive(Clone, Copy, Default)]
pub struct Classes {
    pub upper: u64,
    pub lower: u64,
    pub caseless: u64,
    pub mark: u64,
    pub number: u64,
    pub whitespace: u64,
    pub symbol: u64,
    pub han: u64,
    pub han_or_kana: u64,
    /// CR and LF.
    pub newline: u64,
    pub space: u64,
    pub apostrophe: u64,
    pub slash: u64,
    pub non_ascii: u64,
    /// The bytes of a character after its first.
    pub trail: u64,
    /// The first bytes of three-byte characters.
    pub wide: u64,
}

impl Classes {
    #[inline(always)]
    pub fn letter(&self) -> u64 {
        self.upper | self.lower | self.caseless
    }

    /// Whitespace other than CR and LF.
    #[inline(always)]
    pub fn blank(&self) -> u64 {
        self.whitespace & !self.newline
    }

    /// `[^\s\p{L}\p{N}]`
    #[inline(always)]
    pub fn other(&self) -> u64 {
        !(self.letter() | self.number | self.whitespace)
    }
}

/// A stride, and the rest of a character that starts in its last byte.
pub const WINDOW: usize = STRIDE + 3;

/// Fills `classes` for a valid UTF-8 text and its padding, one for each stride of its bounds.
pub fn classify_all(level: Level, padded: &[u8], classes: &mut Vec<Classes>) {
    let strides = (padded.len() - PADDING) / STRIDE + 1;
    classes.resize(strides + 1, Classes::default());
    classes[strides] = Classes::default();
    dispatch!(level, simd => {
        let mut before = &Classes::default();
        for (index, here) in classes[..strides].iter_mut().enumerate() {
            classify(simd, window(padded, index), before, here);
            before = here;
        }
    });
}

#[inline(always)]
pub fn window(padded: &[u8], stride: usize) -> &[u8; WINDOW] {
    padded[stride * STRIDE..].first_chunk().expect("the padding covers a stride")
}

/// Gives the other bytes of each character the bit of its first. `before` is the last stride's
/// result. In "aé€" with only "é" in `firsts`, `0b000010` becomes `0b000110`.
#[inline(always)]
pub fn spread(firsts: u64, trail: u64, before: u64) -> u64 {
    debug_assert_eq!(firsts & trail, 0);
    let seconds = (firsts << 1 | before >> 63) & trail;
    firsts | trail & !trail.wrapping_add(seconds)
}

#[derive(Clone, Copy)]
struct Bytes<S: Simd>(u8x64<S>);

/// Tests stay vectors until the last step. Combining their bit masks instead leads the compiler to
/// turn them back into vectors, one lane at a time.
impl<S: Simd> Bytes<S> {
    #[inline(always)]
    fn is(self, byte: u8) -> mask8x64<S> {
        self.0.simd_eq(byte)
    }

    #[inline(always)]
    fn have(self, category: Category) -> u64 {
        self.is(category as u8).to_bitmask()
    }

    /// A signed comparison, which x86 has, once `low` is moved to the least signed value.
    #[inline(always)]
    fn within(self, low: u8, high: u8) -> mask8x64<S> {
        (self.0 + 0x80u8.wrapping_sub(low))
            .cast_signed()
            .simd_lt(i8::MIN.wrapping_add_unsigned(high - low + 1))
    }
}

/// `window` is part of a valid UTF-8 text, and `before` is the stride before it.
#[inline(always)]
fn classify<S: Simd>(simd: S, window: &[u8; WINDOW], before: &Classes, classes: &mut Classes) {
    let bytes = Bytes(u8x64::from_slice(simd, &window[..64]));
    let (upper, lower) = (bytes.within(b'A', b'Z'), bytes.within(b'a', b'z'));
    let (number, space) = (bytes.within(b'0', b'9'), bytes.is(b' '));
    *classes = Classes {
        upper: upper.to_bitmask(),
        lower: lower.to_bitmask(),
        number: number.to_bitmask(),
        space: space.to_bitmask(),
        whitespace: (space | bytes.within(b'\t', b'\r')).to_bitmask(),
        symbol: (bytes.within(b'!', b'~') & !(upper | lower | number)).to_bitmask(),
        newline: (bytes.is(b'\n') | bytes.is(b'\r')).to_bitmask(),
        apostrophe: bytes.is(b'\'').to_bitmask(),
        slash: bytes.is(b'/').to_bitmask(),
        non_ascii: bytes.within(0x80, 0xff).to_bitmask(),
        ..Classes::default()
    };
    debug_assert!(classes.non_ascii & 1 == 1 || before.wide >> 62 == 0, "a character is cut off");
    if classes.non_ascii != 0 {
        add_non_ascii(
            bytes,
            Bytes(u8x64::from_slice(simd, &window[1..65])),
            window,
            before,
            classes,
        );
    }
}

#[inline(always)]
fn add_non_ascii<S: Simd>(
    first: Bytes<S>,
    second: Bytes<S>,
    window: &[u8; WINDOW],
    before: &Classes,
    classes: &mut Classes,
) {
    let trail = first.within(0x80, 0xbf).to_bitmask();
    classes.trail = trail;
    classes.wide = first.within(0xe0, 0xef).to_bitmask();

    // The commonest Han, Hangul and small Cyrillic letters are known by their first two bytes.
    // The rest are looked up.
    let han = first.within(0xe5, 0xe8)
        | first.is(0xe4) & second.within(0xb8, 0xbf)
        | first.is(0xe9) & second.within(0x80, 0xbd);
    let caseless = han | first.within(0xeb, 0xec);
    let lower =
        first.is(0xd0) & second.within(0xb0, 0xbf) | first.is(0xd1) & second.within(0x80, 0x9f);
    let rest = (first.within(0xc0, 0xff) & !(caseless | lower)).to_bitmask();
    let mut entries = [0; STRIDE];
    look_up_chars(first.0, window, rest, &mut entries, look_up);
    let simd = first.0.simd;
    let entries = Bytes(u8x64::from_slice(simd, &entries));
    let known = caseless.select(u8x64::splat(simd, Category::Caseless as u8), entries.0 & 7);
    let categories = Bytes(lower.select(u8x64::splat(simd, Category::Lower as u8), known));

    let spread = |firsts: u64, before: u64| spread(firsts, trail, before);
    classes.upper |= spread(categories.have(Category::Upper), before.upper);
    classes.lower |= spread(categories.have(Category::Lower), before.lower);
    classes.caseless = spread(categories.have(Category::Caseless), before.caseless);
    classes.mark = spread(categories.have(Category::Mark), before.mark);
    classes.number |= spread(categories.have(Category::Number), before.number);
    classes.whitespace |= spread(categories.have(Category::Whitespace), before.whitespace);
    classes.symbol |= spread(categories.have(Category::Symbol), before.symbol);
    classes.han = spread(((entries.0 & HAN).simd_eq(HAN) | han).to_bitmask(), before.han);
    classes.han_or_kana =
        spread((entries.within(HAN_OR_KANA, 0xff) | han).to_bitmask(), before.han_or_kana);
}

/// For the non-ASCII characters that start at the places `firsts`, writes there in `entries` what
/// `look_up` gives for their code point divided by 64, and their last byte.
///
/// There is a loop for each length, since a branch on the length would often be mispredicted.
#[inline(always)]
pub fn look_up_chars<S: Simd>(
    bytes: u8x64<S>,
    window: &[u8; WINDOW],
    firsts: u64,
    entries: &mut [u8; STRIDE],
    look_up: impl Fn(usize, u8) -> u8,
) {
    debug_assert!(ones(firsts).all(|at| window[at] >= 0xc2));
    let three_bytes = firsts & Bytes(bytes).within(0xe0, 0xef).to_bitmask();
    let four_bytes = firsts & Bytes(bytes).within(0xf0, 0xff).to_bitmask();
    let bits = |at: usize, mask: u8| usize::from(window[at] & mask);
    // `% STRIDE` changes nothing, but shows the compiler that no index is out of bounds.
    for at in ones(firsts & !three_bytes & !four_bytes).map(|at| at % STRIDE) {
        entries[at] = look_up(bits(at, 0x1f), window[at + 1]);
    }
    for at in ones(three_bytes).map(|at| at % STRIDE) {
        entries[at] = look_up(bits(at, 0xf) << 6 | bits(at + 1, 0x3f), window[at + 2]);
    }
    for at in ones(four_bytes).map(|at| at % STRIDE) {
        let row = bits(at, 0x7) << 12 | bits(at + 1, 0x3f) << 6 | bits(at + 2, 0x3f);
        entries[at] = look_up(row, window[at + 3]);
    }
}
