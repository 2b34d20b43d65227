//! `cargo xtask chaos` and `cargo xtask load`, which build the trials of `crates/testbed` and a `craton` for them.

use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use crate::process::{self, AS_FOR_TESTS, build};
use crate::tools::Tools;

/// For the tests. Every kind of fault comes once, and the seed is fixed.
const SHORT_CHAOS: &str = "--debug --seed 1 --runs 60 --workspaces 6 --faults 11";

/// The first fault is the one that the fencing is for.
const SHORT_UNFENCED: &str = "--debug --without-fencing --seed 1 --runs 12 --workspaces 2 --faults 1";

fn command(trial: &str, arguments: &[&str]) -> Result<Command> {
    let (tools, mut arguments) = (Tools::ensure()?, arguments.to_vec());
    let mut has = |flag| arguments.iter().position(|it| *it == flag).map(|index| arguments.remove(index)).is_some();
    let profile = if has("--debug") { AS_FOR_TESTS } else { &["--workspace", "--release"] };
    let craton = match has("--without-fencing") {
        true => {
            // Under its usual name it could be taken for a sound one.
            let built = build("craton", &[profile, &["--features", "craton/without-fencing"]].concat())?;
            let unfenced = built.with_file_name("craton-without-fencing");
            std::fs::rename(built, &unfenced).map(|()| unfenced)?
        }
        false => build("craton", profile)?,
    };
    let mut command = Command::new(build("trial", profile)?);
    command.arg(trial).arg(craton).args(arguments).envs(tools.environment());
    Ok(command)
}

pub fn run(trial: &str, arguments: &[String]) -> Result<()> {
    process::run(&mut command(trial, &arguments.iter().map(String::as_str).collect::<Vec<_>>())?)
}

pub fn short_chaos() -> Result<()> {
    process::run(&mut command("chaos", &SHORT_CHAOS.split(' ').collect::<Vec<_>>())?)
}

pub fn check_the_checker() -> Result<()> {
    let output = command("chaos", &SHORT_UNFENCED.split(' ').collect::<Vec<_>>())?.stderr(Stdio::inherit()).output()?;
    let said = String::from_utf8_lossy(&output.stdout);
    let has_noticed = output.status.code() == Some(1) && said.contains("FAILED: no acknowledged state version is lost");
    ensure!(has_noticed, "the checker did not notice that the fencing was off:\n{said}");
    println!("With the fencing off, the checker finds a lost state.");
    Ok(())
}
