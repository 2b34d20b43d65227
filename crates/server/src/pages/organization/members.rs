//! Who belongs to an organization.

use craton_platform::memberships::Membership;
use craton_platform::users::User;
use craton_platform::{Allowed, Result, Rights};
use maud::{Markup, html};

use super::settings;
use crate::pages::choices::OFFERED;
use crate::pages::frame::Page;
use crate::pages::parts::{Tone, badge, empty, section, table, time};
use crate::pages::view::{View, page};
use crate::route::Route;

/// For a table's first column.
pub fn person(user: &User) -> Markup {
    html! { (user.name) @if user.is_suspended { " " (badge(Tone::Bad, "Suspended")) } small { (user.email) } }
}

fn row(view: &View, membership: &Allowed<Membership>) -> Result<[Markup; 4]> {
    let (user, teams) = (view.session.find::<User>(&membership.user_id)?, view.session.teams_of(membership)?);
    let (path, organization) = (format!("organization-memberships/{}", membership.id), membership.organization_name());
    let needed = if teams.iter().any(|team| team.is_owners()) { Rights::OWN } else { Rights::MANAGE_MEMBERS };
    let remove = if user.id == view.session.actor.identity.id {
        let warning = format!("You leave {organization} and all its teams. Only another member can add you again.");
        Some(view.form("Leave", "DELETE", path).confirm(warning).then("/app").news("You have left the organization."))
    } else {
        let warning = format!("{} leaves {organization} and all its teams.", user.name);
        membership
            .can(needed)
            .then(|| view.form("Remove", "DELETE", path).confirm(warning).news("The member is removed."))
    };
    let teams = html! {
        @for (index, team) in teams.iter().enumerate() {
            @if index > 0 { ", " }
            a href=(settings(team, &format!("teams/{}", team.id))) { (team.name) }
        }
        @if teams.is_empty() { span.muted { "None" } }
    };
    Ok([person(&user), teams, time(membership.created_at), html! { @if let Some(remove) = remove { (remove) } }])
}

fn list(view: &View) -> Result<Page> {
    let it = view.organization(Rights::empty())?;
    let members = view.session.memberships(&it.name, view.call.get("q"), &[], view.paging())?;
    let rows = members.items.iter().map(|member| row(view, member)).collect::<Result<Vec<_>>>()?;
    let teams = view.session.teams(&it.name, None, &[], OFFERED)?.items;
    let teams = teams.iter().filter(|team| it.can(Rights::OWN) || !team.is_owners());
    let add = view
        .form("Add the member", "POST", format!("organizations/{}/organization-memberships", it.name))
        .email("email", "Email address", "")
        .hint("No mail is sent. Someone new comes by single sign-on, or gets a password from a site administrator.")
        .required()
        .several("teams", "Teams", teams.map(|team| (&team.id, &team.name)), &[])
        .hint("Members get all their rights from their teams.")
        .news("The member is added.");
    let body = html! {
        (view.filters(Some("Find by name or email address"), &[]))
        (table(["Member", "Teams", "Joined", ""], rows, empty("No member matches", "Try a shorter search.")))
        (view.pager(&members))
        @if it.can(Rights::MANAGE_MEMBERS) { (section("Add a member", add)) }
    };
    Ok(Page::of_organization(&it, "Members", body))
}

pub fn routes() -> Vec<Route> {
    page("/app/{organization}/settings/members", "An organization's members", list).into()
}
