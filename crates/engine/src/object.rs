//! The life of one object: upgrade, refresh, plan, apply. Nothing here knows of graphs or expressions.
//!
//! Values come in and go out with their marks. Providers never see marks, and are never trusted: each reply is
//! checked against the schema, and against what the provider said before.

mod apply;
mod compatible;
mod difference;
mod identity;
mod ignore;
mod load;
mod plan;
mod propose;
mod read;
mod valid;

use std::sync::Arc;
use std::time::Instant;

use craton_config::body::CompiledBody;
use craton_model::Dialect;
use craton_model::addr::{AbsInstance, DeposedKey, ProviderInstance};
use craton_model::event::{Event, Observer, Task, Work};
use craton_model::provider::{Problem, Provider, Remote, Reply};
use craton_model::schema::Schema;
use craton_model::state::{Attributes, Dependencies, Json, Object};
use craton_syntax::{Diagnostic, Span};
use craton_value::{Marks, Path, Type, Value, json};

pub use apply::Aftermath;
pub use compatible::check_compatible;
pub use difference::{differences, differences_by, is_blank, is_same};
pub use identity::{real_id, shared_name};
pub use ignore::in_plan as with_ignored;
pub use plan::{Proposal, Wishes};

use crate::Interrupt;
use crate::report::{self, Failed, Outcome, Report};
use crate::throttle::Throttle;

/// One object's place, and all that it takes to talk to a provider about it.
#[derive(Clone)]
pub struct Site<'a> {
    pub addr: AbsInstance,
    pub deposed: Option<DeposedKey>,
    pub schema: Arc<Schema>,
    pub provider: Arc<dyn Provider>,
    pub provider_addr: ProviderInstance,
    pub throttle: Arc<Throttle>,
    pub interrupt: &'a Interrupt,
    pub meta: Option<Value>,
    /// The block's body and header, unless it has left the configuration.
    pub written: Option<(&'a CompiledBody, Span)>,
    pub dialect: Dialect,
    pub report: &'a Report,
    pub observer: &'a dyn Observer,
}

/// What is stored about an object beside what its provider says.
#[derive(Clone, Debug, Default)]
pub struct Standing {
    pub tainted: bool,
    pub dependencies: Dependencies,
    pub create_before_destroy: bool,
}

impl Standing {
    pub fn of(object: &Object) -> Standing {
        let Object { tainted, create_before_destroy, .. } = *object;
        Standing { tainted, dependencies: object.dependencies.clone(), create_before_destroy }
    }
}

impl Site<'_> {
    pub fn type_name(&self) -> &str {
        &self.addr.resource.type_name
    }

    pub fn null(&self) -> Value {
        Value::null(self.schema.block.ty().clone())
    }

    /// An object that does not exist.
    pub fn absent(&self) -> Remote {
        Remote { value: self.null(), private: Vec::new(), identity: None }
    }

    pub fn error(&self, title: &str, detail: impl Into<String>) -> Failed {
        self.report.fail(self.locate(Diagnostic::error(title, detail), None))
    }

    /// The object as state holds it. `None` if it does not exist.
    pub fn encode(&self, object: &Remote, standing: Standing) -> Outcome<Option<Arc<Object>>> {
        if object.value.is_null() {
            return Ok(None);
        }
        let text = |value: &Value, ty: &Type| {
            let text = json::encode(&value.unmark_deep().unknown_as_null(), ty).map_err(|error| error.to_string());
            text.and_then(|text| Json::parse(text).map_err(|error| error.to_string()))
                .map_err(|reason| self.error("Cannot store the object", format!("{reason}.")))
        };
        let value = self.schema.block.without_write_only(&object.value);
        let identity = self.schema.identity.as_ref();
        Ok(Some(Arc::new(Object {
            schema_version: self.schema.version,
            attributes: Attributes::Json(text(&value, self.schema.block.ty())?),
            sensitive_paths: sensitive_paths(&value),
            private: object.private.clone(),
            tainted: standing.tainted,
            dependencies: standing.dependencies,
            create_before_destroy: standing.create_before_destroy,
            identity: object
                .identity
                .as_ref()
                .zip(identity)
                .map(|(it, schema)| text(it, schema.block.ty()))
                .transpose()?,
            identity_schema_version: self.dialect.is_terraform().then(|| identity.map_or(0, |schema| schema.version)),
        })))
    }

    fn locate(&self, diagnostic: Diagnostic, path: Option<&Path>) -> Diagnostic {
        let span = self.written.map(|(body, header)| path.map_or(header, |path| body.span_of(path)));
        diagnostic.at(span).with_address(&self.addr)
    }

    /// Reports what a provider has to say, and fails if any of it is an error.
    pub fn problems(&self, problems: Vec<Problem>) -> Outcome {
        self.report.absorb(problems.into_iter().map(|mut problem| {
            let path = problem.path.take();
            self.locate(report::diagnostic(problem), path.as_ref())
        }))
    }

    fn answer<T>(&self, reply: Reply<T>) -> Outcome<T> {
        self.problems(reply.problems)?;
        reply.result.ok_or_else(|| self.provider_fault("gave no answer", &[]))
    }

    fn provider_fault(&self, what: &str, particulars: &[String]) -> Failed {
        let lines: String = particulars.iter().map(|line| format!("\n  {line}")).collect();
        let source = &self.provider_addr.config.source;
        let detail = format!("For {}, {source} {what}. This is a fault in the provider.{lines}", self.addr);
        self.error("Provider broke the protocol", detail)
    }

    /// Gives a value from a provider the marks of `like`, and those that the schema asks for.
    fn marked(&self, value: &Value, like: &Value) -> Value {
        self.schema.block.mark_sensitive(&value.mark_paths(&sensitive_paths(like), Marks::SENSITIVE))
    }

    /// Takes in an object from a provider. OpenTofu keeps no identities.
    fn received(&self, object: Remote, like: &Value) -> Remote {
        let identity = object.identity.filter(|_| self.dialect.is_terraform());
        Remote { value: self.marked(&object.value, like), private: object.private, identity }
    }

    /// Tells the observer when `work` starts and how it ends.
    pub fn observed<T>(
        &self,
        work: Work,
        before: &Value,
        call: impl FnOnce() -> Outcome<T>,
        shown: impl FnOnce(&T) -> &Value,
    ) -> Outcome<T> {
        let task = Task { work, addr: &self.addr, deposed: self.deposed.as_ref() };
        self.observer.observe(Event::Started { task, value: before });
        let start = Instant::now();
        let outcome = call();
        self.observer.observe(match &outcome {
            Ok(result) => Event::Finished { task, value: shown(result), elapsed: start.elapsed() },
            Err(Failed) => Event::Failed { task, elapsed: start.elapsed() },
        });
        outcome
    }
}

fn sensitive_paths(value: &Value) -> Vec<Path> {
    value.marked_paths(Marks::SENSITIVE)
}

fn unmarked(object: &Remote) -> Remote {
    Remote { value: object.value.unmark_deep(), ..object.clone() }
}

/// The attribute of an object that may be null or unknown, in which case the attribute is too.
fn member(object: &Value, name: &str) -> Value {
    object.get(name).cloned().unwrap_or_else(|| {
        let ty = object.ty().attribute(name).cloned().unwrap_or(Type::Dynamic);
        if object.is_known() { Value::null(ty) } else { Value::unknown(ty) }
    })
}
