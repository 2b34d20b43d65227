//! MinIO, over plain HTTP, with the bucket `blobs`.

use std::io::{Read, Write};
use std::net::TcpStream;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::process::{Process, free_port, service, wait_until};

const USER: &str = "test-user";
const SECRET: &str = "test-secret-key";

pub struct Minio {
    pub process: Process,
    port: u16,
    _folder: TempDir,
}

impl Minio {
    pub fn start() -> Result<Minio> {
        let (folder, port, mut command) = (TempDir::new()?, free_port()?, service("minio")?);
        // On a single drive, a folder is a bucket.
        std::fs::create_dir_all(folder.path().join("data/blobs"))?;
        command.args(["server", "--quiet", "--address", &format!("127.0.0.1:{port}")]).arg(folder.path().join("data"));
        command.envs([("MINIO_ROOT_USER", USER), ("MINIO_ROOT_PASSWORD", SECRET), ("MINIO_BROWSER", "off")]);
        command.env("MINIO_UPDATE", "off").env("HOME", folder.path());
        let process = Process::start(command, &folder.path().join("log"), Some(port))?;
        let minio = Minio { process, port, _folder: folder };
        minio.await_ready().map(|()| minio)
    }

    fn await_ready(&self) -> Result<()> {
        let health = || {
            let (mut stream, mut answer) = (TcpStream::connect(("127.0.0.1", self.port))?, String::new());
            stream.write_all(b"GET /minio/health/cluster HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")?;
            stream.read_to_string(&mut answer).map(|_| answer)
        };
        wait_until("MinIO to start", || Ok(health().is_ok_and(|answer| answer.starts_with("HTTP/1.0 200"))))
            .with_context(|| self.process.log())
    }

    pub fn revive(&mut self) -> Result<()> {
        self.process.revive().and_then(|()| self.await_ready())
    }

    /// What sends a node's calls here, and nowhere else.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        let url = format!("http://127.0.0.1:{}", self.port);
        let fixed = [("AWS_ACCESS_KEY_ID", USER), ("AWS_SECRET_ACCESS_KEY", SECRET), ("AWS_REGION", "us-east-1")];
        let all = [("AWS_ENDPOINT_URL", &*url), ("AWS_ENDPOINT_URL_S3", &url), ("AWS_EC2_METADATA_DISABLED", "true")];
        fixed.into_iter().chain(all).map(|(name, value)| (name, value.into())).collect()
    }
}
