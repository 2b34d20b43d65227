//! The folders in `examples`, as their READMEs go through them. The team's is among the server's tests.

use crate::backends::s3::servers::moto;
use crate::sandbox::Sandbox;

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples");

/// The lines of the README's shell block, from the first that runs Craton.
fn commands(example: &str) -> Vec<String> {
    let readme = std::fs::read_to_string(format!("{EXAMPLES}/{example}/README.md")).unwrap();
    let lines = readme.lines().skip_while(|line| !line.starts_with("craton ")).take_while(|line| *line != "```");
    lines.filter(|line| !line.is_empty()).map(String::from).collect()
}

#[track_caller]
fn assert_has(output: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(output.contains(part), "{part:?} is not in:\n{output}"));
}

#[test]
fn the_quickstart_needs_no_init_and_no_provider_and_tofu_agrees() {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("cp -R '{EXAMPLES}'/quickstart/*.tf '{EXAMPLES}'/quickstart/*.tftpl ."));
    let applied = sandbox.ok("unset TF_CLI_CONFIG_FILE; craton apply -auto-approve");
    assert!(applied.contains("Apply complete! Resources: 3 added"), "{applied}");
    assert!(sandbox.read("out/web.conf").contains("upstream db 10.0.1.10:5432"));
    sandbox.ok("craton plan -detailed-exitcode && tofu plan -detailed-exitcode");
    sandbox.ok("craton destroy -auto-approve");
    assert!(!sandbox.has("out/web.conf"));
}

#[test]
fn the_rollout_stops_at_a_broken_canary_and_goes_through_with_a_good_one() {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("cp '{EXAMPLES}'/rollout/main.tf '{EXAMPLES}'/rollout/health.sh ."));
    let [apply, roll, broken, good, destroy] = &commands("rollout")[..] else { panic!("the README has other steps") };
    sandbox.ok(apply);
    let stopped = sandbox.fails(&format!("{roll}\n{broken}"), "Rollout stopped in wave 1 of 3");
    assert_has(&stopped, &["no answer from terraform_data.server[0]"]);
    assert_eq!(sandbox.ok("craton output -json images").trim(), r#"["app-1.0"]"#);
    assert_has(&sandbox.ok(&format!("{roll}\n{good}")), &["Wave 3 of 3: 15 new", "20 added, 3 changed, 21 destroyed"]);
    sandbox.ok("tofu plan -detailed-exitcode -var image=app-2.1");
    assert_has(&sandbox.ok(destroy), &["21 destroyed"]);
}

#[test]
fn the_aws_stack_is_summed_up_explained_and_renamed() {
    let (emulator, mut sandbox) = (moto(), Sandbox::new());
    emulator.environment.iter().for_each(|(name, value)| sandbox.set_env(name, value));
    sandbox.set_env("TF_VAR_emulator", &emulator.url);
    sandbox.ok(&format!("cp '{EXAMPLES}/aws/main.tf' ."));
    let outputs: Vec<_> = commands("aws").iter().map(|command| sandbox.ok(command)).collect();
    let [_, applied, summary, why, _, moves, moved, destroyed] = &outputs[..] else {
        panic!("the README has other steps")
    };
    assert_has(applied, &["11 added"]);
    assert_has(summary, &["6 resources: only `tags.team` changes"]);
    assert_has(why, &["aws_vpc.main is replaced", "First cause: var.cidr is \"10.30.0.0/16\""]);
    assert_has(moves, &["from = aws_vpc.main\n  to   = aws_vpc.shop"]);
    assert_has(moved, &["0 added, 0 changed, 0 destroyed"]);
    assert_has(destroyed, &["11 destroyed"]);
}
