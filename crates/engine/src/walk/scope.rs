//! What references give, in one instance of a block in one instance of a module.

use std::sync::Arc;

use craton_config::body::CompiledBody;
use craton_config::{Reference, Repetition, Subject};
use craton_eval::{Function, Functions, Memo};
use craton_model::addr::{AbsInstance, AbsResource, InstanceKey, Mode};
use craton_model::schema::Block;
use craton_syntax::{Diagnostic, Diagnostics, Expr, Step, Traversal, did_you_mean};
use craton_value::{Marks, Type, Value};

use super::frame::Children;
use super::{CONVERGE_HINT, Each, Expansion, Frame, Phase, Walk};
use crate::graph::{Kind, ResourceDecl};
use crate::report::Outcome;

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub walk: &'a Walk<'a>,
    pub frame: &'a Frame,
    pub each: &'a Each,
    pub memo: Option<&'a Memo>,
    /// For conditions and provisioners: the slot of their own declaration, and the value that `self` has.
    pub own: Option<(usize, &'a Value)>,
}

static NO_EACH: Each = Each::NONE;

impl<'e> Walk<'e> {
    pub fn scope<'a>(&'a self, frame: &'a Frame) -> Scope<'a> {
        Scope { walk: self, frame, each: &NO_EACH, memo: None, own: None }
    }
}

impl<'a> Scope<'a> {
    pub fn with_each(self, each: &'a Each) -> Self {
        Scope { each, ..self }
    }

    pub fn with_own(self, slot: usize, value: &'a Value) -> Self {
        Scope { own: Some((slot, value)), ..self }
    }

    pub fn evaluate(&self, expr: &Expr) -> Outcome<Value> {
        self.walk.report.capture(|diagnostics| craton_eval::evaluate(expr, self, diagnostics))
    }

    /// Reports nothing, and gives `None` for an error.
    pub fn peek(&self, expr: &Expr) -> Option<Value> {
        let mut diagnostics = Diagnostics::new();
        Some(craton_eval::evaluate(expr, self, &mut diagnostics)).filter(|_| !diagnostics.has_errors())
    }

    pub fn peek_at(&self, traversal: &Traversal) -> Option<Value> {
        let (value, taken) = craton_eval::Scope::resolve(self, traversal).ok()?;
        traversal.steps[taken..].iter().try_fold(value, |value, step| craton_eval::apply_step(&value, step).ok())
    }

    pub fn evaluate_body(&self, body: &CompiledBody, schema: &Block) -> Outcome<Value> {
        self.walk.report.capture(|diagnostics| body.evaluate(schema, self, diagnostics))
    }

    /// The key that an expression in brackets gives. `None` if it is not known.
    pub fn key(&self, expr: Option<&Expr>) -> Outcome<Option<InstanceKey>> {
        let Some(expr) = expr else { return Ok(Some(InstanceKey::None)) };
        let value = self.evaluate(expr)?;
        let invalid =
            |detail| Err(self.walk.report.fail(Diagnostic::error("Invalid instance key", detail).at(expr.span)));
        match InstanceKey::from_value(&value) {
            _ if !value.marks().is_empty() => {
                invalid("It is part of an address, so it cannot be sensitive or ephemeral.")
            }
            None if value.is_known() => invalid("It must be a string or a whole number."),
            key => Ok(key),
        }
    }

    pub fn known_key(&self, expr: Option<&Expr>) -> Outcome<InstanceKey> {
        let unknown =
            || Diagnostic::error("Invalid instance key", format!("It is not known until apply. {CONVERGE_HINT}"));
        self.key(expr)?.ok_or_else(|| self.walk.report.fail(unknown().at(expr.map(|expr| expr.span))))
    }

    fn slot_value(&self, slot: Option<&usize>) -> Value {
        match (slot, self.own) {
            (Some(slot), Some((own, value))) if *slot == own => value.clone(),
            _ => slot.and_then(|&slot| self.frame.value(slot)).cloned().unwrap_or(Value::DYNAMIC),
        }
    }

