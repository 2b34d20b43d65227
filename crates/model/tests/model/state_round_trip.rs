//! Any state that is written and read again is the same, in either layout.

use std::sync::Arc;

use craton_model::addr::{AbsResource, ConfigResource, DeposedKey, InstanceKey, ProviderConfig, Quoted};
use craton_model::check::{CheckAggregate, CheckKind, CheckObject, CheckResults, CheckStatus};
use craton_model::state::{Attributes, InstanceState, Json, Object, Output, State, StateFile};
use craton_model::{Dialect, Name};
use craton_value::{Number, Path, Step, Type, Value, json, normalize};
use proptest::collection::{btree_map, btree_set, vec};
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

/// Rich in what JSON, HCL or an address has to escape.
fn text() -> impl Strategy<Value = Name> {
    r#"[a-c0-9 "\\\n\r\t\x00\x7f<&$%{}\[\].:,é\u{2028}😀]{0,6}"#.prop_map(|text| normalize(&text).into())
}

fn value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        any::<bool>().prop_map(Value::bool),
        text().prop_map(Value::string),
        "-?[1-9][0-9]{0,25}(\\.[0-9]{1,25})?".prop_map(|text| Value::number(Number::parse(&text).unwrap())),
        select(vec![Type::String, Type::Dynamic, Type::list(Type::Number)]).prop_map(Value::null),
        vec(text().prop_map(Value::string), 0..3).prop_map(|items| Value::set(Type::String, items)),
    ];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Value::tuple),
            btree_map(text(), inner.clone(), 0..3).prop_map(Value::object),
            inner.clone().prop_map(|item| Value::list(item.ty().clone(), [item])),
            (text(), inner).prop_map(|(key, item)| Value::map(item.ty().clone(), [(key, item)])),
        ]
    })
}

fn json_object() -> impl Strategy<Value = Json> {
    let encode = |fields| Json::parse(json::encode_plain(&Value::object(fields)).unwrap()).unwrap();
    btree_map(text(), value(), 0..3).prop_map(encode)
}

fn key() -> impl Strategy<Value = InstanceKey> {
    let from = |value: Value| InstanceKey::from_value(&value).unwrap();
    prop_oneof![
        Just(InstanceKey::None),
        (0..12_i64).prop_map(Value::int).prop_map(from),
        text().prop_map(Value::string).prop_map(from)
    ]
}

fn object() -> impl Strategy<Value = Arc<Object>> {
    let flat = btree_map("[a-c.#]{1,3}", "[a-c]{0,3}", 0..3).prop_map(|flat| Attributes::Flat(Arc::new(flat)));
    let step = prop_oneof![text().prop_map(Step::attr), text().prop_map(Step::key), (0..9_usize).prop_map(Step::index)];
    let dependencies = btree_set("(module\\.[ab]\\.)?(data\\.)?t\\.[ab]", 0..3)
        .prop_map(|all| all.iter().map(|text| Arc::new(text.parse::<ConfigResource>().unwrap())).collect());
    (
        prop_oneof![4 => json_object().prop_map(Attributes::Json), 1 => flat],
        vec(vec(step, 1..3).prop_map(Path), 0..2),
        (dependencies, option::of(json_object())),
        any::<(u64, [u8; 2], bool, bool, Option<u64>)>(),
    )
        .prop_map(|(attributes, sensitive_paths, (dependencies, identity), plain)| {
            let (schema_version, private, tainted, create_before_destroy, identity_schema_version) = plain;
            Arc::new(Object {
                schema_version,
                attributes,
                sensitive_paths,
                private: private[..usize::from(private[0] % 3)].into(),
                tainted,
                dependencies,
                create_before_destroy,
                identity,
                identity_schema_version,
            })
        })
}

