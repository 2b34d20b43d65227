//! The workspace's environment variables, without those that would take the state, the CLI configuration or a
//! command out of the agent's hands.

use std::collections::BTreeMap;

use craton_api::jobs::{Category, Job, Variable};

const RESERVED: &[&str] = &[
    "GCONV_PATH",
    "GLIBC_TUNABLES",
    "HOME",
    "PWD",
    "TERRAFORM_CONFIG",
    "TF_CLI_CONFIG_FILE",
    "TF_DATA_DIR",
    "TF_FORCE_LOCAL_BACKEND",
    "TF_INPUT",
    "TF_IN_AUTOMATION",
    "TF_REATTACH_PROVIDERS",
    "TF_STATE_PERSIST_INTERVAL",
    "TF_WORKSPACE",
    "TMPDIR",
];
const RESERVED_PREFIXES: &[&str] = &["CRATON_", "DYLD_", "LD_", "TF_CLI_ARGS", "TF_PLUGIN_CACHE_", "XDG_"];
const CRATONS_OWN: &[&str] = &["CRATON_DIALECT", "CRATON_USE_HASHICORP_REGISTRY"];

const FROM_THE_SERVER: &[&str] = &[
    "TFC_CONFIGURATION_VERSION_GIT_BRANCH",
    "TFC_CONFIGURATION_VERSION_GIT_COMMIT_SHA",
    "TFC_CONFIGURATION_VERSION_GIT_TAG",
    "TFC_PROJECT_NAME",
];

/// What `TF_CLI_ARGS` may give to both `plan` and `apply`. A name that ends in `=` takes a value.
const RUN_FLAGS: &[&str] = &["parallelism=", "compact-warnings", "no-color", "lock-timeout=", "provider-parallelism="];
const PLAN_FLAGS: &[&str] = &[
    "var=",
    "var-file=",
    "refresh",
    "target=",
    "replace=",
    "exclude=",
    "converge",
    "immutable=",
    "rollout=",
    "rollout-health=",
    "rollout-approve",
    "minimal-refresh",
];

/// Linux starts no program with a longer one.
const MAX_VARIABLE_BYTES: usize = 128 << 10;

#[derive(Default)]
pub struct Environment {
    pub variables: BTreeMap<String, String>,
    /// As the values of `TF_CLI_ARGS_plan` and `TF_CLI_ARGS_apply`, which keep them off the command line.
    plan_flags: Vec<String>,
    apply_flags: Vec<String>,
    /// For the log.
    pub notes: Vec<String>,
}

impl Environment {
    pub fn new(variables: &[Variable]) -> Result<Environment, String> {
        let mut environment = Environment::default();
        for Variable { name, value, .. } in variables.iter().filter(|it| it.category == Category::Env) {
            let is_too_long = name.len() + value.len() + 2 > MAX_VARIABLE_BYTES;
            if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') || is_too_long {
                let rule = "its name has no \"=\", it has no NUL, and it is under 128 KiB";
                return Err(format!("{name:?} cannot be an environment variable unless {rule}"));
            }
            environment.add(name, value)?;
        }
        Ok(environment)
    }

    fn add(&mut self, name: &str, value: &str) -> Result<(), String> {
        let plan_flags = [RUN_FLAGS, PLAN_FLAGS].concat();
        match name {
            "TF_CLI_ARGS" | "TFE_PARALLELISM" => {
                let text = if name == "TF_CLI_ARGS" { value.into() } else { format!("-parallelism={value}") };
                let given = flags(name, &text, &plan_flags)?;
                self.apply_flags.extend(given.iter().filter(|flag| is_among(flag, RUN_FLAGS)).cloned());
                self.plan_flags.extend(given);
            }
            "TF_CLI_ARGS_plan" => self.plan_flags.extend(flags(name, value, &plan_flags)?),
            // A saved plan has the others' effects in it already.
            "TF_CLI_ARGS_apply" => {
                let given = flags(name, value, &plan_flags)?;
                self.apply_flags.extend(given.into_iter().filter(|flag| is_among(flag, RUN_FLAGS)));
            }
            _ if is_reserved(name) => self.notes.push(format!("{name} is left out: the agent does not pass it on.")),
            _ => drop(self.variables.insert(name.into(), value.into())),
        }
        Ok(())
    }

    /// The checked flags, in the variables from which the engines read them.
    pub fn flag_variables(&self) -> impl Iterator<Item = (&'static str, String)> {
        let all = [("TF_CLI_ARGS_plan", &self.plan_flags), ("TF_CLI_ARGS_apply", &self.apply_flags)];
        all.into_iter().filter(|(_, flags)| !flags.is_empty()).map(|(name, flags)| (name, quoted_words(flags)))
    }
}

