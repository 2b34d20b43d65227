//! One provider process: its environment, its handshake, and what it left behind if it ended.

use std::io::BufReader;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{env, io};

use parking_lot::Mutex;
use tempfile::TempDir;

use crate::error::Error;
use crate::output::{self, Output};
use crate::spawn::spawn;
use crate::wire::Protocol;

/// How long a provider may take from its launch to its handshake.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(60);

/// How long a provider whose connection broke gets to finish dying and printing why.
const DYING_TIME: Duration = Duration::from_secs(2);

/// Not a secret: it only tells a plugin that an engine, and no person, started it.
const MAGIC_COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";

static RUNNING: Mutex<Vec<Weak<Process>>> = Mutex::new(Vec::new());

/// Kills every provider that still runs, without waiting. To be called just before the program exits:
/// Linux does the same by itself, but other systems do not.
pub fn kill_providers() {
    let running = std::mem::take(&mut *RUNNING.lock());
    for process in running.iter().filter_map(Weak::upgrade) {
        process.kill();
        // Only one that is still starting has its folder.
        let _ = std::fs::remove_dir_all(&process.socket_folder);
    }
}

/// Where a provider listens, and what it speaks.
pub(crate) struct Endpoint {
    pub protocol: Protocol,
    pub socket: PathBuf,
    /// Removed on drop. An open connection needs no path, so even SIGKILL leaves nothing behind after that.
    pub folder: TempDir,
}

pub(crate) struct Process {
    child: Mutex<Child>,
    stderr_reader: JoinHandle<()>,
    socket_folder: PathBuf,
    pub output: Arc<Output>,
}

impl Process {
    /// Starts the provider whose type is `name`, and waits for its handshake.
    pub(crate) fn launch(executable: &Path, name: &str) -> Result<(Arc<Process>, Endpoint), Error> {
        let cannot_start = |source| Error::Launch { executable: executable.to_owned(), source };
        // Held until the process is listed, so that an exit meanwhile leaves nothing behind.
        let mut running = RUNNING.lock();
        let folder = socket_folder().map_err(cannot_start)?;
        let output = Arc::new(Output::new(name).map_err(cannot_start)?);
        let (stdout, stdout_writer) = io::pipe().map_err(cannot_start)?;
        let (stderr, stderr_writer) = io::pipe().map_err(cannot_start)?;

        let (found, handshake) = channel();
        let sink = Arc::clone(&output);
        let read_stdout = move || {
            let mut stdout = BufReader::new(stdout);
            if let Some(line) = output::read_line(&mut stdout) {
                let _ = found.send(line);
                sink.drain(stdout);
            }
        };
        thread::Builder::new().spawn(read_stdout).map_err(cannot_start)?;
        let sink = Arc::clone(&output);
        let stderr_reader =
            thread::Builder::new().spawn(move || sink.drain(BufReader::new(stderr))).map_err(cannot_start)?;

        let mut command = command(executable, name, folder.path());
        command.stdin(Stdio::null()).stdout(stdout_writer).stderr(stderr_writer);
        let child = Mutex::new(spawn(command).map_err(cannot_start)?);
        let process = Arc::new(Process { child, stderr_reader, socket_folder: folder.path().to_owned(), output });
        running.retain(|other| other.strong_count() > 0);
        running.push(Arc::downgrade(&process));
        drop(running);

        let problem = match handshake.recv_timeout(HANDSHAKE_TIMEOUT) {
            Ok(line) => match parse_handshake(&line) {
                Ok((protocol, socket)) => return Ok((process, Endpoint { protocol, socket, folder })),
                Err(problem) => problem,
            },
            Err(RecvTimeoutError::Timeout) => format!("it said nothing for {} seconds", HANDSHAKE_TIMEOUT.as_secs()),
            Err(RecvTimeoutError::Disconnected) => match process.await_death() {
                Some(status) => format!("it ended before its handshake ({status})"),
                None => "it closed its output before its handshake".to_owned(),
            },
        };
        Err(Error::Handshake { executable: executable.to_owned(), problem, output: process.output.tail() })
    }

    pub(crate) fn exit_status(&self) -> Option<ExitStatus> {
        self.child.lock().try_wait().ok().flatten()
    }

    /// Gives a process that seems to be dying a moment to end, and its last words a moment to arrive.
    pub(crate) fn await_death(&self) -> Option<ExitStatus> {
        let deadline = Instant::now() + DYING_TIME;
        while !(self.exit_status().is_some() && self.stderr_reader.is_finished()) && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(5));
        }
        self.exit_status()
    }

    fn kill(&self) {
        // The only failure is that it has already ended.
        let _ = self.child.lock().kill();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        let _ = self.child.get_mut().wait();
    }
}

fn socket_folder() -> io::Result<TempDir> {
    // A socket's whole path must fit in about a hundred bytes.
    let parent = Some(env::temp_dir()).filter(|path| path.as_os_str().len() <= 64).unwrap_or_else(|| "/tmp".into());
    let private = std::fs::Permissions::from_mode(0o700);
    tempfile::Builder::new().prefix("craton-").permissions(private).tempdir_in(parent)
}

fn command(executable: &Path, name: &str, socket_folder: &Path) -> Command {
    let mut command = Command::new(executable);
    command
        .env("TF_PLUGIN_MAGIC_COOKIE", MAGIC_COOKIE)
        .env("PLUGIN_PROTOCOL_VERSIONS", "5,6")
        .env("PLUGIN_UNIX_SOCKET_DIR", socket_folder)
        // These are set when a provider is what runs Craton, and would ask for TLS or a shared socket.
        .env_remove("PLUGIN_CLIENT_CERT")
        .env_remove("PLUGIN_MULTIPLEX_GRPC")
        .env_remove("PLUGIN_UNIX_SOCKET_GROUP");
    let mut unless_set = |variable: &str, value: &str| {
        if env::var_os(variable).is_none_or(|value| value.is_empty()) {
            command.env(variable, value);
        }
    };
    // Collecting less often saves a third of a large provider's start-up.
    unless_set("GOGC", "400");
    // Providers format trace logs on every call, whether or not anyone reads them.
    if !output::logs_wanted() {
        unless_set("TF_LOG_SDK", "off");
        unless_set(&format!("TF_LOG_PROVIDER_{}", name.to_ascii_uppercase().replace('-', "_")), "off");
    }
    command
}

/// Reads `CORE VERSION|PROTOCOL|NETWORK|ADDRESS|TRANSPORT|...`.
fn parse_handshake(line: &str) -> Result<(Protocol, PathBuf), String> {
    let fields: Vec<&str> = line.split('|').collect();
    let ["1", version, network, address, rest @ ..] = fields.as_slice() else {
        return Err(format!("its first line is no plugin handshake: {:?}", &line[..line.floor_char_boundary(200)]));
    };
    let protocol = match *version {
        "5" => Protocol::V5,
        "6" => Protocol::V6,
        _ => return Err(format!("it speaks plugin protocol {version}, and only 5 and 6 are supported")),
    };
    if rest.first() != Some(&"grpc") {
        return Err("it does not offer gRPC".to_owned());
    }
    if *network != "unix" {
        return Err(format!("it listens on {network}, and only Unix sockets are supported"));
    }
    Ok((protocol, address.into()))
}
