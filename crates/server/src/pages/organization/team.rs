//! One team: its members, what it has access to, its tokens and its settings.

use craton_platform::grants::{Grant, Target};
use craton_platform::organizations::Organization;
use craton_platform::projects::Project;
use craton_platform::teams::{Duty, Team, Visibility};
use craton_platform::workspaces::Workspace;
use craton_platform::{Allowed, Error, Kind, Result, Rights};
use maud::{Markup, html};

use super::members::person;
use super::selection::{self, Selection};
use super::teams::{describe, duties};
use super::{deleting, record, settings, tokens};
use crate::pages::choices::OFFERED;
use crate::pages::frame::Page;
use crate::pages::parts::{empty, section, table, workspace_link};
use crate::pages::view::{View, page, seen};
use crate::route::Route;

type Part = fn(&View, &Allowed<Team>) -> Result<Markup>;

fn adding(view: &View, team: &Allowed<Team>, path: &str) -> Result<Markup> {
    let others = view.session.candidates_for(team, OFFERED)?;
    let invite = html! { "Someone new? " a href=(settings(team, "members")) { "Add them to the organization" } "." };
    let add = view.form("Add to the team", "POST", path).news("The team has its new members.");
    let add = match others.total {
        0 => return Ok(html! { p { "Every member is on this team. " (invite) } }),
        total if total > others.items.len() as u64 => add.lines("", "Usernames, one on each line", &[]).required(),
        _ => add.several(
            "",
            "People",
            others.items.iter().map(|it| (&it.id, format!("{} ({})", it.name, it.email))),
            &[],
        ),
    };
    Ok(html! { (add.hint(invite)) })
}

fn members(view: &View, team: &Allowed<Team>) -> Result<Markup> {
    let (users, path) = (view.session.roll_of(team, view.paging())?, format!("teams/{}/relationships/users", team.id));
    let may_change = team.can(if team.is_owners() { Rights::OWN } else { Rights::MANAGE_MEMBERS });
    let rows = users.items.iter().map(|user| {
        let remove = view.form("Remove", "DELETE", &path).fixed("", vec![user.id.clone()]);
        let remove = remove.confirm(format!("{} loses the rights of the team {}.", user.name, team.name));
        [person(user), html! { @if may_change { (remove.news("The member is off the team.")) } }]
    });
    let next = if may_change { "Add the first one below." } else { "An owner can add some." };
    Ok(html! {
        (table(["Member", ""], rows, empty("No members", next)))
        (view.pager(&users))
        @if may_change { (section("Add members", adding(view, team, &path)?)) }
    })
}

fn grant_row(view: &View, team: &Team, grant: &Allowed<Grant>) -> Result<[Markup; 4]> {
    let (name, kind, path, needed) = match grant.target() {
        Target::Workspace => {
            let it = view.session.find::<Workspace>(&grant.target_id)?;
            let link = workspace_link(&it);
            (link, "Workspace", "team-workspaces", Rights::ADMINISTER_WORKSPACE)
        }
        Target::Project => {
            let it = view.session.find::<Project>(&grant.target_id)?;
            (
                html! { a href=(settings(&it, &format!("projects/{}", it.id))) { (it.name) } },
                "Project",
                "team-projects",
                Rights::MANAGE_PROJECT_TEAMS,
            )
        }
    };
    let end = view.form("End access", "DELETE", format!("{path}/{}", grant.id)).news("The access has ended.");
    let end = end.confirm(format!("The team {} loses its access to this {}.", team.name, kind.to_lowercase()));
    Ok([name, html! { (kind) }, html! { (grant.role.word()) }, html! { @if grant.can(needed) { (end) } }])
}

fn giving(view: &View, team: &Team) -> Result<Markup> {
    let (projects, workspaces) = (Selection::projects(view, Vec::new())?, Selection::workspaces(view, Vec::new())?);
    let (read, write) = (("read", "Read: see runs, variables and states"), ("write", "Write: also plan and apply"));
    let maintain = ("maintain", "Maintain: also manage its workspaces");
    let admin = ("admin", "Admin: everything, with settings and access");
    let give = |kind: &str, label, targets: &Selection, roles: [(&str, &str); 4]| {
        let form = view.form("Give access", "POST", format!("team-{kind}s")).fixed("team", team.id.as_str());
        let form = form.select(kind, label, targets.all.clone(), "").required().select("access", "Role", roles, "read");
        html! {
            @if !targets.all.is_empty() {
                (section(format!("Give access to a {kind}"), form.news("The team has access.")))
            }
        }
    };
    Ok(html! {
        (selection::search(view, &[&projects, &workspaces]))
        div.columns {
            (give("project", "Project", &projects, [read, write, maintain, admin]))
            (give("workspace", "Workspace", &workspaces, [read, ("plan", "Plan: also start plans"), write, admin]))
        }
    })
}

