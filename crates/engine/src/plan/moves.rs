//! Gives stored objects their new addresses, before anything is planned.

mod occupied;
mod pattern;
mod statement;

use std::collections::BTreeSet;

use craton_config::{ModuleId, Repetition};
use craton_model::addr::{
    AbsInstance, AbsResource, InstanceKey, Mode, ModuleInstance, ModulePath, ProviderInstance, Target,
};
use craton_model::plan::{Action, Cause, ResourceChange};
use craton_model::provider::ProviderFactory;
use craton_model::state::State;
use craton_syntax::{Diagnostic, Diagnostics};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::PlanOptions;
use crate::graph::Graph;
use crate::walk::Walk;
use occupied::Occupied;
use pattern::{Index, Pattern};
use statement::{Statement, in_order, under};

#[derive(Default)]
pub struct Moves {
    statements: Vec<Statement>,
    /// By present address: where the last run left the instance.
    origins: FxHashMap<AbsInstance, AbsInstance>,
}

impl Moves {
    pub fn apply(graph: &Graph<'_>, state: &mut State, options: &PlanOptions, diagnostics: &mut Diagnostics) -> Moves {
        let mut statements = Statement::written(graph.config);
        statements.extend(implied(graph, state, &statements, options, diagnostics));
        let mut moves = Moves::default();
        let statements = in_order(statements, diagnostics);
        let mut occupied = if statements.is_empty() { Occupied::default() } else { Occupied::new(state) };
        for statement in &statements {
            for base in occupied.instances_of(&statement.module) {
                moves.shift(state, &mut occupied, &base, statement, diagnostics);
            }
        }
        moves.statements = statements;
        diagnostics.extend(moves.left_out(options));
        moves
    }

    pub fn origin(&self, addr: &AbsInstance) -> Option<&AbsInstance> {
        if self.origins.is_empty() { None } else { self.origins.get(addr) }
    }

    fn shift(
        &mut self,
        state: &mut State,
        occupied: &mut Occupied,
        base: &ModuleInstance,
        statement: &Statement,
        diagnostics: &mut Diagnostics,
    ) {
        let (from, to, whole) = (under(base, &statement.from), under(base, &statement.to), statement.is_whole());
        let pairs: Vec<(AbsInstance, AbsInstance)> = match (&from, &to) {
            (Target::Module(from), Target::Module(to)) => module_moves(state, from, to, whole),
            (Target::Resource(from), Target::Resource(to)) => {
                let keys = state.resources.get(from).into_iter().flat_map(|stored| stored.instances.keys());
                keys.map(|key| (from.instance(key.clone()), to.instance(key.clone()))).collect()
            }
            _ => from.clone().into_instance().ok().zip(to.clone().into_instance().ok()).into_iter().collect(),
        };
        // Something at the destination blocks the move of the whole module instance, resource or instance.
        let is_taken = |new: &AbsInstance| match &to {
            Target::Module(_) => state.resources_from(&new.module).next().is_some_and(|it| it.0.module == new.module),
            Target::Resource(to) => whole && state.resources.contains_key(to),
            Target::Instance(_) => false,
        };
        let taken: Vec<_> = pairs.iter().map(|(_, new)| is_taken(new)).collect();
        for ((old, new), is_taken) in pairs.into_iter().zip(taken) {
            let Some(provider) = state.resources.get(&old.abs_resource()).map(|it| it.provider.clone()) else {
                continue;
            };
            if state.instance(&old).is_some() && (is_taken || state.instance(&new).is_some()) {
                let detail =
                    format!("{old} cannot move to {new}, as the state has objects there. It stays where it is.");
                diagnostics.push(Diagnostic::warning("Move is blocked", detail).at(statement.span));
            } else if let Some(instance) = state.take_instance(&old) {
                state.set_instance(&new, &provider, instance);
                occupied.add(&new.module);
                let origin = self.origins.remove(&old).unwrap_or(old);
                self.origins.insert(new, origin);
            }
        }
    }

