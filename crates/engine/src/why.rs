//! Traces changes back to their first causes.
//!
//! A state holds old attributes, and neither old variables nor the old configuration. So a change in a resource is
//! known, and any other cause is inferred: an attribute's old value is carried back through each expression that
//! passes it on, and what still gives that value is ruled out. Where that leaves several causes, all are named.

mod attributes;
mod changes;
mod expressions;
mod ranking;
mod references;
mod steady;
mod values;

use std::cell::OnceCell;

use craton_model::Name;
use craton_model::addr::{AbsInstance, DeposedKey, Selector};
use craton_model::explanation::{Explained, Explanation, Fact, Kind, Place};
use craton_model::plan::{Action, Plan, PlanMode, ResourceChange};
use craton_syntax::{ExprId, Span};
use craton_value::{Path, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::{NodeId, Selection};
use crate::plan::deferred_nodes;
use crate::walk::{Frame, Phase, Setup, Walk};
use crate::{Engine, Inputs, saved_inputs};
use ranking::likeliest;

/// A place among the facts.
type FactId = usize;

struct Tracer<'a> {
    walk: &'a Walk<'a>,
    plan: &'a Plan,
    given: &'a Inputs,
    facts: Vec<Fact>,
    /// Facts about instances whose causes are still to be found. A chain of resources is then no recursion.
    open: Vec<(FactId, &'a ResourceChange, Option<attributes::Part>)>,
    changes: FxHashMap<(&'a AbsInstance, &'a Option<DeposedKey>), FactId>,
    /// By the text of the question.
    answers: FxHashMap<String, Vec<Lead>>,
    /// Of the expressions that are the same for every instance.
    values: FxHashMap<(*const Frame, ExprId), Option<Value>>,
    steady: OnceCell<FxHashSet<Name>>,
    /// By subject, the first causes that an old value has shown.
    proven: FxHashMap<String, FactId>,
    /// The plan's sensitive texts, each on a line.
    secrets: OnceCell<String>,
}

/// A fact that may be the cause.
#[derive(Clone, Copy, PartialEq)]
struct Lead {
    fact: FactId,
    weight: Weight,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    /// An unchanged object is made from it, or the old value had it too.
    Steady,
    /// The text of a called module, which is seldom what was edited.
    Borrowed,
    Written,
    /// It comes from outside the configuration.
    Given,
    /// It does not give the value that the state has.
    Proven,
    /// The plan shows that it differs.
    Certain,
}

/// Evaluates the configuration as a plan saw it, and calls no provider about any object. `visit` gets the resources of
/// each level, once all that they depend on have values. Those that it gives none get the plan's.
pub fn replay<'e>(
    engine: &'e Engine<'e>,
    plan: &'e Plan,
    inputs: &'e Inputs,
    visit: &mut dyn FnMut(&Walk<'_>, &[NodeId]),
) -> Walk<'e> {
    let (graph, state, timestamp) = (&engine.graph, &plan.prior_state, Some(&*plan.timestamp));
    let walk = Walk::new(
        engine,
        Setup { phase: Phase::Plan, inputs, state, timestamp, lenient: true, keeps_leftovers: false },
    );
    let included = Selection::new(graph, &plan.targets, &plan.excludes).included;
    let depths = graph.depths(|node| graph.resource(node).is_some());
    let mut order: Vec<_> = graph.order.iter().copied().filter(|&node| included[node]).collect();
    order.sort_by_key(|&node| depths[node]);
    for level in order.chunk_by(|&a, &b| depths[a] == depths[b]) {
        // Whatever fails reads as unknown, and the plan has said why.
        for &node in level {
            let _ = graph.resource(node).map_or_else(|| walk.evaluate(node), |decl| walk.expand_resource(node, decl));
        }
        visit(&walk, level);
        level.iter().flat_map(|&node| walk.members(node)).for_each(|member| member.take_planned(plan));
    }
    walk
}

pub fn explain(engine: &Engine<'_>, plan: &Plan, selector: &Selector, given: &Inputs) -> Explanation {
    let inputs = saved_inputs(plan);
    let walk = replay(engine, plan, &inputs, &mut |_, _| {});
    let mut tracer = Tracer::new(&walk, plan, given);
    let selected = plan.listed_changes().filter(|it| it.action != Action::Open && selector.contains(&it.addr));
    let mut roots: Vec<_> = selected.map(|it| (it.addr.to_string(), it.deposed.as_ref(), tracer.change(it))).collect();
    roots.extend(tracer.deferred(selector).into_iter().map(|(address, fact)| (address, None, fact)));
    tracer.close();
    let mut ends = FxHashMap::default();
    let explained = |(address, deposed, fact): (String, Option<&DeposedKey>, FactId)| {
        let (first_cause, why) = tracer.line(fact, &mut ends);
        Explained { address, deposed: deposed.map(DeposedKey::to_string), fact, first_cause, why }
    };
    let changes = roots.into_iter().map(explained).collect();
    let mut explanation = Explanation { changes, facts: tracer.facts };
    explanation.retain(|_| true);
    explanation
}

