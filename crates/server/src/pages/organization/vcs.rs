//! Connections to version control. Each kind of service has a form with only what it needs.

use craton_platform::vcs::{Connection, Followed, Provider};
use craton_platform::{Allowed, Error, Result, Rights, Time};
use maud::{Markup, html};

use super::selection::{self, Selection};
use super::{deleting, next_step, record, settings, tabs};
use crate::pages::choices::{self, Choices, OFFERED};
use crate::pages::form::Form;
use crate::pages::frame::Page;
use crate::pages::parts::{Tone, badge, empty, facts, section, table, time};
use crate::pages::view::{View, page};
use crate::resources::vcs::display_name;
use crate::route::Route;

/// A way to connect.
struct Way {
    word: &'static str,
    label: &'static str,
    providers: &'static [Provider],
    /// What its token or its app must be allowed.
    needs: &'static str,
}

const GITHUB: &[Provider] = &[Provider::GitHub, Provider::GitHubEnterprise];
const GITHUB_NEEDS: &str = "It must read contents, and write commit statuses, pull requests and webhooks.";
const APP: &str = "github-app";

const WAYS: [Way; 5] = [
    Way { word: "github", label: "GitHub", providers: GITHUB, needs: GITHUB_NEEDS },
    Way { word: APP, label: "GitHub App", providers: GITHUB, needs: GITHUB_NEEDS },
    Way {
        word: "gitlab",
        label: "GitLab",
        providers: &[Provider::GitLabHosted, Provider::GitLabCommunity, Provider::GitLabEnterprise],
        needs: "It must have the scope api, and the role Maintainer.",
    },
    Way {
        word: "gitea",
        label: "Gitea or Forgejo",
        providers: &[Provider::Gitea, Provider::Forgejo],
        needs: "It must have write:repository and write:issue, and administer the repositories.",
    },
    Way {
        word: "git",
        label: "Other Git",
        providers: &[Provider::Git],
        needs: "For HTTPS, if the remote asks for one.",
    },
];

pub fn title(connection: &Connection) -> &str {
    if connection.name.is_empty() { &connection.http_url } else { &connection.name }
}

pub fn connections(view: &View) -> Result<Choices> {
    choices::labelled_connections(view, OFFERED, |it| title(it).into())
}

/// The fields that name a repository.
pub fn repository<'a>(form: Form<'a>, connections: Choices, followed: Option<&Followed>) -> Form<'a> {
    let token = followed.and_then(|it| it.token_id.as_deref()).unwrap_or_default();
    form.select("vcs-repo.oauth-token-id", "Connection", connections, token)
        .text("vcs-repo.identifier", "Repository", followed.map_or("", |it| &it.identifier))
        .hint("Its path at the service, such as team/name.")
        .required()
}

/// In their place, for an organization that has no connection.
pub fn missing<T>(of: &Allowed<T>) -> Markup {
    html! {
        p {
            "That takes a connection to " a href=(settings(of, "vcs")) { "version control" } ", and there is none yet."
        }
    }
}

fn status(connection: &Connection) -> Markup {
    match connection.token_id {
        None => badge(Tone::Waiting, "Needs credentials"),
        Some(_) if connection.paused_until > Time::now() => badge(Tone::Waiting, "Paused by its rate limit"),
        Some(_) => badge(Tone::Plain, "Set up"),
    }
}

fn list(view: &View) -> Result<Page> {
    let it = view.organization(Rights::empty())?;
    let (connections, may_change) = (view.session.connections(&it.name, view.paging())?, it.can(Rights::MANAGE_VCS));
    let rows = connections.items.iter().map(|one| {
        let name =
            html! { a href=(settings(&it, &format!("vcs/{}", one.id))) { (title(one)) } small { (one.http_url) } };
        let serves = if one.serves_all { "Any project" } else { "Chosen projects" };
        [name, html! { (display_name(one.provider)) }, html! { (serves) }, status(one)]
    });
    let next = next_step(
        may_change,
        "Connect a service to plan each push and pull request, and to publish modules from tags.",
    );
    let body = html! {
        (table(["Connection", "Service", "Serves", "Status"], rows, empty("No connections", next)))
        (view.pager(&connections))
    };
    Ok(Page::of_organization(&it, "Version control", body)
        .lead("Workspaces, policy sets and modules follow repositories through these.")
        .actions(html! { @if may_change { a.button.primary href=(settings(&it, "vcs/new")) { "Connect a service" } } }))
}

