//! Conditions of every kind: testing them, and the tally of their results that plans and state keep.

use std::collections::BTreeMap;

use craton_config::{Check, Condition};
use craton_eval::describe;
use craton_model::check::{CheckAggregate, CheckKind, CheckObject, CheckResults, CheckStatus};
use craton_syntax::{Diagnostic, Severity, Span};
use craton_value::{Type, Value, convert};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{Phase, Scope, Walk};
use crate::graph::{Decl, Graph, Kind, NodeId};
use crate::report::{Failed, Outcome, for_all};

/// By node, then by the address of an instance. A node is absent until its instances are known.
#[derive(Default)]
pub struct Checks(Mutex<FxHashMap<NodeId, BTreeMap<String, Tally>>>);

#[derive(Default)]
struct Tally {
    statuses: Vec<CheckStatus>,
    messages: Vec<String>,
}

/// The kind of a declaration and how many rules it has, if it has any.
fn rules(decl: &Decl<'_>) -> Option<(CheckKind, usize)> {
    let found = match &decl.kind {
        Kind::Variable(variable) => (CheckKind::Var, variable.validations.len()),
        Kind::Output(output) => (CheckKind::Output, output.preconditions.len()),
        Kind::Resource(decl) => (CheckKind::Resource, decl.block.preconditions.len() + decl.block.postconditions.len()),
        Kind::Check(check) => (CheckKind::Check, check.asserts.len() + usize::from(check.data.is_some())),
        _ => return None,
    };
    (found.1 > 0).then_some(found)
}

impl Checks {
    /// Says that a node's instances are known, and that these are among them.
    pub fn expect(&self, node: NodeId, objects: impl IntoIterator<Item = String>) {
        let mut nodes = self.0.lock();
        let tallies = nodes.entry(node).or_default();
        objects.into_iter().for_each(|object| _ = tallies.entry(object).or_default());
    }

    /// Expects the instances that a plan had.
    pub fn expect_planned(&self, graph: &Graph<'_>, planned: &CheckResults) {
        for node in 0..graph.len() {
            let aggregate = rules(graph.decl(node)).and_then(|(kind, _)| planned.get(&(kind, graph.name(node))));
            if let Some(aggregate) = aggregate.filter(|it| !it.objects.is_empty() || it.status == CheckStatus::Pass) {
                self.expect(node, aggregate.objects.keys().cloned());
            }
        }
    }

    pub fn record(&self, node: NodeId, object: &str, status: CheckStatus, message: Option<String>) {
        let mut nodes = self.0.lock();
        let tally = nodes.entry(node).or_default().entry(object.into()).or_default();
        tally.statuses.push(status);
        tally.messages.extend(message);
    }

    /// Makes the results of a node unknown again.
    pub fn forget(&self, node: NodeId) {
        self.0.lock().get_mut(&node).into_iter().flatten().for_each(|(_, tally)| *tally = Tally::default());
    }

    pub fn results(&self, graph: &Graph<'_>) -> CheckResults {
        let mut nodes = self.0.lock();
        let aggregate = |node| {
            let (kind, rules) = rules(graph.decl(node))?;
            let object = |(addr, Tally { statuses, messages }): (String, Tally)| {
                let untested = (statuses.len() < rules).then_some(CheckStatus::Unknown);
                let status = statuses.into_iter().chain(untested).max().unwrap_or(CheckStatus::Pass);
                (addr, CheckObject { status, failure_messages: messages })
            };
            let tallies = nodes.remove(&node);
            let least = if tallies.is_some() { CheckStatus::Pass } else { CheckStatus::Unknown };
            let objects: BTreeMap<_, _> = tallies.into_iter().flatten().map(object).collect();
            let status = objects.values().map(|object| object.status).max().unwrap_or(least);
            Some(((kind, graph.name(node)), CheckAggregate { status, objects }))
        };
        (0..graph.len()).filter_map(aggregate).collect()
    }
}

/// One instance of something that has conditions.
pub struct Checked<'a> {
    walk: &'a Walk<'a>,
    node: NodeId,
    object: String,
    /// Of a condition that is false. An error in a condition's expression is always an error.
    severity: Severity,
    /// Where a failure is shown, if not at the condition.
    blamed: Option<Span>,
}

