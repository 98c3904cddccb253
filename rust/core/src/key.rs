//! A short word as two machine words: the key of both the encoder's cache and the word counts.

use bytemuck::{Pod, Zeroable};

use crate::prefetch::prefetch;

/// Words are looked up this many at a time: first all their slots are requested from memory, then
/// all are read.
pub const BATCH: usize = 256;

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
    pub fn hash(self, seeds: [u64; 2]) -> usize {
        let [low, high] = self.halves();
        let product = u128::from(low ^ seeds[0]) * u128::from(high ^ seeds[1]);
        (product as u64 ^ (product >> 64) as u64) as usize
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

/// The keys of a batch of words, and the slot of each in a table.
pub struct Probes {
    pub keys: [Key; BATCH],
    pub slots: [u32; BATCH],
}

impl Default for Probes {
    fn default() -> Self {
        Probes { keys: [Key::default(); BATCH], slots: [0; BATCH] }
    }
}

impl Probes {
    /// Prepares the words between `edges`, at most a batch, and prefetches their slots in `table`,
    /// whose length is a power of two. `text` has 16 bytes of padding.
    #[inline(always)]
    pub fn prepare<T>(&mut self, text: &[u8], edges: &[u32], table: &[T], seeds: [u64; 2]) {
        let mut start = edges[0] as usize;
        let windows = text.len().checked_sub(16).expect("the text is padded");
        for ((&end, key), slot) in edges[1..].iter().zip(&mut self.keys).zip(&mut self.slots) {
            let window = text[start.min(windows)..].first_chunk().expect("the text is padded");
            let new = Key::new(window, end as usize - start);
            let index = new.hash(seeds) & (table.len() - 1);
            prefetch(table, index);
            (*key, *slot, start) = (new, index as u32, end as usize);
        }
    }
}
