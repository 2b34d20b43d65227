//! An organization's private registry: its lists, and how to publish.

mod module;
mod module_versions;
mod provider;
mod readme;

use craton_platform::organizations::Organization;
use craton_platform::registry::Search;
use craton_platform::registry::module_versions::Status;
use craton_platform::registry::modules::Module;
use craton_platform::{Allowed, Result, Rights};
use maud::{Markup, html};

use super::{next_step, tabs, vcs};
use crate::pages::frame::Page;
use crate::pages::parts::{Tone, badge, empty, section, table, time};
use crate::pages::view::{View, page, seen};
use crate::route::Route;

const KEYS: &str = "/api/registry/private/v2/gpg-keys";

fn registry<T>(of: &Allowed<T>, below: &str) -> String {
    format!("/app/{}/registry{below}", of.organization_name())
}

/// Below the API. `kind` is `modules` or `providers`.
fn api_path<T>(of: &Allowed<T>, kind: &str, name: &str) -> String {
    format!("organizations/{0}/registry-{kind}/private/{0}/{name}", of.organization_name())
}

/// The first line of a script that calls the API.
const CALL: &str = "call() { curl -sS --fail-with-body -H \"Authorization: Bearer $TOKEN\" \"$@\"; }";

fn framed(it: &Allowed<Organization>, below: &str, body: Markup) -> Page {
    let parts = [("", "Modules"), ("/providers", "Providers"), ("/keys", "GPG keys")];
    let links = tabs("Parts of the registry", parts.map(|(path, label)| (registry(it, path), label, path == below)));
    Page::of_organization(it, "Registry", html! { (links) (body) })
        .lead("Modules and providers that only this organization's members and runs can install.")
}

/// The search above a list, unless there is nothing to search, and what stands for the list if it is empty.
fn searching(view: &View, total: u64, kind: &str, next: &str) -> (Markup, Markup) {
    let filters = view.filters(Some(&format!("Find a {kind}")), &[]);
    match view.call.get("q") {
        Some(_) => (filters, empty(&format!("No {kind} matches"), "Try a shorter search.")),
        None => (
            if total > 0 {
                filters
            } else {
                html! {}
            },
            empty(&format!("No {kind}s yet"), next),
        ),
    }
}

fn module_row(view: &View, it: &Allowed<Module>) -> Result<[Markup; 4]> {
    let latest = match seen(view.session.published_version(it, None))? {
        Some(latest) => html! { (latest.version) },
        None if view.session.module_versions(it)?.iter().any(|it| it.status == Status::Failed) => {
            badge(Tone::Bad, "Failed")
        }
        None => badge(Tone::Plain, "None yet"),
    };
    let name = html! {
        a href=(module::path(it)) { (it.name) }
        @if !view.session.troubles(it)?.is_empty() { " " (badge(Tone::Bad, "Repository failing")) }
    };
    Ok([name, html! { (it.provider) }, latest, time(it.updated_at)])
}

fn modules(view: &View) -> Result<Page> {
    let it = view.organization(Rights::empty())?;
    let modules =
        view.session.modules(&it.name, &Search { text: view.call.get("q"), ..Search::default() }, view.paging())?;
    let rows = modules.items.iter().map(|module| module_row(view, module)).collect::<Result<Vec<_>>>()?;
    let may_publish = it.can(Rights::MANAGE_MODULES);
    let (search, none) = searching(
        view,
        modules.total,
        "module",
        next_step(may_publish, "Publish one from a repository's tags, or by upload."),
    );
    let body = html! {
        (search) (table(["Module", "Provider", "Latest version", "Changed"], rows, none)) (view.pager(&modules))
    };
    Ok(framed(&it, "", body).actions(
        html! { @if may_publish { a.button.primary href=(registry(&it, "/publish")) { "Publish a module" } } },
    ))
}

