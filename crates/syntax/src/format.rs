//! The canonical layout of native syntax, which is the one that OpenTofu and Terraform write.
//!
//! Only the spaces between tokens change, apart from the three rewrites in [`modernize`]. Lines are never joined or
//! split, and line endings and the text of comments, strings and heredocs stay as they are.

mod layout;
mod modernize;
mod spacing;

use std::collections::HashMap;

use crate::lexer::{Mode, TokenKind, tokenize};
use crate::{Diagnostic, Diagnostics, MAX_FILE_BYTES, Sources, parse_file};

/// The largest result. Indentation and alignment can make it far larger than the input.
const MAX_FORMATTED_BYTES: usize = MAX_FILE_BYTES;

/// A token with its text, which need not come from the file.
#[derive(Clone, Copy)]
struct Piece<'a> {
    kind: TokenKind,
    text: &'a str,
}

impl Piece<'_> {
    /// 1 if it opens a bracket or a template sequence, and -1 if it closes one.
    fn nesting(&self) -> isize {
        use TokenKind::*;
        match self.kind {
            OpenBrace | OpenBracket | OpenParen | OpenInterpolation | OpenDirective => 1,
            CloseBrace | CloseBracket | CloseParen | CloseSequence => -1,
            _ => 0,
        }
    }

    fn is_line_comment(&self) -> bool {
        self.kind == TokenKind::Comment && !self.text.starts_with("/*")
    }
}

/// Formats a file in the native syntax, as UTF-8 with no byte-order mark. One that does not parse gives its errors.
pub fn format_file(sources: &Sources, name: &str, bytes: &[u8]) -> Result<Vec<u8>, Diagnostics> {
    let mut diagnostics = Diagnostics::new();
    parse_file(sources, name, bytes, &mut diagnostics);
    if diagnostics.has_errors() {
        return Err(diagnostics);
    }
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(bytes);
    let refuse = |reason: String| Diagnostic::error("Cannot format the file", format!("{name} {reason}."));
    let too_large = || refuse(format!("would grow past the limit of {} MiB", MAX_FORMATTED_BYTES >> 20));
    let (formatted, pieces) = format_text(&text).ok_or_else(too_large)?;
    Ok(match malformed && encoding == encoding_rs::UTF_8 {
        true => restore_bytes(&formatted, &pieces, &text, bytes),
        false => formatted.into_bytes(),
    })
}

/// Also gives the pieces that the result is made of.
fn format_text(text: &str) -> Option<(String, Vec<Piece<'_>>)> {
    let mut tokens = tokenize(text, Mode::Native);
    tokens.pop();
    let pieces: Vec<_> =
        tokens.iter().map(|it| Piece { kind: it.kind, text: &text[it.start as usize..it.end as usize] }).collect();
    let pieces = modernize::body(&pieces);
    let formatted = layout::write(&pieces)?;
    // The other engines leave the blanks at the very end, so `-check` passes there with them.
    let blanks = text.len() - tokens.last().map_or(0, |token| token.end as usize);
    Some((formatted + &" ".repeat(blanks), pieces))
}

/// Puts back the bytes that decoding replaced, as in a comment that was saved as Latin-1. Some comments are dropped,
/// so each replacement is known by its place in the decoded `text`.
fn restore_bytes(formatted: &str, pieces: &[Piece<'_>], text: &str, original: &[u8]) -> Vec<u8> {
    let replaced = original.utf8_chunks().flat_map(|chunk| {
        let genuine = chunk.valid().matches(char::REPLACEMENT_CHARACTER).map(str::as_bytes);
        genuine.chain(Some(chunk.invalid()).filter(|invalid| !invalid.is_empty()))
    });
    let by_place: HashMap<_, _> = text.matches(char::REPLACEMENT_CHARACTER).map(str::as_ptr).zip(replaced).collect();
    let kept = pieces.iter().flat_map(|piece| piece.text.matches(char::REPLACEMENT_CHARACTER));
    let mut replaced = kept.filter_map(|it| by_place.get(&it.as_ptr()).copied());
    let parts = formatted.split(char::REPLACEMENT_CHARACTER);
    parts.flat_map(|part| [part.as_bytes(), replaced.next().unwrap_or_default()]).flatten().copied().collect()
}
