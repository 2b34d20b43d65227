//! Values as JSON, byte for byte as state files and `jsonencode` have them. Numbers keep every digit.
//!
//! JSON has no marks: the encoders ignore them, and a caller that must keep them stores
//! [`Value::marked_paths`] beside the text.

mod decode;
mod reader;

use std::fmt::Write;

pub use decode::{decode, decode_plain};

use crate::{Kind, PathError, Step, Type, Value, convert};

/// The form that [`decode`] reads back with the same `ty`: where that is dynamic, the value comes with its
/// type. A value of another type is converted first. Unknowns and infinities are errors.
pub fn encode(value: &Value, ty: &Type) -> Result<String, PathError> {
    let mut out = String::new();
    if value.ty().conforms_to(ty) {
        write_value(value, ty.has_dynamic().then_some(ty), &mut out)?;
    } else {
        write_value(&convert(value, ty)?, Some(ty), &mut out)?;
    }
    Ok(out)
}

/// The data alone, with no types. Unknowns and infinities are errors.
pub fn encode_plain(value: &Value) -> Result<String, PathError> {
    let mut out = String::new();
    write_value(value, None, &mut out)?;
    Ok(out)
}

/// A type as state files and providers write it.
pub fn encode_type(ty: &Type) -> String {
    let mut out = String::new();
    write_type(ty, &mut out);
    out
}

pub fn decode_type(text: &[u8]) -> Result<Type, PathError> {
    let mut reader = reader::Reader::new(text)?;
    let ty = reader.ty()?;
    reader.finish().map(|()| ty)
}

fn write_type(ty: &Type, out: &mut String) {
    // Serializing a type cannot fail. Outside its strings, the text has nothing that needs escaping.
    for c in serde_json::to_string(ty).unwrap_or_default().chars() {
        match c {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => _ = write!(out, "\\u{:04x}", u32::from(c)),
            _ => out.push(c),
        }
    }
}

fn write_value(value: &Value, declared: Option<&Type>, out: &mut String) -> Result<(), PathError> {
    if declared.is_some_and(Type::is_dynamic) && !value.ty().is_dynamic() {
        out.push_str("{\"value\":");
        write_value(value, None, out)?;
        out.push_str(",\"type\":");
        write_type(value.ty(), out);
        out.push('}');
        return Ok(());
    }
    match value.kind() {
        Kind::Null(_) => out.push_str("null"),
        Kind::Unknown(..) => return Err(PathError::new("JSON cannot hold a value that is not known yet")),
        Kind::Bool(value) => out.push_str(if *value { "true" } else { "false" }),
        Kind::Number(number) if number.is_infinite() => return Err(PathError::new("JSON cannot hold an infinity")),
        Kind::Number(number) => _ = write!(out, "{number}"),
        Kind::String(text) => write_string(text, out),
        _ => write_children(value, declared, out)?,
    }
    Ok(())
}

fn write_children(value: &Value, declared: Option<&Type>, out: &mut String) -> Result<(), PathError> {
    let keys = value.as_entries().map(|entries| entries.keys());
    out.push(if keys.is_some() { '{' } else { '[' });
    for (position, child) in value.children().iter().enumerate() {
        if position > 0 {
            out.push(',');
        }
        if let Some(key) = keys.and_then(|keys| keys.get(position)) {
            write_string(key, out);
            out.push(':');
        }
        write_value(child, declared.and_then(|ty| ty.child(position)), out)
            .map_err(|error| error.within(Step::to_child(value, position, child)))?;
    }
    out.push(if keys.is_some() { '}' } else { ']' });
    Ok(())
}

/// Appends a JSON string with Go's escaping, which also covers `<`, `>`, `&` and the Unicode line separators.
pub fn write_string(mut text: &str, out: &mut String) {
    out.push('"');
    // 0xE2 starts both line separators.
    let is_special =
        |byte: u8| [b'"', b'\\', b'<', b'>', b'&', 0xe2].iter().fold(byte < 0x20, |is, &it| is | (byte == it));
    while let Some((plain, rest)) = find_in_text(text, is_special).and_then(|at| text.split_at_checked(at)) {
        out.push_str(plain);
        let mut rest = rest.chars();
        match rest.next().unwrap_or_default() {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
            '\x08' => out.push_str("\\b"),
            '\x0c' => out.push_str("\\f"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            c @ (..='\x7f' | '\u{2028}' | '\u{2029}') => _ = write!(out, "\\u{:04x}", u32::from(c)),
            c => out.push(c),
        }
        text = rest.as_str();
    }
    out.push_str(text);
    out.push('"');
}

/// Like `position`, and faster where the byte is far off, since a whole block is tested at once.
fn find_in_text(text: &str, is_wanted: impl Fn(u8) -> bool) -> Option<usize> {
    const BLOCK: usize = 16;
    let is_passed = |block: &&[u8; BLOCK]| !block.iter().fold(false, |found, &byte| found | is_wanted(byte));
    let passed = BLOCK * text.as_bytes().as_chunks().0.iter().take_while(is_passed).count();
    text.bytes().skip(passed).position(is_wanted).map(|at| passed + at)
}
