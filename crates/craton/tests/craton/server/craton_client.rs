//! What Craton does as the server's client beyond what all three CLIs do.

use rustix::process::Signal;
use serde_json::json;

use super::agents::{Gate, in_apply, objects};
use super::harness::{Server, assert_says, state_file, text};

#[test]
fn a_remote_apply_first_stores_what_a_killed_local_one_had_made() {
    let (gate, server) = (Gate::new(), Server::start(""));
    let (admin, workspace) = (server.admin(), server.admin().workspace("app", json!({})));
    let folder = server.folder("app", &in_apply(&gate.script("")));
    let local = folder.start("craton init && TF_FORCE_LOCAL_BACKEND=1 exec craton apply -auto-approve");
    let waiting = gate.next();
    local.signal(Signal::KILL);
    local.finish();
    drop(waiting);

    folder.write("main.tf", &in_apply("true"));
    let output = folder.ok("craton apply -auto-approve -no-color");
    assert!(output.contains("Its journal has the") && !output.contains("random_pet.first will be"), "{output}");
    assert_eq!(objects(admin, &workspace), ["first", "second"]);
    assert_eq!(folder.ok("find . -name '*.journal*'"), "");
}

#[test]
fn an_interrupt_stops_the_remote_run_and_its_results_are_kept() {
    let gate = Gate::new();
    let server = Server::start(&gate.flag());
    let (admin, workspace) = (server.admin(), server.admin().workspace("app", json!({})));
    let apply = server.folder("app", &in_apply(&gate.script("")));
    let running = apply.start("craton init && exec craton apply -auto-approve");
    let _waiting = gate.next();
    running.signal(Signal::INT);
    assert_says(&running.finish().output, &["The run has been stopped"]);
    assert_eq!(admin.list(&format!("workspaces/{workspace}/runs"))[0]["attributes"]["status"], "canceled");
    assert_eq!(objects(admin, &workspace), ["first", "second!"]);
}

#[test]
fn the_upload_leaves_out_what_is_ignored_and_copies_of_states() {
    let server = Server::start("");
    let workspace = server.admin().workspace("app", json!({}));
    let folder = server.folder("app", "");
    folder.write(".terraformignore", "\u{feff}*.key\r\nlogs/\r\n!logs/kept\r\n");
    for name in ["a.key", "deep/b.key", "deep/data", "logs/old", "logs/kept", ".git/config", "errored.tfstate"] {
        folder.write(name, "");
    }
    folder.ok("craton init && craton plan");
    let version = text(&server.admin().list(&format!("workspaces/{workspace}/configuration-versions"))[0]["id"]);
    let archive = server.admin().send("GET", &format!("configuration-versions/{version}/download"), "").bytes;
    std::fs::write(folder.dir.join("../upload"), archive).unwrap();
    let files = folder.ok("tar tvzf ../upload | grep ^- | grep -o '[^ ]*$' | sort | xargs");
    assert_eq!(files, ".terraformignore cloud.tf deep/data logs/kept main.tf\n");
}

#[test]
fn the_history_is_the_server_s_and_can_be_rolled_back() {
    let server = Server::start("--slots 0");
    let (admin, workspace) = (server.admin(), server.admin().workspace("app", json!({})));
    for (serial, value) in [(1, "old"), (2, "new")] {
        admin.push(&workspace, &state_file("first", serial, value));
    }
    let folder = server.folder("app", "");
    assert_eq!(folder.ok("quiet craton init && craton state history | grep -cw admin"), "2\n");
    assert_says(&folder.ok("craton state rollback 2"), &["nothing was changed"]);
    folder.ok("craton state rollback -auto-approve 1");
    assert_eq!(admin.state(&workspace)["outputs"]["value"]["value"], "old");
}
