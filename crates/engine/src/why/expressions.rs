//! Follows a part of a value back through one expression, to the references or the text that gave it.

use base64::prelude::{BASE64_STANDARD, Engine};
use craton_config::ModuleId;
use craton_model::explanation::Kind;
use craton_syntax::{Call, Expr, ExprKind, For, KeyForm, ObjectItem, Span, Traversal};
use craton_value::{Path, Step, Type, Value, convert};

use super::values::{Wanted, part, search, steps};
use super::{Lead, Tracer, Weight, likeliest};
use crate::graph::path_of;
use crate::object::{is_blank, is_same};
use crate::walk::Scope;

/// How many elements of a splat are looked at when nothing says which of them matter.
const MOST_ELEMENTS: usize = 64;

/// Where an expression stands.
#[derive(Clone, Copy)]
pub struct At<'s> {
    pub scope: Scope<'s>,
    /// What gives `each.value`.
    pub for_each: Option<&'s Expr>,
}

/// Something that has a share in a value.
#[derive(Clone, Copy)]
pub enum Operand<'e> {
    Expr(&'e Expr),
    Reference(&'e Traversal),
}

fn varies_by_instance(expr: &Expr) -> bool {
    expr.variables().iter().any(|traversal| matches!(&*traversal.root, "count" | "each"))
}

impl Tracer<'_> {
    pub(super) fn value(&mut self, at: At<'_>, expr: &Expr) -> Value {
        let value = match varies_by_instance(expr) {
            true => at.scope.peek(expr),
            false => self.values.entry((at.scope.frame, expr.id())).or_insert_with(|| at.scope.peek(expr)).clone(),
        };
        value.unwrap_or(Value::NULL)
    }

    /// Empty if the part is as it was, or nothing in the expression can have changed it but its text.
    pub(super) fn trace(&mut self, at: At<'_>, expr: &Expr, mut wanted: Wanted) -> Vec<Lead> {
        if let ExprKind::Traversal(traversal) = &expr.kind {
            return self.reference(at, traversal, wanted);
        }
        let Some(now) = wanted.changed_in(&self.value(at, expr)) else { return Vec::new() };
        if let ExprKind::Parens(inner) | ExprKind::TemplateWrap(inner) | ExprKind::JsonString { template: inner, .. } =
            &expr.kind
        {
            return self.trace(at, inner, wanted);
        }
        let parts = wanted.narrowed(&now);
        if !parts.is_empty() {
            return likeliest(parts.into_iter().flat_map(|part| self.trace(at, expr, part)).collect());
        }
        let followed = match (&expr.kind, wanted.path.steps()) {
            (ExprKind::Literal(_), _) => Some(vec![self.written_as(at, expr.span, &now, &wanted)]),
            (ExprKind::Relative { source, steps, .. }, _) => {
                Some(self.trace(at, source, wanted.under(path_of(steps).steps())))
            }
            (ExprKind::Index { collection, key }, _) => self.lookup(at, collection, key, false, &wanted),
            (ExprKind::Splat { source, each }, _) => self.splat(at, source, each, &now, &wanted),
            (ExprKind::Conditional { condition, then, otherwise }, _) => {
                Some(self.choice(at, condition, [otherwise, then], &wanted))
            }
            (ExprKind::Tuple(items), [Step::Index(key), rest @ ..]) => {
                let item = key.as_i64().and_then(|index| items.get(usize::try_from(index).ok()?));
                item.map(|item| self.trace(at, item, wanted.at(Path(rest.to_vec()))))
            }
            (ExprKind::Object { items, .. }, [step, rest @ ..]) => Some(match self.item(at, items, step) {
                Some(item) => self.trace(at, item, wanted.at(Path(rest.to_vec()))),
                None => vec![self.written(at, expr.span, &wanted)],
            }),
            (ExprKind::Template(parts), []) => self.template(at, parts, &now, &wanted),
            (ExprKind::Call(call), _) => Some(self.call(at, expr, call, &now, &wanted)),
            (ExprKind::For(each), _) => Some(self.comprehension(at, expr, each, &now, &wanted)),
            _ => None,
        };
        followed.unwrap_or_else(|| {
            let mut operands = Vec::new();
            expr.kind.for_each_child(|child| operands.push(Operand::Expr(child)));
            match expr.kind {
                ExprKind::Splat { .. } => self.among(at, &references(expr), &now, &wanted),
                _ if operands.is_empty() => vec![self.written(at, expr.span, &wanted)],
                ExprKind::Tuple(_) | ExprKind::Object { .. } if wanted.was.is_some() => {
                    let leads = self.among(at, &operands, &now, &wanted);
                    self.or_written(leads, at, expr.span, &wanted)
                }
                _ => self.among(at, &operands, &now, &wanted),
            }
        })
    }

    /// The lead that the text itself is the cause.
    pub(super) fn written(&mut self, at: At<'_>, span: Span, wanted: &Wanted) -> Lead {
        self.written_as(at, span, &Value::NULL, wanted)
    }

    fn written_as(&mut self, at: At<'_>, span: Span, literal: &Value, wanted: &Wanted) -> Lead {
        let usual = if at.scope.frame.module == ModuleId::ROOT { Weight::Written } else { Weight::Borrowed };
        let weight = if wanted.was.is_some() { Weight::Proven } else { wanted.weigh(literal, usual) };
        let text = format!(
            "{} {}",
            wanted.owner,
            if weight == Weight::Proven { "has been edited" } else { "may have been edited" }
        );
        let answer = |this: &mut Self| {
            let fact = this.add(Kind::Argument, &wanted.owner, text.clone(), Some(span));
            vec![this.end_at(fact, weight)]
        };
        let question = format!("{text} {}", self.walk.context.config.sources.locate(span));
        Lead { weight, ..self.remembered(question, answer)[0] }
    }

    /// The text is always a lead where more than one value goes into a result.
    pub(super) fn or_written(&mut self, mut leads: Vec<Lead>, at: At<'_>, span: Span, wanted: &Wanted) -> Vec<Lead> {
        leads.extend(wanted.texts.is_some().then(|| self.written(at, span, &wanted.whole())));
        likeliest(leads)
    }

    fn operand(&mut self, at: At<'_>, operand: Operand<'_>, wanted: Wanted) -> Vec<Lead> {
        match operand {
            Operand::Expr(expr) => self.trace(at, expr, wanted),
            Operand::Reference(traversal) => self.reference(at, traversal, wanted),
        }
    }

    pub(super) fn each_of<'e>(
        &mut self,
        at: At<'_>,
        operands: impl Iterator<Item = Operand<'e>>,
        wanted: &Wanted,
    ) -> Vec<Lead> {
        likeliest(operands.flat_map(|operand| self.operand(at, operand, wanted.whole())).collect())
    }

    /// For any operation: follows the operand that has the value in it, as with `merge`, `lookup` or `concat`, or else
    /// all that can have had a share in the change.
    pub(super) fn among(&mut self, at: At<'_>, operands: &[Operand<'_>], now: &Value, wanted: &Wanted) -> Vec<Lead> {
        let value = |this: &mut Self, operand: Operand<'_>| match operand {
            Operand::Expr(expr) => this.value(at, expr),
            Operand::Reference(traversal) => at.scope.peek_at(traversal).unwrap_or(Value::NULL),
        };
        let valued: Vec<_> = operands.iter().map(|&operand| (operand, value(self, operand))).collect();
        let has_it = |value: &Value| {
            !wanted.path.is_empty() && !now.is_null() && is_same(&part(value, wanted.path.steps()), now)
        };
        if let Some((operand, _)) = valued.iter().rev().find(|(_, value)| has_it(value)) {
            return self.operand(at, *operand, wanted.clone());
        }
        if !now.is_wholly_known() {
            let is_unknown_there = |it: &Value| it.is_known() && !part(it, wanted.path.steps()).is_wholly_known();
            if let Some((operand, _)) =
                valued.iter().rev().find(|it| !wanted.path.is_empty() && is_unknown_there(&it.1))
            {
                return self.operand(at, *operand, wanted.clone());
            }
            return self.each_of(at, valued.iter().filter(|it| !it.1.is_wholly_known()).map(|it| it.0), wanted);
        }
        // A number or a truth is too likely to be there by chance.
        let is_telling = !is_blank(now) && !matches!(now.ty(), Type::Bool | Type::Number);
        let holder =
            valued.iter().enumerate().filter(|_| is_telling).find_map(|(i, it)| Some((i, search(&it.1, now)?)));
        let had = |value: &Value| wanted.was.as_ref().is_some_and(|was| !is_blank(was) && search(value, was).is_some());
        if let Some((position, path)) = holder {
            // If the old value is there too, it is the choice among them that has changed.
            let is_chosen = valued.iter().any(|(_, value)| had(value));
            let choosers = valued.iter().enumerate().filter(|(i, it)| is_chosen && *i != position && !had(&it.1));
            let leads = self.each_of(at, choosers.map(|(_, it)| it.0), wanted);
            let leads = if leads.is_empty() { self.operand(at, valued[position].0, wanted.at(path)) } else { leads };
            if !leads.is_empty() || wanted.was.is_some() {
                return leads;
            }
        }
        self.each_of(at, operands.iter().copied(), wanted)
    }

    /// `None` if the key is not known. With `wraps`, an index past the end starts again.
    fn lookup(&mut self, at: At<'_>, collection: &Expr, key: &Expr, wraps: bool, wanted: &Wanted) -> Option<Vec<Lead>> {
        let (all, chosen) = (self.value(at, collection), self.value(at, key).unmark());
        let step = match all.as_entries() {
            Some(_) => Step::key(convert(&chosen, &Type::String).ok()?.as_name()?.clone()),
            None => {
                let index = convert(&chosen, &Type::Number).ok()?.as_i64()?;
                Step::Index(Value::int(if wraps {
                    index.checked_rem_euclid(all.children().len() as i64)?
                } else {
                    index
                }))
            }
        };
        let is_elsewhere = wanted.was.as_ref().is_none_or(|was| search(&all, was).is_some());
        let by_key = if is_elsewhere { self.trace(at, key, wanted.whole()) } else { Vec::new() };
        let is_settled = wanted.was.is_some() && !by_key.is_empty();
        let by_element = self.trace(at, collection, wanted.under(&[step]));
        let by_element = by_element.into_iter().filter(|lead| !is_settled || lead.weight == Weight::Certain);
        Some(likeliest(by_element.chain(by_key).collect()))
    }

    fn splat(&mut self, at: At<'_>, source: &Expr, each: &Expr, now: &Value, wanted: &Wanted) -> Option<Vec<Lead>> {
        let inner = match &each.kind {
            ExprKind::SplatItem => Path::new(),
            ExprKind::Relative { source, steps, .. } if matches!(source.kind, ExprKind::SplatItem) => path_of(steps),
            _ => return None,
        };
        let is_list = self.value(at, source).as_elements().is_some();
        let through = |first: &Step, rest: &[Step]| {
            Path([&[first.clone()][..usize::from(is_list)], inner.steps(), rest].concat())
        };
        let parts: Vec<_> = match wanted.path.steps() {
            [first, rest @ ..] => vec![wanted.at(through(first, rest))],
            [] => steps(now).take(MOST_ELEMENTS).map(|(step, _)| wanted.whole().at(through(&step, &[]))).collect(),
        };
        let leads = likeliest(parts.into_iter().flat_map(|part| self.trace(at, source, part)).collect());
        // With no element changed, the list has lost some.
        (!leads.is_empty() || wanted.was.is_none() || !wanted.path.is_empty()).then_some(leads)
    }

    /// `branches` are for false and for true.
    fn choice(&mut self, at: At<'_>, condition: &Expr, branches: [&Expr; 2], wanted: &Wanted) -> Vec<Lead> {
        let truth = convert(&self.value(at, condition), &Type::Bool).ok().and_then(|it| it.as_bool());
        let Some(truth) = truth else { return self.trace(at, condition, wanted.whole()) };
        let (taken, other) = (branches[usize::from(truth)], self.value(at, branches[usize::from(!truth)]));
        let other = part(&other, wanted.path.steps());
        let has_flipped = wanted.was.as_ref().map(|was| is_same(was, &other) || (is_blank(was) && is_blank(&other)));
        let by_condition =
            if has_flipped == Some(false) { Vec::new() } else { self.trace(at, condition, wanted.whole()) };
        if has_flipped == Some(true) && !by_condition.is_empty() {
            return by_condition;
        }
        likeliest([self.trace(at, taken, wanted.clone()), by_condition].concat())
    }

    fn item<'e>(&mut self, at: At<'_>, items: &'e [ObjectItem], step: &Step) -> Option<&'e Expr> {
        let has_key = |item: &&ObjectItem| match &item.form {
            KeyForm::Name(name) => step.name() == Some(name),
            _ => step.name().is_some_and(|name| is_same(&self.value(at, &item.key), &Value::string(name))),
        };
        items.iter().rev().find(has_key).map(|item| &item.value)
    }

    /// The parts that can alone account for the change: the old text has all before and after them.
    fn template(&mut self, at: At<'_>, parts: &[Expr], now: &Value, wanted: &Wanted) -> Option<Vec<Lead>> {
        let old = convert(wanted.was.as_ref().filter(|_| now.is_known())?, &Type::String).ok()?;
        let text = |part| Some(convert(&self.value(at, part), &Type::String).ok()?.as_str()?.to_owned());
        let (old, texts) = (old.as_str()?, parts.iter().map(text).collect::<Option<Vec<_>>>()?);
        let mut leads = Vec::new();
        for (position, part) in parts.iter().enumerate() {
            let Some(rest) = old.strip_prefix(&texts[..position].concat()) else { break };
            if let Some(was) = rest.strip_suffix(&texts[position + 1..].concat()) {
                // Beside an interpolation that fits, a literal that fits too is the lesser guess.
                let found = self.trace(at, part, Wanted { was: Some(Value::string(was)), ..wanted.clone() });
                let is_literal = matches!(part.kind, ExprKind::Literal(_));
                leads.extend(found.into_iter().map(|lead| (is_literal, lead)));
            }
        }
        let only_literals = leads.iter().all(|(is_literal, _)| *is_literal);
        leads.retain(|(is_literal, _)| only_literals || !is_literal);
        (!leads.is_empty()).then(|| likeliest(leads.into_iter().map(|(_, lead)| lead).collect()))
    }

    fn call(&mut self, at: At<'_>, expr: &Expr, call: &Call, now: &Value, wanted: &Wanted) -> Vec<Lead> {
        let name = call.name.trim_start_matches("core::");
        let outside = |this: &mut Self, text: &str, weight| {
            let fact = this.add(Kind::Function, format_args!("{name}()"), format!("{name}() {text}"), Some(expr.span));
            this.end_at(fact, weight)
        };
        let followed = match (name, &call.args[..]) {
            ("timestamp" | "plantimestamp" | "uuid" | "bcrypt", _) => {
                Some(vec![outside(self, "gives another value in each run", Weight::Certain)])
            }
            ("try", args) => {
                args.iter().find(|it| at.scope.peek(it).is_some()).map(|it| self.trace(at, it, wanted.clone()))
            }
            ("element", [list, index]) => self.lookup(at, list, index, true, wanted),
            ("jsonencode" | "base64encode", [inner]) => {
                let was = wanted.was.as_ref().and_then(|was| decoded(name, was.as_str()?));
                Some(self.trace(at, inner, Wanted { was, ..wanted.whole() }))
            }
            _ => None,
        };
        followed.unwrap_or_else(|| {
            let mut leads = self.among(at, &call.args.iter().map(Operand::Expr).collect::<Vec<_>>(), now, wanted);
            if name.starts_with("file") || name == "templatefile" {
                leads.push(outside(self, "reads a file, which may have been edited", Weight::Given));
            }
            likeliest(leads)
        })
    }

    /// Where the result has the collection's keys, only the element with the wanted key has a share.
    fn comprehension(&mut self, at: At<'_>, expr: &Expr, each: &For, now: &Value, wanted: &Wanted) -> Vec<Lead> {
        let is_key = |key: &Expr| matches!(&key.kind, ExprKind::Traversal(it) if it.steps.is_empty() && Some(&it.root) == each.key_var.as_ref());
        let collection = self.value(at, &each.collection);
        let step = wanted.path.steps().first().and_then(|first| match &each.key {
            Some(key) => is_key(key).then(|| first.clone()),
            None => {
                let Step::Index(index) = first else { return None };
                Some(
                    steps(&collection)
                        .nth(usize::try_from(index.as_i64().filter(|_| each.condition.is_none())?).ok()?)?
                        .0,
                )
            }
        });
        let element = step.as_ref().and_then(|step| step.apply(&collection));
        let is_source =
            |it: &&Value| if now.is_wholly_known() { search(it, now).is_some() } else { !it.is_wholly_known() };
        if let Some((step, element)) = step.clone().zip(element.filter(is_source)) {
            let same_place =
                Some(Path(wanted.path.steps()[1..].to_vec())).filter(|it| is_same(&part(element, it.steps()), now));
            let inner =
                same_place.or_else(|| search(element, now)).map_or_else(|| wanted.whole(), |path| wanted.at(path));
            return self.trace(at, &each.collection, inner.under(&[step]));
        }
        let mut operands = references(expr);
        operands.retain(|it| !matches!(it, Operand::Reference(it) if each.collection.variables().iter().any(|own| std::ptr::eq(*own, *it))));
        operands.push(Operand::Expr(&each.collection));
        let leads = self.among(at, &operands, now, wanted);
        self.or_written(leads, at, expr.span, wanted)
    }
}

fn references(expr: &Expr) -> Vec<Operand<'_>> {
    expr.variables().into_iter().map(Operand::Reference).collect()
}

/// What went into an encoding function that gave this text.
fn decoded(function: &str, text: &str) -> Option<Value> {
    match function {
        "jsonencode" => craton_value::json::decode_plain(text.as_bytes()).ok(),
        _ => Some(Value::string(String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok()?)),
    }
}
