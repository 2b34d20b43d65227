//! Configures each instance of a provider when it is first needed, once in a walk.

use std::sync::{Arc, OnceLock};

use craton_config::{KeyScope, Repetition, ResolvedProvider};
use craton_model::addr::{InstanceKey, ProviderConfig, ProviderInstance, ProviderSource};
use craton_model::provider::{Preset, Problem, Provider};
use craton_syntax::{Diagnostic, Span};
use craton_value::{Type, Value, convert};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{Each, Expansion, Frame, Phase, Scope, Walk};
use crate::graph::{Kind, NodeId, ProviderDecl};
use crate::pool::Pool;
use crate::report::{self, Outcome};

type Place = Arc<OnceLock<Outcome<Arc<dyn Provider>>>>;

pub struct Providers<'e> {
    pool: &'e Pool<'e>,
    ready: Mutex<FxHashMap<ProviderInstance, Place>>,
    unsettled: Mutex<Vec<ProviderConfig>>,
}

impl<'e> Providers<'e> {
    pub fn new(pool: &'e Pool<'e>) -> Self {
        Self { pool, ready: Mutex::default(), unsettled: Mutex::default() }
    }
}

impl<'e> Walk<'e> {
    /// While validating it is not configured. `user` is who needs it, and where that is written.
    pub fn provider(
        &self,
        addr: &ProviderInstance,
        user: &dyn std::fmt::Display,
        span: Option<Span>,
    ) -> Outcome<Arc<dyn Provider>> {
        let place = {
            let mut ready = self.providers.ready.lock();
            ready.get(addr).cloned().unwrap_or_else(|| ready.entry(addr.clone()).or_default().clone())
        };
        let missing = |what: &str| {
            let detail = format!(
                "{user} needs {addr}, and the configuration has no such {what}. An object is destroyed by the provider \
                 that made it, so that must stay for as long as the object does."
            );
            self.report.fail(Diagnostic::error("Provider configuration is missing", detail).at(span))
        };
        let start = || match self.provider_decl(&addr.config) {
            Some((node, decl)) => self.start_written(addr, node, decl, &missing),
            None if addr.config.alias.is_none() && addr.config.module.is_root() => self.start_implied(addr),
            None if self.context.config.assumes_a_caller => self.any_provider(&addr.config.source),
            None => Err(missing("`provider` block")),
        };
        let preset = || self.context.providers.preset(addr).map(|preset| self.start_preset(addr, preset));
        place.get_or_init(|| preset().unwrap_or_else(start)).clone()
    }

    /// Those that were given a configuration with unknown values.
    pub fn unsettled_providers(&self) -> Vec<ProviderConfig> {
        self.providers.unsettled.lock().clone()
    }

    /// Lets its processes end. Whoever needs one after all starts it again.
    pub fn end_provider(&self, config: &ProviderConfig) {
        self.providers.ready.lock().retain(|addr, _| addr.config != *config);
        self.providers.pool.end(config);
    }

    fn start_preset(&self, addr: &ProviderInstance, preset: Preset) -> Outcome<Arc<dyn Provider>> {
        match preset {
            Preset::Config(config) if self.setup.phase != Phase::Validate => self.configure(addr, None, &config),
            Preset::Invalid(errors) => self.report.absorb(errors).and(Err(report::Failed)),
            _ => self.any_provider(&addr.config.source),
        }
    }

    /// For calls to which a configuration makes no difference.
    pub fn any_provider(&self, source: &ProviderSource) -> Outcome<Arc<dyn Provider>> {
        self.providers.pool.any(source).map_err(|problem| self.report.fail(report::diagnostic(problem)))
    }

    fn provider_decl(&self, config: &ProviderConfig) -> Option<(NodeId, &'e ProviderDecl<'e>)> {
        let node = self.graph.find_provider(config)?;
        match &self.graph.decl(node).kind {
            Kind::Provider(decl) => Some((node, decl)),
            _ => None,
        }
    }

    fn start_implied(&self, addr: &ProviderInstance) -> Outcome<Arc<dyn Provider>> {
        let source = &addr.config.source;
        if self.setup.phase == Phase::Validate {
            return self.any_provider(source);
        }
        let schemas = self.context.providers.provider(source);
        let schema = schemas.map_err(|problem| self.report.fail(report::diagnostic(problem)))?.config();
        if let Some((name, _)) = schema.block.attributes.iter().find(|(_, attribute)| attribute.required) {
            let detail = format!("{source} needs `{name}`. Set it in a `provider` block of the root module.");
            return Err(self.report.fail(Diagnostic::error("Provider is not configured", detail)));
        }
        self.configure(addr, None, &schema.block.empty_value())
    }

