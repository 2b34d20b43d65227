//! The top of a run's page: where it comes from, where it stands, and what a reviewer asks first.

use craton_platform::configurations::Configuration;
use craton_platform::jobs::{JobStatus, Phase};
use craton_platform::runs::Status;
use craton_platform::{Kind, Result, Session};
use craton_review::{Action, Review};
use maud::{Markup, Render, html};

use super::changes::{self, Look, tally};
use super::dossier::Dossier;
use super::progress::duration;
use super::{Tab, brief, checks, graph};
use crate::pages::money::{difference, dollars};
use crate::pages::parts::{Tone, badge, count, notice, outside_link, run_path, run_status, time};

/// Of the destroyed resources, and of the objections.
const MAX_LISTED: usize = 6;

pub fn origin(session: &Session, it: &Dossier) -> Result<Markup> {
    let ingress = session.find::<Configuration>(&it.run.configuration_id).and_then(|code| session.ingress_of(&code));
    let ingress = match ingress {
        Err(craton_platform::Error::NotFound) => None,
        ingress => ingress?,
    };
    let way = match &*it.run.source {
        "tfe-ui" => " from the web",
        "terraform+cloud" => " from the command line",
        "tfe-api" => " through the API",
        "tfe-run-trigger" => " after another workspace's apply",
        "tfe-auto-destroy" => " on the workspace's schedule",
        _ => "",
    };
    Ok(html! {
        "Started by " strong { (it.run.created_by.name) } (way) ", " (time(it.run.created_at)) " · " code { (it.run.id) }
        @if let Some(ingress) = ingress {
            @let (details, commit) = (&ingress.details, html! { code { (format!("{:.8}", ingress.commit_id)) } });
            br;
            "Commit " (outside_link(details.commit_url.as_deref().unwrap_or_default(), commit)) " by " (details.author)
            @if let Some(name) = details.tag.as_ref().or(details.branch.as_ref()) { " on " code { (name) } }
            " of " (details.identifier)
            @if let Some(pull) = &details.pull {
                " · " (outside_link(&pull.url, html! { "Pull request " (pull.number) }))
                @if pull.is_from_fork { ", from a fork" }
            }
            @if let Some(subject) = details.message.lines().next().filter(|line| !it.run.message.starts_with(line)) {
                ": " (format!("{subject:.200}"))
            }
        }
    })
}

/// Its status, and each of its phases with how long that took.
pub fn status(it: &Dossier) -> Markup {
    let plan = &it.run.request.plan;
    let manners = [
        (plan.destroy, "Destroys everything"),
        (plan.speculative, "Plan only"),
        (plan.saved, "Saved plan"),
        (plan.refresh_only, "Refresh only"),
        (!plan.refresh, "Without a refresh"),
        (plan.extensions.minimal_refresh, "Minimal refresh"),
        (plan.extensions.converge, "Converges"),
        (plan.extensions.rollout_approve, "Each wave needs approval"),
        (it.run.request.auto_apply && !plan.speculative && !plan.saved, "Applies without approval"),
    ];
    let phases = [(Phase::Plan, "Plan"), (Phase::Cost, "Cost"), (Phase::Policy, "Policies"), (Phase::Apply, "Apply")];
    let phases = phases.into_iter().filter(|(phase, _)| *phase != Phase::Apply || !plan.speculative);
    html! { div.standing {
        p #run-status {
            (run_status(&it.run))
            @for (_, manner) in manners.iter().filter(|(is_so, _)| *is_so) { " " (badge(Tone::Plain, manner)) }
        }
        ol.phases aria-label="Phases" { @for (job, name) in phases.filter_map(|(phase, name)| Some((it.job(phase)?, name))) {
            @let (class, word) = match job.status {
                JobStatus::Pending => ("plain", "to come"),
                JobStatus::Queued => ("plain", "queued"),
                JobStatus::Running => ("busy", "running"),
                JobStatus::Finished | JobStatus::Passed => ("good", "done"),
                JobStatus::Overridden => ("waiting", "overridden"),
                JobStatus::SoftFailed | JobStatus::HardFailed | JobStatus::Errored => ("bad", "failed"),
                JobStatus::Canceled if job.attempt > 0 => ("plain", "canceled"),
                JobStatus::Skipped | JobStatus::Canceled | JobStatus::Unreachable => ("plain", "not run"),
            };
            li class=(class) { (name) " " span.muted { @match job.times.get(&JobStatus::Running).zip(job.times.get(&job.status)) {
                Some((began, ended)) if class == "good" => (duration((ended.0 - began.0).unsigned_abs() / 1000)),
                _ => (word),
            } } }
        } }
    } }
}

