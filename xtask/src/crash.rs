//! `cargo xtask crash`: kills applies at random moments, and checks that nothing is lost and nothing is left locked.
//!
//! A trial's circumstances depend only on the seed and its own number. Where exactly its kill lands also depends on the
//! machine's scheduling.

mod advice;
mod cloud;
mod machine;
mod options;
mod stores;
mod trial;

use std::time::Instant;

use anyhow::{Context, Result, ensure};

use self::machine::Programs;
use self::options::Options;
use self::stores::Emulator;
use self::trial::{Findings, Trial};
use crate::differential::workers;
use crate::process;
use crate::tools::Tools;

pub fn run(arguments: &[String]) -> Result<()> {
    let options = Options::parse(arguments)?;
    let tools = Tools::ensure()?;
    let craton = match &options.binary {
        Some(path) => path.canonicalize().with_context(|| format!("could not find {}", path.display()))?,
        None => process::build("craton", process::AS_FOR_TESTS)?,
    };
    let (emulator, programs) = (Emulator::start(&tools)?, Programs::new(&tools, craton)?);
    let trials: Vec<_> = options.numbers.clone().map(|number| Trial::new(options.seed, number)).collect();
    println!("Killing {} applies on seed {}", trials.len(), options.seed);
    let started = Instant::now();
    let outcomes = workers::map(&trials, |trial| {
        let outcome = trial.run(&programs, &emulator, options.most_missing);
        if let Err(error) = &outcome {
            println!("\nKill {} ({trial}) failed: {error:#}\nAgain: {}\n", trial.number, options.replay(trial.number));
        }
        if (trial.number + 1) % 20 == 0 {
            println!("Kill {} is done, after {} s", trial.number, started.elapsed().as_secs());
        }
        Ok(outcome.ok())
    })?;
    report(&trials, &outcomes);
    println!("Finished in {} s", started.elapsed().as_secs());
    let failed = outcomes.iter().filter(|outcome| outcome.is_none()).count();
    ensure!(failed == 0, "{failed} of the kills of seed {} failed", options.seed);
    Ok(())
}

fn report(trials: &[Trial], outcomes: &[Option<Findings>]) {
    let mut rows: Vec<_> = trials.iter().map(Trial::row).collect();
    rows.sort();
    rows.dedup();
    println!("{:<36} Kills  Failed  Objects  Untracked  Named in flight  Most missing", "State");
    for row in rows {
        let own = || trials.iter().zip(outcomes).filter(|(trial, _)| trial.row() == row).map(|(_, outcome)| outcome);
        let sum = |count: fn(&Findings) -> usize| own().flatten().map(count).sum::<usize>();
        let missing = own().flatten().filter_map(|findings| findings.missing).max();
        println!(
            "{row:<36} {:>5}  {:>6}  {:>7}  {:>9}  {:>15}  {:>12}",
            own().count(),
            own().filter(|outcome| outcome.is_none()).count(),
            sum(|findings| findings.existing),
            sum(|findings| findings.untracked),
            sum(|findings| findings.named),
            missing.map_or("-".into(), |missing| format!("{:.2} s", missing.as_secs_f64())),
        );
    }
}
