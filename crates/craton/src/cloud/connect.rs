//! From a host name to a client of its API: discovery, and the token. Each host is asked once in a process.

use std::collections::BTreeMap;
use std::sync::Arc;

use craton_api::client::Client;
use craton_backend::Connect;
use craton_install::{CliConfig, Network, Token, normal_host};
use craton_model::Dialect;
use craton_syntax::Diagnostics;
use parking_lot::Mutex;

use crate::shell::{self, Shell};

/// The names under which a host may offer the API.
const SERVICES: [&str; 2] = ["tfe.v2", "tfe.v2.1"];

/// The dialect counts because each has its own CLI configuration.
type Key = (String, Option<String>, bool);

static CLIENTS: Mutex<BTreeMap<Key, Result<Arc<Client>, String>>> = Mutex::new(BTreeMap::new());

pub fn connector(shell: &'static Shell, dialect: Dialect) -> Connect {
    Arc::new(move |host, token| client(shell, dialect, host, token))
}

/// `token` takes the place of the user's own for this host. An error is a clause.
pub fn client(shell: &Shell, dialect: Dialect, host: &str, token: Option<&str>) -> Result<Arc<Client>, String> {
    let host = normal_host(host).ok_or_else(|| format!("{host:?} is not a host name, such as example.com:8443"))?;
    let key = (host.clone(), token.map(String::from), dialect.is_terraform());
    CLIENTS.lock().entry(key).or_insert_with(|| connect(shell, dialect, &host, token)).clone()
}

fn connect(shell: &Shell, dialect: Dialect, host: &str, token: Option<&str>) -> Result<Arc<Client>, String> {
    let mut found = Diagnostics::new();
    let config = CliConfig::load(dialect, &shell::variable, shell.launch_dir(), &mut found);
    if let Some(error) = found.into_iter().find(|it| it.is_error()) {
        return Err(format!("{}: {}", error.title, error.detail.trim_end_matches('.')));
    }
    let network = Network::new(&config, shell::environment());
    let token = match token {
        Some(text) => Some(Token::new(text)),
        None => network.credentials.token(host)?,
    };
    let token = token.ok_or_else(|| {
        let only = ["TF_CLI_CONFIG_FILE", "TERRAFORM_CONFIG"].into_iter().find(|name| shell::variable(name).is_some());
        let caveat = only.map(|name| format!(". While {name} is set, only that file's `credentials` blocks are read"));
        format!("There is no token for {host}, and \"craton login {host}\" gets one{}", caveat.unwrap_or_default())
    })?;
    let services = network.discover(host)?;
    let base = SERVICES.into_iter().find_map(|name| services.url(name).ok());
    let base = base.ok_or_else(|| format!("{host} does not offer the Terraform Cloud API"))?;
    Ok(Arc::new(Client::new(network.client, host, base, token.reveal())))
}