fn access(view: &View, team: &Allowed<Team>) -> Result<Markup> {
    if team.is_owners() {
        return Ok(empty("Owners may do everything", "Give narrower access through other teams."));
    }
    let grants = view.session.grants_of_team(team, view.paging())?;
    let rows = grants.items.iter().map(|grant| grant_row(view, team, grant)).collect::<Result<Vec<_>>>()?;
    let change =
        Duty::ALL.iter().fold(view.form("Save the duties", "PATCH", format!("teams/{}", team.id)), |form, duty| {
            let (label, hint) = describe(*duty);
            form.check(&format!("organization-access.{}", duty.word()), label, team.duties.contains(duty)).hint(hint)
        });
    let none = empty("No access to single projects or workspaces", "Whoever administers one can give it.");
    Ok(html! {
        (table(["Access to", "Kind", "Role", ""], rows, none))
        (view.pager(&grants))
        @if team.can(Rights::MANAGE_PROJECT_TEAMS) { (giving(view, team)?) }
        (section("Duties in the whole organization", html! {
            @if team.can(Rights::OWN) {
                div.duties { (change.news("The duties are saved.")) }
            } @else { p { (duties(team)) } }
        }))
    })
}

fn team_tokens(view: &View, team: &Allowed<Team>) -> Result<Markup> {
    tokens::of(view, Kind::Team, &team.id, "A team's token acts with the team's rights, as in a CI system.")
}

fn changes(view: &View, team: &Allowed<Team>) -> Result<Markup> {
    let path = format!("teams/{}", team.id);
    let seen = [
        (Visibility::Organization, "Every member of the organization"),
        (Visibility::Secret, "Only its members and the owners"),
    ];
    let mut save = view.form("Save the settings", "PATCH", &path).news("The settings are saved.");
    if !team.is_owners() {
        save = save.text("name", "Name", &team.name).required();
    }
    let save = save
        .select("visibility", "Who sees it", seen.map(|(it, label)| (it.word(), label)), team.visibility.word())
        .check("allow-member-token-management", "Its members manage its tokens", team.members_manage_tokens);
    let group = view
        .form("Save the group", "PATCH", &path)
        .text("sso-team-id", "Group", team.group_name.as_deref().unwrap_or_default())
        .hint("Its members at the OpenID provider join the team when they sign in. Empty for none.")
        .confirm("If the group is another, all who are on the team only through the earlier group leave it now.")
        .quiet()
        .news("The group is saved.");
    let consequence = "Its members lose its rights, and its tokens stop working.";
    let delete = view.form("Delete the team", "DELETE", &path).confirm_by_typing(consequence, &team.name);
    let delete = delete.then(settings(team, "teams")).news("The team is deleted.");
    let maps_groups = view.session.actor.is_admin || !view.call.platform.settings.anyone_creates_organizations;
    Ok(html! {
        (section("Settings", save))
        @if team.can(Rights::OWN) && maps_groups { (section("Single sign-on", group)) }
        @if !team.is_owners() { (deleting("Delete this team", consequence, delete)) }
    })
}

/// The part at `below`, among those that the caller is offered.
fn show(view: &View, below: &str) -> Result<Page> {
    let (organization, team): (Allowed<Organization>, Allowed<Team>) = record(view)?;
    let keeps_tokens = seen(view.session.tokens(Kind::Team, &team.id, view.paging()))?.is_some();
    let keeps_team = team.can(if team.is_owners() { Rights::OWN } else { Rights::MANAGE_TEAMS });
    let parts: [(&str, &str, Part, bool); 4] = [
        ("", "Members", members, true),
        ("/access", "Access", access, true),
        ("/tokens", "Tokens", team_tokens, keeps_tokens),
        ("/settings", "Settings", changes, keeps_team),
    ];
    let (offered, base) = (parts.iter().filter(|part| part.3), settings(&team, &format!("teams/{}", team.id)));
    let draw = offered.clone().find(|part| part.0 == below).ok_or(Error::NotFound)?.2;
    let links = offered.map(|(path, label, ..)| (format!("{base}{path}"), *label, *path == below));
    let lead =
        html! { code { (team.id) } @if let Some(group) = &team.group_name { " · Single sign-on group " (group) } };
    let body = html! {
        (super::tabs("Pages of the team", links))
        (draw(view, &team)?)
    };
    Ok(Page::of_organization(&organization, &format!("Team {}", team.name), body).lead(lead))
}

pub fn routes() -> Vec<Route> {
    [
        page("/app/{organization}/settings/teams/{id}", "A team's members", |view| show(view, "")),
        page("/app/{organization}/settings/teams/{id}/access", "A team's access", |view| show(view, "/access")),
        page("/app/{organization}/settings/teams/{id}/tokens", "A team's tokens", |view| show(view, "/tokens")),
        page("/app/{organization}/settings/teams/{id}/settings", "A team's settings", |view| show(view, "/settings")),
    ]
    .into_iter()
    .flatten()
    .collect()
}
