//! Writes the table of character categories that `src/split/simd/category.rs` reads.

use std::path::PathBuf;
use std::{env, fs};

use regex_syntax::hir::{Class, HirKind};

/// A character's category is one plus its place here, or zero if it is in none.
const CATEGORIES: [&str; 7] =
    [r"[\p{Lu}\p{Lt}]", r"\p{Ll}", r"[\p{Lm}\p{Lo}]", r"\p{M}", r"\p{N}", r"\s", r"[\p{P}\p{S}]"];
const HAN: u8 = 0x40;
const HAN_OR_KANA: u8 = 0x80;
const ROW: usize = 64;

fn main() {
    let mut categories = vec![0u8; char::MAX as usize + 1];
    for (category, pattern) in (1..).zip(CATEGORIES) {
        add(&mut categories, pattern, category);
    }
    add(&mut categories, r"\p{Han}", HAN);
    add(&mut categories, r"[\x{3040}-\x{30ff}\x{4e00}-\x{9fa5}]", HAN_OR_KANA);
    let mut rows: Vec<&[u8]> = Vec::new();
    let mut row_numbers = Vec::new();
    for row in categories.chunks(ROW) {
        let number = rows.iter().position(|known| *known == row).unwrap_or_else(|| {
            rows.push(row);
            rows.len() - 1
        });
        row_numbers.extend((number as u16).to_le_bytes());
    }
    let folder = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    fs::write(folder.join("category_rows"), rows.concat()).unwrap();
    fs::write(folder.join("category_row_numbers"), row_numbers).unwrap();
    println!("cargo::rerun-if-changed=build.rs");
}

/// Sets `bits` for each character that the class `pattern` holds.
fn add(categories: &mut [u8], pattern: &str, bits: u8) {
    let HirKind::Class(Class::Unicode(class)) = regex_syntax::parse(pattern).unwrap().into_kind()
    else {
        unreachable!("{pattern} is a class");
    };
    for range in class.ranges() {
        (range.start()..=range.end()).for_each(|c| categories[c as usize] |= bits);
    }
}