    /// Also gives how many of the steps that follow it has taken.
    fn resource(&self, slot: usize, decl: &ResourceDecl<'_>, rest: &[Step]) -> (Value, usize) {
        let Some(instances) = self.frame.instances(slot) else {
            let marks = if decl.mode() == Mode::Ephemeral { Marks::EPHEMERAL } else { Marks::NONE };
            return (Value::DYNAMIC.with_marks(marks), 0);
        };
        let expansion = &instances.expansion;
        let own = self.own.filter(|(own, _)| *own == slot).map(|(_, value)| value);
        let value = |position: usize| match own {
            Some(value) if expansion.position(&self.each.key) == Some(position) => value.clone(),
            _ => (instances.values[position].get().cloned())
                .unwrap_or_else(|| self.stored(decl, expansion.each(position).key)),
        };
        let whole = || self.existing(decl, expansion, value);
        // In an apply, a reference with a literal key waits for that instance alone, and a block's own conditions
        // and provisioners wait for none. The others may be under way, so what they are now is not kept.
        match literal_key(rest).map(|key| expansion.position(&key).map(value).filter(|value| !value.is_null())) {
            Some(Some(value)) => (value, 1),
            None if own.is_none() => (instances.whole.get_or_init(whole).clone(), 0),
            _ => (whole(), 0),
        }
    }

    /// The value of a whole resource. An instance that is null does not exist, and this walk does not create it.
    fn existing(&self, decl: &ResourceDecl<'_>, expansion: &Expansion, value: impl Fn(usize) -> Value) -> Value {
        let mut found: Vec<_> = (0..expansion.len()).map(|i| (expansion.each(i).key, value(i))).collect();
        if self.walk.setup.keeps_leftovers {
            let addr = AbsResource { module: self.frame.addr.clone(), resource: decl.block.addr.clone() };
            let keys = self.walk.setup.state.resources.get(&addr).into_iter().flat_map(|it| it.instances.keys());
            let leftovers = keys.filter(|key| expansion.position(key).is_none());
            found.extend(leftovers.map(|key| (key.clone(), self.stored(decl, key.clone()))));
            found.sort_by(|a, b| a.0.cmp(&b.0));
        }
        found.retain(|(_, value)| !value.is_null());
        let present = match expansion {
            Expansion::Count(_) | Expansion::Keys(_) => {
                Expansion::covering(&decl.block.repetition, found.iter().map(|it| &it.0))
            }
            _ if found.is_empty() && matches!(decl.block.repetition, Repetition::Enabled(_)) => {
                return Value::null(decl.schema.block.ty().clone());
            }
            _ => Expansion::Single,
        };
        present.gather(|position| {
            let key = present.each(position).key;
            found.binary_search_by(|it| it.0.cmp(&key)).map_or(Value::DYNAMIC, |i| found[i].1.clone())
        })
    }

    /// Null if the state has no such object.
    fn stored(&self, decl: &ResourceDecl<'_>, key: InstanceKey) -> Value {
        let addr = AbsInstance { module: self.frame.addr.clone(), resource: decl.block.addr.clone(), key };
        self.walk.setup.state.object(&addr, None).map_or(Value::NULL, |object| {
            object.decode(&decl.schema).map_or(Value::DYNAMIC, |value| decl.schema.block.mark_sensitive(&value))
        })
    }

    fn call(&self, children: &Children, repetition: &Repetition, rest: &[Step]) -> (Value, usize) {
        let outputs = &self.walk.graph.outline(children.module).outputs;
        if self.walk.setup.phase == Phase::Validate {
            let object = Type::object(outputs.keys().map(|name| (*name, Type::Dynamic)));
            let ty = match repetition {
                Repetition::Count(_) => Type::list(object),
                Repetition::ForEach(_) => Type::map(object),
                _ => object,
            };
            return (Value::unknown(ty), 0);
        }
        // OpenTofu knows a module's instances only by their outputs.
        if outputs.is_empty() && !self.walk.context.config.dialect.is_terraform() {
            return (Expansion::covering(repetition, [].iter()).gather(|_| Value::object::<&str>([])), 0);
        }
        let frames = &self.walk.frames(children.module)[children.first..];
        let output = |position: usize, slot: usize| frames[position].value(slot).cloned().unwrap_or(Value::DYNAMIC);
        let object = |position| Value::object(outputs.iter().map(|(name, &slot)| (*name, output(position, slot))));
        let (key, name, taken) = match (repetition.is_keyed(), rest) {
            (false, [Step::Attr(name), ..]) => (Some(InstanceKey::None), name, 1),
            (true, [Step::Index(_), Step::Attr(name), ..]) => (literal_key(rest), name, 2),
            _ => return (children.whole.get_or_init(|| children.expansion.gather(object)).clone(), 0),
        };
        // Only this output is sure to be there yet. Where the reference misses, the evaluator says how.
        match (key.and_then(|key| children.expansion.position(&key)), outputs.get(&**name)) {
            (Some(position), Some(&slot)) => (output(position, slot), taken),
            _ => (children.expansion.gather(object), 0),
        }
    }
}

