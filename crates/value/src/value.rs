//! Values. A container's cached type and summary always agree with its children.

mod construct;

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use crate::{Marks, Name, Number, Refinements, Type};

/// `==` is structural: it compares types, marks and refinements too. The language's is [`Value::equals`].
#[derive(Clone, PartialEq)]
pub struct Value {
    pub(crate) kind: Kind,
    pub(crate) marks: Marks,
}

#[derive(Clone, PartialEq)]
pub enum Kind {
    Null(Type),
    Unknown(Type, Refinements),
    Bool(bool),
    Number(Number),
    String(Name),
    List(Elements),
    /// Sorted, and without marks inside: those are on the set itself.
    Set(Elements),
    Tuple(Elements),
    Map(Entries),
    Object(Entries),
}

/// The children of a list, a set or a tuple. Dereferences to a slice.
#[derive(Clone, PartialEq)]
pub struct Elements(Arc<Children>);

/// The children of a map or an object, sorted by key.
#[derive(Clone, PartialEq)]
pub struct Entries(Arc<Keyed>);

struct Keyed {
    keys: Arc<[Name]>,
    children: Children,
}

pub(crate) struct Children {
    ty: Type,
    values: Box<[Value]>,
    pub(crate) marks: Marks,
    has_unknown: bool,
    depth: u16,
    weight: u32,
}

impl Children {
    fn new(ty: Type, values: Vec<Value>) -> Children {
        let (mut marks, mut has_unknown, mut depth, mut weight) = (Marks::NONE, false, 0, 1u32);
        for value in &values {
            marks |= value.marks;
            weight = weight.saturating_add(value.weight());
            match value.children_summary() {
                Some(inner) => {
                    marks |= inner.marks;
                    has_unknown |= inner.has_unknown;
                    depth = depth.max(inner.depth);
                }
                None => has_unknown |= !value.is_known(),
            }
        }
        Children { ty, values: values.into(), marks, has_unknown, depth: depth.saturating_add(1), weight }
    }
}

impl PartialEq for Children {
    fn eq(&self, other: &Self) -> bool {
        // The children settle the type of a structure, so only a collection's needs comparing.
        std::ptr::eq(self, other) || (self.values == other.values && self.ty.element() == other.ty.element())
    }
}

impl PartialEq for Keyed {
    fn eq(&self, other: &Self) -> bool {
        (Arc::ptr_eq(&self.keys, &other.keys) || self.keys == other.keys) && self.children == other.children
    }
}

impl Deref for Elements {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.0.values
    }
}

impl Entries {
    pub fn len(&self) -> usize {
        self.0.keys.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.keys.is_empty()
    }

    pub fn keys(&self) -> &[Name] {
        &self.0.keys
    }

    pub fn values(&self) -> &[Value] {
        &self.0.children.values
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Name, &Value)> + DoubleEndedIterator + Clone {
        self.keys().iter().zip(self.values())
    }

    pub fn position(&self, key: &str) -> Option<usize> {
        self.keys().binary_search_by(|other| (**other).cmp(key)).ok()
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.values().get(self.position(key)?)
    }

    pub(crate) fn shared_keys(&self) -> Arc<[Name]> {
        self.0.keys.clone()
    }
}

/// Accessors. None of them looks at marks: a child comes without those of its container.
impl Value {
    pub fn kind(&self) -> &Kind {
        &self.kind
    }

    pub fn ty(&self) -> &Type {
        match &self.kind {
            Kind::Null(ty) | Kind::Unknown(ty, _) => ty,
            Kind::Bool(_) => &Type::Bool,
            Kind::Number(_) => &Type::Number,
            Kind::String(_) => &Type::String,
            Kind::List(items) | Kind::Set(items) | Kind::Tuple(items) => &items.0.ty,
            Kind::Map(entries) | Kind::Object(entries) => &entries.0.children.ty,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Null(_))
    }

    /// Whether the value itself is known. It may still have unknown children.
    pub fn is_known(&self) -> bool {
        !matches!(self.kind, Kind::Unknown(..))
    }

    pub fn is_wholly_known(&self) -> bool {
        self.children_summary().map_or(self.is_known(), |children| !children.has_unknown)
    }

    pub fn as_str(&self) -> Option<&str> {
        self.as_name().map(|text| &**text)
    }

