//! The graph of an apply, as plain data: the static nodes, and after them a step for each thing to do.
//!
//! A resource's static node only expands it. Its steps follow, and then a join for which those who refer to it wait.

use std::hash::{BuildHasher, RandomState};

use craton_model::addr::{AbsInstance, DeposedKey, InstanceKey, Mode, ProviderSource};
use craton_model::plan::{Action, Plan, PlanMode, ResourceChange};
use craton_model::state::Dependencies;
use craton_syntax::{Diagnostic, Diagnostics};
use rustc_hash::{FxHashMap, FxHashSet};

use super::order::{Mover, Order, Role};
use crate::dag::Dag;
use crate::graph::{Graph, NodeId, Upstream};
use crate::plan::{deferred_nodes, goes_last};

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Join,
    /// In a wave of a rollout, this stands between all else and the destroys that go last.
    Gate,
    /// Creates, updates or reads, or only tests the conditions of an instance that does not change.
    Write {
        change: usize,
        node: NodeId,
    },
    /// Destroys or forgets the current object, or a deposed one.
    Destroy {
        change: usize,
        object: Option<DeposedKey>,
    },
    Invoke {
        invocation: usize,
        node: NodeId,
    },
}

impl Step {
    pub fn subject<'p>(&self, plan: &'p Plan) -> Option<&'p AbsInstance> {
        match *self {
            Step::Join | Step::Gate => None,
            Step::Write { change, .. } | Step::Destroy { change, .. } => Some(&plan.changes[change].addr),
            Step::Invoke { invocation, .. } => Some(&plan.invocations[invocation].addr),
        }
    }

    pub fn provider<'p>(&self, plan: &'p Plan) -> Option<&'p ProviderSource> {
        match *self {
            Step::Join | Step::Gate => None,
            Step::Write { change, .. } | Step::Destroy { change, .. } => {
                Some(&plan.changes[change].provider.config.source)
            }
            Step::Invoke { invocation, .. } => Some(&plan.invocations[invocation].provider.config.source),
        }
    }
}

pub struct Steps {
    /// In the graph, these come after the static nodes.
    pub list: Vec<Step>,
    pub dag: Dag,
    /// The static nodes on which steps stand directly.
    pub footing: Vec<NodeId>,
    /// The instances that are stored as create-before-destroy.
    pub creating_first: FxHashSet<AbsInstance>,
}

/// The key under which a create-before-destroy replacement sets the old object aside.
pub fn deposed_key(plan: &Plan, addr: &AbsInstance) -> DeposedKey {
    static SEED: std::sync::LazyLock<RandomState> = std::sync::LazyLock::new(RandomState::new);
    let key = |attempt: u32| DeposedKey(format!("{:08x}", SEED.hash_one((addr, attempt)) as u32).into());
    (0..).map(key).find(|key| plan.prior_state.object(addr, Some(key)).is_none()).unwrap_or_else(|| key(0))
}

