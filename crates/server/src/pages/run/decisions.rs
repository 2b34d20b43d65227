//! What the viewer can do to a run just now. An approval names the plan that its page shows.

use craton_platform::Rights;
use craton_platform::jobs::Phase;
use craton_platform::runs::{Event, Status};
use maud::{Markup, Render, html};

use super::changes::tally;
use super::dossier::Dossier;
use crate::pages::form::Form;
use crate::pages::parts::{count, run_path};
use crate::pages::view::View;

fn action<'a>(view: &'a View, it: &Dossier, verb: &str, name: &str) -> Form<'a> {
    view.form(verb, "POST", format!("runs/{}/actions/{name}", it.run.id)).then(it.path())
}

fn approve(view: &View, it: &Dossier) -> Option<Markup> {
    let plan = it.job(Phase::Plan)?;
    let counts = plan.findings.counts;
    let all = match &it.review {
        Some(review) => {
            tally(&review.changes).into_iter().rev().map(|(look, number)| (look.verb, number as u32)).collect()
        }
        None => vec![
            ("import", counts.imports),
            ("add", counts.additions),
            ("change", counts.changes),
            ("destroy", counts.destructions),
        ],
    };
    let parts = Vec::from_iter(all.iter().filter(|it| it.1 > 0).map(|(verb, number)| format!("{verb} {number}")));
    let verb = format!("Approve: {}", if parts.is_empty() { "update the state".into() } else { parts.join(", ") });
    let form = action(view, it, &verb, "apply").fixed("plan", &*plan.id).fixed("plan-attempt", plan.attempt);
    Some(warn_of_losses(form, it, counts.destructions).render())
}

/// For a form after which the plan is applied.
fn warn_of_losses<'a>(form: Form<'a>, it: &Dossier, destructions: u32) -> Form<'a> {
    if destructions == 0 {
        return form;
    }
    let lost = it.review.iter().flat_map(|review| &review.changes).filter(|change| change.action.destroys());
    let named = Vec::from_iter(lost.take(10).map(|change| &*change.address));
    let warning = format!(
        "This destroys {} in {}{}{}{}. That cannot be undone.",
        count(destructions, "resource"),
        it.workspace.name,
        if named.is_empty() { "" } else { ": " },
        named.join(", "),
        if (1..destructions as usize).contains(&named.len()) { " and others" } else { "" },
    );
    match it.run.request.plan.destroy {
        true => form.confirm_by_typing(warning, &it.workspace.name),
        false => form.confirm(warning),
    }
}

fn override_policies(view: &View, it: &Dossier) -> Option<Markup> {
    let path = format!("policy-checks/{}/actions/override", it.job(Phase::Policy)?.id);
    let form = view.form("Override", "POST", path).text("comment", "Reason", "").folded("Override the policies");
    let form = form.news("The policies are overridden.");
    Some(
        match it.run.request.auto_apply && !it.run.request.plan.saved {
            true => {
                let form = form.hint("The plan is then applied at once.");
                match it.job(Phase::Plan)?.findings.counts.destructions {
                    0 => form.confirm("The plan is applied at once, with no approval."),
                    destructions => warn_of_losses(form, it, destructions),
                }
            }
            false => form.hint("It is kept with the run. The plan still needs approval afterwards."),
        }
        .render(),
    )
}

/// An old configuration is only ever planned again where that cannot roll the workspace back by surprise.
fn again(view: &View, it: &Dossier) -> Markup {
    let plan = &it.run.request.plan;
    let is_same_code = plan.speculative || it.workspace.configuration_id.is_none();
    let is_latest = it.workspace.configuration_id.as_ref() == Some(&it.run.configuration_id);
    let verb = if is_same_code || is_latest { "Run again" } else { "Run again with the latest configuration" };
    let mut request = serde_json::json!({
        "workspace": it.workspace.id, "configuration-version": (is_same_code || is_latest).then_some(&it.run.configuration_id),
        "message": it.run.message, "auto-apply": false, "is-destroy": plan.destroy, "plan-only": plan.speculative,
        "save-plan": plan.saved, "refresh": plan.refresh, "refresh-only": plan.refresh_only,
        "target-addrs": plan.targets, "replace-addrs": plan.replace,
    });
    let extensions = serde_json::json!(plan.extensions);
    extensions.as_object().into_iter().flatten().for_each(|(name, it)| request[name] = it.clone());
    view.form(verb, "POST", "runs").fixed("", request).then(run_path(&it.workspace, "{id}")).quiet().render()
}