fn instance() -> impl Strategy<Value = InstanceState> {
    let deposed = btree_map("[0-9a-f]{8}".prop_map(|key| DeposedKey(key.into())), object(), 0..2);
    let provider_key =
        option::weighted(0.2, text()).prop_map(|key| key.and_then(|key| InstanceKey::from_value(&Value::string(key))));
    (option::of(object()), deposed, provider_key).prop_map(|(current, deposed, key)| InstanceState {
        current,
        deposed,
        provider_key: key.unwrap_or_default(),
    })
}

fn resource() -> (impl Strategy<Value = AbsResource>, impl Strategy<Value = ProviderConfig>) {
    let module = vec(("[ab]", key()), 0..3)
        .prop_map(|steps| steps.iter().map(|(name, key)| format!("module.{name}{key}.")).collect::<String>());
    let provider = ("(module\\.a\\.)?", "example\\.com(:8443)?/acme/[ab]", "(\\.west)?")
        .prop_map(|(module, source, alias)| format!("{module}provider[{}]{alias}", Quoted(&source)).parse().unwrap());
    ((module, "(data\\.)?t_[ab]\\.[aé_][a0-]?").prop_map(|(module, rest)| (module + &rest).parse().unwrap()), provider)
}

fn checks() -> impl Strategy<Value = CheckResults> {
    let status = || select(vec![CheckStatus::Pass, CheckStatus::Unknown, CheckStatus::Fail, CheckStatus::Error]);
    let kind = select(vec![CheckKind::Check, CheckKind::Output, CheckKind::Resource, CheckKind::Var]);
    let object =
        (status(), vec(".{0,4}", 0..2)).prop_map(|(status, failure_messages)| CheckObject { status, failure_messages });
    let aggregate = (status(), btree_map("t\\.[ab]", object, 0..2));
    btree_map((kind, "t\\.[ab]"), aggregate.prop_map(|(status, objects)| CheckAggregate { status, objects }), 0..3)
}

fn state() -> impl Strategy<Value = State> {
    let output = (value(), any::<bool>(), option::of(text())).prop_map(|(value, sensitive, deprecated)| Output {
        value,
        sensitive,
        deprecated,
    });
    let (addr, provider) = resource();
    let resources = btree_map(addr, (provider, vec((key(), instance()), 1..3)), 0..4);
    (resources, btree_map(text(), output, 0..3), checks()).prop_map(|(resources, outputs, checks)| {
        let mut state = State { outputs, checks, ..State::default() };
        for (addr, (provider, instances)) in resources {
            for (key, mut instance) in instances {
                // Only a provider block with an alias can have `for_each`.
                if provider.alias.is_none() {
                    instance.provider_key = InstanceKey::None;
                }
                state.set_instance(&addr.instance(key), &provider, instance);
            }
        }
        state
    })
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn reading_undoes_writing(state in state(), serial: u64, dialect in select(Dialect::ALL.to_vec())) {
        let file = StateFile { engine_version: dialect.language_version().into(), serial, lineage: "line".into(), state };
        let text = file.encode(dialect).unwrap();
        let read = StateFile::decode(text.as_bytes()).unwrap().unwrap();
        prop_assert_eq!(&read, &file);
        prop_assert_eq!(read.encode(dialect).unwrap(), text);
    }

    #[test]
    fn a_changed_byte_gives_an_error_or_a_state_that_can_be_written(state in state(), at: prop::sample::Index, byte: u8) {
        let mut bytes = StateFile { state, ..StateFile::default() }.encode(Dialect::OpenTofu).unwrap().into_bytes();
        *at.get_mut(&mut bytes) = byte;
        if let Ok(Some(file)) = StateFile::decode(&bytes) {
            let again = StateFile::decode(file.encode(Dialect::OpenTofu).unwrap().as_bytes()).unwrap().unwrap();
            prop_assert_eq!(again.encode(Dialect::OpenTofu).unwrap(), file.encode(Dialect::OpenTofu).unwrap());
            // Attributes are compared by their spelling, and these are written as escapes.
            if !b"<>&".contains(&byte) {
                prop_assert_eq!(again.state.resources, file.state.resources);
            }
        }
    }
}
