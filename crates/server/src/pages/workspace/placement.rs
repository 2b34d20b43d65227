//! Where the runs of a workspace or a project happen, in words and as a form's field.

use craton_platform::Result;
use craton_platform::workspaces::Execution;
use serde_json::json;

use crate::pages::choices::{ALL, BODY};
use crate::pages::form::Form;
use crate::pages::view::{View, seen};

pub fn execution_label(execution: Execution) -> &'static str {
    match execution {
        Execution::Remote => "On the server's agents",
        Execution::Agent => "On an agent pool",
        Execution::Local => "On your own machines",
    }
}

/// Where runs happen, as a form's first field. `prefix` is that of the attributes, and `heir` labels having no choice.
pub fn field<'a>(
    view: &View,
    form: Form<'a>,
    (prefix, heir): (&str, &str),
    (execution, pool): (Option<Execution>, Option<&String>),
) -> Result<Form<'a>> {
    let body = |execution: Option<Execution>, pool: Option<&String>| match execution {
        Some(it) => {
            json!({ format!("{prefix}execution-mode"): it, format!("{prefix}agent-pool-id"): pool }).to_string()
        }
        None => json!({ "setting-overwrites": { "execution-mode": false } }).to_string(),
    };
    let mut all = vec![(body(None, None), heir.to_owned())];
    all.extend([Execution::Remote, Execution::Local].map(|it| (body(Some(it), None), execution_label(it).into())));
    let pools = seen(view.session.pools(view.call.part(0), None, ALL))?.into_iter().flat_map(|it| it.items);
    all.extend(pools.map(|it| (body(Some(Execution::Agent), Some(&it.id)), format!("On the agent pool {}", it.name))));
    let mut chosen = body(execution, pool);
    if !all.iter().any(|(value, _)| *value == chosen) {
        chosen = json!({}).to_string();
        all.push((chosen.clone(), "On its present agent pool".into()));
    }
    let form = form.select(BODY, "Where runs happen", all, &chosen);
    Ok(form.hint("On your own machines, the server only keeps the state and its lock."))
}
