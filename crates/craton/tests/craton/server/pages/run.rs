//! A run's page, and what it is drawn from.

use serde_json::{Value, json};

use super::super::agents::Gate;
use super::super::harness::{ADMIN, Api, Server, assert_says, document, text};
use super::super::identity::browser::Browser;
use super::super::puppet::Puppet;
use super::super::staging::{FLEET, LEVELS};
use super::{script, start_script};
use crate::sandbox::wait_until;

const SECRET: &str = "correct-horse-battery";

const MODULE: &str = r#"
variable "host" {}
resource "terraform_data" "server" { input = var.host }
resource "terraform_data" "bystander" {}
output "id" { value = terraform_data.server.id }
"#;

/// `dns` needs `database` only through a local, a module's variable and its output.
const MAIN: &str = r#"
variable "password" { default = "" }
resource "terraform_data" "database" {
  triggers_replace = "ENGINE"
  input            = var.password
}
locals { host = terraform_data.database.id }
module "web" {
  source   = "./web"
  for_each = toset(["a"])
  host     = local.host
}
resource "terraform_data" "dns" { input = module.web["a"].id }
"#;

const POLICY: &str = r#"
package keep
deny contains sprintf("%s may not be <b>removed</b>.", [it.address]) if {
  some it in input.plan.resource_changes
  it.change.actions == ["delete"]
}
"#;

fn guard(admin: Api) {
    let listing = "policy \"keep\" {\nquery = \"data.keep.deny\"\nenforcement_level = \"soft-mandatory\"\n}";
    admin.policy_set("safety", "opa", &[("policies.hcl", listing), ("keep.rego", POLICY)]);
}

fn queue(admin: Api, workspace: &str, engine: &str, more: &str, attributes: Value) -> String {
    admin.upload(workspace, &[("main.tf", &(MAIN.replace("ENGINE", engine) + more)), ("web/main.tf", MODULE)]);
    admin.queue(workspace, attributes)
}

/// The token of a user who may only read the workspace.
fn reader(admin: Api, workspace: &str) -> String {
    let user = text(&admin.create("admin/users", json!({ "username": "rita", "email": "rita@example.com" }))["id"]);
    admin.create("organizations/acme/organization-memberships", json!({ "email": "rita@example.com" }));
    let team = text(&admin.create("organizations/acme/teams", json!({ "name": "readers" }))["id"]);
    admin.call("POST", &format!("teams/{team}/relationships/users"), json!([user])).data();
    let access = document(json!({ "access": "read" }), &[("team", &team), ("workspace", workspace)]);
    admin.call("POST", "team-workspaces", access).data();
    text(&admin.create(&format!("users/{user}/authentication-tokens"), json!({}))["attributes"]["token"])
}

#[test]
fn a_reviewer_watches_a_run_overrides_its_policy_and_approves_it() {
    let gate = Gate::new();
    let server = Server::start(&gate.flag());
    let admin = server.admin();
    let workspace = admin.workspace("app", json!({}));
    let password = json!({ "key": "password", "value": SECRET, "category": "terraform", "sensitive": true });
    admin.create(&format!("workspaces/{workspace}/vars"), password);
    let first = queue(admin, &workspace, "v1", "resource \"terraform_data\" \"old\" {}", json!({ "auto-apply": true }));
    admin.await_status(&first, "applied");
    guard(admin);

    let command = format!("echo '<i>migrating</i>' {SECRET}; {}", gate.script("here"));
    let more = format!(
        "resource \"terraform_data\" \"migration\" {{\ninput = local.host\n\
         provisioner \"local-exec\" {{\ninterpreter = [\"bash\", \"-c\"]\ncommand = {command:?}\n}}\n}}\n\
         resource \"terraform_data\" \"last\" {{ input = terraform_data.migration.id }}\n"
    );
    admin.post(&format!("workspaces/{workspace}/actions/lock"));
    let run = queue(admin, &workspace, "v2", &more, json!({ "message": "Upgrade the database" }));
    let given = [("RUN", &*run), ("WORKSPACE", &workspace), ("READER", &reader(admin, &workspace)), ("SECRET", SECRET)];
    let (mut browser, _folder) = start_script(&server, "run", &given);
    wait_until("the reviewer to have seen the apply at work", || {
        browser.expect_alive();
        std::thread::sleep(std::time::Duration::from_millis(100));
        admin.list(&format!("runs/{run}/comments")).iter().any(|it| it["attributes"]["body"] == "Go on")
    });
    drop(gate.next());
    browser.succeed();
    assert_eq!(admin.status(&run), "applied");
}