/// Gives each replacement its `# why:` line.
pub fn annotate(engine: &Engine<'_>, plan: &mut Plan, given: &Inputs) {
    if plan.mode != PlanMode::Normal || !plan.changes.iter().any(|change| change.action.is_replace()) {
        return;
    }
    let inputs = saved_inputs(plan);
    let lines: Vec<_> = {
        let walk = replay(engine, plan, &inputs, &mut |_, _| {});
        let mut tracer = Tracer::new(&walk, plan, given);
        let roots: Vec<_> =
            plan.changes.iter().filter(|it| it.action.is_replace()).map(|it| tracer.change(it)).collect();
        tracer.close();
        let mut ends = FxHashMap::default();
        roots.into_iter().map(|root| tracer.line(root, &mut ends).1).collect()
    };
    let replacements = plan.changes.iter_mut().filter(|change| change.action.is_replace());
    replacements.zip(lines).for_each(|(change, line)| change.cause.why = Some(line));
}

impl<'a> Tracer<'a> {
    fn new(walk: &'a Walk<'a>, plan: &'a Plan, given: &'a Inputs) -> Self {
        let (facts, open, changes, answers, values, steady, proven, secrets) = Default::default();
        Tracer { walk, plan, given, facts, open, changes, answers, values, steady, proven, secrets }
    }

    fn add(&mut self, kind: Kind, subject: impl ToString, text: String, span: Option<Span>) -> FactId {
        let sources = &self.walk.context.config.sources;
        let place = |span: Span| {
            Some(Place { line: sources.get(span.file)?.line(span.start), file: sources.name(span.file).to_string() })
        };
        self.facts.push(Fact {
            kind,
            subject: subject.to_string(),
            text,
            brief: None,
            is_guess: false,
            place: span.and_then(place),
            because: Vec::new(),
        });
        self.facts.len() - 1
    }

    /// Gives a fact other words for where no value is to be shown.
    fn briefly(&mut self, fact: FactId, brief: String) -> FactId {
        self.facts[fact].brief = Some(brief).filter(|brief| *brief != self.facts[fact].text);
        fact
    }

    fn caused(&mut self, fact: FactId, causes: impl IntoIterator<Item = FactId>) -> FactId {
        self.facts[fact].because.extend(causes);
        fact
    }

    fn remembered(&mut self, question: String, answer: impl FnOnce(&mut Self) -> Vec<Lead>) -> Vec<Lead> {
        if let Some(leads) = self.answers.get(&question) {
            return leads.clone();
        }
        let leads = answer(self);
        self.answers.insert(question, leads.clone());
        leads
    }

    fn close(&mut self) {
        while let Some((fact, change, part)) = self.open.pop() {
            let causes = match part {
                Some(part) => self.causes_of_part(change, &part),
                None => self.causes_of_change(change),
            };
            self.caused(fact, causes);
        }
        self.rank();
    }

    fn deferred(&mut self, selector: &Selector) -> Vec<(String, FactId)> {
        let (graph, deferrals) = (self.walk.graph, &self.plan.staging.deferred);
        let nodes = deferred_nodes(graph, self.plan).into_iter().enumerate().filter(|(_, is_deferred)| *is_deferred);
        let blocks = nodes.filter_map(|(node, _)| graph.resource_addr(node)).filter(|block| selector.overlaps(block));
        let one = |block: craton_model::addr::ConfigResource| {
            let address = block.to_string();
            let covers = |name: &String| *name == address || address.starts_with(&format!("{name}."));
            let origin = deferrals.iter().find(|it| covers(&it.address) || it.dependents.iter().any(covers))?;
            let cause = self.add(
                Kind::Deferred,
                &origin.address,
                format!("{} cannot be planned yet: {}", origin.address, origin.reason),
                None,
            );
            let fact = self.add(Kind::Change, &address, format!("{address} is deferred"), None);
            Some((address, self.caused(fact, [cause])))
        };
        blocks.filter_map(one).collect()
    }

    /// The likeliest chain's end, and the chain in brief: its start, the next instance, and its end.
    /// `ends` keeps the ends of chains.
    fn line(&self, root: FactId, ends: &mut FxHashMap<FactId, FactId>) -> (FactId, String) {
        let causes = &self.facts[root].because;
        let Some(&start) = causes.first() else { return (root, self.facts[root].text.clone()) };
        let chain = || std::iter::successors(Some(start), |&fact| self.facts[fact].because.first().copied());
        let passed: Vec<_> = chain().take_while(|fact| !ends.contains_key(fact)).collect();
        let end =
            chain().nth(passed.len()).and_then(|known| ends.get(&known)).or(passed.last()).copied().unwrap_or(start);
        ends.extend(passed.into_iter().map(|fact| (fact, end)));

        let mut line = self.facts[start].briefly().to_owned();
        let next = chain().find(|&fact| self.facts[fact].kind == Kind::Change && fact != end);
        line.extend(next.map(|fact| format!(", because {}", self.facts[fact].briefly())));
        let lead = if self.facts[end].is_guess { "likely first cause" } else { "first cause" };
        line.extend((end != start).then(|| format!("; {lead}: {}", self.facts[end].briefly())));
        line.extend(self.facts[end].place.as_ref().map(|place| format!(" ({place})")));
        let is_aside = |fact: &&FactId| matches!(self.facts[**fact].kind, Kind::CreateBeforeDestroy | Kind::Request);
        line.extend(causes[1..].iter().filter(is_aside).map(|&fact| format!("; {}", self.facts[fact].briefly())));
        (end, line)
    }
}

/// As it follows a name, or stands alone.
fn path_text(path: &Path) -> String {
    path.to_string().trim_start_matches('.').to_owned()
}
