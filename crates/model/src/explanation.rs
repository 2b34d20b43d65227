//! Why a plan makes its changes: facts, each with the facts that led to it. No fact holds a sensitive value.
//!
//! Changes share their causes, so the size is linear in the plan.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

/// What `craton why -json` prints, beside its version.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Explanation {
    pub changes: Vec<Explained>,
    pub facts: Vec<Fact>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Explained {
    pub address: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deposed: Option<String>,
    /// Its place among the facts.
    pub fact: usize,
    /// The place of the likeliest first cause.
    pub first_cause: usize,
    /// The likeliest chain in brief, with no value.
    pub why: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fact {
    pub kind: Kind,
    /// What it is about, such as `var.edition`.
    pub subject: String,
    /// A clause.
    pub text: String,
    /// The same with no value in it, if `text` has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub brief: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    /// It is a first cause that nothing rules out, and nothing shows either.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_guess: bool,
    /// Places among the facts, the likeliest first. A first cause has none.
    #[serde(default)]
    pub because: Vec<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// What happens to an instance.
    Change,
    /// An attribute of an instance differs.
    Attribute,
    /// A value passes through a local, an output or a module's variable.
    Flow,
    /// The text of the configuration: an argument, a local or a module's default.
    Argument,
    /// A variable of the root module.
    Variable,
    Drift,
    ProviderDefault,
    CreateBeforeDestroy,
    DataSource,
    /// A function whose result can differ with the same arguments, such as `file` or `timestamp`.
    Function,
    Tainted,
    /// A flag of the command.
    Request,
    /// A block has been added or removed.
    Block,
    Rename,
    Deferred,
    Unchanged,
    #[serde(other)]
    Other,
}

impl Fact {
    pub fn briefly(&self) -> &str {
        self.brief.as_ref().unwrap_or(&self.text)
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)?;
        self.place.iter().try_for_each(|place| write!(f, " ({place})"))
    }
}

/// A fact at its place in the tree of one change.
pub struct Visit<'a> {
    pub fact: &'a Fact,
    /// A sole cause has the depth of its effect, so that a long chain stays in one column.
    pub depth: usize,
    /// It is one of several causes.
    pub is_branch: bool,
    /// It has come up before, so its own causes are left out.
    pub is_repeated: bool,
}

impl Explanation {
    /// A fact and all that led to it, depth first.
    pub fn tree(&self, root: usize) -> impl Iterator<Item = Visit<'_>> {
        let (mut stack, mut seen) = (vec![(root, 0, false)], BTreeSet::new());
        std::iter::from_fn(move || {
            let (index, depth, is_branch) = stack.pop()?;
            let (fact, is_repeated) = (self.facts.get(index)?, !seen.insert(index));
            let branches = fact.because.len() > 1;
            let causes = fact.because.iter().rev().filter(|_| !is_repeated);
            stack.extend(causes.map(|&cause| (cause, depth + usize::from(branches), branches)));
            Some(Visit { fact, depth, is_branch, is_repeated })
        })
    }

    /// The likeliest first.
    pub fn first_causes(&self, root: usize) -> impl Iterator<Item = &Fact> {
        let (facts, mut seen) = (self.tree(root).map(|visit| visit.fact), BTreeSet::new());
        facts.filter(move |fact| fact.because.is_empty() && seen.insert(fact.to_string()))
    }

    /// Keeps the changes that pass the test, and the facts that those need.
    pub fn retain(&mut self, keep: impl Fn(&Explained) -> bool) {
        self.changes.retain(keep);
        let (mut stack, mut needed) = (Vec::from_iter(self.changes.iter().map(|it| it.fact)), BTreeSet::new());
        while let Some(index) = stack.pop() {
            let fact = self.facts.get(index).filter(|_| needed.insert(index));
            stack.extend(fact.into_iter().flat_map(|fact| &fact.because));
        }
        let needed = Vec::from_iter(needed);
        self.facts = needed.iter().map(|&index| self.facts[index].clone()).collect();
        let causes = self.facts.iter_mut().flat_map(|fact| &mut fact.because);
        for index in causes.chain(self.changes.iter_mut().flat_map(|it| [&mut it.fact, &mut it.first_cause])) {
            *index = needed.binary_search(index).unwrap_or(usize::MAX);
        }
    }
}