/// What it is waiting for, or why it ended badly.
fn news(it: &Dossier) -> Markup {
    let (run, workspace) = (&it.run, &it.workspace);
    let other = |id: &str| html! { a href=(run_path(workspace, id)) { (id) } };
    let lock = workspace.lock.as_ref().filter(|lock| lock.holder.id != run.id);
    let (tone, words) = match (run.status, &workspace.lost_run_id, lock) {
        _ if run.cancel_requested_at.is_some() && !run.is_final => {
            (Tone::Waiting, html! { "It was canceled, and stops once the work under way is saved." })
        }
        (Status::Pending | Status::Confirmed, Some(lost), _) => {
            (Tone::Waiting, html! { "It waits until someone acknowledges the lost apply of " (other(lost)) "." })
        }
        (Status::Pending | Status::Confirmed, _, Some(lock)) if lock.holder.kind == Kind::Run => {
            (Tone::Plain, html! { "It waits for " (other(&lock.holder.id)) " to end." })
        }
        (Status::Pending | Status::Confirmed, _, Some(lock)) => {
            (Tone::Waiting, html! { "It waits until " (lock.holder.name) " unlocks the workspace. " (lock.reason) })
        }
        (Status::PlanQueued | Status::ApplyQueued, ..) => (Tone::Plain, html! { "It waits for an agent to take it." }),
        _ => {
            let Some(problem) = &run.problem else { return html! {} };
            let (first, rest) = problem.split_at_checked(1).unwrap_or(("", problem));
            let words =
                html! { p { (first.to_uppercase()) (rest) } @if let Some(error) = &it.error { pre { (error) } } };
            (if run.status == Status::Errored { Tone::Bad } else { Tone::Plain }, words)
        }
    };
    notice(tone, words)
}

fn tile(tab: Option<Tab>, title: &str, class: &str, figure: impl Render, detail: impl Render) -> Markup {
    html! { div class={ "tile " (class) } {
        h2 { @match tab { Some(tab) => a href=(tab.link()) { (title) }, None => (title) } }
        p.figure { (figure) }
        p.muted { (detail) }
    } }
}

/// Which round it is, and what else its request says that a reviewer must know.
fn particulars(it: &Dossier) -> Markup {
    let (rounds, extensions) = (&it.run.request.rounds, &it.run.request.plan.extensions);
    let link = |id: &String, label| html! { " " a href=(run_path(&it.workspace, id)) { (label) } };
    html! {
        @if rounds.previous.is_some() || rounds.next.is_some() { (notice(Tone::Plain, html! {
            "This is round " (rounds.number()) "."
            @if let Some(id) = &rounds.previous { (link(id, "See the round before")) "." }
            @if let Some(id) = &rounds.next { (link(id, "Go on to the next round")) "." }
        })) }
        @if !extensions.exclude_addrs.is_empty() { (notice(Tone::Waiting, html! {
            "It leaves out " code { (format!("{:.500}", extensions.exclude_addrs.join(", "))) } " and what depends on that."
        })) }
        @if let Some(command) = &extensions.rollout_health { (notice(Tone::Plain, html! {
            p { "Each wave must pass this health command:" } pre { (command) }
        })) }
    }
}

fn counts(review: &Review) -> Markup {
    let figure = html! {
        @for (look, number) in tally(&review.changes).into_iter().rev() {
            a href={ "?view=changes&action=" (look.name) "#details" } { (look.sign()) (number) small { " to " (look.verb) } }
        }
        @if review.changes.is_empty() { @if review.outputs.is_empty() { "None" } @else { "Only outputs" } }
    };
    let detail =
        html! { (review.unchanged) " unchanged" @if !review.drift.is_empty() { ", " (review.drift.len()) " drifted" } };
    tile(Some(Tab::Changes), "Changes", "counts", figure, detail)
}

fn price(it: &Dossier) -> Markup {
    let job = it.job(Phase::Cost);
    if let Some((estimate, removal)) = job.and_then(|job| Some((&job.findings.estimate, job.removal()?))) {
        return tile(None, "Cost", "", html! { (difference(&estimate.delta)) " " small { "a month" } }, removal);
    }
    let Some((estimate, report)) = job.map(|job| &job.findings.estimate).zip(it.cost.as_ref()) else {
        let (figure, detail) = match job.map(|job| job.status) {
            None => ("Not estimated", "The organization's settings can turn it on."),
            Some(JobStatus::Skipped) => ("Not estimated", "The plan leaves resources out."),
            Some(status) if !status.is_over() => ("Estimating…", ""),
            _ => ("Not estimated", job.and_then(|job| job.findings.problem.as_deref()).unwrap_or_default()),
        };
        return tile(None, "Cost", "idle", figure, detail);
    };
    let unsure = report.coverage.changes_not_fully_estimated;
    let detail = html! {
        (dollars(&estimate.prior)) " → " (dollars(&estimate.proposed))
        @if unsure > 0 { ", with " (count(unsure, "change")) " not fully estimated" }
    };
    tile(Some(Tab::Cost), "Cost", "", html! { (difference(&estimate.delta)) " " small { "a month" } }, detail)
}

