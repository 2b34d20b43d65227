//! Configurations, runs, their phases and their logs.

use std::time::Duration;

use craton_platform::configurations::{Configuration, ConfigurationRequest};
use craton_platform::jobs::{Job, Phase};
use craton_platform::runs::{Approval, Run, RunEvent, RunRequest, RunSearch, WaveApproval};
use craton_platform::{Error, Purpose, Result, Session, states};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{show, vcs};
use crate::call::Call;
use crate::reply::{BYTES, JSON, Reply, TEXT};
use crate::resources::{Comment, Resource};
use crate::route::{Credential, Route, Size, change, created, download, list, read};

/// How long a read at the end of a log waits for more. An empty answer makes a stock CLI pause for up to two seconds.
const LOG_WAIT: Duration = Duration::from_secs(5);
const MAX_LOG_READ_BYTES: usize = 4 << 20;

const FILTERS: &[&str] = &[
    "filter[status]",
    "filter[operation]",
    "filter[source]",
    "filter[status_group]",
    "search[basic]",
    "search[commit]",
];

#[derive(Clone, Deserialize, JsonSchema)]
struct Remark {
    #[serde(alias = "body")]
    comment: Option<String>,
}

fn search(call: &Call) -> RunSearch<'_> {
    RunSearch {
        statuses: call.values("filter[status]"),
        operations: call.values("filter[operation]"),
        sources: call.values("filter[source]"),
        workspaces: call.values("filter[workspace_names]"),
        group: call.get("filter[status_group]"),
        text: call.get("search[basic]"),
        commit: call.get("search[commit]"),
    }
}

fn create(session: &Session, call: &Call, request: RunRequest) -> Result<Reply> {
    let source = match call {
        Call { is_from_page: true, .. } => "tfe-ui",
        Call { is_from_cli: true, .. } => "terraform+cloud",
        _ => "tfe-api",
    };
    call.one(session, &session.create_run(request, source)?).map(created)
}

fn queue(session: &Session, call: &Call) -> Result<Reply> {
    let mut position = call.page().offset() + session.capacity(call.id())?.1;
    let runs = session.queue(call.id(), call.page())?.try_map(|run| {
        let mut run = run.render(session, call)?;
        position += 1;
        run["attributes"]["position-in-queue"] = json!(position);
        Ok::<_, Error>(run)
    });
    call.many(session, runs?)
}

fn log(call: &mut Call) -> Result<Reply> {
    let number = |name| call.get(name).map(str::parse::<u32>).transpose();
    let (Ok(offset), Ok(limit)) = (number("offset"), number("limit")) else {
        return Err(Error::Invalid("\"offset\" and \"limit\" must be whole numbers.".into()));
    };
    let limit = limit.filter(|limit| *limit > 0).map_or(usize::MAX, |limit| MAX_LOG_READ_BYTES.min(limit as usize));
    Ok(match call.platform.framed_log(call.ticket()?, offset.unwrap_or(0), limit)? {
        Some(text) => Reply::bytes(TEXT, text),
        None => Reply::bytes(TEXT, "").unless(call.ticket()?, LOG_WAIT),
    })
}

fn phase_of(session: &Session, run: &str, phase: Phase) -> Result<Vec<craton_platform::Allowed<Job>>> {
    Ok(session.phases(&session.find(run)?)?.into_iter().filter(|job| job.phase == phase).collect())
}

fn configurations() -> Vec<Route> {
    const ACTION: Option<&str> = Some("configuration_version.download");
    vec![
        list("GET workspaces/{id}/configuration-versions", "Its configurations", |s, call| {
            call.many(s, s.configurations(call.id(), call.page())?)
        }),
        change(
            "POST workspaces/{id}/configuration-versions",
            "configuration_version.create",
            "Get a URL for uploading a configuration",
            |s, call, body: ConfigurationRequest| call.one(s, &s.create_configuration(call.id(), body)?).map(created),
        ),
        Route::new(
            "PUT signed/configurations/{ticket}",
            "Upload a gzipped tar",
            Credential::Ticket(Purpose::Configuration),
            |call| {
                let archive = std::mem::take(&mut call.body);
                call.platform.upload_configuration(call.ticket()?, archive, call.origin()).map(|()| Reply::empty(200))
            },
        )
        .size(Size::Upload),
        show::<Configuration>("GET configuration-versions/{id}", "A configuration version"),
        download("GET configuration-versions/{id}/download", ACTION, "Its archive", BYTES, |s, call| {
            s.download_configuration(call.id())
        }),
        download(
            "GET runs/{id}/configuration-version/download",
            ACTION,
            "Its configuration's archive",
            BYTES,
            |s, call| s.download_configuration(&s.find::<Run>(call.id())?.configuration_id),
        ),
    ]
}

