//! JSON text straight to values, with no tree in between.

use std::collections::BTreeMap;

use super::reader::{Reader, Token};
use crate::convert::{parse_bool, parse_number};
use crate::decoded::{self, Attributes};
use crate::{Name, PathError, Step, Type, Value};

/// Reads a value of type `ty`. An absent attribute is null, and one that the type lacks is an error.
pub fn decode(text: &[u8], ty: &Type) -> Result<Value, PathError> {
    let mut reader = Reader::new(text)?;
    let value = typed(&mut reader, &ty.without_optional())?;
    reader.finish().map(|()| value)
}

/// Reads any JSON, as `jsondecode` does: arrays become tuples, and objects objects.
pub fn decode_plain(text: &[u8]) -> Result<Value, PathError> {
    let mut reader = Reader::new(text)?;
    let value = plain(&mut reader)?;
    reader.finish().map(|()| value)
}

fn plain(reader: &mut Reader) -> Result<Value, PathError> {
    Ok(match reader.token()? {
        Token::Null => Value::NULL,
        Token::Bool(value) => Value::bool(value),
        Token::Number(text) => parse_number(text)?,
        Token::String(text) => Value::string(text),
        Token::Array => Value::tuple(array(reader, |reader, _| plain(reader))?),
        Token::Object => {
            let mut members: BTreeMap<Name, Value> = BTreeMap::new();
            reader.members(|reader, key| {
                // The other engines normalize the keys of the type, and then do not find this one among them.
                if crate::normalize(&key) != *key {
                    return Err(PathError::new("an object has a key that is not in Unicode normal form C"));
                }
                let value = plain(reader).map_err(|error| error.within(Step::attr(&*key)))?;
                let ty = value.ty().clone();
                match members.insert(key.into(), value) {
                    Some(earlier) if *earlier.ty() != ty => {
                        Err(PathError::new("an object has one key twice, with values of different types"))
                    }
                    _ => Ok(()),
                }
            })?;
            Value::object(members)
        }
    })
}

fn array(
    reader: &mut Reader,
    element: impl Fn(&mut Reader, usize) -> Result<Value, PathError>,
) -> Result<Vec<Value>, PathError> {
    let mut items = Vec::new();
    reader.elements(|reader| {
        items.push(element(reader, items.len()).map_err(|error| error.within(Step::index(items.len())))?);
        Ok(())
    })?;
    Ok(items)
}

fn typed(reader: &mut Reader, ty: &Type) -> Result<Value, PathError> {
    match (reader.token()?, ty) {
        (Token::Null, _) => Ok(Value::null(ty.clone())),
        (Token::String(text), Type::String) => Ok(decoded::string(&text)),
        (Token::Number(text), Type::String) => Ok(Value::string(text)),
        (Token::Bool(value), Type::String) => Ok(Value::string(value.to_string())),
        (Token::Number(text), Type::Number) => parse_number(text),
        (Token::String(text), Type::Number) => parse_number(&text),
        (Token::Bool(value), Type::Bool) => Ok(Value::bool(value)),
        (Token::String(text), Type::Bool) => parse_bool(&text),
        (Token::Array, _) if ty.is_sequence() => {
            let element =
                |reader: &mut Reader, index| typed(reader, ty.child(index).ok_or_else(|| decoded::wrong_length(ty))?);
            decoded::sequence(ty, array(reader, element)?)
        }
        (Token::Object, Type::Map(element)) => {
            let mut pairs = Vec::new();
            reader.members(|reader, key| {
                let value = typed(reader, element).map_err(|error| error.within(Step::key(&*key)))?;
                pairs.push((key.into(), value));
                Ok(())
            })?;
            decoded::map(ty, pairs)
        }
        (Token::Object, Type::Object(object)) => {
            let mut attributes = Attributes::new(object);
            reader.members(|reader, name| attributes.read(&name, |ty| typed(reader, ty)))?;
            Ok(attributes.finish(ty))
        }
        (Token::Object, Type::Dynamic) => with_own_type(reader),
        (_, Type::Dynamic) => Err(not_wrapped()),
        _ => Err(decoded::expected(ty)),
    }
}

/// The members of `{"value": ..., "type": ...}`, in either order.
fn with_own_type(reader: &mut Reader) -> Result<Value, PathError> {
    let (mut value, mut ty) = (None, None);
    reader.members(|reader, key| match &*key {
        "type" => reader.ty().map(|read| ty = Some(read)),
        "value" => {
            value = Some(reader.clone());
            reader.skip().map(drop)
        }
        _ => Err(not_wrapped()),
    })?;
    let (mut value, ty) = value.zip(ty).ok_or_else(not_wrapped)?;
    typed(&mut value, &ty.without_optional())
}

fn not_wrapped() -> PathError {
    PathError::new("expected an object with exactly the keys \"value\" and \"type\"")
}
