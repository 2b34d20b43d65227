//! The tags of workspaces and projects: plain ones, and those with values.

use craton_platform::tags::{Binding, PlainTag};
use craton_platform::{Result, Session};

use crate::call::Call;
use crate::reply::Reply;
use crate::resources;
use crate::route::{Route, change, done, list};

fn bindings(session: &Session, call: &Call, kind: &str) -> Result<Reply> {
    call.many(session, call.whole_or_page().of(resources::bindings(session, call.id(), kind)?))
}

fn plain() -> Vec<Route> {
    vec![
        list("GET organizations/{organization}/tags", "Its plain tags", |s, call| {
            let counts = s.tag_counts(call.id(), call.get("q"), call.page())?;
            call.many(s, counts.try_map(|(name, count)| resources::plain_tag(&name, Some(count)))?)
        })
        .query(&["q"]),
        change(
            "DELETE organizations/{organization}/tags",
            "organization.untag",
            "Take plain tags off all its workspaces",
            |s, call, tags: Vec<PlainTag>| s.delete_tags(call.id(), &tags).map(done),
        ),
        change(
            "POST tags/{id}/relationships/workspaces",
            "workspace.tag",
            "Put a plain tag on workspaces",
            |s, call, ids: Vec<String>| s.spread_tag(call.id(), &ids).map(done),
        ),
        list("GET workspaces/{id}/relationships/tags", "Its plain tags", |s, call| {
            let mut tags = s.workspace_tags(&s.find(call.id())?)?;
            tags.retain(|tag| tag.value.is_none() && tag.name.contains(call.get("name").unwrap_or_default()));
            call.many(s, call.page().of(tags).try_map(|tag| resources::plain_tag(&tag.name, None))?)
        })
        .query(&["name"]),
        change(
            "POST workspaces/{id}/relationships/tags",
            "workspace.tag",
            "Add plain tags",
            |s, call, tags: Vec<PlainTag>| s.add_tags(call.id(), &tags).map(done),
        ),
        change(
            "DELETE workspaces/{id}/relationships/tags",
            "workspace.untag",
            "Remove plain tags",
            |s, call, tags: Vec<PlainTag>| s.remove_tags(call.id(), &tags).map(done),
        ),
    ]
}

fn with_values() -> Vec<Route> {
    vec![
        list("GET workspaces/{id}/tag-bindings", "Its own tags with values", |s, call| {
            bindings(s, call, "tag-bindings")
        }),
        list("GET workspaces/{id}/effective-tag-bindings", "Those and its project's", |s, call| {
            bindings(s, call, "effective-tag-bindings")
        }),
        change(
            "PATCH workspaces/{id}/tag-bindings",
            "workspace.tag",
            "Add or change tags",
            |s, call, tags: Vec<Binding>| {
                s.bind_workspace(call.id(), tags).and_then(|()| bindings(s, call, "tag-bindings"))
            },
        ),
        list("GET projects/{id}/tag-bindings", "Its tags", |s, call| bindings(s, call, "tag-bindings")),
        list("GET projects/{id}/effective-tag-bindings", "The same", |s, call| {
            bindings(s, call, "effective-tag-bindings")
        }),
        change(
            "PATCH projects/{id}/tag-bindings",
            "project.tag",
            "Add or change tags",
            |s, call, tags: Vec<Binding>| {
                s.bind_project(call.id(), tags).and_then(|()| bindings(s, call, "tag-bindings"))
            },
        ),
    ]
}

pub fn routes() -> Vec<Route> {
    plain().into_iter().chain(with_values()).collect()
}