    /// A move that the plan did not look at would be applied without being shown.
    fn left_out(&self, options: &PlanOptions) -> Option<Diagnostic> {
        let is_left_out = |addr: &&AbsInstance| {
            options.excludes.iter().any(|exclude| exclude.contains(addr))
                || (!options.targets.is_empty() && !options.targets.iter().any(|target| target.contains(addr)))
        };
        let ends = self.origins.iter().flat_map(|(new, old)| [new, old]);
        let missing: BTreeSet<AbsResource> = ends.filter(is_left_out).map(AbsInstance::abs_resource).collect();
        let list: String = missing.iter().map(|addr| format!("\n  {addr}")).collect();
        let detail =
            format!("-target and -exclude must leave in both ends of each move, and these are left out:{list}");
        (!missing.is_empty()).then(|| Diagnostic::error("Plan leaves out a move", detail))
    }

    /// The move of an object that the walk did not reach is stored too, so the plan has to show it.
    pub fn list_unvisited(&self, providers: &dyn ProviderFactory, state: &State, list: &mut Vec<ResourceChange>) {
        let listed: FxHashSet<_> = list.iter().map(|change| change.addr.clone()).collect();
        let unvisited =
            self.origins.iter().filter(|(new, _)| !listed.contains(new) && new.resource.mode == Mode::Managed);
        list.extend(unvisited.filter_map(|(new, old)| {
            let (config, instance) = (&state.resources.get(&new.abs_resource())?.provider, state.instance(new)?);
            let schema = providers.resource(&config.source, &new.resource).ok()?;
            let value = instance.current.as_ref()?.decode(&schema).ok()?;
            Some(ResourceChange {
                addr: new.clone(),
                previous_addr: Some(old.clone()),
                deposed: None,
                provider: ProviderInstance { config: config.clone(), key: instance.provider_key.clone() },
                action: Action::NoOp,
                before: value.clone(),
                after: value,
                before_identity: None,
                after_identity: None,
                private: Vec::new(),
                importing: None,
                cause: Cause::default(),
            })
        }));
        list.sort_by(|a, b| a.addr.cmp(&b.addr));
    }

    /// What was moved away must not be declared any more. That is known once the blocks are expanded.
    pub fn check_sources_are_gone(&self, walk: &Walk<'_>) {
        let config = walk.context.config;
        for statement in self.statements.iter().filter(|statement| statement.span.is_some()) {
            for frame in config.find(&statement.module).into_iter().flat_map(|module| walk.frames(module)) {
                let from = under(&frame.addr, &statement.from);
                if is_declared(walk, &from, statement.is_whole()) {
                    let detail = format!("{from} is moved away, and the configuration still declares it.");
                    walk.report.add(Diagnostic::error("Moved object is still declared", detail).at(statement.span));
                }
            }
        }
    }
}

fn is_declared(walk: &Walk<'_>, addr: &Target, whole: bool) -> bool {
    let has_frame = |addr: &ModuleInstance| {
        walk.context.config.find(&addr.path()).is_some_and(|module| walk.frame(module, addr).is_some())
    };
    match addr {
        Target::Module(module) if whole => {
            walk.context.config.find(&module.path()).is_some_and(|module| walk.is_expanded(module))
                && module.parent().is_some_and(|parent| has_frame(&parent))
        }
        Target::Module(module) => has_frame(module),
        Target::Resource(it) if whole => walk.graph.find_resource(&it.config()).is_some() && has_frame(&it.module),
        _ => addr.clone().into_instance().is_ok_and(|addr| {
            walk.graph.find_resource(&addr.config()).is_some_and(|node| walk.member(node, &addr).is_some())
        }),
    }
}

/// Each instance in `from` or below it, and where it ends up. At each depth they are neighbours in the state.
fn module_moves(
    state: &State,
    from: &ModuleInstance,
    to: &ModuleInstance,
    whole: bool,
) -> Vec<(AbsInstance, AbsInstance)> {
    let deepest = state.resources.last_key_value().map_or(0, |(addr, _)| addr.module.steps().len());
    let firsts = std::iter::successors(Some(from.clone()), |outer| Some(outer.child("".into(), InstanceKey::None)));
    let mut pairs = Vec::new();
    for first in firsts.take_while(|first| first.steps().len() <= deepest) {
        let level =
            state.resources_from(&first).take_while(|(addr, _)| addr.module.steps().len() == first.steps().len());
        for (old, stored) in level {
            let Some(module) = rehomed(&old.module, from, to, whole) else { break };
            let new = AbsResource { module, resource: old.resource.clone() };
            pairs.extend(stored.instances.keys().map(|key| (old.instance(key.clone()), new.instance(key.clone()))));
        }
    }
    pairs
}

