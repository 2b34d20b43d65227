//! What every walk of the graph shares: the instances of modules, the values found so far, and the providers.
//!
//! A node writes its result into a slot of each frame of its module, once. Those who read a slot come after its node,
//! so evaluation never waits. A slot that was never written, because its node was left out, reads as unknown.

mod checks;
mod ephemeral;
mod expansion;
mod frame;
mod functions;
mod named;
mod providers;
mod resources;
mod scope;

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;

use craton_config::ModuleId;
use craton_functions::{Library, Settings};
use craton_model::addr::{AbsInstance, ProviderSource};
use craton_model::state::State;
use craton_model::timeline::Activity;
use craton_syntax::{Diagnostic, Diagnostics};

pub use checks::Checks;
pub use expansion::{Each, Expansion, MAX_INSTANCES, argument as repetition_argument};
pub use frame::{Frame, Instances, Slot};
pub use resources::Member;
pub use scope::Scope;

use crate::dag::Dag;
use crate::graph::{Graph, Kind, NodeId};
use crate::report::{Outcome, Report};
use crate::schedule::{Jobs, Schedule};
use crate::throttle::Throttles;
use crate::{Context, Engine, Inputs};

/// For the errors that `-converge` would have avoided.
pub const CONVERGE_HINT: &str = "With -converge, Craton applies what it depends on first, and then plans again.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Every variable is unknown, and every module has one instance that stands for all.
    Validate,
    Plan,
    Apply,
    /// Values are only looked at, so functions such as `timestamp` give a result at once.
    Inspect,
}

/// The nodes to run, which may be more than those of the static graph. [`Schedule`] describes the fields.
pub struct Course<'a> {
    pub dag: &'a Dag,
    pub may_block: &'a (dyn Fn(usize) -> bool + Sync),
    pub start: &'a (dyn Fn(usize) -> Jobs<'a> + Sync),
    pub turn: &'a (dyn Fn(usize) -> usize + Sync),
    /// The instance that a further node is for. Those are numbered from zero here.
    pub subject: &'a (dyn Fn(usize) -> Option<AbsInstance> + Sync),
    /// The provider that a further node calls.
    pub provider: &'a (dyn Fn(usize) -> Option<&'a ProviderSource> + Sync),
}

impl<'a> Course<'a> {
    pub fn new(
        dag: &'a Dag,
        may_block: &'a (dyn Fn(usize) -> bool + Sync),
        start: &'a (dyn Fn(usize) -> Jobs<'a> + Sync),
    ) -> Self {
        Course { dag, may_block, start, turn: &|_| 0, subject: &|_| None, provider: &|_| None }
    }
}

pub struct Setup<'e> {
    pub phase: Phase,
    pub inputs: &'e Inputs,
    /// Gives the values of the instances that the walk does not touch.
    pub state: &'e State,
    pub timestamp: Option<&'e str>,
    /// Failed conditions of resources and outputs are warnings, as the walk only looks.
    pub lenient: bool,
    /// Nothing is destroyed, so references still see the instances that the configuration has dropped.
    pub keeps_leftovers: bool,
}

pub struct Walk<'e> {
    pub context: Context<'e>,
    pub graph: &'e Graph<'e>,
    pub setup: Setup<'e>,
    pub report: Report,
    pub checks: Checks,
    /// By module.
    frames: Vec<OnceLock<Vec<Frame>>>,
    instances: AtomicUsize,
    library: Library,
    providers: providers::Providers<'e>,
    functions: functions::ProviderFunctions,
    leases: ephemeral::Leases,
    throttles: &'e Throttles<'e>,
}

