//! `count`, `for_each` and `enabled`: how many instances a block has, and what each is called.

use std::sync::atomic::Ordering;

use craton_config::Repetition;
use craton_model::Name;
use craton_model::addr::InstanceKey;
use craton_syntax::{Diagnostic, Expr};
use craton_value::{Marks, Type, Value, convert};

use super::{CONVERGE_HINT, Phase, Scope};
use crate::report::Outcome;

/// How many instances of resources and modules one run may have.
pub const MAX_INSTANCES: usize = 1_000_000;

pub enum Expansion {
    Single,
    Disabled,
    Count(usize),
    /// Sorted by key.
    Keys(Vec<(Name, Value)>),
    /// There is one instance, which stands for any.
    Unknown,
}

/// What `count.index`, `each.key` and `each.value` give. Without a key they are unknown.
#[derive(Clone, Debug)]
pub struct Each {
    pub key: InstanceKey,
    pub value: Value,
}

impl Each {
    pub const NONE: Each = Each { key: InstanceKey::None, value: Value::DYNAMIC };

    pub fn of_key(key: InstanceKey) -> Each {
        Each { key, value: Value::DYNAMIC }
    }
}

impl Expansion {
    /// The least expansion of the block's kind that has these keys, which are sorted.
    pub fn covering<'k>(repetition: &Repetition, keys: impl Iterator<Item = &'k InstanceKey>) -> Expansion {
        let index =
            |key: &InstanceKey| if let InstanceKey::Int(index) = key { usize::try_from(*index).ok() } else { None };
        let name = |key: &InstanceKey| if let InstanceKey::Str(name) = key { Some(name.clone()) } else { None };
        match repetition {
            Repetition::Count(_) => {
                Expansion::Count(keys.filter_map(index).last().map_or(0, |i| MAX_INSTANCES.min(i + 1)))
            }
            Repetition::ForEach(_) => Expansion::Keys(keys.filter_map(name).map(|key| (key, Value::DYNAMIC)).collect()),
            Repetition::Enabled(_) if keys.count() == 0 => Expansion::Disabled,
            _ => Expansion::Single,
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Expansion::Single | Expansion::Unknown => 1,
            Expansion::Disabled => 0,
            Expansion::Count(count) => *count,
            Expansion::Keys(keys) => keys.len(),
        }
    }

    pub fn each(&self, position: usize) -> Each {
        match self {
            Expansion::Count(_) => Each::of_key(InstanceKey::Int(position as i64)),
            Expansion::Keys(keys) => {
                Each { key: InstanceKey::Str(keys[position].0.clone()), value: keys[position].1.clone() }
            }
            _ => Each::NONE,
        }
    }

    pub fn position(&self, key: &InstanceKey) -> Option<usize> {
        match (self, key) {
            (Expansion::Single, InstanceKey::None) => Some(0),
            (Expansion::Count(count), InstanceKey::Int(index)) => usize::try_from(*index).ok().filter(|i| i < count),
            (Expansion::Keys(keys), InstanceKey::Str(key)) => keys.binary_search_by(|(other, _)| other.cmp(key)).ok(),
            _ => None,
        }
    }

    /// The value of the whole block, from those of its instances.
    pub fn gather(&self, value: impl Fn(usize) -> Value) -> Value {
        match self {
            Expansion::Single => value(0),
            Expansion::Disabled => Value::NULL,
            Expansion::Count(count) => Value::tuple((0..*count).map(value)),
            Expansion::Keys(keys) => {
                Value::object(keys.iter().enumerate().map(|(i, (key, _))| (key.clone(), value(i))))
            }
            Expansion::Unknown => Value::DYNAMIC,
        }
    }
}

/// Reads the value of one of the three arguments, or says what is wrong with it.
type Reader = fn(&Value) -> Result<Expansion, String>;

/// The name of the argument, its expression and its reader.
pub fn argument(repetition: &Repetition) -> Option<(&'static str, &Expr, Reader)> {
    match repetition {
        Repetition::Single => None,
        Repetition::Count(expr) => Some(("count", expr, count)),
        Repetition::ForEach(expr) => Some(("for_each", expr, keys)),
        Repetition::Enabled(expr) => Some(("enabled", expr, enabled)),
    }
}

