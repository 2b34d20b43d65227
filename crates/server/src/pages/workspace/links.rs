//! The workspaces that a record is linked to, with the forms that add and remove them.

use craton_platform::Result;
use craton_platform::workspaces::Workspace;
use maud::{Markup, html};
use serde_json::json;

use crate::pages::parts::{table, workspace_link};
use crate::pages::view::{View, seen};

/// The workspaces at the other end of a relationship, which is a path of the API. The page's own action adds to them.
pub fn linked_workspaces(
    view: &View,
    ids: Vec<String>,
    relationship: &str,
    loss: &str,
    may_change: bool,
) -> Result<Markup> {
    let (ids, mut rows) = (view.paging().of(ids), Vec::new());
    for id in &ids.items {
        let workspace = seen(view.session.find::<Workspace>(id))?;
        let name = workspace.as_ref().map_or("A workspace that you cannot see", |it| &it.name);
        let remove = view.form("Remove", "DELETE", relationship).fixed("", json!([id]));
        let remove = remove.confirm(format!("{name} {loss}")).news("The workspace is removed.");
        rows.push([workspace.as_ref().map_or(html! { (name) }, workspace_link), html! { @if may_change { (remove) } }]);
    }
    let add = view.own_form("Add workspaces").text("workspaces", "Workspaces", "").required().quiet();
    let add = add.hint("Their names, with commas between.").news("The workspaces are added.");
    Ok(html! { (table(["Workspace", ""], rows, html! {})) (view.pager(&ids)) @if may_change { (add) } })
}
