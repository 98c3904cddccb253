//! Where a block can end.

use memchr::memmem;

use super::file_range::Layout;
use super::separator::Separator;
use crate::Text;
use crate::pipeline::Pipeline;

#[derive(Clone, Copy)]
pub struct Divider<'a> {
    /// Without one, only the lengths of documents matter, and any character may end a block.
    pub pipeline: Option<&'a Pipeline>,
    /// Has to lie within one block to be found.
    pub stray_marker: &'a [u8],
}

impl Divider<'_> {
    /// The last place in `bytes` to end a block, and whether a document ends there. The first
    /// `searched` bytes are known to have none.
    pub fn last(&self, layout: &Layout, bytes: &[u8], searched: usize) -> Option<(usize, bool)> {
        let terminator = layout.terminator();
        let longest = terminator.map_or(0, Separator::longest_match);
        let from = searched.saturating_sub(longest);
        if let Some(end) = terminator.and_then(|terminator| terminator.last_end(&bytes[from..])) {
            return Some((from + end, true));
        }
        if matches!(layout, Layout::JsonLines(_)) {
            return None;
        }
        // The last bytes may be the start of a separator or of the marker.
        let margin = longest.max(self.stray_marker.len());
        let from = searched.saturating_sub(margin + 2 * size_of::<char>());
        let from = (0..=from).rfind(|&at| !is_continuation(bytes[at])).unwrap_or(0);
        let region = bytes.get(from..bytes.len().checked_sub(margin)?)?;
        let text = match simdutf8::compat::from_utf8(region) {
            Ok(text) => text,
            // The block will be refused, so there is no need to let it grow.
            Err(error) if error.error_len().is_some() => return Some((bytes.len(), false)),
            Err(error) => simdutf8::basic::from_utf8(&region[..error.valid_up_to()]).ok()?,
        };
        let cut = from + self.last_cut(text)?;
        let around = &bytes[cut.saturating_sub(margin)..cut + margin];
        // A block that holds the whole marker will be refused, wherever it ends.
        let is_refused = layout.refuses_marker()
            && !self.stray_marker.is_empty()
            && memmem::find(around, self.stray_marker).is_some();
        Some((if is_refused { bytes.len() } else { cut }, false))
    }

    fn last_cut(&self, text: &str) -> Option<usize> {
        // Pairs of characters that allow no cut. A long stretch without one, such as DNA, repeats
        // a few pairs, and this spares asking the pipeline about each again.
        let mut refused = [None; 256];
        let mut chars = text.char_indices().rev();
        let (mut at, mut right) = chars.next()?;
        for (start, left) in chars {
            let slot = &mut refused[(left as usize * 29 + right as usize) % 256];
            if slot.replace((left, right)) != Some((left, right)) {
                let pair = Text::Utf8(&text[start..at + right.len_utf8()]);
                if self
                    .pipeline
                    .is_none_or(|pipeline| pipeline.find_cut(pair, at - start).is_some())
                {
                    return Some(at);
                }
            }
            (at, right) = (start, left);
        }
        None
    }
}

pub fn is_continuation(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}
