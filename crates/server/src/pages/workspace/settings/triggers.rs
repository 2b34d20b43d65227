//! The workspaces whose applies start a run here, and those in which an apply here starts one.

use craton_platform::workspaces::Workspace;
use craton_platform::{Allowed, Error, Result, Rights};
use maud::{Markup, html};
use serde_json::{Value, json};

use super::change;
use crate::call::Call;
use crate::pages::choices::ALL;
use crate::pages::frame::Page;
use crate::pages::parts::{empty, section, table, time, workspace_link};
use crate::pages::view::{View, page_with, seen};
use crate::pages::workspace::calls::{self, workspace_ids};
use crate::reply::Reply;
use crate::route::Route;

fn list(view: &View, workspace: &Allowed<Workspace>, is_inbound: bool, otherwise: Markup) -> Result<Markup> {
    let mut rows = Vec::new();
    for it in view.session.run_triggers(&workspace.id, is_inbound, ALL)?.items {
        let (follower, source) = view.session.ends_of(&it)?;
        let (id, name) = if is_inbound { (&it.source_id, &source) } else { (&it.workspace_id, &follower) };
        let remove = view.form("Remove", "DELETE", format!("run-triggers/{}", it.id)).news("The trigger is removed.");
        let remove = remove.confirm(format!("An apply in {source} will no longer start a run in {follower}."));
        let other = seen(view.session.find(id))?.as_ref().map_or(html! { (name) }, workspace_link);
        rows.push([other, time(it.created_at), html! { @if it.can(Rights::ADMINISTER_WORKSPACE) { (remove) } }]);
    }
    Ok(table(["Workspace", "Added", ""], rows, otherwise))
}

fn draw(view: &View) -> Result<Page> {
    let workspace = view.workspace(Rights::ADMINISTER_WORKSPACE)?;
    let add = view.own_form("Follow it").text("source", "Workspace", "").hint("Its name.").required();
    let apply = change(view, &workspace, "Save").quiet();
    let apply = apply.check(
        "auto-apply-run-trigger",
        "Apply triggered runs without asking",
        workspace.settings.auto_applies_triggered,
    );
    let body = html! {
        (list(view, &workspace, true, empty("It follows no workspace", "Add one below whose outputs this one uses."))?)
        (section("Follow a workspace", add.news("Its applies start a run here from now on.")))
        (section("Approval", apply))
        (section("Workspaces that follow this one", list(view, &workspace, false, empty("None does", "That is set in the other workspace."))?))
    };
    Ok(Page::of_workspace(&workspace, "Run triggers", body)
        .lead("An apply in a workspace that it follows starts a run here."))
}

fn follow(call: &Call, form: Value) -> Result<Reply> {
    let path = format!("workspaces/{}/run-triggers", calls::workspace(call)?.id);
    match &workspace_ids(call, &form["source"])?[..] {
        [source] => Ok(call.api("POST", &path, &json!({ "sourceable": source }))),
        _ => Err(Error::Invalid("Give the name of one workspace.".into())),
    }
}

pub fn routes() -> Vec<Route> {
    page_with("/app/{organization}/workspaces/{name}/settings/triggers", "Its run triggers", draw, follow).into()
}
