//! Looking into values, for the tracer.

use std::rc::Rc;

use craton_eval::describe;
use craton_value::{Kind, Marks, Path, Step, Value};

use crate::object::{differences_by, is_same};

/// How many parts of a value one search looks at, so that a long list is not searched once for each of its elements.
const SEARCH_BUDGET: usize = 2000;

/// How many of a value's parts are traced.
pub const MOST_PARTS: usize = 8;

/// The part of an expression's value whose change is to be explained.
#[derive(Clone)]
pub struct Wanted {
    pub path: Path,
    /// What it was, if that can be told.
    pub was: Option<Value>,
    /// It goes into something sensitive, so no value on the way is shown.
    pub is_hidden: bool,
    /// The declaration whose expression this is.
    pub owner: Rc<str>,
}

impl Wanted {
    pub fn at(&self, path: Path) -> Wanted {
        Wanted { path, ..self.clone() }
    }

    /// The same part, in a value that has these steps around it.
    pub fn under(&self, steps: &[Step]) -> Wanted {
        self.at(Path([steps, self.path.steps()].concat()))
    }

    /// A value that only has a share in the part.
    pub fn whole(&self) -> Wanted {
        Wanted { path: Path::new(), was: None, ..self.clone() }
    }

    /// The part as `value` has it, unless that is what it was. It hides the rest of the way if it is marked.
    pub fn changed_in(&mut self, value: &Value) -> Option<Value> {
        let now = part(value, self.path.steps());
        self.is_hidden |= !now.deep_marks().is_empty();
        self.was.as_ref().is_none_or(|was| !is_same(was, &now)).then_some(now)
    }

    /// The parts of `now` that differ, if they can be told from the whole.
    pub fn narrowed(&self, now: &Value) -> Vec<Wanted> {
        let deeper = |path: &Path, was| Wanted { was, ..self.at(Path([self.path.steps(), path.steps()].concat())) };
        let paths = self
            .was
            .as_ref()
            .map(|was| differences_by(&is_same, &was.unmark_deep(), &now.unmark_deep()))
            .unwrap_or_default();
        if paths.iter().any(|path| !path.is_empty()) {
            let was = |path: &Path| self.was.as_ref().map(|was| part(was, path.steps()));
            return paths.iter().take(MOST_PARTS).map(|path| deeper(path, was(path))).collect();
        }
        let old =
            self.was.as_ref().map(Value::children).filter(|old| old.len() * now.children().len() <= SEARCH_BUDGET);
        let is_new =
            |it: &Value| !it.is_wholly_known() || old.is_some_and(|old| !old.iter().any(|old| is_same(old, it)));
        let new = steps(now).filter(|(_, child)| is_new(child) && !matches!(now.kind(), Kind::Set(_)));
        new.take(MOST_PARTS).map(|(step, _)| deeper(&Path(vec![step]), None)).collect()
    }

    /// What follows "is".
    pub fn describe(&self, value: &Value) -> String {
        let hides = self.is_hidden && value.is_known() && value.marks().is_empty();
        describe(&value.clone().with_marks(if hides { Marks::SENSITIVE } else { Marks::NONE }))
    }

    /// The keys of what is hidden may be secrets too.
    pub fn name(&self, root: impl std::fmt::Display) -> String {
        if self.is_hidden { root.to_string() } else { format!("{root}{}", self.path) }
    }
}

/// It has the marks of all around it. All inside an unknown is unknown, and what is missing is null.
pub fn part(value: &Value, steps: &[Step]) -> Value {
    steps.iter().fold(value.clone(), |value, step| {
        let missing = if value.is_known() { Value::NULL } else { Value::DYNAMIC };
        step.apply(&value).cloned().unwrap_or(missing).with_marks(value.marks())
    })
}

/// The children of a value, each with the step to it.
pub fn steps(value: &Value) -> impl Iterator<Item = (Step, &Value)> {
    let keys = value.as_entries().map(|entries| entries.keys());
    value.children().iter().enumerate().map(move |(position, child)| match (value.kind(), keys) {
        (Kind::Object(_), Some(keys)) => (Step::attr(keys[position].clone()), child),
        (_, Some(keys)) => (Step::key(keys[position].clone()), child),
        (Kind::Set(_), _) => (Step::Index(child.clone()), child),
        _ => (Step::index(position), child),
    })
}

/// The first place in `haystack` that has the value.
pub fn search(haystack: &Value, needle: &Value) -> Option<Path> {
    fn inside(value: &Value, needle: &Value, budget: &mut usize) -> Option<Vec<Step>> {
        if is_same(value, needle) {
            return Some(Vec::new());
        }
        for (step, child) in steps(value) {
            *budget = budget.checked_sub(1)?;
            if let Some(rest) = inside(child, needle, budget) {
                return Some([vec![step], rest].concat());
            }
        }
        None
    }
    inside(haystack, needle, &mut { SEARCH_BUDGET }).map(Path)
}
