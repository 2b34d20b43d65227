//! Where a set's policies come from: single policies, a repository or uploads, and only one of those.

use craton_platform::links::Link;
use craton_platform::policies::Policy;
use craton_platform::policy_sets::{PolicySet, PolicySetVersion};
use craton_platform::vcs::Followed;
use craton_platform::{Allowed, Result, Rights};
use maud::{Markup, html};
use serde_json::Value;

use crate::pages::choices::OFFERED;
use crate::pages::organization::{policies, vcs};
use crate::pages::parts::{empty, facts, outside_link, section, snippet, time};
use crate::pages::view::View;

fn connect(view: &View, set: &Allowed<PolicySet>, followed: Option<&Followed>) -> Result<Markup> {
    let (connections, path) = (vcs::connections(view)?, format!("policy-sets/{}", set.id));
    if connections.is_empty() {
        return Ok(vcs::missing(set));
    }
    let form = view.form(if followed.is_some() { "Save the repository" } else { "Connect" }, "PATCH", &path);
    let form = vcs::repository(form, connections, followed)
        .text("vcs-repo.branch", "Branch", followed.map_or("", |it| &it.branch))
        .hint("Empty for the default one.")
        .text("policies-path", "Folder", &set.path)
        .hint("The one with sentinel.hcl or policies.hcl. Empty for the root.")
        .quiet()
        .news("The set follows the repository.");
    Ok(html! { (form) })
}

fn upload(view: &View, set: &PolicySet) -> Markup {
    let versions = view.call.url(&format!("policy-sets/{}/versions", set.id));
    snippet(&format!(
        "url=$(curl -sS --fail-with-body -X POST -H \"Authorization: Bearer $TOKEN\" \\\n  \
         {versions} | jq -r .data.links.upload)\n\
         tar czf - --exclude=.git . | curl --fail-with-body -X PUT --data-binary @- \"$url\""
    ))
}

fn versioned(view: &View, set: &Allowed<PolicySet>, followed: Option<&Followed>) -> Result<Markup> {
    let version = set.version_id.as_ref().map(|id| view.session.find::<PolicySetVersion>(id)).transpose()?;
    let taken = version.and_then(|it| it.uploaded_at).map_or(html! { "None yet, so its checks fail" }, time);
    let mut known = vec![("From", followed.map_or(html! { "Uploads" }, |it| outside_link(&it.url, &it.identifier)))];
    known.extend(followed.map(|it| ("Branch", html! { @if it.branch.is_empty() { "The default one" } (it.branch) })));
    known.extend([("Folder", html! { @if set.path.is_empty() { "The root" } (set.path) }), ("Latest version", taken)]);
    let disconnect = view.form("Disconnect", "PATCH", format!("policy-sets/{}", set.id)).fixed("vcs-repo", Value::Null);
    let disconnect =
        disconnect.confirm("The set keeps the policies that it has, and takes no more from the repository.");
    Ok(html! {
        div.card { (facts(known)) }
        @if set.can(Rights::MANAGE_POLICIES) {
            @if followed.is_none() { (section("Upload a new version", upload(view, set))) }
            (section("Repository", connect(view, set, followed)?))
            @if followed.is_some() { (disconnect.news("The repository is disconnected.")) }
        }
    })
}

fn adding(view: &View, set: &Allowed<PolicySet>, path: &str) -> Result<Markup> {
    let write = policies::fields(view.own_form("Add the policy"), set.language, None, "");
    let write = write.fixed("kind", set.language.word()).fixed("policy-sets", vec![set.id.clone()]);
    let present = view.session.linked(set, Link::PolicySetPolicy)?;
    let mut others = view.session.policies(set.organization_name(), None, Some(set.language.word()), OFFERED)?.items;
    others.retain(|policy| !present.contains(&policy.id));
    let reuse = view.form("Add to the set", "POST", path).quiet().news("The policies are in the set.");
    let reuse = reuse.several("", "Policies", others.iter().map(|it| (&it.id, &it.name)), &[]);
    Ok(html! {
        div.coding { (section("Write a policy", write.news("The policy is added."))) }
        @if !others.is_empty() { (section("Add existing policies", reuse)) }
        @if present.is_empty() {
            (section("Or follow a repository", connect(view, set, None)?))
            (section("Or upload a folder", upload(view, set)))
        }
    })
}

pub fn show(view: &View, set: &Allowed<PolicySet>) -> Result<Markup> {
    let followed = view.session.followed(set)?;
    if followed.is_some() || set.version_id.is_some() {
        return versioned(view, set, followed.as_ref());
    }
    let (path, may_change) =
        (format!("policy-sets/{}/relationships/policies", set.id), set.can(Rights::MANAGE_POLICIES));
    let remove = |policy: &Policy| {
        let remove = view.form("Remove", "DELETE", &path).fixed("", vec![policy.id.clone()]);
        let remove =
            remove.confirm(format!("The set {} stops checking {}. The policy itself stays.", set.name, policy.name));
        html! { @if may_change { (remove.news("The policy has left the set.")) } }
    };
    let next =
        if may_change { "Write one below, follow a repository, or upload a folder." } else { "So it checks nothing." };
    Ok(html! {
        (policies::listed(view, &view.session.policies_in(set, view.paging())?, remove, empty("No policies", next)))
        @if may_change { (adding(view, set, &path)?) }
    })
}
