//! Which record follows which repository, and how far it has got. All that follow one share its polls and its webhook.

mod connect;

use std::collections::BTreeMap;

use craton_store::{Filter, Json, Transaction, record};
use craton_vcs::{Address, Triggers};
use serde::{Deserialize, Serialize};

pub use connect::VcsRepo;

use super::{Connection, Task};
use crate::names::{random, words};
use crate::workspaces::Settings;
use crate::{Allowed, Error, Guarded, Result, Session};

words! {
    Follower {
        Workspace = "workspace",
        PolicySet = "policy-set",
        Module = "module",
    }
}

record! {
    pub(super) struct Repository in "vcs_repositories" {
        id: String,
        connection_id: String,
        identifier: String,
        /// At the last look.
        default_branch: Option<String>,
        webhook_id: Option<i64>,
        webhook_url: Option<String>,
    }
}

record! {
    pub(super) struct Following in "vcs_followers" {
        /// The follower's.
        id: String,
        repository_id: String,
        kind: Follower,
        /// Empty for the default one.
        branch: String,
        tags_regex: Option<String>,
        with_submodules: bool,
        progress: Json<Progress>,
        /// New with each change, so that a look that began before one comes to nothing.
        revision: String,
    }
}

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub(super) struct Progress {
    /// Whether a look has ended, well or not.
    pub was_looked_at: bool,
    /// A look has found nothing to take, so whatever comes has been pushed since.
    pub was_empty: bool,
    /// The latest of the branch that has been judged, whether or not it was taken.
    pub commit: Option<String>,
    /// That branch, which changes unasked if it is the repository's default one.
    pub branch: Option<String>,
    /// The commit that the first look could not take. It was there already, so it is no push once it can be.
    pub first_refused: Option<String>,
    /// Those that count, with their commits.
    pub tags: Option<BTreeMap<String, String>>,
    /// The one whose code it has.
    pub tag: Option<String>,
    /// The next look takes the code even if no trigger matches.
    pub is_outdated: bool,
    /// A commit that can never be taken, and why.
    pub refusal: Option<(String, String)>,
}

/// What anyone who sees a follower may know of its repository.
pub struct Followed {
    pub identifier: String,
    pub url: String,
    pub token_id: Option<String>,
    pub provider: super::Provider,
    pub branch: String,
    pub tags_regex: Option<String>,
    pub follows_tags: bool,
    pub with_submodules: bool,
    pub webhook_url: Option<String>,
}

impl Repository {
    pub fn attend(&self, store: &Transaction) -> Result {
        [Task::Look, Task::Webhook].iter().try_for_each(|task| task.ask(store, &self.id, &self.id))
    }

    pub fn followers(&self, store: &Transaction) -> Result<Vec<Following>> {
        // A commit that changes both code and policies is checked by the new ones. Submodules may be slow.
        Ok(store.all(&Filter::by("repository_id = ?", &[&self.id]).order("kind, with_submodules, id"))?)
    }

    pub fn page(&self, connection: &Connection) -> String {
        let page = Address::parse(&connection.http_url).and_then(|home| home.join(&self.identifier));
        page.map(|page| page.to_string()).unwrap_or_default()
    }
}

impl Following {
    pub fn save(self, store: &Transaction) -> Result {
        Ok(store.save(&Following { revision: random(16), ..self })?)
    }

    pub fn with(&self, change: impl FnOnce(&mut Progress)) -> Following {
        let mut changed = self.clone();
        change(&mut changed.progress);
        changed
    }

    /// Whether nothing has changed it since it was read.
    pub fn is_current(&self, store: &Transaction) -> Result<bool> {
        Ok(store.get::<Following>(&self.id)?.is_some_and(|now| now.revision == self.revision))
    }

    pub fn branch<'a>(&'a self, default: &'a Option<String>) -> Option<&'a String> {
        Some(&self.branch).filter(|branch| !branch.is_empty()).or(default.as_ref())
    }
}

impl Settings {
    /// `None` if every change counts.
    pub(super) fn triggers(&self) -> Result<Option<Triggers>> {
        let own = Some(&self.working_directory).filter(|it| !it.is_empty() && self.trigger_patterns.is_empty());
        let folders: Vec<_> = self.trigger_prefixes.iter().chain(own).cloned().collect();
        let triggers = Triggers::new(&self.trigger_patterns, &folders).map_err(Error::Invalid)?;
        Ok(triggers.filter(|_| self.file_triggers_enabled))
    }
}

pub(crate) fn is_following(store: &Transaction, id: &str) -> Result<bool> {
    Ok(!store.query("SELECT 1 FROM vcs_followers WHERE id = ?", &[&id])?.is_empty())
}

/// The look that this asks for lets go of a repository that nothing follows any more.
pub(crate) fn unfollow(store: &Transaction, id: &str) -> Result {
    let Some(following) = store.get::<Following>(id)? else { return Ok(()) };
    store.delete(&following)?;
    store.execute("DELETE FROM troubles WHERE owner_id = ? AND source LIKE 'vcs%'", &[&id])?;
    Task::Look.ask(store, &following.repository_id, &following.repository_id)
}

pub(super) fn followed(store: &Transaction, id: &str) -> Result<Option<Followed>> {
    let Some(it) = store.get::<Following>(id)? else { return Ok(None) };
    let repository: Repository = store.expect(&it.repository_id)?;
    let connection: Connection = store.expect(&repository.connection_id)?;
    Ok(Some(Followed {
        url: repository.page(&connection),
        identifier: repository.identifier,
        token_id: connection.token_id,
        provider: connection.provider,
        follows_tags: it.kind == Follower::Module || it.tags_regex.is_some(),
        branch: it.branch,
        tags_regex: it.tags_regex,
        with_submodules: it.with_submodules,
        webhook_url: repository.webhook_url,
    }))
}

impl Session<'_> {
    pub fn followed<T: Guarded>(&self, follower: &Allowed<T>) -> Result<Option<Followed>> {
        followed(self.store, follower.id())
    }
}
