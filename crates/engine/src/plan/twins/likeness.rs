//! Whether a stored object is already what a block asks for, as far as that can be told without its provider.

use std::fmt::Write;
use std::rc::Rc;

use craton_config::IgnoreChanges;
use craton_model::Name;
use craton_model::addr::{Mode, ProviderInstance};
use craton_model::plan::{Action, Plan, ResourceChange};
use craton_value::{Kind, Value, json};
use rustc_hash::FxHashMap;

use super::Index;
use crate::object::{is_blank, is_same, with_ignored};
use crate::walk::Member;

/// Twins have the same type, and the same provider configuration.
type Sort<'p> = (&'p Name, &'p ProviderInstance);

fn sort_of(change: &ResourceChange) -> Sort<'_> {
    (&change.addr.resource.type_name, &change.provider)
}

/// The objects that a plan destroys, indexed so that a search need not compare with each.
pub struct Doomed<'p> {
    changes: &'p [ResourceChange],
    all: FxHashMap<Sort<'p>, Vec<Index>>,
    /// By the attributes that went into the fingerprints.
    indexes: FxHashMap<(Sort<'p>, Vec<Name>), FxHashMap<String, Vec<Index>>>,
    /// The last search with each fingerprint, as instances that are all alike make the same one.
    searches: FxHashMap<(Sort<'p>, String), Search>,
}

/// The configured and the planned value, and what fits them.
type Search = ([Value; 2], Rc<[Index]>);

pub struct Wanted<'p> {
    change: &'p ResourceChange,
    /// With the twins that have been found in the place of what is created.
    config: Value,
    ignore: Option<IgnoreChanges>,
}

impl<'p> Doomed<'p> {
    pub fn new(plan: &'p Plan) -> Self {
        let mut all = FxHashMap::<_, Vec<_>>::default();
        for (index, change) in plan.changes.iter().enumerate() {
            let is_sound = || plan.prior_state.object(&change.addr, None).is_some_and(|object| !object.tainted);
            if (change.action, change.addr.resource.mode, &change.deposed) == (Action::Delete, Mode::Managed, &None)
                && is_sound()
            {
                all.entry(sort_of(change)).or_default().push(index);
            }
        }
        Doomed { changes: &plan.changes, all, indexes: FxHashMap::default(), searches: FxHashMap::default() }
    }

    pub fn has_kind_of(&self, change: &ResourceChange) -> bool {
        !self.all.is_empty() && self.all.contains_key(&sort_of(change))
    }

    pub fn fitting(&mut self, wanted: &Wanted<'_>) -> Rc<[Index]> {
        let Some((&sort, all)) = self.all.iter().find(|(sort, _)| **sort == sort_of(wanted.change)) else {
            return Rc::default();
        };
        let (names, values): (Vec<_>, Vec<_>) = wanted.telling().unzip();
        let print = fingerprint(values.into_iter());
        let search = [wanted.config.clone(), wanted.change.after.clone()];
        if let Some((_, found)) = self.searches.get(&(sort, print.clone())).filter(|(earlier, _)| *earlier == search) {
            return found.clone();
        }
        let index = self.indexes.entry((sort, names)).or_insert_with_key(|(_, names)| {
            let mut index = FxHashMap::<_, Vec<_>>::default();
            for &old in all {
                let values = names.iter().filter_map(|name| self.changes[old].before.get(name));
                index.entry(fingerprint(values)).or_default().push(old);
            }
            index
        });
        let found = index.get(&print).into_iter().flatten().copied();
        let found: Rc<[_]> = found.filter(|&old| wanted.fits(&self.changes[old].before)).collect();
        self.searches.insert((sort, print), (search, found.clone()));
        found
    }
}

