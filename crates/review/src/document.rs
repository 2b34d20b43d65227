//! The stored form. A reader passes over the fields that it does not know, so adding one needs no new version.

use craton_model::explanation::Explanation;
use craton_model::plan::{Note, Renames};
use serde::{Deserialize, Serialize};

use crate::graph::Graph;

pub(crate) const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Review {
    pub(crate) craton_review: u32,
    /// What the plan does, in its order.
    pub changes: Vec<Resource>,
    /// What has changed outside since the state was written.
    pub drift: Vec<Resource>,
    pub outputs: Vec<Line>,
    pub checks: Vec<Check>,
    /// How many managed objects the plan leaves alone.
    pub unchanged: u32,
    /// `None` if the engine gave none, or it is too large.
    pub graph: Option<Graph>,
    /// What is deferred, the waves of a rollout, and a partial refresh.
    pub notes: Vec<Note>,
    /// Only Craton gives these two. No fact has a value in it.
    pub explanation: Explanation,
    pub renames: Renames,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Resource {
    pub address: String,
    /// Empty for the root.
    pub module: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub action: Action,
    /// The plan's own word, such as `replace_because_tainted`.
    pub reason: Option<String>,
    pub moved_from: Option<String>,
    pub is_imported: bool,
    pub deposed: Option<String>,
    /// The names of the attributes that differ.
    pub attributes: Vec<String>,
    /// The paths whose changes force its replacement, such as `disk[0].size`.
    pub forced_by: Vec<String>,
    /// For an update, the paths that differ, such as `tags.team`.
    pub paths: Vec<String>,
    /// Its place among the explanation's changes.
    pub explained: Option<usize>,
    pub lines: Vec<Line>,
}

/// From the most dangerous to the least.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Delete,
    Replace,
    /// The new object is made before the old one goes.
    CreateThenDelete,
    Forget,
    /// A new object is made, and the old one is left where it is.
    CreateThenForget,
    Update,
    Create,
    Read,
    /// It is only moved or imported.
    #[default]
    Keep,
}

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Line {
    pub mark: Mark,
    pub depth: u16,
    /// It has no control character.
    pub text: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub forces_replacement: bool,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    Keep,
    Add,
    Remove,
    Change,
    /// It says what was left out.
    Note,
}

/// A `check` block, or the conditions of one object.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Check {
    pub address: String,
    pub status: CheckStatus,
    pub problems: Vec<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Pass,
    Fail,
    Error,
    #[serde(other)]
    Unknown,
}

impl Action {
    pub fn destroys(self) -> bool {
        matches!(self, Action::Delete | Action::Replace | Action::CreateThenDelete)
    }

    pub fn creates(self) -> bool {
        matches!(self, Action::Create | Action::Replace | Action::CreateThenDelete | Action::CreateThenForget)
    }
}

impl Review {
    /// The error is a clause.
    pub fn parse(bytes: &[u8]) -> Result<Review, String> {
        let review: Review = serde_json::from_slice(bytes).map_err(|_| "the plan's review cannot be read")?;
        match review.craton_review {
            VERSION => Ok(review),
            other => Err(format!("the plan's review has format {other}, and this release reads {VERSION}")),
        }
    }

    /// Each outside change that goes against the configuration, with the change that undoes it. Providers report many
    /// others, such as an attribute that a second resource manages.
    pub fn conflicts(&self) -> Vec<(&Resource, &Resource)> {
        let current = self.changes.iter().filter(|it| it.deposed.is_none());
        let planned: std::collections::HashMap<_, _> = current.map(|it| (&it.address, it)).collect();
        let pairs = self.drift.iter().filter_map(|drift| Some((drift, *planned.get(&drift.address)?)));
        let undoes = |(drift, change): &(&Resource, &Resource)| match drift.action {
            Action::Delete => change.action.creates(),
            _ if change.action != Action::Update && !change.action.creates() => false,
            _ => drift.attributes.iter().any(|name| change.attributes.contains(name)),
        };
        pairs.filter(undoes).collect()
    }
}
