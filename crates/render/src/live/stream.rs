//! The machine-readable output of `-json`: one message on each line.

mod hooks;
mod planned;

use std::fmt::Display;
use std::io::Write;

use craton_model::Dialect;
use craton_model::addr::AbsInstance;
use craton_model::event::{Event, Observer};
use craton_model::plan::Plan;
use serde::Serialize;

use super::feed::{Feed, REMINDER_INTERVAL};
use crate::json::Writer;
use crate::{Operation, Outputs, Style, Tally};

/// Messages reach the writer within a moment, at [`JsonStream::flush`], and when this is dropped.
pub struct JsonStream {
    feed: Feed,
    messages: Messages,
}

impl JsonStream {
    /// Starts the stream with its `version` message.
    pub fn new(out: Box<dyn Write + Send>, dialect: Dialect) -> JsonStream {
        let messages = Messages { dialect };
        let feed = Feed::new(out, REMINDER_INTERVAL, Box::new(move |task, _, time| messages.reminder(task, time)));
        let version = dialect.language_version();
        feed.push(&messages.info("version", format_args!("Craton {version}"), |json| {
            json.key(messages.engine()).string(version);
            json.key("craton").string(env!("CARGO_PKG_VERSION"));
            json.key("ui").string(if dialect.is_terraform() { "1.3" } else { "1.2" });
        }));
        JsonStream { feed, messages }
    }

    /// The drift, the changes, their summary and the planned outputs.
    pub fn plan(&self, plan: &Plan) {
        self.messages.plan(plan, &mut |line| self.feed.push(&line));
    }

    /// The changes alone, with which the apply of a saved plan starts.
    pub fn planned_changes(&self, plan: &Plan) {
        self.messages.planned_changes(plan, &mut |line| self.feed.push(&line));
    }

    /// The summary of what has been done.
    pub fn summary(&self, operation: Operation) {
        self.feed.push(&self.messages.summary(self.feed.tally(), operation));
    }

    /// The outputs after an apply. A sensitive one has no value.
    pub fn outputs(&self, outputs: &Outputs) {
        self.feed.push(&self.messages.info("outputs", format_args!("Outputs: {}", outputs.len()), |json| {
            json.key("outputs").object(|json| {
                for (name, output) in outputs {
                    json.key(name).object(|json| {
                        json.key("sensitive").bool(output.sensitive);
                        json.optional("deprecated", output.deprecated.as_ref());
                        json.key("type").ty(output.value.ty());
                        if !output.sensitive {
                            json.key("value").value(&output.value);
                        }
                    });
                }
            });
        }));
    }

    /// `diagnostic` serializes as one of the diagnostics of `validate -json`.
    pub fn diagnostic(&self, is_error: bool, title: &str, diagnostic: &impl Serialize) {
        let (level, label) = if is_error { ("error", "Error") } else { ("warn", "Warning") };
        let body = serde_json::to_string(diagnostic).unwrap_or_else(|_| "null".into());
        self.feed.push(&self.messages.line(level, "diagnostic", &format_args!("{label}: {title}"), &mut |json| {
            json.key("diagnostic").raw(&body);
        }));
    }

    /// A message of a kind that only one command has. Each member is a name and JSON text.
    pub fn message(&self, level: &str, kind: &str, text: &str, members: &[(&str, String)]) {
        self.feed.push(&self.messages.line(level, kind, &text, &mut |json| {
            members.iter().for_each(|(name, value)| json.key(name).raw(value));
        }));
    }

    /// A line of text with no structure.
    pub fn log(&self, text: &str) {
        self.feed.push(&self.messages.info("log", text, |_| {}));
    }

    /// A stage of `init`. Terraform gives each a code.
    pub fn milestone(&self, code: &str, text: &str) {
        self.feed.push(&match self.messages.dialect.is_terraform() {
            true => self.messages.info("init_output", text, |json| json.key("message_code").string(code)),
            false => self.messages.info("output", text, |_| {}),
        });
    }

    pub fn flush(&self) {
        self.feed.flush();
    }

    /// What has been done so far.
    pub fn tally(&self) -> Tally {
        self.feed.tally()
    }

    /// Counts on from `so_far`, and forgets what was counted until now.
    pub fn restart_tally(&self, so_far: Tally) {
        self.feed.restart_tally(so_far);
    }
}

impl Observer for JsonStream {
    fn observe(&self, event: Event<'_>) {
        self.feed.record(&event, &self.messages.hook(event));
    }
}

/// Makes the lines of the stream.
#[derive(Clone, Copy)]
struct Messages {
    dialect: Dialect,
}

impl Messages {
    fn engine(self) -> &'static str {
        if self.dialect.is_terraform() { "terraform" } else { "tofu" }
    }

    fn info(self, kind: &str, message: impl Display, mut members: impl FnMut(&mut Writer)) -> String {
        self.line("info", kind, &message, &mut members)
    }

    fn line(self, level: &str, kind: &str, message: &dyn Display, members: &mut dyn FnMut(&mut Writer)) -> String {
        let mut json = Writer::default();
        json.object(|json| {
            json.key("@level").string(level);
            json.key("@message").text(message);
            json.key("@module").text(format_args!("{}.ui", self.engine()));
            json.key("@timestamp").text(format_args!("{:.6}", jiff::Timestamp::now()));
            members(json);
            json.key("type").string(kind);
        });
        json.text + "\n"
    }

    fn summary(self, tally: Tally, operation: Operation) -> String {
        self.info("change_summary", tally.summary(operation, self.dialect, Style::PLAIN), |json| {
            json.key("changes").object(|json| {
                json.key("add").raw(tally.added);
                json.key("change").raw(tally.changed);
                json.key("import").raw(tally.imported);
                json.key("remove").raw(tally.destroyed);
                match self.dialect {
                    Dialect::OpenTofu => json.key("forget").raw(tally.forgotten),
                    Dialect::Terraform => json.key("action_invocation").raw(tally.invoked),
                }
                json.key("operation").string(match operation {
                    Operation::Plan => "plan",
                    Operation::Apply => "apply",
                    Operation::Destroy => "destroy",
                });
            });
        })
    }
}

impl Writer {
    fn resource_address(&mut self, addr: &AbsInstance) {
        self.address(addr, ["resource", "resource_type", "resource_name", "resource_key"]);
    }

    fn action_address(&mut self, addr: &AbsInstance) {
        self.address(addr, ["action", "action_type", "action_name", "action_key"]);
    }

    fn address(&mut self, addr: &AbsInstance, [relative, type_name, name, key]: [&str; 4]) {
        self.object(|json| {
            json.key("addr").text(addr);
            json.key("module").text(&addr.module);
            json.key(relative).text(format_args!("{}{}", addr.resource, addr.key));
            json.key("implied_provider").string(addr.resource.implied_provider());
            json.key(type_name).string(&addr.resource.type_name);
            json.key(name).string(&addr.resource.name);
            json.key(key).instance_key(&addr.key);
        });
    }
}
