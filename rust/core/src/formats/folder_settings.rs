//! What a model folder's `tokenizer_config.json` and its neighbours change in a tokenizer.

use foldhash::{HashMap, HashSet};

use super::json::check_prefix_space;
use crate::error::quoted;
use crate::model::PairItem::{First, Second, Token};
use crate::model::{Alphabet, Decoding, DecodingStep, Id, LeadingSpaces, Spec, Template, Trim};
use crate::pipeline::{AddedToken, BertOptions, CharMap, Normalizer, PrefixSpace};
use crate::split::{Grammar, Pattern, Split};
use crate::{Error, Result};

/// What CLIP and the first GPT put after the last token of a word.
pub const WORD_END: &str = "</w>";

/// A token without an id keeps the one it has, or takes the next.
pub type NewToken = (AddedToken, Option<u64>);

/// `None` leaves the file's own choice.
#[derive(Default)]
pub struct FolderSettings {
    /// Those of `added_tokens_decoder`, whose flags replace the file's.
    pub listed_tokens: Vec<NewToken>,
    /// Those that are only named, such as `eos_token`. An added token keeps the flags that it has.
    pub implied_tokens: Vec<NewToken>,
    pub template: Option<NamedTemplate>,
    /// For GPT-2's pre-tokenizer.
    pub add_prefix_space: Option<bool>,
    /// Takes away the space that a SentencePiece model puts before a text.
    pub drops_dummy_prefix: bool,
    /// For RoBERTa's template, which a `template` given here then is.
    pub trim_offsets: Option<bool>,
    pub bert_normalizer: Option<BertSettings>,
    /// CLIP's own decoder leaves each `</w>` in the text, and transformers makes spaces of them.
    pub decodes_word_ends: bool,
    /// For a vocabulary that does not mark its unknown token.
    pub unk_token: Option<String>,
    pub layout: PieceLayout,
}

/// A text is `before text after`, and a pair `before first after_first before_second second after`.
pub struct NamedTemplate {
    pub before: Vec<String>,
    pub after: Vec<String>,
    pub after_first: Vec<String>,
    pub before_second: Vec<String>,
    /// The type id from `before_second` on.
    pub second_type_id: u32,
}

#[derive(Clone, Copy)]
pub struct BertSettings {
    /// `None` for a `vocab.txt` that comes alone.
    pub lowercase: Option<bool>,
    /// `None` follows `lowercase`.
    pub strip_accents: Option<bool>,
    pub handle_chinese_chars: bool,
}

/// XLM-R has four control tokens where its SentencePiece file has three, which shifts every other
/// id by one, and `<mask>` at the end.
#[derive(Default)]
pub struct PieceLayout {
    pub first: Vec<String>,
    /// How many pieces `first` takes the place of.
    pub dropped: usize,
    pub last: Vec<String>,
}

impl BertSettings {
    pub(super) fn options(self, lowercase_by_default: bool) -> BertOptions {
        let lowercase = self.lowercase.unwrap_or(lowercase_by_default);
        BertOptions {
            clean_text: true,
            handle_chinese_chars: self.handle_chinese_chars,
            strip_accents: self.strip_accents.unwrap_or(lowercase),
            lowercase,
        }
    }
}

impl FolderSettings {
    /// As in transformers, a setting for one kind of step leaves any other pipeline as it is.
    pub(super) fn apply(self, spec: &mut Spec) -> Result<()> {
        if let (Some(bert), [Normalizer::Chars(CharMap::Bert(own))]) =
            (self.bert_normalizer, &mut spec.stages.normalizers[..])
        {
            *own = BertOptions { clean_text: own.clean_text, ..bert.options(own.lowercase) };
        }
        if let Some(add_prefix_space) = self.add_prefix_space {
            set_prefix_space(spec, add_prefix_space)?;
        }
        if self.drops_dummy_prefix && spec.alphabet != Alphabet::Bytes {
            drop_dummy_prefix(spec);
        }
        let has_word_ends = spec.affixes.end_suffix == WORD_END.as_bytes();
        if self.decodes_word_ends && has_word_ends && spec.alphabet == Alphabet::Bytes {
            spec.decoding = clip_decoding()?;
        }
        add_folder_tokens(spec, self.listed_tokens, self.implied_tokens)?;
        if let Some(template) = self.template {
            spec.template = template.with_ids_of(spec, self.trim_offsets.is_some())?;
        }
        if let Some(trims) = self.trim_offsets.filter(|_| spec.template.is_roberta) {
            let add_prefix_space = self.add_prefix_space == Some(true);
            spec.template.trims = Vec::from_iter(trims.then_some(Trim { add_prefix_space }));
        }
        Ok(())
    }
}

