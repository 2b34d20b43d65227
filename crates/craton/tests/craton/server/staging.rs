//! Remote runs in rounds and in waves, and what Craton's own commands ask of a remote plan.

use serde_json::json;

use super::harness::{Server, assert_says, text};
use crate::sandbox::wait_until;

pub const LEVELS: &str = r#"
variable "size" { default = 1 }
resource "terraform_data" "first" { count = var.size }
resource "terraform_data" "second" { for_each = toset(terraform_data.first[*].id) }
resource "terraform_data" "third" { for_each = toset(values(terraform_data.second)[*].id) }
resource "terraform_data" "fourth" { for_each = toset(values(terraform_data.third)[*].id) }
"#;

pub const FLEET: &str = r#"
variable "image" { default = "v1" }
locals { release = "app-${var.image}" }
resource "terraform_data" "web" {
  count = 3
  input = local.release
}
"#;

const POLICY: &str = r#"
package rounds
deny contains "No fourth level." if {
  some it in input.plan.resource_changes
  it.name == "fourth"
}
"#;

#[test]
fn a_remote_apply_converges_round_by_round_and_tofu_then_finds_no_change() {
    let server = Server::start("");
    let (admin, workspace) = (server.admin(), server.admin().workspace("app", json!({})));
    let folder = server.folder("app", LEVELS);
    folder.fails("craton init && craton apply -auto-approve -no-color", "With -converge");
    let output = folder.ok("yes yes | (craton apply -converge -no-color -var size=2; echo \"exit $?\") || true");
    assert_says(&output, &["Deferred to a later round", "Running round 4", "exit 0"]);
    assert_eq!(output.matches("Do you want to perform these actions").count(), 4, "{output}");
    let runs = admin.list(&format!("workspaces/{workspace}/runs"));
    assert_eq!(Vec::from_iter(runs[..4].iter().map(|run| run["attributes"]["round"].clone())), [4, 3, 2, 1]);
    folder.write("terraform.tfvars", "size = 2");
    assert_says(&folder.ok("tofu init && tofu plan -detailed-exitcode -no-color"), &["No changes"]);
}

#[test]
fn each_round_is_checked_and_goes_before_the_runs_that_wait() {
    let server = Server::start("");
    let (admin, workspace) = (server.admin(), server.admin().workspace("app", json!({})));
    let set = "policy \"rounds\" {\n  query = \"data.rounds.deny\"\n  enforcement_level = \"mandatory\"\n}\n";
    admin.policy_set("rounds", "opa", &[("policies.hcl", set), ("rounds.rego", POLICY)]);
    let mut run = admin.run(&workspace, LEVELS, json!({ "converge": true }));
    let waiting = admin.queue(&workspace, json!({}));
    for _ in 0..3 {
        admin.await_status(&run, "policy_checked");
        admin.post(&format!("runs/{run}/actions/apply"));
        run = text(&admin.await_status(&run, "applied")["relationships"]["next-round"]["data"]["id"]);
    }
    wait_until("the verdict", || ["errored", "policy_override"].contains(&&*admin.status(&run)));
    assert_eq!(admin.get(&format!("runs/{waiting}"))["attributes"]["round"], 1);
    assert_eq!(admin.state(&workspace)["resources"].as_array().unwrap().len(), 3);
}

#[test]
fn rounds_that_make_no_progress_end_the_run() {
    let server = Server::start("");
    server.admin().workspace("app", json!({}));
    let restless = "resource \"terraform_data\" \"a\" { triggers_replace = timestamp() }\n\
                    resource \"terraform_data\" \"b\" { for_each = toset([terraform_data.a.id]) }";
    let folder = server.folder("app", restless);
    folder.fails("craton init && craton apply -converge -auto-approve", "round 2 still defers terraform_data.b");
}

#[test]
fn a_remote_rollout_runs_its_health_command_and_waits_for_each_approval() {
    let server = Server::start("");
    let (admin, workspace) = (server.admin(), server.admin().workspace("app", json!({})));
    let folder = server.folder("app", FLEET);
    folder.ok("craton init && craton apply -auto-approve");
    let roll = "craton apply -auto-approve -no-color -var image=v2 -immutable='*' -rollout=1,100% -rollout-approve \
                -rollout-health='echo wave $CRATON_WAVE is well' -provider-parallelism=terraform=1";
    let output = folder.fails(&format!("printf 'yes\\nno\\n' | {roll}"), "Rollout stopped in wave 2 of 2");
    assert_says(&output, &["wave 1 is well", "Approve wave 1?", "Approve wave 2?"]);
    let state = admin.state(&workspace);
    let instances = state["resources"][0]["instances"].as_array().unwrap();
    let current =
        instances.iter().filter(|it| it["deposed"].is_null()).map(|it| text(&it["attributes"]["input"]["value"]));
    assert_eq!(
        (Vec::from_iter(current), instances.len()),
        (["app-v2", "app-v1", "app-v1"].map(String::from).into(), 5)
    );

    let run = text(&admin.list(&format!("workspaces/{workspace}/runs"))[0]["id"]);
    admin.call("POST", &format!("runs/{run}/actions/approve-wave"), json!({ "wave": 2 })).refused(409, "not waiting");
    let planner = admin.token_with("plan", &workspace);
    let request = json!({ "workspace": workspace, "rollout": "1", "rollout-health": "env" });
    assert_eq!(server.api(&planner).call("POST", "runs", request).status, 404);
}

#[test]
fn why_moves_and_the_forms_of_show_answer_from_a_remote_plan() {
    let server = Server::start("");
    server.admin().workspace("app", json!({}));
    let folder = server.folder("app", FLEET);
    folder.ok("craton init && craton apply -auto-approve");
    assert_says(
        &folder.ok("craton why 'terraform_data.web[1]' -var image=v2"),
        &["local.release", "First cause: var.image"],
    );
    let plan = "craton plan -summary -minimal-refresh -var image=v2 -exclude='terraform_data.web[2*]' -out=saved";
    assert_says(&folder.ok(plan), &["2 resources: only `input` changes", "Only 2 of 3 objects"]);
    assert_says(&folder.ok("craton show -markdown saved"), &["2 to change", "This plan is partial"]);
    assert_says(&folder.ok("craton show -html saved"), &["<!DOCTYPE html>", "because var.image"]);
    folder.ok("sed -i s/web/app/ main.tf && craton moves -write");
    assert_says(&folder.ok("craton plan -no-color"), &["has moved to terraform_data.app[2]", "0 to destroy"]);
}

#[test]
fn another_engine_is_never_given_what_it_cannot_do() {
    let server = Server::start("");
    let (admin, workspace) = (server.admin(), server.admin().workspace("app", json!({ "engine": "tofu" })));
    let configuration = admin.upload(&workspace, &[("main.tf", FLEET)]);
    let request = json!({ "workspace": workspace, "configuration-version": configuration, "rollout": "1,100%" });
    admin.call("POST", "runs", request).refused(422, "has no -rollout");
}
