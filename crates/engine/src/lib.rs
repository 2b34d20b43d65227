//! Validates, plans and applies a configuration.
//!
//! The engine has no async runtime, opens no connection and prints nothing: providers, provisioners, the journal and
//! progress are all behind the traits of [`craton_model`].

mod apply;
mod builtin;
mod dag;
mod diagram;
mod graph;
mod inspect;
mod interrupt;
mod object;
mod plan;
mod pool;
mod report;
mod review;
mod schedule;
mod throttle;
mod validate;
mod walk;
mod why;

use std::collections::BTreeMap;
use std::path::Path;

use craton_config::Config;
use craton_model::Name;
use craton_model::addr::{AbsInstance, Pattern, ProviderSource, Selector, Target};
use craton_model::event::Observer;
use craton_model::explanation::Explanation;
use craton_model::plan::{Plan, PlanMode, WaveSizes};
use craton_model::provider::ProviderFactory;
use craton_model::provisioner::Provisioners;
use craton_model::state::State;
use craton_model::store::Journal;
use craton_model::timeline::Timeline;
use craton_syntax::{Diagnostics, Span};
use craton_value::Value;

pub use apply::{Gate, Trial};
pub use builtin::{RemoteStates, WithBuiltin};
pub use diagram::{Declaration, Role};
pub use inspect::{Inspector, Subject};
pub use interrupt::Interrupt;
pub use plan::{Discovered, discover, import};
pub use walk::MAX_INSTANCES;

use graph::Graph;
use pool::Pool;
use throttle::Throttles;

/// Everything outside the engine that a run touches.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub config: &'a Config,
    pub providers: &'a dyn ProviderFactory,
    pub provisioners: &'a dyn Provisioners,
    pub observer: &'a dyn Observer,
    pub interrupt: &'a Interrupt,
    pub timeline: &'a Timeline,
    /// How many calls to providers may be in progress at once.
    pub parallelism: usize,
    /// The providers that have a limit of their own, which may be above that one.
    pub provider_parallelism: &'a [(ProviderSource, usize)],
    pub workspace: &'a str,
    /// What `path.cwd` gives.
    pub cwd: &'a Path,
}

/// The value of a root variable as it was given, and where, if that was in a file.
#[derive(Clone, Debug)]
pub struct Input {
    pub value: Value,
    pub span: Option<Span>,
}

/// A variable that is not here takes its default.
pub type Inputs = BTreeMap<Name, Input>;

#[derive(Clone, Debug, Default)]
pub struct PlanOptions {
    pub mode: PlanMode,
    pub variables: Inputs,
    pub targets: Vec<Selector>,
    pub excludes: Vec<Selector>,
    pub replace: Vec<AbsInstance>,
    pub replace_matching: Vec<Pattern>,
    /// What gets a replacement in place of an update, and creates first.
    pub immutable: Vec<Selector>,
    pub rollout: Option<WaveSizes>,
    /// Defers what cannot be planned yet, rather than fail.
    pub converge: bool,
    /// The plan is only to be looked into, so `prevent_destroy` does not cut it short.
    pub is_hypothetical: bool,
    /// An earlier round may have destroyed all that a pattern matched.
    pub is_later_round: bool,
    /// Actions to run, instead of any change.
    pub invoke: Vec<Target>,
    pub skip_refresh: bool,
    /// Refreshes only what changes, and what that depends on.
    pub minimal_refresh: bool,
    /// RFC 3339, in UTC.
    pub timestamp: String,
    /// Nothing says for certain which dialect is meant, so the plan fails where that decides what is destroyed.
    pub dialect_is_guess: bool,
    /// Works out `relevant_attributes` even if there is no drift for them to explain.
    pub will_be_exported: bool,
}

impl PlanOptions {
    /// What `-replace` was given.
    pub fn replace_texts(&self) -> Vec<String> {
        let patterns = self.replace_matching.iter().map(|pattern| pattern.as_str().to_owned());
        self.replace.iter().map(ToString::to_string).chain(patterns).collect()
    }
}

/// A configuration whose references are resolved and free of cycles.
pub struct Engine<'a> {
    context: Context<'a>,
    graph: Graph<'a>,
    pool: Pool<'a>,
    throttles: Throttles<'a>,
}

impl<'a> Engine<'a> {
    /// `None` if the configuration has an error, in which case all that can be found without a plan are reported.
    pub fn new(context: Context<'a>, diagnostics: &mut Diagnostics) -> Option<Engine<'a>> {
        let mut found = Diagnostics::new();
        pool::prepare(context);
        let graph = context.timeline.stage("build the graph", || Graph::new(context, &mut found));
        let engine = graph.map(|graph| Engine::on(context, graph));
        let broken = found.has_errors();
        if broken {
            found.extend(engine.iter().flat_map(Engine::validate));
        }
        diagnostics.extend(report::tidy(found));
        engine.filter(|_| !broken)
    }

    fn on(context: Context<'a>, graph: Graph<'a>) -> Engine<'a> {
        Engine { context, graph, pool: Pool::new(context), throttles: Throttles::new(context) }
    }

    /// Checks what holds whatever the variables and the state are. No provider is configured.
    pub fn validate(&self) -> Diagnostics {
        report::tidy(self.context.timeline.stage("validate", || validate::run(self)))
    }

    /// Validates, then plans. After an error the plan is marked as errored, and holds what was found until then.
    pub fn plan(&self, state: &State, options: &PlanOptions) -> (Plan, Diagnostics) {
        let (plan, diagnostics) = plan::run(self, state, options);
        (plan, self.conclude(diagnostics))
    }

    /// Gives the state as it is afterwards, which must be stored even if there are errors.
    pub fn apply(&self, plan: &Plan, ephemeral_variables: &Inputs, journal: &dyn Journal) -> (State, Diagnostics) {
        self.apply_through(&|_: &Trial<'_>| Ok(()), plan, ephemeral_variables, journal)
    }

    /// Like [`Engine::apply`]. Each wave of a rollout has to pass the gate as well as its postconditions.
    pub fn apply_through(
        &self,
        gate: &Gate<'_>,
        plan: &Plan,
        ephemeral_variables: &Inputs,
        journal: &dyn Journal,
    ) -> (State, Diagnostics) {
        let (state, diagnostics) =
            self.context.timeline.stage("apply", || apply::run(self, plan, ephemeral_variables, journal, gate));
        (state, self.conclude(diagnostics))
    }

    /// Traces what the plan does to the selected instances. `given` only tells where variables were set.
    pub fn explain(&self, plan: &Plan, selector: &Selector, given: &Inputs) -> Explanation {
        let explanation = why::explain(self, plan, selector, given);
        self.pool.end_all();
        explanation
    }

    fn conclude(&self, mut diagnostics: Diagnostics) -> Diagnostics {
        self.pool.end_all();
        diagnostics.extend(self.throttles.warnings());
        report::tidy(diagnostics)
    }
}

/// The root variables that a plan holds.
fn saved_inputs(plan: &Plan) -> Inputs {
    plan.variables.iter().map(|(name, value)| (name.clone(), Input { value: value.clone(), span: None })).collect()
}
