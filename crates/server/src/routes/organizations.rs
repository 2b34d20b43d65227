//! Organizations, their members and their projects.

use craton_platform::memberships::{Invitation, Membership};
use craton_platform::organizations::OrganizationChanges;
use craton_platform::projects::{Project, ProjectChanges, ProjectSearch};
use craton_platform::{Error, Result, Rights, Session};

use super::show;
use crate::call::Call;
use crate::reply::Reply;
use crate::resources;
use crate::route::{Route, act, change, created, done, list, read};

fn projects(session: &Session, call: &Call) -> Result<Reply> {
    let right = |name, right| if call.get(name).is_some() { right } else { Rights::empty() };
    let search = ProjectSearch {
        text: call.get("q"),
        names: call.values("filter[names]"),
        right: right("filter[permissions][create-workspace]", Rights::CREATE_WORKSPACE)
            | right("filter[permissions][update]", Rights::UPDATE_PROJECT),
        is_reversed: match call.get("sort") {
            None | Some("name") => false,
            Some("-name") => true,
            Some(_) => return Err(Error::Invalid("Projects sort by name.".into())),
        },
    };
    call.many(session, session.projects(call.id(), &search, call.page())?)
}

fn members(session: &Session, call: &Call) -> Result<Reply> {
    let mut members = session.memberships(call.id(), call.get("q"), &call.values("filter[email]"), call.page())?;
    // No invitation waits for an answer here.
    if call.get("filter[status]").is_some_and(|status| status != "active") {
        members = call.page().of(Vec::new());
    }
    call.many(session, members)
}

fn organization_routes() -> Vec<Route> {
    vec![
        list("GET organizations", "The caller's organizations", |s, call| {
            call.many(s, s.organizations(call.get("q").or(call.get("q[name]")), call.page())?)
        })
        .query(&["q", "q[name]"]),
        change(
            "POST organizations",
            "organization.create",
            "Make an organization",
            |s, call, body: OrganizationChanges| call.one(s, &s.create_organization(body)?).map(created),
        ),
        read("GET organizations/{organization}", "An organization", |s, call| {
            call.one(s, &s.organization(call.id(), Rights::MEMBER)?)
        }),
        change(
            "PATCH organizations/{organization}",
            "organization.update",
            "Change it",
            |s, call, body: OrganizationChanges| call.one(s, &s.update_organization(call.id(), body)?),
        ),
        act(
            "DELETE organizations/{organization}",
            "organization.delete",
            "Delete it, with all its states",
            |s, call| s.delete_organization(call.id()).map(done),
        ),
        read("GET organizations/{organization}/entitlement-set", "The features that it has", |s, call| {
            call.one(s, &resources::entitlements(&s.organization(call.id(), Rights::empty())?)?)
        }),
    ]
}

fn member_routes() -> Vec<Route> {
    vec![
        list("GET organizations/{organization}/organization-memberships", "Its members", members).query(&[
            "q",
            "filter[email]",
            "filter[status]",
        ]),
        change(
            "POST organizations/{organization}/organization-memberships",
            "organization_membership.create",
            "Add a member",
            |s, call, body: Invitation| call.one(s, &s.invite(call.id(), body)?).map(created),
        ),
        list("GET organization-memberships", "The caller's memberships", |s, call| {
            call.many(s, s.own_memberships(call.page())?)
        }),
        show::<Membership>("GET organization-memberships/{id}", "A membership"),
        act("DELETE organization-memberships/{id}", "organization_membership.delete", "Remove a member", |s, call| {
            s.delete_membership(call.id()).map(done)
        }),
    ]
}

fn project_routes() -> Vec<Route> {
    vec![
        list("GET organizations/{organization}/projects", "Its projects", projects).query(&[
            "q",
            "sort",
            "filter[names]",
            "filter[permissions][create-workspace]",
            "filter[permissions][update]",
        ]),
        change(
            "POST organizations/{organization}/projects",
            "project.create",
            "Make a project",
            |s, call, body: ProjectChanges| call.one(s, &s.create_project(call.id(), body)?).map(created),
        ),
        show::<Project>("GET projects/{id}", "A project"),
        change("PATCH projects/{id}", "project.update", "Change a project", |s, call, body: ProjectChanges| {
            call.one(s, &s.update_project(call.id(), body)?)
        }),
        change(
            "POST projects/{id}/relationships/workspaces",
            "project.take",
            "Move workspaces to it",
            |s, call, ids: Vec<String>| s.move_workspaces(call.id(), &ids).map(done),
        ),
        act("DELETE projects/{id}", "project.delete", "Delete an empty project", |s, call| {
            s.delete_project(call.id()).map(done)
        }),
    ]
}

pub fn routes() -> Vec<Route> {
    [organization_routes(), member_routes(), project_routes()].into_iter().flatten().collect()
}
