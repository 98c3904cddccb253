//! The text operations of a chat template that keep track of who wrote what.
//! The characters of a result always come from Python's own string operations.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use pairloom_core::Error;
use pairloom_core::encode::chat::{self, LoopEvent, Recorder};
use pyo3::prelude::*;
use pyo3::types::{
    PyDict, PyDictItems, PyDictKeys, PyDictValues, PyInt, PyList, PySet, PySlice, PyString,
    PyTuple, PyType,
};

use super::trace::{Author, SLOT, Trace, slices};
use crate::calls::exception;

/// The most characters in one text.
const LENGTH_LIMIT: usize = 1 << 26;
/// Handling this many characters counts as one step.
const STEP_LENGTH: usize = 256;
/// And so does handling this many items of a list.
const STEP_ITEMS: usize = 4;

type Object<'py> = Bound<'py, PyAny>;

/// Python objects that are looked up once, as each is needed many times for each message.
struct Handles {
    traced: Py<PyType>,
    slot: Py<PyString>,
    /// `"".join`
    join: Py<PyAny>,
    /// `str.__getitem__`, which gives a plain `str`.
    get_item: Py<PyAny>,
}

/// Makes traced texts, and counts the steps of one rendering.
#[pyclass(frozen, module = "pairloom._core.chat")]
pub struct Tracer {
    handles: Arc<Handles>,
    step_limit: usize,
    steps: AtomicUsize,
    /// What the template wrote of the values that went into a text without their traces.
    #[pyo3(get)]
    lost: Py<PyList>,
}

#[pymethods]
impl Tracer {
    #[new]
    fn new(traced: Bound<'_, PyType>) -> PyResult<Self> {
        let py = traced.py();
        let handles = Handles {
            traced: traced.unbind(),
            slot: PyString::intern(py, SLOT).unbind(),
            join: PyString::new(py, "").getattr("join")?.unbind(),
            get_item: py.get_type::<PyString>().getattr("__getitem__")?.unbind(),
        };
        Ok(Tracer::starting(py, Arc::new(handles), usize::MAX))
    }

    /// A new tracer, for one rendering.
    fn limited_to(&self, py: Python<'_>, steps: usize) -> Self {
        Tracer::starting(py, Arc::clone(&self.handles), steps)
    }

    fn spend(&self, steps: usize) -> PyResult<()> {
        let spent = self.steps.fetch_add(steps, Relaxed).saturating_add(steps);
        if spent > self.step_limit {
            return Err(exception(Error::past_limit("the number of steps", self.step_limit)));
        }
        Ok(())
    }

    /// Pays for making a text of this length.
    fn pay_for_text(&self, length: usize) -> PyResult<()> {
        check_length(length)?;
        self.pay_for_characters(length)
    }

    fn pay_for_characters(&self, count: usize) -> PyResult<()> {
        self.spend(count / STEP_LENGTH)
    }

    fn pay_for_items(&self, count: usize) -> PyResult<()> {
        self.spend(count.div_ceil(STEP_ITEMS))
    }

