//! Adds what only Craton can tell of a plan: the cause of each change, and what looks like a rename.

use std::collections::HashMap;

use craton_model::explanation::{Explained, Explanation, Kind};
use craton_model::plan::Renames;

use crate::diff::printable;
use crate::{Action, Mask, Resource, Review};

impl Review {
    /// Values are left out: one that is cut short or escaped would slip past the mask.
    pub fn add_causes(&mut self, mut explanation: Explanation, mut renames: Renames, mask: Mask) {
        let kinds: Vec<_> = explanation.facts.iter().map(|fact| fact.kind).collect();
        explanation.retain(|change| kinds.get(change.fact).is_some_and(|kind| *kind != Kind::Unchanged));
        let mut texts = Vec::new();
        for fact in &mut explanation.facts {
            fact.text = fact.brief.take().unwrap_or(std::mem::take(&mut fact.text));
            texts.extend(
                [&mut fact.text, &mut fact.subject].into_iter().chain(fact.place.as_mut().map(|it| &mut it.file)),
            );
        }
        texts.extend(explanation.changes.iter_mut().flat_map(|change| [&mut change.address, &mut change.why]));
        texts.extend(renames.moves.iter_mut().flat_map(|it| [&mut it.from, &mut it.to]));
        texts.extend(renames.ambiguous.iter_mut().flat_map(|it| it.destroyed.iter_mut().chain(&mut it.created)));
        texts.into_iter().for_each(|text| *text = printable(&mask(text)));

        let places = explanation.changes.iter().enumerate().map(|(place, it)| ((&it.address, &it.deposed), place));
        let places: HashMap<_, _> = places.collect();
        self.changes.iter_mut().for_each(|it| it.explained = places.get(&(&it.address, &it.deposed)).copied());
        (self.explanation, self.renames) = (explanation, renames);
    }

    pub fn explained(&self, change: &Resource) -> Option<&Explained> {
        self.explanation.changes.get(change.explained?)
    }

    /// The text of its `# why:` line, which a replacement has, and an object that is destroyed beside its twin.
    pub fn why(&self, change: &Resource) -> Option<&str> {
        let explained = self.explained(change).filter(|_| change.action.destroys())?;
        let facts = &self.explanation.facts;
        let mut causes = facts.get(explained.fact)?.because.iter().filter_map(|&cause| facts.get(cause));
        match change.action {
            Action::Delete => causes.find(|fact| fact.kind == Kind::Rename).map(|fact| &*fact.text),
            _ => Some(&explained.why),
        }
    }
}
