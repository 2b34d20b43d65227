//! The nodes that only evaluate: variables, locals, outputs and the expansion of module calls.

use std::sync::OnceLock;

use craton_config::{Local, ModuleCall, ModuleId, Output, Variable};
use craton_eval::Memo;
use craton_syntax::{Diagnostic, Severity};
use craton_value::{Marks, Value, convert};

use super::frame::Children;
use super::{Frame, Phase, Scope, Slot, Walk};
use crate::graph::NodeId;
use crate::report::{Outcome, for_all};

impl Walk<'_> {
    pub(super) fn variable(&self, node: NodeId, variable: &Variable) -> Outcome {
        let module = self.graph.module(node);
        self.expect_checks(node);
        let Some((parent, call)) = self.context.config.call(module) else {
            return for_all(self.frames(module), |frame| {
                self.set_variable(node, variable, frame, self.input(variable)?)
            });
        };
        let Some(argument) = call.arguments.get(&variable.name) else {
            let default = || variable.finish(None, None).map_err(|error| self.report.fail(error));
            return for_all(self.frames(module), |frame| self.set_variable(node, variable, frame, default()?));
        };
        if let (Some(advice), Phase::Validate) = (&variable.deprecated, self.setup.phase) {
            let related = vec![(variable.span, "declared here".to_owned())];
            self.report.add(Diagnostic { related, ..deprecated(variable, advice).at(argument.expr.span) });
        }
        for_all(self.frames(module).chunk_by(|a, b| a.parent == b.parent), |siblings| {
            let memo = (siblings.len() > 1).then(Memo::new);
            for_all(siblings, |frame| {
                let caller = Scope { memo: memo.as_ref(), ..self.scope(&self.frames(parent)[frame.parent]) };
                let given = caller.with_each(&frame.each).evaluate(&argument.expr)?;
                let value =
                    variable.finish(Some(given), Some(argument.expr.span)).map_err(|error| self.report.fail(error))?;
                self.set_variable(node, variable, frame, value)
            })
        })
    }

    fn input(&self, variable: &Variable) -> Outcome<Value> {
        if self.setup.phase == Phase::Validate {
            return Ok(any_value(variable));
        }
        let given = self.setup.inputs.get(&variable.name);
        if let (Some(advice), Some(_), Phase::Plan) = (&variable.deprecated, given, self.setup.phase) {
            self.report.add(deprecated(variable, advice).at(variable.span));
        }
        let value = variable.finish(given.map(|given| given.value.clone()), given.and_then(|given| given.span));
        value.map_err(|error| self.report.fail(error))
    }

    fn set_variable(&self, node: NodeId, variable: &Variable, frame: &Frame, value: Value) -> Outcome {
        let slot = self.graph.slot(node);
        if !variable.validations.is_empty() {
            let argument =
                self.context.config.call(frame.module).and_then(|(_, call)| call.arguments.get(&variable.name));
            let blamed = argument.map(|argument| argument.expr.span).or_else(|| {
                self.setup.inputs.get(&variable.name).and_then(|given| given.span).filter(|_| frame.addr.is_root())
            });
            let checked = self.checked(node, frame.qualify(self.graph.decl(node)), Severity::Error);
            let checked = checked.blaming(blamed.unwrap_or(variable.span));
            checked.test(
                "Invalid value for variable",
                &variable.validations,
                self.scope(frame).with_own(slot, &value),
            )?;
        }
        // A module must be valid for any caller, so it is validated without the values of this one.
        frame.set(slot, Slot::Value(if self.setup.phase == Phase::Validate { any_value(variable) } else { value }));
        Ok(())
    }

    pub(super) fn local(&self, node: NodeId, local: &Local) -> Outcome {
        for_all(self.frames_of(node), |frame| {
            frame.set(self.graph.slot(node), Slot::Value(self.scope(frame).evaluate(&local.expr)?));
            Ok(())
        })
    }

    pub(super) fn output(&self, node: NodeId, output: &Output) -> Outcome {
        self.expect_checks(node);
        for_all(self.frames_of(node), |frame| {
            let scope = self.scope(frame);
            if !output.preconditions.is_empty() {
                let checked = self.checked(node, frame.qualify(self.graph.decl(node)), self.severity());
                checked.test("Output precondition failed", &output.preconditions, scope)?;
            }
            let value = finish_output(output, frame.module, scope.evaluate(&output.value)?);
            frame.set(self.graph.slot(node), Slot::Value(value.map_err(|error| self.report.fail(error))?));
            Ok(())
        })
    }

    pub(super) fn expand_call(&self, node: NodeId, call: &ModuleCall) -> Outcome {
        let Some(module) = self.context.config.child(self.graph.module(node), &call.name) else { return Ok(()) };
        let (mut frames, mut calls) = (Vec::new(), Vec::new());
        for_all(self.frames_of(node).iter().enumerate(), |(parent, caller)| {
            let expansion = self.scope(caller).expand(&call.repetition)?;
            let first = frames.len();
            for each in (0..expansion.len()).map(|position| expansion.each(position)) {
                let mut frame =
                    Frame::detached(self.graph, module, caller.addr.child(call.name.clone(), each.key.clone()));
                (frame.parent, frame.each) = (parent, each);
                frames.push(frame);
            }
            calls.push((caller, Children { expansion, module, first, whole: OnceLock::new() }));
            Ok(())
        })?;
        self.frames[module.index()].get_or_init(|| frames);
        // Only now, so that no call names frames that a failure has kept from being made.
        calls.into_iter().for_each(|(caller, it)| _ = caller.set(self.graph.slot(node), Slot::Call(it.into())));
        Ok(())
    }
}

fn any_value(variable: &Variable) -> Value {
    Value::unknown(variable.ty.without_optional()).with_marks(variable.marks())
}

fn deprecated(variable: &Variable, advice: &str) -> Diagnostic {
    Diagnostic::warning("Deprecated variable", format!("var.{} is deprecated: {advice}", variable.name))
}

fn finish_output(output: &Output, module: ModuleId, mut value: Value) -> Result<Value, Diagnostic> {
    let (name, marks) = (&output.name, value.deep_marks());
    if marks.contains(Marks::EPHEMERAL) && !output.ephemeral {
        let detail =
            format!("Only an output of a child module with `ephemeral = true` can hold one, and {name:?} is not.");
        return Err(Diagnostic::error("Ephemeral value in an output", detail).at(output.value.span));
    }
    if marks.contains(Marks::SENSITIVE) && !output.sensitive && module == ModuleId::ROOT {
        let detail = format!("The output {name:?} would show a sensitive value. Add `sensitive = true` to hide it.");
        return Err(Diagnostic::error("Sensitive value in an output", detail).at(output.span));
    }
    if !output.ty.is_dynamic() {
        value = convert(&output.defaults.apply(&value), &output.ty).map_err(|reason| {
            let reason = if marks.is_empty() && !output.sensitive { format!(": {reason}") } else { String::new() };
            let detail = format!("The value of the output {name:?} does not fit its type{reason}.");
            Diagnostic::error("Invalid value for output", detail).at(output.value.span)
        })?;
    }
    let mark = |wanted, mark| if wanted { mark } else { Marks::NONE };
    Ok(value.with_marks(mark(output.sensitive, Marks::SENSITIVE) | mark(output.ephemeral, Marks::EPHEMERAL)))
}