fn literal_key(steps: &[Step]) -> Option<InstanceKey> {
    match steps {
        [Step::Index(key), ..] => InstanceKey::from_literal(key),
        _ => None,
    }
}

impl craton_eval::Scope for Scope<'_> {
    fn resolve(&self, traversal: &Traversal) -> Result<(Value, usize), Box<Diagnostic>> {
        let Reference { subject, consumed, .. } = Reference::parse(traversal)?;
        let (context, outline) = (self.walk.context, self.walk.graph.outline(self.frame.module));
        let rest = &traversal.steps[consumed..];
        let value = match (&subject, &self.each.key) {
            (Subject::Variable(name), _) => self.slot_value(outline.variables.get(&**name)),
            (Subject::Local(name), _) => self.slot_value(outline.locals.get(&**name)),
            (Subject::CountIndex | Subject::EachKey, InstanceKey::Int(index)) => Value::int(*index),
            (Subject::CountIndex, _) => Value::unknown(Type::Number),
            (Subject::EachKey, InstanceKey::Str(key)) => Value::string(key.clone()),
            (Subject::EachKey, _) => Value::unknown(Type::String),
            (Subject::EachValue, _) => self.each.value.clone(),
            (Subject::Itself, _) => self.own.map_or(Value::DYNAMIC, |(_, value)| value.clone()),
            (Subject::PathModule, _) => Value::string(context.config[self.frame.module].dir.clone()),
            (Subject::PathRoot, _) => Value::string(context.config[craton_config::ModuleId::ROOT].dir.clone()),
            (Subject::PathCwd, _) => Value::string(context.cwd.to_string_lossy()),
            (Subject::Workspace, _) => Value::string(context.workspace),
            (Subject::Applying, _) => Value::bool(self.walk.setup.phase == Phase::Apply).with_marks(Marks::EPHEMERAL),
            (Subject::Call(name), _) => {
                let found = outline.calls.get(&**name).and_then(|&slot| match outline.decls[slot].kind {
                    Kind::Expand(call) => Some(self.call(self.frame.children(slot)?, &call.repetition, rest)),
                    _ => None,
                });
                return Ok(found.map_or((Value::DYNAMIC, consumed), |(value, taken)| (value, consumed + taken)));
            }
            (Subject::Resource(resource), _) => {
                let slot = outline.resources.get(resource);
                let found = slot.and_then(|&slot| Some(self.resource(slot, outline.decls[slot].resource()?, rest)));
                return Ok(found.map_or((Value::DYNAMIC, consumed), |(value, taken)| (value, consumed + taken)));
            }
        };
        Ok((value, consumed))
    }

    fn memo(&self) -> Option<&Memo> {
        self.memo
    }

    fn unknown_function_hint(&self, name: &str) -> String {
        match crate::graph::provider_function(name) {
            Some((provider, function)) => self.walk.provider_function_hint(self.frame.module, &provider, function),
            None => did_you_mean(name, self.walk.library.names()),
        }
    }
}

impl Functions for Scope<'_> {
    fn function(&self, name: &str) -> Option<Arc<Function>> {
        match name.starts_with("provider::") {
            true => self.walk.provider_function(self.frame.module, name),
            false => self.walk.library.function(name),
        }
    }

    fn follows_terraform(&self) -> bool {
        self.walk.library.follows_terraform()
    }
}

impl Expansion {
    /// A memo pays only if there is a second instance to use it.
    pub fn sharing<'m>(&self, memo: &'m Memo) -> Option<&'m Memo> {
        (self.len() > 1).then_some(memo)
    }
}
