//! Runs linkcast as a process. Its memory is read from Linux's `/proc`.

#![allow(dead_code, reason = "each benchmark uses a part of this")]

use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};
use reqwest::blocking::Client;

/// The benchmark's own arguments.
pub fn arguments() -> impl Iterator<Item = String> {
    std::env::args().skip(1).filter(|arg| arg != "--bench")
}

pub fn linkcast(folder: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_linkcast"));
    command.args(args).args(["--log", "warn"]).current_dir(folder).stdout(Stdio::null());
    command
}

/// The broker that `KAFKA_TEST_BROKERS` names, and a topic's name that is new there.
pub fn new_topic() -> Result<(String, String)> {
    let brokers =
        std::env::var("KAFKA_TEST_BROKERS").context("KAFKA_TEST_BROKERS names no broker")?;
    Ok((brokers, format!("bench-{:x}", fastrand::u64(..))))
}

/// The value that a `share` of `values` do not exceed.
pub fn quantile(values: &mut [f64], share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[((values.len() - 1) as f64 * share).round() as usize]
}

pub fn peak_bytes(process: &Child) -> Result<f64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.id()))?;
    Ok(number_after(&status, "VmHWM:").context("there is no peak")? * 1024.0)
}

/// Reads a topic from its beginning, as fast as librdkafka can.
pub fn consumer(brokers: &str, topic: &str, partitions: i32) -> Result<BaseConsumer> {
    let mut config = ClientConfig::new();
    config
        .set("bootstrap.servers", brokers)
        .set("group.id", "bench")
        .set("enable.auto.commit", "false");
    let consumer: BaseConsumer =
        config.set("fetch.queue.backoff.ms", "5").set("fetch.wait.max.ms", "20").create()?;
    let mut start = TopicPartitionList::new();
    (0..partitions).try_for_each(|at| start.add_partition_offset(topic, at, Offset::Beginning))?;
    consumer.assign(&start)?;
    Ok(consumer)
}

/// A service that is killed when dropped.
pub struct Service {
    process: Child,
    pub address: String,
}

impl Service {
    /// Also returns the seconds until it was ready.
    pub fn start(mut command: Command) -> Result<(Service, f64)> {
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string();
        let start = Instant::now();
        let mut service =
            Service { process: command.args(["--listen", &address]).spawn()?, address };
        while service.get("readyz").is_err() {
            ensure!(service.process.try_wait()?.is_none(), "the service has ended");
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok((service, start.elapsed().as_secs_f64()))
    }

    pub fn get(&self, path: &str) -> Result<String> {
        static CLIENT: LazyLock<Client> =
            LazyLock::new(|| Client::builder().no_proxy().build().expect("a client"));
        Ok(CLIENT
            .get(format!("http://{}/{path}", self.address))
            .send()?
            .error_for_status()?
            .text()?)
    }

    /// Waits a while for the metric to appear.
    pub fn metric(&self, name: &str) -> Result<f64> {
        for _ in 0..600 {
            if let Some(value) = number_after(&self.get("metrics")?, &format!("{name} ")) {
                return Ok(value);
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        anyhow::bail!("there is no {name}")
    }

    /// The seconds until no user waits for a list.
    pub fn await_lists(&self) -> Result<f64> {
        let start = Instant::now();
        while self.metric("linkcast_suggestion_backlog")? > 0.0 {
            std::thread::sleep(Duration::from_millis(100));
        }
        Ok(start.elapsed().as_secs_f64())
    }

    pub fn peak_bytes(&self) -> Result<f64> {
        peak_bytes(&self.process)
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
