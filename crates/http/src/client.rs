//! Sends requests: through the proxy, along redirects, and again after a failure that may pass.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use ureq::http::{self, Method};
use ureq::unversioned::transport::{ConnectProxyConnector, Connector, SocksConnector, TcpConnector};
use ureq::{Agent, AsSendBody, Proxy};
use url::Position;

use crate::proxy::Proxies;
use crate::reach::Reach;
use crate::tls::Tls;
use crate::trust::{TlsSettings, Trust};
use crate::{Error, Request, Response, retry};

/// The longest chain of redirects that is followed.
const MAX_REDIRECTS: usize = 10;

/// Says why a URL must not be asked for, as a predicate.
type Guard = Arc<dyn Fn(&url::Url) -> Result<(), String> + Send + Sync>;

/// Making one costs nothing: certificates are read for the first HTTPS request.
#[derive(Clone)]
pub struct Client {
    proxies: Proxies,
    trust: Trust,
    guard: Guard,
    reach: Reach,
    agent: Agent,
    /// Not held to the reach, since a proxy is the operator's choice.
    proxied: Agent,
    /// The longest silence, if it is [hurried](Client::hurried).
    hurry: Option<Duration>,
}

impl Client {
    /// `variable` looks up the environment.
    pub fn new(variable: &dyn Fn(&str) -> Option<String>) -> Client {
        Client::of(Proxies::new(variable), Trust::new(variable), Arc::new(|_| Ok(())), Reach::default())
    }

    fn of(proxies: Proxies, trust: Trust, guard: Guard, reach: Reach) -> Client {
        let with = |reach| Client::agent(Tls::new(trust.clone()), reach);
        let agent = with(reach.clone());
        let proxied = if reach.0.is_some() { with(Reach::default()) } else { agent.clone() };
        Client { proxies, trust, guard, reach, agent, proxied, hurry: None }
    }

    /// For a caller who is waited for: it repeats no request, and bears no longer silence than this.
    pub fn hurried(&self, patience: Duration) -> Client {
        Client { hurry: Some(patience), ..self.clone() }
    }

    /// It connects only to the addresses that `admits` accepts, along redirects too.
    pub fn confined(self, admits: impl Fn(SocketAddr) -> bool + Send + Sync + 'static) -> Client {
        Client::of(self.proxies, self.trust, self.guard, Reach(Some(Arc::new(admits))))
    }

    /// A client like this one, with connections of its own. The error says which of the settings is unusable.
    pub fn with_tls(&self, settings: &TlsSettings) -> Result<Client, String> {
        Ok(Client::of(self.proxies.clone(), self.trust.with(settings)?, self.guard.clone(), self.reach.clone()))
    }

    /// The same trust, for another protocol than HTTP. With `any_name`, a certificate need not be for the host.
    pub fn tls_config(&self, settings: &TlsSettings, any_name: bool) -> Result<rustls::ClientConfig, String> {
        let mut trust = self.trust.with(settings)?;
        trust.any_name = any_name;
        trust.load().map_err(|error| format!("TLS cannot be set up ({error})."))
    }

