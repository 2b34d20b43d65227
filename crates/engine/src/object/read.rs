//! What has no stored object to change: data sources, ephemeral resources and actions.

use craton_model::event::Work;
use craton_model::provider::Lease;
use craton_value::{Marks, Value};

use super::Site;
use super::propose::propose;
use crate::report::Outcome;

impl Site<'_> {
    pub fn validate(&self, config: &Value) -> Outcome {
        self.problems(self.provider.validate(self.addr.resource.mode, self.type_name(), &config.unmark_deep()))
    }

    /// What is known of a data source or an ephemeral resource before the provider is asked.
    pub fn placeholder(&self, config: &Value) -> Value {
        let block = &self.schema.block;
        self.marked(&propose(block, &Value::unknown(block.ty().clone()), &config.unmark_deep()), config)
    }

    pub fn read_data(&self, config: &Value) -> Outcome<Value> {
        self.validate(config)?;
        let read = || {
            let call = || self.provider.read_data_for(&self.addr, &config.unmark_deep(), self.meta.as_ref());
            let reply =
                if self.may_act(config) { self.throttle.once(call) } else { self.throttle.read(self.interrupt, call) };
            self.complete(&self.answer(reply)?, config)
        };
        self.observed(Work::Read, &self.null(), read, |value| value)
    }

    /// A few data sources run a program or send a request of the user's choice, which may change something.
    fn may_act(&self, config: &Value) -> bool {
        let method = config.get("method").and_then(Value::as_str).map(str::to_uppercase);
        matches!(self.type_name(), "external" | "local_command" | "aws_lambda_invocation")
            || method.is_some_and(|method| method != "GET" && method != "HEAD")
    }

    pub fn open(&self, config: &Value) -> Outcome<(Value, Lease)> {
        self.validate(config)?;
        let open = || {
            let call = || self.provider.open(self.type_name(), &config.unmark_deep());
            let (value, lease) = self.answer(self.throttle.once(call))?;
            Ok((self.complete(&value, config)?.with_marks(Marks::EPHEMERAL), lease, self.null()))
        };
        self.observed(Work::Open, &self.null(), open, |(_, _, shown)| shown).map(|(value, lease, _)| (value, lease))
    }

    pub fn renew(&self, lease: &Lease) -> Outcome<Lease> {
        let renew = || Ok((self.answer(self.provider.renew(self.type_name(), lease))?, self.null()));
        self.observed(Work::Renew, &self.null(), renew, |(_, shown)| shown).map(|(lease, _)| lease)
    }

    pub fn close(&self, lease: &Lease) -> Outcome {
        let close = || self.problems(self.provider.close(self.type_name(), lease)).map(|()| self.null());
        self.observed(Work::Close, &self.null(), close, |shown| shown).map(drop)
    }

    fn complete(&self, value: &Value, config: &Value) -> Outcome<Value> {
        if value.is_null() || !value.is_wholly_known() {
            return Err(self.provider_fault("gave a result that is null or not wholly known", &[]));
        }
        Ok(self.marked(value, config))
    }
}
