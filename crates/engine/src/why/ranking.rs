//! Which of several possible causes comes first.

use craton_model::explanation::Kind;
use rustc_hash::FxHashSet;

use super::{FactId, Lead, Tracer, Weight};

/// More would not help anyone.
const MOST_LEADS: usize = 8;

/// The likeliest first, and without those that a likelier kind rules out.
pub fn likeliest(mut leads: Vec<Lead>) -> Vec<Lead> {
    leads.sort_by_key(|lead| std::cmp::Reverse(lead.weight));
    let least = leads.first().map(|top| if top.weight == Weight::Given { Weight::Written } else { top.weight });
    let mut seen = FxHashSet::default();
    leads.retain(|lead| Some(lead.weight) >= least && seen.insert(lead.fact));
    leads.truncate(MOST_LEADS);
    leads
}

impl Tracer<'_> {
    /// A lead to a first cause, which is a guess unless its weight says more.
    pub(super) fn end_at(&mut self, fact: FactId, weight: Weight) -> Lead {
        self.facts[fact].is_guess = weight < Weight::Proven;
        self.proven.extend((weight >= Weight::Proven).then(|| (self.facts[fact].subject.clone(), fact)));
        Lead { fact, weight }
    }

    /// Once all is traced: what one attribute has shown to be a cause is no guess for another, and a chain that ends in
    /// no guess goes before one that does.
    pub(super) fn rank(&mut self) {
        for guess in 0..self.facts.len() {
            let proof = self.proven.get(&self.facts[guess].subject).filter(|_| self.facts[guess].is_guess);
            if let Some(&proof) = proof {
                self.facts[guess].is_guess = false;
                if self.facts[guess].kind == Kind::Argument {
                    self.facts[guess].text = self.facts[proof].text.clone();
                }
            }
        }
        let mut doubts = vec![None; self.facts.len()];
        let mut stack: Vec<_> = (0..self.facts.len()).map(|fact| (fact, false)).collect();
        while let Some((fact, are_causes_done)) = stack.pop() {
            if are_causes_done {
                let mut causes = std::mem::take(&mut self.facts[fact].because);
                let is_aside = |cause: FactId| {
                    matches!(self.facts[cause].kind, Kind::CreateBeforeDestroy | Kind::Request | Kind::Rename)
                };
                causes.sort_by_key(|&cause| (is_aside(cause), doubts[cause]));
                doubts[fact] = causes.first().map_or(Some(self.facts[fact].is_guess), |&first| doubts[first]);
                self.facts[fact].because = causes;
            } else if doubts[fact].is_none() {
                doubts[fact] = Some(true);
                stack.push((fact, true));
                stack.extend(self.facts[fact].because.iter().map(|&cause| (cause, false)));
            }
        }
    }
}
