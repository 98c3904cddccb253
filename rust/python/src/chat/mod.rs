//! `pairloom._core.chat`: the native half of `encode_chat`.

mod trace;
mod tracer;

use numpy::PyArray1;
use pairloom_core::encode::chat::{self, Answer, Chat, Rendered};
use pairloom_core::model::Id;
use pyo3::prelude::*;

use crate::calls::exception;
use crate::ffi::text::view;
use crate::options::{allowed_special, at_least, checked_threads};
use crate::tokenizer::{Tokenizer, sized};
use trace::trace_of;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<trace::Author>()?;
    module.add_class::<trace::Trace>()?;
    module.add_class::<tracer::Tracer>()?;
    module.add_class::<Answers>()?;
    module.add_class::<ChatBatch>()?;
    module.add_class::<Framing>()?;
    module.add_class::<Guard>()?;
    module.add_function(wrap_pyfunction!(tracer::check_length, module)?)?;
    module.add_function(wrap_pyfunction!(added_tokens, module)?)?;
    module.add_function(wrap_pyfunction!(encode_chats, module)?)
}

#[pyfunction]
fn added_tokens(tokenizer: &Tokenizer) -> Vec<&str> {
    tokenizer.model().spec().stages.added.iter().map(|token| token.content.as_str()).collect()
}

#[pyclass(frozen, module = "pairloom._core.chat")]
struct Guard(chat::Guard);

#[pymethods]
impl Guard {
    #[new]
    fn new(tokenizer: &Tokenizer, written: Vec<String>, allowed: &Bound<PyAny>) -> PyResult<Self> {
        let model = tokenizer.model();
        Ok(Guard(chat::Guard::new(model, &written, &allowed_special(model, allowed)?)))
    }
}

#[pyclass(frozen, module = "pairloom._core.chat")]
struct Framing(chat::Framing);

#[pymethods]
impl Framing {
    #[new]
    fn new(opening: &str, closing: &str) -> Self {
        Framing(chat::Framing {
            opening: opening.chars().collect(),
            closing: closing.chars().collect(),
        })
    }
}

/// The characters of a rendered chat that the assistant mask covers.
#[pyclass(frozen, module = "pairloom._core.chat")]
struct Answers(Vec<Answer>);

#[pymethods]
impl Answers {
    #[staticmethod]
    fn marked(text: &Bound<PyAny>) -> PyResult<Self> {
        let mut marked = trace_of(text)?.get().trace.generated.clone();
        marked.sort_by_key(|range| range.start);
        Ok(Answers(marked.into_iter().map(Answer::from).collect()))
    }

    #[staticmethod]
    fn framed(text: &Bound<PyAny>, usual: &Framing, after_tool: &Framing) -> PyResult<Self> {
        let trace = trace_of(text)?;
        let rendered = Rendered { text: view(text)?, trace: &trace.get().trace };
        rendered.answers(&usual.0, &after_tool.0).map(Answers).map_err(exception)
    }

    /// The `[start, end)` of each answer, in order. They are checked against the trace.
    #[staticmethod]
    fn at(text: &Bound<PyAny>, ranges: Vec<[usize; 2]>) -> PyResult<Self> {
        let answers: Vec<_> = ranges.iter().map(|&[start, end]| Answer::from(start..end)).collect();
        chat::check_answers(&trace_of(text)?.get().trace, &answers).map_err(exception)?;
        Ok(Answers(answers))
    }
}

/// Chat `i` is `offsets[i]:offsets[i + 1]` of both `ids` and `assistant_mask`.
#[pyclass(frozen, get_all, module = "pairloom._core.chat")]
struct ChatBatch {
    ids: Py<PyArray1<Id>>,
    assistant_mask: Py<PyArray1<bool>>,
    offsets: Py<PyArray1<i64>>,
}

#[pyfunction]
fn encode_chats<'py>(
    tokenizer: &Bound<'py, Tokenizer>,
    texts: Vec<Bound<'py, PyAny>>,
    guards: Vec<Bound<'py, Guard>>,
    answers: Vec<Option<Bound<'py, Answers>>>,
    max_length: Option<&Bound<'py, PyAny>>,
    threads: Option<&Bound<'py, PyAny>>,
) -> PyResult<ChatBatch> {
    let (py, encoder) = (tokenizer.py(), &tokenizer.get().encoder);
    let max_length = max_length.map(|most| at_least(0, "max_length", most)).transpose()?;
    let threads = checked_threads(threads)?;
    let traces = texts.iter().map(trace_of).collect::<PyResult<Vec<_>>>()?;
    let mut chats = Vec::with_capacity(texts.len());
    for (((text, trace), guard), answers) in texts.iter().zip(&traces).zip(&guards).zip(&answers) {
        chats.push(Chat {
            rendered: Rendered { text: view(text)?, trace: &trace.get().trace },
            answers: answers.as_ref().map_or(&[], |answers| &answers.get().0),
            guard: &guard.get().0,
        });
    }
    let size = chats.iter().map(|chat| chat.rendered.text.len()).sum();
    let batch = sized(py, size, |watch| encoder.encode_chats(&chats, max_length, threads, watch))?;
    Ok(ChatBatch {
        ids: PyArray1::from_vec(py, batch.ids).unbind(),
        assistant_mask: PyArray1::from_vec(py, batch.assistant_mask).unbind(),
        offsets: PyArray1::from_iter(py, batch.offsets.iter().map(|&at| at as i64)).unbind(),
    })
}
