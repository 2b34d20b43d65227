//! Runs the server with its built-in agent. The first signal lets that finish its jobs, and the second interrupts them.
//! Once it has none, the node drains.

pub mod check;
mod identity;
mod registry;
mod retention;
mod vcs;
mod watching;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use craton_platform::outside;
use craton_sandbox::{Allowed, Isolation};
use craton_server::{Config, Log, RequestLog, Running, Tls};
use craton_store::RootKey;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::{DataFlags, demo, prices};
use crate::commands::agent::{self, JobFlags, failure};
use crate::commands::telemetry::{LogFlags, ServiceLog};
use crate::failure::{Failure, Outcome};
use crate::shell::{self, Shell};

const TOKEN_VARIABLE: &str = "CRATON_ADMIN_TOKEN";

/// The limit on each caller's rate is all that stands between a token and those who guess.
const SHORTEST_TOKEN: usize = 8;
const SHORTEST_GOOD_TOKEN: usize = 20;

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    data: DataFlags,
    /// Start a throwaway server, filled by runs of the examples. Its data is deleted when it stops.
    #[arg(long, conflicts_with_all = ["data_dir", "root_key", "database_url", "log_format"])]
    demo: bool,
    /// The address and port to listen on.
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8443")]
    listen: String,
    /// Serve Prometheus metrics at /metrics on this address and port, in plain HTTP and to anyone.
    #[arg(long, value_name = "ADDRESS")]
    metrics_listen: Option<String>,
    #[command(flatten)]
    log: LogFlags,
    /// Share wake-ups and rate limits with the other nodes through Redis, at redis://HOST:PORT or rediss://HOST:PORT.
    #[arg(long, value_name = "URL", requires = "database_url")]
    redis_url: Option<String>,
    /// Before stopping, fail /readyz and serve on for this long, so that a load balancer can turn away first.
    #[arg(long, value_name = "DURATION", value_parser = agent::duration)]
    drain_delay: Option<Duration>,
    /// The URL at which clients reach the server. The default is https:// and the listen address.
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// Serve this certificate chain, in PEM. Without it the server makes an authority of its own.
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM.
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Speak plain HTTP, to a proxy that does the TLS. Its X-Forwarded-For is believed.
    #[arg(long, conflicts_with = "tls_cert")]
    plain_http: bool,
    /// Trust the certificates in this file beside the system's, in the server's own calls and in jobs.
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Let tenants' repositories, webhooks and run tasks be at this private address, range or host, with or without
    /// :PORT. May be repeated.
    #[arg(long, value_name = "ADDRESS")]
    allow_service: Vec<Allowed>,
    /// Read the administrator's token from this file, and not from CRATON_ADMIN_TOKEN.
    #[arg(long, value_name = "FILE")]
    admin_token_file: Option<PathBuf>,
    /// Let every user create organizations, and not only administrators.
    #[arg(long)]
    anyone_creates_organizations: bool,
    /// Run at most this many of one organization's jobs at once, unless it has a limit of its own.
    #[arg(long, value_name = "N", default_value = "10")]
    run_limit: u32,
    /// Give up on an agent that has been silent for this long.
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = lease)]
    lease: Duration,
    /// Allow each caller this many requests a second.
    #[arg(long, value_name = "N", default_value = "100")]
    rate_limit: std::num::NonZeroU32,
    /// Refuse a state or an archive that is larger than this.
    #[arg(long, value_name = "SIZE", default_value = "256MiB", value_parser = upload_size)]
    max_upload: u64,
    /// Give jobs this price book, from "craton cost export".
    #[arg(long, value_name = "FILE", conflicts_with = "refresh_prices")]
    price_book: Option<PathBuf>,
    /// Fetch the clouds' price lists this often, such as 168h.
    #[arg(long, value_name = "DURATION", value_parser = agent::duration)]
    refresh_prices: Option<Duration>,
    /// Fetch this region's prices, in place of a few common ones. May be repeated.
    #[arg(long, value_name = "NAME", requires = "refresh_prices")]
    price_region: Vec<String>,
    #[command(flatten)]
    identity: identity::IdentityFlags,
    #[command(flatten)]
    registry: registry::RegistryFlags,
    #[command(flatten)]
    retention: retention::RetentionFlags,
    #[command(flatten)]
    vcs: vcs::VcsFlags,
    #[command(flatten)]
    watching: watching::WatchingFlags,
    #[command(flatten)]
    jobs: JobFlags,
}

fn lease(text: &str) -> Result<Duration, &'static str> {
    agent::duration(text).and_then(|lease| if lease.as_secs() < 3 { Err("write at least 3s") } else { Ok(lease) })
}

