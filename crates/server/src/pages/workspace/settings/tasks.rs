//! The outside services whose word a workspace's runs wait for.

use craton_platform::watching::tasks::{Level, Stage, Task, Terms};
use craton_platform::{Result, Rights};
use maud::{Markup, html};

use crate::pages::choices::ALL;
use crate::pages::form::Form;
use crate::pages::frame::Page;
use crate::pages::parts::{Tone, badge, empty, section, table};
use crate::pages::view::{View, page};
use crate::route::Route;

fn stage_label(stage: Stage) -> &'static str {
    match stage {
        Stage::PrePlan => "Before the plan",
        Stage::PostPlan => "After the plan",
    }
}

fn level_label(level: Level) -> &'static str {
    match level {
        Level::Advisory => "Only warns",
        Level::Mandatory => "Stops the run",
    }
}

fn fields<'a>(form: Form<'a>, terms: &Terms) -> Form<'a> {
    let chosen: Vec<_> = terms.stages.iter().map(|it| it.word().into()).collect();
    form.several("stages", "When it is asked", Stage::ALL.iter().map(|it| (it.word(), stage_label(*it))), &chosen)
        .select(
            "enforcement-level",
            "A failure",
            Level::ALL.iter().map(|it| (it.word(), level_label(*it))),
            terms.level.word(),
        )
}

fn row(task: &Task, terms: &Terms, buttons: Markup) -> [Markup; 4] {
    [
        html! { (task.name) @if !task.is_enabled { " " (badge(Tone::Plain, "Turned off")) } small { (task.description) } },
        html! { (Vec::from_iter(terms.stages.iter().map(|it| stage_label(*it))).join(", ")) },
        html! { (level_label(terms.level)) },
        buttons,
    ]
}

fn draw(view: &View) -> Result<Page> {
    let workspace = view.workspace(Rights::ADMINISTER_WORKSPACE)?;
    let (organization, path) = (workspace.organization_name(), format!("workspaces/{}/tasks", workspace.id));
    let (all, own) =
        (view.session.tasks(organization, ALL)?.items, view.session.workspace_tasks(&workspace.id, ALL)?.items);
    let (mut rows, mut free, mut edited) = (Vec::new(), Vec::new(), None);
    for task in &all {
        let attached = own.iter().find(|it| it.task_id == task.id);
        rows.extend(task.is_global.then(|| row(task, &task.terms, html! { span.muted { "For every workspace" } })));
        let Some(it) = attached else {
            free.extend((!task.is_global).then_some((&task.id, &task.name)));
            continue;
        };
        let form = |verb, method| view.form(verb, method, format!("{path}/{}", it.id)).then(&view.call.path);
        if view.call.get("edit") == Some(&it.id) {
            edited = Some(section(
                html! { "Change " (task.name) },
                fields(form("Save", "PATCH"), &it.terms).news("The task is saved."),
            ));
        }
        let remove = form("Remove", "DELETE").confirm(format!("Runs will no longer wait for {}.", task.name));
        let buttons = html! { div.actions { a.button href={ "?edit=" (it.id) } { "Change" } (remove.news("The task is removed.")) } };
        rows.push(row(task, &it.terms, buttons));
    }
    let next = html! { "The organization defines them in " a href={ "/app/" (organization) "/settings/tasks" } { "its settings" } ", and they are added here." };
    let add =
        view.form("Add the task", "POST", &path).select("task", "Task", free.clone(), "").news("The task is added.");
    let body = html! {
        (table(["Task", "Asked", "A failure", ""], rows, empty("No run tasks", next)))
        @if let Some(form) = edited { (form) }
        @else if !free.is_empty() { (section("Add a task", fields(add, &Terms::default()))) }
    };
    Ok(Page::of_workspace(&workspace, "Run tasks", body)
        .lead("Outside services, such as scanners, whose word a run waits for."))
}

pub fn routes() -> Vec<Route> {
    page("/app/{organization}/workspaces/{name}/settings/tasks", "Its run tasks", draw).into()
}
