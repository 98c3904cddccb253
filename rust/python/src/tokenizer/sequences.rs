//! The texts of a batch as Python gives them: single or in pairs, whole or split into words.

use pairloom_core::Text;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::ffi::text::{Texts, each_text, located, view};

pub enum Sequences<'py> {
    Whole {
        first: Texts<'py>,
        second: Option<Texts<'py>>,
    },
    /// The words of all texts, each first text before its second, and where each text starts.
    Words {
        words: Vec<Bound<'py, PyAny>>,
        offsets: Vec<usize>,
    },
}

impl<'py> Sequences<'py> {
    pub fn new(
        texts: &Bound<'py, PyAny>,
        pairs: Option<&Bound<'py, PyAny>>,
        is_split_into_words: bool,
    ) -> PyResult<Self> {
        if !is_split_into_words {
            let (first, second) = (texts.extract()?, pairs.map(|pairs| pairs.extract()));
            return Ok(Sequences::Whole { first, second: second.transpose()? });
        }
        let all = |texts: &Bound<'py, PyAny>| each_text(texts)?.collect::<PyResult<Vec<_>>>();
        let (mut words, mut offsets) = (Vec::new(), vec![0]);
        let per_row = 1 + usize::from(pairs.is_some());
        for (index, text) in
            interleave(all(texts)?, pairs.map(all).transpose()?)?.iter().enumerate()
        {
            add_words(text, &mut words)
                .map_err(|error| located(text.py(), error, index / per_row))?;
            offsets.push(words.len());
        }
        Ok(Sequences::Words { words, offsets })
    }

    /// The `texts` and `word_offsets` of [`Inputs`](pairloom_core::encode::Inputs).
    pub fn views(&self) -> PyResult<(Vec<Text<'_>>, Option<&[usize]>)> {
        match self {
            Sequences::Whole { first, second } => {
                let (first, second) = (first.views()?, second.as_ref().map(Texts::views));
                Ok((interleave(first, second.transpose()?)?, None))
            }
            Sequences::Words { words, offsets } => {
                Ok((words.iter().map(view).collect::<PyResult<_>>()?, Some(offsets)))
            }
        }
    }
}

/// The characters of each text that is UTF-8 and not ASCII, as in an Arrow column. Spans count a
/// text's stored units, and must count characters as they do in a `str`.
pub fn as_characters(texts: &[Text]) -> Vec<(usize, Vec<u32>)> {
    let widen = |(index, text): (usize, &Text)| match text {
        Text::Utf8(text) if !text.is_ascii() => {
            Some((index, text.chars().map(u32::from).collect()))
        }
        _ => None,
    };
    texts.iter().enumerate().filter_map(widen).collect()
}

fn add_words<'py>(text: &Bound<'py, PyAny>, words: &mut Vec<Bound<'py, PyAny>>) -> PyResult<()> {
    if text.is_instance_of::<PyString>() || text.is_instance_of::<PyBytes>() {
        return Err(PyTypeError::new_err("with is_split_into_words, a text is a list of words"));
    }
    for word in each_text(text)? {
        let word = word?;
        view(&word)?;
        words.push(word);
    }
    Ok(())
}

fn interleave<T>(first: Vec<T>, second: Option<Vec<T>>) -> PyResult<Vec<T>> {
    let Some(second) = second else { return Ok(first) };
    if first.len() != second.len() {
        return Err(PyValueError::new_err(format!(
            "there are {} texts but {} pairs",
            first.len(),
            second.len()
        )));
    }
    Ok(first.into_iter().zip(second).flat_map(<[T; 2]>::from).collect())
}
