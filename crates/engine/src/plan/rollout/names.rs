//! What a plan can tell of a new object having the name of an old one, which is to be destroyed after it.

use craton_model::Name;
use craton_model::addr::ProviderInstance;
use craton_model::plan::{Action, ResourceChange};
use craton_model::schema::Schema;
use craton_value::Value;
use rustc_hash::FxHashMap;

use crate::object::{is_same, shared_name};

/// The old objects, by their provider and type, an argument that names them, and its value.
pub struct OldNames(FxHashMap<(ProviderInstance, Name, Name, Name), String>);

/// The arguments that name an object: a file's path, and whatever its id repeats.
fn naming(change: &ResourceChange) -> impl Iterator<Item = (&Name, &Name)> {
    let (id, is_file) =
        (change.before.get("id").and_then(Value::as_name), change.addr.resource.type_name.starts_with("local_"));
    let texts = change.before.entries().filter_map(|(name, value)| Some((name, value.as_name()?)));
    texts.filter(move |(name, text)| {
        if is_file { &***name == "filename" } else { &***name != "id" && !text.is_empty() && id == Some(text) }
    })
}

impl OldNames {
    pub fn new<'c>(doomed: impl Iterator<Item = &'c ResourceChange>) -> OldNames {
        let mut names = FxHashMap::default();
        for change in doomed {
            let key = |(name, text): (&Name, &Name)| {
                (change.provider.clone(), change.addr.resource.type_name.clone(), name.clone(), text.clone())
            };
            names.extend(naming(change).map(|named| (key(named), change.addr.to_string())));
        }
        OldNames(names)
    }

    /// What the change's new object would share with an old one, as the words after "have".
    pub fn clash(&self, schema: &Schema, change: &ResourceChange) -> Option<String> {
        let own = change.action.is_replace().then(|| with_own(schema, change)).flatten();
        own.or_else(|| {
            change.after.entries().find_map(|(name, value)| {
                let key = (
                    change.provider.clone(),
                    change.addr.resource.type_name.clone(),
                    name.clone(),
                    value.as_name()?.clone(),
                );
                let holder = self
                    .0
                    .get(&key)
                    .filter(|holder| change.action == Action::Create || **holder != change.addr.to_string())?;
                Some(format!("the `{name}` of the old {holder}"))
            })
        })
    }
}

fn with_own(schema: &Schema, change: &ResourceChange) -> Option<String> {
    let (before, after, type_name) = (&change.before, &change.after, &change.addr.resource.type_name);
    if let Some(what) = shared_name(type_name, (before, &change.before_identity), (after, &change.after_identity)) {
        return Some(format!("the old one's {what}"));
    }
    let is_kept = |name: &str| before.get(name).zip(after.get(name)).is_some_and(|(old, new)| is_same(old, new));
    // With no argument that needs a new object, a name stays in the same region, group or project.
    if !change.cause.replace_paths.is_empty() && !type_name.starts_with("local_") {
        return None;
    }
    let [id, name] = ["id", "name"].map(|attribute| before.get(attribute).and_then(Value::as_str).unwrap_or_default());
    let ends_id = !name.is_empty() && id.strip_suffix(name).is_some_and(|scope| scope.ends_with(['/', ':']));
    if let Some(kept) = naming(change).map(|(name, _)| &**name).chain(ends_id.then_some("name")).find(|it| is_kept(it))
    {
        return Some(format!("the old one's `{kept}`, which names it"));
    }
    let identity = schema.identity.as_ref()?.block.attributes.iter();
    let required: Vec<_> = identity.filter(|(_, it)| it.required).map(|(name, _)| &**name).collect();
    let is_fixed = !required.is_empty() && required.iter().all(|name| is_kept(name));
    is_fixed.then(|| format!("the old one's identity, which is its `{}`", required.join("` and `")))
}
