//! A review in Markdown, for a pull request. Users' text is only ever inside code, or escaped: it makes no markup, link,
//! mention or command of the service that shows it.

use std::fmt::Write;

use crate::diff::printable;
use crate::{Action, CheckStatus, Line, Mark, Resource, Review};

/// Of the destructive changes and of the failed checks, in the lists above the diff.
const MAX_LISTED: usize = 20;

/// For what stands around each diff, and for the line that says what was left out.
const RESERVE: usize = 400;

/// As a part of a line of prose.
pub fn text(text: &str) -> String {
    let mut escaped = String::new();
    for c in printable(&text.replace(['\n', '\r', '\t'], " ")).chars() {
        if c.is_ascii_punctuation() && !",'\"?".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
        // Services look for mentions, references and links once the escapes are gone. A word joiner parts them.
        if "@#!:".contains(c) {
            escaped.push('\u{2060}');
        }
    }
    escaped
}

fn backticks(around: &str, least: usize) -> String {
    "`".repeat(around.split(|c| c != '`').map(|run| run.len() + 1).fold(least, usize::max))
}

/// As code within a line. Not for a table, where `|` ends a cell even in code.
pub fn code(text: &str) -> String {
    let text = printable(text);
    let (ticks, margin) = (backticks(&text, 1), if text.is_empty() || text.contains('`') { " " } else { "" });
    format!("{ticks}{margin}{text}{margin}{ticks}")
}

/// As a block of code, with a line break at its end.
pub fn fenced(language: &str, text: &str) -> String {
    // GitLab takes a line that starts with a slash for a command, unless it agrees that the line is code.
    let guard = |line: &str| if line.starts_with(['/', '`']) { " " } else { "" };
    let lines: String = text.lines().map(|line| format!("{}{}\n", guard(line), printable_line(line))).collect();
    let ticks = backticks(&lines, 3);
    format!("{ticks}{language}\n{lines}{ticks}\n")
}

fn printable_line(line: &str) -> String {
    line.replace('\t', "    ").chars().filter(|c| !c.is_control()).collect()
}

impl Line {
    /// Markdown colours a changed line only if its sign is `!`.
    pub(crate) fn in_diff(&self, change: char) -> String {
        let (mark, lead) = match self.mark {
            Mark::Add => ('+', ""),
            Mark::Remove => ('-', ""),
            Mark::Change => (change, ""),
            Mark::Keep => (' ', ""),
            Mark::Note => (' ', "# "),
        };
        let cause = if self.forces_replacement { " # forces replacement" } else { "" };
        format!("{mark} {}{lead}{}{cause}\n", "  ".repeat(usize::from(self.depth) + 1), self.text)
    }
}

impl Resource {
    /// What happens to it, as the words after its address.
    pub fn fate(&self) -> String {
        let action = match self.action {
            Action::Delete => Some("destroyed"),
            Action::Replace => Some("destroyed, then created again"),
            Action::CreateThenDelete => Some("replaced, the new one first"),
            Action::Forget => Some("forgotten, and not destroyed"),
            Action::CreateThenForget => Some("created again, and the old one forgotten"),
            Action::Update => Some("updated in place"),
            Action::Create => Some("created"),
            Action::Read => Some("read during the apply"),
            Action::Keep => None,
        };
        let all = [self.moved_from.as_ref().map(|_| "moved"), self.is_imported.then_some("imported"), action];
        let deposed = if self.deposed.is_some() { "(deposed) " } else { "" };
        format!("{deposed}will be {}", all.into_iter().flatten().collect::<Vec<_>>().join(" and "))
    }

    fn heading(&self, words: &str) -> String {
        let origin = self.moved_from.as_ref().map(|from| format!(" (was {from})")).unwrap_or_default();
        format!("# {}{origin} {words}\n", self.address)
    }
}

impl Review {
    /// Such as `1 to add, 0 to change, 2 to destroy`. A replacement counts as two, as in the engines.
    pub fn tally(&self) -> String {
        let count = |test: &dyn Fn(&Resource) -> bool| self.changes.iter().filter(|it| test(it)).count();
        let (added, destroyed) = (count(&|it| it.action.creates()), count(&|it| it.action.destroys()));
        let mut tally =
            format!("{added} to add, {} to change, {destroyed} to destroy", count(&|it| it.action == Action::Update));
        for (count, verb) in [
            (count(&|it| it.is_imported), "import"),
            (count(&|it| it.moved_from.is_some()), "move"),
            (count(&|it| matches!(it.action, Action::Forget | Action::CreateThenForget)), "forget"),
        ] {
            tally.extend((count > 0).then(|| format!(", {count} to {verb}")));
        }
        tally
    }

