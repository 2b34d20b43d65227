//! An HTTPS server with an authority of its own, which gives set replies and notes every request.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

#[derive(Clone, Default)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Arc<Vec<u8>>,
    /// The second half of the body is never sent.
    pub is_cut: bool,
    /// The second half of the body waits for a request of this path.
    pub waits_for: Option<String>,
}

impl Reply {
    pub fn bytes(body: impl Into<Vec<u8>>) -> Reply {
        Reply { body: Arc::new(body.into()), ..Reply::status(200) }
    }

    pub fn json(body: &serde_json::Value) -> Reply {
        Reply::bytes(body.to_string()).with("content-type", "application/json")
    }

    pub fn status(status: u16) -> Reply {
        Reply { status, ..Reply::default() }
    }

    pub fn with(mut self, name: &'static str, value: &str) -> Reply {
        self.headers.push((name, value.into()));
        self
    }
}

#[derive(Clone, Debug)]
pub struct Seen {
    /// With its query.
    pub path: String,
    pub authorization: Option<String>,
    pub body: String,
    pub bytes: Vec<u8>,
}

#[derive(Default)]
struct Books {
    replies: HashMap<String, Vec<Reply>>,
    seen: Vec<Seen>,
}

pub struct Server {
    pub port: u16,
    /// The certificate to trust, as PEM.
    pub authority: String,
    books: Arc<Mutex<Books>>,
}

fn listen(serve: impl Fn(TcpStream) -> io::Result<()> + Clone + Send + 'static) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let serve = serve.clone();
            thread::spawn(move || serve(stream));
        }
    });
    port
}

fn read_head(reader: &mut impl BufRead) -> Vec<String> {
    reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect()
}

impl Server {
    pub fn start() -> Server {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "Authority of one test");
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let (key, names) = (KeyPair::generate().unwrap(), ["localhost", "127.0.0.1", "0.0.0.0"].map(String::from));
        let certificate = CertificateParams::new(names).unwrap().signed_by(&key, &issuer).unwrap();
        Server::with_certificate(certificate, &key, issuer.pem())
    }

    /// With one certificate that is both the authority's and its own, as `openssl req -x509` makes it.
    pub fn self_signed(name: &str, last_year: i32) -> Server {
        let (key, mut params) = (KeyPair::generate().unwrap(), CertificateParams::new([name.to_owned()]).unwrap());
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.not_after = rcgen::date_time_ymd(last_year, 12, 31);
        let certificate = params.self_signed(&key).unwrap();
        Server::with_certificate(certificate.clone(), &key, certificate.pem())
    }

    fn with_certificate(certificate: rcgen::Certificate, key: &KeyPair, authority: String) -> Server {
        let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
        let config = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
        let config = config.with_safe_default_protocol_versions().unwrap();
        let config = config.with_no_client_auth().with_single_cert(vec![certificate.into()], key);
        let (config, books) = (Arc::new(config.unwrap()), Arc::<Mutex<Books>>::default());
        let shared = books.clone();
        let port = listen(move |socket| {
            let mut stream = BufReader::new(StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket));
            while serve(&mut stream, &shared)? {}
            Ok(())
        });
        Server { port, authority, books }
    }

    pub fn host(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub fn url(&self, path: &str) -> String {
        format!("https://{}{path}", self.host())
    }

    /// The replies are given in turn, and the last one from then on.
    pub fn on(&self, path: &str, replies: impl IntoIterator<Item = Reply>) {
        self.books.lock().unwrap().replies.insert(path.into(), replies.into_iter().collect());
    }

    pub fn reply(&self, path: &str) -> Reply {
        self.books.lock().unwrap().replies[path].last().unwrap().clone()
    }

    /// The requests since this was last asked.
    pub fn take_seen(&self) -> Vec<Seen> {
        std::mem::take(&mut self.books.lock().unwrap().seen)
    }

    /// A proxy that leads every tunnel to this server. Gives its port, and the heads that it has been sent.
    pub fn proxy(&self) -> (u16, Arc<Mutex<Vec<String>>>) {
        let (target, heads) = (self.host(), Arc::<Mutex<Vec<String>>>::default());
        let shared = heads.clone();
        let port = listen(move |mut client| {
            let head = read_head(&mut BufReader::new(&client)).join("\n");
            shared.lock().unwrap().push(head);
            let mut server = TcpStream::connect(&target)?;
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            let (mut from, mut to) = (client.try_clone()?, server.try_clone()?);
            thread::spawn(move || io::copy(&mut from, &mut to));
            io::copy(&mut server, &mut client).map(drop)
        });
        (port, heads)
    }
}

/// Gives whether the connection stays open.
fn serve(stream: &mut BufReader<impl Read + Write>, books: &Mutex<Books>) -> io::Result<bool> {
    let head = read_head(stream);
    let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else { return Ok(false) };
    let header = |name: &str| {
        let mut pairs = head.iter().filter_map(|line| line.split_once(": "));
        pairs.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_owned())
    };
    let mut bytes = Vec::new();
    stream.take(header("content-length").map_or(0, |it| it.parse().unwrap())).read_to_end(&mut bytes)?;
    let body = String::from_utf8_lossy(&bytes).into();
    let reply = {
        let mut books = books.lock().unwrap();
        books.seen.push(Seen { path: path.into(), authorization: header("authorization"), body, bytes });
        match books.replies.get_mut(path.split('?').next().unwrap()) {
            Some(replies) if replies.len() > 1 => replies.remove(0),
            Some(replies) => replies[0].clone(),
            None => Reply::status(404),
        }
    };
    let headers: String = reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    // The stock engines ask with `HEAD` first, and would take a body for the start of the next answer.
    let sent = if head[0].starts_with("HEAD ") { &[] } else { &reply.body[..] };
    let (out, (first, second)) = (stream.get_mut(), sent.split_at(sent.len() / 2));
    let head = format!("HTTP/1.1 {} Set\r\n{headers}content-length: {}\r\n\r\n", reply.status, reply.body.len());
    out.write_all(&[head.as_bytes(), first].concat()).and_then(|()| out.flush())?;
    if reply.is_cut {
        return Ok(false);
    }
    while reply.waits_for.as_ref().is_some_and(|path| !books.lock().unwrap().seen.iter().any(|it| it.path == *path)) {
        thread::sleep(Duration::from_millis(5));
    }
    out.write_all(second).and_then(|()| out.flush()).map(|()| true)
}
