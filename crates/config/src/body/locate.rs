//! From a path in a body's value back to the text that gave it.

use craton_syntax::{Expr, KeyForm, Span};
use craton_value::Step;

use super::{CompiledBody, Form, Group, Item, Setter};

pub(super) fn in_body(body: &CompiledBody, steps: &[Step]) -> Span {
    let Some((name, rest)) = steps.split_first().and_then(|(first, rest)| Some((first.name()?, rest))) else {
        return body.span;
    };
    if let Some(argument) = body.arguments.iter().find(|argument| &*argument.name == name) {
        return in_expression(&argument.expr, rest);
    }
    let group = body.groups.iter().find(|group| &*group.name == name);
    group.and_then(|group| block(group, rest)).map_or(body.span, |(item, rest)| in_body(&item.body, rest))
}

pub(super) fn setter<'b, 'p>(body: &'b CompiledBody, steps: &'p [Step]) -> Setter<'b, 'p> {
    let Some((first, rest)) = steps.split_first() else { return Setter::Blocks(body.span) };
    if let Some(argument) = body.arguments.iter().find(|argument| first.name() == Some(&argument.name)) {
        return Setter::Argument(&argument.expr, rest);
    }
    let Some(group) = body.groups.iter().find(|group| first.name() == Some(&group.name)) else {
        return Setter::Nothing;
    };
    match block(group, rest) {
        Some((item, rest)) => setter(&item.body, rest),
        None => group.items.first().map_or(Setter::Nothing, |item| Setter::Blocks(item.span)),
    }
}

/// The block that `steps` lead into, and the steps after it. A set's element and a generated block have no place.
fn block<'b, 'p>(group: &'b Group, steps: &'p [Step]) -> Option<(&'b Item, &'p [Step])> {
    let mut plain = group.items.iter().take_while(|item| matches!(item.form, Form::Plain(_)));
    match steps.split_first()? {
        (Step::Attr(_), _) => Some((plain.next()?, steps)),
        (Step::Index(key), rest) => {
            let labelled = |item: &&Item| matches!(&item.form, Form::Plain(Some(label)) if key.as_str() == Some(label));
            let item = match key.as_i64() {
                Some(position) => plain.nth(usize::try_from(position).ok()?),
                None => group.items.iter().find(labelled),
            };
            Some((item?, rest))
        }
    }
}

fn in_expression(expr: &Expr, steps: &[Step]) -> Span {
    steps.split_first().and_then(|(step, rest)| Some(in_expression(part(expr, step)?, rest))).unwrap_or(expr.span)
}

fn part<'a>(expr: &'a Expr, step: &Step) -> Option<&'a Expr> {
    if let (Some(items), Step::Index(key)) = (expr.as_list(), step) {
        return items.get(usize::try_from(key.as_i64()?).ok()?);
    }
    let name = step.name()?;
    let item = expr.as_map()?.iter().rev().find(|item| match &item.form {
        KeyForm::Name(key) => &**key == name,
        _ => item.key.as_text().is_some_and(|key| &**key == name),
    });
    item.map(|item| &item.value)
}