/// Always in quotes, so that every engine's splitter takes them alike.
pub fn quoted_words(words: &[String]) -> String {
    words.iter().map(|word| format!("'{}'", word.replace('\'', r"'\''"))).collect::<Vec<_>>().join(" ")
}

/// What Terraform Cloud tells each run, both as environment variables and as Terraform variables. The server gives
/// those that only it knows among the workspace's own.
pub fn of_the_run(job: &Job, given: &BTreeMap<String, String>) -> Vec<(String, String)> {
    let slug = format!("{}/{}", job.organization, job.workspace);
    let known = [("TFC_RUN_ID", &job.run), ("TFC_WORKSPACE_NAME", &job.workspace), ("TFC_WORKSPACE_SLUG", &slug)];
    let passed = FROM_THE_SERVER.iter().map(|name| (*name, given.get(*name).cloned().unwrap_or_default()));
    let all = known.into_iter().map(|(name, value)| (name, value.clone())).chain(passed);
    all.flat_map(|(name, value)| [(name.to_owned(), value.clone()), (format!("TF_VAR_{name}"), value)]).collect()
}

fn is_reserved(name: &str) -> bool {
    let has_prefix = RESERVED_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    (RESERVED.contains(&name) || has_prefix) && !CRATONS_OWN.contains(&name)
}

fn is_among(flag: &str, allowed: &[&str]) -> bool {
    let name = flag.trim_start_matches('-').split('=').next();
    flag.starts_with('-') && allowed.iter().any(|known| name == Some(known.trim_end_matches('=')))
}

/// Each as `-NAME` or `-NAME=VALUE`. No error quotes the text, which may be a secret.
fn flags(variable: &str, text: &str, allowed: &[&str]) -> Result<Vec<String>, String> {
    let words = shell_words::split(text).map_err(|_| format!("{variable} has a quote that is not closed"))?;
    let (mut words, mut flags) = (words.into_iter(), Vec::new());
    while let Some(word) = words.next() {
        if !is_among(&word, allowed) {
            let names: Vec<_> = allowed.iter().map(|name| format!("-{}", name.trim_end_matches('='))).collect();
            return Err(format!("in a remote run, {variable} may only have {}", names.join(", ")));
        }
        let flag = word.trim_start_matches('-');
        flags.push(match allowed.contains(&format!("{flag}=").as_str()) {
            true => format!("-{flag}={}", words.next().ok_or_else(|| format!("-{flag} in {variable} needs a value"))?),
            false => format!("-{flag}"),
        });
    }
    Ok(flags)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn environment(pairs: &[(&str, &str)]) -> Result<Environment, String> {
        let variable = |(name, value): &(&str, &str)| Variable {
            category: Category::Env,
            name: name.to_string(),
            value: value.to_string(),
            hcl: false,
            sensitive: false,
        };
        Environment::new(&pairs.iter().map(variable).collect::<Vec<_>>())
    }

    #[test]
    fn what_would_redirect_the_engine_is_left_out() {
        let names = ["TF_DATA_DIR", "TF_CLI_ARGS_show", "LD_PRELOAD", "CRATON_HISTORY", "CRATON_DIALECT", "TF_LOG"];
        let found = environment(&names.map(|name| (name, "x"))).unwrap();
        assert_eq!(Vec::from_iter(found.variables.keys()), ["CRATON_DIALECT", "TF_LOG"]);
        assert_eq!(found.notes.len(), 4);
        assert!(environment(&[("TF_DATA_DIR=x", "")]).is_err() && environment(&[("A", "\0")]).is_err());
    }

    #[test]
    fn only_harmless_flags_reach_the_engine() {
        let given = [("TF_CLI_ARGS", "-var \"a=it's\" --no-color"), ("TFE_PARALLELISM", "3")];
        let found: Vec<_> = environment(&given).unwrap().flag_variables().map(|(_, value)| value).collect();
        assert_eq!(found, [r"'-var=a=it'\''s' '-no-color' '-parallelism=3'", "'-no-color' '-parallelism=3'"]);
        for text in ["-state-out=x", "-out x", "other.plan", "-no-color -- x", "-json", "-var", "'", "parallelism=1"] {
            assert!(environment(&[("TF_CLI_ARGS_apply", text)]).is_err(), "{text}");
        }
        assert!(environment(&[("TFE_PARALLELISM", "1 -state=x")]).is_err());
    }
}