struct Builder<'a> {
    graph: &'a Graph<'a>,
    plan: &'a Plan,
    /// By node.
    deferred: Vec<bool>,
    list: Vec<Step>,
    order: Order,
    footing: Vec<NodeId>,
    /// By node: the write steps of a resource, with their instances.
    writes: FxHashMap<NodeId, Vec<(usize, &'a AbsInstance)>>,
    /// Those that change or read an object: each one's step, change and role, and the dependencies that it has stored.
    movers: Vec<(usize, &'a ResourceChange, Role, Result<Dependencies, NodeId>)>,
}

impl Steps {
    pub fn new(graph: &Graph<'_>, plan: &Plan) -> Result<Steps, Diagnostics> {
        let order = Order { len: graph.len(), ..Order::default() };
        let (list, footing, writes, movers) = Default::default();
        let mut builder =
            Builder { graph, plan, deferred: deferred_nodes(graph, plan), list, order, footing, writes, movers };
        (0..plan.changes.len()).try_for_each(|change| builder.change(change))?;
        builder.references();
        let creating_first = builder.creating_first();
        builder.invocations();
        builder.gate();
        builder.destroy_order();
        let Builder { mut list, order, footing, .. } = builder;
        list.resize(order.len - graph.len(), Step::Join);
        let is_full_destroy = plan.mode == PlanMode::Destroy && plan.targets.is_empty() && plan.excludes.is_empty();
        let dag = order.into_dag(!is_full_destroy);
        if dag.order().len() < dag.len() {
            return Err(dag.cycles().iter().map(|cycle| cycle_error(graph, plan, &list, cycle)).collect());
        }
        Ok(Steps { list, dag, footing, creating_first })
    }
}

impl<'a> Builder<'a> {
    fn add(&mut self, step: Step, after: Option<NodeId>) -> usize {
        let index = self.order.add();
        self.list.push(step);
        self.footing.extend(after);
        self.order.edges.extend(after.map(|node| (node, index)));
        index
    }

    fn change(&mut self, position: usize) -> Result<(), Diagnostic> {
        let (graph, plan) = (self.graph, self.plan);
        let change = &plan.changes[position];
        let (addr, action) = (&change.addr, change.action);
        let stored = plan.prior_state.object(addr, change.deposed.as_ref());
        let is_held = action == Action::CreateThenDelete && plan.staging.held.binary_search(addr).is_ok();
        if matches!(action, Action::Delete | Action::Forget) || (action.is_replace() && !is_held) {
            let last = action == Action::CreateThenDelete;
            let object = if last { Some(deposed_key(plan, addr)) } else { change.deposed.clone() };
            let is_last = goes_last(&plan.prior_state, change);
            let calls_provider = action != Action::Forget && addr.resource.mode == Mode::Managed;
            let provider = graph.find_provider(&change.provider.config).filter(|_| calls_provider);
            let index = self.add(Step::Destroy { change: position, object }, provider);
            if let Some(stored) = stored.filter(|_| action != Action::Forget) {
                let role = if is_last { Role::DestroyLast } else { Role::Destroy };
                self.movers.push((index, change, role, Ok(stored.dependencies.clone())));
            }
        }
        if matches!(action, Action::Delete | Action::Forget | Action::Open) || change.deposed.is_some() {
            return Ok(());
        }
        let missing =
            || Diagnostic::error("Plan does not fit the configuration", format!("There is no block for {addr}."));
        let node = match graph.find_resource(&addr.config()) {
            // It only moves, and its provider is deferred.
            None if action == Action::NoOp && !plan.staging.deferred.is_empty() => return Ok(()),
            node => node.ok_or_else(missing)?,
        };
        let is_tested = !self.deferred[node] && graph.resource(node).is_some_and(|decl| decl.has_conditions());
        if action != Action::NoOp || is_tested {
            let index = self.add(Step::Write { change: position, node }, Some(node));
            self.writes.entry(node).or_default().push((index, addr));
            if action != Action::NoOp && !graph.decl(node).is_in_check() {
                self.movers.push((index, change, Role::Write, stored.map(|it| it.dependencies.clone()).ok_or(node)));
            }
        }
        Ok(())
    }

    /// The edges of the static graph, each from where what it names is complete.
    fn references(&mut self) {
        let graph = self.graph;
        let (mut done, mut by_key) = (FxHashMap::default(), FxHashMap::<(NodeId, &InstanceKey), Vec<usize>>::default());
        let (mut ordinary, mut in_checks) = (Vec::new(), Vec::new());
        for (node, writes) in self.writes.clone() {
            let join = self.add(Step::Join, None);
            done.insert(node, join);
            for (step, addr) in writes {
                self.order.edges.push((step, join));
                by_key.entry((node, &addr.key)).or_default().push(step);
            }
            if graph.decl(node).is_in_check() { in_checks.push(node) } else { ordinary.push(join) }
        }
        for node in 0..graph.len() {
            for edge in graph.edges(node) {
                match by_key.get(&(edge.to, &edge.key)).filter(|_| !edge.key.is_none()) {
                    Some(steps) => self.order.edges.extend(steps.iter().map(|&step| (step, node))),
                    None => self.order.edges.push((done.get(&edge.to).copied().unwrap_or(edge.to), node)),
                }
            }
        }
        // A check looks at the outcome, so its data source is read last.
        if !in_checks.is_empty() {
            let end = self.add(Step::Join, None);
            let changes = self.movers.iter().map(|&(step, ..)| step).chain(ordinary);
            self.order.edges.extend(changes.map(|step| (step, end)).chain(in_checks.iter().map(|&node| (end, node))));
        }
    }

    /// It spreads against the references. Unlike in a plan, a resource that has no step passes nothing on, and a
    /// reference with a literal key reaches only that instance.
    fn creating_first(&self) -> FxHashSet<AbsInstance> {
        let writes =
            || self.writes.iter().flat_map(|(&node, writes)| writes.iter().map(move |&(step, it)| (node, step, it)));
        // The order that a rollout gives is not stored: it would make cycles in later plans.
        let upstream = (!self.plan.staging.waves.is_empty()).then(|| Upstream::as_configured(self.graph));
        let is_configured = |node| upstream.as_ref().is_none_or(|upstream| upstream.creates_first(node).is_some());
        let is_origin = |node, step: usize| {
            let replaces =
                |change: usize| self.plan.changes[change].action == Action::CreateThenDelete && is_configured(node);
            self.graph.asks_to_create_first(node)
                || matches!(self.list[step - self.graph.len()], Step::Write { change, .. } if replaces(change))
        };
        let mut stack: Vec<_> = writes().filter(|&(node, step, _)| is_origin(node, step)).map(|it| it.1).collect();
        if stack.is_empty() {
            return FxHashSet::default();
        }
        let backwards = Dag::new(self.order.len, self.order.edges.iter().map(|&(earlier, later)| (later, earlier)));
        let mut reached = vec![false; self.order.len];
        while let Some(node) = stack.pop() {
            if !std::mem::replace(&mut reached[node], true) {
                stack.extend(backwards.successors(node));
            }
        }
        writes().filter(|&(_, step, _)| reached[step]).map(|(.., addr)| addr.clone()).collect()
    }

    /// Those of one instance run one after another, in the order in which the plan lists them.
    fn invocations(&mut self) {
        let writes: FxHashMap<_, _> = self.writes.values().flatten().map(|&(step, addr)| (addr, step)).collect();
        let mut previous = None;
        for (position, invocation) in self.plan.invocations.iter().enumerate() {
            let Some(node) = self.graph.find_resource(&invocation.addr.config()) else { continue };
            let step = self.add(Step::Invoke { invocation: position, node }, Some(node));
            let Some(trigger) = &invocation.trigger else { continue };
            if let Some(&write) = writes.get(&trigger.resource) {
                self.order.edges.push(if trigger.event.is_before() { (step, write) } else { (write, step) });
            }
            if let Some(resource) = self.graph.find_resource(&trigger.resource.config()) {
                self.order.edges.push((resource, step));
            }
            if let Some((before, _)) =
                previous.replace((step, &trigger.resource)).filter(|it| *it.1 == trigger.resource)
            {
                self.order.edges.push((before, step));
            }
        }
    }

    fn gate(&mut self) {
        if self.plan.staging.waves.is_empty() {
            return;
        }
        let last: FxHashSet<_> = self.movers.iter().filter(|it| it.2 == Role::DestroyLast).map(|it| it.0).collect();
        let (graph, gate) = (self.graph, self.add(Step::Gate, None));
        for (index, step) in (graph.len()..).zip(&self.list) {
            match step {
                Step::Join | Step::Gate => {}
                Step::Write { node, .. } if graph.decl(*node).is_in_check() => {}
                _ => self.order.edges.push(if last.contains(&index) { (gate, index) } else { (index, gate) }),
            }
        }
    }

    fn destroy_order(&mut self) {
        if self.movers.iter().all(|&(_, _, role, _)| role == Role::Write) {
            return;
        }
        // An object that does not exist yet goes by the dependencies of its block.
        let upstream = std::cell::LazyCell::new(|| Upstream::for_apply(self.graph, self.plan));
        let lists =
            self.movers.iter().map(|(.., listed)| listed.clone().unwrap_or_else(|it| upstream.dependencies(it)));
        let lists: Vec<Dependencies> = lists.collect();
        let movers = self.movers.iter().zip(&lists).map(|(&(index, change, role, _), dependencies)| Mover {
            index,
            addr: &change.addr,
            provider: &change.provider.config,
            role,
            dependencies,
        });
        self.order.constrain(&movers.collect::<Vec<_>>());
    }
}

fn cycle_error(graph: &Graph<'_>, plan: &Plan, steps: &[Step], cycle: &[usize]) -> Diagnostic {
    let describe = |&index: &usize| match index.checked_sub(graph.len()).map(|step| &steps[step]) {
        None => Some(format!("\n  evaluate {}", graph.name(index))),
        Some(Step::Join) => None,
        Some(Step::Gate) => Some("\n  pass the wave".into()),
        Some(Step::Write { change, .. }) => Some(format!("\n  create or update {}", plan.changes[*change].addr)),
        Some(Step::Destroy { change, .. }) => Some(format!("\n  destroy {}", plan.changes[*change].addr)),
        Some(Step::Invoke { invocation, .. }) => Some(format!("\n  invoke {}", plan.invocations[*invocation].addr)),
    };
    let lines: String = cycle.iter().filter_map(describe).collect();
    let is_deposed = |&index: &usize| {
        let step = index.checked_sub(graph.len()).map(|step| &steps[step]);
        matches!(step, Some(Step::Destroy { change, .. }) if plan.changes[*change].deposed.is_some())
    };
    let remedy = match cycle.iter().any(is_deposed) {
        true => "if a rollout has stopped, run it again with its flags, or first apply the earlier configuration",
        false => "applying the change in two parts usually resolves it",
    };
    let detail = format!(
        "Each of these must come before the next, and the last before the first. The order of destroying comes from \
         the dependencies in the state; {remedy}.{lines}"
    );
    Diagnostic::error("Cycle", detail)
}
