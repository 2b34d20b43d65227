//! Pools of agents, and how to start one.

use craton_platform::links::Link;
use craton_platform::pools::{Agent, Pool};
use craton_platform::{Allowed, Error, Kind, Page as Paging, Result, Rights};
use maud::{Markup, html};

use super::selection::{self, Selection};
use super::{deleting, next_step, record, settings, tabs, tokens};
use crate::pages::frame::Page;
use crate::pages::parts::{Tone, badge, empty, section, snippet, table, time};
use crate::pages::view::{View, page};
use crate::route::Route;

fn list(view: &View) -> Result<Page> {
    let it = view.organization(Rights::empty())?;
    let (pools, mut rows) = (view.session.pools(&it.name, None, view.paging())?, Vec::new());
    for pool in &pools.items {
        rows.push([
            html! {
                a href=(settings(&it, &format!("agents/{}", pool.id))) { (pool.name) }
                @if it.pool_id.as_ref() == Some(&pool.id) { " " (badge(Tone::Plain, "Default")) }
            },
            html! { (view.session.agents(&pool.id, None, Paging { number: 1, size: 1 })?.total) },
            html! { @if pool.serves_all { "Any workspace" } @else { "Chosen workspaces" } },
        ]);
    }
    let create = view
        .form("Create the pool", "POST", format!("organizations/{}/agent-pools", it.name))
        .text("name", "Name", "")
        .example("datacenter")
        .required()
        .then(settings(&it, "agents/{id}/tokens"))
        .news("The pool is created. Now create a token, and start an agent with it.");
    let may_change = it.can(Rights::MANAGE_POOLS);
    let next =
        next_step(may_change, "Runs use this server's agents. Create a pool below to run them in your own network.");
    let body = html! {
        (table(["Pool", "Agents", "Serves"], rows, empty("No agent pools", next)))
        (view.pager(&pools))
        @if may_change { (section("Create a pool", create)) }
    };
    Ok(Page::of_organization(&it, "Agents", body)
        .lead("An agent runs plans and applies on your machines, and only connects outward."))
}

fn row(view: &View, agent: &Allowed<Agent>) -> Result<[Markup; 5]> {
    let (tone, status, is_gone) = match view.session.agent_status(agent)? {
        "busy" => (Tone::Busy, "Busy", false),
        "idle" => (Tone::Good, "Idle", false),
        "exited" => (Tone::Plain, "Exited", true),
        _ => (Tone::Waiting, "Silent", true),
    };
    let forget = view.form("Forget", "DELETE", format!("agents/{}", agent.id)).news("The agent is forgotten.");
    let forget = forget.confirm(format!("The agent {} leaves this list.", agent.name));
    Ok([
        html! { (agent.name) small { (agent.address) } },
        badge(tone, status),
        html! { (agent.version) },
        time(agent.seen_at),
        html! { @if is_gone && agent.can(Rights::MANAGE_POOLS) { (forget) } },
    ])
}

fn agents(view: &View, pool: &Allowed<Pool>, base: &str) -> Result<Markup> {
    let agents = view.session.agents(&pool.id, None, view.paging())?;
    let rows = agents.items.iter().map(|agent| row(view, agent)).collect::<Result<Vec<_>>>()?;
    let next = html! {
        "Its runs wait until one is started. "
        @if pool.can(Rights::MANAGE_POOLS) { a href={ (base) "/tokens" } { "Start an agent" } }
    };
    Ok(html! {
        (table(["Agent", "Status", "Version", "Last seen", ""], rows, empty("No agents", next))) (view.pager(&agents))
    })
}

fn starting(view: &View, pool: &Allowed<Pool>) -> Result<Markup> {
    let site = &view.call.platform.settings;
    let token = view.submission.and_then(|it| it.secret.as_deref()).unwrap_or("TOKEN");
    let trust = if site.authority.is_some() { " -ca-file=ca.pem" } else { "" };
    let start = html! {
        p { "On a Linux machine with Craton and " code { "bubblewrap" } ", and with a token of this pool:" }
        (snippet(&format!("export CRATON_AGENT_TOKEN={token}\ncraton agent -url={}{trust}", site.public_url)))
        @if let Some(authority) = &site.authority {
            details { summary { "This server's authority, to save as " code { "ca.pem" } } (snippet(authority)) }
        }
    };
    Ok(html! {
        (section("Start an agent", start))
        (tokens::of(view, Kind::Pool, &pool.id, "Create one below. Any number of agents can share it.")?)
    })
}

fn changes(view: &View, pool: &Allowed<Pool>) -> Result<Markup> {
    let path = format!("agent-pools/{}", pool.id);
    let allowed = Selection::workspaces(view, view.session.linked(pool, Link::PoolWorkspace)?)?;
    let save = view.form("Save the settings", "PATCH", &path).text("name", "Name", &pool.name).required();
    let save = save.check("organization-scoped", "Any workspace may use it", pool.serves_all);
    let save =
        allowed.add_to(save, "allowed-workspaces", "Or else only these workspaces").news("The settings are saved.");
    let consequence = "Its tokens stop working, and so do its agents. No workspace may be using it.";
    let delete = view.form("Delete the pool", "DELETE", path).confirm_by_typing(consequence, &pool.name);
    Ok(html! {
        (section("Settings", html! { (selection::search(view, &[&allowed])) (save) }))
        (deleting("Delete this pool", consequence, delete.then(settings(pool, "agents")).news("The pool is deleted.")))
    })
}

/// The part of a pool's pages that is at `below` their `base`. The site's pool has no settings.
pub fn part(view: &View, pool: &Allowed<Pool>, base: &str, below: &str) -> Result<Markup> {
    let may_change = pool.can(Rights::MANAGE_POOLS);
    let content = match below {
        "" => agents(view, pool, base)?,
        "/tokens" if may_change => starting(view, pool)?,
        "/settings" if may_change => changes(view, pool)?,
        _ => return Err(Error::NotFound),
    };
    let parts = [("", "Agents"), ("/tokens", "Tokens")].into_iter();
    let parts = parts.chain(pool.organization_id.as_ref().map(|_| ("/settings", "Settings")));
    let links = parts.map(|(path, label)| (format!("{base}{path}"), label, path == below));
    Ok(html! { @if may_change { (tabs("Pages of the pool", links)) } (content) })
}

fn show(view: &View, below: &str) -> Result<Page> {
    let (organization, pool) = record::<Pool>(view)?;
    let body = part(view, &pool, &settings(&pool, &format!("agents/{}", pool.id)), below)?;
    Ok(Page::of_organization(&organization, &format!("Agent pool {}", pool.name), body)
        .lead(html! { code { (pool.id) } }))
}

pub fn routes() -> Vec<Route> {
    [
        page("/app/{organization}/settings/agents", "An organization's agent pools", list),
        page("/app/{organization}/settings/agents/{id}", "A pool's agents", |view| show(view, "")),
        page("/app/{organization}/settings/agents/{id}/tokens", "A pool's tokens", |view| show(view, "/tokens")),
        page("/app/{organization}/settings/agents/{id}/settings", "A pool's settings", |view| show(view, "/settings")),
    ]
    .into_iter()
    .flatten()
    .collect()
}
