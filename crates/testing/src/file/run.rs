//! `run` blocks.

use craton_config::{Condition, ModuleCall, ProviderName, Repetition};
use craton_engine::PlanOptions;
use craton_model::addr::{Mode, Target};
use craton_model::plan::PlanMode;
use craton_syntax::{Block, Content, Expr, Name, Schema, Span, is_identifier};
use craton_value::Type;

use super::decode::Decoder;
use super::{Alternate, Run};

const RUN: Schema = Schema {
    required: &[],
    optional: &["command", "expect_failures", "parallel", "providers", "state_key"],
    blocks: &[
        ("assert", 0),
        ("module", 0),
        ("override_data", 0),
        ("override_module", 0),
        ("override_resource", 0),
        ("plan_options", 0),
        ("variables", 0),
    ],
};
const ASSERT: Schema = Schema { required: &["condition", "error_message"], ..Schema::EMPTY };
const MODULE: Schema = Schema { required: &["source"], optional: &["version"], blocks: &[] };
const OPTIONS: Schema = Schema { optional: &["mode", "refresh", "replace", "target"], ..Schema::EMPTY };

impl Decoder<'_> {
    pub(super) fn run(&mut self, name: &Name, block: &Block) -> Run {
        if !is_identifier(name) {
            let detail = format!("{name:?} must start with a letter or `_`, and hold only those, digits and dashes.");
            self.error(block.span, "Invalid name", detail);
        }
        let content = self.content(block, &RUN);
        self.constant(&content, "parallel", Type::Bool);
        let expected = self.list(&content, "expect_failures");
        Run {
            name: name.clone(),
            applies: self.choice(&content, "command", ["apply", "plan"]).unwrap_or(true),
            options: self.single(&content, "plan_options").map(|block| self.options(block)).unwrap_or_default(),
            variables: self.variables(&content),
            module: self.single(&content, "module").and_then(|block| self.alternate(name, block)),
            state_key: self.text(&content, "state_key").map(|key| key.to_string()),
            providers: content.expr("providers").map(|expr| self.passed_providers(expr)).unwrap_or_default(),
            overrides: self.overrides(&content),
            asserts: content.blocks_of("assert").filter_map(|block| self.assertion(block)).collect(),
            expected_failures: expected.iter().filter_map(|it| Some((self.checkable(it)?, it.span))).collect(),
            span: block.span,
        }
    }

    fn options(&mut self, block: &Block) -> PlanOptions {
        let (content, mut options) = (self.content(block, &OPTIONS), PlanOptions::default());
        options.skip_refresh =
            self.constant(&content, "refresh", Type::Bool).and_then(|it| it.as_bool()) == Some(false);
        if self.choice(&content, "mode", ["refresh-only", "normal"]) == Some(true) {
            options.mode = PlanMode::RefreshOnly;
            if options.skip_refresh {
                self.error(
                    block.span,
                    "Conflicting arguments",
                    "With `refresh = false` a refresh-only plan has nothing to do.",
                );
            }
        }
        options.targets =
            self.list(&content, "target").iter().filter_map(|it| self.target(it)).map(Into::into).collect();
        for expr in self.list(&content, "replace") {
            match self.target(expr).map(Target::into_instance) {
                Some(Ok(instance)) if instance.resource.mode == Mode::Managed => options.replace.push(instance),
                Some(_) => self.error(expr.span, "Invalid address", "Only a managed resource can be replaced."),
                None => {}
            }
        }
        options
    }

    fn alternate(&mut self, run: &Name, block: &Block) -> Option<Alternate> {
        let content = self.content(block, &MODULE);
        let call = ModuleCall {
            name: run.clone(),
            source: content.expr("source")?.clone(),
            version: content.expr("version").cloned(),
            repetition: Repetition::Single,
            providers: Vec::new(),
            depends_on: Vec::new(),
            arguments: Default::default(),
            span: block.span,
            body_span: block.body.span(),
        };
        // The other engines file it under this name, and each must find what another has installed.
        let steps = self.path.strip_suffix(".tftest.hcl").unwrap_or(self.path).split('/');
        let path = ["test"].into_iter().chain(steps).chain([&**run]).map(Name::from).collect();
        Some(Alternate { call, path, config: None })
    }

    fn passed_providers(&mut self, expr: &Expr) -> Vec<(ProviderName, ProviderName, Span)> {
        let name = |expr: &Expr| {
            let traversal = expr.as_traversal().filter(|it| it.steps.len() == usize::from(it.attr(0).is_some()))?;
            Some(ProviderName { alias: traversal.attr(0).cloned(), local_name: traversal.root })
        };
        let pairs = expr.as_map().and_then(|items| {
            items.iter().map(|item| Some((name(&item.key)?, name(&item.value)?, item.value.span))).collect()
        });
        pairs.unwrap_or_else(|| {
            self.error(expr.span, "Invalid provider reference", "Write { NAME = NAME.ALIAS }, with no quotes.");
            Vec::new()
        })
    }

    fn assertion(&mut self, block: &Block) -> Option<Condition> {
        let content = self.content(block, &ASSERT);
        let condition = content.expr("condition")?.clone();
        if condition.variables().is_empty() {
            self.error(condition.span, "Constant condition", "A condition that refers to nothing checks nothing.");
        }
        Some(Condition { condition, error_message: content.expr("error_message")?.clone(), span: block.span })
    }

    /// The address of something in the root module that can have conditions.
    fn checkable(&mut self, expr: &Expr) -> Option<String> {
        let traversal = expr.as_traversal();
        let named = traversal.as_ref().filter(|it| matches!(&*it.root, "var" | "output" | "check"));
        let address = match (named, traversal.as_ref().map(Target::from_traversal)) {
            (Some(named), _) => named.attr(0).map(|name| format!("{}.{name}", named.root)),
            (_, Some(Ok(target))) if target.module().is_root() => Some(target.to_string()),
            _ => None,
        };
        let address = address.filter(|address| !address.starts_with("local."));
        if address.is_none() {
            let detail = "Only a variable, an output, a check, a resource or a data source of the module can be named.";
            self.error(expr.span, "Invalid expect_failures", detail);
        }
        address
    }

    fn list<'c>(&mut self, content: &'c Content, name: &str) -> &'c [Expr] {
        let Some(expr) = content.expr(name) else { return &[] };
        expr.as_list().unwrap_or_else(|| {
            self.error(expr.span, "Expected a list", format!("Write {name:?} out in brackets."));
            &[]
        })
    }
}
