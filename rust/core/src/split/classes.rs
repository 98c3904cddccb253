//! Turns 64 bytes of text into one bit mask a character class. All grammars share this step.

use fearless_simd::{mask8x64, prelude::*, u8x64};

use super::bounds::ones;
use super::category::{Category, is_han_or_kana};

/// Bit `i` is about byte `i` of a block. Every byte of a character has that character's class.
#[derive(Clone, Copy, Default)]
pub struct Classes {
    pub upper: u64,
    pub lower: u64,
    pub caseless: u64,
    pub mark: u64,
    pub number: u64,
    pub whitespace: u64,
    pub symbol: u64,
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

/// A block, and the rest of a character that starts in its last byte.
pub const WINDOW: usize = 64 + 3;

#[derive(Clone, Copy)]
struct Block<S: Simd>(u8x64<S>);

/// Tests stay vectors until the last step. Combining their bit masks instead leads the compiler to
/// turn them back into vectors, one lane at a time.
impl<S: Simd> Block<S> {
    #[inline(always)]
    fn is(self, byte: u8) -> mask8x64<S> {
        self.0.simd_eq(byte)
    }

    /// A signed comparison, which x86 has, once `low` is moved to the least signed value.
    #[inline(always)]
    fn within(self, low: u8, high: u8) -> mask8x64<S> {
        (self.0 + 0x80u8.wrapping_sub(low))
            .cast_signed()
            .simd_lt(i8::MIN.wrapping_add_unsigned(high - low + 1))
    }
}

/// `window` is part of a valid UTF-8 text, and `before` is the block before it.
#[inline(always)]
pub fn classify<S: Simd>(simd: S, window: &[u8; WINDOW], before: &Classes, classes: &mut Classes) {
    let block = Block(u8x64::from_slice(simd, &window[..64]));
    let (upper, lower) = (block.within(b'A', b'Z'), block.within(b'a', b'z'));
    let (number, space) = (block.within(b'0', b'9'), block.is(b' '));
    *classes = Classes {
        upper: upper.to_bitmask(),
        lower: lower.to_bitmask(),
        number: number.to_bitmask(),
        space: space.to_bitmask(),
        whitespace: (space | block.within(b'\t', b'\r')).to_bitmask(),
        symbol: (block.within(b'!', b'~') & !(upper | lower | number)).to_bitmask(),
        newline: (block.is(b'\n') | block.is(b'\r')).to_bitmask(),
        apostrophe: block.is(b'\'').to_bitmask(),
        slash: block.is(b'/').to_bitmask(),
        non_ascii: block.within(0x80, 0xff).to_bitmask(),
        ..Classes::default()
    };
    if classes.non_ascii != 0 {
        add_non_ascii(
            block,
            Block(u8x64::from_slice(simd, &window[1..65])),
            window,
            before,
            classes,
        );
    }
}

#[inline(always)]
fn add_non_ascii<S: Simd>(
    first: Block<S>,
    second: Block<S>,
    window: &[u8; WINDOW],
    before: &Classes,
    classes: &mut Classes,
) {
    let trail = first.within(0x80, 0xbf).to_bitmask();
    classes.trail = trail;
    classes.wide = first.within(0xe0, 0xef).to_bitmask();

    // The commonest characters are known by their first two bytes; the rest are looked up.
    let han = first.within(0xe5, 0xe8)
        | first.is(0xe4) & second.within(0xb8, 0xbf)
        | first.is(0xe9) & second.within(0x80, 0xbd);
    let caseless = han | first.within(0xeb, 0xec);
    let lower =
        first.is(0xd0) & second.within(0xb0, 0xbf) | first.is(0xd1) & second.within(0x80, 0x9f);
    let mut by_category = [0; 8];
    by_category[Category::Caseless as usize] = caseless.to_bitmask();
    by_category[Category::Lower as usize] = lower.to_bitmask();
    let mut han_or_kana = han.to_bitmask();
    for at in ones((first.within(0xc0, 0xff) & !(caseless | lower)).to_bitmask()) {
        let code_point =
            decode(u32::from_be_bytes(*window[at % 64..].first_chunk().expect("4 bytes fit")));
        by_category[Category::of(code_point) as usize] |= 1 << at;
        han_or_kana |= u64::from(is_han_or_kana(code_point)) << at;
    }

    let spread = |firsts: u64, before: u64| {
        let seconds = (firsts << 1 | before >> 63) & trail;
        firsts | trail & !trail.wrapping_add(seconds)
    };
    let found = |category: Category| by_category[category as usize];
    classes.upper |= spread(found(Category::Upper), before.upper);
    classes.lower |= spread(found(Category::Lower), before.lower);
    classes.caseless = spread(found(Category::Caseless), before.caseless);
    classes.mark = spread(found(Category::Mark), before.mark);
    classes.number |= spread(found(Category::Number), before.number);
    classes.whitespace |= spread(found(Category::Whitespace), before.whitespace);
    classes.symbol |= spread(found(Category::Symbol), before.symbol);
    classes.han_or_kana = spread(han_or_kana, before.han_or_kana);
}

/// The code point of the multi-byte character in the highest bytes of `bytes`, without a branch.
#[inline(always)]
fn decode(bytes: u32) -> u32 {
    let length = bytes.leading_ones();
    let first = bytes >> 24 & (0x7f >> length);
    let all = first << 18 | bytes >> 4 & 0x3f000 | bytes >> 2 & 0xfc0 | bytes & 0x3f;
    all >> (24 - 6 * length)
}
