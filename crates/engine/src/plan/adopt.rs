//! Imports objects whose blocks are not written yet, so what is wrong in the body of a managed resource is let pass.

use std::sync::Arc;

use craton_config::ModuleId;
use craton_model::addr::{AbsInstance, AbsResource, Mode, Target};
use craton_model::plan::{Importing, Plan, PlanMode};
use craton_model::schema::Schema;
use craton_model::state::{Output, State};
use craton_syntax::{Diagnostic, Diagnostics};
use craton_value::{Type, Value};
use parking_lot::Mutex;

use super::moves::Moves;
use super::passes::Pass;
use super::planner::Planner;
use super::{setup, store_output};
use crate::graph::{Graph, Kind, NodeId, Selection};
use crate::object::Standing;
use crate::report::{Outcome, for_all, tidy};
use crate::walk::{Member, Walk};
use crate::{Context, Engine, PlanOptions};

/// An object that an `import` block names, as it really is.
pub struct Discovered {
    pub addr: AbsInstance,
    pub importing: Importing,
    pub schema: Arc<Schema>,
    pub value: Value,
}

/// Gives the state with the object `id` at `addr`, and with data sources and outputs brought up to date.
pub fn import(
    context: Context<'_>,
    state: &State,
    options: PlanOptions,
    (addr, id): (&AbsInstance, &str),
    diagnostics: &mut Diagnostics,
) -> Option<State> {
    let engine = lenient_engine(context, diagnostics)?;
    let (graph, options) = (&engine.graph, PlanOptions { mode: PlanMode::RefreshOnly, ..options });
    let (selection, moves) = (Selection::new(graph, &[], &[]), Moves::default());
    let walk = Walk::new(&engine, setup(state, &options));
    let pass = Pass::default();
    let planner = Planner::new(&walk, &options, &pass, &selection, &moves);
    let adopt = |member: Member<'_>| {
        if member.addr == *addr {
            let site = member.site()?;
            let object = site.import(&Importing::Id(id.into()), &written(&member))?;
            planner.store(&site, site.encode(&object, Standing::default())?);
            member.set(object.value);
        } else if state.object(&member.addr, None).is_none() {
            member.set(Value::unknown(member.decl.schema.block.ty().clone()));
        }
        Outcome::Ok(())
    };
    let start = |node| match graph.resource(node) {
        _ if has_unknown_instances(&walk, node) || graph.decl(node).is_in_check() => Ok(Vec::new()),
        Some(decl) if decl.mode() == Mode::Managed => {
            walk.expand_resource(node, decl)?;
            for_all(walk.members(node), adopt).map(|()| Vec::new())
        }
        _ => planner.start(node),
    };
    walk.run(&graph.dag(0, &[]), &|node| graph.resource(node).is_some(), &start);
    diagnostics.extend(tidy(walk.diagnostics()));

    let mut plan = Plan { prior_state: state.clone(), ..Plan::default() };
    std::mem::take(&mut *planner.findings.lock()).enter(&mut plan);
    if !diagnostics.has_errors() && plan.prior_state.object(addr, None).is_none() {
        let detail = format!("The configuration declares no instance {addr}, or none that is known before an apply.");
        diagnostics.push(Diagnostic::error("Invalid import", detail));
    }
    store_outputs(&walk, &mut plan.prior_state);
    (!diagnostics.has_errors()).then_some(plan.prior_state)
}

