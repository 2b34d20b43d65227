//! What is told of a request once it is answered: a line in the log, its metrics and its span.

use std::net::IpAddr;
use std::time::{Instant, SystemTime};

use craton_telemetry::log;
use craton_telemetry::trace::{self, Context, Kind, Span};
use hyper::http::request::Parts;

use crate::pipeline::Shared;
use crate::reply::Reply;
use crate::route::{Credential, Route};

/// Any other is a client's own text.
const METHODS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];
const OTHER_METHOD: &str = "_OTHER";

const NO_ROUTE: &str = "none";

pub struct Visit {
    pub id: String,
    pub trace: Context,
    pub address: IpAddr,
    pub route: Option<&'static Route>,
    /// For news. Its duration then says nothing of the server's speed.
    pub has_waited: bool,
    parent: Option<Context>,
    started: Instant,
}

impl Visit {
    pub fn new(head: &Parts, address: IpAddr) -> Visit {
        let mut given = head.headers.get_all("traceparent").iter();
        let parent = given.next().filter(|_| given.next().is_none()).and_then(|it| Context::parse(it.to_str().ok()?));
        let (id, trace) = (hex::encode(rand::random::<[u8; 8]>()), trace::begin(parent));
        Visit { id, trace, address, route: None, has_waited: false, parent, started: Instant::now() }
    }

    pub fn report(&self, shared: &Shared, head: &Parts, reply: &Reply) {
        let (status, duration) = (reply.status, self.started.elapsed());
        let method = METHODS.into_iter().find(|known| *known == head.method.as_str()).unwrap_or(OTHER_METHOD);
        let (pattern, is_quiet) = self.route.map_or((NO_ROUTE, false), |route| (&*route.path, route.is_quiet));
        if let Some(metrics) = &shared.metrics {
            metrics.count_request(method, pattern, status, (!self.has_waited).then_some(duration));
        }
        // An agent that has said goodbye ends its own waiting claims that way.
        let is_dismissed = status == 404 && self.has_waited;
        if status != 429 && (!is_quiet || (status >= 400 && !is_dismissed)) {
            let Visit { id, trace, address, .. } = self;
            let (method, path, fault) = (head.method.as_str(), self.shown(head), reply.fault.as_deref());
            let (trace, address) = (*trace, *address);
            (shared.log_request)(&log::Request { id, trace, address, method, path, status, duration, fault });
        }
        // What is polled would bury the rest.
        if trace::is_on() && self.trace.is_sampled() && (!is_quiet || status >= 500 || self.parent.is_some()) {
            let name = if self.route.is_some() { format!("{method} {pattern}") } else { method.into() };
            let Some(span) = Span::new(name, self.trace, self.parent, SystemTime::now() - duration) else { return };
            let span = if self.route.is_some() { span.with("http.route", pattern) } else { span };
            span.called(Kind::Server)
                .with("http.request.method", method)
                .with("http.response.status_code", i64::from(status))
                .with("client.address", self.address.to_string())
                .with("craton.request.id", self.id.clone())
                .failed(status >= 500)
                .record();
        }
    }

    /// A path that is signed is a credential.
    fn shown<'a>(&self, head: &'a Parts) -> &'a str {
        match self.route {
            Some(route) if matches!(route.credential, Credential::Ticket(_)) => &route.path,
            Some(_) => head.uri.path(),
            None => head.uri.path().split("/signed/").next().unwrap_or_default(),
        }
    }
}
