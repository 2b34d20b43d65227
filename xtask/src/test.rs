//! `cargo xtask test`: the workspace's tests, with the pinned tools at hand.

use anyhow::Result;

use crate::tools::Tools;
use crate::{crash, differential, process, trials};

/// The seed is fixed, so that a failure is caused by the change under test.
const SHORT_DIFFERENTIAL: [&str; 6] = ["--seed", "1", "--expressions", "1000", "--configurations", "8"];

/// Two kills for each kind of state. The bound allows for a machine that is busy with other work.
const SHORT_CRASH: [&str; 6] = ["--seed", "1", "--kills", "10", "--most-missing", "5"];

/// The first opens every page and sends every form. The whole suite would take too long for each change.
const QUICK_ON_POSTGRES: &str = "server::permissions::pages:: server::accounts:: server::audit:: server::queue:: server::retention:: server::states:: server::variables::";

const THREADS: &str = "RUST_TEST_THREADS";

/// One more than there are cores, since many tests spend most of their time waiting for a lease to run out.
fn threads() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from) + 1
}

pub fn run(arguments: &[String]) -> Result<()> {
    let tools = Tools::ensure()?;
    crate::tools::ensure_chromium()?;
    let cargo = |arguments: &[String]| {
        let mut cargo = process::cargo();
        // The provisioners would offer the developer's own keys to a test's server.
        cargo.args(cargo_arguments(arguments)).envs(tools.environment()).env_remove("SSH_AUTH_SOCK");
        cargo.env(THREADS, std::env::var_os(THREADS).unwrap_or_else(|| threads().to_string().into()));
        cargo
    };
    process::run(&mut cargo(arguments))?;
    // Any other argument narrows the run to some of Cargo's tests.
    if arguments.iter().any(|argument| argument != "--full") {
        return Ok(());
    }
    let again = |mode: &str, filters: &str| {
        let words = ["--test", "craton", "--"].into_iter().chain(filters.split_whitespace()).map(String::from);
        let narrowed = [arguments, &words.collect::<Vec<_>>()].concat();
        process::run(cargo(&narrowed).env("CRATON_TEST_MODE", mode))
    };
    again("active-active", "server::clients::")?;
    differential::run(&SHORT_DIFFERENTIAL.map(String::from))?;
    crash::run(&SHORT_CRASH.map(String::from))?;
    trials::short_chaos()?;
    if arguments.is_empty() {
        return again("external", QUICK_ON_POSTGRES);
    }
    again("external", "server::").and_then(|()| trials::check_the_checker())
}

fn cargo_arguments(arguments: &[String]) -> Vec<&str> {
    let mut result = vec!["test", "--locked"];
    let names_package = |argument: &String| argument.starts_with("-p") || argument.starts_with("--package");
    if !arguments.iter().take_while(|argument| *argument != "--").any(names_package) {
        result.push("--workspace");
    }
    result.extend(arguments.iter().map(String::as_str).filter(|argument| *argument != "--full"));
    if arguments.iter().any(|argument| argument == "--full") {
        if !result.contains(&"--") {
            result.push("--");
        }
        result.push("--include-ignored");
    }
    result
}

#[cfg(test)]
mod tests {
    fn check(arguments: &str, expected: &str) {
        let arguments: Vec<String> = arguments.split_whitespace().map(String::from).collect();
        assert_eq!(super::cargo_arguments(&arguments).join(" "), expected);
    }

    #[test]
    fn arguments_reach_cargo() {
        check("", "test --locked --workspace");
        check("-p craton-plugin crash", "test --locked -p craton-plugin crash");
        check("--full", "test --locked --workspace -- --include-ignored");
        check("--full -- --nocapture", "test --locked --workspace -- --nocapture --include-ignored");
    }
}
