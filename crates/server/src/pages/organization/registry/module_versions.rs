//! A module's versions, and where new ones come from.

use craton_platform::registry::module_versions::{ModuleVersion, Status};
use craton_platform::registry::modules::Module;
use craton_platform::vcs::Followed;
use craton_platform::{Allowed, Result, Rights};
use maud::{Markup, html};

use super::module::{path, title};
use super::{CALL, api_path, registry};
use crate::pages::frame::Page;
use crate::pages::organization::{deleting, record, vcs};
use crate::pages::parts::{Tone, badge, empty, outside_link, section, segment, snippet, table, time};
use crate::pages::view::View;

fn row(view: &View, module: &Allowed<Module>, it: &ModuleVersion) -> [Markup; 4] {
    let number = segment(&it.version);
    let delete = view.form("Delete", "DELETE", format!("{}/{number}", api_path(module, "modules", &title(module))));
    let delete =
        delete.confirm(format!("Configurations that need {} {} can no longer install it.", title(module), it.version));
    let name = html! {
        @if it.status == Status::Published {
            a href={ (path(module)) "?version=" (number) } { (it.version) }
        } @else { (it.version) }
        @if let Some(commit) = &it.commit_sha { small { "Commit " code { (format!("{commit:.10}")) } } }
        @if let Some(error) = &it.error { small { (error) } }
    };
    let status = match it.status {
        Status::Published => badge(Tone::Good, "Published"),
        Status::Failed => badge(Tone::Bad, "Refused"),
        Status::Pending | Status::Deleted => badge(Tone::Waiting, "Waiting for its files"),
    };
    [
        name,
        status,
        time(it.updated_at),
        html! { @if module.can(Rights::MANAGE_MODULES) { (delete.news("The version is deleted.")) } },
    ]
}

fn repository(view: &View, module: &Allowed<Module>, followed: &Followed) -> Result<Markup> {
    let resync = view.form("Read the tags again", "POST", format!("registry-modules/{}/actions/resync", module.id));
    let change = view.form("Save the repository", "PATCH", api_path(module, "modules", &title(module)));
    let change = vcs::repository(change, vcs::connections(view)?, Some(followed)).news("The repository is saved.");
    Ok(html! {
        p {
            "Each tag of " (outside_link(&followed.url, &followed.identifier)) " such as v1.2.0 becomes a version. "
            "Reading them again also publishes those that were refused or deleted."
        }
        div.actions { (resync.quiet().news("The tags are being read.")) (change.folded("Change the repository")) }
    })
}

fn keeping(view: &View, module: &Allowed<Module>, followed: Option<&Followed>) -> Result<Markup> {
    let own = api_path(module, "modules", &title(module));
    let upload = format!(
        "{CALL}\nurl=$(call {}/versions \\\n  -d '{{\"version\": \"1.0.0\"}}' | jq -r .data.links.upload)\n\
         tar czf - --exclude=.git --exclude=.terraform . | curl --fail-with-body -X PUT --data-binary @- \"$url\"",
        view.call.url(&own)
    );
    let consequence = "All its versions are deleted, and configurations that use it can no longer install it.";
    let delete = view.form("Delete the module", "DELETE", own).confirm_by_typing(consequence, &title(module));
    Ok(html! {
        @if let Some(followed) = followed {
            (section("Repository", repository(view, module, followed)?))
        } @else {
            (section("Upload a version", html! {
                p {
                    "In the module's folder, with " a href="/account/tokens" {
                        "an API token"
                    } " in " code { "$TOKEN" } ":"
                }
                (snippet(&upload))
            }))
        }
        (deleting("Delete this module", consequence, delete.then(registry(module, "")).news("The module is deleted.")))
    })
}

pub fn show(view: &View) -> Result<Page> {
    let (organization, module) = record::<Module>(view)?;
    let (all, followed) = (view.session.module_versions(&module)?, view.session.followed(&module)?);
    let is_published = all.iter().any(|it| it.status == Status::Published);
    let versions = view.paging().of(all);
    let next = match (&followed, module.tags_read_at) {
        (None, _) => "The first upload makes one.",
        (Some(_), None) => "Its repository's tags are being read. Load this page again in a moment.",
        (Some(_), Some(_)) => "Push a tag such as v1.0.0 to its repository.",
    };
    let rows = versions.items.iter().map(|it| row(view, &module, it));
    let body = html! {
        (view.troubles(&module)?)
        (table(["Version", "Status", "Changed", ""], rows, empty("No versions yet", next)))
        (view.pager(&versions))
        @if module.can(Rights::MANAGE_MODULES) { (keeping(view, &module, followed.as_ref())?) }
    };
    Ok(Page::of_organization(&organization, &format!("Versions of {}", title(&module)), body)
        .actions(html! { @if is_published { a.button href=(path(&module)) { "Documentation" } } }))
}
