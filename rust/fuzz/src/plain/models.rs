//! Each model's way from one word to its ids, with no trie.

use pairloom_core::model::{Algorithm, Alphabet, Id, Kind, Model, Spec, Unknown};

/// `None` if the word cannot be spelled.
pub fn ids_of_word(model: &Model, word: &[u8]) -> Option<Vec<Id>> {
    let spec = model.spec();
    let whole = spec.vocab.find(word).map(|id| vec![id]);
    match &spec.algorithm {
        Algorithm::Bpe => whole.filter(|_| spec.ignore_merges).or(model.merge_word(word).ok()),
        Algorithm::WordLevel => whole.or(unknown(spec)),
        Algorithm::WordPiece { max_symbols } => {
            longest_first(spec, word, *max_symbols).or(unknown(spec))
        }
        Algorithm::Unigram(unigram) => most_likely(spec, &unigram.scores, word),
        Algorithm::ScoredBpe(_) => unimplemented!("it has no faster twin"),
    }
}

fn unknown(spec: &Spec) -> Option<Vec<Id>> {
    match spec.unknown {
        Unknown::Token { id, .. } => Some(vec![id]),
        Unknown::Skip => Some(Vec::new()),
        Unknown::Error => None,
    }
}

/// Where each symbol of `word` starts, and where the last one ends.
fn edges(spec: &Spec, word: &[u8]) -> Vec<usize> {
    let next =
        |&at: &usize| (at < word.len()).then(|| at + spec.alphabet.symbol_length(&word[at..]));
    std::iter::successors(Some(0), next).collect()
}

fn longest_first(spec: &Spec, word: &[u8], max_symbols: usize) -> Option<Vec<Id>> {
    let edges = Some(edges(spec, word)).filter(|edges| edges.len() - 1 <= max_symbols)?;
    let (mut ids, mut start) = (Vec::new(), 0);
    while start < word.len() {
        let prefix = if start > 0 { &spec.affixes.continuing_prefix[..] } else { &[] };
        let token =
            |&end: &usize| Some((spec.vocab.find(&[prefix, &word[start..end]].concat())?, end));
        let (id, end) = edges.iter().rev().take_while(|&&end| end > start).find_map(token)?;
        ids.push(id);
        start = end;
    }
    Some(ids)
}

fn most_likely(spec: &Spec, scores: &[f64], word: &[u8]) -> Option<Vec<Id>> {
    let unknown_score = scores.iter().copied().fold(f64::MAX, f64::min) - 10.0;
    let edges = edges(spec, word);
    let longest = spec.vocab.iter().map(|(_, token, _)| token.len()).max()?;
    // For each edge, the score of the best path to it, and where that path's last token starts.
    let mut best = vec![(0.0, 0)];
    for end in 1..edges.len() {
        let arrival = |start: usize| {
            let known = spec.vocab.find(&word[edges[start]..edges[end]]);
            let score = known.map(|id| scores[id as usize]);
            Some((best[start].0 + score.or((start + 1 == end).then_some(unknown_score))?, start))
        };
        let arrivals = (end.saturating_sub(longest)..end).filter_map(arrival);
        best.push(arrivals.reduce(|best, other| if other.0 > best.0 { other } else { best })?);
    }
    let (mut tokens, mut end) = (Vec::new(), edges.len() - 1);
    while end > 0 {
        tokens.push(&word[edges[best[end].1]..edges[end]]);
        end = best[end].1;
    }
    tokens.reverse();
    let is_unknown = |token: &[u8]| spec.vocab.find(token).is_none();
    let runs = tokens.chunk_by(|left, right| is_unknown(left) && is_unknown(right));
    let ids = runs.map(<[_]>::concat).map(|run| match spec.vocab.find(&run) {
        Some(id) => Some(vec![id]),
        None => fallback_bytes(spec, &run).or(unknown(spec)),
    });
    Some(ids.collect::<Option<Vec<_>>>()?.concat())
}

fn fallback_bytes(spec: &Spec, run: &[u8]) -> Option<Vec<Id>> {
    let falls_back = spec.alphabet == Alphabet::Chars { byte_fallback: true };
    let id_of = |&byte: &u8| {
        let is_it =
            |&(_, token, kind): &(_, &[u8], _)| kind == Kind::ByteFallback && token == [byte];
        spec.vocab.iter().find(is_it).filter(|_| falls_back).map(|(id, ..)| id)
    };
    run.iter().map(id_of).collect()
}