/// For a new connection, or else to replace those of one.
fn credentials<'a>(form: Form<'a>, way: &Way, existing: Option<&Connection>) -> Form<'a> {
    let needed = |form: Form<'a>| if existing.is_none() { form.required() } else { form };
    match way.word {
        APP => needed(form.area("private-key:secret", "The app's private key", "")),
        "git" => form
            .text("username", "Username", existing.map_or("git", |it| &it.username))
            .secret("oauth-token-string", "Password or token")
            .hint(way.needs)
            .area("private-key:secret", "SSH private key", "")
            .hint("For SSH. Without a passphrase.")
            .area("known-hosts", "Known hosts", existing.map_or("", |it| &it.known_hosts))
            .hint("As ssh-keyscan prints them. If it is empty, the first key that the host shows is trusted."),
        _ => needed(form.secret("oauth-token-string", "Access token").hint(way.needs)),
    }
}

fn connect(view: &View) -> Result<Page> {
    let it = view.organization(Rights::MANAGE_VCS)?;
    let word = view.call.get("service").unwrap_or(WAYS[0].word);
    let way = WAYS.iter().find(|way| way.word == word).ok_or(Error::NotFound)?;
    let form = view.form("Connect", "POST", format!("organizations/{}/oauth-clients", it.name));
    let form = match way.providers {
        [only] => form.fixed("service-provider", only.word()),
        all => form.select("service-provider", "Service", all.iter().map(|it| (it.word(), display_name(*it))), ""),
    };
    let form = form.text("name", "Name", "").hint("To tell it from other connections.").text("http-url", "Address", "");
    let mut form = match way.word {
        "git" => {
            form.example("ssh://git@git.example.com").hint("Where the repositories are, by HTTPS or SSH.").required()
        }
        "gitea" => form.example("https://git.example.com").required(),
        _ => form.hint("Only for a server of your own, such as https://git.example.com."),
    };
    if way.word != "git" {
        form = form.text("api-url", "API address", "").hint("Only if it is not the service's usual one.");
    }
    if way.word == APP {
        form = form.text("github-app-id", "The app's ID", "").hint(way.needs).required();
    }
    let form = credentials(form, way, None).then(settings(&it, "vcs/{id}"));
    let ways = WAYS.iter().map(|other| (view.with_query("service", other.word), other.label, other.word == way.word));
    let body = html! {
        (tabs("Kinds of service", ways))
        div.card { (form.news("The connection is set up. Choose it in a workspace's settings.")) }
    };
    Ok(Page::of_organization(&it, "Connect a service", body)
        .lead("Credentials are stored encrypted, and never shown again."))
}

fn changes(view: &View, it: &Allowed<Connection>, projects: &Selection) -> Result<Markup> {
    let path = format!("oauth-clients/{}", it.id);
    let save = view.form("Save the settings", "PATCH", &path).text("name", "Name", &it.name);
    let save = save.check("organization-scoped", "Any project may use it", it.serves_all);
    let save = save
        .hint("Whoever administers a workspace that may use it can read every repository that its credentials can.");
    let save = projects.add_to(save, "projects", "Or else only these projects").news("The settings are saved.");
    let way = WAYS.iter().find(|way| way.providers.contains(&it.provider) && (way.word == APP) == it.app_id.is_some());
    let replace = view.form("Replace the credentials", "PATCH", &path).quiet().news("The credentials are saved.");
    let replace = credentials(replace, way.ok_or(Error::NotFound)?, Some(it));
    let consequence =
        "Every workspace, policy set and module that uses it is disconnected, and keeps the code that it has.";
    let delete = view.form("Delete the connection", "DELETE", path).confirm_by_typing(consequence, title(it));
    let delete = delete.then(settings(it, "vcs")).news("The connection is deleted.");
    Ok(html! {
        (section("Settings", html! { (selection::search(view, &[projects])) (save) }))
        (section("Credentials", html! { p.muted { "A secret that you leave empty stays as it is." } (replace) }))
        (deleting("Delete this connection", consequence, delete))
    })
}

fn show(view: &View) -> Result<Page> {
    let (organization, it) = record::<Connection>(view)?;
    let projects = Selection::projects(view, view.session.projects_served(&it)?)?;
    let mut known = vec![
        ("Service", html! { (display_name(it.provider)) }),
        ("Address", html! { (it.http_url) }),
        ("Status", status(&it)),
        (
            "Serves",
            if it.serves_all {
                html! { "Any project" }
            } else {
                projects.names()
            },
        ),
        ("Created", time(it.created_at)),
    ];
    known.extend(it.token_id.as_ref().map(|id| ("OAuth token ID", html! { code { (id) } })));
    let body =
        html! { div.card.roomy { (facts(known)) } @if it.can(Rights::MANAGE_VCS) { (changes(view, &it, &projects)?) } };
    Ok(Page::of_organization(&organization, title(&it), body))
}

pub fn routes() -> Vec<Route> {
    [
        page("/app/{organization}/settings/vcs", "Connections to version control", list),
        page("/app/{organization}/settings/vcs/new", "Connect to a service", connect),
        page("/app/{organization}/settings/vcs/{id}", "A connection", show),
    ]
    .into_iter()
    .flatten()
    .collect()
}
