//! The metrics' own port. It serves nothing else, and goes on while the node drains.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use hyper::header::{ALLOW, CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::runtime::Runtime;

use super::Metrics;
use crate::listener;
use crate::pipeline::Shared;
use crate::reply::TEXT;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

const IDLE_PATIENCE: Duration = Duration::from_secs(120);

fn answer(method: &Method, path: &str, metrics: &Metrics, shared: &Shared) -> Response<String> {
    let (status, media_type, body) = match (method, path) {
        (&Method::GET | &Method::HEAD, "/metrics") => match metrics.page(shared) {
            Ok(page) => (StatusCode::OK, OPEN_METRICS, page),
            Err(_) => (StatusCode::INTERNAL_SERVER_ERROR, TEXT, "The metrics cannot be written.\n".into()),
        },
        (_, "/metrics") => (StatusCode::METHOD_NOT_ALLOWED, TEXT, "Use GET.\n".into()),
        _ => (StatusCode::NOT_FOUND, TEXT, "This port has only /metrics.\n".into()),
    };
    let mut response = Response::new(body);
    *response.status_mut() = status;
    let headers = [(CONTENT_TYPE, media_type), (ALLOW, "GET, HEAD")];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

pub fn serve(
    runtime: &Runtime,
    socket: std::net::TcpListener,
    metrics: Arc<Metrics>,
    shared: Arc<Shared>,
) -> io::Result<()> {
    let socket = listener::adopt(runtime, socket)?;
    runtime.spawn(async move {
        loop {
            // The public port logs why, since the cause is the same.
            let Ok((stream, _)) = socket.accept().await else {
                tokio::time::sleep(Duration::from_millis(200)).await;
                continue;
            };
            let (metrics, shared, mut builder) = (metrics.clone(), shared.clone(), http1::Builder::new());
            let service = service_fn(move |request| {
                let response = answer(request.method(), request.uri().path(), &metrics, &shared);
                std::future::ready(Ok::<_, Infallible>(response))
            });
            builder.timer(TokioTimer::new()).header_read_timeout(IDLE_PATIENCE);
            tokio::spawn(builder.serve_connection(TokioIo::new(stream), service));
        }
    });
    Ok(())
}
