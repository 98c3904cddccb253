//! A short word as two machine words: the key of both the encoder's cache and the word counts.

use bytemuck::{Pod, Zeroable};

use crate::prefetch::prefetch;
use crate::split::ones;

/// Words are looked up this many at a time, and then the misses among them are dealt with.
pub const BATCH: usize = 512;

/// Up to 15 bytes, zeros, and the length in the last byte. All zeros is no word.
#[derive(Clone, Copy, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Key([u8; 16]);

/// For each length, the bytes to keep and the bytes to set.
static SHAPES: [[[u64; 2]; 2]; Key::MAX_LENGTH + 2] = {
    let mut shapes = [[[0, 0], [0, 0xff << 56]]; Key::MAX_LENGTH + 2];
    let mut length = 0;
    while length <= Key::MAX_LENGTH {
        let kept = (1u128 << (8 * length)) - 1;
        shapes[length] = [[kept as u64, (kept >> 64) as u64], [0, (length as u64) << 56]];
        length += 1;
    }
    shapes
};

impl Key {
    pub const MAX_LENGTH: usize = 15;

    /// The key of the first `length` bytes. All longer words get one key, which no table holds.
    #[inline(always)]
    pub fn new(bytes: &[u8; 16], length: usize) -> Key {
        let [keep, set] = &SHAPES[length.min(Key::MAX_LENGTH + 1)];
        let [low, high] = Key(*bytes).halves();
        Key::from_halves([low & keep[0], high & keep[1] | set[1]])
    }

    pub fn of(word: &[u8]) -> Key {
        let mut bytes = [0; 16];
        bytes.iter_mut().zip(word).for_each(|(to, from)| *to = *from);
        Key::new(&bytes, word.len())
    }

    /// A key for a longer word, which other words may share. It equals no key from [`Key::new`].
    #[inline(always)]
    pub fn hashed(hash: u64, length: usize) -> Key {
        Key::from_halves([hash, 0x80 << 56 | length as u64])
    }

    #[inline(always)]
    pub fn is_short(&self) -> bool {
        usize::from(self.0[15]) <= Key::MAX_LENGTH
    }

    /// The word of a short key.
    pub fn word(&self) -> &[u8] {
        &self.0[..usize::from(self.0[15])]
    }

    #[inline(always)]
    fn halves(self) -> [u64; 2] {
        bytemuck::cast::<_, [u64; 2]>(self.0).map(u64::from_le)
    }

    #[inline(always)]
    fn from_halves(halves: [u64; 2]) -> Key {
        Key(bytemuck::cast(halves.map(u64::to_le)))
    }
}

/// Picks a key's first slot in a table whose length is a power of two.
#[derive(Clone, Copy)]
pub struct Hasher {
    multipliers: [u64; 2],
    shift: u32,
}

impl Hasher {
    pub fn new(seeds: [u64; 2], slots: usize) -> Self {
        Hasher { multipliers: seeds.map(|seed| seed | 1), shift: 64 - slots.ilog2() }
    }

    #[inline(always)]
    pub fn slot(self, key: Key) -> usize {
        let ([low, high], [first, second]) = (key.halves(), self.multipliers);
        ((low ^ (high.wrapping_mul(second)).swap_bytes()).wrapping_mul(first) >> self.shift)
            as usize
    }
}

/// How far the requests for slots run ahead of reading them.
const AHEAD: usize = 32;

/// The words of a batch on their way through a table.
pub struct Probes {
    keys: [Key; BATCH],
    slots: [u32; BATCH],
    /// One bit a word.
    missed: [u64; BATCH / 64],
}

impl Default for Probes {
    fn default() -> Self {
        Probes { keys: [Key::default(); BATCH], slots: [0; BATCH], missed: [0; BATCH / 64] }
    }
}

impl Probes {
    /// Calls `is_hit` with the number, the key and the first slot of each word between `edges`, of
    /// which there is at most a batch. `text` has 16 bytes of padding.
    #[inline(always)]
    pub fn run<T>(
        &mut self,
        text: &[u8],
        edges: &[u32],
        table: &mut [T],
        hasher: Hasher,
        mut is_hit: impl FnMut(usize, &Key, &mut T) -> bool,
    ) {
        let count = (edges.len() - 1).min(BATCH);
        let Probes { keys, slots, missed } = self;
        let prepare = |index: usize, table: &[T]| {
            let (start, end) = (edges[index] as usize, edges[index + 1] as usize);
            let window = text[start..start + 16].try_into().expect("the length is 16");
            let key = Key::new(window, end.wrapping_sub(start));
            let slot = hasher.slot(key);
            prefetch(table, slot);
            (key, slot as u32)
        };
        for index in 0..count.min(AHEAD) {
            (keys[index], slots[index]) = prepare(index, table);
        }
        for (first, missed) in (0..count).step_by(64).zip(missed) {
            let (end, mut bits) = (count.min(first + 64), 0u64);
            for index in first..end {
                if index + AHEAD < count {
                    (keys[index + AHEAD], slots[index + AHEAD]) = prepare(index + AHEAD, table);
                }
                bits = 2 * bits
                    + u64::from(!is_hit(index, &keys[index], &mut table[slots[index] as usize]));
            }
            *missed = bits.reverse_bits() >> (first + 64 - end);
        }
    }

    /// Sets `misses` to the number and the key of each of the first `count` words that was no hit.
    #[inline(always)]
    pub fn list_misses(&self, first: usize, count: usize, misses: &mut Vec<(usize, Key)>) {
        misses.clear();
        for (start, &bits) in (0..count).step_by(64).zip(&self.missed) {
            for index in ones(bits).map(|at| (start + at) % BATCH) {
                misses.push((first + index, self.keys[index]));
            }
        }
    }
}