#[test]
fn an_override_that_would_destroy_everything_at_once_has_the_name_typed() {
    let server = Server::start("");
    let admin = server.admin();
    let workspace = admin.workspace("app", json!({}));
    let variables = json!([{ "key": "password", "value": "\"for this run\"" }]);
    let first = queue(admin, &workspace, "v1", "", json!({ "auto-apply": true, "variables": variables }));
    admin.await_status(&first, "applied");
    let (mut browser, page) = Browser::with_token(&server, ADMIN, &format!("/app/acme/workspaces/app/runs/{first}"));
    assert!(page.text.contains("variables of its own") && !page.text.contains("Run again"));

    guard(admin);
    let run = admin.queue(&workspace, json!({ "auto-apply": true, "is-destroy": true }));
    admin.await_status(&run, "policy_override");
    let page = browser.open(&format!("/app/acme/workspaces/app/runs/{run}"));
    let question = browser.submit(&page, "actions/override", &[("_confirmation", "")]);
    assert_says(&question.text, &["This destroys 4 resources in app", "Type <code>app</code>"]);
    assert_eq!(admin.status(&run), "policy_override");
    browser.submit(&question, "actions/override", &[("_confirmation", "app")]);
    admin.await_status(&run, "applied");
}

#[test]
fn an_apply_that_does_not_stop_is_forced_and_then_acknowledged() {
    let server = Server::start("--slots 0 --lease 1h");
    let (admin, agent) = (server.admin(), Puppet::new(&server));
    let run = admin.run(&admin.workspace("app", json!({})), "", json!({ "auto-apply": true }));
    let plan = agent.claim(&server);
    let change = |name| json!({ "address": format!("t.{name}"), "action": "create" });
    let (changes, drift) = (["a", "b", "c"].map(change), json!([{ "address": "t.a", "action": "delete" }]));
    let review = json!({ "craton_review": 1, "changes": changes, "drift": drift }).to_string();
    for (name, body) in [("folder", "{}"), ("plan-json", "{}"), ("review", &review)] {
        plan.send(&server, "PUT", &format!("outputs/{name}"), body).data();
    }
    let counts = json!({ "additions": 3, "changes": 0, "destructions": 0, "imports": 0 });
    plan.end(&server, json!({ "kind": "planned", "has_changes": true, "counts": counts, "engine_version": "1" }));
    agent.claim(&server).succeed(&server);

    let apply = agent.claim(&server);
    let steps = [("t.a", "creating"), ("t.a", "done"), ("t.b", "creating")]
        .map(|(address, kind)| json!({ "address": address, "kind": kind, "milliseconds": 1 }));
    // A heartbeat may be repeated, and one may be missing.
    for (offset, end, known) in [(0, 1, 1), (2, 3, 1), (0, 2, 2), (1, 3, 3)] {
        let progress = json!({ "in_flight": ["t.b"], "steps": { "offset": offset, "steps": steps[offset..end] } });
        assert_eq!(apply.send(&server, "POST", "heartbeat", progress.to_string()).json["steps"], known);
    }
    let log = String::from_iter((1..=30_000).map(|number| format!("\x1b[32mline {number}\x1b[0m\n")));
    apply.send(&server, "PUT", "log/0", log).data();
    script(&server, "run-lost", &[("RUN", &run)]);
    assert_eq!(admin.get(&format!("runs/{run}"))["attributes"]["actions"]["is-acknowledgeable"], false);
}

#[test]
fn every_engine_s_review_has_edges_through_locals_variables_and_outputs() {
    let server = Server::start("--engine $(command -v tofu) --engine $(command -v terraform)");
    let admin = server.admin();
    let runs = ["craton", "tofu", "terraform"].map(|engine| {
        let workspace = admin.workspace(engine, json!({ "engine": engine }));
        let variable = json!({ "key": "needed", "value": "1", "category": "terraform" });
        admin.create(&format!("workspaces/{workspace}/vars"), variable);
        queue(admin, &workspace, "v1", "variable \"needed\" {}", json!({ "plan-only": true }))
    });
    for run in runs {
        let plan = text(&admin.await_status(&run, "planned_and_finished")["relationships"]["plan"]["data"]["id"]);
        let expected = json!({
            "terraform_data.database": [], "module.web.terraform_data.bystander": [],
            "module.web.terraform_data.server": ["terraform_data.database"],
            "terraform_data.dns": ["module.web.terraform_data.server"],
        });
        assert_eq!(admin.send("GET", &format!("plans/{plan}/review"), "").json["graph"], expected);
    }
}

#[test]
fn rounds_waves_and_causes_are_on_the_page_and_in_the_file() {
    let server = Server::start("");
    let admin = server.admin();
    let rounds = admin.run(&admin.workspace("levels", json!({})), LEVELS, json!({ "converge": true }));
    admin.workspace("fleet", json!({}));
    let folder = server.folder("fleet", FLEET);
    folder.ok("craton init && craton apply -auto-approve && craton plan -out=saved -var image=v2 -immutable='*'");
    folder.ok("craton show -html saved > plan.html");
    let workspace = text(&admin.get("organizations/acme/workspaces/fleet")["id"]);
    admin.upload(&workspace, &[("main.tf", &FLEET.replace("v1", "v2"))]);
    let file = format!("file://{}/plan.html", folder.dir.display());
    script(&server, "run-staging", &[("ROUNDS", &rounds), ("FILE", &file)]);
}
