//! Where two values of one object differ, as a person would see it.

use std::collections::BTreeSet;

use craton_value::{Kind, Path, Step, Value};

/// Null, or what the old SDK gives for null.
pub fn is_blank(value: &Value) -> bool {
    match value.kind() {
        Kind::Null(_) | Kind::Bool(false) => true,
        Kind::Unknown(..) | Kind::Bool(true) => false,
        Kind::Number(_) => value.as_i64() == Some(0),
        Kind::String(text) => text.is_empty(),
        _ => value.is_empty(),
    }
}

/// Whether both are known and equal, whatever their marks, and whatever conversions they have been through.
pub fn is_same(a: &Value, b: &Value) -> bool {
    let text = |value: &Value| match value.kind() {
        Kind::Bool(truth) => Some(truth.to_string()),
        Kind::Number(number) => Some(number.to_string()),
        _ => value.as_str().map(str::to_owned),
    };
    match (a.kind(), b.kind()) {
        (Kind::Unknown(..), _) | (_, Kind::Unknown(..)) => false,
        (Kind::Null(_), _) | (_, Kind::Null(_)) => a.is_null() && b.is_null(),
        (Kind::String(a), Kind::String(b)) => a == b,
        _ if a.ty().is_primitive() || b.ty().is_primitive() => text(a) == text(b),
        _ => {
            a.len() == b.len()
                && a.entries().map(|(key, _)| key).eq(b.entries().map(|(key, _)| key))
                && a.children().iter().zip(b.children()).all(|(a, b)| is_same(a, b))
        }
    }
}

/// The innermost paths that differ. None leads into a set, into a list whose length changes, or into a secret.
pub fn differences(before: &Value, after: &Value) -> Vec<Path> {
    differences_by(&|a, b| a.unmark_deep().is_equal(&b.unmark_deep()) || (a.is_null() && b.is_null()), before, after)
}

pub fn differences_by(is_equal: Likeness<'_>, before: &Value, after: &Value) -> Vec<Path> {
    let mut found = Vec::new();
    collect(is_equal, before, after, &mut Path::new(), &mut found);
    found
}

type Likeness<'a> = &'a dyn Fn(&Value, &Value) -> bool;

fn collect(is_equal: Likeness<'_>, before: &Value, after: &Value, path: &mut Path, found: &mut Vec<Path>) {
    if is_equal(before, after) {
        return;
    }
    let steps: Vec<_> = match (before.kind(), after.kind()) {
        _ if before.is_sensitive() || after.is_sensitive() => Vec::new(),
        (Kind::Object(_) | Kind::Map(_), Kind::Object(_) | Kind::Map(_)) => {
            let keys: BTreeSet<_> = before.entries().chain(after.entries()).map(|(key, _)| key).collect();
            let step = if matches!(after.kind(), Kind::Map(_)) { Step::key } else { Step::attr };
            keys.into_iter().cloned().map(step).collect()
        }
        (Kind::List(_) | Kind::Tuple(_), Kind::List(_) | Kind::Tuple(_)) if before.len() == after.len() => {
            (0..after.len()).map(Step::index).collect()
        }
        _ => Vec::new(),
    };
    if steps.is_empty() {
        return found.push(path.clone());
    }
    for step in steps {
        let [before, after] = [before, after].map(|side| step.apply(side).cloned().unwrap_or(Value::NULL));
        path.push(step);
        collect(is_equal, &before, &after, path, found);
        path.pop();
    }
}
