//! Tells tokenizers apart, so that a store never mixes the ids of two.

use sha2::{Digest, Sha256};

use crate::Result;
use crate::formats::to_json;
use crate::model::{Kind, PairItem, Spec, Unknown, Vocab};

/// A SHA-256 in hexadecimal. The tables are hashed as they are, since spelling them out as JSON
/// takes as long as encoding ten megabytes.
pub fn fingerprint(spec: &Spec) -> Result<String> {
    let mut bytes = to_json(&without_tables(spec)?)?;
    let mut hasher = Sha256::new();
    let mut push = |numbers: [u32; 3], token: &[u8]| {
        bytes.extend(numbers.map(u32::to_le_bytes).as_flattened());
        bytes.extend(token);
        if bytes.len() > 16 << 10 {
            hasher.update(&bytes);
            bytes.clear();
        }
    };
    for (id, token, kind) in spec.vocab.iter() {
        push([id, (kind == Kind::ByteFallback).into(), token.len() as u32], token);
    }
    push([u32::MAX; 3], &[]);
    spec.merges.iter().for_each(|merge| push([merge.left, merge.right, merge.result], &[]));
    Ok(hasher.chain_update(bytes).finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

/// `spec` with no merges, and only the tokens that its other parts name.
fn without_tables(spec: &Spec) -> Result<Spec> {
    let Spec {
        stages,
        alphabet,
        unknown,
        vocab: all,
        merges: _,
        ignore_merges,
        template,
        strip_leading_space,
    } = spec;
    let mut named: Vec<_> = stages.added.iter().map(|token| token.id).collect();
    named.extend(template.before.iter().chain(&template.after));
    for (item, _) in &template.pair {
        if let PairItem::Token(id) = item {
            named.push(*id);
        }
    }
    if let Unknown::Token { id, .. } = unknown {
        named.push(*id);
    }
    let mut vocab = Vocab::default();
    for id in named {
        if let (None, Some(kind)) = (vocab.kind(id), all.kind(id)) {
            vocab.insert(id.into(), &all[id], kind)?;
        }
    }
    Ok(Spec {
        stages: stages.clone(),
        alphabet: *alphabet,
        unknown: *unknown,
        vocab,
        merges: Vec::new(),
        ignore_merges: *ignore_merges,
        template: template.clone(),
        strip_leading_space: *strip_leading_space,
    })
}
