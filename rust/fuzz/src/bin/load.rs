//! Whatever loads as a tokenizer also works as one, and gives the same results after it is saved.
//! An input is one file of any format, or a `vocab.json` and a `merges.txt` around a form feed. One
//! that starts with `[` is a `vocab.txt`.
#![no_main]

use std::fmt::Debug;
use std::sync::{Arc, LazyLock};

use fastrand::Rng;
use pairloom_core::encode::{Encoder, Side};
use pairloom_core::formats::{self, BertSettings, FolderSettings, LoadOptions, Ranks};
use pairloom_core::model::{Model, Spec};
use pairloom_core::split::{Grammar, Split};
use pairloom_core::{Result, Text};
use pairloom_fuzz::checks::{check_tools, decoded, pair_rows};
use pairloom_fuzz::{all_special, ids_of, json};

const TEXTS: [&str; 3] = ["ab a  abc", " <s>ba<u> c</s>", "Ab's 12é字字\r\n▁e\u{301}🦉 "];

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    // Ids that are large, yet within the limit, only make the tables slow to fill.
    if data.split(|byte| !byte.is_ascii_digit()).any(|number| (5..8).contains(&number.len())) {
        return;
    }
    let Ok(encoder) = load(data).and_then(encoder_of) else { return };
    let spec = encoder.model().spec();
    let tokens: Vec<u8> = spec.vocab.iter().flat_map(|(_, bytes, _)| bytes).copied().collect();
    let tokens = String::from_utf8_lossy(&tokens[tokens.len().saturating_sub(40)..]);
    let texts = [&TEXTS[..], &[&tokens]].concat();
    texts.iter().for_each(|text| check_tools(&encoder, text, 5));
    ids_of(&encoder, Text::Bytes(b"a\xff\xe5\xad b"), &Default::default());
    // This tries the split on every character there is, so only some inputs take the time.
    if data.len().is_multiple_of(256) {
        _ = Ranks::of(encoder.model());
    }

    let Ok(saved) = formats::to_json(spec) else { return };
    let file = String::from_utf8_lossy(&saved);
    let again = formats::from_bytes(&saved, LoadOptions::default()).and_then(encoder_of);
    let again = again.unwrap_or_else(|error| panic!("{error}: {file}"));
    for text in texts {
        assert_eq!(results(&encoder, text), results(&again, text), "{text:?} {file}");
    }
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    let mut rng = Rng::with_seed(seed.into());
    let change = |root: &mut _| (rng.u8(..4) > 0).then(|| json::mutate(root, &mut rng))?;
    json::rewrite(data, size, change)
        .unwrap_or_else(|| libfuzzer_sys::fuzzer_mutate(data, size, most))
});

libfuzzer_sys::fuzz_crossover!(|first: &[u8], second: &[u8], out: &mut [u8], seed: u32| {
    let size = first.len().min(out.len());
    out[..size].copy_from_slice(&first[..size]);
    let change = |root: &mut _| json::graft(root, second, &mut Rng::with_seed(seed.into()));
    json::rewrite(out, size, change).unwrap_or(0)
});

/// The ids of a text, what they decode to, and the columns of a pair.
fn results(encoder: &Encoder, text: &str) -> impl Debug + PartialEq {
    let points: Vec<u32> = text.chars().map(u32::from).collect();
    let text = Text::Ucs4(&points);
    let ids = ids_of(encoder, text, &all_special());
    let bytes = decoded(encoder.model(), ids.as_deref());
    let pair = pair_rows(encoder, text, None, Side::Right);
    let columns = pair.map(|pair| (pair.ids, pair.type_ids, pair.spans, pair.word_ids));
    (ids, String::from_utf8_lossy(&bytes).into_owned(), columns)
}

fn encoder_of(spec: Spec) -> Result<Encoder> {
    Encoder::new(Arc::new(Model::new(spec)?))
}

fn load(data: &[u8]) -> Result<Spec> {
    static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());
    match (data.first(), data.iter().position(|&byte| byte == b'\x0c')) {
        (Some(b'{'), Some(at)) => {
            let [vocab, merges] = ["vocab.json", "merges.txt"].map(|name| FOLDER.path().join(name));
            std::fs::write(&vocab, &data[..at]).unwrap();
            std::fs::write(&merges, &data[at + 1..]).unwrap();
            formats::load_vocab_and_merges(&vocab, &merges, LoadOptions::default())
        }
        (Some(b'{' | b'\n'), _) => formats::from_bytes(data, LoadOptions::default()),
        (Some(b'['), _) => {
            let bert =
                BertSettings { lowercase: None, strip_accents: None, handle_chinese_chars: true };
            let (bert_normalizer, unk_token) = (Some(bert), Some("[UNK]".into()));
            let settings = FolderSettings { bert_normalizer, unk_token, ..Default::default() };
            formats::from_bytes(data, LoadOptions { settings, ..LoadOptions::default() })
        }
        _ => {
            let split = Some(vec![Split::Grammar(Grammar::Llama3)]);
            formats::from_bytes(data, LoadOptions { split, ..LoadOptions::default() })
        }
    }
}
