//! Projects or workspaces to choose several of. Of a long list a form offers the start, and a search finds the rest.

use craton_platform::projects::{Project, ProjectSearch};
use craton_platform::workspaces::{Workspace, WorkspaceSearch};
use craton_platform::{Allowed, Guarded, Listing, Result, Rights};
use maud::{Markup, html};

use crate::pages::choices::{Choices, OFFERED};
use crate::pages::form::Form;
use crate::pages::view::{View, seen};

pub struct Selection {
    /// Ids with their names.
    pub all: Choices,
    chosen: Vec<String>,
    is_cut: bool,
    /// One that is chosen is not for the caller to see, and saving the list would drop it.
    is_hidden: bool,
}

impl Selection {
    fn new<T: Guarded>(
        view: &View,
        offered: Listing<Allowed<T>>,
        chosen: Vec<String>,
        name: fn(&T) -> String,
    ) -> Result<Selection> {
        let (mut all, is_cut) = (Vec::new(), offered.total > offered.items.len() as u64);
        for id in &chosen {
            all.extend(seen(view.session.find::<T>(id))?.map(|it| (id.clone(), name(&it))));
        }
        let is_hidden = all.len() < chosen.len();
        all.sort_by(|a, b| a.1.cmp(&b.1));
        let others = offered.items.iter().filter(|it| !chosen.iter().any(|id| id == it.id()));
        all.extend(others.map(|it| (it.id().into(), name(it))));
        Ok(Selection { all, chosen, is_cut, is_hidden })
    }

    pub fn workspaces(view: &View, chosen: Vec<String>) -> Result<Selection> {
        let search = WorkspaceSearch { name: view.call.get("q"), ..WorkspaceSearch::default() };
        let offered = view.session.workspaces(view.call.id(), &search, OFFERED)?;
        Selection::new(view, offered, chosen, |it: &Workspace| it.name.clone())
    }

    pub fn projects(view: &View, chosen: Vec<String>) -> Result<Selection> {
        let (text, right) = (view.call.get("q"), Rights::empty());
        let search = ProjectSearch { text, names: Vec::new(), right, is_reversed: false };
        let offered = view.session.projects(view.call.id(), &search, OFFERED)?;
        Selection::new(view, offered, chosen, |it: &Project| it.name.clone())
    }

    pub fn add_to<'a>(&self, form: Form<'a>, name: &str, label: &str) -> Form<'a> {
        if self.is_hidden {
            return form
                .markup(html! { p.muted { (label) ": you do not see all of them, so they stay as they are." } });
        }
        form.several(name, label, self.all.clone(), &self.chosen)
    }

    /// The names of the chosen ones, for those who only look.
    pub fn names(&self) -> Markup {
        let names = self.all.iter().filter(|(id, _)| self.chosen.contains(id)).map(|(_, name)| name.as_str());
        let names = Vec::from_iter(names.chain(self.is_hidden.then_some("some that you do not see")));
        html! { @if names.is_empty() { span.muted { "None" } } (names.join(", ")) }
    }
}

/// For above the form, if one of its lists is too long.
pub fn search(view: &View, lists: &[&Selection]) -> Markup {
    html! { @if view.call.get("q").is_some() || lists.iter().any(|list| list.is_cut) {
        p.muted { "Up to " (OFFERED.size) " are offered. Save your choices before you search for others." }
        (view.filters(Some("Find by name"), &[]))
    } }
}
