//! `cargo xtask differential`: generated cases, run through Craton and through the engine that defines the dialect.
//!
//! A case depends only on the seed, the dialect and its own number, so any one of them can be replayed alone.

mod configurations;
mod document;
mod engine;
mod expressions;
mod options;
pub mod workers;

use std::time::Instant;

use anyhow::{Context, Result, ensure};

use self::engine::Engines;
use self::options::Options;
use crate::process;
use crate::tools::Tools;

pub fn run(arguments: &[String]) -> Result<()> {
    let options = Options::parse(arguments)?;
    let tools = Tools::ensure()?;
    let binary = match &options.binary {
        Some(path) => path.canonicalize().with_context(|| format!("could not find {}", path.display()))?,
        None => process::build("craton", process::AS_FOR_TESTS)?,
    };
    let engines = Engines::new(&tools, binary, options.dialect)?;
    println!("Comparing Craton with {} on seed {}", engines.reference.name, options.seed);
    let started = Instant::now();
    let found = expressions::compare(&engines, &options)? + configurations::compare(&engines, &options)?;
    println!(
        "Finished in {} s, with {} starts of {}",
        started.elapsed().as_secs(),
        engines.reference.starts(),
        engines.reference.name
    );
    ensure!(found == 0, "{found} of the cases of seed {} differ", options.seed);
    Ok(())
}
