//! Blocking gRPC calls to one provider process, from any number of threads.

use std::error::Error as _;
use std::io;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use craton_model::addr::ProviderSource;
use craton_model::timeline::{Activity, Timeline};
use hyper_util::rt::TokioIo;
use prost::Message;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, UnixStream};
use tokio::runtime::Runtime;
use tonic::client::Grpc;
use tonic::transport::{self, Channel};
use tonic::{Code, Request, Status};
use tonic_prost::ProstCodec;

use crate::error::Error;
use crate::process::{Endpoint, Process};
use crate::reattach::{Address, Running};
use crate::wire::{Method, Protocol, StdioData};

/// The largest message that a provider may send. The largest known schema is a hundredth of this.
const MAX_MESSAGE_BYTES: usize = 1 << 30;

/// Large enough that a schema arrives without waiting for acknowledgements.
const WINDOW_BYTES: u32 = 16 << 20;

/// How long a provider that was asked to exit may take before it is killed.
const EXIT_TIME: Duration = Duration::from_secs(2);

/// One thread moves the bytes of all providers; values are encoded and decoded by the callers.
static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    tokio::runtime::Builder::new_multi_thread().worker_threads(1).thread_name("provider I/O").enable_all().build()
});

pub(crate) struct Connection {
    pub protocol: Protocol,
    runtime: &'static Runtime,
    client: Grpc<Channel>,
    /// `None` if someone else runs it.
    process: Option<Arc<Process>>,
    meter: Meter,
}

/// Puts a provider's calls in the timeline.
pub(crate) struct Meter {
    pub source: ProviderSource,
    pub timeline: Arc<Timeline>,
}

impl Meter {
    fn time<T>(&self, method: Method, call: impl FnOnce() -> T) -> T {
        self.timeline.during(|| Activity::Call(self.source.clone(), method_name(method.path(Protocol::V6))), call)
    }
}

