//! The messages that follow work as it happens.

use std::fmt::Display;
use std::time::Duration;

use craton_model::addr::AbsInstance;
use craton_model::event::{Event, Task, Work};
use craton_model::plan::Invocation;

use super::Messages;
use crate::json::Writer;
use crate::live::phrases::{Elapsed, Id, id_suffix, identify, words};

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Start,
    Progress,
    Complete,
    Errored,
}

impl Phase {
    fn ended(ok: bool) -> Phase {
        if ok { Phase::Complete } else { Phase::Errored }
    }

    fn name(self) -> &'static str {
        match self {
            Phase::Start => "start",
            Phase::Progress => "progress",
            Phase::Complete => "complete",
            Phase::Errored => "errored",
        }
    }
}

impl Messages {
    /// Empty for an event that the format has no message for.
    pub(super) fn hook(self, event: Event<'_>) -> String {
        match event {
            Event::Started { task, value } => {
                let id = identify(value).filter(|_| !matches!(task.work, Work::Create | Work::Read));
                self.task(task, Phase::Start, id, Duration::ZERO)
            }
            Event::Finished { task, value, elapsed } => {
                self.task(task, Phase::Complete, identify(value).filter(|_| task.work != Work::Delete), elapsed)
            }
            Event::Failed { task, elapsed } => self.task(task, Phase::Errored, None, elapsed),
            Event::Forgot { .. } => String::new(),
            Event::Wave { number, waves, instances } => {
                self.info("log", format_args!("Wave {number} of {waves}: {instances} new"), |_| {})
            }
            Event::ProvisionStarted { addr, provisioner } => self.provision(addr, provisioner, Phase::Start, ""),
            Event::ProvisionOutput { addr, provisioner, line } => {
                let lines = line.split(['\n', '\r']).map(str::trim_end).filter(|line| !line.is_empty());
                lines.map(|line| self.provision(addr, provisioner, Phase::Progress, line)).collect()
            }
            Event::ProvisionEnded { addr, provisioner, ok } => self.provision(addr, provisioner, Phase::ended(ok), ""),
            Event::InvokeStarted { invocation } => self.invocation(invocation, Phase::Start, ""),
            Event::InvokeOutput { invocation, message } => self.invocation(invocation, Phase::Progress, message),
            Event::InvokeEnded { invocation, ok } => self.invocation(invocation, Phase::ended(ok), ""),
        }
    }

    pub(super) fn reminder(self, task: Task<'_>, elapsed: Duration) -> String {
        self.task(task, Phase::Progress, None, elapsed)
    }

    fn task(self, task: Task<'_>, phase: Phase, id: Option<Id>, elapsed: Duration) -> String {
        let (family, action) = match task.work {
            Work::Refresh if phase != Phase::Errored => ("refresh", None),
            Work::Refresh | Work::Import => return String::new(),
            Work::Open | Work::Renew | Work::Close if !self.dialect.is_terraform() => return self.lease(task, phase),
            Work::Read => ("apply", Some("read")),
            Work::Create => ("apply", Some("create")),
            Work::Update => ("apply", Some("update")),
            Work::Delete => ("apply", Some("delete")),
            Work::Open => ("ephemeral_op", Some("open")),
            Work::Renew => ("ephemeral_op", Some("renew")),
            Work::Close => ("ephemeral_op", Some("close")),
        };
        let (doing, noun) = match (task.work, words(task.work)) {
            (Work::Read, _) => ("Refreshing", "Refresh"),
            (Work::Open | Work::Renew | Work::Close, (doing, _)) => (doing, doing),
            (_, words) => words,
        };
        let (elapsed, suffix) = (Elapsed(elapsed), id_suffix(id.as_ref()));
        let text = match phase {
            Phase::Start => format!("{doing}...{suffix}"),
            Phase::Progress => format!("Still {}... [{elapsed} elapsed]", doing.to_lowercase()),
            _ if action.is_none() => format!("{noun} complete{suffix}"),
            _ => format!("{noun} {} after {elapsed}{suffix}", phase.name()),
        };
        self.about(task.addr, &format!("{family}_{}", phase.name()), text, |json| {
            json.optional("action", action);
            if let Some(id) = &id {
                json.key("id_key").string(id.key);
                json.key("id_value").string(&id.value);
            }
            if phase != Phase::Start && action.is_some() {
                json.key("elapsed_seconds").raw(elapsed.seconds());
            }
        })
    }

    /// OpenTofu's messages about ephemeral resources.
    fn lease(self, task: Task<'_>, phase: Phase) -> String {
        let (doing, noun) = words(task.work);
        let (kind, text) = match phase {
            Phase::Start => ("ephemeral_action_started", format!("{doing}...")),
            Phase::Complete => ("ephemeral_action_complete", format!("{noun} complete")),
            Phase::Progress | Phase::Errored => return String::new(),
        };
        self.about(task.addr, kind, &text, |json| json.key("Msg").string(&text))
    }

    fn provision(self, addr: &AbsInstance, provisioner: &str, phase: Phase, output: &str) -> String {
        let text = match phase {
            Phase::Start => format!("Provisioning with '{provisioner}'..."),
            Phase::Progress => format!("({provisioner}): {output}"),
            _ => format!("({provisioner}) Provisioning {}", phase.name()),
        };
        self.about(addr, &format!("provision_{}", phase.name()), text, |json| {
            json.key("provisioner").string(provisioner);
            json.optional("output", (phase == Phase::Progress).then_some(output));
        })
    }

    fn about(self, addr: &AbsInstance, kind: &str, text: impl Display, members: impl Fn(&mut Writer)) -> String {
        self.info(kind, format_args!("{addr}: {text}"), |json| {
            json.key("hook").object(|json| {
                json.key("resource").resource_address(addr);
                members(json);
            });
        })
    }

    fn invocation(self, invocation: &Invocation, phase: Phase, output: &str) -> String {
        let addr = &invocation.addr;
        let text = match phase {
            Phase::Start => format!("Action started: {addr}"),
            Phase::Progress => format!("{addr} - {output}"),
            _ => format!("Action {}: {addr}", phase.name()),
        };
        self.info(&format!("action_{}", phase.name()), text, |json| {
            json.key("hook").object(|json| {
                json.key("action").action_address(addr);
                json.optional("message", (phase == Phase::Progress).then_some(output));
                match &invocation.trigger {
                    None => json.key("invoke").raw("{}"),
                    Some(trigger) => json.key("lifecycle").object(|json| {
                        json.key("resource").resource_address(&trigger.resource);
                        json.key("trigger_index").raw(trigger.block_index);
                        json.key("actions_index").raw(trigger.action_index);
                        json.key("trigger_event").text(format_args!("{:?}", trigger.event));
                    }),
                }
            });
        })
    }
}
