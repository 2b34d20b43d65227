//! What `why` prints: for each change, its chain of causes and where that ends.

use craton_model::explanation::{Explanation, Visit};

use crate::Style;
use crate::style::{Ink, Page, Printable};

/// Deeper causes are not indented further.
const MAX_DEPTH: usize = 12;

pub fn explanation_text(explanation: &Explanation, style: Style) -> String {
    let mut page = Page::new(style);
    for change in &explanation.changes {
        let mut visits = explanation.tree(change.fact);
        let Some(root) = visits.next() else { continue };
        page.push(if page.text.is_empty() { "" } else { "\n" });
        page.paint(Ink::BOLD, Printable(&root.fact.to_string()));
        page.push("\n");
        for Visit { fact, depth, is_branch, is_repeated } in visits {
            let margin = "  ".repeat(depth.min(MAX_DEPTH) + usize::from(!is_branch));
            let (bullet, tail) = (if is_branch { "- " } else { "" }, if is_repeated { ", as above" } else { "" });
            page.show(format_args!("{margin}{bullet}because {}{tail}\n", Printable(&fact.to_string())));
        }
        let firsts = explanation.first_causes(change.fact).filter(|_| !root.fact.because.is_empty());
        for (position, fact) in firsts.enumerate() {
            page.paint(
                Ink::BOLD_CYAN,
                match (position, fact.is_guess) {
                    (0, false) => "First cause:",
                    (0, true) => "Likely first cause:",
                    (_, false) => "Also:",
                    (_, true) => "Perhaps:",
                },
            );
            page.show(format_args!(" {}\n", Printable(&fact.to_string())));
        }
    }
    page.text
}