fn set_prefix_space(spec: &mut Spec, add_prefix_space: bool) -> Result<()> {
    let stages = &mut spec.stages;
    let is_gpt2 = matches!(stages.splits[..], [Split::Grammar(Grammar::Gpt2)]);
    if spec.alphabet == Alphabet::Bytes && is_gpt2 && stages.rewrites.is_empty() {
        stages.prefix_space =
            if add_prefix_space { PrefixSpace::Always } else { PrefixSpace::Never };
    }
    check_prefix_space(spec)
}

/// Steps that are read literally still spell the prefix `▁`.
fn drop_dummy_prefix(spec: &mut Spec) {
    let stages = &mut spec.stages;
    let is_prefix =
        |step: &_| matches!(step, Normalizer::Prepend(text) if text == " " || text == "▁");
    stages.normalizers.retain(|step| !is_prefix(step));
    stages.prefix_space = PrefixSpace::Never;
    stages.rewrites.iter_mut().for_each(|rewrite| rewrite.prefix = PrefixSpace::Never);
    match &mut spec.decoding {
        Decoding::Concatenate(leading @ LeadingSpaces::DropOne) => *leading = LeadingSpaces::Keep,
        Decoding::Concatenate(_) => {}
        Decoding::Steps(steps) => steps.iter_mut().for_each(|step| match step {
            DecodingStep::Metaspace { strips_first, .. } => *strips_first = false,
            DecodingStep::Strip { content: ' ', start, .. } => *start = 0,
            _ => {}
        }),
    }
}

pub(super) fn clip_decoding() -> Result<Decoding> {
    let replace = |source, to: &str| {
        Pattern::new(source).map(|pattern| DecodingStep::Replace { pattern, to: to.into() })
    };
    Ok(Decoding::Steps(vec![
        DecodingStep::ByteLevel,
        replace(WORD_END, " ")?,
        replace(r" \z", "")?,
    ]))
}

fn add_folder_tokens(spec: &mut Spec, listed: Vec<NewToken>, implied: Vec<NewToken>) -> Result<()> {
    let has_role: HashSet<&str> = (implied.iter())
        .filter_map(|(token, _)| token.special.then_some(token.content.as_str()))
        .collect();
    let in_file: HashMap<&str, &AddedToken> =
        spec.stages.added.iter().map(|token| (token.content.as_str(), token)).collect();
    let mut changed = Vec::new();
    for (mut token, id) in listed {
        let old = in_file.get(token.content.as_str()).copied();
        token.id = old.map_or(0, |old| old.id);
        if old != Some(&token) {
            // As in tokenizers, a token that was special once stays so.
            token.special |=
                has_role.contains(&*token.content) || old.is_some_and(|old| old.special);
            changed.push((token, id));
        }
    }
    let mut names: HashSet<String> = in_file.into_keys().map(String::from).collect();
    names.extend(changed.iter().map(|(token, _)| token.content.clone()));
    changed.extend(implied.into_iter().filter(|(token, _)| names.insert(token.content.clone())));
    // Adding walks the whole vocabulary, and most folders only repeat what the file says.
    if changed.is_empty() { Ok(()) } else { spec.add_tokens(changed) }
}

impl NamedTemplate {
    fn with_ids_of(&self, spec: &Spec, is_roberta: bool) -> Result<Template> {
        let id = |name: &String| {
            let missing = || format!("the template's {} is not a token", quoted(name.as_bytes()));
            spec.token_named(name).ok_or_else(|| Error::Malformed(missing()))
        };
        let ids = |names: &[String]| names.iter().map(id).collect::<Result<Vec<Id>>>();
        let (before, after) = (ids(&self.before)?, ids(&self.after)?);
        match (&before[..], &after[..]) {
            ([], []) => return Ok(Template::default()),
            (&[cls], &[sep]) if is_roberta => return Ok(Template::roberta(cls, sep, None)),
            _ => {}
        }
        let half = |opening: &[Id], text, closing: &[Id], type_id| {
            let tokens = |ids: &[Id]| ids.iter().copied().map(Token).collect::<Vec<_>>();
            let items = [tokens(opening), vec![text], tokens(closing)].concat();
            items.into_iter().map(move |item| (item, type_id))
        };
        let first = half(&before, First, &ids(&self.after_first)?, 0);
        let second = half(&ids(&self.before_second)?, Second, &after, self.second_type_id);
        Ok(Template { pair: first.chain(second).collect(), before, after, ..Template::default() })
    }
}