/// Where a module instance ends up if it is `from` or lies within. The instances of a whole call keep their keys.
fn rehomed(module: &ModuleInstance, from: &ModuleInstance, to: &ModuleInstance, whole: bool) -> Option<ModuleInstance> {
    let (last, outer) = from.steps().split_last()?;
    let (own, inner) = module.steps().strip_prefix(outer)?.split_first()?;
    if own.name != last.name || (!whole && own.key != last.key) {
        return None;
    }
    let mut steps = to.steps().to_vec();
    if whole {
        steps.last_mut()?.key = own.key.clone();
    }
    Some(steps.into_iter().chain(inner.iter().cloned()).collect())
}

/// A block that gains or loses `count` keeps its one object, unless a `moved` block has something to say about it.
fn implied(
    graph: &Graph<'_>,
    state: &State,
    written: &[Statement],
    options: &PlanOptions,
    diagnostics: &mut Diagnostics,
) -> Vec<Statement> {
    let rekeyed = |repetition: &Repetition, key: &InstanceKey| match (repetition, key) {
        (Repetition::Count(_), InstanceKey::None) => Some(InstanceKey::Int(0)),
        (Repetition::Single | Repetition::Enabled(_), InstanceKey::Int(0)) => Some(InstanceKey::None),
        _ => None,
    };
    let (config, mut pairs) = (graph.config, BTreeSet::new());
    for (addr, stored) in &state.resources {
        let mut module = Some(ModuleId::ROOT);
        for (depth, step) in addr.module.steps().iter().enumerate() {
            // As in OpenTofu, a module moves only if it has an object of its own. Those in its modules then go along.
            let is_own = depth + 1 == addr.module.steps().len();
            let call = module.filter(|_| is_own).and_then(|module| config.module(module).calls.get(&step.name));
            if let Some(key) = call.and_then(|call| rekeyed(&call.repetition, &step.key)) {
                let parent: ModuleInstance = addr.module.steps()[..depth].iter().cloned().collect();
                let at = |key| Target::Module(parent.child(step.name.clone(), key));
                pairs.insert((at(step.key.clone()), at(key)));
            }
            module = module.and_then(|module| config.child(module, &step.name));
        }
        let Some(block) = module.and_then(|module| config.module(module).resources.get(&addr.resource)) else {
            continue;
        };
        for key in stored.instances.keys().take(2) {
            let at = |key: InstanceKey| {
                if key.is_none() { Target::Resource(addr.clone()) } else { Target::Instance(addr.instance(key)) }
            };
            pairs.extend(rekeyed(&block.repetition, key).map(|new| (at(key.clone()), at(new))));
        }
    }
    if !pairs.is_empty() {
        let ends: Vec<_> = written.iter().map(Statement::ends).collect();
        let index = Index::new(&ends);
        let is_unnamed = |block: &Pattern| index.meeting(block).last().is_none_or(Vec::is_empty);
        pairs.retain(|(from, _)| is_unnamed(&Pattern::new(&ModulePath::root(), from, true)));
    }
    if let Some((from, to)) =
        pairs.iter().find(|(from, _)| options.dialect_is_guess && matches!(from, Target::Module(_)))
    {
        let detail = format!(
            "OpenTofu moves the objects of {from} to {to} and Terraform destroys them, and it is not clear which of them \
             this folder is for. Write a `moved` block, or set CRATON_DIALECT to opentofu or terraform."
        );
        diagnostics.push(Diagnostic::error("Dialect is unclear", detail));
    }
    pairs.retain(|(from, _)| !(config.dialect.is_terraform() && matches!(from, Target::Module(_))));
    pairs.into_iter().map(|(from, to)| Statement { module: Default::default(), from, to, span: None }).collect()
}

/// Gives the function from an address to the one at which its chain of `moved` blocks starts. No two blocks may end at
/// one address, so a new one has to end there.
pub fn first_address(config: &craton_config::Config) -> impl Fn(Target) -> Target + use<> {
    let statements = Statement::written(config);
    move |end| {
        let before = |end: &Target| {
            statements.iter().find_map(|statement| {
                let base: ModuleInstance =
                    end.module().steps().get(..statement.module.names().len())?.iter().cloned().collect();
                (base.path() == statement.module && under(&base, &statement.to) == *end)
                    .then(|| under(&base, &statement.from))
            })
        };
        std::iter::successors(Some(end.clone()), before).take(statements.len() + 1).last().unwrap_or(end)
    }
}
