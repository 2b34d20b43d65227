//! Evaluates expressions in the root module against a state or a plan. No object is read or changed.

use craton_config::ModuleId;
use craton_model::plan::Plan;
use craton_model::state::State;
use craton_syntax::{Diagnostics, Expr};
use craton_value::Value;

use crate::graph::{Graph, Kind, NodeId, ResourceDecl};
use crate::report::{Outcome, tidy};
use crate::walk::{Expansion, Frame, Instances, Phase, Setup, Slot, Walk};
use crate::{Context, Engine, Inputs};

/// Where the values of resources come from.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// A resource has the instances that are stored, and is unknown if there are none.
    State(&'a State),
    Plan(&'a Plan),
}

pub struct Inspector<'e> {
    walk: Walk<'e>,
}

impl<'a> Engine<'a> {
    /// Like [`Engine::new`], but gives up only on a cycle. An engine with errors is good only for looking at.
    pub fn tolerant(context: Context<'a>, diagnostics: &mut Diagnostics) -> Option<Engine<'a>> {
        Graph::new(context, diagnostics).map(|graph| Engine::on(context, graph))
    }
}

impl<'e> Inspector<'e> {
    /// Evaluates the configuration. Whatever has an error is reported and reads as unknown, and so, with no error,
    /// does a required variable that has no value.
    pub fn new(engine: &'e Engine<'e>, subject: Subject<'e>, inputs: &'e Inputs) -> (Inspector<'e>, Diagnostics) {
        let (state, timestamp) = match subject {
            Subject::State(state) => (state, None),
            Subject::Plan(plan) => (&plan.prior_state, Some(&*plan.timestamp)),
        };
        let walk = Walk::new(
            engine,
            Setup { phase: Phase::Inspect, inputs, state, timestamp, lenient: true, keeps_leftovers: false },
        );
        let inspector = Inspector { walk };
        for node in engine.graph.dag(0, &[]).order() {
            let _ = inspector.visit(node, subject);
        }
        let diagnostics = tidy(inspector.walk.diagnostics());
        (inspector, diagnostics)
    }

    /// `None` after an error.
    pub fn evaluate(&self, expr: &Expr, diagnostics: &mut Diagnostics) -> Option<Value> {
        let walk = &self.walk;
        let root = walk.frames(ModuleId::ROOT).first()?;
        let checked = walk.report.capture(|found| walk.graph.outline(ModuleId::ROOT).check_references(expr, found));
        let value = checked.and_then(|()| walk.scope(root).evaluate(expr));
        diagnostics.extend(tidy(walk.report.take()));
        value.ok()
    }

    fn visit(&self, node: NodeId, subject: Subject<'_>) -> Outcome {
        let (walk, graph) = (&self.walk, self.walk.graph);
        let (decl, in_root) = (graph.decl(node), graph.module(node) == ModuleId::ROOT);
        match (&decl.kind, subject) {
            (Kind::Resource(decl), Subject::State(state)) => {
                walk.frames_of(node).iter().for_each(|frame| self.stored(node, decl, frame, state));
                Ok(())
            }
            _ if decl.broken => Ok(()),
            (Kind::Resource(decl), Subject::Plan(plan)) => self.planned(node, decl, plan),
            // No expression can refer to these.
            (Kind::Check(_), _) => Ok(()),
            (Kind::Output(_), _) if in_root => Ok(()),
            (Kind::Variable(variable), _) if in_root => {
                let given = walk.setup.inputs.get(&variable.name).map(|given| given.value.clone());
                let outcome = if given.is_some() || variable.default.is_some() { walk.evaluate(node) } else { Ok(()) };
                // A value that fails its validation is what one would want to look at.
                let unknown = |_| Value::unknown(variable.ty.without_optional()).with_marks(variable.marks());
                let value = variable.finish(given, None).unwrap_or_else(unknown);
                walk.frames_of(node).iter().for_each(|root| _ = root.set(graph.slot(node), Slot::Value(value.clone())));
                outcome
            }
            _ => walk.evaluate(node),
        }
    }

    fn stored(&self, node: NodeId, decl: &ResourceDecl<'_>, frame: &Frame, state: &State) {
        let addr = craton_model::addr::AbsResource { module: frame.addr.clone(), resource: decl.block.addr.clone() };
        if let Some(stored) = state.resources.get(&addr) {
            let expansion = Expansion::covering(&decl.block.repetition, stored.instances.keys());
            frame.set(self.walk.graph.slot(node), Slot::Resource(Instances::new(expansion).into()));
        }
    }

    fn planned(&self, node: NodeId, decl: &ResourceDecl<'_>, plan: &Plan) -> Outcome {
        self.walk.expand_resource(node, decl)?;
        self.walk.members(node).for_each(|member| member.take_planned(plan));
        Ok(())
    }
}
