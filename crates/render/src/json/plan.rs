//! A plan in JSON.

use std::io::Write;

use craton_model::addr::{Mode, Selector, Target};
use craton_model::plan::{Action, Importing, Invocation, OutputChange, Plan, PlanMode, ResourceChange, Staging};
use craton_model::schema::Schemas;
use craton_value::Value;
use serde_json::value::RawValue;

use super::Writer;
use super::modules::Module;
use crate::RenderError;
use crate::style::spill;

/// `show -json` of a plan: one line, with `configuration` as its member of that name. It holds sensitive values.
pub fn plan_json(
    out: &mut dyn Write,
    plan: &Plan,
    schemas: &dyn Schemas,
    configuration: &RawValue,
) -> Result<(), RenderError> {
    let mut json = Writer::default();
    json.object(|json| Document { out, plan, schemas }.write(json, configuration))?;
    out.write_all(json.finish()?.as_bytes())?;
    Ok(out.flush()?)
}

struct Document<'a> {
    out: &'a mut dyn Write,
    plan: &'a Plan,
    schemas: &'a dyn Schemas,
}

impl Document<'_> {
    fn write(&mut self, json: &mut Writer, configuration: &RawValue) -> Result<(), RenderError> {
        let plan = self.plan;
        json.key("format_version").string("1.2");
        json.key("terraform_version").string(plan.dialect.language_version());
        json.members("variables", &plan.variables, |json, value| json.key("value").value(value));
        json.key("planned_values").object(|json| self.planned_values(json))?;
        let drift =
            plan.drift.iter().filter(|drift| plan.mode == PlanMode::RefreshOnly || drift.action != Action::NoOp);
        self.changes(json, "resource_drift", drift.collect())?;
        self.changes(json, "resource_changes", plan.listed_changes().collect())?;
        json.members("output_changes", &plan.outputs, Writer::output_change);
        self.invocations(json)?;
        if !plan.prior_state.is_empty() {
            json.key("prior_state").state(self.out, &plan.prior_state, self.schemas, plan.dialect)?;
        }
        json.key("configuration").raw(configuration);
        if !plan.relevant_attributes.is_empty() {
            json.key("relevant_attributes").each(&plan.relevant_attributes, |json, (addr, path)| {
                json.object(|json| {
                    json.key("resource").text(addr);
                    json.key("attribute").path(path);
                });
            });
        }
        json.checks(&plan.checks);
        json.key("timestamp").string(&plan.timestamp);
        if plan.dialect.is_terraform() {
            json.key("applyable").bool(!plan.errored && plan.has_changes());
            json.key("complete").bool(!plan.errored && !is_partial(plan));
        }
        json.key("errored").bool(plan.errored);
        if let Some(staging) =
            Some(&plan.staging).filter(|it| **it != Staging::default()).and_then(|it| serde_json::to_value(it).ok())
        {
            json.key("craton").raw(staging);
        }
        Ok(())
    }

    fn planned_values(&mut self, json: &mut Writer) -> Result<(), RenderError> {
        let outputs = self.plan.outputs.iter().filter(|(_, change)| change.action != Action::Delete);
        json.members("outputs", outputs, |json, change| {
            json.key("sensitive").bool(change.sensitive);
            if change.after.is_wholly_known() {
                json.key("type").ty(change.after.ty());
                json.key("value").value(&change.after);
            }
        });
        let mut root = Module::default();
        let remains = |change: &&ResourceChange| change.action != Action::Delete && change.deposed.is_none();
        let mut remaining: Vec<&ResourceChange> = self.plan.changes.iter().filter(remains).collect();
        // This list alone is sorted as text, which puts `[10]` before `[2]`.
        remaining.sort_by_cached_key(|change| change.addr.to_string());
        for change in remaining {
            root.insert(&change.addr.module, change);
        }
        root.write(json.key("root_module"), None, &mut |json, change| {
            json.object(|json| self.planned_resource(json, change))?;
            Ok(spill(&mut json.text, self.out)?)
        })
    }

    fn planned_resource(&self, json: &mut Writer, change: &ResourceChange) -> Result<(), RenderError> {
        let provider = &change.provider.config.source;
        let schema = self.schemas.resource(provider, &change.addr.resource)?;
        json.key("address").text(&change.addr);
        json.resource_parts(&change.addr, provider);
        json.key("schema_version").raw(schema.version);
        if change.after.children().iter().any(Value::is_known) {
            json.key("values").value(&change.after);
        }
        // For a replacement, the engines list here only what the plan itself has marked.
        if change.action.is_replace() {
            json.key("sensitive_values").marks(&change.after);
        } else {
            json.key("sensitive_values").secrets(&change.after, &schema.block);
        }
        if let (Some(identity), Some(schema)) = (self.identity(&change.after_identity), &schema.identity) {
            json.key("identity_schema_version").raw(schema.version);
            json.key("identity").value(identity);
        }
        Ok(())
    }

    fn changes(&mut self, json: &mut Writer, name: &str, changes: Vec<&ResourceChange>) -> Result<(), RenderError> {
        if changes.is_empty() {
            return Ok(());
        }
        json.key(name).array(|json| {
            changes.into_iter().try_for_each(|change| {
                json.object(|json| self.resource_change(json, change))?;
                Ok(spill(&mut json.text, self.out)?)
            })
        })
    }

    fn resource_change(&self, json: &mut Writer, change: &ResourceChange) -> Result<(), RenderError> {
        let (addr, provider) = (&change.addr, &change.provider.config.source);
        let schema = self.schemas.resource(provider, &addr.resource)?;
        json.key("address").text(addr);
        json.optional("previous_address", change.previous_addr.as_ref());
        json.optional("module_address", (!addr.module.is_root()).then_some(&addr.module));
        json.resource_parts(addr, provider);
        json.optional("deposed", change.deposed.as_ref());
        json.key("change").object(|json| {
            json.transition(change.action, &change.before, &change.after, "{}");
            json.key("before_sensitive").secrets(&change.before, &schema.block);
            json.key("after_sensitive").secrets(&change.after, &schema.block);
            if !change.cause.replace_paths.is_empty() {
                json.key("replace_paths").each(&change.cause.replace_paths, Writer::path);
            }
            if let Some(importing) = &change.importing {
                json.key("importing").object(|json| match importing {
                    Importing::Id(id) => json.key("id").string(id),
                    Importing::Identity(identity) => json.key("identity").value(identity),
                });
            }
            json.optional("generated_config", change.cause.generated_block.as_ref());
            for (name, identity) in
                [("before_identity", &change.before_identity), ("after_identity", &change.after_identity)]
            {
                self.identity(identity).into_iter().for_each(|identity| json.key(name).value(identity));
            }
        });
        if let Some(Ok(reason)) = change.cause.reason.as_ref().map(serde_json::to_string) {
            json.key("action_reason").raw(reason);
        }
        Ok(())
    }

    /// Only Terraform shows identities.
    fn identity<'v>(&self, identity: &'v Option<Value>) -> Option<&'v Value> {
        identity.as_ref().filter(|identity| self.plan.dialect.is_terraform() && !identity.is_null())
    }

    fn invocations(&self, json: &mut Writer) -> Result<(), RenderError> {
        if self.plan.invocations.is_empty() {
            return Ok(());
        }
        json.key("action_invocations").array(|json| {
            self.plan.invocations.iter().try_for_each(|run| json.object(|json| self.invocation(json, run)))
        })
    }

    fn invocation(&self, json: &mut Writer, invocation: &Invocation) -> Result<(), RenderError> {
        let (addr, provider) = (&invocation.addr, &invocation.provider.config.source);
        let (schema, config) = (self.schemas.resource(provider, &addr.resource)?, &invocation.config);
        json.key("address").text(addr);
        json.key("type").string(&addr.resource.type_name);
        json.key("name").string(&addr.resource.name);
        if !config.is_null() {
            json.key("config_values").value(config);
            json.key("config_sensitive").secrets(config, &schema.block);
            json.key("config_unknown").unknowns(config);
        }
        json.key("provider_name").text(provider);
        match &invocation.trigger {
            None => json.key("invoke_action_trigger").raw("{}"),
            Some(trigger) => json.key("lifecycle_action_trigger").object(|json| {
                json.key("triggering_resource_address").text(&trigger.resource);
                json.key("action_trigger_event").text(format_args!("{:?}", trigger.event));
                json.key("action_trigger_block_index").raw(trigger.block_index);
                json.key("actions_list_index").raw(trigger.action_index);
            }),
        }
        Ok(())
    }
}

