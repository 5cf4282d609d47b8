//! `linkcast run`.

use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use clap::Args;
use linkcast::command::{EngineFlags, OrOff, ReadingFlags, measures};
use linkcast::record::Record;
use linkcast::service::{Config, Service};
use linkcast::{Settings, Span, Time};
use tokio::signal::unix::{SignalKind, signal};

use super::flags::{KafkaFlags, TokenFlags};
use super::output::{self, Format};
use super::{Common, WrongCall, settings::Tables};

pub const LISTEN: &str = "127.0.0.1:9464";
pub const STATE: &str = "linkcast-state";
pub const SUGGEST: usize = 10;
const HORIZON: Span = Span::Time(Duration::from_hours(1));

#[derive(Args)]
#[command(after_help = measures::help(linkcast::Reach::Live))]
pub struct Run {
    /// Where to serve the page, the API, metrics and probes
    #[arg(long, value_name = "IP:PORT", default_value = LISTEN)]
    listen: SocketAddr,
    #[command(flatten)]
    token: TokenFlags,
    /// The most users' lists that are refreshed in a second, not counting corrections
    #[arg(long, value_name = "N", default_value_t = Config::REFRESH_RATE, value_parser = clap::value_parser!(u32).range(1..))]
    refresh_rate: u32,
    /// While the graph is further behind the input than this, show no user, and be unready
    #[arg(long, value_name = "DURATION|off", default_value = "1m")]
    max_lag: OrOff<humantime::Duration>,
    /// The folder for checkpoints
    #[arg(long, value_name = "DIR", default_value = STATE)]
    state: PathBuf,
    /// Also keep checkpoints there, for new replicas to start from. AWS_* variables give the access
    #[arg(long, value_name = "s3://BUCKET/PREFIX")]
    remote_state: Option<String>,
    /// How often to save one
    #[arg(long, value_name = "DURATION", default_value = "1m")]
    checkpoint_every: humantime::Duration,
    /// An export of the existing graph, or an earlier state folder, to load once before following the topic
    #[arg(long, value_name = "FILE", num_args = 1..)]
    bootstrap: Vec<PathBuf>,
    /// When the export was taken; it dates the rows without a time [default: its newest row]
    #[arg(long, value_name = "TIME", value_parser = |text: &str| Time::parse(text, None))]
    as_of: Option<Time>,
    #[command(flatten)]
    kafka: KafkaFlags,
    /// The consumer group's name. Replicas with the same one share the users, and take over from each other
    #[arg(long, value_name = "NAME", default_value = "linkcast")]
    group: String,
    /// This replica's name, which must be its own and stay the same [default: from the host and --state]
    #[arg(long, value_name = "NAME", value_parser = replica_name)]
    replica: Option<String>,
    /// Write to PREFIX.predictions, PREFIX.suggestions and PREFIX.rejected [default: the group]
    #[arg(long, value_name = "PREFIX")]
    output: Option<String>,
    /// Start although Kafka has deleted events that the graph will then lack
    #[arg(long)]
    accept_partial: bool,
    /// Copy each rejected message into its record, although it may name users
    #[arg(long)]
    quote_rejected: bool,
    #[command(flatten)]
    reading: ReadingFlags,
    #[command(flatten)]
    engine: EngineFlags,
}

impl Run {
    pub fn run(self, common: &Common, tables: Tables) -> anyhow::Result<()> {
        let address = self.listen;
        let (config, settings) = self.resolve(common, tables)?;
        let service = Service::new(config, settings, listen(address)?)?;
        if common.format() == Format::Json {
            follow(&service, |records| output::json_lines(&mut output::stdout(), records).is_ok());
        }
        until_signalled(service, std::future::pending())
    }

    /// The settings of the service, and of its engine.
    pub fn resolve(self, common: &Common, tables: Tables) -> anyhow::Result<(Config, Settings)> {
        let settings = self.engine.settings(HORIZON, SUGGEST, tables.arms, &common.flags)?;
        let mut config = Config::new(self.kafka.cluster(tables.properties)?);
        config.inputs = tables.inputs;
        config.topic = self.kafka.topic;
        config.output = self.output.unwrap_or_else(|| self.group.clone());
        config.group = self.group;
        config.replica = self.replica;
        config.remote_state = self.remote_state;
        config.every = self.engine.every.unwrap_or(config.every);
        config.boost_every = self.engine.boost_every.unwrap_or(config.boost_every);
        config.refresh_rate = self.refresh_rate;
        config.max_lag = self.max_lag.0.map(Duration::from);
        config.token = self.token.read()?;
        config.state = Some(self.state);
        config.checkpoint_every = self.checkpoint_every.into();
        config.bootstrap = self.bootstrap;
        config.exports = tables.exports;
        config.as_of = self.as_of;
        config.time_unit = self.reading.time_unit;
        config.dialect = self.reading.reading(common.flags.graph).dialect;
        config.accept_partial = self.accept_partial;
        config.quote_rejected = self.quote_rejected;
        let mappings = config.inputs.iter().chain(config.exports.iter().map(|it| &it.mapping));
        if let Some(kind) =
            mappings.filter_map(|it| it.kind.as_ref()).find(|it| !settings.signals.contains(it))
        {
            Err(WrongCall(format!(
                "a mapping has the kind {kind:?}, which is not among --signals"
            )))?;
        }
        config.deserializers().map_err(|invalid| WrongCall(invalid.to_string()))?;
        Ok((config, settings))
    }
}

fn replica_name(name: &str) -> Result<String, &'static str> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    (is_plain && (1..=200).contains(&name.len()))
        .then(|| name.into())
        .ok_or("expected up to 200 letters, digits and . _ -")
}

pub fn listen(address: SocketAddr) -> anyhow::Result<TcpListener> {
    TcpListener::bind(address).with_context(|| format!("cannot listen on {address}; see --listen"))
}

/// Shows published cycles to `look`, on a thread of its own, for as long as that returns true.
pub fn follow(service: &Service, mut look: impl FnMut(&[Record]) -> bool + Send + 'static) {
    let mut published = service.published();
    std::thread::spawn(move || {
        while futures_executor::block_on(published.changed()).is_ok() {
            // The lock is released at once, so that a slow terminal does not hold up the replica.
            let records = published.borrow_and_update().clone();
            if !look(&records) {
                break;
            }
        }
    });
}

/// Runs the service until SIGTERM, Ctrl-C or `done`.
pub fn until_signalled(service: Service, done: impl Future<Output = ()>) -> anyhow::Result<()> {
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    runtime.worker_threads(rayon::current_num_threads()).thread_name("http");
    let runtime = runtime.enable_all().build()?;
    let outcome = runtime.block_on(async {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let shutdown = async {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
                () = done => {}
            }
        };
        Ok(service.run(shutdown).await?)
    });
    // A long query may still be running.
    runtime.shutdown_background();
    outcome
}
