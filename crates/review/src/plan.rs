//! Makes a review from what `show -json` prints. An unchanged resource is decoded only for its secrets.

use std::collections::{BTreeMap, BTreeSet};

use craton_model::plan::Staging;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::diff::{Differ, Place, printable};
use crate::document::VERSION;
use crate::node::Node;
use crate::{Action, Check, CheckStatus, Line, Mask, Resource, Review, Secrets};

type Members = BTreeMap<String, Node>;

#[derive(Deserialize)]
struct Plan<'a> {
    #[serde(borrow, default)]
    resource_changes: Vec<Instance<'a>>,
    #[serde(borrow, default)]
    resource_drift: Vec<Instance<'a>>,
    #[serde(borrow, default)]
    output_changes: BTreeMap<String, Change<'a>>,
    checks: Option<Vec<Checked>>,
    #[serde(default)]
    craton: Staging,
}

#[derive(Deserialize)]
struct Instance<'a> {
    address: String,
    previous_address: Option<String>,
    module_address: Option<String>,
    mode: String,
    #[serde(rename = "type")]
    kind: String,
    deposed: Option<String>,
    action_reason: Option<String>,
    #[serde(borrow)]
    change: Change<'a>,
}

#[derive(Deserialize)]
struct Change<'a> {
    actions: Vec<String>,
    #[serde(borrow)]
    before: Option<&'a RawValue>,
    after: Option<&'a RawValue>,
    after_unknown: Option<&'a RawValue>,
    before_sensitive: Option<&'a RawValue>,
    after_sensitive: Option<&'a RawValue>,
    replace_paths: Option<Vec<Vec<Value>>>,
    importing: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Checked {
    address: Address,
    status: CheckStatus,
    instances: Option<Vec<Checked>>,
    problems: Option<Vec<Problem>>,
}

#[derive(Deserialize)]
struct Address {
    to_display: String,
}

#[derive(Deserialize)]
struct Problem {
    message: String,
}

/// The parser's own message could quote a secret.
fn unreadable(_: serde_json::Error) -> String {
    "the plan's JSON cannot be read, or nests more than 128 deep".into()
}

fn decode(raw: Option<&RawValue>) -> Result<Value, String> {
    raw.map_or(Ok(Value::Null), |it| serde_json::from_str(it.get()).map_err(unreadable))
}

impl Plan<'_> {
    /// What it marks as sensitive anywhere.
    fn secrets(&self) -> Result<Secrets, String> {
        let (mut secrets, instances) = (Secrets::default(), self.resource_changes.iter().chain(&self.resource_drift));
        for it in instances.map(|it| &it.change).chain(self.output_changes.values()) {
            for (value, marks) in [(it.before, it.before_sensitive), (it.after, it.after_sensitive)] {
                if marks.is_some_and(|marks| marks.get().contains("true")) {
                    secrets.learn_marked(&decode(value)?, &decode(marks)?);
                }
            }
        }
        Ok(secrets)
    }
}

impl Change<'_> {
    fn action(&self) -> Result<Action, String> {
        Ok(match self.actions.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["no-op"] => Action::Keep,
            ["create"] => Action::Create,
            ["read"] => Action::Read,
            ["update"] => Action::Update,
            ["delete"] => Action::Delete,
            ["forget"] => Action::Forget,
            ["delete", "create"] => Action::Replace,
            ["create", "delete"] => Action::CreateThenDelete,
            ["create", "forget"] | ["forget", "create"] => Action::CreateThenForget,
            _ => return Err(format!("the plan has an action that is not known, {:.100?}", self.actions.join(", "))),
        })
    }

    fn sides(&self, secrets: &Secrets) -> Result<[Node; 2], String> {
        let mut sides = [
            Node::new(&decode(self.before)?, &Value::Null, &decode(self.before_sensitive)?),
            Node::new(&decode(self.after)?, &decode(self.after_unknown)?, &decode(self.after_sensitive)?),
        ];
        sides.iter_mut().for_each(|it| it.hide_copies(secrets));
        Ok(sides)
    }
}

/// An object's attributes. An empty one is the same as none: providers go back and forth between the two.
fn attributes(object: Node) -> Members {
    match object {
        Node::Map(members) => members.into_iter().filter(|(_, value)| !value.is_empty()).collect(),
        Node::Null => Members::new(),
        whole => [("(all)".into(), whole)].into(),
    }
}

fn lines(before: &Members, after: &Members, causes: &[Vec<Value>], mask: Mask) -> Vec<Line> {
    let mut differ = Differ::new(mask);
    differ.members(&Place::top(causes), before, after);
    differ.finish()
}

/// It ends where it enters what is sensitive, since a key may be a secret too, and where it leaves the values.
fn path(steps: &[Value], before: &Members, after: &Members) -> String {
    let Some((Value::String(name), steps)) = steps.split_first() else { return "its value".into() };
    let (mut path, mut sides) = (name.clone(), [before, after].map(|side| side.get(name)));
    for step in steps {
        if sides.iter().any(|side| matches!(side, Some(Node::Secret(_)))) {
            break;
        }
        sides = sides.map(|side| match side? {
            Node::Map(members) => members.get(step.as_str()?),
            Node::List(items) => items.get(step.as_u64()? as usize),
            _ => None,
        });
        match step {
            _ if sides.iter().all(Option::is_none) => break,
            Value::String(key) => path += &format!(".{key}"),
            index => path += &format!("[{index}]"),
        }
    }
    path
}

