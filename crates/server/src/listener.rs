//! Accepts connections. One that stalls before its request is whole is closed.
//!
//! When the node closes, the port is given up, and each connection ends after the request that it is serving.

use std::convert::Infallible;
use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use rustls::ServerConfig;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use crate::pipeline::Shared;

const HANDSHAKE_PATIENCE: Duration = Duration::from_secs(10);

/// Longer than clients and load balancers keep an idle connection, so that it is they who close it.
const IDLE_PATIENCE: Duration = Duration::from_secs(120);

const MAX_HEAD_BYTES: usize = 64 << 10;

const USE_HTTPS: &[u8] = b"HTTP/1.1 400 Bad Request\r\nconnection: close\r\n\r\nThis port speaks HTTPS.\n";

#[derive(Clone)]
struct Door {
    shared: Arc<Shared>,
    tls: Option<TlsAcceptor>,
    is_for_agents: bool,
}

/// Connections wait until what this gives is spawned.
pub fn for_all(
    runtime: &Runtime,
    socket: std::net::TcpListener,
    tls: Option<ServerConfig>,
    shared: Arc<Shared>,
) -> io::Result<impl Future<Output = ()> + use<>> {
    let door = Door { shared, tls: tls.map(|config| Arc::new(config).into()), is_for_agents: false };
    adopt(runtime, socket).map(|socket| door.accept(socket))
}

/// The same, with only the agents' routes.
pub fn for_agents(
    runtime: &Runtime,
    socket: std::net::TcpListener,
    shared: Arc<Shared>,
) -> io::Result<impl Future<Output = ()> + use<>> {
    adopt(runtime, socket).map(|socket| Door { shared, tls: None, is_for_agents: true }.accept(socket))
}

pub fn adopt(runtime: &Runtime, socket: std::net::TcpListener) -> io::Result<TcpListener> {
    let _inside = runtime.enter();
    socket.set_nonblocking(true)?;
    TcpListener::from_std(socket)
}

impl Door {
    async fn accept(self, socket: TcpListener) {
        let mut watch = self.shared.closing.subscribe();
        loop {
            let accepted = tokio::select! {
                biased;
                accepted = socket.accept() => accepted,
                () = closing(&mut watch) => return,
            };
            match accepted {
                Ok((stream, peer)) => drop(tokio::spawn(self.clone().greet(stream, peer.ip().to_canonical()))),
                Err(error) => {
                    (self.shared.log)(&format!("error: cannot accept a connection: {error}"));
                    sleep(Duration::from_millis(200)).await;
                }
            }
        }
    }

    async fn greet(self, mut stream: TcpStream, peer: IpAddr) {
        let _ = stream.set_nodelay(true);
        let Some(tls) = &self.tls else { return self.converse(stream, peer).await };
        let mut first = [0];
        if timeout(HANDSHAKE_PATIENCE, stream.peek(&mut first)).await.is_err() {
            return;
        }
        if first[0].is_ascii_uppercase() {
            // Closing with the request unread would reset the connection before the answer is seen.
            let _ = stream.try_read(&mut vec![0; MAX_HEAD_BYTES]);
            let _ = stream.write_all(USE_HTTPS).await;
        } else if let Ok(Ok(stream)) = timeout(HANDSHAKE_PATIENCE, tls.accept(stream)).await {
            self.converse(stream, peer).await;
        }
    }

    async fn converse(&self, stream: impl AsyncRead + AsyncWrite + Unpin, peer: IpAddr) {
        let service = service_fn(|request| {
            let (shared, is_for_agents) = (self.shared.clone(), self.is_for_agents);
            async move { Ok::<_, Infallible>(shared.answer(request, peer, is_for_agents).await) }
        });
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(IDLE_PATIENCE).max_buf_size(MAX_HEAD_BYTES);
        let (connection, mut watch) =
            (builder.serve_connection(TokioIo::new(stream), service), self.shared.closing.subscribe());
        let mut connection = std::pin::pin!(connection);
        // A client that goes away is no news.
        tokio::select! {
            biased;
            _ = connection.as_mut() => return,
            () = closing(&mut watch) => connection.as_mut().graceful_shutdown(),
        }
        let _ = connection.await;
    }
}

pub async fn closing(watch: &mut watch::Receiver<bool>) {
    let _ = watch.wait_for(|is_closing| *is_closing).await;
}