    fn agent(tls: Tls, reach: Reach) -> Agent {
        let config = Agent::config_builder()
            .user_agent(concat!("Craton/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .allow_non_standard_methods(true)
            .max_idle_connections(32)
            .max_idle_connections_per_host(16)
            .max_redirects(0)
            .max_redirects_will_error(false)
            .proxy(None);
        let proxied = ().chain(SocksConnector::default()).chain(ConnectProxyConnector::default());
        let connector = proxied.chain(TcpConnector::default()).chain(tls);
        Agent::with_parts(config.build(), connector, reach)
    }

    /// Has every URL checked before it is asked for, those of redirects too. A refusal is a predicate for the error.
    pub fn guarded(self, guard: impl Fn(&url::Url) -> Result<(), String> + Send + Sync + 'static) -> Client {
        Client { guard: Arc::new(guard), ..self }
    }

    /// Gives the final response, whatever its status, to `read`. If the body breaks off there, the request counts as
    /// failed and `read` may be called again.
    pub fn send<T>(&self, request: &Request, mut read: impl FnMut(Response) -> Result<T, Error>) -> Result<T, Error> {
        let (mut attempt, retries) = (0, if self.hurry.is_some() { 0 } else { request.retries });
        loop {
            let (may_retry, pause) = (attempt < retries, retry::pause(request.pauses, attempt));
            let response = self.follow(request.without_body(), &request.body);
            let asked = response.as_ref().ok().filter(|_| may_retry).and_then(|response| {
                retry::wait(response.status(), response.header("retry-after"), pause, Timestamp::now())
            });
            std::thread::sleep(match asked {
                Some(wait) => wait,
                None => match response.and_then(&mut read) {
                    Err(error) if error.may_pass && may_retry => pause,
                    outcome => return outcome,
                },
            });
            attempt += 1;
        }
    }

    fn follow(&self, mut request: Request, mut body: &[u8]) -> Result<Response, Error> {
        for _ in 0..=MAX_REDIRECTS {
            request = request.without_user();
            let response = self.exchange(&request, body)?;
            let status = response.status();
            let is_redirect = request.follows_redirects && matches!(status, 301..=303 | 307 | 308);
            let Some(location) = response.header("location").filter(|_| is_redirect) else {
                return Ok(response);
            };
            let next = request.url.join(location);
            let next = next.map_err(|_| Error::new(&request.url, "redirects to something that is not a URL"))?;
            if request.url.scheme() == "https" && next.scheme() != "https" {
                return Err(Error::new(&request.url, "redirects to an address without HTTPS"));
            }
            if next.origin() != request.url.origin() {
                request.authorization = None;
                request.headers.retain(|(name, _)| name.eq_ignore_ascii_case("accept"));
            }
            if status == 303 {
                (request.method, body) = (Method::GET, &[]);
            }
            (request.url, request.literal_path) = (next, None);
        }
        Err(Error::new(&request.url, format_args!("redirects more than {MAX_REDIRECTS} times")))
    }

    fn exchange(&self, request: &Request, body: &[u8]) -> Result<Response, Error> {
        let mut url = request.url.clone();
        url.set_fragment(None);
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Error::new(&url, "is not an HTTP address"));
        }
        (self.guard)(&url).map_err(|predicate| Error::new(&url, predicate))?;
        let path = request.literal_path.as_deref().unwrap_or(url.path());
        let target = [&url[..Position::BeforePath], path, &url[Position::AfterPath..]].concat();
        let mut head = http::Request::builder().method(request.method.clone()).uri(target);
        let authorization = request.authorization.iter().map(|value| ("authorization", value));
        for (name, value) in request.headers.iter().map(|(name, value)| (&**name, value)).chain(authorization) {
            head = head.header(name, value);
        }
        let inner = match body.is_empty() && matches!(request.method, Method::GET | Method::HEAD | Method::DELETE) {
            true => self.run(head.body(()), request),
            false => self.run(head.body(body), request),
        }?;
        Ok(Response { url, inner })
    }

    fn run(
        &self,
        message: http::Result<http::Request<impl AsSendBody>>,
        Request { url, patience, time_limit, direct, .. }: &Request,
    ) -> Result<http::Response<ureq::Body>, Error> {
        let proxy = self.proxies.choose(url).filter(|_| !direct).map(Proxy::new).transpose();
        let proxy = proxy.map_err(|_| Error::new(url, "cannot be reached: the proxy variable does not hold a URL"))?;
        if proxy.is_some() {
            self.reach.check_all(url).map_err(|error| Error::unreachable(url, error))?;
        }
        let agent = if proxy.is_some() { &self.proxied } else { &self.agent };
        let patience = Some(self.hurry.unwrap_or(Duration::MAX).min(*patience));
        let message = message.map_err(|error| Error::unreachable(url, error.into()))?;
        let message =
            agent.configure_request(message).proxy(proxy).timeout_connect(patience).timeout_global(*time_limit);
        let message = message.timeout_per_read(patience).timeout_per_write(patience).build();
        agent.run(message).map_err(|error| Error::unreachable(url, error))
    }
}