    /// A string's shared text.
    pub fn as_name(&self) -> Option<&Name> {
        match &self.kind {
            Kind::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.kind {
            Kind::Bool(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_number(&self) -> Option<&Number> {
        match &self.kind {
            Kind::Number(number) => Some(number),
            _ => None,
        }
    }

    /// A whole number that fits.
    pub fn as_i64(&self) -> Option<i64> {
        self.as_number()?.as_i64()
    }

    /// The items of a known list, set or tuple.
    pub fn as_elements(&self) -> Option<&[Value]> {
        match &self.kind {
            Kind::List(items) | Kind::Set(items) | Kind::Tuple(items) => Some(items),
            _ => None,
        }
    }

    /// The pairs of a known map or object.
    pub fn as_entries(&self) -> Option<&Entries> {
        match &self.kind {
            Kind::Map(entries) | Kind::Object(entries) => Some(entries),
            _ => None,
        }
    }

    /// An object's attribute or a map's element.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.as_entries()?.get(name)
    }

    /// The items of a list, a set or a tuple. Any other value has none.
    pub fn elements(&self) -> &[Value] {
        self.as_elements().unwrap_or_default()
    }

    /// The pairs of a map or an object, by key. Any other value has none.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = (&Name, &Value)> + DoubleEndedIterator + Clone {
        self.as_entries().map(Entries::keys).unwrap_or_default().iter().zip(self.children())
    }

    /// The values directly inside any kind of container.
    pub fn children(&self) -> &[Value] {
        self.children_summary().map_or(&[], |children| &children.values)
    }

    /// The children with their keys, as a `for` expression sees them: a set's element is its own key.
    pub fn pairs(&self) -> impl ExactSizeIterator<Item = (Value, &Value)> {
        self.children().iter().enumerate().map(|(index, child)| (self.key_at(index, child), child))
    }

    pub(crate) fn key_at(&self, index: usize, child: &Value) -> Value {
        match self.as_entries().and_then(|entries| entries.keys().get(index)) {
            Some(key) => Value::new(Kind::String(key.clone())),
            None if matches!(self.kind, Kind::Set(_)) => child.clone(),
            None => Value::number(index.into()),
        }
    }

    /// The number of children. See [`Value::length`] for what the language says.
    pub fn len(&self) -> usize {
        self.children().len()
    }

    pub fn is_empty(&self) -> bool {
        self.children().is_empty()
    }

    /// How many containers deep the value is.
    pub fn depth(&self) -> usize {
        self.children_summary().map_or(0, |children| children.depth.into())
    }

    /// The size when written out: one for each value, and one more for every 64 bytes of a string. Shared
    /// parts count each time they occur, so this can be far more than the memory in use.
    pub fn weight(&self) -> u32 {
        match &self.kind {
            Kind::String(text) => u32::try_from(1 + text.len() / 64).unwrap_or(u32::MAX),
            _ => self.children_summary().map_or(1, |children| children.weight),
        }
    }

    pub(crate) fn children_summary(&self) -> Option<&Children> {
        match &self.kind {
            Kind::List(items) | Kind::Set(items) | Kind::Tuple(items) => Some(&items.0),
            Kind::Map(entries) | Kind::Object(entries) => Some(&entries.0.children),
            _ => None,
        }
    }
}

/// Reads like an expression and shows types. Marked values are shown too, so this is not for users.
impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.marks.is_empty() {
            return write!(f, "{:?}({:?})", self.marks, self.unmark());
        }
        match &self.kind {
            Kind::Null(Type::Dynamic) => f.write_str("null"),
            Kind::Null(ty) => write!(f, "null({ty:#})"),
            Kind::Unknown(ty, refinements) => write!(f, "unknown({ty:#}{refinements:?})"),
            Kind::Bool(value) => write!(f, "{value}"),
            Kind::Number(number) => write!(f, "{number}"),
            Kind::String(text) => write!(f, "{text:?}"),
            Kind::Tuple(items) => write!(f, "{:?}", &**items),
            Kind::List(items) | Kind::Set(items) => write!(f, "{:#}{:?}", self.ty(), &**items),
            Kind::Map(entries) | Kind::Object(entries) => {
                if self.ty().is_collection() {
                    write!(f, "{:#}", self.ty())?;
                }
                let pairs: Vec<_> = entries.iter().map(|(key, value)| format!("{key} = {value:?}")).collect();
                write!(f, "{{{}}}", pairs.join(", "))
            }
        }
    }
}