pub fn draw(view: &View, it: &Dossier) -> Markup {
    let (run, may_stop) = (&it.run, view.session.may_stop(&it.run));
    let (is_lost, mut forms) = (it.workspace.lost_run_id.as_ref() == Some(&run.id), Vec::new());
    let mut offer = |is_offered: bool, form: &dyn Fn() -> Option<Markup>| forms.extend(is_offered.then(form).flatten());
    let asking = |verb, name, warning: &str| Some(action(view, it, verb, name).confirm(warning).render());
    offer(run.permits(Event::Confirm) && run.can(Rights::APPLY), &|| approve(view, it));
    let wave = it.job(Phase::Apply).and_then(|job| job.waiting_wave()).filter(|_| run.cancel_requested_at.is_none());
    offer(run.can(Rights::APPLY), &|| {
        let form = action(view, it, &format!("Approve wave {}", wave?), "approve-wave").fixed("wave", wave?);
        Some(form.confirm("The old objects of this wave are destroyed. That cannot be undone.").render())
    });
    offer(run.permits(Event::Override) && run.can(Rights::OVERRIDE_POLICIES), &|| override_policies(view, it));
    offer(run.permits(Event::Discard) && may_stop, &|| {
        let form = action(view, it, "Discard", "discard");
        Some(form.confirm("Nothing of this run is applied, and the next run gets its turn.").quiet().render())
    });
    let is_cancelable = run.permits(Event::Cancel) && !run.permits(Event::Discard) && run.cancel_requested_at.is_none();
    offer(is_cancelable && may_stop, &|| {
        asking("Cancel the run", "cancel", "The run stops. Whatever it has applied by then stays, and is in the state.")
    });
    offer(run.permits(Event::ForceCancel) && run.can(Rights::ADMINISTER_WORKSPACE), &|| {
        let warning =
            "The engine is killed. The results of an apply's operations in flight may be missing from the state.";
        asking("Force it to stop", "force-cancel", warning)
    });
    offer(is_lost && run.can(Rights::APPLY), &|| {
        let warning = "The workspace may then apply again. First make sure that its state matches what was in flight.";
        asking("Acknowledge the lost apply", "acknowledge", warning)
    });
    let may_repeat = run.is_final && !is_lost && run.can(Rights::PLAN);
    let is_special = may_repeat && run.request.has_own_variables;
    offer(may_repeat && !is_special, &|| Some(again(view, it)));
    let hint = match run.status {
        _ if is_special => "This run was given variables of its own. To run it again, start it as before.",
        _ if wave.is_some() => {
            "The wave's new objects exist beside the old ones. Once someone who may apply approves, the old ones go. \
             Canceling the run keeps them."
        }
        Status::PolicyOverride if !run.can(Rights::OVERRIDE_POLICIES) => {
            "Someone who may override policies has to accept this plan first."
        }
        status if status.awaits_approval() && !run.can(Rights::APPLY) => {
            "Someone who may apply in this workspace has to approve this plan."
        }
        _ => "",
    };
    // Not a hash of the markup, which has the page's query: a reason that is being typed must outlast a search.
    let attempt = it.job(Phase::Plan).map(|plan| plan.attempt);
    let stamp = format!("{} {attempt:?} {wave:?} {is_cancelable} {is_lost} {}", run.status.word(), forms.len());
    html! { div #decisions data-live=(stamp) { @if !forms.is_empty() || !hint.is_empty() { div.actions.decisions {
        @for form in forms { (form) }
        @if !hint.is_empty() { p.muted { (hint) } }
    } } } }
}