impl Walk<'_> {
    pub fn checked(&self, node: NodeId, object: String, severity: Severity) -> Checked<'_> {
        Checked { walk: self, node, object, severity, blamed: None }
    }

    /// Of a failed condition of a resource or an output.
    pub fn severity(&self) -> Severity {
        if self.setup.lenient { Severity::Warning } else { Severity::Error }
    }

    /// For a declaration that has one instance in each frame.
    pub fn expect_checks(&self, node: NodeId) {
        let decl = self.graph.decl(node);
        if rules(decl).is_some() {
            self.checks.expect(node, self.frames_of(node).iter().map(|frame| frame.qualify(decl)));
        }
    }

    pub(super) fn check(&self, node: NodeId, check: &Check) -> Outcome {
        self.expect_checks(node);
        for_all(self.frames_of(node), |frame| match self.setup.phase {
            Phase::Validate => self.scope(frame).try_out(&check.asserts),
            _ => {
                let checked = self.checked(node, frame.qualify(self.graph.decl(node)), Severity::Warning);
                checked.test("Check failed", &check.asserts, self.scope(frame))
            }
        })
    }
}

impl Scope<'_> {
    /// Looks for mistakes in conditions, and not at whether they hold.
    pub fn try_out(&self, conditions: &[Condition]) -> Outcome {
        for_all(conditions.iter().flat_map(Condition::exprs), |expr| self.evaluate(expr).map(drop))
    }
}

impl Checked<'_> {
    pub fn blaming(self, span: Span) -> Self {
        Checked { blamed: Some(span), ..self }
    }

    pub fn test(&self, title: &str, conditions: &[Condition], scope: Scope<'_>) -> Outcome {
        for_all(conditions, |condition| {
            let verdict = self.verdict(condition, scope);
            let (status, message) = verdict.clone().unwrap_or((CheckStatus::Error, None));
            self.walk.checks.record(self.node, &self.object, status, message.clone());
            verdict?;
            let message = || message.unwrap_or_else(|| "Its message is not known until apply.".into());
            self.walk
                .report
                .absorb((status == CheckStatus::Fail).then(|| self.failure(title, message(), condition, scope)))
        })
    }

    fn verdict(&self, condition: &Condition, scope: Scope<'_>) -> Outcome<(CheckStatus, Option<String>)> {
        let (result, message) = (scope.evaluate(&condition.condition), scope.evaluate(&condition.error_message));
        let (result, message) = (result?, message?);
        if !result.is_known() {
            return Ok((CheckStatus::Unknown, None));
        }
        match convert(&result, &Type::Bool).ok().and_then(|result| result.as_bool()) {
            Some(true) => Ok((CheckStatus::Pass, None)),
            Some(false) => Ok((CheckStatus::Fail, self.message(&message, condition.error_message.span)?)),
            None => Err(self.invalid("Invalid condition", "It must be true or false.", condition.condition.span)),
        }
    }

    fn message(&self, message: &Value, span: Span) -> Outcome<Option<String>> {
        let invalid = || self.invalid("Invalid error message", "The condition failed, and this is not a string.", span);
        let text = convert(message, &Type::String).ok().filter(|text| !text.is_null()).ok_or_else(invalid)?;
        let hidden = "The condition failed. Its message holds a secret, so it is not shown.";
        Ok(text.as_str().map(|shown| if text.marks().is_empty() { shown.trim() } else { hidden }.into()))
    }

    fn invalid(&self, title: &str, detail: &str, span: Span) -> Failed {
        self.walk.report.fail(Diagnostic::error(title, detail).at(span))
    }

    fn failure(&self, title: &str, message: String, condition: &Condition, scope: Scope<'_>) -> Diagnostic {
        let expr = &condition.condition;
        let mut failure = Diagnostic::new(self.severity, title, message).at(self.blamed.unwrap_or(expr.span));
        if self.blamed.is_some() {
            failure = failure.with_related(condition.span, "the rule");
        }
        for traversal in expr.variables() {
            let entry =
                scope.peek_at(traversal).map(|value| (traversal.to_string(), format!("is {}", describe(&value))));
            failure.values.extend(entry.filter(|entry| !failure.values.contains(entry)));
        }
        failure.with_address(&self.object)
    }
}