fn upload_size(text: &str) -> Result<u64, &'static str> {
    let is_too_large = |bytes| bytes > craton_api::jobs::MAX_FILE_BYTES;
    agent::positive_size(text)
        .and_then(|bytes| if is_too_large(bytes) { Err("write at most 512MiB") } else { Ok(bytes) })
}

impl Serve {
    pub fn run(self, shell: &'static Shell) -> Outcome {
        let output = self.log.open(shell);
        output.around("craton-server", || self.serve(shell, output))
    }

    fn serve(mut self, shell: &'static Shell, output: ServiceLog) -> Outcome {
        crate::pages::allow_huge(false);
        let log: Log = Arc::new(move |line| output.say(line));
        let mut signals =
            Signals::new([SIGINT, SIGTERM]).map_err(|it| Failure::sentence("Cannot handle signals", it))?;
        let price_book = self.price_book.as_deref().map(prices::read).transpose()?;
        let throwaway = self.demo.then(|| self.make_throwaway()).transpose()?;
        let config = self.config(log.clone(), Arc::new(move |request| output.request(request)))?;
        let given_token = config.admin_token.clone();
        // The filling's requests would bury what the demo has to say.
        let quiet: Log = Arc::new(|_| {});
        let config =
            if self.demo { Config { log: quiet.clone(), log_request: Arc::new(|_| {}), ..config } } else { config };
        let server = craton_server::start(Config { price_book, ..config });
        let server = server.map_err(|reason| failure("Cannot start the server", &reason))?;
        output.announce(&if self.demo { "Running the examples...".into() } else { self.welcome(&server) });
        if let Some(pace) = self.refresh_prices {
            prices::keep_fresh(server.platform.clone(), pace, self.price_region.clone(), log.clone())?;
        }
        if self.jobs.slots == Some(0) {
            signals.forever().next();
            log("Stopping.");
            server.stop(self.drain_delay.unwrap_or_default());
            return Ok(());
        }
        let agent = self.start_agent(&server, if self.demo { quiet } else { log.clone() })?;
        agent::obey(signals, agent.clone(), log)?;
        if throwaway.is_some() {
            let (token, has_tls) = (given_token.or(server.first_token.clone()).unwrap_or_default(), !self.plain_http);
            let filling = demo::fill_in_background(&server, has_tls, token, agent.clone(), shell)?;
            agent.wait().map_err(|reason| failure("The built-in agent has stopped", &reason))?;
            return filling.try_recv().map_or(Ok(()), |reason| Err(failure("Cannot fill the demo", &reason)));
        }
        let ended = agent.wait();
        server.stop(self.drain_delay.unwrap_or_default());
        ended.map_err(|reason| failure("The built-in agent has stopped", &reason))
    }

    /// The data folder, which lasts as long as what this gives.
    fn make_throwaway(&mut self) -> Outcome<tempfile::TempDir> {
        if self.jobs.slots == Some(0) {
            return Err(Failure::new("Cannot start the demo", "It runs the examples, so -slots cannot be 0."));
        }
        let folder = tempfile::Builder::new().prefix("craton-demo-").tempdir();
        let folder = folder.map_err(|error| Failure::sentence("Cannot make the demo's folder", error))?;
        self.data.data_dir = folder.path().into();
        Ok(folder)
    }

    fn config(&self, log: Log, log_request: RequestLog) -> Outcome<Config> {
        let admin_token = match &self.admin_token_file {
            Some(path) => Some(agent::read_token(path)?),
            None => shell::variable(TOKEN_VARIABLE).map(|token| token.trim().to_owned()),
        };
        if let Some(token) = &admin_token {
            if token.len() < SHORTEST_TOKEN || !token.chars().all(|c| c.is_ascii_graphic()) {
                let rule = format!("It must be at least {SHORTEST_TOKEN} ASCII characters, with no spaces.");
                return Err(Failure::new("Invalid administrator's token", rule));
            }
            if token.len() < SHORTEST_GOOD_TOKEN {
                log(&format!(
                    "warning: an administrator's token of under {SHORTEST_GOOD_TOKEN} characters may be guessed"
                ));
            }
        }
        Ok(Config {
            location: self.data.location(),
            folder: self.data.data_dir.clone(),
            redis_url: self.redis_url.clone(),
            root_key: self.data.root_key(),
            listen: self.listen.clone(),
            metrics_listen: self.metrics_listen.clone(),
            public_url: self.public_url.clone(),
            tls: match self.tls_cert.clone().zip(self.tls_key.clone()) {
                Some((certificate, key)) => Tls::Files { certificate, key },
                None if self.plain_http => Tls::Off,
                None => Tls::Own,
            },
            admin_token,
            price_book: None,
            requests_per_second: self.rate_limit.get(),
            max_upload_bytes: self.max_upload,
            platform: craton_platform::Settings {
                lease: self.lease,
                run_limit: self.run_limit,
                anyone_creates_organizations: self.anyone_creates_organizations,
                outside: self.outside()?,
                identity: self.identity.settings()?,
                registry: self.registry.settings()?,
                retention: self.retention.settings(),
                vcs: self.vcs.settings()?,
                watching: self.watching.settings(self.ca_file.as_deref())?,
                ..Default::default()
            },
            log,
            log_request,
        })
    }