/// Finds what the `import` blocks of these resources name. Only errors are reported, as a plan is to follow.
pub fn discover(
    context: Context<'_>,
    state: &State,
    options: &PlanOptions,
    resources: &[AbsResource],
    diagnostics: &mut Diagnostics,
) -> Option<Vec<Discovered>> {
    let engine = lenient_engine(context, diagnostics)?;
    let graph = &engine.graph;
    let targets: Vec<_> = resources.iter().cloned().map(|it| Target::Resource(it).into()).collect();
    let mut wanted = vec![false; graph.len()];
    resources.iter().filter_map(|it| graph.find_resource(&it.config())).for_each(|node| wanted[node] = true);
    let (selection, moves) = (Selection::new(graph, &targets, &[]), Moves::default());
    let walk = Walk::new(&engine, setup(state, options));
    let pass = Pass::default();
    let (planner, found) = (Planner::new(&walk, options, &pass, &selection, &moves), Mutex::new(Vec::new()));
    let start = |node| match graph.resource(node) {
        _ if !selection.included[node] => Ok(Vec::new()),
        Some(decl) if wanted[node] => {
            walk.expand_resource(node, decl)?;
            let mut imports = planner.imports(node)?;
            let one = |member: Member<'_>| {
                let Some(importing) = imports.remove(&member.addr) else { return Ok(()) };
                let value = member.site()?.import(&importing, &written(&member))?.value;
                member.set(value.clone());
                found.lock().push(Discovered { addr: member.addr, importing, schema: decl.schema.clone(), value });
                Ok(())
            };
            for_all(walk.members(node), one).map(|()| Vec::new())
        }
        _ => planner.start(node),
    };
    walk.run(&graph.dag(0, &[]), &|node| graph.resource(node).is_some(), &start);
    diagnostics.extend(tidy(walk.diagnostics()).into_iter().filter(Diagnostic::is_error));
    let mut found = std::mem::take(&mut *found.lock());
    found.sort_by(|a, b| a.addr.cmp(&b.addr));
    (!diagnostics.has_errors()).then_some(found)
}

fn lenient_engine<'a>(context: Context<'a>, diagnostics: &mut Diagnostics) -> Option<Engine<'a>> {
    let mut found = Diagnostics::new();
    let graph = Graph::new(context, &mut found);
    let blocks = context.config.nodes().iter().flat_map(|node| node.module.resources.values());
    let bodies: Vec<_> = blocks.filter(|it| it.addr.mode == Mode::Managed).map(|it| it.body.extent()).collect();
    let is_excused = |error: &Diagnostic| {
        let Some(span) = error.span.filter(|_| graph.is_some()) else { return false };
        bodies.iter().any(|body| body.file == span.file && body.start <= span.start && span.end <= body.end)
    };
    diagnostics.extend(tidy(found).into_iter().filter(|it| it.is_error() && !is_excused(it)));
    graph.filter(|_| !diagnostics.has_errors()).map(|graph| Engine::on(context, graph))
}

/// As much of the arguments as can be evaluated, which says what is sensitive.
fn written(member: &Member<'_>) -> Value {
    member.decl.body.evaluate(&member.decl.schema.block, &member.scope(), &mut Diagnostics::new())
}

/// Half of a configuration may be yet to import, and that must not keep the other half from being imported.
fn has_unknown_instances(walk: &Walk<'_>, node: NodeId) -> bool {
    let repetition = match &walk.graph.decl(node).kind {
        Kind::Resource(decl) => &decl.block.repetition,
        Kind::Expand(call) => &call.repetition,
        _ => return false,
    };
    let Some(expr) = repetition.expr() else { return false };
    walk.frames_of(node).iter().any(|frame| {
        let mut errors = Diagnostics::new();
        let value = craton_eval::evaluate(expr, &walk.scope(frame), &mut errors);
        !errors.has_errors() && (!value.is_known() || (matches!(value.ty(), Type::Set(_)) && !value.is_wholly_known()))
    })
}

/// What belongs to an object that does not exist yet is stored as null. What could not be worked out at all stays.
fn store_outputs(walk: &Walk<'_>, state: &mut State) {
    let outline = walk.graph.outline(ModuleId::ROOT);
    state.outputs.retain(|name, _| outline.module.outputs.contains_key(name));
    for (name, output) in &outline.module.outputs {
        let value = outline.outputs.get(&**name).and_then(|&slot| walk.frames(ModuleId::ROOT).first()?.value(slot));
        match value {
            Some(value) if value.is_wholly_known() => store_output(state, output, value),
            Some(value) if !value.ty().is_dynamic() || !state.outputs.contains_key(name) => {
                let value = value.unmark_deep().unknown_as_null();
                state.outputs.insert(name.clone(), Output { value, sensitive: output.sensitive, deprecated: None });
            }
            _ => {}
        }
    }
}
