//! The settings of both engines' `s3` backends, with the older spellings that they still accept.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use craton_aws::s3::{self, Encryption};
use craton_aws::settings::{Fields, attributes, object, optional, secret};
use craton_model::Dialect;
use craton_model::schema::Block;
use craton_value::{Type, Value};

use crate::Options;

pub const ONLY_IN: &[(&str, Dialect)] = &[
    ("assume_role.source_identity", Dialect::Terraform),
    ("assume_role_duration_seconds", Dialect::OpenTofu),
    ("assume_role_policy", Dialect::OpenTofu),
    ("assume_role_policy_arns", Dialect::OpenTofu),
    ("assume_role_tags", Dialect::OpenTofu),
    ("assume_role_transitive_tag_keys", Dialect::OpenTofu),
    ("endpoints.sso", Dialect::Terraform),
    ("external_id", Dialect::OpenTofu),
    ("lock_tags", Dialect::OpenTofu),
    ("role_arn", Dialect::OpenTofu),
    ("session_name", Dialect::OpenTofu),
    ("state_tags", Dialect::OpenTofu),
];

/// Each older setting, with the member of `endpoints` that took its place.
const OLD_ENDPOINTS: &[(&str, &str)] =
    &[("dynamodb_endpoint", "dynamodb"), ("endpoint", "s3"), ("iam_endpoint", "iam"), ("sts_endpoint", "sts")];

/// Each older setting, with the member of `assume_role` that took its place.
const OLD_ROLE: &[(&str, &str)] = &[
    ("assume_role_duration_seconds", "duration"),
    ("assume_role_policy", "policy"),
    ("assume_role_policy_arns", "policy_arns"),
    ("assume_role_tags", "tags"),
    ("assume_role_transitive_tag_keys", "transitive_tag_keys"),
    ("external_id", "external_id"),
    ("role_arn", "role_arn"),
    ("session_name", "session_name"),
];

const CUSTOMER_KEY_VARIABLE: &str = "AWS_SSE_CUSTOMER_KEY";

pub fn schema() -> Block {
    let groups = [
        attributes(),
        // `validate` asks for these, as the block may leave them to -backend-config.
        optional(Type::String, "bucket key"),
        optional(Type::String, "acl dynamodb_table kms_key_id workspace_key_prefix"),
        optional(Type::Bool, "encrypt skip_region_validation skip_s3_checksum use_lockfile use_path_style"),
        optional(Type::Map(Type::String.into()), "lock_tags state_tags"),
        secret("sse_customer_key"),
        object("endpoints", [optional(Type::String, "dynamodb iam s3 sso sts")]),
        // The older spellings.
        optional(Type::String, "dynamodb_endpoint endpoint iam_endpoint sts_endpoint shared_credentials_file"),
        optional(Type::String, "assume_role_policy external_id role_arn session_name"),
        optional(Type::Set(Type::String.into()), "assume_role_policy_arns assume_role_transitive_tag_keys"),
        optional(Type::Map(Type::String.into()), "assume_role_tags"),
        optional(Type::Number, "assume_role_duration_seconds"),
        optional(Type::Bool, "force_path_style"),
    ];
    Block::of(groups.into_iter().flatten())
}

pub fn validate(config: &Value) -> Result<(), String> {
    let fields = Fields(config);
    if let Some(name) = ["bucket", "key"].into_iter().find(|name| fields.text(name).is_none()) {
        return Err(format!("{name:?} must be set."));
    }
    for name in ["key", "workspace_key_prefix"] {
        if fields.text(name).is_some_and(|path| path.starts_with('/') || path.ends_with('/')) {
            return Err(format!("{name:?} must not start or end with a slash."));
        }
    }
    let endpoint = |name| fields.within("endpoints")?.text(name);
    if let Some((old, new)) = OLD_ENDPOINTS.iter().find(|(old, new)| fields.text(old).and(endpoint(new)).is_some()) {
        return Err(format!("only one of {old:?} and \"endpoints.{new}\" may be set."));
    }
    let exclusive = [
        ("force_path_style", "use_path_style"),
        ("kms_key_id", "sse_customer_key"),
        ("shared_credentials_file", "shared_credentials_files"),
    ];
    let mut exclusive = exclusive.into_iter().chain(OLD_ROLE.iter().map(|(old, _)| (*old, "assume_role")));
    let checked = exclusive.try_for_each(|(one, other)| fields.exclusive(one, other));
    checked.and_then(|()| craton_aws::settings::validate(&in_current_form(config))).map_err(|error| format!("{error}."))
}

/// The settings, with each older spelling also under the name that replaced it.
pub fn in_current_form(config: &Value) -> Value {
    let members = |value: &Value| value.entries().map(|(name, value)| (name.clone(), value.clone())).collect();
    let (fields, mut all): (_, BTreeMap<_, _>) = (Fields(config), members(config));
    // Without a role, the older options of one mean nothing.
    let role = if fields.text("role_arn").is_some() { OLD_ROLE } else { &[] };
    for (group, renamed) in [("endpoints", OLD_ENDPOINTS), ("assume_role", role)] {
        for (value, name) in renamed.iter().filter_map(|(old, new)| Some((fields.value(old)?, *new))) {
            let mut inner: BTreeMap<_, _> = all.get(group).map(members).unwrap_or_default();
            let duration = value.as_number().map(|seconds| Value::string(format!("{seconds}s")));
            inner.insert(name.into(), duration.unwrap_or_else(|| value.clone()));
            all.insert(group.into(), Value::object(inner));
        }
    }
    let path_style = fields.value("force_path_style").map(|flag| ("use_path_style".into(), flag.clone()));
    let file = fields.value("shared_credentials_file").map(|path| Value::tuple([path.clone()]));
    all.extend(path_style.into_iter().chain(file.map(|paths| ("shared_credentials_files".into(), paths))));
    Value::object(all)
}

pub fn for_objects(fields: Fields, options: &Options) -> Result<s3::Options, String> {
    let written = fields.text("sse_customer_key").map(|text| ("\"sse_customer_key\"", text.to_owned()));
    let customer = written.or_else(|| Some((CUSTOMER_KEY_VARIABLE, options.variable(CUSTOMER_KEY_VARIABLE)?)));
    let encryption = match (fields.text("kms_key_id"), customer) {
        (Some(_), Some((name, _))) => return Err(format!("only one of \"kms_key_id\" and {name} may be set.")),
        (Some(id), None) => Encryption::Kms(id.into()),
        (None, Some((name, text))) => {
            let key = BASE64_STANDARD.decode(text.trim()).ok().and_then(|bytes| bytes.try_into().ok());
            Encryption::Customer(key.ok_or_else(|| format!("{name} must be 32 bytes in base64."))?)
        }
        (None, None) => Encryption::Managed,
    };
    Ok(s3::Options {
        path_style: fields.is_on("use_path_style"),
        // Without `encrypt` the other engines use no key, and could not read what one had sealed.
        encryption: if fields.is_on("encrypt") { encryption } else { Encryption::Default },
        acl: fields.text("acl").map(String::from),
        skip_checksum: fields.is_on("skip_s3_checksum"),
    })
}
