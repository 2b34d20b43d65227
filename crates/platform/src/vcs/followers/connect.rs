//! Connects a record to a repository, or changes what it follows. Each change asks for a new look.

use std::time::{Duration, Instant};

use craton_store::{Filter, Json, Transaction};
use craton_vcs::{Address, Kind, TagRule, is_ref_name};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Follower, Following, Repository, followed, is_following, unfollow};
use crate::error::{conflict, invalid, required};
use crate::names::{new_id, random, set};
use crate::policy_sets::PolicySet;
use crate::vcs::{Connection, Task, pushes};
use crate::workspaces::{Settings, Workspace};
use crate::{Allowed, Error, Platform, Result, Rights, Session};

/// The attribute `vcs-repo`. What it leaves out stays as it is.
#[derive(Clone, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub struct VcsRepo {
    /// The repository's path below the connection's address, such as `team/app`.
    pub identifier: Option<String>,
    #[serde(alias = "display_identifier")]
    pub display_identifier: Option<String>,
    #[serde(alias = "oauth_token_id")]
    pub oauth_token_id: Option<String>,
    #[serde(alias = "github_app_installation_id")]
    pub github_app_installation_id: Option<String>,
    /// Empty for the default one.
    pub branch: Option<String>,
    #[serde(alias = "ingress_submodules")]
    pub ingress_submodules: Option<bool>,
    /// Tags that match it start runs, in place of the branch.
    #[serde(default, alias = "tags_regex", deserialize_with = "crate::names::nullable")]
    pub tags_regex: Option<Option<String>>,
    pub tags: Option<bool>,
}

impl Repository {
    fn named(store: &Transaction, connection: &Connection, name: &str) -> Result<Repository> {
        let identifier = identifier(connection, name.trim()).ok_or_else(|| {
            Error::Invalid(
                "\"identifier\" must be a repository's path below the connection's address, such as team/app.".into(),
            )
        })?;
        // The services take a name in either case, and a plain remote need not.
        let same = if connection.provider.kind().is_some() { "lower(identifier) = lower(?)" } else { "identifier = ?" };
        let known = Filter::by("connection_id = ?", &[&connection.id]).and(same, &[&identifier]);
        if let Some(repository) = store.first(&known)? {
            return Ok(repository);
        }
        let (id, connection_id) = (new_id("repo"), connection.id.clone());
        let it =
            Repository { id, connection_id, identifier, default_branch: None, webhook_id: None, webhook_url: None };
        connection.keep(store, &it.id, random(40))?;
        Ok(store.save(&it).map(|()| it)?)
    }
}

/// `name` may be a whole address too.
fn identifier(connection: &Connection, name: &str) -> Option<String> {
    let home = Address::parse(&connection.http_url)?;
    let path = if name.contains(':') { Address::parse(name) } else { home.join(name) }?.below(&home)?;
    let Some(kind) = connection.provider.kind() else { return Some(path).filter(|path| !path.is_empty()) };
    let depth = path.split('/').count();
    let is_whole = !path.contains('%') && (depth == 2 || depth > 2 && kind == Kind::GitLab);
    is_whole.then(|| path.trim_end_matches(".git").into())
}

/// Has the next look take the code anew, and judge again the pull requests that seemed of no concern.
fn refresh(store: &Transaction, id: &str) -> Result {
    let Some(mut following) = store.get::<Following>(id)? else { return Ok(()) };
    (following.progress.is_outdated, following.progress.refusal, following.progress.was_looked_at) =
        (true, None, false);
    store.execute("DELETE FROM vcs_proposals WHERE workspace_id = ? AND stage IN ('unaffected', 'refused')", &[&id])?;
    Task::Look.ask(store, &following.repository_id, &following.repository_id)?;
    following.save(store)
}

