//! Starting a server: its address, its data, its certificate and its background work. And stopping it.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use craton_http::Url;
use craton_platform::{Platform, Reconciler, Runner, Settings};
use craton_store::{Access, Location, RootKey, Store};
use parking_lot::Mutex;
use tokio::runtime::Runtime;

use crate::pipeline::Shared;
use crate::{listener, metrics, tls};

/// Handlers that may run at once. More requests wait their turn.
const HANDLERS: usize = 64;

const HOUSEKEEPING_PACE: Duration = Duration::from_secs(3600);

/// How long a node that stops waits for the requests and errands that are under way.
const FAREWELL: Duration = Duration::from_secs(25);

/// Takes one line at a time. One that starts with `warning: ` or `error: ` has that level.
pub type Log = Arc<dyn Fn(&str) + Send + Sync>;

pub type RequestLog = Arc<dyn Fn(&craton_telemetry::log::Request) + Send + Sync>;

pub enum Tls {
    /// With a certificate from the server's own authority.
    Own,
    Files {
        certificate: PathBuf,
        key: PathBuf,
    },
    /// Behind a proxy, whose `X-Forwarded-For` is believed.
    Off,
}

pub struct Config {
    pub location: Location,
    /// The node's own, where the certificate of the server's authority is put.
    pub folder: PathBuf,
    pub redis_url: Option<String>,
    pub root_key: RootKey,
    pub listen: String,
    pub metrics_listen: Option<String>,
    pub public_url: Option<String>,
    pub tls: Tls,
    pub admin_token: Option<String>,
    /// It replaces the one that is kept.
    pub price_book: Option<Vec<u8>>,
    /// For each caller.
    pub requests_per_second: u32,
    pub max_upload_bytes: u64,
    pub platform: Settings,
    pub log: Log,
    pub log_request: RequestLog,
}

/// It serves until it is dropped.
pub struct Running {
    pub platform: Arc<Platform>,
    pub address: SocketAddr,
    /// The first administrator's, on the start that made it.
    pub first_token: Option<String>,
    /// It has no organization yet.
    pub is_new: bool,
    /// Where the certificate of its own authority is, if it uses one.
    pub authority_file: Option<PathBuf>,
    shared: Arc<Shared>,
    runner: Arc<Mutex<Runner>>,
    runtime: Runtime,
}

pub(crate) fn public_url(config: &Config, address: SocketAddr) -> Result<Url, String> {
    let Some(text) = &config.public_url else {
        let scheme = if let Tls::Off = config.tls { "http" } else { "https" };
        let host = config.listen.rsplit_once(':').map_or("", |(host, _)| host);
        return Url::parse(&format!("{scheme}://{host}:{}", address.port())).map_err(|error| error.to_string());
    };
    let is_bare = |url: &Url| url.as_str().trim_end_matches('/') == url.origin().ascii_serialization();
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && is_bare(url));
    match url.ok_or("the public URL must be like https://craton.example.com, with no path")? {
        url if url.scheme() == "http" && !matches!(config.tls, Tls::Off) => {
            Err("the public URL can start with http:// only with -plain-http".into())
        }
        url => Ok(url),
    }
}

fn bind(address: &str) -> Result<(SocketAddr, TcpListener), String> {
    let socket = TcpListener::bind(address).and_then(|socket| Ok((socket.local_addr()?, socket)));
    socket.map_err(|error| format!("cannot listen on {address}: {error}"))
}

