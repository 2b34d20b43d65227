//! A plan as a document for people to review. It is made from the plan JSON of any engine, holds no sensitive value,
//! and is all that comments and pages are rendered from.

mod causes;
mod diff;
mod document;
pub mod graph;
pub mod markdown;
mod node;
mod plan;
mod secrets;
mod summary;

pub use craton_model::explanation::{Explanation, Visit};
pub use craton_model::plan::{Note, Renames};
pub use document::{Action, Check, CheckStatus, Line, Mark, Resource, Review};
pub use secrets::Secrets;
pub use summary::Group;

/// Hides the secrets that a text holds. A provider may copy one into an attribute that has no mark.
pub type Mask<'a> = &'a dyn Fn(&str) -> String;
