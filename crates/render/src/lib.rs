//! Plans, state and progress: as text for people, and as JSON for tools.
//!
//! The lines of a diff and all JSON are formats that other programs parse, so they are those of the dialect's
//! engine. Text shows no sensitive value unless its [`Style`] says to, and never passes a user's control characters
//! to the terminal.

mod diff;
mod error;
mod explanation_text;
mod generated;
mod json;
mod live;
mod outputs;
mod plan_text;
mod print;
mod profile;
mod state_diff;
mod state_text;
mod stored;
mod style;
mod tally;
mod type_text;
mod value_text;

pub use diff::{MAX_ALIGNMENT_CELLS, MAX_EMBEDDED_JSON_DEPTH};
pub use error::RenderError;
pub use explanation_text::explanation_text;
pub use generated::generated_block;
pub use json::{JsonFunction, plan_json, schemas_json, state_json};
pub use live::{JsonStream, Progress};
pub use outputs::{Outputs, applied_outputs_text, outputs_json, outputs_text, value_json, value_raw};
pub use plan_text::plan_text;
pub use profile::{TRACE_START, profile_text, profile_trace};
pub use state_diff::{ObjectDiff, Sides, StateDiff};
pub use state_text::{instance_text, state_text};
pub use style::Style;
pub use tally::{Operation, Tally};
pub use type_text::type_text;
pub use value_text::value_text;