/// The error reads as a clause.
pub fn start(mut config: Config) -> Result<Running, String> {
    let (address, socket) = bind(&config.listen)?;
    let metrics_socket = config.metrics_listen.as_deref().map(bind).transpose()?;
    let url = public_url(&config, address)?;
    let given =
        if let Tls::Files { certificate, key } = &config.tls { Some(tls::from_files(certificate, key)?) } else { None };
    let store = Store::open(&config.location, &config.root_key, Access::Serve).map_err(|error| error.to_string())?;
    let settings = Settings { public_url: url.origin().ascii_serialization(), ..config.platform.clone() };
    let mut platform = Platform::new(store, settings).map_err(|error| error.to_string())?;
    let authority_file = matches!(config.tls, Tls::Own).then(|| config.folder.join("tls/ca.pem"));
    let own = authority_file.as_ref().map(|file| tls::from_own_authority(&mut platform, &url, file)).transpose()?;

    let ended = platform.end_restored_runs().map_err(|error| error.to_string())?;
    if ended > 0 {
        (config.log)(&format!("canceled {ended} runs that were under way in the backup"));
    }
    if let Some(book) = config.price_book.take() {
        platform.set_price_book(book).map_err(|error| format!("cannot keep the price book: {error}"))?;
    }
    platform.start().map_err(|error| error.to_string())?;
    let platform = Arc::new(platform);
    let shared = Arc::new(Shared::new(platform.clone(), &config)?);
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    let runtime = runtime.max_blocking_threads(HANDLERS).enable_all().build().map_err(|error| error.to_string())?;
    if let Some(((address, socket), metrics)) = metrics_socket.zip(shared.metrics.clone()) {
        let own = metrics.clone();
        platform.observe(move |happening| own.count(happening));
        metrics::start_surveys(&metrics, &shared)?;
        metrics::serve(&runtime, socket, metrics, shared.clone()).map_err(|error| error.to_string())?;
        (config.log)(&format!("The metrics are at http://{address}/metrics"));
    }
    let serving = listener::for_all(&runtime, socket, given.or(own), shared.clone()).map_err(|it| it.to_string())?;
    let mut reconciler = Reconciler::default();
    repeat(&shared, Reconciler::PACE, move |platform| reconciler.round(platform))?;
    repeat(&shared, HOUSEKEEPING_PACE, |platform| platform.keep_house())?;
    platform.settings.retention.pace().map_or(Ok(()), |pace| repeat(&shared, pace, apply_retention))?;
    let runner = Arc::new(Mutex::new(Runner::new(config.log.clone())));
    let own = runner.clone();
    repeat(&shared, Duration::ZERO, move |platform| own.lock().round(platform))?;
    let is_new = platform.is_new().map_err(|error| error.to_string())?;
    // The last step that can fail, since a token that is made must also be shown.
    let first_token = platform.admit_operator(config.admin_token.as_deref()).map_err(|error| error.to_string())?;
    // Whoever has had an answer, be it to a probe, can rely on all of the above.
    runtime.spawn(serving);
    Ok(Running { platform, address, first_token, is_new, authority_file, shared, runner, runtime })
}

/// Until nothing is due. It rests for as long as it has worked, so that a backlog leaves room for requests.
fn apply_retention(platform: &Arc<Platform>) -> craton_platform::Result {
    loop {
        let began = Instant::now();
        if platform.is_draining() || !platform.apply_retention()? {
            return Ok(());
        }
        std::thread::sleep(began.elapsed());
    }
}

/// On a thread of its own, so that no load of requests delays it. A failure is logged when it begins.
pub(crate) fn repeat(
    shared: &Arc<Shared>,
    pace: Duration,
    mut work: impl FnMut(&Arc<Platform>) -> craton_platform::Result + Send + 'static,
) -> Result<(), String> {
    let (shared, mut was_failing) = (Arc::downgrade(shared), false);
    spawn("reconciler", move || {
        while let Some(shared) = shared.upgrade() {
            let failure = work(&shared.platform).err();
            if let Some(error) = failure.as_ref().filter(|_| !was_failing) {
                (shared.log)(&format!("error: background work failed: {error}"));
            }
            was_failing = failure.is_some();
            drop(shared);
            std::thread::sleep(pace);
        }
    })
}

pub(crate) fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<(), String> {
    std::thread::Builder::new()
        .name(name.into())
        .spawn(work)
        .map(drop)
        .map_err(|error| format!("cannot start a thread: {error}"))
}

impl Running {
    /// Says that it is not ready, and serves on for `notice`, in which a balancer is to see that. Then it takes no more
    /// connections, and finishes what it has begun.
    pub fn stop(self, notice: Duration) {
        self.platform.drain();
        std::thread::sleep(notice);
        self.shared.closing.send_replace(true);
        let deadline = Instant::now() + FAREWELL;
        let has_errands = || !self.runner.lock().is_idle();
        while (self.shared.closing.receiver_count() > 0 || has_errands()) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(10));
        }
        self.runtime.shutdown_background();
    }

    /// The URL and the token for an agent in this process. It calls over plain HTTP on loopback, and so needs neither
    /// the public name to resolve here nor the certificate to be trusted.
    pub fn admit_built_in_agent(&self) -> Result<(String, String), String> {
        let listen = || {
            let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            let url = format!("http://{}", socket.local_addr()?);
            self.runtime.spawn(listener::for_agents(&self.runtime, socket, self.shared.clone())?);
            std::io::Result::Ok(url)
        };
        let url = listen().map_err(|error| format!("cannot listen for the built-in agent: {error}"))?;
        Ok((url, self.platform.admit_built_in_agent().map_err(|error| error.to_string())?))
    }
}
