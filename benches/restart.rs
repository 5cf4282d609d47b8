//! A restart from a checkpoint, against a replay of the same links.
//!
//! Usage: `cargo bench --bench restart -- [LINKS]`, which defaults to 10 million.
//!
//! The service runs on librdkafka's mock cluster, and its memory is read from Linux's `/proc`.

use std::fs::{self, File};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rdkafka::mocking::MockCluster;

fn main() -> Result<()> {
    let links = std::env::args().skip(1).find(|arg| arg != "--bench").unwrap_or("10000000".into());
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let linkcast = |args: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_linkcast"));
        command.args(args).args(["--log", "warn"]).current_dir(&folder).stdout(Stdio::null());
        command
    };
    let log = File::create(folder.path().join("log"))?;
    ensure!(linkcast(&["generate", "--events", &links]).stdout(log).status()?.success());

    let start = Instant::now();
    ensure!(linkcast(&["replay", "log"]).status()?.success());
    let replay = start.elapsed().as_secs_f64();

    let kafka = MockCluster::new(1)?;
    for topic in ["edges", "linkcast.predictions", "linkcast.rejected"] {
        kafka.create_topic(topic, 1, 1)?;
    }
    let run = ["run", "--brokers", &kafka.bootstrap_servers(), "--bootstrap", "log"];
    let (first, bootstrap) = Service::start(linkcast(&run))?;
    let [pause, saving, bytes] = ["pause_seconds", "duration_seconds", "bytes"]
        .map(|name| first.metric(&format!("linkcast_checkpoint_{name}")));
    let edges = first.metric("linkcast_edges")?;
    drop(first);
    let (second, restart) = Service::start(linkcast(&run))?;
    ensure!(second.metric("linkcast_edges")? == edges, "the restart has another graph");

    println!("| {edges} links, {} users | |\n|---|--:|", second.metric("linkcast_nodes")?);
    println!("| Replay | {replay:.1} s |");
    println!("| Bootstrap, until ready | {bootstrap:.1} s |");
    println!("| Restart, until ready | {restart:.1} s |");
    println!("| Replay over restart | {:.1} |", replay / restart);
    println!("| Pause for a checkpoint | {:.0} ms |", pause? * 1e3);
    println!("| Writing it, in the background | {:.1} s |", saving?);
    println!("| Its size | {:.0} MB |", bytes? / 1e6);
    println!("| Peak memory of the restart | {:.0} MB |", second.peak_bytes()? / 1e6);
    Ok(())
}

/// A service that is killed when dropped.
struct Service {
    process: Child,
    address: String,
}

impl Service {
    /// Also returns the seconds until it was ready.
    fn start(mut command: Command) -> Result<(Service, f64)> {
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string();
        let start = Instant::now();
        let mut service =
            Service { process: command.args(["--listen", &address]).spawn()?, address };
        while service.get("readyz").is_err() {
            ensure!(service.process.try_wait()?.is_none(), "the service has ended");
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok((service, start.elapsed().as_secs_f64()))
    }

    fn get(&self, path: &str) -> Result<String> {
        let request = ureq::get(format!("http://{}/{path}", self.address)).config().proxy(None);
        Ok(request.build().call()?.body_mut().read_to_string()?)
    }

    /// Waits a while for the metric to appear.
    fn metric(&self, name: &str) -> Result<f64> {
        for _ in 0..600 {
            if let Some(value) = number_after(&self.get("metrics")?, &format!("{name} ")) {
                return Ok(value);
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        anyhow::bail!("there is no {name}")
    }

    fn peak_bytes(&self) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id()))?;
        Ok(number_after(&status, "VmHWM:").context("there is no peak")? * 1024.0)
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn number_after(text: &str, prefix: &str) -> Option<f64> {
    text.lines().find_map(|line| line.strip_prefix(prefix)?.split_whitespace().next()?.parse().ok())
}
