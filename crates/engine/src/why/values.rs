//! Looking into values, for the tracer.

use std::rc::Rc;

use craton_eval::describe;
use craton_value::{Kind, Marks, Path, Step, Value};

use super::{Tracer, Weight};
use crate::object::{differences_by, is_same};

/// How many parts of a value one search looks at, so that a long list is not searched once for each of its elements.
const SEARCH_BUDGET: usize = 2000;

const MOST_LEAVES: usize = 200;

/// A shorter text is in a secret by chance.
const LEAST_SECRET_BYTES: usize = 4;

/// How many of a value's parts are traced.
pub const MOST_PARTS: usize = 8;

/// The part of an expression's value whose change is to be explained.
#[derive(Clone)]
pub struct Wanted {
    pub path: Path,
    /// What it was, if that can be told.
    pub was: Option<Value>,
    /// The old and the new text of the nearest value on the way whose past is known. What goes into it shows there.
    pub texts: Option<Rc<[String; 2]>>,
    /// It goes into something sensitive, so no value on the way is shown.
    pub is_hidden: bool,
    /// The declaration whose expression this is.
    pub owner: Rc<str>,
}

impl Wanted {
    pub fn new(owner: &str, was: Option<Value>, is_hidden: bool) -> Wanted {
        Wanted { path: Path::new(), was, texts: None, is_hidden, owner: owner.into() }
    }

    pub fn note_texts(&mut self, now: &Value) {
        let text = |value: &Value| leaves(value).join("\n");
        self.texts = self.was.as_ref().map(|was| Rc::new([text(was), text(now)])).or(self.texts.take());
    }

    /// How likely it is that a first cause with this value has changed, if nothing but `usual` speaks for it.
    pub fn weigh(&self, value: &Value, usual: Weight) -> Weight {
        let (leaves, Some([old, new])) = (leaves(value), self.texts.as_deref()) else { return usual };
        // A single character or a truth is too likely to be there by chance.
        let is_telling = |leaf: &&String| leaf.len() > 1 && !matches!(leaf.as_str(), "true" | "false");
        match leaves
            .iter()
            .filter(is_telling)
            .map(|leaf| [old, new].map(|text| text.matches(leaf.as_str()).count()))
            .max_by_key(|[old, new]| new > old)
        {
            _ if self.was.is_some() => Weight::Proven,
            Some([before, after]) if after > before => Weight::Proven,
            Some([_, after]) if after > 0 && value.ty().is_primitive() => Weight::Steady,
            _ => usual,
        }
    }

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
        let has_changed = self.was.as_ref().is_none_or(|was| !is_same(was, &now));
        has_changed.then(|| self.note_texts(&now)).map(|()| now)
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

    /// The keys of what is hidden may be secrets too.
    pub fn name(&self, root: impl std::fmt::Display) -> String {
        if self.is_hidden { root.to_string() } else { format!("{root}{}", self.path) }
    }
}

impl Tracer<'_> {
    /// What follows "is". A plain value is hidden too if it is in a sensitive one anywhere in the plan.
    pub(super) fn describe(&self, wanted: &Wanted, value: &Value) -> String {
        let is_in_secret = |text: &str| {
            text.len() >= LEAST_SECRET_BYTES && self.secrets.get_or_init(|| self.find_secrets()).contains(text)
        };
        let hides = (wanted.is_hidden || value.as_str().is_some_and(is_in_secret))
            && value.is_known()
            && value.marks().is_empty();
        describe(&value.clone().with_marks(if hides { Marks::SENSITIVE } else { Marks::NONE }))
    }

    fn find_secrets(&self) -> String {
        fn collect(value: &Value, is_secret: bool, texts: &mut String) {
            let is_secret = is_secret || value.is_sensitive();
            texts.extend(value.as_str().filter(|_| is_secret).into_iter().flat_map(|text| [text, "\n"]));
            value
                .children()
                .iter()
                .filter(|it| is_secret || !it.deep_marks().is_empty())
                .for_each(|it| collect(it, is_secret, texts));
        }
        let mut texts = String::new();
        for change in &self.plan.changes {
            let marked = self.decl(change).map(|decl| decl.schema.block.mark_sensitive(&change.after));
            collect(marked.as_ref().unwrap_or(&change.after), false, &mut texts);
        }
        texts
    }
}

/// The first of a value's texts, numbers and keys, in lower case.
fn leaves(value: &Value) -> Vec<String> {
    let (mut stack, mut found) = (vec![value], Vec::new());
    while let Some(value) = stack.pop().filter(|_| found.len() < MOST_LEAVES) {
        found.extend(value.as_str().map(str::to_lowercase).or_else(|| Some(value.as_number()?.to_string())));
        found.extend(value.entries().take(MOST_LEAVES).map(|(key, _)| key.to_lowercase()));
        stack.extend(value.children().iter().take(MOST_LEAVES));
    }
    found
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
