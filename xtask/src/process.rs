//! Runs other programs from the workspace's root, and turns their failure into an error that names them.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// The root of the workspace.
pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("")
}

/// The `cargo` that started this task.
pub fn cargo() -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    // Some build scripts watch the variables that `cargo run` set for this program. Passing them on
    // would rebuild those crates whenever a task and a plain `cargo` command alternate.
    for (name, _) in std::env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
            command.env_remove(name);
        }
    }
    command.current_dir(root());
    command
}

/// Runs a command to its end, with its output on the terminal.
pub fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("could not start {program}"))?;
    let arguments: Vec<_> = command.get_args().map(|argument| argument.to_string_lossy()).collect();
    ensure!(status.success(), "`{program} {}` failed ({status})", arguments.join(" "));
    Ok(())
}

/// With a test among the targets, the dependencies have the features that the tests have built them with.
pub const AS_FOR_TESTS: &[&str] = &["--workspace", "--test", "craton"];

/// Builds a program, and gives the path that Cargo reports for it. `flags` are Cargo's.
pub fn build(name: &str, flags: &[&str]) -> Result<PathBuf> {
    let arguments = ["build", "--locked", "--message-format=json-render-diagnostics", "--bin", name];
    let output = cargo().args(arguments).args(flags).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "could not build {name} ({})", output.status);
    let path = |line| {
        let path = PathBuf::from(serde_json::from_str::<Value>(line).ok()?["executable"].as_str()?);
        path.ends_with(name).then_some(path)
    };
    String::from_utf8_lossy(&output.stdout).lines().rev().find_map(path).context("Cargo did not say where it put it")
}

/// Builds it alone, with no feature that only the tests ask for.
pub fn build_craton(flags: &[&str]) -> Result<PathBuf> {
    build("craton", &[&["--package", "craton"], flags].concat())
}