/// Whether the options left part of the configuration out. Naming an action to invoke does not count.
fn is_partial(plan: &Plan) -> bool {
    let narrows = |target: &Selector| match target {
        Selector::Exact(Target::Resource(addr)) => addr.resource.mode != Mode::Action,
        Selector::Exact(Target::Instance(addr)) => addr.resource.mode != Mode::Action,
        _ => true,
    };
    plan.targets.iter().any(narrows) || !plan.excludes.is_empty() || !plan.staging.deferred.is_empty()
}

impl Writer {
    fn output_change(&mut self, change: &OutputChange) {
        self.transition(change.action, &change.before, &change.after, "false");
        self.key("before_sensitive").bool(change.sensitive);
        self.key("after_sensitive").bool(change.sensitive);
    }

    /// `all_known` is the JSON that says that nothing is unknown.
    fn transition(&mut self, action: Action, before: &Value, after: &Value, all_known: &str) {
        self.key("actions").raw(match action {
            Action::NoOp => r#"["no-op"]"#,
            Action::Create => r#"["create"]"#,
            Action::Read => r#"["read"]"#,
            Action::Update => r#"["update"]"#,
            Action::DeleteThenCreate => r#"["delete","create"]"#,
            Action::CreateThenDelete => r#"["create","delete"]"#,
            Action::Delete => r#"["delete"]"#,
            Action::Forget => r#"["forget"]"#,
            Action::Open => r#"["open"]"#,
        });
        self.key("before").value(before);
        if after.is_known() {
            self.key("after").value(after);
        }
        self.key("after_unknown");
        if after.is_wholly_known() { self.raw(all_known) } else { self.unknowns(after) }
    }
}
