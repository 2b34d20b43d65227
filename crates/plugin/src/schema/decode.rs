//! From the protocol's schema messages to the model's schemas.

use std::collections::BTreeMap;

use craton_model::Name;
use craton_model::schema::{
    Attribute, Block, Documentation, FunctionParameter, FunctionSignature, IdentitySchema, Nested, Nesting, Schema,
};
use craton_value::Type;
use prost::Message;
use prost::bytes::Bytes;

use crate::wire::{Protocol, schemas as wire};

/// How deep blocks and attributes may nest in a provider's schema.
const MAX_SCHEMA_DEPTH: usize = 100;

type Result<T> = std::result::Result<T, String>;

pub(super) fn schema(bytes: Bytes, protocol: Protocol) -> Result<Schema> {
    let schema: wire::Schema = message(bytes)?;
    Ok(Schema { version: natural(schema.version)?, block: block(schema.block, protocol, 0)?, identity: None })
}

pub(super) fn identity(bytes: Bytes) -> Result<IdentitySchema> {
    let schema: wire::IdentitySchema = message(bytes)?;
    let attribute = |attribute: wire::IdentityAttribute| {
        let decoded = Attribute {
            required: attribute.required_for_import,
            optional: attribute.optional_for_import,
            documentation: documentation(attribute.description, 0, false),
            ..Attribute::new(ty(&attribute.ty)?)
        };
        Ok((attribute.name.as_str().into(), decoded))
    };
    let attributes = schema.attributes.into_iter().map(attribute).collect::<Result<_>>()?;
    Ok(IdentitySchema { version: natural(schema.version)?, block: Block::new(attributes, BTreeMap::new()) })
}

pub(super) fn function(bytes: Bytes) -> Result<FunctionSignature> {
    let function: wire::Function = message(bytes)?;
    let deprecated = !function.deprecation_message.is_empty();
    Ok(FunctionSignature {
        parameters: function.parameters.into_iter().map(parameter).collect::<Result<_>>()?,
        variadic: function.variadic.map(parameter).transpose()?,
        returns: ty(&function.returns.ok_or("the function has no result type")?.ty)?,
        summary: function.summary,
        documentation: documentation(function.description, function.description_kind, deprecated),
        deprecation_message: function.deprecation_message,
    })
}

fn parameter(parameter: wire::Parameter) -> Result<FunctionParameter> {
    Ok(FunctionParameter {
        name: parameter.name.as_str().into(),
        ty: ty(&parameter.ty)?,
        allow_null: parameter.allow_null,
        allow_unknown: parameter.allow_unknown,
        documentation: documentation(parameter.description, parameter.description_kind, false),
    })
}

fn block(bytes: Bytes, protocol: Protocol, depth: usize) -> Result<Block> {
    let source: wire::Block = message(bytes)?;
    let attributes = attributes(source.attributes, protocol, depth)?;
    let nested = |nested: wire::NestedBlock| {
        let decoded = Nested {
            nesting: nesting(nested.nesting)?,
            block: block(nested.block, protocol, depth + 1)?,
            min_items: natural(nested.min_items)?,
            max_items: natural(nested.max_items)?,
        };
        Ok((nested.name.as_str().into(), decoded))
    };
    let mut block = Block::new(attributes, source.blocks.into_iter().map(nested).collect::<Result<_>>()?);
    block.documentation = documentation(source.description, source.description_kind, source.deprecated);
    Ok(block)
}

fn attributes(messages: Vec<Bytes>, protocol: Protocol, depth: usize) -> Result<BTreeMap<Name, Attribute>> {
    if depth > MAX_SCHEMA_DEPTH {
        return Err(format!("it nests more than {MAX_SCHEMA_DEPTH} levels deep"));
    }
    messages.into_iter().map(|bytes| attribute(bytes, protocol, depth)).collect()
}

fn attribute(bytes: Bytes, protocol: Protocol, depth: usize) -> Result<(Name, Attribute)> {
    let source: wire::Attribute = message(bytes.clone())?;
    let wire::AttributeV6 { nested, write_only } = match protocol {
        Protocol::V5 => wire::AttributeV6 { nested: None, write_only: message::<wire::AttributeV5>(bytes)?.write_only },
        Protocol::V6 => message(bytes)?,
    };
    let nested = match nested {
        None => None,
        Some(nested) => Some(Nested {
            nesting: nesting(nested.nesting)?,
            block: Block::new(attributes(nested.attributes, protocol, depth + 1)?, BTreeMap::new()),
            min_items: 0,
            max_items: 0,
        }),
    };
    let attribute = Attribute {
        ty: nested.as_ref().map_or_else(|| ty(&source.ty), |nested| Ok(nested.attribute_type()))?,
        nested,
        required: source.required,
        optional: source.optional,
        computed: source.computed,
        sensitive: source.sensitive,
        write_only,
        documentation: documentation(source.description, source.description_kind, source.deprecated),
    };
    Ok((source.name.as_str().into(), attribute))
}

fn nesting(number: i32) -> Result<Nesting> {
    Ok(match number {
        1 => Nesting::Single,
        2 => Nesting::List,
        3 => Nesting::Set,
        4 => Nesting::Map,
        5 => Nesting::Group,
        _ => return Err(format!("{number} is not a known way of nesting")),
    })
}

fn documentation(description: String, kind: i32, deprecated: bool) -> Documentation {
    Documentation { description, markdown: kind == 1, deprecated }
}

fn ty(json: &[u8]) -> Result<Type> {
    craton_value::json::decode_type(json).map_err(|error| error.to_string())
}

fn natural<T: TryFrom<i64>>(number: i64) -> Result<T> {
    T::try_from(number).map_err(|_| format!("a version or a number of blocks is {number}"))
}

fn message<T: Message + Default>(bytes: Bytes) -> Result<T> {
    T::decode(bytes).map_err(|error| error.to_string())
}
