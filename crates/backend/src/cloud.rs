//! The `cloud` block and the `remote` backend: workspaces on a server that speaks the Terraform Cloud API.
//!
//! Only [`Backend::create_workspace`] makes a workspace. The API answers alike for one that is missing and one that is
//! not allowed, so neither is ever read as an empty state.

mod lock;
pub(crate) mod settings;
mod state;

use std::sync::Arc;

use craton_api::client::{Client, Tags, Workspace};
use craton_model::addr::Mode;
use craton_model::store::StoreError;
use serde_json::json;

use self::settings::{Mapping, Target};
use self::state::Hosted;
use crate::remote::{Locks, Place, RemoteMedium, failure};
use crate::{Backend, Options, Store, workspace};

/// Gives the client for a host name. The token, if there is one, is from the block. An error is a clause.
pub type Connect = Arc<dyn Fn(&str, Option<&str>) -> Result<Arc<Client>, String> + Send + Sync>;

/// Making one sends nothing.
#[derive(Clone)]
pub struct Cloud {
    target: Target,
    options: Options,
}

impl Cloud {
    /// As the settings spell it.
    pub fn hostname(&self) -> &str {
        &self.target.hostname
    }

    pub fn organization(&self) -> &str {
        &self.target.organization
    }

    /// Whether this is the `remote` backend, and not the `cloud` block.
    pub fn is_remote_backend(&self) -> bool {
        matches!(self.target.mapping, Mapping::Default(_) | Mapping::Prefixed(_))
    }

    pub fn client(&self) -> Result<Arc<Client>, StoreError> {
        (self.options.connect)(&self.target.hostname, self.target.token.as_deref())
            .map_err(failure("Cannot use the server"))
    }

    /// What the server calls the workspace that a folder knows by this name.
    pub fn server_name(&self, name: &str) -> Result<String, StoreError> {
        workspace::check_name(name)?;
        let refuse = |title: &str, detail: String| Err(StoreError { title: title.into(), detail });
        match &self.target.mapping {
            Mapping::Default(only) if name == workspace::DEFAULT => Ok(only.clone()),
            Mapping::Default(_) => Err(workspace::unsupported()),
            Mapping::Named(only) if name == only => Ok(only.clone()),
            Mapping::Named(only) => refuse(
                "Only one workspace can be used",
                format!("The cloud block names {only:?}, and not {name:?}. \"craton init\" selects that one."),
            ),
            _ if name == workspace::DEFAULT => refuse(
                "No workspace is selected",
                "These settings have no default workspace. Choose one with \"craton workspace select\", or make one \
                 with \"craton workspace new\"."
                    .into(),
            ),
            Mapping::Prefixed(prefix) if !name.starts_with(prefix) => Ok(format!("{prefix}{name}")),
            Mapping::Prefixed(_) | Mapping::Tagged(_) => Ok(name.into()),
        }
    }

    /// The workspace as it is now.
    pub fn workspace(&self, name: &str) -> Result<Workspace, StoreError> {
        self.find(name)?.ok_or_else(|| StoreError {
            title: "Unknown workspace".into(),
            detail: format!(
                "Either {} does not exist, or the token may not read it. To make it, run \"craton init\" or \"craton \
                 workspace new\" in a folder whose state it is to keep.",
                self.location(name).unwrap_or_default()
            ),
        })
    }

    fn find(&self, name: &str) -> Result<Option<Workspace>, StoreError> {
        let name = self.server_name(name)?;
        self.client()?.workspace(self.organization(), &name).map_err(failure("Cannot read the workspace"))
    }

    fn location(&self, name: &str) -> Result<String, StoreError> {
        Ok(format!("{}/{}/{}", self.hostname(), self.organization(), self.server_name(name)?))
    }

    fn search(&self, part: &str, tags: &Tags) -> Result<Vec<String>, StoreError> {
        let (client, failed) = (self.client()?, failure("Cannot list the workspaces"));
        let project = match &self.target.project {
            None => None,
            Some(name) => match client.project(self.organization(), name).map_err(&failed)? {
                None => return Ok(Vec::new()),
                Some(project) => Some(project.id),
            },
        };
        let found = client.workspaces(self.organization(), part, tags, project.as_deref()).map_err(failed)?;
        Ok(found.into_iter().map(|workspace| workspace.name).collect())
    }
}

impl Backend for Cloud {
    fn has_workspaces(&self) -> bool {
        !matches!(self.target.mapping, Mapping::Default(_))
    }

    fn only_workspace(&self) -> Option<&str> {
        match &self.target.mapping {
            Mapping::Default(_) => Some(workspace::DEFAULT),
            Mapping::Named(name) => Some(name),
            Mapping::Tagged(_) | Mapping::Prefixed(_) => None,
        }
    }

    fn cloud(&self) -> Option<&Cloud> {
        Some(self)
    }

    fn workspaces(&self) -> Result<Vec<String>, StoreError> {
        let mut names = match &self.target.mapping {
            Mapping::Default(_) => return Ok(vec![workspace::DEFAULT.into()]),
            Mapping::Named(name) => return Ok(vec![name.clone()]),
            Mapping::Tagged(tags) => self.search("", tags)?,
            Mapping::Prefixed(prefix) => {
                let found = self.search(prefix, &Tags::default())?;
                found.iter().filter_map(|name| name.strip_prefix(prefix)).map(String::from).collect()
            }
        };
        names.retain(|name| name != workspace::DEFAULT && workspace::check_name(name).is_ok());
        names.sort();
        Ok(names)
    }

    fn lacks(&self, name: &str) -> Result<bool, StoreError> {
        Ok(self.find(name)?.is_none())
    }

    /// One that exists gets the tags that it lacks.
    fn create_workspace(&self, name: &str) -> Result<(), StoreError> {
        let (client, failed) = (self.client()?, failure("Cannot create the workspace"));
        let workspace = match self.find(name)? {
            Some(workspace) => workspace,
            None => {
                let project = self.target.project.as_ref().map(|it| client.ensure_project(self.organization(), it, ""));
                let project = project.transpose().map_err(&failed)?.map(|project| project.id);
                let attributes = json!({ "name": self.server_name(name)? });
                let title = format!("Cannot create the workspace in the organization {:?}", self.organization());
                client.create_workspace(self.organization(), attributes, project.as_deref()).map_err(failure(&title))?
            }
        };
        match &self.target.mapping {
            Mapping::Tagged(tags) => client.add_tags(&workspace, tags).map_err(failure("Cannot tag the workspace")),
            _ => Ok(()),
        }
    }

    fn delete_workspace(&self, name: &str, store: &Store) -> Result<(), StoreError> {
        let is_managed = |file: Arc<craton_model::state::StateFile>| {
            file.state.instances().any(|(addr, ..)| addr.resource.mode == Mode::Managed)
        };
        let has_objects = store.published()?.is_some_and(is_managed);
        // A server deletes no locked workspace. It checks again that one that looked empty still is.
        store.release()?;
        let deleted = self.client()?.delete_workspace(&self.workspace(name)?, has_objects);
        deleted.map_err(failure("Cannot delete the workspace"))
    }

    fn store(&self, workspace: &str) -> Result<Store, StoreError> {
        let (location, hosted) = (self.location(workspace)?, Arc::new(Hosted::new(self.clone(), workspace)));
        let place = Place { location, realm: String::new(), object: hosted.clone(), locks: Locks::Session(hosted) };
        Ok(Store::new(Box::new(RemoteMedium::new(place, &self.options)), &self.options))
    }
}
