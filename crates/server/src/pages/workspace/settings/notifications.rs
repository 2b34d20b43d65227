//! Who is told of what happens in a workspace, and what became of each notice. An address may be a credential, so
//! only its host is shown.

use craton_http::Url;
use craton_platform::users::User;
use craton_platform::watching::notifications::{DeliveryStatus, Destination, Subscription, Trigger};
use craton_platform::workspaces::Workspace;
use craton_platform::{Allowed, Error, Page as Paging, Result, Rights};
use maud::{Markup, html};

use crate::pages::choices::ALL;
use crate::pages::form::Form;
use crate::pages::frame::Page;
use crate::pages::parts::{Tone, badge, count, empty, section, table, time, workspace_path};
use crate::pages::view::{View, page};
use crate::route::Route;

/// In a larger organization, recipients are given by address.
const MEMBERS: Paging = Paging { number: 1, size: 300 };

const DESTINATIONS: [Destination; 4] =
    [Destination::Slack, Destination::Teams, Destination::Email, Destination::Webhook];

const EVENTS: [(Trigger, &str); 11] = [
    (Trigger::NeedsAttention, "A run needs a decision"),
    (Trigger::Errored, "A run fails"),
    (Trigger::Drifted, "Drift is found"),
    (Trigger::CheckFailed, "A check fails"),
    (Trigger::AssessmentFailed, "An assessment fails"),
    (Trigger::DestructionDue, "Destruction is near"),
    (Trigger::DestructionEnded, "Destruction has ended"),
    (Trigger::Created, "A run is created"),
    (Trigger::Planning, "A plan begins"),
    (Trigger::Applying, "An apply begins"),
    (Trigger::Completed, "A run succeeds"),
];

/// How many of those are ticked at first.
const USUAL_EVENTS: usize = 6;

fn label(destination: Destination) -> &'static str {
    match destination {
        Destination::Webhook => "Webhook",
        Destination::Slack => "Slack",
        Destination::Teams => "Microsoft Teams",
        Destination::Email => "Email",
    }
}

fn base(workspace: &Allowed<Workspace>) -> String {
    format!("{}/settings/notifications", workspace_path(workspace))
}

fn recipients<'a>(view: &View, form: Form<'a>, it: Option<&Subscription>) -> Result<Form<'a>> {
    let form = form.lines("email-addresses", "Email addresses", it.map_or(&[], |it| &it.emails)).hint("One a line.");
    let members = view.session.memberships(view.call.part(0), None, &[], MEMBERS)?;
    if members.total > MEMBERS.size.into() {
        return Ok(form);
    }
    let users = members.try_map(|it| view.session.find::<User>(&it.user_id))?.items;
    Ok(form.several("users", "Members", users.iter().map(|it| (&it.id, &it.name)), it.map_or(&[], |it| &it.users)))
}

fn fields<'a>(view: &View, form: Form<'a>, destination: Destination, it: Option<&Subscription>) -> Result<Form<'a>> {
    let form = form.text("name", "Name", it.map_or("", |it| &it.name)).required();
    let mut form = match (destination, it) {
        (Destination::Email, _) => recipients(view, form, it)?,
        (_, Some(_)) => form.text("url:some", "Address", "").hint("Leave it empty to keep the present one."),
        (_, None) => form
            .text("url", "Address", "")
            .example("https://")
            .hint("Of the incoming webhook. It gets a test first.")
            .required(),
    };
    if destination == Destination::Webhook {
        form =
            form.secret("token", "Signing key").hint("Optional, and never shown again. Left empty, it stays as it is.");
    }
    let usual = || EVENTS.iter().take(USUAL_EVENTS).map(|(it, _)| it.word().into()).collect();
    let chosen: Vec<String> = it.map_or_else(usual, |it| it.triggers.iter().map(|it| it.word().into()).collect());
    Ok(form.several("triggers", "Tell when", EVENTS.map(|(it, label)| (it.word(), label)), &chosen).check(
        "enabled",
        "Turned on",
        it.is_none_or(|it| it.is_enabled),
    ))
}

