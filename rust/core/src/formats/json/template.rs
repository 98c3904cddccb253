//! A file's post-processor as a [`Template`], and back.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::schema::{ByteLevel, TemplateStep};
use crate::model::PairItem::{First, Second, Token};
use crate::model::spelling::Names;
use crate::model::{Id, Layout, PairItem, Template, Trim};
use crate::{Error, Result};

const TEMPLATE_LIMIT: usize = 4096;

pub fn read(steps: &[TemplateStep]) -> Result<Template> {
    let mut whole = Template::default();
    // `TemplateProcessing` hands on each of its items as if it were a text of its own, so that
    // tokenizers fails on a later step that adds tokens, or takes a token for the text.
    let mut is_in_pieces = false;
    for step in steps {
        let template = read_step(step)?;
        whole.trims.extend(&template.trims);
        if matches!(step, TemplateStep::ByteLevel(_)) {
            continue;
        }
        if is_in_pieces {
            return Err(Error::Unsupported("a second template after TemplateProcessing".into()));
        }
        is_in_pieces = matches!(step, TemplateStep::Template { .. }) && template.pair.len() > 2;
        whole = if whole.pair.is_empty() {
            Template { trims: whole.trims, ..template }
        } else {
            wrap(whole, &template, matches!(step, TemplateStep::Bert { .. }))?
        };
    }
    Ok(whole)
}

fn read_step(step: &TemplateStep) -> Result<Template> {
    match step {
        &TemplateStep::ByteLevel(ByteLevel { trim_offsets, add_prefix_space, .. }) => {
            let trims = Vec::from_iter(trim_offsets.then_some(Trim { add_prefix_space }));
            Ok(Template { trims, ..Template::default() })
        }
        TemplateStep::Bert { cls, sep } => Ok(Template::bert(cls.1, sep.1)),
        &TemplateStep::Roberta { ref cls, ref sep, trim_offsets, add_prefix_space } => {
            Ok(Template::roberta(cls.1, sep.1, trim_offsets.then_some(Trim { add_prefix_space })))
        }
        TemplateStep::Template { single, pair, special_tokens } => {
            from_layouts(&read_layout(single, special_tokens)?, read_layout(pair, special_tokens)?)
        }
        TemplateStep::Other => Err(Error::Unsupported("an unknown post-processor".into())),
    }
}

/// The template in which each text of `outer` is that text with its tokens from `inner`. They take
/// the type id that `outer` gives the text, unless it `keeps_type_ids`.
fn wrap(inner: Template, outer: &Template, keeps_type_ids: bool) -> Result<Template> {
    let substitute = |layout: Layout, first: &[(PairItem, u32)], second: &[(PairItem, u32)]| {
        let mut whole = Layout::new();
        for (item, type_id) in layout {
            let retyped = |&(item, own)| (item, if keeps_type_ids { own } else { type_id });
            match item {
                First => whole.extend(first.iter().map(retyped)),
                Second => whole.extend(second.iter().map(retyped)),
                Token(_) => whole.push((item, type_id)),
            }
            check_length(&whole)?;
        }
        Ok(whole)
    };
    let single = inner.single_layout();
    let (first, second) = inner.pair.split_at(single.len().min(inner.pair.len()));
    let template = from_layouts(
        &substitute(outer.single_layout(), &single, &[])?,
        substitute(outer.pair_layout(), first, second)?,
    )?;
    Ok(Template { trims: inner.trims, is_roberta: outer.is_roberta, ..template })
}

fn from_layouts(single: &Layout, pair: Layout) -> Result<Template> {
    let ids = |items: &[(PairItem, u32)]| {
        let id = |&(item, _): &_| if let Token(id) = item { Some(id) } else { None };
        items.iter().map(id).collect::<Option<Vec<Id>>>()
    };
    let sides: Option<Vec<_>> = single.split(|&(item, _)| item == First).map(ids).collect();
    let Some(Ok([before, after])) = sides.map(<[_; 2]>::try_from) else {
        return Err(Error::Unsupported(
            "a template that does not hold the text exactly once".into(),
        ));
    };
    let mut type_ids: Vec<u32> = single.iter().map(|&(_, type_id)| type_id).collect();
    if type_ids.iter().all(|&type_id| type_id == 0) {
        type_ids.clear();
    }
    Ok(Template { before, after, type_ids, pair, ..Template::default() })
}

fn read_layout(entries: &[Value], special_tokens: &Value) -> Result<Layout> {
    let mut layout = Vec::new();
    for entry in entries {
        let (text, ids, fields) = match (entry.get("Sequence"), entry.get("SpecialToken")) {
            (Some(fields), _) => (&fields["id"], &Value::Null, fields),
            (_, Some(fields)) => {
                let name = fields["id"].as_str().unwrap_or_default();
                (&Value::Null, &special_tokens[name]["ids"], fields)
            }
            // Version 2.0.
            _ => (&entry["seq"], &entry["ids"], entry),
        };
        let items = match (text.as_str(), Vec::<Id>::deserialize(ids)) {
            (Some("A"), _) => vec![First],
            (Some("B"), _) => vec![Second],
            (None, Ok(ids)) => ids.into_iter().map(Token).collect(),
            _ => return Err(Error::Malformed(format!("the template's {entry} has no ids"))),
        };
        let type_id = u32::deserialize(&fields["type_id"]).unwrap_or(0);
        layout.extend(items.into_iter().map(|item| (item, type_id)));
        check_length(&layout)?;
    }
    Ok(layout)
}

fn check_length(layout: &Layout) -> Result<()> {
    if layout.len() > TEMPLATE_LIMIT {
        return Err(Error::past_limit("the length of a template", TEMPLATE_LIMIT));
    }
    Ok(())
}

pub fn write(template: &Template, names: &Names) -> Vec<TemplateStep> {
    let name = |id: Id| names[id].to_owned();
    let trim = template.trims.first().copied();
    if let (&[cls], &[sep]) = (&template.before[..], &template.after[..])
        && *template == Template::roberta(cls, sep, trim)
    {
        return vec![TemplateStep::Roberta {
            cls: (name(cls), cls),
            sep: (name(sep), sep),
            trim_offsets: trim.is_some(),
            add_prefix_space: trim.is_some_and(|trim| trim.add_prefix_space),
        }];
    }
    let trimming = |&Trim { add_prefix_space }| {
        TemplateStep::ByteLevel(ByteLevel { add_prefix_space, trim_offsets: true, use_regex: true })
    };
    let mut steps: Vec<_> = template.trims.iter().map(trimming).collect();
    if *template == (Template { trims: template.trims.clone(), ..Template::default() }) {
        return steps;
    }
    let mut special_tokens = Map::new();
    let mut entry = |(item, type_id): (PairItem, u32)| match item {
        First => json!({"Sequence": {"id": "A", "type_id": type_id}}),
        Second => json!({"Sequence": {"id": "B", "type_id": type_id}}),
        Token(id) => {
            let name = name(id);
            special_tokens.insert(name.clone(), json!({"id": name, "ids": [id], "tokens": [name]}));
            json!({"SpecialToken": {"id": name, "type_id": type_id}})
        }
    };
    let single = template.single_layout().into_iter().map(&mut entry).collect();
    let pair = template.pair_layout().into_iter().map(&mut entry).collect();
    steps.push(TemplateStep::Template { single, pair, special_tokens: special_tokens.into() });
    steps
}
