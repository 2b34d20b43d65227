//! For `-converge`: finds the unknown values that would fail a node, just before they would.

use craton_config::{Import, Repetition};
use craton_syntax::Expr;

use super::imports::repetitions;
use super::planner::Planner;
use crate::graph::{Kind, NodeId};
use crate::report::{Failed, Outcome};
use crate::walk::{Member, Scope, repetition_argument};

impl Planner<'_> {
    /// Fails with no error if the node's instances cannot be known yet. That holds back all that waits for it.
    pub fn defer_unless_expandable(&self, node: NodeId) -> Outcome {
        let walk = self.walk;
        let in_any_frame = |repetition: &Repetition| {
            walk.frames_of(node).iter().find_map(|frame| unknown_expansion(walk.scope(frame), repetition, "its"))
        };
        let find = || match &walk.graph.decl(node).kind {
            Kind::Expand(call) => in_any_frame(&call.repetition),
            Kind::Provider(decl) => in_any_frame(&Repetition::ForEach(decl.block.for_each.clone()?)),
            Kind::Resource(decl) => in_any_frame(&decl.block.repetition).or_else(|| self.unknown_import(node)),
            _ => None,
        };
        self.defer(node, self.pass.deferred.get(&node).cloned().or_else(|| self.options.converge.then(find)?))
    }

    /// The same for the keys that each instance of a resource needs.
    pub fn defer_unless_keyed(&self, node: NodeId) -> Outcome {
        let find = |member: Member<'_>| {
            let (scope, triggers) = (member.scope(), &member.decl.block.replace_triggered_by);
            let key = self.walk.graph.provider_of(node)?.key;
            key.and_then(|key| unknown(scope.of_provider_key(key.scope), key.expr, "the key of its provider")).or_else(
                || {
                    triggers
                        .iter()
                        .find_map(|it| unknown(scope, it.key.as_ref()?, "a key in its `replace_triggered_by`"))
                },
            )
        };
        self.defer(node, self.options.converge.then(|| self.walk.members(node).find_map(find)).flatten())
    }

    fn defer(&self, node: NodeId, reason: Option<String>) -> Outcome {
        let Some(reason) = reason else { return Ok(()) };
        self.findings.lock().deferred.push((node, reason));
        Err(Failed)
    }

    fn unknown_import(&self, node: NodeId) -> Option<String> {
        let walk = self.walk;
        let find = |scope: Scope<'_>, import: &Import| {
            let repetition = import.for_each.clone().map_or(Repetition::Single, Repetition::ForEach);
            let is_unknown_list = import.for_each.as_ref().filter(|it| scope.peek(it).is_some_and(|it| !it.is_known()));
            let whole = is_unknown_list.and_then(|expr| unknown(scope, expr, "its import's `for_each`"));
            whole.or_else(|| unknown_expansion(scope, &repetition, "its import's")).or_else(|| {
                repetitions(scope, import).ok()?.iter().find_map(|each| {
                    let mut exprs = import.to.keys().chain([import.key.expr()]);
                    exprs.find_map(|expr| unknown(scope.with_each(each), expr, "its import"))
                })
            })
        };
        walk.graph.imports_of(node).iter().find_map(|&(holder, position)| {
            let import = &walk.context.config.module(holder).imports[position];
            walk.frames(holder).iter().find_map(|frame| find(walk.scope(frame), import))
        })
    }
}

fn unknown_expansion(scope: Scope<'_>, repetition: &Repetition, whose: &str) -> Option<String> {
    let (name, expr, _) = repetition_argument(repetition).filter(|_| scope.cannot_expand_yet(repetition))?;
    unknown(scope, expr, &format!("{whose} `{name}`"))
}

/// The reason to defer, if the expression is not wholly known.
fn unknown(scope: Scope<'_>, expr: &Expr, what: &str) -> Option<String> {
    scope.peek(expr).filter(|value| !value.is_wholly_known())?;
    let place = scope.walk.context.config.sources.locate(expr.span);
    let mut references = expr.variables().into_iter();
    Some(match references.find(|it| scope.peek_at(it).is_some_and(|value| !value.is_wholly_known())) {
        Some(reference) => format!("{what} ({place}) needs {reference}, which is not known until apply"),
        None => format!("{what} ({place}) is not known until apply"),
    })
}
