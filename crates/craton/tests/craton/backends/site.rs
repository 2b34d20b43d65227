//! A place for a state on a server that the test has started, and what starting one takes.

use std::any::Any;
use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use crate::sandbox::{Running, Sandbox, tools, wait_until};

pub struct Site {
    kind: &'static str,
    body: String,
    environment: Vec<(String, String)>,
    /// In seconds. It leaves a holder room to be held up by a busy machine.
    pub lease: u64,
    pub has_workspaces: bool,
    /// Whether a killed holder leaves its description behind.
    pub remembers_holders: bool,
    server: Arc<dyn Any + Send + Sync>,
}

impl Site {
    /// `body` is that of the `backend` block. `server` lasts as long as the site or a folder that uses it.
    pub fn new(kind: &'static str, body: &str, server: impl Any + Send + Sync) -> Site {
        let (body, environment, server) = (body.into(), Vec::new(), Arc::new(server));
        Site { kind, body, environment, lease: 6, has_workspaces: true, remembers_holders: true, server }
    }

    pub fn env(mut self, name: &str, value: impl Into<String>) -> Site {
        self.environment.push((name.into(), value.into()));
        self
    }

    pub fn shortest_lease(self, seconds: u64) -> Site {
        Site { lease: self.lease.max(seconds), ..self }
    }

    /// The text of `backend.tf`.
    pub fn block(&self) -> String {
        format!("terraform {{\n  backend {:?} {{\n{}\n  }}\n}}\n", self.kind, self.body)
    }

    /// A folder that is not initialized yet. With temporary files of its own, it stands for a machine of its own.
    pub fn sandbox(&self, main: &str) -> Sandbox {
        let mut sandbox = Sandbox::with(main);
        let temporary = sandbox.dir.with_file_name("home");
        sandbox.set_env("TMPDIR", temporary.to_str().unwrap());
        self.adopt(&mut sandbox);
        sandbox
    }

    /// Points a folder's configuration at this site.
    pub fn adopt(&self, sandbox: &mut Sandbox) {
        sandbox.servers.push(self.server.clone());
        sandbox.write("backend.tf", &self.block());
        self.environment.iter().for_each(|(name, value)| sandbox.set_env(name, value));
    }

    pub fn initialized(&self, main: &str) -> Sandbox {
        let sandbox = self.sandbox(main);
        sandbox.ok("craton init");
        sandbox
    }
}

/// One server for the tests that run at the same time. It ends with the last of them.
pub struct Shared<T>(Mutex<Weak<T>>);

impl<T> Shared<T> {
    pub const fn new() -> Shared<T> {
        Shared(Mutex::new(Weak::new()))
    }

    pub fn get(&self, start: impl FnOnce() -> T) -> Arc<T> {
        let mut slot = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let server = slot.upgrade().unwrap_or_else(|| Arc::new(start()));
        *slot = Arc::downgrade(&server);
        server
    }
}

/// A name of lower-case letters and digits that no other test has.
pub fn unique() -> String {
    format!("t{:.12}", uuid::Uuid::new_v4().simple().to_string())
}

pub fn free_port() -> u16 {
    craton_testbed::free_port().unwrap()
}

/// One of the servers among the tools, with an empty environment.
pub fn service(name: &str) -> Command {
    let mut command = Command::new(tools().join("services/conda/bin").join(name));
    command.env_clear().stdin(Stdio::null()).process_group(0);
    command
}

/// Returns once the port accepts connections.
pub fn serve(command: Command, port: u16) -> Running {
    let mut server = Running::start(command, |_| {});
    wait_until("a server to listen", || {
        server.expect_alive();
        TcpStream::connect(("127.0.0.1", port)).is_ok()
    });
    server
}
