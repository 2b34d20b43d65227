//! The type system of the configuration language.
//!
//! Values are immutable and cheap to clone. A container knows its type, and whether anything inside it is
//! unknown or marked, without a walk.

mod convert;
mod decoded;
mod defaults;
mod equality;
pub mod json;
mod marks;
pub mod msgpack;
mod number;
mod path;
mod refinements;
mod set;
mod text;
mod ty;
mod value;
mod walk;

pub use convert::{Safety, can_convert, convert, unify};
pub use dashu_int::{IBig, UBig};
pub use defaults::Defaults;
pub use marks::Marks;
pub use number::{MAX_NUMBER_LENGTH, Notation, Number, NumberError};
pub use path::{Path, PathError, Step};
pub use refinements::{Bound, Refinements};
pub use set::sort_text;
pub use text::{go_quote, normalize};
pub use ty::{ObjectType, Type};
pub use value::{Elements, Entries, Kind, Value};

/// An attribute name, a map key or the text of a string.
pub type Name = std::sync::Arc<str>;

/// How many containers deep a value may be when it is computed.
pub const MAX_DEPTH: usize = 1000;

/// How deep an encoding may be. All that can be computed must be readable once it is stored: a type takes two levels
/// for each of its value's, and the blocks of a resource add their own.
pub const MAX_ENCODED_DEPTH: usize = 2 * MAX_DEPTH + 500;