fn decisions() -> Vec<Route> {
    type Decision = fn(&Session, &str, Option<String>) -> Result;
    let decide = |line, action, summary, decision: Decision| {
        change(line, action, summary, move |s, call, body: Remark| {
            decision(s, call.id(), body.comment).map(|()| Reply::empty(202))
        })
    };
    vec![
        change("POST runs/{id}/actions/apply", "run.apply", "Approve its plan", |s, call, body: Approval| {
            s.confirm(call.id(), body).map(|()| Reply::empty(202))
        }),
        change(
            "POST runs/{id}/actions/approve-wave",
            "run.approve_wave",
            "Approve a rollout's wave",
            |s, call, body: WaveApproval| s.approve_wave(call.id(), body).map(|()| Reply::empty(202)),
        ),
        decide("POST runs/{id}/actions/discard", "run.discard", "Drop a waiting run", |s, id, note| {
            s.discard(id, note)
        }),
        decide("POST runs/{id}/actions/cancel", "run.cancel", "Interrupt it", |s, id, note| s.cancel(id, note)),
        decide("POST runs/{id}/actions/force-cancel", "run.force_cancel", "Kill it", |s, id, note| {
            s.force_cancel(id, note)
        }),
        decide("POST runs/{id}/actions/acknowledge", "run.acknowledge", "Acknowledge a lost apply", |s, id, note| {
            s.acknowledge(id, note)
        }),
        change(
            "POST policy-checks/{id}/actions/override",
            "policy_check.override",
            "Override a soft failure",
            |s, call, body: Remark| call.one(s, &s.override_policy(call.id(), body.comment)?),
        ),
        list("GET runs/{id}/run-events", "What people did to it", |s, call| {
            call.many(s, call.whole_or_page().of(s.run_events(call.id())?))
        }),
        show::<RunEvent>("GET run-events/{id}", "One of those"),
        list("GET runs/{id}/comments", "What they said", |s, call| {
            let comments = s.run_events(call.id())?.into_iter().filter(|event| event.comment.is_some()).map(Comment);
            call.many(s, call.whole_or_page().of(comments.collect()))
        }),
        change("POST runs/{id}/comments", "run.comment", "Comment on it", |s, call, body: Remark| {
            call.one(s, &Comment(s.comment(call.id(), body.comment.unwrap_or_default())?)).map(created)
        }),
        read("GET comments/{id}", "A comment", |s, call| {
            call.one(s, &Comment(s.find(&call.id().replacen("wsc-", "re-", 1))?))
        }),
    ]
}

fn phases() -> Vec<Route> {
    const PLAN_JSON: Option<&str> = Some("plan.download");
    let show = |line, summary, phase| {
        read(line, summary, move |s, call| call.one(s, &s.find::<Job>(call.id())?.of_phase(phase)?))
    };
    let output = |line, phase| {
        read(line, "Its text", move |s, call| {
            Ok(Reply::bytes(TEXT, s.log_text(&s.find::<Job>(call.id())?.of_phase(phase)?)?))
        })
    };
    let report = |line, phase| {
        download(line, None, "Its report in JSON", JSON, move |s, call| s.download_report(call.id(), phase))
    };
    vec![
        show("GET plans/{id}", "A plan", Phase::Plan),
        show("GET applies/{id}", "An apply", Phase::Apply),
        show("GET cost-estimates/{id}", "A cost estimate", Phase::Cost),
        show("GET policy-checks/{id}", "A policy check", Phase::Policy),
        output("GET cost-estimates/{id}/output", Phase::Cost),
        output("GET policy-checks/{id}/output", Phase::Policy),
        report("GET cost-estimates/{id}/json-output", Phase::Cost),
        report("GET policy-checks/{id}/json-output", Phase::Policy),
        Route::new("GET signed/logs/{ticket}", "A phase's log, as it grows", Credential::Ticket(Purpose::Log), log)
            .query(&["offset", "limit"])
            .polled(),
        read("GET runs/{id}/plan", "Its plan", |s, call| {
            call.one(s, &phase_of(s, call.id(), Phase::Plan)?.pop().ok_or(Error::NotFound)?)
        }),
        list("GET runs/{id}/policy-checks", "Its policy checks", |s, call| {
            call.many(s, call.page().of(phase_of(s, call.id(), Phase::Policy)?))
        }),
        download("GET plans/{id}/json-output", PLAN_JSON, "Its JSON, with sensitive values", JSON, |s, call| {
            s.download_plan(call.id())
        }),
        download(
            "GET runs/{id}/plan/json-output",
            PLAN_JSON,
            "Its plan's JSON, with sensitive values",
            JSON,
            |s, call| s.download_plan(&phase_of(s, call.id(), Phase::Plan)?.pop().ok_or(Error::NotFound)?.id),
        ),
        download("GET plans/{id}/json-output-redacted", None, "A saved plan, for a CLI to show", JSON, |s, call| {
            s.download_redacted_plan(call.id())
        }),
        download("GET plans/{id}/review", None, "Its changes, without sensitive values", JSON, |s, call| {
            s.download_review(call.id())
        }),
        download(
            "GET applies/{id}/errored-state",
            Some("state_version.download"),
            "The state that it left aside",
            JSON,
            |s, call| {
                let run = s.find(&s.find::<Job>(call.id())?.of_phase(Phase::Apply)?.run_id)?;
                s.download_state(
                    s.states_of_run(&run, states::Status::SetAside)?.first().ok_or(Error::NotFound)?,
                    false,
                )
            },
        ),
    ]
}

pub fn routes() -> Vec<Route> {
    let mut routes = vec![
        change("POST runs", "run.create", "Queue a run", create).wrapped(vcs::after_first_look),
        show::<Run>("GET runs/{id}", "A run"),
        list("GET workspaces/{id}/runs", "Its runs, newest first", |s, call| {
            call.many(s, s.runs(call.id(), &search(call), call.page())?)
        })
        .query(FILTERS),
        list("GET organizations/{organization}/runs", "Its runs, newest first", |s, call| {
            call.many(s, s.runs_of_organization(call.id(), &search(call), call.page())?)
        })
        .query(FILTERS)
        .query(&["filter[workspace_names]"]),
        list("GET organizations/{organization}/runs/queue", "Its runs that wait for an agent", queue),
        read("GET organizations/{organization}/capacity", "How many of its jobs wait and run", |s, call| {
            let (pending, running) = s.capacity(call.id())?;
            let attributes = json!({ "pending": pending, "running": running });
            call.one(s, &json!({ "type": "organization-capacity", "id": call.id(), "attributes": attributes }))
        }),
    ];
    routes.extend([configurations(), decisions(), phases()].into_iter().flatten());
    routes
}
