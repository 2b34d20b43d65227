//! What holds for every page. The scripts find the pages by their links, and fail if they miss one that is served.

use rustix::process::Signal;
use serde_json::json;

use super::{TAKES_FORMS, script};
use crate::sandbox::wait_until;
use crate::server::agents::automatic;
use crate::server::harness::{Server, archive, assert_says, text};
use crate::server::registry::publisher::{sample, upload};
use crate::server::watching::{Receiver, eventually};

/// It would leave a quoted attribute, a text area or a title, and then make an element.
const MARKUP: &str = "\"'></textarea></title><i data-injected>marked</i>";

/// The demo, and one of each thing that it lacks. Each has these words where it takes any.
fn filled(words: &str) -> Server {
    let receiver = Receiver::new();
    let server = Server::demo(&receiver.flag());
    let admin = server.admin();
    let make = |kind: &str, attributes| text(&admin.create(&format!("organizations/acme/{kind}"), attributes)["id"]);
    let release = sample();
    release.publish(admin, "acme", &release.packages);
    make("agent-pools", json!({ "name": "datacenter" }));
    make(
        "ssh-keys",
        json!({ "name": "modules", "value": "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----" }),
    );
    make(
        "oauth-clients",
        json!({ "service-provider": "gitea", "http-url": "https://127.0.0.1", "oauth-token-string": "token" }),
    );
    let policy = make("policies", json!({ "name": "always", "description": words, "enforcement-level": "advisory" }));
    admin.send("PUT", &format!("policies/{policy}/upload"), format!("print({words:?})\nmain = false")).data();

    let workspace = admin.workspace("files", json!({ "description": words }));
    make("policy-sets", json!({ "name": "single", "policies": [policy], "workspaces": [workspace] }));
    let hook = json!({ "name": words, "destination-type": "generic", "url": receiver.url(), "enabled": true });
    for workspace in admin.list("organizations/acme/workspaces") {
        admin.create(&format!("workspaces/{}/notification-configurations", text(&workspace["id"])), hook.clone());
    }
    make("tasks", json!({ "name": "scan", "url": receiver.url(), "description": words }));
    let main = format!(
        "variable \"words\" {{\ndescription = {words:?}\ndefault = {words:?}\n}}\noutput \"words\" {{ value = var.words }}\n\
         resource \"local_file\" \"f\" {{\nfor_each = toset([var.words])\nfilename = \"f\"\ncontent = var.words\n}}\n\
         check \"c\" {{\nassert {{\ncondition = var.words == \"\"\nerror_message = var.words\n}}\n}}\n"
    );
    let mut attributes = automatic();
    attributes["message"] = words.into();
    admin.await_status(&admin.run(&workspace, &main, attributes), "applied");
    admin.post(&format!("workspaces/{workspace}/actions/assess"));
    eventually("drift", || admin.list(&format!("workspaces/{workspace}/assessment-results")).pop());

    let readme = format!("# Service\n\n{words}\n\n[a](javascript:alert(1)) ![b](https://example.com/b.png)\n");
    let version = admin.create("registry-modules/acme/service/terraform/versions", json!({ "version": "1.1.0" }));
    upload(admin, &version, "upload", &archive(&[("main.tf", &main), ("README.md", &readme)])).data();
    server
}

/// With `CRATON_SCREENSHOTS` set to a folder, it also leaves pictures there.
#[test]
#[ignore = "slow"]
fn axe_finds_nothing_serious_on_any_page_in_either_theme() {
    let pictures = std::env::var("CRATON_SCREENSHOTS").unwrap_or_default();
    script(&filled("Written by a test"), "accessibility", &[("TAKES_FORMS", TAKES_FORMS), ("PICTURES", &pictures)]);
}

#[test]
fn markup_in_any_field_stays_text() {
    println!("{}", script(&filled(MARKUP), "markup", &[("TAKES_FORMS", TAKES_FORMS), ("MARKUP", MARKUP)]));
}

#[test]
fn the_demo_has_runs_to_look_at_and_leaves_nothing_behind() {
    let server = Server::demo("");
    let runs = server.admin().list("organizations/acme/runs");
    let statuses: String = runs.iter().map(|run| text(&run["attributes"]["status"])).collect();
    assert_says(&statuses, &["applied", "policy_override", "policy_checked", "errored"]);
    server.signal(Signal::INT);
    wait_until("the data to go", || !server.home.has("data/."));
    server.home.fails("craton server --demo --data-dir data", "cannot be used with");
}