fn publish(view: &View) -> Result<Page> {
    let (it, connections) = (view.organization(Rights::MANAGE_MODULES)?, vcs::connections(view)?);
    let (path, made) = (format!("organizations/{}/registry-modules", it.name), registry(&it, "/modules/{id}/versions"));
    let is_connected = !connections.is_empty();
    let tagged = vcs::repository(view.form("Publish its tags", "POST", format!("{path}/vcs")), connections, None)
        .text("name:some", "Name", "")
        .text("provider:some", "Provider", "")
        .hint("Leave both empty for a repository that is named terraform-PROVIDER-NAME.")
        .then(&made)
        .news("The module is created, and its tags are being read.");
    let uploaded = view.form("Create the module", "POST", path).text("name", "Name", "").example("network").required();
    let uploaded =
        uploaded.text("provider", "Provider", "").example("aws").hint("The main one that it uses.").required();
    let body = html! { div.columns {
        (section("From a repository", html! {
            p.muted { "Each tag such as v1.2.0 becomes a version, now and whenever one is pushed." }
            @if is_connected { (tagged) } @else { (vcs::missing(&it)) }
        }))
        (section("By upload", html! {
            p.muted { "You or your CI system send each version. The next page has the commands." }
            (uploaded.then(&made).news("The module is created. Now upload its first version."))
        }))
    } };
    Ok(Page::of_organization(&it, "Publish a module", body))
}

fn providers(view: &View) -> Result<Page> {
    let it = view.organization(Rights::empty())?;
    let search = Search { text: view.call.get("q"), ..Search::default() };
    let (providers, mut rows) = (view.session.providers(&it.name, &search, view.paging())?, Vec::new());
    for provider in &providers.items {
        let latest = view.session.provider_versions(provider)?.into_iter().find(|it| it.is_signed());
        rows.push([
            html! { a href=(registry(&it, &format!("/providers/{}", provider.name))) { (provider.name) } },
            latest.as_ref().map_or(badge(Tone::Plain, "None yet"), |it| html! { (it.version) }),
            time(latest.map_or(provider.created_at, |it| it.updated_at)),
        ]);
    }
    let create = view.form("Create the provider", "POST", format!("organizations/{}/registry-providers", it.name));
    let create =
        create.text("name", "Name", "").example("widget").hint("Without terraform-provider- before it.").required();
    let create = create.then(registry(&it, "/providers/{name}")).news("The provider is created. Now upload a release.");
    let may_publish = it.can(Rights::MANAGE_PROVIDERS);
    let (search, none) = searching(
        view,
        providers.total,
        "provider",
        next_step(may_publish, "Create one below, and then upload a signed release."),
    );
    let body = html! {
        (search)
        (table(["Provider", "Latest version", "Changed"], rows, none))
        (view.pager(&providers))
        @if may_publish { (section("Create a provider", create)) }
    };
    Ok(framed(&it, "/providers", body))
}

fn keys(view: &View) -> Result<Page> {
    let it = view.organization(Rights::empty())?;
    let (keys, may_change) = (view.session.signing_keys(&[&it.name], view.paging())?, it.can(Rights::MANAGE_PROVIDERS));
    let rows = keys.items.iter().map(|key| {
        let delete =
            view.form("Delete", "DELETE", format!("{KEYS}/{}/{}", it.name, key.key_id)).news("The key is deleted.");
        let delete =
            delete.confirm(format!("No provider version that {} has signed can be installed any more.", key.key_id));
        [html! { code { (key.key_id) } }, time(key.created_at), html! { @if may_change { (delete) } }]
    });
    let add = view.form("Add the key", "POST", KEYS).fixed("namespace", it.name.as_str()).news("The key is added.");
    let add = add
        .area("ascii-armor:secret", "Public key", "")
        .hint(html! { "As " code { "gpg --export --armor" } " prints it." });
    let next = next_step(may_change, "Add the public key with which your providers' releases are signed.");
    let body = html! {
        (table(["Key ID", "Added", ""], rows, empty("No GPG keys", next)))
        (view.pager(&keys))
        @if may_change { (section("Add a key", add.required())) }
    };
    Ok(framed(&it, "/keys", body))
}

pub fn routes() -> Vec<Route> {
    [
        page("/app/{organization}/registry", "An organization's modules", modules),
        page("/app/{organization}/registry/publish", "Publish a module", publish),
        page("/app/{organization}/registry/providers", "An organization's providers", providers),
        page("/app/{organization}/registry/keys", "The keys that sign them", keys),
        page("/app/{organization}/registry/modules/{id}", "A module's documentation", module::show),
        page("/app/{organization}/registry/modules/{id}/versions", "A module's versions", module_versions::show),
        page("/app/{organization}/registry/providers/{provider}", "A provider", provider::show),
    ]
    .into_iter()
    .flatten()
    .collect()
}
