//! What the patterns of a command match. That takes a walk, since the keys of new instances count too.

use std::collections::BTreeSet;

use craton_model::addr::{AbsInstance, ConfigResource, Mode, Selector, Target};
use craton_model::state::State;
use craton_syntax::Diagnostic;
use rustc_hash::FxHashSet;

use crate::PlanOptions;
use crate::graph::Graph;
use crate::walk::Walk;

/// The blocks with an instance that is selected, be it stored or configured. One that was not expanded may have one.
fn matched(graph: &Graph<'_>, walk: Option<&Walk<'_>>, state: &State, selector: &Selector) -> BTreeSet<ConfigResource> {
    let may_match = |node| {
        let walk = walk.filter(|walk| walk.has_expanded(node));
        walk.is_none_or(|walk| walk.members(node).any(|member| selector.contains(&member.addr)))
    };
    let configured = (0..graph.len())
        .filter_map(|node| graph.resource_addr(node).filter(|it| selector.overlaps(it) && may_match(node)));
    let stored = state.instances().filter(|(addr, ..)| selector.contains(addr)).map(|(addr, ..)| addr.config());
    configured.chain(stored).collect()
}

/// The instances that `-replace` names. Its patterns match only what exists.
pub fn to_replace(state: &State, options: &PlanOptions) -> FxHashSet<AbsInstance> {
    let matching = options.replace_matching.iter().flat_map(|pattern| {
        state.instances().map(|(addr, ..)| addr).filter(|it| it.resource.mode == Mode::Managed && pattern.contains(it))
    });
    matching.chain(options.replace.iter().cloned()).collect()
}

/// An error for each pattern that matches nothing, and a hint for each address that was perhaps meant as one.
pub fn unmatched(graph: &Graph<'_>, walk: Option<&Walk<'_>>, state: &State, options: &PlanOptions) -> Vec<Diagnostic> {
    if options.is_later_round {
        return Vec::new();
    }
    let keyed = options.replace.iter().filter(|addr| !addr.key.is_none());
    let replaced = keyed.map(|addr| Target::Instance(addr.clone()).into());
    let replaced: Vec<_> = replaced.chain(options.replace_matching.iter().cloned().map(Selector::Like)).collect();
    let flags = [
        ("-target", &options.targets),
        ("-exclude", &options.excludes),
        ("-replace", &replaced),
        ("-immutable", &options.immutable),
    ];
    let check = |flag, selector: &Selector| {
        let (text, is_pattern) = (selector.to_string(), matches!(selector, Selector::Like(_)));
        let is_strict = is_pattern || flag == "-immutable";
        let needs_managed = matches!(flag, "-replace" | "-immutable");
        let counts = |block: &ConfigResource| !needs_managed || block.resource.mode == Mode::Managed;
        if !(is_strict || text.contains('*')) || matched(graph, walk, state, selector).iter().any(counts) {
            return None;
        }
        let mut detail = format!("{flag}={text} matches nothing in the configuration or the state.");
        if text.split('"').skip(1).step_by(2).any(|quoted| quoted.contains('*')) {
            detail += " Inside quotes * is a plain character. For a wildcard, leave them out, as in a.b[prod-*].";
        } else if !is_pattern && text.starts_with("module.") {
            detail += " A module that has instances needs a key, or [*].";
        }
        Some(if is_strict {
            Diagnostic::error("Nothing matches", detail)
        } else {
            Diagnostic::warning("Nothing matches", detail)
        })
    };
    flags.iter().flat_map(|(flag, selectors)| selectors.iter().filter_map(|selector| check(*flag, selector))).collect()
}

/// `a.*[prod-*]` must not bring in what `a.b` depends on, if that has no such key. `None` if nothing does.
pub fn narrowed(walk: &Walk<'_>, options: &PlanOptions) -> Option<PlanOptions> {
    let (graph, mut has_overreached) = (walk.graph, false);
    let mut narrow = |selectors: &[Selector]| {
        let mut selectors = selectors.to_vec();
        for selector in &mut selectors {
            let Selector::Like(mut pattern) = selector.clone() else { continue };
            let blocks = pattern.may_overreach().then(|| matched(graph, Some(walk), walk.setup.state, selector));
            let Some(blocks) = blocks.filter(|blocks| !blocks.is_empty()) else { continue };
            let mut declared = (0..graph.len()).filter_map(|node| graph.resource_addr(node));
            has_overreached |= declared.any(|block| pattern.overlaps(&block) && !blocks.contains(&block));
            pattern.narrow_to(blocks);
            *selector = Selector::Like(pattern);
        }
        selectors
    };
    let (targets, excludes) = (narrow(&options.targets), narrow(&options.excludes));
    has_overreached.then(|| PlanOptions { targets, excludes, ..options.clone() })
}