fn target(view: &View, it: &Allowed<Subscription>) -> Result<String> {
    let host = Url::parse(&view.session.url_of(it)?).ok().and_then(|url| url.host_str().map(String::from));
    Ok(format!(
        "{}, to {}",
        label(it.destination),
        host.unwrap_or(count(it.users.len() + it.emails.len(), "recipient"))
    ))
}

fn list(view: &View) -> Result<Page> {
    let workspace = view.workspace(Rights::ADMINISTER_WORKSPACE)?;
    let mut rows = Vec::new();
    for it in view.session.subscriptions(&workspace.id, ALL)?.items {
        let status = if it.is_enabled { badge(Tone::Good, "On") } else { badge(Tone::Plain, "Off") };
        let name = html! { a href={ (base(&workspace)) "/" (it.id) } { (it.name) } small { (target(view, &it)?) } };
        rows.push([name, html! { (count(it.triggers.len(), "event")) }, status]);
    }
    let chosen =
        DESTINATIONS.into_iter().find(|it| Some(it.word()) == view.call.get("to")).unwrap_or(Destination::Slack);
    let form =
        view.form("Add the notification", "POST", format!("workspaces/{}/notification-configurations", workspace.id));
    let form = fields(view, form.fixed("destination-type", chosen.word()), chosen, None)?;
    let add = html! {
        nav.ways aria-label="Where it goes" { @for it in DESTINATIONS {
            a href=(view.with_query("to", it.word())) aria-current=[(it == chosen).then_some("true")] { strong { (label(it)) } }
        } }
        (form.then(base(&workspace)).news("The notification is added."))
    };
    let body = html! {
        (view.troubles(&workspace)?)
        (table(["Name", "Tells of", "Status"], rows, empty("No notifications", "Add one below, to hear when a run needs someone.")))
        (section("Add a notification", add))
    };
    Ok(Page::of_workspace(&workspace, "Notifications", body))
}

fn deliveries(view: &View, subscription: &Subscription) -> Result<Markup> {
    let all = view.session.deliveries(&subscription.id, view.paging())?;
    let rows = all.items.iter().map(|it| {
        let status = match it.status {
            DeliveryStatus::Delivered => badge(Tone::Good, "Delivered"),
            DeliveryStatus::Pending => badge(Tone::Busy, "Being sent"),
            DeliveryStatus::Failed => badge(Tone::Bad, "Failed"),
        };
        let problem = it.answers.last().and_then(|it| it.problem.as_ref());
        let result = html! { (status) @if let Some(problem) = problem { small { (problem) } } };
        [html! { (it.notice.title) }, result, html! { (it.attempts) }, time(it.created_at)]
    });
    let nothing = empty("Nothing has been sent", "Send a test to try it.");
    Ok(html! { (table(["Notice", "Result", "Attempts", "When"], rows, nothing)) (view.pager(&all)) })
}

fn one(view: &View) -> Result<Page> {
    let workspace = view.workspace(Rights::ADMINISTER_WORKSPACE)?;
    let it = Some(view.session.find::<Subscription>(view.call.part(2))?).filter(|it| it.workspace_id == workspace.id);
    let it = it.ok_or(Error::NotFound)?;
    let path = format!("notification-configurations/{}", it.id);
    let save =
        fields(view, view.form("Save", "PATCH", &path), it.destination, Some(&it))?.news("The notification is saved.");
    let test =
        view.form("Send a test", "POST", format!("{path}/actions/verify")).quiet().news("The test was delivered.");
    let delete =
        view.form("Delete", "DELETE", &path).confirm(format!("{} is deleted, with its record of deliveries.", it.name));
    let body = html! { div.card { (save) } (section("Deliveries", deliveries(view, &it)?)) };
    Ok(Page::of_workspace(&workspace, &it.name, body)
        .lead(target(view, &it)?)
        .actions(html! { (test) (delete.then(base(&workspace)).news("The notification is deleted.")) }))
}

pub fn routes() -> Vec<Route> {
    let pages = [
        page("/app/{organization}/workspaces/{name}/settings/notifications", "Its notifications", list),
        page("/app/{organization}/workspaces/{name}/settings/notifications/{id}", "One, with its deliveries", one),
    ];
    pages.into_iter().flatten().collect()
}