/// They lead into maps, and end at anything else.
fn differing(before: &Members, after: &Members) -> Vec<String> {
    let (names, none) = (before.keys().chain(after.keys()).collect::<BTreeSet<_>>(), Members::new());
    fn members<'a>(side: Option<&'a Node>, none: &'a Members) -> Option<&'a Members> {
        match side {
            Some(Node::Map(members)) => Some(members),
            other => other.is_none().then_some(none),
        }
    }
    let paths = |name: &String| match members(before.get(name), &none).zip(members(after.get(name), &none)) {
        Some((old, new)) if old != new => differing(old, new).iter().map(|inner| format!("{name}.{inner}")).collect(),
        _ => vec![name.clone()],
    };
    names.into_iter().filter(|name| before.get(*name) != after.get(*name)).flat_map(paths).collect()
}

/// What an update changes, less what only follows from that: attributes that are computed anew, and `tags_all`.
fn updated(before: &Members, after: &Members) -> Vec<String> {
    let mut paths = differing(before, after);
    let all = BTreeSet::from_iter(paths.clone());
    let follows = |path: &String| {
        after.get(path) == Some(&Node::Unknown)
            || path.strip_prefix("tags_all.").is_some_and(|key| all.contains(&format!("tags.{key}")))
    };
    if !paths.iter().all(follows) {
        paths.retain(|path| !follows(path));
    }
    paths
}

impl Instance<'_> {
    /// `None` if nothing happens to it.
    fn review(&self, mask: Mask, secrets: &Secrets) -> Result<Option<Resource>, String> {
        let (change, show) = (&self.change, |text: &String| printable(&mask(text)));
        let (action, moved_from) = (change.action()?, self.previous_address.as_ref().filter(|it| **it != self.address));
        if action == Action::Keep && moved_from.is_none() && change.importing.is_none() {
            return Ok(None);
        }
        let [mut before, mut after] = change.sides(secrets)?.map(attributes);
        match action {
            Action::Forget => after.clone_from(&before),
            Action::Read => before.clear(),
            _ => {}
        }
        let names = before.keys().chain(after.keys()).filter(|name| before.get(*name) != after.get(*name));
        // When a default tag changes, the AWS provider reads the old one into `tags`. The real ones are `tags_all`.
        let has_same_tags = before.get("tags_all").is_some_and(|all| after.get("tags_all") == Some(all));
        let names = names.filter(|name| *name != "tags" || !has_same_tags);
        let causes = change.replace_paths.as_deref().unwrap_or_default();
        Ok(Some(Resource {
            address: show(&self.address),
            module: self.module_address.as_ref().map(show).unwrap_or_default(),
            kind: show(&self.kind),
            action,
            reason: self.action_reason.as_ref().map(show),
            moved_from: moved_from.map(show),
            is_imported: change.importing.is_some(),
            deposed: self.deposed.as_ref().map(show),
            attributes: names.map(show).collect::<BTreeSet<_>>().into_iter().collect(),
            forced_by: causes.iter().map(|it| show(&path(it, &before, &after))).collect(),
            paths: if action == Action::Update {
                updated(&before, &after).iter().map(show).collect()
            } else {
                Vec::new()
            },
            explained: None,
            lines: lines(&before, &after, causes, mask),
        }))
    }
}

impl Checked {
    /// One for each instance. A declaration with none stands for itself, unless there was nothing to check.
    fn review(self, mask: Mask) -> Vec<Check> {
        match self.instances.filter(|it| !it.is_empty() || self.status == CheckStatus::Pass) {
            Some(instances) => instances.into_iter().flat_map(|it| it.review(mask)).collect(),
            None => vec![Check {
                address: printable(&mask(&self.address.to_display)),
                status: self.status,
                problems: self
                    .problems
                    .iter()
                    .flatten()
                    .map(|it| printable(&mask(&it.message).replace('\n', " ")))
                    .collect(),
            }],
        }
    }
}

impl Review {
    /// The error is a clause.
    pub fn of_plan(json: &[u8], mask: Mask) -> Result<Review, String> {
        let plan: Plan = serde_json::from_slice(json).map_err(unreadable)?;
        let secrets = plan.secrets()?;
        let mut review = Review { craton_review: VERSION, ..Review::default() };
        for instance in plan.resource_changes.iter().filter(|it| matches!(&*it.mode, "managed" | "data")) {
            match instance.review(mask, &secrets)? {
                Some(change) => review.changes.push(change),
                None => review.unchanged += u32::from(instance.mode == "managed"),
            }
        }
        for instance in plan.resource_drift.iter().filter(|it| it.mode == "managed") {
            review.drift.extend(
                instance.review(mask, &secrets)?.filter(|it| it.action == Action::Delete || !it.attributes.is_empty()),
            );
        }
        let (mut before, mut after) = (Members::new(), Members::new());
        for (name, change) in plan.output_changes.iter().filter(|(_, change)| change.actions != ["no-op"]) {
            let [old, new] = change.sides(&secrets)?;
            if old != new {
                before.insert(name.clone(), old);
                after.insert(name.clone(), new);
            }
        }
        review.outputs = lines(&before, &after, &[], mask);
        review.checks = plan.checks.into_iter().flatten().flat_map(|it| it.review(mask)).collect();
        review.notes = plan.craton.notes();
        review.notes.iter_mut().flat_map(|note| &mut note.lines).for_each(|line| *line = printable(&mask(line)));
        Ok(review)
    }
}
