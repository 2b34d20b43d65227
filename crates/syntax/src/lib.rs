//! Source files, diagnostics, syntax trees and the formatter. Nothing here knows about values or evaluation.

mod analysis;
mod body;
mod diagnostic;
mod expr;
mod format;
mod json;
pub mod lexer;
mod native;
mod outline;
mod parse;
mod report;
mod source;
mod traversal;

pub use body::{Attribute, Block, Body, Content, Label, Schema};
pub use diagnostic::{Diagnostic, Diagnostics, Severity, did_you_mean, suggest};
pub use expr::{BinaryOp, Call, Expr, ExprId, ExprKind, ExprNode, For, KeyForm, Literal, ObjectItem, UnaryOp};
pub use format::format_file;
pub use lexer::is_identifier;
pub use parse::{
    MAX_ERRORS, MAX_EXPRESSION_HEIGHT, MAX_FILE_BYTES, MAX_NESTING, parse_expression, parse_file, parse_template,
    parse_traversal,
};
pub use report::{JsonDiagnostic, TextStyle};
pub use source::{FileId, Position, SourceFile, Sources, Span};
pub use traversal::{Step, Traversal};

/// An identifier, or any other short text that is shared rather than copied.
pub type Name = std::sync::Arc<str>;
