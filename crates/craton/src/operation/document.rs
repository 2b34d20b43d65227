//! A plan as the document that summaries, comments and pages are made from.

use craton_config::Config;
use craton_engine::{Engine, Inputs};
use craton_model::addr::Selector;
use craton_model::plan::Plan;
use craton_review::Review;

use crate::failure::{Failure, Outcome};
use crate::folder::Providers;
use crate::review::write_plan_json;

/// `drawing` is the graph of a plan, in DOT.
pub fn document(
    engine: &Engine<'_>,
    (plan, config, providers): (&Plan, &Config, &Providers),
    drawing: Option<&str>,
) -> Outcome<Review> {
    let (mut json, mask) = (Vec::new(), &str::to_owned);
    write_plan_json(&mut json, plan, config, providers)?;
    let failed = |reason: String| Failure::sentence("Cannot show the plan", reason);
    let mut review = Review::of_plan(&json, mask).map_err(failed)?;
    let all: Selector = "*".parse().map_err(|error| failed(format!("{error}")))?;
    review.add_causes(engine.explain(plan, &all, &Inputs::new()), plan.renames.clone(), mask);
    drawing.into_iter().for_each(|dot| review.add_graph(&json, dot, mask));
    Ok(review)
}
