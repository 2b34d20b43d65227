//! A plan as text: drift, then changes to resources, then actions and outputs.

mod header;
mod invocations;
mod resource;

use std::io::Write;

use craton_model::addr::AbsInstance;
use craton_model::plan::{Action, Plan, PlanMode, ResourceChange};
use craton_model::schema::Schemas;
use craton_value::{Marks, Value};
use rustc_hash::FxHashMap;

use self::invocations::Triggered;
use crate::diff::{Differ, Edit, Pair, PathTree};
use crate::print::{Place, Printer, attribute_name};
use crate::style::{Ink, Printable, spill};
use crate::{Operation, RenderError, Style, Tally};

const LEGEND: [(Action, &str); 7] = [
    (Action::Create, "create"),
    (Action::Update, "update in-place"),
    (Action::Delete, "destroy"),
    (Action::DeleteThenCreate, "destroy, then create a replacement"),
    (Action::CreateThenDelete, "create a replacement, then destroy"),
    (Action::Read, "read during apply"),
    (Action::Forget, "forget, without destroying"),
];

const RULE_WIDTH: usize = 77;

/// Writes everything that the plan would do, or that it would do nothing. Starts with an empty line.
pub fn plan_text(out: &mut dyn Write, plan: &Plan, schemas: &dyn Schemas, style: Style) -> Result<(), RenderError> {
    let mut report = Report { printer: Printer::new(style, plan.dialect), out, plan, schemas };
    let changes: Vec<&ResourceChange> = plan.listed_changes().filter(|change| change.has_effect()).collect();
    let outputs = changed_outputs(plan, style);
    let is_empty = changes.is_empty() && outputs.is_empty() && plan.invocations.is_empty();

    // Outside a refresh-only plan, drift is shown to explain changes, so there must be some.
    let drifted = (!is_empty || plan.mode == PlanMode::RefreshOnly) && report.drift()?;
    if is_empty && !drifted {
        report.nothing_to_do();
    } else if !is_empty && drifted {
        report.printer.page.push("\n");
        report.printer.page.paint(Ink::GREY, "─".repeat(RULE_WIDTH));
        report.printer.page.push("\n");
    }
    if !changes.is_empty() || !plan.invocations.is_empty() {
        report.changes(&changes)?;
    }
    let mut page = report.printer.page;
    if !outputs.is_empty() {
        page.push("\nChanges to Outputs:\n");
        page.push(&outputs);
        if changes.is_empty() && plan.invocations.is_empty() && !plan.errored {
            page.push("\nApplying this plan stores these outputs in the state, and changes nothing else.\n");
        }
    }
    for note in plan.staging.notes() {
        page.push("\n");
        page.paint(Ink::BOLD_CYAN, format_args!("{}:", note.title));
        note.lines.iter().for_each(|line| page.show(format_args!("\n  {}", Printable(line))));
        page.push("\n");
    }
    Ok(page.finish(report.out)?)
}

struct Report<'a> {
    printer: Printer,
    out: &'a mut dyn Write,
    plan: &'a Plan,
    schemas: &'a dyn Schemas,
}

impl Report<'_> {
    fn nothing_to_do(&mut self) {
        let (ink, verdict, explanation) = match self.plan.mode {
            _ if self.plan.errored => (Ink::BOLD_RED, "Planning failed.", "An error stopped it before any change."),
            _ if self.plan.has_changes() => {
                (Ink::BOLD_GREEN, "No changes.", "Applying this plan only updates details in the state.")
            }
            PlanMode::Normal if self.plan.staging.partial_refresh.is_some() => {
                (Ink::BOLD_GREEN, "No changes.", "The state matches the configuration.")
            }
            PlanMode::Normal => (Ink::BOLD_GREEN, "No changes.", "Your infrastructure matches the configuration."),
            PlanMode::Destroy => (Ink::BOLD_GREEN, "No changes.", "There is nothing to destroy."),
            PlanMode::RefreshOnly => (Ink::BOLD_GREEN, "No changes.", "The state matches the real objects."),
        };
        let page = &mut self.printer.page;
        page.push("\n");
        page.paint(ink, verdict);
        page.push(" ");
        page.paint(Ink::BOLD, explanation);
        page.push("\n");
    }

    /// Gives whether there was any to show.
    fn drift(&mut self) -> Result<bool, RenderError> {
        let plan = self.plan;
        let shows_all = plan.mode == PlanMode::RefreshOnly;
        let mut relevant: FxHashMap<&AbsInstance, PathTree> = FxHashMap::default();
        if !plan.drift.is_empty() && !shows_all {
            plan.relevant_attributes.iter().for_each(|(addr, path)| relevant.entry(addr).or_default().insert(path));
        }
        let mut any = false;
        for change in &plan.drift {
            let paths = relevant.get(&change.addr);
            if shows_all || paths.is_some() {
                any |= self.drifted_resource(change, paths, !any)?;
                spill(&mut self.printer.page.text, self.out)?;
            }
        }
        if any {
            self.printer.page.push(if shows_all {
                "\nApplying this refresh-only plan records these changes in the state. It alters\nno real object.\n"
            } else {
                "\nThe plan below may undo these changes or react to them, unless the\n\
                 configuration has the same changes or ignores them.\n"
            });
        }
        Ok(any)
    }

    fn changes(&mut self, changes: &[&ResourceChange]) -> Result<(), RenderError> {
        let used = LEGEND.iter().filter(|(action, _)| changes.iter().any(|change| change.action == *action));
        for (position, (action, meaning)) in used.enumerate() {
            if position == 0 {
                self.printer.page.push("\nSymbols in this plan:\n");
            }
            self.symbol(*action);
            self.printer.page.show(format_args!("{meaning}\n"));
        }
        self.printer.page.push(if self.plan.errored {
            "\nCraton planned these actions before an error stopped it:\n"
        } else {
            "\nCraton will perform these actions:\n"
        });
        let triggered = Triggered::new(self.plan);
        for change in changes {
            self.planned_resource(change)?;
            self.triggered_by(change, &triggered)?;
            spill(&mut self.printer.page.text, self.out)?;
        }
        let page = &mut self.printer.page;
        page.push("\n");
        Tally::of_plan(self.plan).write(Operation::Plan, self.plan.dialect, page);
        page.push("\n");
        self.requested_invocations()
    }
}

/// The lines under "Changes to Outputs". A change of sensitivity alone has none.
fn changed_outputs(plan: &Plan, style: Style) -> String {
    let values = plan.outputs.iter().filter(|(_, change)| change.action != Action::NoOp).map(|(name, change)| {
        let marks = if change.sensitive { Marks::SENSITIVE } else { Marks::NONE };
        (name, [&change.before, &change.after].map(|value| value.clone().with_marks(marks)))
    });
    let values: Vec<(_, [Value; 2])> = values.collect();
    let differ = Differ { dialect: plan.dialect };
    let diffs =
        values.iter().map(|(name, [before, after])| (name, differ.untyped(Pair::new(before, after).shown_in(style))));
    let diffs: Vec<_> =
        diffs.filter(|(_, diff)| diff.edit != Edit::Keep).map(|(name, diff)| (attribute_name(name), diff)).collect();

    // Names are aligned with those of the unchanged outputs too.
    let width = plan.outputs.keys().map(|name| attribute_name(name).len()).max().unwrap_or_default();
    let mut printer = Printer::new(style, plan.dialect);
    for (name, diff) in &diffs {
        printer.assignment(name, width, diff, Place::TOP);
        printer.page.push("\n");
    }
    printer.page.text
}