    /// Pays for one pass over the characters or items of `value`, and returns it.
    fn skim<'py>(&self, value: Object<'py>) -> PyResult<Object<'py>> {
        if value.is_instance_of::<PyString>() {
            self.pay_for_text(value.len()?)?;
        } else if !(value.is_instance_of::<PyInt>() || value.is_none()) {
            self.pay_for_items(value.len().unwrap_or(0))?;
        }
        Ok(value)
    }

    /// Pays for `value` with all that it holds, as comparing or printing reads it, and returns it.
    fn read<'py>(&self, value: Object<'py>) -> PyResult<Object<'py>> {
        self.walk(&value, |_| Ok(()))?;
        Ok(value)
    }

    /// Reads `value`, and notes that it goes into a text without its traces.
    fn lose(&self, value: &Object<'_>) -> PyResult<()> {
        let py = value.py();
        self.walk(value, |part| {
            let Some(known) = self.trace_of(part) else { return Ok(()) };
            for passage in slices(py, &known.get().trace.passages, Author::Template) {
                self.lost
                    .bind(py)
                    .append(self.handles.get_item.bind(py).call1((part, passage))?)?;
            }
            Ok(())
        })
    }

    fn label<'py>(&self, text: &Object<'py>, author: Author) -> PyResult<Object<'py>> {
        self.make(text, chat::Trace::of(text.len()?, Some(author.into())), None)
    }

    /// `text`, which was made from `source`, with as much of its trace as still holds: all of it
    /// if the characters are `aligned` one for one, and otherwise a sole author.
    fn derive<'py>(
        &self,
        text: &Object<'py>,
        source: &Object<'py>,
        aligned: bool,
    ) -> PyResult<Object<'py>> {
        let Some(known) = self.trace_of(source) else { return Ok(text.clone()) };
        let (known, length) = (&known.get().trace, text.len()?);
        let is_whole = aligned && known.length == length;
        let trace =
            if is_whole { known.clone() } else { chat::Trace::of(length, known.sole_author()) };
        self.make(text, trace, None)
    }

    fn slice<'py>(&self, text: &Object<'py>, start: usize, end: usize) -> PyResult<Object<'py>> {
        let py = text.py();
        let length = text.len()?;
        let kept = start.min(length)..end.clamp(start.min(length), length);
        if kept.len() == length {
            return Ok(text.clone());
        }
        let slice = PySlice::new(py, kept.start as isize, kept.end as isize, 1);
        let part = self.handles.get_item.bind(py).call1((text, slice))?;
        match self.trace_of(text) {
            Some(known) => self.make(&part, known.get().trace.slice(kept), None),
            None => Ok(part),
        }
    }

    fn mark_generated<'py>(&self, text: &Object<'py>) -> PyResult<Object<'py>> {
        let mut trace = chat::Trace::default();
        self.append(&mut trace, text)?;
        trace.generated = Vec::from_iter((trace.length > 0).then_some(0..trace.length));
        self.make(text, trace, None)
    }

    fn loop_entry<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.report(py, LoopEvent::Enter)
    }

    fn loop_advance<'py>(&self, py: Python<'py>, author: Option<Author>) -> PyResult<Object<'py>> {
        self.report(py, LoopEvent::Advance(author.map(Into::into)))
    }

    fn loop_exit<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.report(py, LoopEvent::Leave)
    }

    /// `a + b + ...`
    #[pyo3(signature = (first, *others))]
    fn add<'py>(&self, first: Object<'py>, others: &Bound<'py, PyTuple>) -> PyResult<Object<'py>> {
        let operands: Vec<_> = std::iter::once(first).chain(others).collect();
        if operands.iter().all(|operand| self.is_text(operand)) {
            return self.concat_texts(others.py(), operands);
        }
        let mut sum = operands[0].clone();
        for operand in &operands[1..] {
            let next = self.skim(sum.add(operand)?)?;
            if next.is_instance_of::<PyString>() {
                // Markup is text too, and escapes what is added to it.
                self.lose(&sum)?;
                self.lose(operand)?;
            }
            sum = next;
        }
        Ok(sum)
    }

    /// `a ~ b ~ ...`
    #[pyo3(signature = (*values))]
    fn concat<'py>(&self, values: &Bound<'py, PyTuple>) -> PyResult<Object<'py>> {
        let texts = values.iter().map(|value| self.to_text(value)).collect::<PyResult<_>>()?;
        self.concat_texts(values.py(), texts)
    }

    /// `"".join(texts)`, where the texts are what a template writes.
    fn join<'py>(&self, texts: &Object<'py>) -> PyResult<Object<'py>> {
        let (mut recorder, kept) = (Recorder::default(), PyList::empty(texts.py()));
        for text in texts.try_iter()? {
            let text = text?;
            match self.trace_of(&text).as_ref().map(Bound::get) {
                Some(Trace { event: Some(event), .. }) => recorder.record(*event),
                Some(known) => recorder.trace.append(&known.trace),
                None => recorder.trace.length += text.len()?,
            }
            check_length(recorder.trace.length)?;
            kept.append(text)?;
        }
        self.make(&self.joined(&kept)?, recorder.trace, None)
    }
}