    /// What no sandbox may see.
    fn secret_files(&self) -> Vec<PathBuf> {
        let key_file = if let RootKey::File(path) = self.data.root_key() { Some(path) } else { None };
        let secrets = [key_file, self.tls_key.clone(), self.admin_token_file.clone(), self.data.config.clone()];
        let all = secrets.into_iter().flatten().chain([self.data.data_dir.clone()]);
        let all = all.chain(self.data.blob_url.as_ref().and_then(|url| url.strip_prefix("file://")).map(PathBuf::from));
        all.chain(self.identity.secret_files()).chain(self.watching.smtp_password_file.clone()).collect()
    }

    fn outside(&self) -> Outcome<outside::Settings> {
        let jobs = self.jobs.settings()?;
        let sandbox = craton_sandbox::Settings {
            isolation: if jobs.no_sandbox { Isolation::None } else { Isolation::Bubblewrap },
            hidden: self.secret_files().into_iter().chain([jobs.work_folder]).collect(),
            cgroup: jobs.cgroup,
            ..craton_sandbox::Settings::new(jobs.craton, [craton_agent::HELPER_ARGUMENT])
        };
        Ok(outside::Settings {
            allowed: self.allow_service.clone(),
            ca_file: self.ca_file.clone(),
            sandbox: Some(sandbox),
        })
    }

    fn start_agent(&self, server: &Running, report: Log) -> Outcome<craton_agent::Agent> {
        let cannot = |reason: String| failure("Cannot start the built-in agent", &reason);
        let (url, token) = server.admit_built_in_agent().map_err(cannot)?;
        craton_agent::Agent::start(craton_agent::Settings {
            url,
            token,
            name: "built-in".into(),
            ca_file: self.ca_file.clone(),
            hidden: self.secret_files(),
            stays_without_sandbox: true,
            report,
            ..self.jobs.settings()?
        })
        .map_err(cannot)
    }

    fn welcome(&self, server: &Running) -> String {
        let url = &server.platform.settings.public_url;
        let host = url.split_once("://").unwrap_or_default().1;
        let mut text = format!("Craton is serving at {url}\nIts data is in {}\n", self.data.location());
        if server.address.ip().is_unspecified() && self.public_url.is_none() {
            text += "Set -public-url to the name by which clients reach this machine.\n";
        }
        if let RootKey::File(path) = self.data.root_key() {
            text += &format!(
                "Keep a copy of {} elsewhere: neither the data nor a backup opens without it.\n",
                path.display()
            );
        }
        if let Some(token) = &server.first_token {
            text += &format!("\nThe administrator's token, which is shown this once:\n\n    {token}\n");
        }
        if !server.is_new {
            return text;
        }
        text += &format!("\nOpen {url} in a browser and sign in with the token. Or, in another terminal:\n\n");
        let mut trust = "";
        if let Some(file) = server.authority_file.as_ref().and_then(|file| std::path::absolute(file).ok()) {
            trust = "--cacert \"$SSL_CERT_FILE\" ";
            text += &format!("    export SSL_CERT_FILE={}\n", shell_words::quote(&file.to_string_lossy()));
        }
        let organization = r#"'{"name": "acme", "email": "ops@example.com"}'"#;
        text += &format!(
            "    curl {trust}{url}/api/v2/organizations \\\n      -H \"Authorization: Bearer TOKEN\" -d {organization}\n"
        );
        if !url.to_string().starts_with("https:") {
            return text + "\nThe CLIs need HTTPS: put a proxy in front, and set -public-url to its address.\n";
        }
        text + &format!(
            "    craton login {host}\n\nand add this to a configuration, for craton, tofu or terraform:\n\n    \
             terraform {{\n      cloud {{\n        hostname     = \"{host}\"\n        organization = \"acme\"\n        \
             workspaces {{ name = \"first\" }}\n      }}\n    }}\n"
        )
    }
}
