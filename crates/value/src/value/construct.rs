//! Makes values. Strings come out in NFC, sets and keys sorted, and a container with the type of its children.

use std::sync::Arc;

use super::{Children, Elements, Entries, Keyed, Kind, Value};
use crate::text::{normalize_name, sort_by_name};
use crate::{Marks, Name, Number, ObjectType, Refinements, Type, set};

impl Value {
    /// A value of which not even the type is known.
    pub const DYNAMIC: Value = Value { kind: Kind::Unknown(Type::Dynamic, Refinements::NONE), marks: Marks::NONE };
    /// The literal `null`, which has no type yet.
    pub const NULL: Value = Value { kind: Kind::Null(Type::Dynamic), marks: Marks::NONE };

    pub(crate) fn new(kind: Kind) -> Value {
        Value { kind, marks: Marks::NONE }
    }

    pub fn null(ty: Type) -> Value {
        Value::new(Kind::Null(ty))
    }

    pub fn unknown(ty: Type) -> Value {
        Value::new(Kind::Unknown(ty, Refinements::NONE))
    }

    pub fn bool(value: bool) -> Value {
        Value::new(Kind::Bool(value))
    }

    /// An integer with 64 bits of precision, as counts and indexes have.
    pub fn int(value: i64) -> Value {
        Value::number(Number::from(value))
    }

    pub fn number(value: Number) -> Value {
        Value::new(Kind::Number(value))
    }

    /// Normalizes the text to NFC.
    pub fn string(text: impl Into<Name>) -> Value {
        Value::new(Kind::String(normalize_name(text.into())))
    }

    /// The items must have the type `element`. Where that has `Dynamic` in it, the items' own type counts.
    pub fn list(element: Type, items: impl IntoIterator<Item = Value>) -> Value {
        Value::from_children(&Type::list(element), items.into_iter().collect())
    }

    /// As [`Value::list`]. Sorts, drops duplicates, and moves all marks to the set itself.
    pub fn set(element: Type, items: impl IntoIterator<Item = Value>) -> Value {
        Value::from_children(&Type::set(element), items.into_iter().collect())
    }

    /// As [`Value::list`]. Of two pairs with one key, the last counts.
    pub fn map<K: Into<Name>>(element: Type, pairs: impl IntoIterator<Item = (K, Value)>) -> Value {
        let (keys, values) = sort_by_name(pairs);
        Value::sorted_map(&Type::map(element), keys.into(), values)
    }

    pub fn tuple(items: impl IntoIterator<Item = Value>) -> Value {
        let items: Vec<Value> = items.into_iter().collect();
        let ty = Type::tuple(items.iter().map(|item| item.ty().clone()));
        Value::new(Kind::Tuple(Elements(Arc::new(Children::new(ty, items)))))
    }

    /// Of two pairs with one name, the last counts.
    pub fn object<K: Into<Name>>(pairs: impl IntoIterator<Item = (K, Value)>) -> Value {
        let (names, values) = sort_by_name(pairs);
        Value::sorted_object(names.into(), values)
    }

    pub fn empty_object() -> Value {
        Value::object::<Name>([])
    }

    /// A list, a set, a tuple or an object that shares `ty`, or as much of it as fits the children.
    ///
    /// An object's children come in the order of its type's names, and those that are missing at the end are
    /// null. A map type gives an empty map, and any other type a null.
    pub fn from_children(ty: &Type, mut children: Vec<Value>) -> Value {
        let fits = |types: &[Type], values: &[Value]| types.iter().eq(values.iter().map(Value::ty));
        let elements = |ty, children| Elements(Arc::new(Children::new(ty, children)));
        match ty {
            Type::List(_) => Value::new(Kind::List(elements(settle_elements(ty, &mut children), children))),
            Type::Set(_) => {
                let marks = set::arrange(&mut children);
                Value { kind: Kind::Set(elements(settle_elements(ty, &mut children), children)), marks }
            }
            Type::Map(_) => Value::sorted_map(ty, Arc::default(), Vec::new()),
            Type::Tuple(types) if fits(types, &children) => Value::new(Kind::Tuple(elements(ty.clone(), children))),
            Type::Tuple(_) => Value::tuple(children),
            Type::Object(object) => {
                children.truncate(object.len());
                let missing = object.types().iter().skip(children.len());
                children.extend(missing.map(|ty| Value::null(ty.without_optional())));
                if ty.has_optional() || !fits(object.types(), &children) {
                    return Value::sorted_object(object.names.clone(), children);
                }
                let keyed = Keyed { keys: object.names.clone(), children: Children::new(ty.clone(), children) };
                Value::new(Kind::Object(Entries(Arc::new(keyed))))
            }
            _ => Value::null(ty.clone()),
        }
    }

    /// The same container, with its keys and marks, around other children, given in the order of
    /// [`Value::children`]. Any other value stays as it is.
    pub fn with_children(&self, mut children: Vec<Value>) -> Value {
        let rebuilt = match &self.kind {
            Kind::Map(entries) => {
                children.resize_with(entries.len(), || Value::NULL);
                Value::sorted_map(self.ty(), entries.shared_keys(), children)
            }
            _ if self.children_summary().is_some() => Value::from_children(self.ty(), children),
            _ => return self.clone(),
        };
        rebuilt.with_marks(self.marks)
    }

    /// This object or map with the child under an existing key replaced.
    pub fn with_entry(&self, key: &str, child: Value) -> Value {
        let mut children = self.children().to_vec();
        if let Some(slot) = self.as_entries().and_then(|entries| children.get_mut(entries.position(key)?)) {
            *slot = child;
        }
        self.with_children(children)
    }

    pub(crate) fn sorted_map(ty: &Type, keys: Arc<[Name]>, mut values: Vec<Value>) -> Value {
        let children = Children::new(settle_elements(ty, &mut values), values);
        Value::new(Kind::Map(Entries(Arc::new(Keyed { keys, children }))))
    }

    pub(crate) fn sorted_object(keys: Arc<[Name]>, values: Vec<Value>) -> Value {
        let types = values.iter().map(|value| value.ty().clone()).collect();
        let ty = Type::Object(Arc::new(ObjectType::from_sorted(keys.clone(), types, Box::default())));
        Value::new(Kind::Object(Entries(Arc::new(Keyed { keys, children: Children::new(ty, values) }))))
    }
}

/// `declared`, with the element type that the values really have. Nulls and unknowns without a type get that one.
fn settle_elements(declared: &Type, values: &mut [Value]) -> Type {
    let ty = match values.iter().map(Value::ty).find(|ty| !ty.is_dynamic()) {
        Some(element) => declared.with_element(element.clone()),
        None => declared.without_optional(),
    };
    for value in values {
        if let (Kind::Null(own @ Type::Dynamic) | Kind::Unknown(own @ Type::Dynamic, _), Some(element)) =
            (&mut value.kind, ty.element())
        {
            *own = element.clone();
        }
    }
    ty
}
