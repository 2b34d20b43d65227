//! Workspaces, their locks, and who may read their states.

use craton_platform::links::Link;
use craton_platform::workspaces::{Workspace, WorkspaceChanges, WorkspaceSearch};
use craton_platform::{Result, Session};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{link, tags, vcs};
use crate::call::Call;
use crate::reply::Reply;
use crate::route::{Route, act, change, created, done, list, read};

#[derive(Clone, Deserialize, JsonSchema)]
struct LockRequest {
    reason: Option<String>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
struct ForcedUnlock {
    /// When the lock that is meant was taken. Any other lock is left alone.
    locked_at: Option<String>,
}

fn search(session: &Session, call: &Call) -> Result<Reply> {
    let pairs = call.query.iter().filter_map(|(name, key)| {
        let value = call.get(&format!("{}[value]", name.strip_suffix("[key]")?));
        name.starts_with("filter[tagged]").then_some((key.as_str(), value))
    });
    let search = WorkspaceSearch {
        name: call.get("search[name]"),
        pattern: call.get("search[wildcard-name]"),
        tags: call.values("search[tags]"),
        excluded_tags: call.values("search[exclude-tags]"),
        bindings: pairs.collect(),
        project: call.get("filter[project][id]"),
        run_statuses: call.values("filter[current-run][status]"),
        concern: None,
        sort: call.get("sort"),
    };
    call.many(session, session.workspaces(call.id(), &search, call.page())?)
}

/// A path has either the id, or the organization and the name.
fn id(session: &Session, call: &Call) -> Result<String> {
    if call.part(1).is_empty() { Ok(call.id().into()) } else { session.workspace_id(call.part(0), call.part(1)) }
}

fn addressed([one, update, delete, safe_delete]: [&'static str; 4]) -> [Route; 4] {
    [
        read(one, "A workspace", |s, call| call.one(s, &s.find::<Workspace>(&id(s, call)?)?)),
        change(update, "workspace.update", "Change a workspace", |s, call, body: WorkspaceChanges| {
            call.one(s, &s.update_workspace(&id(s, call)?, body)?)
        })
        .wrapped(vcs::then_first_look),
        act(delete, "workspace.force_delete", "Delete it, with its states", |s, call| {
            s.delete_workspace(&id(s, call)?, true).map(done)
        }),
        act(safe_delete, "workspace.delete", "Delete it if it manages nothing", |s, call| {
            s.delete_workspace(&id(s, call)?, false).map(done)
        }),
    ]
}

fn sharing() -> [Route; 4] {
    let edit = |line, action, summary| link(line, action, summary, Link::StateConsumer);
    [
        list("GET workspaces/{id}/relationships/remote-state-consumers", "Whose runs may read its state", |s, call| {
            call.many(s, s.state_consumers(call.id(), call.page())?)
        }),
        edit("POST workspaces/{id}/relationships/remote-state-consumers", "workspace.share", "Add to those"),
        edit("PATCH workspaces/{id}/relationships/remote-state-consumers", "workspace.share_only", "Replace those"),
        edit("DELETE workspaces/{id}/relationships/remote-state-consumers", "workspace.unshare", "Remove from those"),
    ]
}

pub fn routes() -> Vec<Route> {
    let mut routes = vec![
        list("GET organizations/{organization}/workspaces", "Its workspaces", search).query(&[
            "search[name]",
            "search[wildcard-name]",
            "search[tags]",
            "search[exclude-tags]",
            "filter[tagged][N][key]",
            "filter[tagged][N][value]",
            "filter[project][id]",
            "filter[current-run][status]",
            "sort",
        ]),
        change(
            "POST organizations/{organization}/workspaces",
            "workspace.create",
            "Make a workspace",
            |s, call, body: WorkspaceChanges| call.one(s, &s.create_workspace(call.id(), body)?).map(created),
        )
        .wrapped(vcs::then_first_look),
        change("POST workspaces/{id}/actions/lock", "workspace.lock", "Lock it", |s, call, body: LockRequest| {
            call.one(s, &s.lock(call.id(), body.reason.unwrap_or_default())?)
        }),
        act("POST workspaces/{id}/actions/unlock", "workspace.unlock", "Release the caller's lock", |s, call| {
            call.one(s, &s.unlock(call.id())?)
        }),
        change(
            "POST workspaces/{id}/actions/force-unlock",
            "workspace.force_unlock",
            "Break another's lock",
            |s, call, body: ForcedUnlock| call.one(s, &s.force_unlock(call.id(), body.locked_at.as_deref())?),
        ),
    ];
    routes.extend(addressed([
        "GET workspaces/{id}",
        "PATCH workspaces/{id}",
        "DELETE workspaces/{id}",
        "POST workspaces/{id}/actions/safe-delete",
    ]));
    routes.extend(addressed([
        "GET organizations/{organization}/workspaces/{name}",
        "PATCH organizations/{organization}/workspaces/{name}",
        "DELETE organizations/{organization}/workspaces/{name}",
        "POST organizations/{organization}/workspaces/{name}/actions/safe-delete",
    ]));
    routes.extend(tags::routes().into_iter().chain(sharing()));
    routes
}