impl<'e> Walk<'e> {
    pub fn new(engine: &'e Engine<'e>, setup: Setup<'e>) -> Walk<'e> {
        let (context, graph) = (engine.context, &engine.graph);
        let library = Library::new(Settings {
            terraform_dialect: context.config.dialect.is_terraform(),
            base_dir: ".".into(),
            plan_timestamp: setup.timestamp.map(str::to_owned),
            pure_only: !matches!(setup.phase, Phase::Apply | Phase::Inspect),
        });
        let root = OnceLock::from(vec![Frame::detached(graph, ModuleId::ROOT, Default::default())]);
        Walk {
            context,
            graph,
            setup,
            report: Report::default(),
            checks: Checks::default(),
            frames: std::iter::once(root).chain(context.config.iter().skip(1).map(|_| OnceLock::new())).collect(),
            instances: AtomicUsize::new(0),
            library,
            providers: providers::Providers::new(&engine.pool),
            functions: functions::ProviderFunctions::default(),
            leases: ephemeral::Leases::default(),
            throttles: &engine.throttles,
        }
    }

    /// The instances of a module. There are none until its call has been expanded.
    pub fn frames(&self, module: ModuleId) -> &[Frame] {
        self.frames[module.index()].get().map_or(&[], Vec::as_slice)
    }

    pub fn is_expanded(&self, module: ModuleId) -> bool {
        self.frames[module.index()].get().is_some()
    }

    pub fn frames_of(&self, node: NodeId) -> &[Frame] {
        self.frames(self.graph.module(node))
    }

    /// Runs the nodes, and keeps ephemeral resources open for as long as that takes.
    pub fn run<'a>(
        &'a self,
        dag: &'a Dag,
        may_block: &'a (dyn Fn(usize) -> bool + Sync),
        start: &'a (dyn Fn(usize) -> Jobs<'a> + Sync),
    ) {
        self.follow(Course::new(dag, may_block, start));
    }

    pub fn follow<'a>(&'a self, Course { dag, may_block, start, subject, turn, provider }: Course<'a>) {
        let Context { interrupt, timeline, .. } = self.context;
        let source = |node: usize| match node.checked_sub(self.graph.len()) {
            Some(step) => provider(step),
            None => self.graph.provider_of(node).map(|resolved| &resolved.config.source),
        };
        let mut sources = Vec::new();
        for source in (0..dag.len()).filter_map(source) {
            sources.extend((!sources.contains(&source)).then_some(source));
        }
        let throttles: Vec<_> = sources.iter().map(|source| self.throttles.of(source)).collect();
        let widths = &throttles.iter().map(|throttle| throttle.width()).collect::<Vec<_>>();
        let lane = &|node| source(node).and_then(|own| sources.iter().position(|source| *source == own));
        let activity = &|node: usize| match node.checked_sub(self.graph.len()) {
            Some(step) => subject(step).map(Activity::Instance),
            None => Some(Activity::Declaration(self.graph.name(node))),
        };
        let start = &|node| start(node);
        let schedule = Schedule {
            dag,
            parallelism: self.throttles.total(),
            widths,
            lane,
            interrupt,
            timeline,
            may_block,
            turn,
            start,
            activity,
        };
        self.keeping_leases(|| schedule.run());
    }

    /// Evaluates a node that is not a resource.
    pub fn evaluate(&self, node: NodeId) -> Outcome {
        match self.graph.decl(node).kind {
            Kind::Variable(variable) => self.variable(node, variable),
            Kind::Local(local) => self.local(node, local),
            Kind::Output(output) => self.output(node, output),
            Kind::Expand(call) => self.expand_call(node, call),
            Kind::Check(check) => self.check(node, check),
            // A provider is configured by its first user, and the value of a whole module is built by its first reader.
            Kind::Provider(_) | Kind::Close(_) | Kind::Resource(_) | Kind::Triggers(_) => Ok(()),
        }
    }

    pub fn diagnostics(&self) -> Diagnostics {
        let mut diagnostics = self.report.take();
        if self.context.interrupt.is_set() {
            diagnostics.push(Diagnostic::error("Interrupted", "The run was stopped before it had finished."));
        }
        diagnostics
    }
}
