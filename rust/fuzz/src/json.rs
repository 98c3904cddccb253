//! Changes that leave JSON well-formed, so that they get past the parser to the loader.

use fastrand::Rng;
use serde_json::Value;

/// Rewrites the JSON in `data[..size]` and returns its new size, if it is JSON and still fits.
pub fn rewrite(
    data: &mut [u8],
    size: usize,
    change: impl FnOnce(&mut Value) -> Option<()>,
) -> Option<usize> {
    let mut value = serde_json::from_slice(&data[..size]).ok()?;
    change(&mut value)?;
    let bytes = serde_json::to_vec(&value).ok()?;
    data.get_mut(..bytes.len())?.copy_from_slice(&bytes);
    Some(bytes.len())
}

pub fn mutate(root: &mut Value, rng: &mut Rng) -> Option<()> {
    let place = rng.choice(pointers(root))?;
    match root.pointer_mut(&place)? {
        Value::Bool(flag) => *flag = !*flag,
        Value::String(text) => *text = changed(text, rng),
        Value::Array(items) => {
            let item = items.swap_remove(rng.choice(0..items.len())?);
            items.extend(vec![item; rng.usize(..3)]);
        }
        Value::Object(fields) => {
            let key = rng.choice(fields.keys())?.clone();
            let value = if rng.bool() { fields.remove(&key)? } else { fields.len().into() };
            fields.insert(changed(&key, rng), value);
        }
        other => *other = rng.u8(..14).into(),
    }
    Some(())
}

/// Copies a part of `other` to the same place in `root`, beside what is there or instead of it.
pub fn graft(root: &mut Value, other: &[u8], rng: &mut Rng) -> Option<()> {
    let other: Value = serde_json::from_slice(other).ok()?;
    let place = rng.choice(pointers(&other))?;
    match (root.pointer_mut(&place)?, other.pointer(&place)?.clone()) {
        (Value::Array(items), Value::Array(more)) if rng.bool() => items.extend(more),
        (Value::Object(fields), Value::Object(more)) if rng.bool() => fields.extend(more),
        (old, new) => *old = new,
    }
    Some(())
}

fn changed(text: &str, rng: &mut Rng) -> String {
    if rng.bool() {
        let names = ["", "a", "b", "ab", " ", "▁", "Ġ", "▁a", " a", "<0x41>", "A", "<u>", "<s>"];
        return (0..rng.usize(1..3)).filter_map(|_| rng.choice(names)).collect();
    }
    let mut bytes = [text.as_bytes(), &[0; 8]].concat();
    let size = libfuzzer_sys::fuzzer_mutate(&mut bytes, text.len(), text.len() + 8);
    String::from_utf8_lossy(&bytes[..size]).into_owned()
}

/// The JSON pointers to `value` and to everything in it.
fn pointers(value: &Value) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Array(items) => items.iter().zip(0..).map(|(v, at)| (at.to_string(), v)).collect(),
        Value::Object(fields) => fields.iter().map(|(key, v)| (key.clone(), v)).collect(),
        _ => Vec::new(),
    };
    let mut found = vec![String::new()];
    for (key, child) in children {
        found.extend(pointers(child).iter().map(|rest| format!("/{key}{rest}")));
    }
    found
}
