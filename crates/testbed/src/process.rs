//! A program that can be paused, ended and started again, with all that it has started.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};

const PATIENCE: Duration = Duration::from_secs(180);

pub struct Process {
    command: Command,
    log: PathBuf,
    /// It has started once this takes connections.
    port: Option<u16>,
    child: Option<Child>,
}

pub fn tools() -> Result<PathBuf> {
    Ok(std::env::var_os("CRATON_TEST_TOOLS").context("CRATON_TEST_TOOLS is not set: use `cargo xtask`")?.into())
}

/// With an empty environment.
pub(crate) fn service(name: &str) -> Result<Command> {
    let mut command = Command::new(tools()?.join("services/conda/bin").join(name));
    command.env_clear();
    Ok(command)
}

pub fn output_of(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}

/// It is below the ports that the kernel hands out, so nothing takes it while its server starts or is restarted, and
/// above those on which `login` listens. The next one is never given out, since Vault takes that too.
pub fn free_port() -> Result<u16> {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let next = || 11_000 + (std::process::id().wrapping_mul(997) + TAKEN.fetch_add(1, Ordering::Relaxed)) % 10_000 * 2;
    let mut ports = std::iter::repeat_with(next).take(10_000).map(|port| port as u16);
    ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).context("no port is free")
}

pub fn wait_until(what: &str, mut is_done: impl FnMut() -> Result<bool>) -> Result<()> {
    let started = Instant::now();
    while !is_done()? {
        ensure!(started.elapsed() < PATIENCE, "timed out waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}

fn children(parent: i32) -> Vec<i32> {
    let threads = fs::read_dir(format!("/proc/{parent}/task")).into_iter().flatten().flatten();
    let lists: Vec<_> = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    lists.iter().flat_map(|list| list.split_whitespace()).filter_map(|child| child.parse().ok()).collect()
}

fn send(pid: i32, signal: Signal) {
    // It may have ended.
    let _ = Pid::from_raw(pid).map(|pid| kill_process(pid, signal));
}

impl Process {
    /// Its output is added to the file `log`.
    pub fn start(mut command: Command, log: &Path, port: Option<u16>) -> Result<Process> {
        let file = File::options().create(true).append(true).open(log)?;
        command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file).process_group(0);
        let mut process = Process { command, log: log.into(), port, child: None };
        process.revive().map(|()| process)
    }

    /// Starts it again, unless it runs.
    pub fn revive(&mut self) -> Result<()> {
        if self.is_running() {
            return Ok(());
        }
        self.child =
            Some(self.command.spawn().with_context(|| format!("cannot run {:?}", self.command.get_program()))?);
        let Some(port) = self.port else { return Ok(()) };
        wait_until("a server to listen", || match self.is_running() {
            true => Ok(TcpStream::connect(("127.0.0.1", port)).is_ok()),
            false => bail!("{:?} has ended:\n{}", self.command.get_program(), self.log()),
        })
    }

    pub fn is_running(&mut self) -> bool {
        self.child.take_if(|child| child.try_wait().is_ok_and(|status| status.is_some()));
        self.child.is_some()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into()
    }

    pub fn pid(&self) -> Option<i32> {
        self.child.as_ref().map(|child| child.id() as i32)
    }

    /// Only the program itself gets it.
    pub fn signal(&self, signal: Signal) {
        self.pid().into_iter().for_each(|pid| send(pid, signal));
    }

    /// Each process is signaled before its children are looked for, so that none that is stopped starts another unseen.
    fn signal_all(&self, signal: Signal) -> BTreeSet<i32> {
        let (mut reached, mut next) = (BTreeSet::new(), Vec::from_iter(self.pid()));
        while let Some(pid) = next.pop() {
            send(pid, signal);
            reached.insert(pid);
            next.extend(children(pid));
        }
        reached
    }

    /// As when its machine hangs.
    pub fn pause(&self) {
        self.signal_all(Signal::STOP);
    }

    pub fn resume(&self) {
        self.signal_all(Signal::CONT);
    }

    /// As when its machine loses power, but that the disk keeps all that was written.
    pub fn kill(&mut self) {
        self.signal_all(Signal::STOP).into_iter().for_each(|pid| send(pid, Signal::KILL));
        self.wait();
    }

    /// Gives whether it ended well.
    pub fn wait(&mut self) -> bool {
        self.child.take().is_some_and(|mut child| child.wait().is_ok_and(|status| status.success()))
    }

    /// Signals it, and gives whether it then ended well.
    pub fn stop(&mut self, signal: Signal) -> bool {
        self.resume();
        self.signal(signal);
        self.wait()
    }

    /// With that of its children, living and ended.
    pub fn processor_time(&self) -> Duration {
        let ticks = |pid: i32| {
            let status = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
            let fields = status.rsplit(')').next().unwrap_or_default().split_whitespace();
            fields.skip(11).take(4).filter_map(|field| field.parse::<u64>().ok()).sum::<u64>()
        };
        let family = self.pid().into_iter().flat_map(|pid| children(pid).into_iter().chain([pid]));
        Duration::from_millis(10 * family.map(ticks).sum::<u64>())
    }

    /// The most memory that it has had, in bytes.
    pub fn peak_memory(&self) -> Result<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid().context("it has ended")?))?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
        Ok(peak.context("the kernel does not say")?.parse::<u64>()? << 10)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
