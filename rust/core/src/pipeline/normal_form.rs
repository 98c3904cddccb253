//! Unicode normalization that touches only the few places where a text is not normal already.

use std::iter::once;
use std::sync::OnceLock;

use encoding_rs::Encoding;
use unicode_normalization_alignments::char::canonical_combining_class;
use unicode_normalization_alignments::{self as unicode, IsNormalized, UnicodeNormalization};

use super::normalize::Edits;

#[derive(Clone, Copy)]
pub enum NormalForm {
    C,
    D,
    Kc,
    Kd,
}

impl NormalForm {
    /// A stable character is its own normal form, and nothing before it can combine with it. So a
    /// text can be normalized piece by piece, each piece starting at a stable character.
    fn look_up_stability(self, c: char) -> bool {
        let check = match self {
            NormalForm::C => unicode::is_nfc_quick,
            NormalForm::D => unicode::is_nfd_quick,
            NormalForm::Kc => unicode::is_nfkc_quick,
            NormalForm::Kd => unicode::is_nfkd_quick,
        };
        canonical_combining_class(c) == 0 && check(once(c)) == IsNormalized::Yes
    }

    fn stability(self) -> impl Fn(char) -> bool {
        static TABLES: [OnceLock<Vec<bool>>; 4] = [const { OnceLock::new() }; 4];
        let table = TABLES[self as usize].get_or_init(|| {
            (0..0x10000)
                .map(|point| char::from_u32(point).is_some_and(|c| self.look_up_stability(c)))
                .collect()
        });
        move |c| table.get(c as usize).copied().unwrap_or_else(|| self.look_up_stability(c))
    }

    pub fn find_edits(self, text: &str, edit: Edits) {
        if text.is_ascii() {
            return;
        }
        let (is_stable, mut normal, mut at) = (self.stability(), String::new(), 0);
        while at < text.len() {
            at += Encoding::ascii_valid_up_to(&text.as_bytes()[at..]);
            let mut nearby = text[at..].char_indices();
            let Some((offset, _)) = nearby.by_ref().take(64).find(|&(_, c)| !is_stable(c)) else {
                at += nearby.offset();
                continue;
            };
            let start =
                text[..at + offset].char_indices().next_back().map_or(0, |(start, _)| start);
            at += nearby.find(|&(_, c)| is_stable(c)).map_or(text.len() - at, |(offset, _)| offset);
            let piece = &text[start..at];
            normal.clear();
            match self {
                NormalForm::C => normal.extend(piece.nfc().map(|(c, _)| c)),
                NormalForm::D => normal.extend(piece.nfd().map(|(c, _)| c)),
                NormalForm::Kc => normal.extend(piece.nfkc().map(|(c, _)| c)),
                NormalForm::Kd => normal.extend(piece.nfkd().map(|(c, _)| c)),
            }
            // Characters that stay as they are at either end keep their own spans.
            let same = |(old, new): (char, char)| (old == new).then_some(old.len_utf8());
            let head: usize = piece.chars().zip(normal.chars()).map_while(same).sum();
            let (old, new) = (&piece[head..], &normal[head..]);
            let tail: usize = old.chars().rev().zip(new.chars().rev()).map_while(same).sum();
            if old != new {
                edit(start + head..at - tail, &new[..new.len() - tail]);
            }
        }
    }

    /// `right` must also be a character that no following mark can change.
    pub fn allows_cut(self, left: char, right: char) -> bool {
        let stays = |c: char| c.is_ascii() || self.stability()(c);
        " \n,.，。、".contains(right) && stays(left) && stays(right)
    }
}
