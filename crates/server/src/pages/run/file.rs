//! A review as one file, with the diff and the graph of a run's page. It loads nothing, and its policy says so.

use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use craton_review::Review;
use maud::{DOCTYPE, PreEscaped, html};

use super::changes::{self, Medium, Notes, Search};
use super::{brief, graph};
use crate::pages::assets;
use crate::pages::parts::section;

pub fn review_html(review: &Review) -> String {
    let modules = ["run-layout.js", "run-graph.js"].map(|name| assets::file(name).unwrap_or_default()).join("\n");
    let script: String = modules.split_inclusive('\n').filter(|line| !line.starts_with("import ")).collect();
    let (script, sheet) = (script + "addEventListener(\"resize\", drawGraph);\ndrawGraph();\n", assets::sheet());
    let hash = |text: &str| BASE64_STANDARD.encode(digest(&SHA256, text.as_bytes()));
    let policy =
        format!("default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'", hash(&script), hash(&sheet));
    let (search, title) = (Search::default(), format!("Plan: {}", review.tally()));
    let page = html! { (DOCTYPE) html lang="en" {
        head {
            meta charset="utf-8";
            meta http-equiv="content-security-policy" content=(policy);
            meta name="viewport" content="width=device-width, initial-scale=1";
            meta name="color-scheme" content="light dark";
            title { (title) " · Craton" }
            style { (PreEscaped(sheet)) }
        }
        body { main.page #run {
            h1 { (title) }
            div #overview { (brief::draw(review)) }
            @if !review.changes.is_empty() { (section("Graph", graph::draw(review, None, Medium::File))) }
            (section("Changes", changes::list(review, &search, &search.select(&review.changes), &Notes::new(), Medium::File)))
            script type="module" { (PreEscaped(script)) }
        } }
    } };
    page.into_string() + "\n"
}
