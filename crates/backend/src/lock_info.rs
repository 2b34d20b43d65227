//! Who holds a lock, in the form that every engine and backend stores.

use std::time::Duration;

use craton_model::Dialect;
use craton_model::store::StoreError;
use nix::unistd::{User, gethostname, getuid};
use serde::{Deserialize, Serialize};

const LEASE_VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct LockInfo {
    #[serde(rename = "ID")]
    pub id: String,
    pub operation: String,
    pub info: String,
    /// `user@host`
    pub who: String,
    pub version: String,
    /// RFC 3339.
    pub created: String,
    pub path: String,
    /// Only Craton writes this, and the other engines ignore it.
    #[serde(rename = "Craton", skip_serializing_if = "Option::is_none")]
    pub lease: Option<Box<Lease>>,
}

/// A holder's consent to being replaced when it stops renewing its lock.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Lease {
    version: u32,
    lease_millis: u64,
    /// Counts the renewals, so that no two are alike.
    beat: u64,
    /// RFC 3339 by the holder's clock, so only for messages.
    renewed: String,
}

pub(crate) fn who() -> String {
    let user = std::env::var("USER").or_else(|_| std::env::var("LOGNAME")).unwrap_or_else(|_| {
        User::from_uid(getuid()).ok().flatten().map_or_else(|| getuid().to_string(), |user| user.name)
    });
    format!("{user}@{}", gethostname().unwrap_or_default().to_string_lossy())
}

impl LockInfo {
    pub fn new(operation: &str, dialect: Dialect, path: String) -> LockInfo {
        LockInfo {
            id: uuid::Uuid::new_v4().to_string(),
            operation: operation.into(),
            info: format!("Craton {}, process {}", env!("CARGO_PKG_VERSION"), std::process::id()),
            who: who(),
            version: dialect.language_version().into(),
            created: jiff::Timestamp::now().to_string(),
            path,
            lease: None,
        }
    }

    pub fn decode(json: &[u8]) -> Option<LockInfo> {
        serde_json::from_slice(json).ok()
    }

    /// As JSON.
    pub fn encode(&self) -> String {
        // Strings and integers always have a form in JSON.
        serde_json::to_string(self).unwrap_or_default()
    }

    /// `None` for a lock that is never taken over: another engine's, or one with terms that this version does not know.
    pub fn lease_length(&self) -> Option<Duration> {
        let lease = self.lease.as_ref().filter(|lease| lease.version == LEASE_VERSION && lease.lease_millis > 0)?;
        Some(Duration::from_millis(lease.lease_millis))
    }

    pub(crate) fn leased(self, length: Option<Duration>) -> LockInfo {
        let lease = length.map(|length| Lease {
            version: LEASE_VERSION,
            lease_millis: length.as_millis().try_into().unwrap_or(u64::MAX),
            beat: 0,
            renewed: self.created.clone(),
        });
        LockInfo { lease: lease.map(Box::new), ..self }
    }

    pub(crate) fn beat(&mut self) {
        if let Some(lease) = &mut self.lease {
            (lease.beat, lease.renewed) = (lease.beat + 1, jiff::Timestamp::now().to_string());
        }
    }

    /// A table with a line for each thing that is known.
    pub fn describe(&self) -> String {
        let renewed = self.lease.as_ref().filter(|lease| lease.beat > 0).map_or("", |lease| &lease.renewed);
        let rows = [
            ("Who", &*self.who),
            ("Operation", &self.operation),
            ("Since", &self.created),
            ("Renewed", renewed),
            ("Version", &self.version),
            ("Info", &self.info),
            ("ID", &self.id),
        ];
        let known = rows.iter().filter(|(_, text)| !text.is_empty());
        known.map(|(label, text)| format!("  {label:<10} {}\n", text.replace(char::is_control, " "))).collect()
    }
}

/// The error for a lock that someone else has. `may_be_stale` if the lock can outlive its holder.
pub(crate) fn refusal(location: &str, holder: Option<LockInfo>, may_be_stale: bool) -> StoreError {
    let mut detail = format!("Another run holds the lock on {location}.\n\n");
    if let Some(holder) = &holder {
        detail += &(holder.describe() + "\n");
    }
    detail += "Try again when it has finished, or wait for it with -lock-timeout.";
    if let Some(holder) = holder.filter(|it| may_be_stale && it.lease_length().is_none() && !it.id.is_empty()) {
        detail += &format!(
            " This lock has no lease, so it stays if its run was cut off. If you are sure of that, run \
             \"craton force-unlock {}\".",
            holder.id.replace(char::is_control, " ")
        );
    }
    StoreError { title: "The state is locked".into(), detail }
}

/// The note for a lock that was taken from a run that did not release it.
pub(crate) fn takeover(location: &str, from: &LockInfo) -> String {
    format!("A run was cut off while it held the lock on {location}, which has been taken over.\n\n{}", from.describe())
        .trim_end()
        .into()
}
