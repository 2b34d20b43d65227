//! A job's NetworkPolicy, which opens to its pod what a sandbox's relay would. Nothing can connect to the pod.

use craton_api::jobs::Task;
use craton_sandbox::{Allowed, Ranges, public_ranges};
use serde_json::{Value as Json, json};

use super::ticket::Terms;
use crate::engine::cli_config::PublicUrl;

/// Without a task, and for a check, it reaches only name servers and the server.
pub fn egress(terms: &Terms, task: Option<&Task>) -> Result<Vec<Json>, String> {
    // Clusters put their name servers anywhere, on a node's link-local address too.
    let mut rules = vec![json!({ "ports": [{ "protocol": "UDP", "port": 53 }, { "protocol": "TCP", "port": 53 }] })];
    let mut allowed = vec![PublicUrl::parse(&terms.url)?.address()?];
    if let Some(Task::Plan { setting, .. } | Task::Apply { setting, .. }) = task {
        let block = |Ranges { whole, except }| json!({ "ipBlock": { "cidr": whole, "except": except } });
        rules.push(json!({ "to": public_ranges().map(block), "ports": [{ "protocol": "TCP" }] }));
        allowed.push(PublicUrl::parse(&setting.server_url)?.address()?);
        allowed.dedup();
        allowed.extend(terms.allowed.iter().cloned());
    }
    rules.extend(allowed.iter().filter_map(rule));
    Ok(rules)
}

/// `None` for a name with no address, since a rule with no peers admits all.
fn rule(allowed: &Allowed) -> Option<Json> {
    let peers = Vec::from_iter(allowed.ranges().into_iter().map(|range| json!({ "ipBlock": { "cidr": range } })));
    let mut port = json!({ "protocol": "TCP" });
    if let Some(number) = allowed.port() {
        port["port"] = number.into();
    }
    (!peers.is_empty()).then(|| json!({ "to": peers, "ports": [port] }))
}
