//! The style sheets and scripts, which are in the binary. A link names a file's contents, so a browser keeps it for good.

use std::sync::LazyLock;

use aws_lc_rs::digest::{Context, SHA256};
use craton_platform::Error;

use crate::reply::Reply;
use crate::route::{Credential, Route};

macro_rules! files {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../assets/", $name)))),*] };
}

/// Every page has them all, as one sheet.
const SHEETS: &[(&str, &str)] = files![
    "base.css",
    "frame.css",
    "forms.css",
    "parts.css",
    "lines.css",
    "run.css",
    "run-changes.css",
    "run-graph.css",
    "workspace.css",
    "organization.css"
];

const FILES: &[(&str, &str)] =
    files!["icon.svg", "site.js", "run.js", "run-graph.js", "run-layout.js", "run-log.js", "run-regions.js"];

pub const SHEET: &str = "site.css";

static VERSION: LazyLock<String> = LazyLock::new(|| {
    let mut context = Context::new(&SHA256);
    SHEETS.iter().chain(FILES).for_each(|(_, text)| context.update(text.as_bytes()));
    hex::encode(&context.finish().as_ref()[..8])
});

pub fn url(name: &str) -> String {
    format!("/assets/{}/{name}", *VERSION)
}

pub fn sheet() -> String {
    SHEETS.iter().map(|(_, text)| *text).collect()
}

pub fn file(name: &str) -> Option<&'static str> {
    FILES.iter().find(|(it, _)| *it == name).map(|(_, text)| *text)
}

pub fn routes() -> Vec<Route> {
    let route =
        Route::new("GET /assets/{build}/{asset}", "A style sheet, a script or an icon", Credential::None, |call| {
            let (name, kind) = (call.part(1), call.part(1).rsplit('.').next());
            let text: String = match name {
                SHEET => sheet(),
                _ => file(name).ok_or(Error::NotFound)?.into(),
            };
            let media_type = match kind {
                Some("css") => "text/css; charset=utf-8",
                Some("js") => "text/javascript; charset=utf-8",
                _ => "image/svg+xml",
            };
            // During an upgrade, a page of one release may ask a server of another.
            let caching = if call.part(0) == *VERSION { "public, max-age=31536000, immutable" } else { "no-store" };
            Ok(Reply::bytes(media_type, text).header("cache-control", caching))
        });
    vec![route.polled()]
}
