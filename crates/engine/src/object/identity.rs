//! Whether a replacement's new object is really the old one, as it is where a service takes a known name for an update.

use craton_model::provider::Remote;
use craton_value::Value;

use super::{Site, differences, is_same};
use crate::report::Outcome;

/// What providers give as the id of an object that has none.
const PLACEHOLDERS: [&str; 3] = ["", "-", "none"];

/// An object's value and its identity.
type Named<'a> = (&'a Value, &'a Option<Value>);

/// `id` or `identity`, if the two objects have the same.
pub fn shared_name((old, old_identity): Named<'_>, (new, new_identity): Named<'_>) -> Option<&'static str> {
    let is_real = |id: &&Value| !id.is_null() && id.as_str().is_none_or(|text| !PLACEHOLDERS.contains(&text));
    let agree = |old: Option<&Value>, new: Option<&Value>| old.zip(new).is_some_and(|(old, new)| is_same(old, new));
    let identity = old_identity.as_ref().filter(|it| it.children().iter().any(|part| !part.is_null()));
    match agree(old.get("id").filter(is_real), new.get("id")) {
        true => Some("id"),
        false => agree(identity, new_identity.as_ref()).then_some("identity"),
    }
}

impl Site<'_> {
    /// Reads the old object again, now that the new one exists. It may have gone, or have become the new one: a
    /// file's id comes from its content, so only that shows two to have one path.
    pub fn is_overwritten(&self, old: &Remote, new: &Remote, config: &Value) -> Outcome<bool> {
        let found = self.look_at(old)?.value;
        let mut changed = differences(&old.value, &new.value);
        changed.retain(|path| path.apply(config).is_some_and(|configured| !configured.is_null()));
        let is_new = |path: &craton_value::Path| {
            path.apply(&found).zip(path.apply(&new.value)).is_some_and(|(a, b)| is_same(a, b))
        };
        Ok(found.is_null() || (!changed.is_empty() && changed.iter().all(is_new)))
    }
}