impl Tracer {
    fn starting(py: Python<'_>, handles: Arc<Handles>, step_limit: usize) -> Self {
        let lost = PyList::empty(py).unbind();
        Tracer { handles, step_limit, steps: AtomicUsize::new(0), lost }
    }

    /// Pays for and visits `value` and all that it holds. What is held twice is paid for twice.
    fn walk(&self, value: &Object, visit: impl Fn(&Object) -> PyResult<()>) -> PyResult<()> {
        let (mut next, mut waiting) = (Some(value.clone()), Vec::new());
        while let Some(value) = next {
            let value = self.skim(value)?;
            visit(&value)?;
            if let Ok(dict) = value.cast::<PyDict>() {
                waiting.extend(dict.iter().flat_map(<[_; 2]>::from));
            } else if holds_items(&value) {
                waiting.extend(value.try_iter()?.collect::<PyResult<Vec<_>>>()?);
            }
            next = waiting.pop();
        }
        Ok(())
    }

    fn joined<'py>(&self, texts: &Bound<'py, PyList>) -> PyResult<Object<'py>> {
        self.handles.join.bind(texts.py()).call1((texts,))
    }

    fn is_text(&self, value: &Object) -> bool {
        value.is_exact_instance_of::<PyString>()
            || value.is_exact_instance(self.handles.traced.bind(value.py()))
    }

    fn trace_of<'py>(&self, text: &Object<'py>) -> Option<Bound<'py, Trace>> {
        if !text.is_exact_instance(self.handles.traced.bind(text.py())) {
            return None;
        }
        text.getattr(&self.handles.slot).ok()?.cast_into().ok()
    }

    fn append(&self, trace: &mut chat::Trace, text: &Object) -> PyResult<()> {
        match self.trace_of(text) {
            Some(known) => trace.append(&known.get().trace),
            None => trace.length += text.len()?,
        }
        Ok(())
    }

    /// A whole number counts as the template's, which spells tokens such as `<|image_1|>` with it.
    fn to_text<'py>(&self, value: Object<'py>) -> PyResult<Object<'py>> {
        if self.is_text(&value) {
            return Ok(value);
        }
        if value.is_exact_instance_of::<PyInt>() {
            return self.label(value.str()?.as_any(), Author::Template);
        }
        self.lose(&value)?;
        Ok(value.str()?.into_any())
    }

    fn concat_texts<'py>(&self, py: Python<'py>, texts: Vec<Object<'py>>) -> PyResult<Object<'py>> {
        if let [only] = &texts[..] {
            return self.skim(only.clone());
        }
        let mut trace = chat::Trace::default();
        texts.iter().try_for_each(|text| self.append(&mut trace, text))?;
        self.pay_for_text(trace.length)?;
        self.make(&self.joined(&PyList::new(py, texts)?)?, trace, None)
    }

    fn report<'py>(&self, py: Python<'py>, event: LoopEvent) -> PyResult<Object<'py>> {
        self.make(&PyString::new(py, ""), chat::Trace::default(), Some(event))
    }

    fn make<'py>(
        &self,
        text: &Object<'py>,
        trace: chat::Trace,
        event: Option<LoopEvent>,
    ) -> PyResult<Object<'py>> {
        let py = text.py();
        let traced = self.handles.traced.bind(py).call1((text,))?;
        traced.setattr(&self.handles.slot, Trace { trace, event })?;
        Ok(traced)
    }
}

/// The collections besides dicts that a template can make.
fn holds_items(value: &Object) -> bool {
    value.is_instance_of::<PyList>()
        || value.is_instance_of::<PyTuple>()
        || value.is_instance_of::<PySet>()
        || value.is_instance_of::<PyDictKeys>()
        || value.is_instance_of::<PyDictValues>()
        || value.is_instance_of::<PyDictItems>()
}

#[pyfunction]
pub fn check_length(length: usize) -> PyResult<()> {
    if length > LENGTH_LIMIT {
        return Err(exception(Error::past_limit("the length of a text", LENGTH_LIMIT)));
    }
    Ok(())
}
