//! The tree of module calls, laid out flat: the root is first, and a parent comes before its children.

use std::collections::BTreeMap;
use std::ops::Index;
use std::sync::Arc;

use craton_model::Dialect;
use craton_model::addr::{ConfigResource, ModulePath};
use craton_syntax::{Name, Sources};

use crate::{Module, ModuleCall, ResourceBlock};

/// A place in a [`Config`]. Ids count up from zero with no gaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleId(pub u32);

/// A module as one chain of calls reaches it.
#[derive(Clone, Debug)]
pub struct ModuleNode {
    pub path: ModulePath,
    pub parent: Option<ModuleId>,
    /// By the name of the call. In a loaded configuration every call has one.
    pub children: BTreeMap<Name, ModuleId>,
    /// What `path.module` gives: relative to the root module's folder, which is `.`, and with forward slashes.
    pub dir: Name,
    /// The value of the call's `source`. Empty for the root.
    pub source: Name,
    /// The value of the call's `version`.
    pub version: Option<Name>,
    /// Shared by all the calls of one folder.
    pub module: Arc<Module>,
}

/// A whole configuration. Index it with a [`ModuleId`].
#[derive(Debug)]
pub struct Config {
    pub dialect: Dialect,
    pub sources: Arc<Sources>,
    pub(crate) nodes: Vec<ModuleNode>,
    /// Whether the root's `configuration_aliases` count as passed.
    pub assumes_a_caller: bool,
}

impl ModuleId {
    pub const ROOT: ModuleId = ModuleId(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl ModuleNode {
    pub(crate) fn root(module: Arc<Module>) -> ModuleNode {
        let (path, children) = (ModulePath::root(), BTreeMap::new());
        ModuleNode { path, parent: None, children, dir: ".".into(), source: "".into(), version: None, module }
    }

    /// The name of the call that leads here. The root has none.
    pub fn call_name(&self) -> Option<&Name> {
        self.path.names().last()
    }
}

impl Config {
    /// A configuration that declares nothing.
    pub fn empty(dialect: Dialect, sources: Arc<Sources>) -> Config {
        Config::of_root(Arc::default(), dialect, sources)
    }

    pub(crate) fn of_root(module: Arc<Module>, dialect: Dialect, sources: Arc<Sources>) -> Config {
        Config { dialect, sources, nodes: vec![ModuleNode::root(module)], assumes_a_caller: false }
    }

    pub fn root(&self) -> &Module {
        self.module(ModuleId::ROOT)
    }

    pub fn module(&self, id: ModuleId) -> &Module {
        &self[id].module
    }

    pub fn nodes(&self) -> &[ModuleNode] {
        &self.nodes
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (ModuleId, &ModuleNode)> + ExactSizeIterator {
        self.nodes.iter().enumerate().map(|(index, node)| (ModuleId(index as u32), node))
    }

    pub fn child(&self, id: ModuleId, call: &str) -> Option<ModuleId> {
        self[id].children.get(call).copied()
    }

    /// The module that a path leads to from `id`.
    pub fn descendant(&self, id: ModuleId, path: &ModulePath) -> Option<ModuleId> {
        path.names().iter().try_fold(id, |id, name| self.child(id, name))
    }

    pub fn find(&self, path: &ModulePath) -> Option<ModuleId> {
        self.descendant(ModuleId::ROOT, path)
    }

    /// The module itself, then each one around it out to the root.
    pub fn ancestors(&self, id: ModuleId) -> impl Iterator<Item = ModuleId> {
        std::iter::successors(Some(id), |&id| self[id].parent)
    }

    /// The parent, and the block in it that calls this module.
    pub fn call(&self, id: ModuleId) -> Option<(ModuleId, &ModuleCall)> {
        let parent = self[id].parent?;
        Some((parent, self.module(parent).calls.get(self[id].call_name()?)?))
    }

    pub fn resource(&self, addr: &ConfigResource) -> Option<&ResourceBlock> {
        self.module(self.find(&addr.module)?).resources.get(&addr.resource)
    }
}

impl Index<ModuleId> for Config {
    type Output = ModuleNode;

    fn index(&self, id: ModuleId) -> &ModuleNode {
        &self.nodes[id.index()]
    }
}
