//! The root variables that cannot have changed: each goes whole into an argument of an object that stays as it is.

use craton_config::{IgnoreChanges, ModuleId, Reference, Subject};
use craton_model::Name;
use craton_model::plan::Action;
use craton_syntax::{Expr, ExprKind};
use rustc_hash::FxHashSet;

use super::Tracer;

impl Tracer<'_> {
    pub(super) fn is_steady(&self, variable: &Name) -> bool {
        self.steady.get_or_init(|| self.find_steady()).contains(variable)
    }

    fn find_steady(&self) -> FxHashSet<Name> {
        let (graph, config) = (self.walk.graph, self.walk.context.config);
        let unchanged = self.plan.changes.iter().filter(|change| change.action == Action::NoOp);
        let nodes: FxHashSet<_> = unchanged.filter_map(|change| graph.find_resource(&change.addr.config())).collect();
        let mut stack: Vec<(ModuleId, &Expr)> = Vec::new();
        for (node, decl) in nodes.into_iter().filter_map(|node| Some((node, graph.resource(node)?))) {
            if matches!(&decl.block.ignore_changes, IgnoreChanges::Paths(paths) if paths.is_empty()) {
                stack.extend(decl.body.arguments().map(|expr| (graph.module(node), expr)));
            }
        }
        let (mut steady, mut seen) = (FxHashSet::default(), FxHashSet::default());
        while let Some((module, expr)) = stack.pop() {
            match &expr.kind {
                _ if !seen.insert((module, expr.id())) => {}
                ExprKind::Parens(_)
                | ExprKind::TemplateWrap(_)
                | ExprKind::Template(_)
                | ExprKind::Tuple(_)
                | ExprKind::Object { .. } => {
                    expr.kind.for_each_child(|child| stack.push((module, child)));
                }
                ExprKind::Traversal(traversal) => {
                    let whole = Reference::parse(traversal).ok().filter(|it| it.consumed == traversal.steps.len());
                    match (whole.map(|reference| reference.subject), config.call(module)) {
                        (Some(Subject::Local(name)), _) => {
                            stack.extend(config.module(module).locals.get(&name).map(|local| (module, &local.expr)));
                        }
                        (Some(Subject::Variable(name)), Some((parent, call))) => {
                            stack.extend(call.arguments.get(&name).map(|argument| (parent, &argument.expr)));
                        }
                        (Some(Subject::Variable(name)), None) => _ = steady.insert(name),
                        _ => {}
                    }
                }
                _ => {}
            }
        }
        steady
    }
}
