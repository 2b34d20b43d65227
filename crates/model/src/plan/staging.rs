//! How a plan departs from looking at everything and doing it all at once. Only flags bring that about.

use std::fmt::Display;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::addr::AbsInstance;

/// How many names one line of a note gives.
const MAX_NAMED: usize = 5;

/// In a plan's JSON this is the member `craton`, which is there only if something here is set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Staging {
    /// What cannot be planned until this plan has been applied.
    pub deferred: Vec<Deferral>,
    /// Instances with an object that is due to be destroyed, and stays for the sake of something that is deferred.
    pub held: Vec<AbsInstance>,
    /// What `-replace` names among the deferred. A later round must replace these, and no others again.
    pub replace_later: Vec<AbsInstance>,
    /// The instances that get a new object on trial, wave by wave. No old object goes until its wave has passed.
    pub waves: Vec<Vec<AbsInstance>>,
    pub partial_refresh: Option<PartialRefresh>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Deferral {
    /// Of a resource, a module call or a provider configuration, without instance keys.
    pub address: String,
    /// A clause, with the file and line.
    pub reason: String,
    /// The resources and module calls that wait for it.
    pub dependents: Vec<String>,
}

/// In stored objects.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PartialRefresh {
    pub refreshed: usize,
    pub total: usize,
}

/// Something that a reader of the plan must know.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Note {
    pub title: String,
    pub lines: Vec<String>,
}

/// Such as `a, b, c and 4 more`.
pub fn some_of<T: Display>(items: &[T]) -> String {
    let named: Vec<_> = items.iter().take(MAX_NAMED).map(T::to_string).collect();
    match (named.split_last(), items.len() - named.len()) {
        (Some((last, before)), 0) if !before.is_empty() => format!("{} and {last}", before.join(", ")),
        (_, 0) => named.concat(),
        (_, more) => format!("{} and {more} more", named.join(", ")),
    }
}

impl Staging {
    /// The addresses of what is deferred in its own right. A round that leaves the same as an earlier one is stuck.
    pub fn obstacles(&self) -> Vec<String> {
        self.deferred.iter().map(|deferral| deferral.address.clone()).collect()
    }

    pub fn notes(&self) -> Vec<Note> {
        let mut deferred = Vec::new();
        for Deferral { address, reason, dependents } in &self.deferred {
            deferred.push(format!("{address}: {reason}."));
            deferred.extend((!dependents.is_empty()).then(|| format!("Waiting for that: {}.", some_of(dependents))));
        }
        deferred.extend((!self.held.is_empty()).then(|| format!("Not destroyed until then: {}.", some_of(&self.held))));
        let wave =
            |(number, wave): (usize, &Vec<_>)| format!("Wave {number} makes {} new: {}.", wave.len(), some_of(wave));
        let refresh = self.partial_refresh.map(|PartialRefresh { refreshed, total }| {
            format!("Only {refreshed} of {total} objects were refreshed, so outside changes to the others do not show.")
        });
        let notes = [
            ("Deferred to a later round", deferred),
            (
                "Rollout, in which old objects stay until their wave has passed",
                (1..).zip(&self.waves).map(wave).collect(),
            ),
            ("This plan is partial", Vec::from_iter(refresh)),
        ];
        let notes = notes.into_iter().filter(|(_, lines)| !lines.is_empty());
        notes.map(|(title, lines)| Note { title: title.into(), lines }).collect()
    }
}

/// The value of `-rollout`: how many instances are new by the end of each wave. A last wave takes what is left.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WaveSizes(Vec<Size>);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Size {
    Count(usize),
    Percent(usize),
}

impl WaveSizes {
    /// Where each wave ends among `total` instances. None is empty.
    pub fn ends(&self, total: usize) -> Vec<usize> {
        let sizes = self.0.iter().map(|size| match *size {
            Size::Count(count) => count.min(total),
            Size::Percent(percent) => (total * percent).div_ceil(100),
        });
        let mut ends = Vec::new();
        for end in sizes.chain([total]) {
            ends.extend((end > ends.last().copied().unwrap_or(0)).then_some(end));
        }
        ends
    }
}

impl FromStr for WaveSizes {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<WaveSizes, Self::Err> {
        let size = |text: &str| match text.trim().strip_suffix('%') {
            Some(percent) => percent.parse().ok().filter(|it| (1..=100).contains(it)).map(Size::Percent),
            None => text.trim().parse().ok().filter(|it| *it > 0).map(Size::Count),
        };
        let sizes: Option<Vec<_>> = text.split(',').map(size).collect();
        let sizes = sizes.ok_or("write counts from 1 and percentages from 1% to 100%, such as 1,25%,100%")?;
        let grows = |a: &Size, b: &Size| match (a, b) {
            (Size::Percent(100), _) => false,
            (Size::Count(a), Size::Count(b)) | (Size::Percent(a), Size::Percent(b)) => a < b,
            _ => true,
        };
        match sizes.is_sorted_by(grows) {
            true => Ok(WaveSizes(sizes)),
            false => Err("each size is the total so far, so it must be larger than the one before"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_totals_and_the_last_wave_takes_the_rest() {
        let ends = |text: &str, total| text.parse::<WaveSizes>().unwrap().ends(total);
        assert_eq!(ends("1,25%,100%", 20), [1, 5, 20]);
        assert_eq!(ends("1,25%,100%", 3), [1, 3]);
        assert_eq!(ends("5, 10%", 20), [5, 20]);
        assert_eq!(ends("50", 20), [20]);
        assert_eq!(ends("1%", 0), [0; 0]);
        for text in ["", "0", "101%", "1,,2", "-1", "2,2", "50%,25%", "100%,1", "1.5%"] {
            assert!(text.parse::<WaveSizes>().is_err(), "{text}");
        }
    }
}