fn verdict(it: &Dossier) -> Markup {
    let Some(job) = it.job(Phase::Policy) else {
        return tile(None, "Policies", "idle", "None", "No policy set covered this run.");
    };
    let verdict = job.findings.verdict;
    let (class, figure) = match job.status {
        JobStatus::Passed if verdict.advisory_failed > 0 => ("waiting", "Allowed, with advice"),
        JobStatus::Passed => ("good", "Allowed"),
        JobStatus::Overridden => ("waiting", "Overridden"),
        JobStatus::SoftFailed => ("bad", "Blocked"),
        JobStatus::HardFailed => ("bad", "Not allowed"),
        status => {
            return tile(None, "Policies", "idle", if status.is_over() { "Not checked" } else { "Checking…" }, "");
        }
    };
    let failed: u64 = [verdict.advisory_failed, verdict.soft_failed, verdict.hard_failed].map(u64::from).iter().sum();
    let detail = html! {
        (verdict.passed) " passed, " (failed) " failed"
        @if it.run.status == Status::PolicyOverride { ", may be overridden" }
        @if let Some(removal) = job.removal() { ". " (removal) }
    };
    tile(job.removal().is_none().then_some(Tab::Checks), "Policies", class, figure, detail)
}

fn first_of(class: &str, title: impl Render, lines: impl ExactSizeIterator<Item = Markup>, tab: Tab) -> Markup {
    let all = lines.len();
    html! { @if all > 0 { section class={ "concern " (class) } {
        h2 { (title) }
        ul { @for line in lines.take(MAX_LISTED) { li { (line) } } }
        @if all > MAX_LISTED { p { a href=(tab.link()) { "And " (all - MAX_LISTED) " more" } } }
    } } }
}

fn dangers(it: &Dossier, review: &Review) -> Markup {
    let mut lost = Vec::from_iter(review.changes.iter().filter(|it| it.action.destroys()));
    lost.sort_by_key(|it| it.action);
    let lines = lost.iter().map(|change| {
        let fate = match change.action {
            Action::Delete => "is destroyed",
            Action::Replace => "is destroyed, then created again",
            _ => "is replaced, the new one first",
        };
        html! {
            (Look::of(change.action).sign()) a href=(changes::link(&change.address)) { code { (change.address) } } " " (fate)
            @if let Some(cause) = changes::cause(change).filter(|_| !it.run.request.plan.destroy) { ", because " (cause) }
            "." (graph::reach_of(review, &change.address))
            @if let Some(why) = review.why(change) { br; small.muted { "Why: " (why) } }
        }
    });
    let replaced = lost.iter().filter(|it| it.action != Action::Delete).count();
    let title = html! {
        "This plan destroys " (count(lost.len(), "resource")) @if replaced > 0 { ", and replaces " (replaced) " of them" }
    };
    first_of("bad", title, lines, Tab::Changes)
}

pub fn draw(it: &Dossier) -> Markup {
    let (plan, targets) =
        (it.job(Phase::Plan).filter(|job| job.status == JobStatus::Finished), &it.run.request.plan.targets);
    html! {
        (news(it))
        (particulars(it))
        @if let Some(progress) = it.progress.as_ref().filter(|_| it.run.status != Status::Applied) {
            (progress.meter())
        }
        @if !targets.is_empty() { (notice(Tone::Waiting, html! {
            "It plans only " code { (format!("{:.500}", targets.join(", "))) } " and what that needs. Other changes may be left out."
        })) }
        @if let Some(plan) = plan { div.answers {
            @match &it.review {
                Some(review) => (counts(review)),
                None => {
                    @let counts = plan.findings.counts;
                    @let figure = format!("{} to add, {} to change, {} to destroy", counts.additions, counts.changes, counts.destructions);
                    (tile(None, "Changes", "", figure, plan.removal().unwrap_or("Only the plan's log has the details.".into())))
                }
            }
            (price(it))
            (verdict(it))
        } }
        @if let Some(review) = &it.review { (dangers(it, review)) (brief::draw(review)) }
        (first_of("plain", "What has not passed", checks::objections(it).into_iter(), Tab::Checks))
    }
}