impl Scope<'_> {
    /// Whether all that is wrong with the argument is that it is not known yet.
    pub fn cannot_expand_yet(&self, repetition: &Repetition) -> bool {
        let Some((_, expr, read)) = argument(repetition) else { return false };
        let value = self.peek(expr).filter(|it| !it.is_null() && !it.marks().contains(Marks::EPHEMERAL));
        value.is_some_and(|value| matches!(read(&value), Ok(Expansion::Unknown)))
    }

    pub fn expand(&self, repetition: &Repetition) -> Outcome<Expansion> {
        let Some((argument, expr, read)) = argument(repetition) else { return Ok(Expansion::Single) };
        let value = self.evaluate(expr)?;
        let invalid =
            |detail| self.walk.report.fail(Diagnostic::error(format!("Invalid {argument}"), detail).at(expr.span));
        let expansion = match value.is_null() {
            _ if value.marks().contains(Marks::EPHEMERAL) => {
                Err("It is ephemeral, and instances outlive a run.".into())
            }
            true => Err("It is null.".into()),
            false => read(&value),
        };
        match expansion.map_err(invalid)? {
            _ if self.walk.setup.phase == Phase::Validate => Ok(Expansion::Unknown),
            Expansion::Unknown => Err(invalid(format!(
                "The value of `{argument}` decides which instances exist, and it is not known until apply. \
                 {CONVERGE_HINT} Or build it from values that are known now."
            ))),
            expansion
                if self.walk.instances.fetch_add(expansion.len(), Ordering::Relaxed) + expansion.len()
                    > MAX_INSTANCES =>
            {
                Err(invalid(format!("With it the run has more than {MAX_INSTANCES} instances, which is the limit.")))
            }
            expansion => Ok(expansion),
        }
    }
}

fn count(value: &Value) -> Result<Expansion, String> {
    let number = convert(value, &Type::Number).map_err(|_| "It must be a number.")?;
    match number.as_i64().map(usize::try_from) {
        _ if !number.is_known() => Ok(Expansion::Unknown),
        Some(Ok(count)) => Ok(Expansion::Count(count.min(MAX_INSTANCES + 1))),
        Some(Err(_)) => Err("It cannot be negative.".into()),
        None => Err(format!("It must be a whole number from 0 to {MAX_INSTANCES}.")),
    }
}

fn enabled(value: &Value) -> Result<Expansion, String> {
    if value.is_sensitive() {
        return Err("It is sensitive, and whether the block has an instance would give it away.".into());
    }
    Ok(match convert(value, &Type::Bool).map_err(|_| "It must be true or false.")?.as_bool() {
        None => Expansion::Unknown,
        Some(true) => Expansion::Single,
        Some(false) => Expansion::Disabled,
    })
}

fn keys(value: &Value) -> Result<Expansion, String> {
    if value.is_sensitive() {
        return Err("It is sensitive, and its keys would show in the addresses of the instances.".into());
    }
    let member =
        |it: &Value| Ok((it.as_name().ok_or("It is a set that holds null, which is no key.")?.clone(), it.clone()));
    match value.ty() {
        Type::Dynamic => Ok(Expansion::Unknown),
        Type::Map(_) | Type::Object(_) | Type::Set(_) if !value.is_known() => Ok(Expansion::Unknown),
        Type::Map(_) | Type::Object(_) => {
            Ok(Expansion::Keys(value.entries().map(|(k, v)| (k.clone(), v.clone())).collect()))
        }
        Type::Set(element) if !value.is_empty() && !matches!(**element, Type::String | Type::Dynamic) => {
            Err(format!("It must be a map or a set of strings, and it is a {}.", value.ty()))
        }
        Type::Set(_) if !value.is_wholly_known() => Ok(Expansion::Unknown),
        Type::Set(_) => value.elements().iter().map(member).collect::<Result<_, String>>().map(Expansion::Keys),
        Type::List(_) | Type::Tuple(_) => {
            Err("It must be a map or a set of strings, and it is a list. toset() makes a set of a list.".into())
        }
        other => Err(format!("It must be a map or a set of strings, and it is a {other}.")),
    }
}
