//! Assessments: what they find, whom they tell, and that no run waits for one.

use serde_json::{Value, json};

use super::{Receiver, await_trouble, eventually, runs, troubles};
use crate::backends::mock::{Reply, listen};
use crate::backends::s3::servers::moto;
use crate::backends::site::unique;
use crate::server::agents::{Gate, automatic, in_plan};
use crate::server::harness::{Api, Server, archive, assert_says, text};

fn results(admin: Api, workspace: &str) -> Vec<Value> {
    admin.list(&format!("workspaces/{workspace}/assessment-results"))
}

/// Waits for the one after `before`.
fn await_result(admin: Api, workspace: &str, before: &Value) -> Value {
    eventually("an assessment", || results(admin, workspace).into_iter().next().filter(|it| it["id"] != before["id"]))
}

fn assess(admin: Api, workspace: &str) -> Value {
    let before = results(admin, workspace).into_iter().next().unwrap_or_default();
    admin.post(&format!("workspaces/{workspace}/actions/assess"));
    await_result(admin, workspace, &before)
}

fn link(result: &Value, name: &str) -> String {
    text(&result["links"][name])
}

#[test]
#[ignore = "slow"]
fn a_tag_changed_on_the_emulator_is_drift_that_is_told_once_and_put_back() {
    let (aws, receiver, bucket) = (moto(), Receiver::new(), unique());
    let server = Server::start(&format!("{} --allow {}", receiver.flag(), aws.url.trim_start_matches("http://")));
    let admin = server.admin();
    let workspace = admin.workspace("app", json!({}));
    // S3 Control puts the account before the host's name, so only a proxy takes its calls to the emulator.
    for (key, value) in aws.environment.iter().chain([&("HTTP_PROXY".into(), aws.url.clone())]) {
        admin.create(&format!("workspaces/{workspace}/vars"), json!({ "key": key, "value": value, "category": "env" }));
    }
    let hook = receiver.subscribe(admin, &workspace, &["assessment:drifted", "assessment:failed"]);
    let main = format!(
        "provider \"aws\" {{\nregion = \"us-east-1\"\ns3_use_path_style = true\n}}\n\
         resource \"aws_s3_bucket\" \"b\" {{\nbucket = \"{bucket}\"\ntags = {{ team = \"web\" }}\n}}\n"
    );
    admin.await_status(&admin.run(&workspace, &main, automatic()), "applied");
    // The emulator drops the tags that a bucket is created with.
    admin.await_status(&admin.queue(&workspace, automatic()), "applied");
    admin.update(&format!("workspaces/{workspace}"), json!({ "assessments-enabled": true }));
    let first = await_result(admin, &workspace, &Value::Null);
    assert_eq!(["succeeded", "drifted"].map(|it| &first["attributes"][it]), [true, false], "{first}");

    // Code that is uploaded and not applied is neither assessed nor put in place.
    admin.upload(&workspace, &[("main.tf", &main.replace("web", "next"))]);
    aws.python(&format!(
        "s3.put_bucket_tagging(Bucket='{bucket}', Tagging={{'TagSet': [{{'Key': 'team', 'Value': 'ops'}}]}})"
    ));
    let drifted = assess(admin, &workspace);
    assert_eq!(drifted["attributes"]["resources-drifted"], 1, "{drifted}");
    let findings = admin.send("GET", &link(&drifted, "findings"), "").json;
    assert_eq!(findings["drift"][0]["outside"]["address"], "aws_s3_bucket.b");
    assert_says(&findings["drift"][0]["outside"].to_string(), &[r#"team = \"web\" -> \"ops\""#]);
    let notice = receiver.next_signed("x-tfe-notification-signature", "key");
    assert_eq!(
        (&notice["trigger"], &notice["details"]["new_assessment_result"]["id"]),
        (&json!("assessment:drifted"), &drifted["id"])
    );

    let again = assess(admin, &workspace);
    assert_eq!(again["attributes"]["drifted"], true);
    admin.send("POST", &link(&drifted, "revert"), "").refused(409, "later one");
    let run = text(&admin.post(&link(&again, "revert"))["id"]);
    admin.await_status(&run, "cost_estimated");
    let review =
        admin.send("GET", &format!("plans/{}/review", text(&admin.get(&format!("runs/{run}/plan"))["id"])), "");
    assert_says(&review.text(), &[r#"team = \"ops\" -> \"web\""#]);
    admin.post(&format!("runs/{run}/actions/apply"));
    admin.await_status(&run, "applied");
    assert_eq!(aws.python(&format!("print(s3.get_bucket_tagging(Bucket='{bucket}')['TagSet'][0]['Value'])")), "web");

    assert_eq!(await_result(admin, &workspace, &again)["attributes"]["drifted"], false);
    let history = admin.list("organizations/acme/drifted-resources");
    assert_eq!(
        (history.len(), &history[0]["attributes"]["times"], &history[0]["attributes"]["drifted"]),
        (1, &json!(1), &json!(false))
    );
    assert_eq!((admin.list(&format!("{hook}/deliveries")).len(), receiver.is_empty()), (2, true));
    assert_eq!(runs(admin, &workspace).len(), 3);
}

/// A file in a job's folder is gone by the next job, so it always drifts.
#[test]
fn drift_can_be_accepted_and_shows_no_sensitive_value() {
    let server = Server::start("--engine $(command -v tofu) --engine $(command -v terraform)");
    let admin = server.admin();
    let main = "resource \"local_sensitive_file\" \"f\" {\nfilename = \"f\"\ncontent = \"hunter2\"\n}\n";
    for engine in ["craton", "tofu", "terraform"] {
        let workspace = admin.workspace(engine, json!({ "engine": engine }));
        admin.send("POST", &format!("workspaces/{workspace}/actions/assess"), "").refused(409, "nothing to assess");
        admin.await_status(&admin.run(&workspace, main, automatic()), "applied");
        let result = assess(admin, &workspace);
        let findings = admin.send("GET", &link(&result, "findings"), "");
        assert_eq!(findings.json["drift"][0]["outside"]["action"], "delete", "{engine}: {}", findings.text());
        assert!(findings.text().contains("content = (sensitive value)") && !findings.text().contains("hunter2"));
        assert_says(&admin.send("GET", &link(&result, "log-output"), "").text(), &["local_sensitive_file.f"]);

        let run = admin.create(&link(&result, "accept"), automatic());
        assert_eq!(run["attributes"]["refresh-only"], true);
        admin.await_status(&text(&run["id"]), "applied");
        let after = await_result(admin, &workspace, &result);
        assert_eq!(
            (&after["attributes"]["drifted"], &after["attributes"]["resources-to-change"]),
            (&json!(false), &json!(1))
        );
    }
}

#[test]
fn checks_are_evaluated_on_a_schedule_and_only_news_is_told() {
    let (receiver, health) = (Receiver::new(), std::sync::Arc::new(std::sync::Mutex::new("up")));
    let said = health.clone();
    let port = listen(move |_| Reply::new(200, *said.lock().unwrap()));
    let server = Server::start(&format!("{} --allow 127.0.0.1:{port} --assessment-interval 1s", receiver.flag()));
    let (admin, main) = (
        server.admin(),
        format!(
            "data \"http\" \"site\" {{\nurl = \"http://127.0.0.1:{port}\"\n\
         lifecycle {{\npostcondition {{\ncondition = self.response_body != \"gone\"\nerror_message = \"Gone.\"\n}}\n}}\n}}\n\
         check \"up\" {{\nassert {{\ncondition = data.http.site.response_body == \"up\"\nerror_message = \"It is down.\"\n}}\n}}\n\
         resource \"terraform_data\" \"a\" {{}}\n"
        ),
    );
    let workspace = admin.workspace("app", json!({}));
    receiver.subscribe(admin, &workspace, &["assessment:check_failure", "assessment:failed"]);
    admin.await_status(&admin.run(&workspace, &main, automatic()), "applied");
    admin.update("organizations/acme", json!({ "assessments-enforced": true }));
    assert_eq!(await_result(admin, &workspace, &Value::Null)["attributes"]["checks-passed"], 2);

    let let_two_pass =
        || (0..2).fold(results(admin, &workspace).remove(0), |last, _| await_result(admin, &workspace, &last));
    *health.lock().unwrap() = "down";
    assert_eq!(receiver.next()["trigger"], "assessment:check_failure");
    let failing = let_two_pass();
    assert_eq!(
        (&failing["attributes"]["checks-failed"], &failing["attributes"]["all-checks-succeeded"]),
        (&json!(1), &json!(false))
    );
    assert_says(&admin.send("GET", &link(&failing, "findings"), "").text(), &["check.up", "It is down."]);
    *health.lock().unwrap() = "gone";
    assert_eq!(receiver.next()["trigger"], "assessment:failed");
    await_trouble(admin, &workspace, "The plan has failed");
    let_two_pass();
    *health.lock().unwrap() = "up";
    eventually("a success", || troubles(admin, &workspace).is_empty().then_some(()));
    assert!(receiver.is_empty());
}

#[test]
fn a_run_waits_for_no_assessment_and_its_apply_voids_one() {
    let gate = Gate::new();
    let server = Server::start(&format!("{} --slots 1 --run-limit 1", gate.flag()));
    let (admin, slow) = (server.admin(), in_plan(&gate.script("planning")) + super::ONE_RESOURCE);
    let workspace = admin.workspace("app", json!({}));
    let first = admin.run(&workspace, &slow, automatic());
    drop(gate.next());
    admin.await_status(&first, "applied");

    admin.update(&format!("workspaces/{workspace}"), json!({ "assessments-enabled": true }));
    let _assessing = gate.next();
    assert_eq!(admin.get("organizations/acme/capacity")["attributes"], json!({ "pending": 0, "running": 0 }));
    let other = admin.workspace("other", json!({}));
    admin.await_status(&admin.run(&other, super::ONE_RESOURCE, automatic()), "applied");
    admin.await_status(&admin.run(&workspace, "resource \"terraform_data\" \"b\" {}", automatic()), "applied");
    let result = await_result(admin, &workspace, &Value::Null);
    assert_eq!(["succeeded", "current"].map(|it| &result["attributes"][it]), [true, true]);
    assert_eq!(results(admin, &workspace).len(), 1);
}

#[test]
fn only_code_that_someone_answered_for_is_assessed_with_its_variables() {
    let server = Server::start("");
    let admin = server.admin();
    let workspace = admin.workspace("app", automatic());
    let planner = admin.token_with("plan", &workspace);
    let file =
        "variable \"n\" { default = 0 }\nresource \"local_file\" \"f\" {\nfilename = \"f\"\ncontent = \"f\"\n}\n";
    let kept = "resource \"terraform_data\" \"kept\" {}\n";
    let main = format!("{file}{kept}resource \"terraform_data\" \"db\" {{ count = var.n }}\n");
    admin
        .await_status(&admin.run(&workspace, &main, json!({ "variables": [{ "key": "n", "value": "2" }] })), "applied");

    let planner = server.api(&planner);
    let code = planner.create(
        &format!("workspaces/{workspace}/configuration-versions"),
        json!({ "provisional": true, "auto-queue-runs": false }),
    );
    planner.send("PUT", &text(&code["attributes"]["upload-url"]), archive(&[("main.tf", kept)])).data();
    let partial = json!({ "configuration-version": code["id"], "target-addrs": ["terraform_data.kept"] });
    admin.await_status(&planner.queue(&workspace, partial), "planned_and_finished");
    let result = assess(admin, &workspace);
    assert_eq!(["resources-drifted", "resources-to-change"].map(|it| &result["attributes"][it]), [1, 1], "{result}");
    let revert = text(&admin.post(&link(&result, "revert"))["id"]);
    admin.await_status(&revert, "cost_estimated");
    assert_says(&admin.log(&revert, "plan"), &["1 to add, 0 to change, 0 to destroy"]);
    admin.post(&format!("runs/{revert}/actions/discard"));

    let set = admin.create("organizations/acme/varsets", json!({ "name": "all", "global": true, "priority": true }));
    let variable = json!({ "key": "n", "value": "0", "category": "terraform" });
    admin.create(&format!("varsets/{}/relationships/vars", text(&set["id"])), variable);
    let result = assess(admin, &workspace);
    assert_eq!(
        admin.send("GET", &link(&result, "findings"), "").json["other_changes"][1]["address"],
        "terraform_data.db[1]"
    );
    admin.call("POST", &link(&result, "revert"), automatic()).refused(409, "needs approval");
}
