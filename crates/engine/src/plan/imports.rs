//! Evaluates the `import` blocks that name a resource.

use craton_config::{Import, ImportKey};
use craton_model::addr::{AbsInstance, InstanceKey};
use craton_model::plan::{Importing, PlanMode};
use craton_syntax::{Diagnostic, Span};
use craton_value::{Type, Value, convert};
use rustc_hash::FxHashMap;

use super::planner::Planner;
use crate::graph::NodeId;
use crate::report::{Failed, Outcome, for_all};
use crate::walk::{CONVERGE_HINT, Each, Expansion, Scope};

impl Planner<'_> {
    /// What to import at each address, should the state have no object there.
    pub fn imports(&self, node: NodeId) -> Outcome<FxHashMap<AbsInstance, Importing>> {
        let (walk, mut found) = (self.walk, FxHashMap::default());
        if self.options.mode != PlanMode::Normal {
            return Ok(found);
        }
        for_all(walk.graph.imports_of(node), |&(holder, position)| {
            let import = &walk.context.config.module(holder).imports[position];
            for_all(walk.frames(holder), |frame| {
                for_all(&repetitions(walk.scope(frame), import)?, |each| {
                    let scope = walk.scope(frame).with_each(each);
                    let (addr, importing) = (target(scope, import)?, self.import_key(node, scope, &import.key)?);
                    if walk.member(node, &addr).is_none() {
                        let detail = format!("The configuration declares no instance {addr}.");
                        return Err(invalid(scope, detail, import.to.span));
                    }
                    match found.insert(addr.clone(), importing) {
                        Some(_) => Err(invalid(scope, format!("{addr} is imported into twice."), import.to.span)),
                        None => Ok(()),
                    }
                })
            })
        })?;
        Ok(found)
    }

    fn import_key(&self, node: NodeId, scope: Scope<'_>, key: &ImportKey) -> Outcome<Importing> {
        let value = scope.evaluate(key.expr())?;
        let refuse = |detail: &str| invalid(scope, detail.into(), key.expr().span);
        if !value.deep_marks().is_empty() {
            return Err(refuse("It is shown in the plan, so it cannot be sensitive or ephemeral."));
        }
        if value.is_null() {
            return Err(refuse("It cannot be null."));
        }
        if !value.is_wholly_known() {
            return Err(refuse(&format!("It is not known until apply. {CONVERGE_HINT}")));
        }
        if let ImportKey::Id(_) = key {
            let id = convert(&value, &Type::String).ok().and_then(|id| id.as_str().map(str::to_owned));
            return id.filter(|id| !id.is_empty()).map(Importing::Id).ok_or_else(|| refuse("It must be some text."));
        }
        let schema = self.walk.graph.resource(node).and_then(|decl| decl.schema.identity.as_ref());
        let block = &schema.ok_or_else(|| refuse("This type of resource has no identity. Import it by `id`."))?.block;
        let types = block.attributes.iter().map(|(name, attribute)| (name.clone(), attribute.ty.clone()));
        let optional =
            block.attributes.iter().filter(|(_, attribute)| !attribute.required).map(|(name, _)| name.clone());
        let identity = convert(&value, &Type::object_with_optional(types, optional));
        identity.map(Importing::Identity).map_err(|reason| refuse(&format!("It is not a valid identity: {reason}.")))
    }
}

fn invalid(scope: Scope<'_>, detail: String, span: Span) -> Failed {
    scope.walk.report.fail(Diagnostic::error("Invalid import", detail).at(span))
}

/// The keys name nothing here, so a list will do as well as a map or a set.
pub fn repetitions(scope: Scope<'_>, import: &Import) -> Outcome<Vec<Each>> {
    let Some(expr) = &import.for_each else { return Ok(vec![Each::NONE]) };
    let value = scope.evaluate(expr)?;
    if matches!(value.ty(), Type::List(_) | Type::Tuple(_)) && value.is_known() && !value.is_null() {
        let each = |(i, it): (usize, &Value)| Each {
            key: InstanceKey::Int(i as i64),
            value: it.clone().with_marks(value.marks()),
        };
        return Ok(value.elements().iter().enumerate().map(each).collect());
    }
    let expansion: Expansion = scope.expand(&craton_config::Repetition::ForEach(expr.clone()))?;
    Ok((0..expansion.len()).map(|position| expansion.each(position)).collect())
}

fn target(scope: Scope<'_>, import: &Import) -> Outcome<AbsInstance> {
    let mut module = scope.frame.addr.clone();
    for (name, key) in &import.to.module {
        module = module.child(name.clone(), scope.known_key(key.as_ref())?);
    }
    Ok(AbsInstance { module, resource: import.to.resource.clone(), key: scope.known_key(import.to.key.as_ref())? })
}
