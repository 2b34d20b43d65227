//! What forms and filters let a user choose among.

use craton_platform::projects::{Project, ProjectSearch};
use craton_platform::vcs::Connection;
use craton_platform::{Allowed, Page, Result, Rights};

use super::view::View;

/// For the lists that fill a control.
pub const ALL: Page = Page { number: 1, size: 2000 };

/// For a list of which a control offers only the start.
pub const OFFERED: Page = Page { number: 1, size: 200 };

/// A field of this name holds the whole body, to which the fields after it add.
pub const BODY: &str = ":json";

/// Values with their labels.
pub type Choices = Vec<(String, String)>;

pub fn pairs(all: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Choices {
    all.into_iter().map(|(value, label)| (value.into(), label.into())).collect()
}

/// Those in which the caller has the right, with the default one first.
pub fn projects(view: &View, right: Rights) -> Result<Choices> {
    projects_of(view, view.call.part(0), right)
}

pub fn projects_of(view: &View, organization: &str, right: Rights) -> Result<Choices> {
    let search = ProjectSearch { text: None, names: Vec::new(), right, is_reversed: false };
    let mut all: Vec<Allowed<Project>> = view.session.projects(organization, &search, ALL)?.items;
    all.sort_by_key(|it| !it.is_default);
    Ok(all.iter().map(|it| (it.id.clone(), it.name.clone())).collect())
}

/// The connections to version control that have credentials, by the ids of those.
pub fn labelled_connections(view: &View, page: Page, label: fn(&Connection) -> String) -> Result<Choices> {
    let all = view.session.connections(view.call.part(0), page)?.items;
    Ok(all.iter().filter_map(|it| Some((it.token_id.clone()?, label(it)))).collect())
}

/// Each is labelled with its name and its address.
pub fn connections(view: &View) -> Result<Choices> {
    labelled_connections(view, ALL, |it| match it.name.is_empty() {
        true => it.http_url.clone(),
        false => format!("{} ({})", it.name, it.http_url),
    })
}