    /// The counts, what is destroyed, and as much of the diff as fits, with the most dangerous changes first.
    pub fn markdown(&self, max_bytes: usize) -> String {
        let mut changes: Vec<_> = self.changes.iter().collect();
        changes.sort_by_key(|it| it.action);
        let mut page = match changes.is_empty() && self.outputs.is_empty() {
            true => "**No changes.**\n".to_owned(),
            false => format!("**Plan: {}.**\n", self.tally()),
        };
        for note in &self.notes {
            list(&mut page, &note.title, note.lines.iter().map(|line| text(line)), max_bytes / 8);
        }
        let destroyed = changes.iter().filter(|it| it.action.destroys());
        list(&mut page, "Destroys", destroyed.map(|it| format!("{} {}", code(&it.address), it.fate())), max_bytes / 4);
        let failed = self.checks.iter().filter(|it| matches!(it.status, CheckStatus::Fail | CheckStatus::Error));
        let failed = failed.map(|it| format!("{} {}", code(&it.address), text(&it.problems.join(" "))));
        list(&mut page, "Failed checks", failed, max_bytes / 3);

        let groups = self.groups().into_iter().filter(|_| changes.len() > MAX_LISTED);
        list(&mut page, "In brief", groups.map(|group| group.title(&code)), max_bytes / 2);

        let heading = |it: &Resource| {
            it.heading(&it.fate()) + &self.why(it).map(|why| format!("# why: {why}\n")).unwrap_or_default()
        };
        let mut parts: Vec<_> = changes.iter().map(|it| (heading(it), &it.lines[..])).collect();
        parts.extend((!self.outputs.is_empty()).then(|| ("# Outputs\n".into(), &self.outputs[..])));
        folded(&mut page, "Diff", &parts, max_bytes);
        let outside = |it: &Resource| it.heading(if it.action == Action::Delete { "is gone" } else { "has changed" });
        let parts: Vec<_> = self.conflicts().into_iter().map(|(it, _)| (outside(it), &it.lines[..])).collect();
        folded(&mut page, "Changes made outside, which this plan undoes", &parts, max_bytes);
        page
    }
}

/// The page grows to about `max_bytes` at most.
fn list(page: &mut String, title: &str, items: impl Iterator<Item = String>, max_bytes: usize) {
    let mut items = items.peekable();
    if items.peek().is_none() {
        return;
    }
    let _ = write!(page, "\n{title}:\n\n");
    for _ in 0..MAX_LISTED {
        let Some(item) = items.next_if(|item| page.len() + item.len() < max_bytes) else { break };
        let _ = writeln!(page, "- {item}");
    }
    page.extend(Some(items.count()).filter(|rest| *rest > 0).map(|rest| format!("- and {rest} more\n")));
}

/// Every heading that fits is shown before any part's lines are.
fn folded(page: &mut String, title: &str, parts: &[(String, &[Line])], max_bytes: usize) {
    // A run of backticks makes both fences longer.
    let cost = |text: &str| text.len() + 2 * text.matches('`').count() + 1;
    let Some(mut room) = max_bytes.checked_sub(page.len() + RESERVE).filter(|_| !parts.is_empty()) else { return };
    let mut take = |text: &str| room.checked_sub(cost(text)).map(|rest| room = rest).is_some();
    let named = parts.iter().take_while(|(heading, _)| take(heading)).count();
    let (mut diff, mut cut) = (String::new(), parts.len() - named);
    for (heading, lines) in &parts[..named] {
        let body: String = lines.iter().map(|line| line.in_diff('!')).collect();
        let fits = take(&body);
        cut += usize::from(!fits);
        diff.extend([heading.as_str(), if fits { &body } else { "" }, if fits { "\n" } else { "" }]);
    }
    let _ = write!(page, "\n<details><summary>{title}</summary>\n\n{}\n</details>\n", fenced("diff", diff.trim_end()));
    if cut > 0 {
        let _ = write!(
            page,
            "\nThere is no room here for the details of {cut} of {}. The whole plan has them all.\n",
            parts.len()
        );
    }
}
