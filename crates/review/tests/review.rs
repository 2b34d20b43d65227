//! Reviews of plans that are written out by hand. The server's tests have those of the real engines.

#![cfg(test)]

use craton_review::{Review, markdown};
use expect_test::expect;
use serde_json::{Value, json};

fn instance(address: &str, change: Value) -> Value {
    json!({ "address": address, "mode": "managed", "type": "t", "change": change })
}

fn review(plan: Value) -> Review {
    let review = Review::of_plan(plan.to_string().as_bytes(), &|text| text.replace("hunter2", "(masked)")).unwrap();
    Review::parse(&serde_json::to_vec(&review).unwrap()).unwrap()
}

#[test]
fn dangerous_changes_come_first_and_say_what_forces_them() {
    let script = |word| format!("1\n2\n3\n4\n5\n6\n{word}\n8\n");
    let update = json!({
        "actions": ["update"],
        "before": {
            "id": "a", "size": 1, "tags": { "a b": "x", "old": "y" }, "policy": r#"{"Allow": ["a", "b"]}"#,
            "script": script("old"), "rule": [{ "port": 1, "to": "all" }], "gone": [1], "same": 1, "empty": null,
        },
        "after": {
            "id": "a", "size": 2, "tags": { "a b": "z" }, "policy": r#"{"Allow": ["a", "c"]}"#,
            "script": script("new"), "rule": [{ "port": 2, "to": "all" }], "same": 1, "empty": {},
        },
        "after_unknown": { "gone": true },
    });
    let replace = json!({
        "actions": ["delete", "create"], "before": { "id": "b", "keep": { "k": 1 } }, "after": { "keep": { "k": 2 } },
        "after_unknown": { "id": true }, "replace_paths": [["keep", "k"]],
    });
    let idle = json!({ "actions": ["no-op"], "before": {}, "after": {} });
    let mut moved = instance("t.moved", idle.clone());
    moved["previous_address"] = "t.old".into();
    let failed =
        json!({ "address": { "to_display": "check.up" }, "status": "fail", "problems": [{ "message": "Down" }] });
    let review = review(json!({
        "resource_changes": [instance("t.a", update), instance("t.b", replace), instance("t.c", idle), moved],
        "output_changes": { "o": { "actions": ["create"], "after": "v" } },
        "checks": [{ "address": { "to_display": "check.up" }, "status": "fail", "instances": [failed] }],
    }));
    assert_eq!(review.unchanged, 1);
    assert_eq!(review.changes[1].forced_by, ["keep.k"]);
    expect![[r#"
        **Plan: 1 to add, 1 to change, 1 to destroy, 1 to move.**

        Destroys:

        - `t.b` will be destroyed, then created again

        Failed checks:

        - `check.up` Down

        <details><summary>Diff</summary>

        ```diff
        # t.b will be destroyed, then created again
        !   id = "b" -> (known after apply)
        !   keep = {
        !     k = 1 -> 2 # forces replacement
            }

        # t.a will be updated in place
        -   gone = [
        -     1
        -   ]
        +   gone = (known after apply)
            id = "a"
        !   policy = json {
        !     Allow = [
                # 1 unchanged
        -       "b"
        +       "c"
              ]
            }
        !   rule = [
        !     {
        !       port = 1 -> 2
                # 1 unchanged
              }
            ]
        !   script = <<TEXT
              1
              2
              # 2 unchanged
              5
              6
        -     old
        +     new
              8
            TEXT
        !   size = 1 -> 2
        !   tags = {
        !     "a b" = "x" -> "z"
        -     old = "y"
            }
            # 1 unchanged

        # t.moved (was t.old) will be moved

        # Outputs
        +   o = "v"
        ```

        </details>
    "#]]
    .assert_eq(&review.markdown(60_000));
}

#[test]
fn what_is_sensitive_on_either_side_is_in_neither() {
    let change = json!({
        "actions": ["update"],
        "before": { "late": "SECRET", "map": { "SECRET": 1 }, "list": ["SECRET"], "gone": { "key": "SECRET" }, "same": "SECRET" },
        "after": {
            "late": "SECRET!", "map": { "SECRET": 2 }, "list": ["SECRET!"], "same": "SECRET", "copy": "a hunter2",
            "keys": { "hunter2": 1 }, "text": "a\nhunter2\n", "json": r#"{"a": "hunter2"}"#,
        },
        "before_sensitive": { "map": true, "list": [true], "gone": { "key": true }, "same": true },
        "after_sensitive": { "late": true, "same": true }, "replace_paths": [["map", "SECRET"]],
    });
    let whole = json!({ "actions": ["create"], "after": { "a": "SECRET" }, "after_sensitive": true });
    let changes = [instance("t.a[\"hunter2\"]", change), instance("t.b", whole.clone())];
    let review = review(json!({
        "variables": { "v": { "value": "SECRET" } }, "resource_changes": changes, "resource_drift": changes,
        "output_changes": { "o": whole },
    }));
    let stored = serde_json::to_string(&review).unwrap();
    assert!(!stored.contains("SECRET") && !stored.contains("hunter2"), "{stored}");
    assert_eq!(review.changes[0].attributes, ["copy", "gone", "json", "keys", "late", "list", "map", "text"]);
    assert!(review.changes[0].lines.iter().any(|it| it.text == "map = (sensitive value)" && it.forces_replacement));
}

#[test]
fn only_an_outside_change_that_the_plan_undoes_is_a_conflict() {
    let update = |name: &str| json!({ "actions": ["update"], "before": { name: 1 }, "after": { name: 2 } });
    let (gone, made) = (json!({ "actions": ["delete"], "before": {} }), json!({ "actions": ["create"], "after": {} }));
    let noise = json!({ "actions": ["update"], "before": { "tags": null }, "after": { "tags": {} } });
    let drift =
        [("tag", update("tags")), ("other", update("etag")), ("idle", update("a")), ("gone", gone), ("noise", noise)];
    let changes = [("tag", update("tags")), ("other", update("size")), ("gone", made), ("noise", update("tags"))];
    let review = review(json!({
        "resource_drift": drift.map(|(name, it)| instance(name, it)),
        "resource_changes": changes.map(|(name, it)| instance(name, it)),
    }));
    assert_eq!(review.conflicts().iter().map(|(it, _)| &it.address).collect::<Vec<_>>(), ["tag", "gone"]);
}

#[test]
fn a_comment_keeps_to_its_size_and_says_what_it_lacks() {
    let change = |n| {
        let action = if n % 100 == 99 { "delete" } else { "create" };
        instance(&format!("t.a[{n}]"), json!({ "actions": [action], "after": { "text": "`é".repeat(200) } }))
    };
    let review = review(json!({ "resource_changes": (0..5000).map(change).collect::<Value>() }));
    for limit in [1000, 10_000, 65_000, 1_000_000] {
        let page = review.markdown(limit);
        assert!(page.len() <= limit && page.contains("The whole plan has them all"), "{limit}: {}", page.len());
        assert!(
            page.contains("4950 to add, 0 to change, 50 to destroy") && page.contains("- `t.a[99]` will be destroyed")
        );
    }
}

#[test]
fn text_makes_no_markup_mention_or_command() {
    assert_eq!(markdown::text("@all\n/merge [a](b) <i>"), "\\@\u{2060}all \\/merge \\[a\\]\\(b\\) \\<i\\>");
    assert_eq!(markdown::code("a`b\n"), "`` a`b\\n ``");
    assert_eq!(markdown::fenced("", "```\n/merge\r@all"), "````\n ```\n /merge@all\n````\n");
}

#[test]
fn another_format_is_refused() {
    assert!(Review::parse(br#"{"craton_review": 2}"#).unwrap_err().contains("format 2"));
}

#[test]
fn an_unmarked_copy_of_a_sensitive_value_is_hidden() {
    let source = json!({
        "actions": ["no-op"], "before": { "key": "swordfish", "pin": 987654 }, "before_sensitive": { "key": true, "pin": true },
    });
    let copy = json!({
        "actions": ["update"],
        "before": { "url": "db://me:swordfish@host", "code": 987654, "size": 1 },
        "after": { "url": "db://me@host", "code": 3, "size": 2 },
    });
    let review = review(json!({ "resource_changes": [instance("t.copy", copy), instance("t.source", source)] }));
    assert_eq!(review.changes[0].attributes, ["code", "size", "url"]);
    let text = serde_json::to_string(&review).unwrap();
    assert!(text.contains("1 -> 2") && !text.contains("swordfish") && !text.contains("987654"), "{text}");
}