    fn start_written(
        &self,
        addr: &ProviderInstance,
        node: NodeId,
        decl: &ProviderDecl<'_>,
        missing: &dyn Fn(&str) -> report::Failed,
    ) -> Outcome<Arc<dyn Provider>> {
        let validating = self.setup.phase == Phase::Validate;
        // An empty block may only stand for one that a caller will pass in.
        if validating && decl.block.is_empty() {
            return self.any_provider(&addr.config.source);
        }
        self.report.absorb(decl.faults.iter().cloned())?;
        let detached = Frame::detached(self.graph, self.graph.module(node), addr.config.module.unkeyed());
        let scope = self.scope(self.frames_of(node).first().unwrap_or(&detached));
        let each = match scope.expand(&decl.block.for_each.clone().map_or(Repetition::Single, Repetition::ForEach))? {
            Expansion::Unknown => Each::NONE,
            expansion => expansion.each(expansion.position(&addr.key).ok_or_else(|| missing("instance of it"))?),
        };
        let config = scope.with_each(&each).evaluate_body(&decl.body, &decl.schema.block)?.unmark_deep();
        if !validating {
            return self.configure(addr, Some(decl), &config);
        }
        let provider = self.any_provider(&addr.config.source)?;
        self.provider_problems(addr, Some(decl), provider.validate_config(&config).problems).map(|()| provider)
    }

    fn configure(
        &self,
        addr: &ProviderInstance,
        decl: Option<&ProviderDecl<'_>>,
        config: &Value,
    ) -> Outcome<Arc<dyn Provider>> {
        let pool = self.providers.pool;
        if !config.is_wholly_known() {
            self.providers.unsettled.lock().push(addr.config.clone());
        }
        if let Some(provider) = pool.configured(addr, config) {
            return Ok(provider);
        }
        let provider = pool.unconfigured(&addr.config.source);
        let provider = provider.map_err(|problem| self.report.fail(report::diagnostic(problem)))?;
        self.provider_problems(addr, decl, provider.validate_config(config).problems)?;
        let version = self.context.config.dialect.language_version();
        self.provider_problems(addr, decl, provider.configure(config, version))?;
        pool.keep(addr.clone(), config.clone(), provider.clone());
        Ok(provider)
    }

    fn provider_problems(
        &self,
        addr: &ProviderInstance,
        decl: Option<&ProviderDecl<'_>>,
        all: Vec<Problem>,
    ) -> Outcome {
        self.report.absorb(all.into_iter().map(|problem| {
            let span = decl.map(|decl| problem.path.as_ref().map_or(decl.block.span, |path| decl.body.span_of(path)));
            report::diagnostic(problem).at(span).with_address(addr)
        }))
    }
}

impl<'a> Scope<'a> {
    /// Where the key of a provider instance is evaluated: here, or in a module call around this.
    pub fn of_provider_key(&self, written: KeyScope) -> Scope<'a> {
        let walk = self.walk;
        let caller = |frame: &Frame| walk.frames(walk.context.config[frame.module].parent?).get(frame.parent);
        let mut outwards = std::iter::successors(Some(self.frame), |frame| caller(frame));
        let called = outwards.find(|frame| written == KeyScope::Call(frame.module));
        called.and_then(|frame| Some(walk.scope(caller(frame)?).with_each(&frame.each))).unwrap_or(*self)
    }

    /// The instance of a provider that serves the block being evaluated.
    pub fn provider_instance(&self, resolved: &ResolvedProvider<'_>) -> Outcome<ProviderInstance> {
        let config = resolved.config.clone();
        let Some(key) = resolved.key else { return Ok(ProviderInstance { config, key: InstanceKey::None }) };
        let walk = self.walk;
        let value = self.of_provider_key(key.scope).evaluate(key.expr)?;
        let invalid =
            |detail| Err(walk.report.fail(Diagnostic::error("Invalid provider key", detail).at(key.expr.span)));
        match convert(&value, &Type::String).ok().and_then(|text| InstanceKey::from_value(&text)) {
            _ if !value.marks().is_empty() => {
                invalid("It is stored in the state, so it cannot be sensitive or ephemeral.")
            }
            _ if walk.setup.phase == Phase::Validate => Ok(ProviderInstance { config, key: InstanceKey::None }),
            Some(key) => Ok(ProviderInstance { config, key }),
            None => invalid("It must be a string that is known before apply."),
        }
    }
}