fn method_name(path: &'static str) -> &'static str {
    path.rsplit('/').next().unwrap_or(path)
}

impl Connection {
    /// Starts the provider, and connects to it.
    pub(crate) fn launch(executable: &Path, meter: Meter) -> Result<Connection, Error> {
        let runtime = RUNTIME.as_ref().map_err(|error| Error::Launch {
            executable: executable.to_owned(),
            source: io::Error::new(error.kind(), error.to_string()),
        })?;
        let (process, Endpoint { protocol, socket, folder }) = Process::launch(executable, &meter.source.type_name)?;
        let client = connect(runtime, Address::Unix(socket)).map_err(|cause| {
            let problem = format!("its socket took no connection ({cause})");
            Error::Handshake { executable: executable.to_owned(), problem, output: process.output.tail() }
        })?;
        drop(folder);

        // A provider sends what its code prints through this stream, and blocks for good if nobody reads it.
        let output = Arc::clone(&process.output);
        runtime.spawn(stream(client.clone(), "/plugin.GRPCStdio/StreamStdio", (), move |printed: StdioData| {
            output.drain(printed.data.as_ref());
        }));
        Ok(Connection { protocol, runtime, client, process: Some(process), meter })
    }

    pub(crate) fn reattach(Running { protocol, address }: &Running, meter: Meter) -> Result<Connection, Error> {
        let failed = |cause| Error::Reattach { address: address.to_string(), cause };
        let runtime = RUNTIME.as_ref().map_err(|error| failed(error.to_string()))?;
        let client = connect(runtime, address.clone()).map_err(failed)?;
        Ok(Connection { protocol: *protocol, runtime, client, process: None, meter })
    }

    pub(crate) fn call<Q, R>(&self, method: Method, request: Q) -> Result<R, Error>
    where
        Q: Message + 'static,
        R: Message + Default + 'static,
    {
        let path = method.path(self.protocol);
        let outcome = self.meter.time(method, || self.runtime.block_on(unary(self.client.clone(), path, request)));
        outcome.map_err(|status| self.explain(path, &status))
    }

    /// Makes a call whose answer is a stream, and hands over each event as it arrives.
    pub(crate) fn call_streaming<Q, R>(&self, method: Method, request: Q, each: impl FnMut(R)) -> Result<(), Error>
    where
        Q: Message + 'static,
        R: Message + Default + 'static,
    {
        let path = method.path(self.protocol);
        let outcome =
            self.meter.time(method, || self.runtime.block_on(stream(self.client.clone(), path, request, each)));
        outcome.map_err(|status| self.explain(path, &status))
    }

    /// Makes a call without arguments in the background, and ignores its answer.
    pub(crate) fn notify(&self, method: Method) {
        self.runtime.spawn(unary::<(), ()>(self.client.clone(), method.path(self.protocol), ()));
    }

    fn explain(&self, path: &'static str, status: &Status) -> Error {
        let method = method_name(path);
        if status.code() == Code::Unimplemented {
            return Error::Unimplemented { method };
        }
        // A status that the provider sent has no source; one made from a broken connection does.
        let broken = status.source().is_some() || matches!(status.code(), Code::Internal | Code::Unavailable);
        let ended = |process: &Process| if broken { process.await_death() } else { process.exit_status() };
        match self.process.as_deref().and_then(|process| Some((ended(process)?, process.output.tail()))) {
            Some((status, output)) => Error::Crashed { method, status, output },
            None => Error::Call { method, message: status.message().to_owned() },
        }
    }
}

impl Drop for Connection {
    /// Asks the provider to exit, in the background. The last owner of the process kills and reaps it.
    fn drop(&mut self) {
        let (client, Some(process)) = (self.client.clone(), self.process.take()) else { return };
        self.runtime.spawn(async move {
            let exit = async {
                // The provider often closes the connection before it answers.
                let _: Result<(), Status> = unary(client, "/plugin.GRPCController/Shutdown", ()).await;
                while process.exit_status().is_none() {
                    tokio::time::sleep(Duration::from_millis(10)).await;
                }
            };
            let _ = tokio::time::timeout(EXIT_TIME, exit).await;
            tokio::task::spawn_blocking(move || drop(process));
        });
    }
}

trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

fn connect(runtime: &Runtime, address: Address) -> Result<Grpc<Channel>, String> {
    let connector = tower::service_fn(move |_| {
        let address = address.clone();
        async move {
            let socket: Box<dyn Socket> = match address {
                Address::Unix(path) => Box::new(UnixStream::connect(path).await?),
                Address::Tcp(address) => Box::new(TcpStream::connect(address).await?),
            };
            io::Result::Ok(TokioIo::new(socket))
        }
    });
    let endpoint = transport::Endpoint::from_static("http://provider")
        .initial_stream_window_size(WINDOW_BYTES)
        .initial_connection_window_size(WINDOW_BYTES);
    let channel = runtime.block_on(endpoint.connect_with_connector(connector));
    let channel = channel.map_err(|error| error.source().map_or_else(|| error.to_string(), ToString::to_string))?;
    Ok(Grpc::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES))
}

async fn unary<Q, R>(mut client: Grpc<Channel>, path: &'static str, request: Q) -> Result<R, Status>
where
    Q: Message + 'static,
    R: Message + Default + 'static,
{
    client.ready().await.map_err(|error| Status::from_error(error.into()))?;
    let path = http::uri::PathAndQuery::from_static(path);
    Ok(client.unary(Request::new(request), path, ProstCodec::default()).await?.into_inner())
}

async fn stream<Q, R>(
    mut client: Grpc<Channel>,
    path: &'static str,
    request: Q,
    mut each: impl FnMut(R),
) -> Result<(), Status>
where
    Q: Message + 'static,
    R: Message + Default + 'static,
{
    client.ready().await.map_err(|error| Status::from_error(error.into()))?;
    let path = http::uri::PathAndQuery::from_static(path);
    let mut events = client.server_streaming(Request::new(request), path, ProstCodec::default()).await?.into_inner();
    while let Some(event) = events.message().await? {
        each(event);
    }
    Ok(())
}