impl<'p> Wanted<'p> {
    pub fn new(member: &Member<'_>, change: &'p ResourceChange) -> Option<Self> {
        // With `all` anything would fit, and so nothing would be known to be the twin.
        let ignore = Some(&member.decl.block.ignore_changes).filter(|it| !matches!(it, IgnoreChanges::All)).cloned();
        Some(Wanted { change, config: member.config().ok()?, ignore })
    }

    /// The attributes whose whole values are known and count.
    fn telling(&self) -> impl Iterator<Item = (Name, &Value)> {
        let is_ignored = |name: &str| match &self.ignore {
            Some(IgnoreChanges::Paths(paths)) => {
                paths.iter().any(|(it, _)| it.steps().first().and_then(|it| it.name()) == Some(name))
            }
            _ => false,
        };
        self.change.after.entries().filter(move |(name, _)| !is_ignored(name)).filter_map(|(name, planned)| {
            let configured = self.config.get(name).filter(|it| it.is_wholly_known() && is_plain(it) && !is_blank(it));
            Some((name.clone(), Some(planned).filter(|it| it.is_wholly_known()).or(configured)?))
        })
    }

    pub fn fits(&self, old: &Value) -> bool {
        let heeded = |value: &Value| self.ignore.as_ref().map_or(value.clone(), |it| with_ignored(it, old, value));
        let (planned, config) = (heeded(&self.change.after), heeded(&self.config));
        let attribute_fits = |(name, planned): (&Name, &Value)| {
            let (Some(old), Some(configured)) = (old.get(name), config.get(name)) else { return false };
            let is_left_open = planned.is_wholly_known() || is_blank(configured);
            fits(planned, old, &|it| !it.is_known()) && (is_left_open || fits(configured, old, &Value::is_null))
        };
        !old.is_null() && !planned.is_null() && planned.entries().all(attribute_fits)
    }
}

/// Whether it has no place for an attribute that the provider fills in.
fn is_plain(value: &Value) -> bool {
    !value.is_null() && value.children().iter().all(is_plain)
}

/// `is_open` tells the parts of `wanted` that take any value.
fn fits(wanted: &Value, old: &Value, is_open: &dyn Fn(&Value) -> bool) -> bool {
    let same_shape = || wanted.len() == old.len() && wanted.entries().map(|it| it.0).eq(old.entries().map(|it| it.0));
    match wanted.kind() {
        _ if is_open(wanted) || is_same(wanted, old) => true,
        Kind::Null(_) => is_blank(old),
        Kind::Unknown(..) | Kind::Bool(_) | Kind::Number(_) => false,
        Kind::String(_) => document(wanted).zip(document(old)).is_some_and(|(a, b)| is_same(&a, &b)),
        _ if wanted.is_empty() => old.is_null(),
        Kind::Set(_) => {
            let (wanted, old) = (wanted.children(), old.children());
            same_shape() && old.iter().all(|old| wanted.iter().any(|it| fits(it, old, is_open)))
        }
        _ => same_shape() && wanted.children().iter().zip(old.children()).all(|(it, old)| fits(it, old, is_open)),
    }
}

/// Services give JSON back in a form of their own.
fn document(text: &Value) -> Option<Value> {
    json::decode_plain(text.as_str().filter(|text| text.trim_start().starts_with(['{', '[']))?.as_bytes()).ok()
}

/// The same for values that fit, and seldom for others.
fn fingerprint<'v>(values: impl Iterator<Item = &'v Value>) -> String {
    values.map(|value| outline(value) + ";").collect()
}

fn outline(value: &Value) -> String {
    let mut text = String::new();
    match value.kind() {
        _ if is_blank(value) => {}
        Kind::String(string) => text = document(value).map_or_else(|| string.to_string(), |it| outline(&it)),
        Kind::Number(number) => _ = write!(text, "{number}"),
        Kind::Bool(_) => text.push_str("true"),
        _ => {
            let mut parts: Vec<_> = value.children().iter().map(outline).filter(|part| !part.is_empty()).collect();
            parts.sort_unstable();
            text = parts.join(",");
        }
    }
    text
}
