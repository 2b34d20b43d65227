//! The example in `examples/team`, as its README goes through it.

use super::harness::{ADMIN, Server, assert_says, text};
use crate::sandbox::{Sandbox, wait_until};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/team");

#[test]
fn developers_plan_operators_apply_and_the_policy_blocks_a_bad_change() {
    let (server, mut folder) = (Server::start(""), Sandbox::new());
    folder.set_env("SSL_CERT_FILE", server.authority().to_str().unwrap());
    folder.set_env("TF_CLOUD_HOSTNAME", &server.host);
    folder.set_env("CRATON_ADMIN_TOKEN", ADMIN);
    folder.ok(&format!("for it in network app; do mkdir $it && cp '{EXAMPLE}'/$it/*.tf $it || exit; done"));
    folder.ok(&format!("'{EXAMPLE}/setup.sh' && '{EXAMPLE}/setup.sh'"));
    let (admin, app) = (server.admin(), "organizations/example/workspaces/app");
    let by = |team: &str, command: &str| format!("TF_CLI_CONFIG_FILE=$PWD/{team}.tfrc craton {command} -no-color");

    assert_says(&folder.ok(&by("developers", "-chdir=network plan")), &["shop-staging", "1 to add"]);
    folder.fails(&by("developers", "-chdir=network apply -auto-approve"), "may not apply");

    assert_says(&folder.ok(&by("operators", "-chdir=network apply -auto-approve")), &["10.0.1.0/24"]);
    // A trigger that came after the upload would queue a run ahead of this one.
    wait_until("the trigger", || admin.get(app)["attributes"]["troubles"].to_string().contains("no configuration"));
    assert_says(&folder.ok(&by("operators", "-chdir=app apply -auto-approve")), &["web-staging at 10.0.1.10"]);

    let change = |cidr: &str| by("operators", &format!("-chdir=network apply -auto-approve -var cidr={cidr}"));
    assert_says(&folder.fails(&change("11.0.0.0/16"), "The run is blocked"), &["outside 10.0.0.0/8"]);

    folder.ok(&change("10.7.0.0/16"));
    let runs = format!("workspaces/{}/runs", text(&admin.get(app)["id"]));
    wait_until("the triggered run", || admin.list(&runs)[0]["attributes"]["source"] == "tfe-run-trigger");
    let triggered = text(&admin.list(&runs)[0]["id"]);
    admin.await_status(&triggered, "policy_checked");
    assert_says(&admin.log(&triggered, "plan"), &["10.7.1.10"]);
}
