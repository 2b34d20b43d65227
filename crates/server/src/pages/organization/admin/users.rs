//! The site's users.

use craton_platform::users::User;
use craton_platform::{Allowed, Kind, Result};
use maud::{Markup, html};
use serde_json::{Value, json};

use super::require_admin;
use crate::call::Call;
use crate::pages::choices::OFFERED;
use crate::pages::frame::Page;
use crate::pages::organization::{deleting, settings, tabs, tokens};
use crate::pages::parts::{Tone, badge, empty, section, segment, table, time};
use crate::pages::view::{View, page, page_with};
use crate::reply::Reply;
use crate::route::Route;

const ADMINISTRATOR: &str = "They manage users and this server, and own every organization.";

type Part = fn(&View, &Allowed<User>) -> Result<Markup>;

fn standing(user: &User) -> Markup {
    html! {
        @if user.is_suspended { (badge(Tone::Bad, "Suspended")) " " }
        (badge(Tone::Plain, if user.is_admin { "Administrator" } else { "User" }))
    }
}

fn list(view: &View) -> Result<Page> {
    let users = view.session.users(view.call.get("q"), view.paging())?;
    let rows = users.items.iter().map(|user| {
        let name = html! { a href={ "/admin/users/" (user.id) } { (user.name) } small { (user.email) } };
        [name, standing(user), time(user.created_at)]
    });
    let mut create = view.form("Create the user", "POST", "admin/users").text("username", "Username", "").required();
    create = create.email("email", "Email address", "").required();
    if view.call.platform.settings.identity.takes_passwords {
        create =
            create.secret("password", "Password").hint("At least 10 characters. Empty for single sign-on or a token.");
    }
    let create = create.check("is-admin", "Site administrator", false).hint(ADMINISTRATOR);
    let create =
        create.then("/admin/users/{id}/organizations").news("The user is created. Now add them to an organization.");
    let body = html! {
        (view.filters(Some("Find by name or email address"), &[]))
        (table(["User", "Standing", "Created"], rows, empty("No user matches", "Try a shorter search.")))
        (view.pager(&users))
        (section("Create a user", create))
    };
    Ok(Page::of_administration("Users", body))
}

fn powers(view: &View, user: &User) -> Markup {
    let act = |verb, action| {
        view.form(verb, "POST", format!("admin/users/{}/actions/{action}", user.id)).news("The user is changed.")
    };
    let admin = match user.is_admin {
        true => act("Make an ordinary user", "revoke_admin")
            .confirm(format!("{} keeps only the rights of their teams.", user.name)),
        false => act("Make an administrator", "grant_admin").confirm(ADMINISTRATOR).quiet(),
    };
    let suspend = match user.is_suspended {
        true => act("End the suspension", "unsuspend").quiet(),
        false => act("Suspend", "suspend")
            .confirm(format!("{} is signed out, and their tokens are revoked for good.", user.name)),
    };
    html! {
        @if user.is_admin_by_group { p.muted { "They are an administrator through a single sign-on group." } }
        div.actions { (admin) (suspend) }
    }
}

fn account(view: &View, user: &Allowed<User>) -> Result<Markup> {
    let path = format!("admin/users/{}", user.id);
    let save = view.form("Save", "PATCH", &path).text("username", "Username", &user.name).required();
    let save = save.email("email", "Email address", &user.email).hint("Organizations add people by it.").required();
    let password = view.form("Set the password", "PATCH", &path).secret("password", "New password").required().quiet();
    let password = password.hint("At least 10 characters. Their browsers are signed out.").news("The password is set.");
    let remove =
        view.form("Remove the password", "PATCH", &path).fixed("password", "").news("The password is removed.");
    let remove =
        remove.confirm(format!("{} is signed out, and can then come only by single sign-on or a token.", user.name));
    let consequence = "They leave every organization, and their tokens stop working.";
    let delete = view.form("Delete the user", "DELETE", &path).confirm_by_typing(consequence, &user.name);
    Ok(html! {
        (section("Profile", save.news("The user is saved.")))
        @if view.call.platform.settings.identity.takes_passwords {
            (section("Password", html! { div.stack { (password) @if user.has_password { (remove) } } }))
        }
        (section("Standing", powers(view, user)))
        (deleting("Delete this user", consequence, delete.then("/admin/users").news("The user is deleted.")))
    })
}

fn organizations(view: &View, user: &Allowed<User>) -> Result<Markup> {
    let (memberships, mut rows) = (view.session.memberships_of(user, view.paging())?, Vec::new());
    for it in &memberships.items {
        let teams = Vec::from_iter(view.session.teams_of(it)?.iter().map(|team| team.name.clone()));
        let name = html! { a href=(settings(it, "teams")) { (it.organization_name()) } };
        rows.push([
            name,
            html! { @if teams.is_empty() { span.muted { "None, so no rights yet" } } (teams.join(", ")) },
        ]);
    }
    let all = view.session.organizations(None, OFFERED)?;
    let invite = view.own_form("Add to the organization").fixed("email", user.email.as_str());
    let invite = match all.total > OFFERED.size.into() {
        true => invite.text("organization", "Organization", ""),
        false => invite.select("organization", "Organization", all.items.iter().map(|it| (&it.name, &it.name)), ""),
    };
    let invite = invite.required().news("They are a member. Teams give them their rights.");
    let next = html! {
        @if all.total > 0 { "Add them to one below." } @else { a href="/organizations" { "Create the first one" } }
    };
    Ok(html! {
        (table(["Organization", "Teams"], rows, empty("In no organization", next)))
        (view.pager(&memberships))
        @if all.total > 0 { (section("Add to an organization", invite)) }
    })
}

/// The form chooses what the API has in its path.
fn invite(call: &Call, attributes: Value) -> Result<Reply> {
    let organization = segment(attributes["organization"].as_str().unwrap_or_default());
    let path = format!("organizations/{organization}/organization-memberships");
    Ok(call.api("POST", &path, &json!({ "email": attributes["email"] })))
}

fn their_tokens(view: &View, user: &Allowed<User>) -> Result<Markup> {
    tokens::of(view, Kind::User, &user.id, "With a token, someone who has no password can sign in.")
}

fn show(view: &View, below: &str, draw: Part) -> Result<Page> {
    let user = require_admin(view).and_then(|()| view.session.find::<User>(view.call.id()))?;
    let parts = [("", "Account"), ("/organizations", "Organizations"), ("/tokens", "Tokens")];
    let links = parts.map(|(path, label)| (format!("/admin/users/{}{path}", user.id), label, path == below));
    let body = html! { (tabs("Pages of the user", links)) (draw(view, &user)?) };
    Ok(Page::of_administration(&format!("User {}", user.name), body).lead(html! { (user.email) " " (standing(&user)) }))
}

pub fn routes() -> Vec<Route> {
    [
        page("/admin/users", "All users", list),
        page("/admin/users/{id}", "A user", |view| show(view, "", account)),
        page_with(
            "/admin/users/{id}/organizations",
            "A user's organizations",
            |view| show(view, "/organizations", organizations),
            invite,
        ),
        page("/admin/users/{id}/tokens", "A user's tokens", |view| show(view, "/tokens", their_tokens)),
    ]
    .into_iter()
    .flatten()
    .collect()
}