impl Session<'_> {
    /// The caller's right to change the follower has been checked.
    pub(crate) fn follow(&self, kind: Follower, organization: &str, id: &str, repo: VcsRepo) -> Result {
        if repo.github_app_installation_id.is_some_and(|it| !it.is_empty()) {
            return invalid(
                "A GitHub App is an OAuth client here, with a \"github-app-id\". Give its \"oauth-token-id\".",
            );
        }
        let (before, known) = (self.store.get::<Following>(id)?, followed(self.store, id)?);
        let (token, name) = known.map_or((None, None), |it| (it.token_id, Some(it.identifier)));
        let connection =
            self.usable(kind, organization, id, &required(repo.oauth_token_id.or(token), "oauth-token-id")?)?;
        let name = required(repo.identifier.or(repo.display_identifier).or(name), "identifier")?;
        let repository = Repository::named(self.store, &connection, &name)?;
        let (branch, tags_regex, with_submodules, progress, revision) = Default::default();
        let new = Following {
            id: id.into(),
            repository_id: String::new(),
            kind,
            branch,
            tags_regex,
            with_submodules,
            progress,
            revision,
        };
        let mut it = Following { repository_id: repository.id.clone(), ..before.clone().unwrap_or(new) };
        set(&mut it.branch, repo.branch.map(|branch| branch.trim().into()));
        set(&mut it.tags_regex, repo.tags_regex.map(|regex| regex.filter(|it| !it.is_empty())));
        set(&mut it.with_submodules, repo.ingress_submodules);
        if !it.branch.is_empty() && !is_ref_name(&it.branch) {
            return invalid("\"branch\" is not a name that git allows.");
        }
        if it.tags_regex.as_deref().map(TagRule::new).transpose().map_err(Error::Invalid)?.is_some()
            && kind == Follower::PolicySet
        {
            return invalid("A policy set follows a branch, and has no \"tags-regex\".");
        }
        if repo.tags == Some(true) && kind != Follower::Module && it.tags_regex.is_none() {
            return invalid("\"tags\" needs a \"tags-regex\".");
        }
        self.note("vcs_repo", (repository.page(&connection), &it.branch, &it.tags_regex));
        match before {
            Some(old)
                if (&old.repository_id, &old.branch, &old.tags_regex)
                    == (&it.repository_id, &it.branch, &it.tags_regex) =>
            {
                let is_same = old.with_submodules == it.with_submodules;
                if is_same { Ok(()) } else { it.save(self.store).and_then(|()| refresh(self.store, id)) }
            }
            _ => {
                unfollow(self.store, id)?;
                if kind == Follower::Workspace {
                    // Until the new target has been read, a run would have the code of another.
                    self.store.execute("UPDATE workspaces SET configuration_id = NULL WHERE id = ?", &[&id])?;
                    pushes::withdraw(&self.flow(), id)?;
                }
                Following { progress: Json::default(), ..it }.save(self.store)?;
                repository.attend(self.store)
            }
        }
    }

    /// A connection reads all that its token can, so one that is for some projects is for no one else but its managers.
    fn usable(&self, kind: Follower, organization: &str, id: &str, token: &str) -> Result<Allowed<Connection>> {
        let connection = match self.connection_id(token).and_then(|id| self.find::<Connection>(&id)) {
            Ok(connection) if connection.organization_id == organization => connection,
            Err(error @ Error::Store(_)) => return Err(error),
            _ => return invalid("\"oauth-token-id\" names none of the organization's connections."),
        };
        if kind == Follower::Workspace {
            connection.check_serves(self.store, &self.store.expect::<Workspace>(id)?.project_id)?;
        } else if !connection.serves_all && !connection.can(Rights::MANAGE_VCS) {
            return invalid("The connection is only for the workspaces of some projects.");
        }
        Ok(connection)
    }

    /// For a workspace that has just been saved, and had the settings `before`.
    pub(crate) fn connect_workspace(&self, it: &Workspace, before: &Settings, repo: Option<Option<VcsRepo>>) -> Result {
        let now = &it.settings;
        if !now.trigger_patterns.is_empty() && !now.trigger_prefixes.is_empty() {
            return invalid("A workspace has either \"trigger-patterns\" or \"trigger-prefixes\".");
        }
        now.triggers()?;
        let concerns = |it: &Settings| {
            (
                it.working_directory.clone(),
                it.trigger_patterns.clone(),
                it.trigger_prefixes.clone(),
                it.file_triggers_enabled,
            )
        };
        if concerns(before) != concerns(now) {
            refresh(self.store, &it.id)?;
        }
        match repo {
            Some(None) => unfollow(self.store, &it.id).and_then(|()| pushes::withdraw(&self.flow(), &it.id)),
            Some(Some(repo)) if repo != VcsRepo::default() => {
                // Its commits are trusted as an upload is by someone who may apply.
                if !self.at_workspace(it)?.rights.intersects(Rights::APPLY | Rights::MANAGE_VCS) {
                    return invalid("Only someone who may apply the workspace's runs may connect it to a repository.");
                }
                self.follow(Follower::Workspace, &it.organization_id, &it.id, repo)
            }
            _ => Ok(()),
        }
    }

    /// For a set that has just been saved, and had the folder `path`.
    pub(crate) fn connect_policy_set(&self, it: &PolicySet, path: &str, repo: Option<Option<VcsRepo>>) -> Result {
        match repo {
            Some(None) => unfollow(self.store, &it.id)?,
            Some(Some(repo)) if repo != VcsRepo::default() => {
                self.follow(Follower::PolicySet, &it.organization_id, &it.id, repo)?
            }
            _ => {}
        }
        if is_following(self.store, &it.id)? {
            it.check_takes_versions(self.store)?;
        }
        if it.path == path { Ok(()) } else { refresh(self.store, &it.id) }
    }

    /// Has the workspace take its repository's latest code, whatever has changed.
    pub fn fetch_latest(&self, id: &str) -> Result {
        self.open::<Workspace>(id, Rights::APPLY)?;
        if is_following(self.store, id)? {
            refresh(self.store, id)
        } else {
            conflict("The workspace has no repository.")
        }
    }
}

impl Platform {
    /// Waits until a follower's repository has been looked at since it was connected or changed, or for `patience`.
    pub fn await_look(&self, id: &str, patience: Duration) -> Result {
        let is_due = || {
            self.store
                .read(|store| store.get::<Following>(id))
                .map(|it| it.is_some_and(|it| !it.progress.was_looked_at))
        };
        let started = Instant::now();
        while is_due()? && started.elapsed() < patience {
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(())
    }
}
