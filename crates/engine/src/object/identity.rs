//! Whether a new object is really an old one, as it is where a service takes a known name for an update.

use craton_model::provider::Remote;
use craton_value::{Path, Value};

use super::{Site, differences, is_blank, is_same};
use crate::report::Outcome;

/// What providers give as the id of an object that has none.
const PLACEHOLDERS: [&str; 2] = ["-", "none"];

/// An object's value and its identity.
pub type Named<'a> = (&'a Value, &'a Option<Value>);

/// The id, if it is known and names something.
pub fn real_id(object: &Value) -> Option<String> {
    let id = object.get("id").filter(|id| !is_blank(id))?;
    let text = id.as_str().map(str::to_owned).or_else(|| Some(id.as_number()?.to_string()))?;
    Some(text).filter(|text| !PLACEHOLDERS.contains(&text.as_str()))
}

/// `id` or `identity`, if two objects of the type have the same. An id need not be unique: a log group's is its name
/// in any region, and a file's comes from its content. So a fuller name that differs overrules it.
pub fn shared_name(
    type_name: &str,
    (old, old_identity): Named<'_>,
    (new, new_identity): Named<'_>,
) -> Option<&'static str> {
    let agree = |old: Option<&Value>, new: Option<&Value>| {
        let is_telling = |it: &&Value| it.is_wholly_known() && !is_blank(it);
        old.filter(is_telling).zip(new.filter(is_telling)).map(|(old, new)| is_same(old, new))
    };
    let identity = old_identity.as_ref().filter(|it| it.children().iter().any(|part| !part.is_null()));
    let identities = agree(identity, new_identity.as_ref());
    let fuller = match type_name.split('_').next() {
        Some("aws") => &["arn", "region"][..],
        Some("google") => &["self_link"],
        Some("local") if !is_one_file(old, new) => &["filename"],
        _ => &[],
    };
    let is_another =
        identities.or_else(|| fuller.iter().find_map(|name| agree(old.get(name), new.get(name)))) == Some(false);
    match real_id(old).is_some_and(|id| Some(id) == real_id(new)) {
        _ if is_another => None,
        true => Some("id"),
        false => identities.map(|_| "identity"),
    }
}

/// One file has many paths.
fn is_one_file(old: &Value, new: &Value) -> bool {
    let [old, new] = [old, new].map(|it| std::fs::canonicalize(it.get("filename")?.as_str()?).ok());
    old.is_some() && old == new
}

impl Site<'_> {
    /// Reads the old object again, now that the new one exists. It may have gone, or have become the new one.
    pub fn is_overwritten(&self, old: &Remote, new: &Remote, config: &Value) -> Outcome<bool> {
        let found = self.look_at(old)?.value;
        let mut changed = differences(&old.value, &new.value);
        changed.retain(|path| path.apply(config).is_some_and(|configured| !configured.is_null()));
        let is_new = |path: &Path| path.apply(&found).zip(path.apply(&new.value)).is_some_and(|(a, b)| is_same(a, b));
        Ok(found.is_null() || (!changed.is_empty() && changed.iter().all(is_new)))
    }
}
