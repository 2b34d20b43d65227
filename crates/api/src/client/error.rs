//! Why a call failed, with the server's reason, in words that are safe to show.

use std::fmt::{self, Display};

use craton_http::{Request, Response, Url, shown};
use serde_json::Value;

use super::Client;

const MAX_REFUSAL_BYTES: u64 = 1 << 20;
const MAX_REASON_CHARS: usize = 500;

pub type Result<T> = std::result::Result<T, Error>;

/// Reads as a clause, without a full stop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    message: String,
    /// Set if the server itself refused the call.
    pub status: Option<u16>,
    /// Whether another try might succeed. This one may have been carried out.
    pub may_pass: bool,
}

/// Turns a 404 into `None`. The API answers so both for what is missing and for what is not allowed.
pub fn if_found<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(Error { status: Some(404), .. }) => Ok(None),
        other => other.map(Some),
    }
}

impl Error {
    pub fn new(message: impl Display) -> Error {
        Error { message: message.to_string().replace(char::is_control, " "), status: None, may_pass: false }
    }

    /// Whether the thing is not in a state in which this can be done to it.
    pub fn is_conflict(&self) -> bool {
        self.status == Some(409)
    }

    pub(super) fn unexpected(url: &Url) -> Error {
        Error::new(format_args!("{} did not answer with the document that was expected", shown(url)))
    }

    pub(super) fn undelivered(subject: &str, error: &craton_http::Error) -> Error {
        // The error's own address may, after a redirect, be a signed one.
        Error { may_pass: error.may_pass(), ..Error::new(format_args!("{subject} {}", error.predicate())) }
    }

    pub(super) fn refusal(client: &Client, request: &Request, subject: &str, mut response: Response) -> Error {
        let (status, host) = (response.status(), &client.host);
        let mut message = format!("{subject} answered {status}");
        let mut reason = reason(&response.bytes(MAX_REFUSAL_BYTES).unwrap_or_default());
        let signed = Some(response.url.path()).filter(|path| !subject.ends_with(path));
        for secret in [Some(&*client.token), signed].into_iter().flatten().filter(|secret| secret.len() > 1) {
            reason = reason.replace(secret, "...");
        }
        if !reason.is_empty() {
            message += ": ";
            message.extend(reason.chars().take(MAX_REASON_CHARS));
        }
        match (status, &request.authorization) {
            (401, Some(_)) => {
                message += &format!(". {host} does not accept the token, and \"craton login {host}\" gets one")
            }
            (404, Some(_)) if !reason.contains("does not exist") => {
                message += ". Either it does not exist, or the token lacks the permission"
            }
            _ => {}
        }
        Error { status: Some(status), may_pass: matches!(status, 429 | 500 | 502..), ..Error::new(message) }
    }
}

/// From a JSON:API list of errors, whose members some servers write as strings.
fn reason(body: &[u8]) -> String {
    let document: Value = serde_json::from_slice(body).unwrap_or_default();
    let errors = document["errors"].as_array().into_iter().flatten();
    let texts = errors.filter_map(|error| {
        [&error["detail"], &error["title"], error].into_iter().filter_map(Value::as_str).find(|text| !text.is_empty())
    });
    texts.map(|text| text.trim().trim_end_matches('.')).collect::<Vec<_>>().join("; ")
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
