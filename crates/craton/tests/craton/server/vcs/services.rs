//! GitHub and GitLab, as mocks.

use jiff::Timestamp;
use serde_json::json;

use super::code;
use super::host::Work;
use super::mock::{Flavor, Mock, TOKEN};
use super::suite::{self, REPOSITORY, Service};
use crate::server::harness::{assert_says, text};

fn passed(flavor: Flavor) -> Mock {
    let (mock, server) = Mock::start(flavor, "--vcs-poll 1h");
    suite::check(&mock, server);
    assert!(mock.books().unchanged_pages > 0);
    mock
}

#[test]
fn github_passes_the_suite() {
    passed(Flavor::GitHub);
}

#[test]
#[ignore = "slow"]
fn a_github_app_passes_the_suite_and_keeps_its_tokens() {
    // Errands that begin together may each get one, in each of the server's two lives.
    assert!(passed(Flavor::App).books().installation_tokens.len() <= 6);
}

#[test]
#[ignore = "slow"]
fn gitlab_passes_the_suite() {
    passed(Flavor::GitLab);
}

fn work(mock: &Mock) -> Work {
    let mut work = Work::of(&mock.remote(false));
    work.0.set_env("GIT_SSL_CAINFO", &mock.authority());
    work.push("Start", &[("main.tf", &code("first"))]);
    work
}

#[test]
fn a_rate_limit_is_shown_and_waited_out_and_holds_up_no_push() {
    for flavor in [Flavor::GitHub, Flavor::GitLab] {
        let (mock, server) = Mock::start(flavor, "--vcs-poll 1s");
        let (admin, work) = (server.admin(), work(&mock));
        let token = admin.connect(mock.connection());
        mock.books().limit = Some((Timestamp::now().as_second() + 3000, 0));
        let app = admin.following("app", &token, REPOSITORY, json!({ "auto-apply": true }));
        admin.await_trouble(&app, "its rate limit is reached");
        let commit = work.push("Change", &[("main.tf", &code("second"))]);
        admin.await_run(&app, &commit, "applied");
        // The webhook's errand and that of the pull requests may both have been under way.
        assert!(mock.books().limit.unwrap().1 <= 2);

        // A new token has a limit of its own, which here ends by itself.
        mock.books().limit = Some((Timestamp::now().as_second() + 2, 0));
        let client = text(&admin.list("organizations/acme/oauth-clients")[0]["id"]);
        admin.update(&format!("oauth-clients/{client}"), json!({ "oauth-token-string": TOKEN }));
        let is_reported = || mock.status(&commit, "craton/acme/app").is_some_and(|(state, _)| state == "success");
        admin.until("the late status", &app, || {
            is_reported() && mock.webhooks() == 1 && admin.troubles(&app).is_empty()
        });
    }
}

#[test]
fn workspaces_share_one_comment_that_fits_and_outlives_a_lost_answer() {
    let (mock, server) = Mock::start(Flavor::GitHub, "--vcs-poll 1h");
    let (admin, work) = (server.admin(), work(&mock));
    let token = admin.connect(mock.connection());
    let [east, _] = ["east", "west"].map(|name| admin.following(name, &token, REPOSITORY, json!({})));
    admin.until("the webhook", &east, || mock.webhooks() == 1);
    work.0.ok("git checkout -qb many");
    let many = "resource \"terraform_data\" \"it\" {\n  count = 400\n  input = format(\"%0200d\", count.index)\n}\n";
    work.push("Many", &[("main.tf", many)]);
    mock.books().loses_an_answer = true;
    let number = mock.open(false, "many", "main", "Many");
    admin.until("both plans", &east, || mock.comments(number).iter().any(|it| it.matches("<details>").count() == 2));
    let [comment] = mock.comments(number).try_into().unwrap();
    assert_says(&comment, &["`acme/east`", "`acme/west`", "400 to add", "no room here"]);
    assert!(comment.len() > 50_000);
}

#[test]
fn a_newer_commit_or_a_closed_pull_request_ends_a_waiting_plan() {
    let (mock, server) = Mock::start(Flavor::GitLab, "--vcs-poll 1s --slots 0");
    let (admin, work) = (server.admin(), work(&mock));
    let app = admin.following("app", &admin.connect(mock.connection()), REPOSITORY, json!({}));
    work.0.ok("git checkout -qb change");
    let first = work.push("First", &[("main.tf", &code("second"))]);
    let number = mock.open(false, "change", "main", "Change");
    let older = admin.await_run(&app, &first, "plan_queued");
    let newer = admin.await_run(&app, &work.push("Second", &[]), "plan_queued");
    assert_eq!(admin.status(&older), "canceled");
    admin.until("its status", &app, || mock.status(&first, "craton/acme/app").is_some_and(|it| it.0 == "canceled"));
    mock.close(number);
    admin.await_status(&newer, "canceled");
}
