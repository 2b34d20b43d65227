//! Folds a long plan: like changes are grouped, and what destroys comes first.

use std::collections::BTreeMap;
use std::fmt::Write;

use craton_model::plan::some_of;

use crate::graph::declaration;
use crate::{Action, Resource, Review};

/// Of the blocks in a group that destroys nothing. A group that does has all of its named.
const MAX_BLOCKS: usize = 10;

/// Changes with the same action, the same attributes, and if they destroy, the same first cause.
pub struct Group<'a> {
    /// There is at least one.
    pub members: Vec<&'a Resource>,
    /// For the first of them.
    pub why: Option<&'a str>,
}

impl Group<'_> {
    pub fn action(&self) -> Action {
        self.members.first().map_or(Action::Keep, |it| it.action)
    }

    /// Such as ``412 resources: only `tags.team` changes``. `code` sets off a path.
    pub fn title(&self, code: &dyn Fn(&str) -> String) -> String {
        let Some(first) = self.members.first() else { return String::new() };
        let named = |paths: &[String]| some_of(&Vec::from_iter(paths.iter().map(|path| code(path))));
        let fate = first.fate().replace("will be ", "");
        let what = match (&first.paths[..], &first.forced_by[..]) {
            ([], []) => fate,
            ([], forcing) => format!("{fate}, because of {}", named(forcing)),
            (paths, _) => {
                let lead = fate.strip_suffix("updated in place").unwrap_or_default();
                format!("{lead}only {} change{}", named(paths), if paths.len() == 1 { "s" } else { "" })
            }
        };
        format!("{} resource{}: {what}", self.members.len(), if self.members.len() == 1 { "" } else { "s" })
    }

    /// An address for each block, or for one with several instances, their number and some keys.
    pub fn blocks(&self) -> Vec<String> {
        let mut blocks = BTreeMap::<_, Vec<_>>::new();
        self.members.iter().for_each(|it| blocks.entry(declaration(&it.address)).or_default().push(&it.address));
        let name = |(block, addresses): (&String, &Vec<&String>)| match &addresses[..] {
            [only] => only.to_string(),
            all => {
                let keys = Vec::from_iter(all.iter().map(|it| it.strip_prefix(block).unwrap_or(it)));
                format!("{block}, {} instances: {}", all.len(), some_of(&keys))
            }
        };
        let shown = if self.action().destroys() { blocks.len() } else { MAX_BLOCKS };
        let rest = blocks.len().checked_sub(shown).filter(|rest| *rest > 0).map(|rest| format!("and {rest} more"));
        blocks.iter().take(shown).map(name).chain(rest).collect()
    }
}

impl Review {
    /// The most dangerous first, and then the largest.
    pub fn groups(&self) -> Vec<Group<'_>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for it in &self.changes {
            let cause = self.why(it).and(self.explained(it)).and_then(|it| self.explanation.facts.get(it.first_cause));
            let cause = cause.map(|fact| (fact.kind as u8, declaration(&fact.subject)));
            groups.entry((it.fate(), &it.paths, &it.forced_by, cause)).or_default().push(it);
        }
        let mut groups =
            Vec::from_iter(groups.into_values().map(|members| Group { why: self.why(members[0]), members }));
        groups.sort_by_key(|group| (group.action(), std::cmp::Reverse(group.members.len())));
        groups
    }

    /// As plain text that starts with an empty line, like a plan's.
    pub fn summary(&self) -> String {
        let mut text = String::new();
        for groups in self.groups().chunk_by(|a, b| a.action().destroys() == b.action().destroys()) {
            text += if groups[0].action().destroys() {
                "\nDestroyed, with their data:\n"
            } else {
                "\nNothing is destroyed by these:\n"
            };
            for group in groups {
                let _ = writeln!(text, "\n  {}", group.title(&|path| format!("`{path}`")));
                text.extend(group.why.map(|why| format!("    # why: {why}\n")));
                text.extend(group.blocks().iter().map(|block| format!("    {block}\n")));
            }
        }
        let _ = writeln!(text, "\nPlan: {}.", self.tally());
        let drifted = Vec::from_iter(self.conflicts().into_iter().map(|(drift, _)| &drift.address));
        text.extend(
            (!drifted.is_empty()).then(|| format!("\nThis undoes changes made outside to {}.\n", some_of(&drifted))),
        );
        if !self.outputs.is_empty() {
            text += "\nChanges to Outputs:\n";
            text.extend(self.outputs.iter().map(|line| line.in_diff('~')));
        }
        for note in &self.notes {
            let _ = writeln!(text, "\n{}:\n  {}", note.title, note.lines.join("\n  "));
        }
        text
    }
}
