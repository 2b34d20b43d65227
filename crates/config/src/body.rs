//! A body decoded against a provider's schema: compiled once per declaration, evaluated once per instance.
//!
//! Compiling settles everything that does not depend on values. What is kept is only what was written, so its size
//! does not depend on that of the schema.

mod compile;
mod dynamic;
mod evaluate;
mod locate;
#[cfg(test)]
mod tests;

use craton_eval::Scope;
use craton_model::schema::Block;
use craton_syntax::{Body, Diagnostics, Expr, Name, Span, Traversal};
use craton_value::{Path, Step, Type, Value};

use dynamic::Dynamic;

#[derive(Debug)]
pub struct CompiledBody {
    arguments: Vec<Argument>,
    groups: Vec<Group>,
    /// Where something that is missing is reported.
    span: Span,
}

/// What in a body sets a part of its value.
pub enum Setter<'b, 'p> {
    /// With the steps that lead on into the expression's value.
    Argument(&'b Expr, &'p [Step]),
    /// Nested blocks, of which the path picks none that is written out. The span is the first one's.
    Blocks(Span),
    Nothing,
}

#[derive(Debug)]
struct Argument {
    name: Name,
    /// Among the attributes of the body's object type.
    position: usize,
    expr: Expr,
    constraint: Type,
    /// Only the provider sets it, so it must be null.
    read_only: bool,
}

/// The blocks of one kind, in source order. There are none only if the schema asks for some.
#[derive(Debug)]
struct Group {
    name: Name,
    position: usize,
    /// For a list or set of objects that is written as blocks: the schema that those were read with.
    implied: Option<Block>,
    items: Vec<Item>,
}

#[derive(Debug)]
struct Item {
    /// The header.
    span: Span,
    form: Form,
    body: CompiledBody,
}

#[derive(Debug)]
enum Form {
    /// With its label, if the blocks make a map.
    Plain(Option<Name>),
    Dynamic(Dynamic),
}

impl CompiledBody {
    /// Reports arguments and blocks that are unknown or missing.
    pub fn new(body: &Body, schema: &Block, diagnostics: &mut Diagnostics) -> CompiledBody {
        compile::body(body, schema, diagnostics)
    }

    /// Every expression, the `for_each` and `labels` of dynamic blocks included.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let mut found = Vec::new();
        self.visit(&[], &mut Vec::new(), &mut |expr, _| found.push(expr));
        found.into_iter()
    }

    /// What the body refers to, other than the iterators of its dynamic blocks.
    pub fn traversals(&self) -> Vec<&Traversal> {
        self.traversals_at(&Path::new())
    }

    /// What the part of the body that sets the value at `path` refers to.
    pub fn traversals_at(&self, path: &Path) -> Vec<&Traversal> {
        let mut found = Vec::new();
        self.visit(path.steps(), &mut Vec::new(), &mut |expr, iterators| {
            found.extend(expr.variables().into_iter().filter(|traversal| !iterators.contains(&&traversal.root)));
        });
        found
    }

    /// An object that conforms to the type of `schema`, which must be the one that the body was compiled with.
    /// It keeps its marks. Whatever part has an error is unknown.
    pub fn evaluate(&self, schema: &Block, scope: &dyn Scope, diagnostics: &mut Diagnostics) -> Value {
        evaluate::Context::new(scope).body(self, schema, diagnostics)
    }

    /// The expression that sets the value at `path`, or else the start of the nearest block around it.
    pub fn span_of(&self, path: &Path) -> Span {
        locate::in_body(self, path.steps())
    }

    pub fn setter<'p>(&self, path: &'p Path) -> Setter<'_, 'p> {
        locate::setter(self, path.steps())
    }

    /// The arguments that are in no nested block.
    pub fn arguments(&self) -> impl Iterator<Item = &Expr> {
        self.arguments.iter().map(|argument| &argument.expr)
    }

    /// Visits each expression that has a part in the value at `path`, with the iterators that it can see.
    fn visit<'a>(&'a self, path: &[Step], iterators: &mut Vec<&'a Name>, visit: &mut dyn FnMut(&'a Expr, &[&'a Name])) {
        let wanted = |name: &Name| path.first().is_none_or(|step| step.name() == Some(name));
        self.arguments.iter().filter(|it| wanted(&it.name)).for_each(|argument| visit(&argument.expr, iterators));
        for group in self.groups.iter().filter(|group| wanted(&group.name)) {
            let all_plain = group.items.iter().all(|item| matches!(item.form, Form::Plain(_)));
            let (position, rest) = match path {
                [_, Step::Index(key), rest @ ..] => (key.as_i64().filter(|_| all_plain), rest),
                _ => (None, path.get(1..).unwrap_or_default()),
            };
            for (_, item) in (0..).zip(&group.items).filter(|(i, _)| position.is_none_or(|position| position == *i)) {
                let outer = iterators.len();
                if let Form::Dynamic(dynamic) = &item.form {
                    visit(&dynamic.for_each, iterators);
                    iterators.push(&dynamic.iterator);
                    dynamic.label.iter().for_each(|label| visit(label, iterators));
                }
                item.body.visit(rest, iterators, visit);
                iterators.truncate(outer);
            }
        }
    }
}
