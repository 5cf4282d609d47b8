//! The service: Kafka in, Kafka out, and queries and metrics over HTTP.
//!
//! Data flows one way through three threads, with a bounded queue between each two. When input
//! outruns the engine the queues fill, and the rest waits in Kafka.
//!
//! ```text
//! input topics → reader → cycles (the engine) → publisher → output topics
//!                                   ↘ saver → state folder
//! ```
//!
//! Beside them, the membership claims the shards of the output that the group deals to this replica.
//! The cycles' thread is the engine's one writer. Queries read it between short runs of events, and
//! alongside ranking.

mod bootstrap;
mod check;
mod cycles;
mod error;
mod history;
mod http;
mod lookout;
mod membership;
mod metrics;
mod pipeline;
mod publishing;
mod refresher;
mod saver;
mod start;
mod status;
mod verifier;

pub use check::{Checkup, Sighting};
pub use error::{Error, Refusal};

use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use itertools::Itertools;
use parking_lot::RwLock;
use tokio::sync::{oneshot, watch};

use crate::engine::Engine;
use crate::event::{Span, Time, TimeUnit};
use crate::input::{Decoder, Dialect, Export, InvalidMapping, Mapping, Reading, Translator};
use crate::kafka::Cluster;
use crate::measure::InvalidSetting;
use crate::record::Record;
use status::Status;

/// How long winding down may take. Kubernetes allows 30 seconds by default.
const GRACE: Duration = Duration::from_secs(25);

/// Where a [`Service`] reads and writes, and how often.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// The cluster of all topics.
    pub cluster: Cluster,
    /// The edge topic.
    pub topic: String,
    /// The topics to read, and how. Without any, the edge topic holds plain JSON events.
    pub inputs: Vec<Mapping>,
    /// The consumer group's name.
    pub group: String,
    /// This replica's name within the group. By default it follows from the host and the state folder.
    pub replica: Option<String>,
    /// The prefix of the output topics.
    pub output: String,
    /// One cycle, in events or wall time.
    pub every: Span,
    /// From one rebuild of the boost graph to the next, in events or wall time.
    pub boost_every: Span,
    /// The most users' lists that are refreshed in a second, not counting corrections.
    pub refresh_rate: u32,
    /// What a request for users or links must bear. Without one, only loopback serves those.
    pub token: Option<String>,
    /// The folder for checkpoints. Without one, each start reads the whole topic.
    pub state: Option<PathBuf>,
    /// `s3://BUCKET/PREFIX`, where the replicas share their checkpoints. It needs a state folder.
    pub remote_state: Option<String>,
    /// From one checkpoint to the next.
    pub checkpoint_every: Duration,
    /// An export of the existing graph, to be loaded once.
    pub bootstrap: Vec<PathBuf>,
    /// Further files of that export, each with a mapping of its own.
    pub exports: Vec<Export>,
    /// How its files are read, where no mapping says.
    pub dialect: Dialect,
    /// When the export was taken, which also dates its rows without a time.
    pub as_of: Option<Time>,
    /// The unit of epoch numbers. Without one, their size decides.
    pub time_unit: Option<TimeUnit>,
    /// Whether to start although Kafka has deleted events that the graph lacks.
    pub accept_partial: bool,
    /// Whether a `rejected` record holds the message itself.
    pub quote_rejected: bool,
    /// Whether to create and check the output topics, which takes a broker with admin calls.
    pub prepare_outputs: bool,
}

impl Config {
    /// The default of [`Config::refresh_rate`].
    pub const REFRESH_RATE: u32 = 5000;

    /// The defaults of `linkcast run`, but without a state folder.
    pub fn new(cluster: Cluster) -> Config {
        Config {
            cluster,
            topic: "edges".into(),
            inputs: Vec::new(),
            group: "linkcast".into(),
            replica: None,
            remote_state: None,
            output: "linkcast".into(),
            every: Span::Time(Duration::from_secs(1)),
            boost_every: Span::Time(Duration::from_mins(1)),
            refresh_rate: Config::REFRESH_RATE,
            token: None,
            state: None,
            checkpoint_every: Duration::from_mins(1),
            bootstrap: Vec::new(),
            exports: Vec::new(),
            dialect: Dialect::default(),
            as_of: None,
            time_unit: None,
            accept_partial: false,
            quote_rejected: false,
            prepare_outputs: true,
        }
    }

    /// One for each input topic.
    pub fn translators(&self) -> Result<Vec<Translator>, InvalidMapping> {
        let plain = [Mapping::default()];
        let inputs = if self.inputs.is_empty() { &plain[..] } else { &self.inputs };
        let mut all: Vec<_> =
            inputs.iter().map(|it| Translator::new(it, &self.topic)).try_collect()?;
        for Export { mapping, key, .. } in self.exports()? {
            let table = all.iter_mut().find(|it| Some(it.topic()) == mapping.topic.as_deref());
            table.into_iter().for_each(|table| table.expect_key(key.clone()));
        }
        let repeated = all.iter().map(Translator::topic).duplicates().next().map(String::from);
        let problem = "there are two; give each its own topic".into();
        repeated.map_or(Ok(all), |topic| Err(InvalidMapping { topic, problem }))
    }

    /// Every file of the bootstrap, with its whole mapping.
    fn exports(&self) -> Result<Vec<Export>, InvalidMapping> {
        let exports = self.bootstrap.iter().map(Export::of).chain(self.exports.iter().cloned());
        let complete = |export: Export| {
            let topic = export.mapping.topic.as_ref();
            let input = self
                .inputs
                .iter()
                .find(|it| Some(it.topic.as_ref().unwrap_or(&self.topic)) == topic);
            let file = export.file.display().to_string();
            export.completed(input).map_err(|it| InvalidMapping { topic: file, problem: it.into() })
        };
        exports.map(complete).collect()
    }

    fn has_keyed_export(&self, topic: &str) -> bool {
        self.exports.iter().any(|export| export.mapping.topic.as_deref() == Some(topic))
    }

    /// It stays the same across restarts, and differs for a copy of the state folder.
    fn replica(&self) -> String {
        self.replica.clone().unwrap_or_else(|| {
            let folder = self.state.as_ref().and_then(|folder| std::path::absolute(folder).ok());
            let mark = folder.map_or_else(
                || fastrand::u32(..),
                |it| crc32fast::hash(it.as_os_str().as_encoded_bytes()),
            );
            format!("{}-{mark:08x}", gethostname::gethostname().display())
        })
    }

    fn decoder(&self) -> Decoder {
        Decoder { time_unit: self.time_unit, clock: SystemTime::now().into() }
    }

    fn bootstrap_reading(&self) -> Reading {
        Reading { decoder: self.decoder(), dialect: self.dialect.clone() }
    }
}

/// An [`Engine`] between an edge topic and its output topics.
pub struct Service {
    config: Config,
    engine: Engine,
    listener: TcpListener,
    status: Arc<Status>,
}

impl Service {
    /// A service that will answer HTTP on `listener`.
    pub fn new(config: Config, engine: Engine, listener: TcpListener) -> Service {
        Service { config, engine, listener, status: Arc::default() }
    }

    /// Where it answers HTTP.
    pub fn address(&self) -> std::io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// The records of the latest cycle. If this replica leads, Kafka has taken them.
    pub fn published(&self) -> watch::Receiver<Vec<Record>> {
        self.status.published.subscribe()
    }

    /// Runs until it fails or `shutdown` completes, and then winds down within 25 seconds.
    pub async fn run(self, shutdown: impl Future) -> Result<(), Error> {
        let Service { config, engine, listener, status } = self;
        let spans = [("every", config.every), ("boost-every", config.boost_every)];
        InvalidSetting::check(spans.map(|(name, span)| (name, "above zero", !span.is_zero())))?;
        let (finish, finished) = oneshot::channel();
        let engine = Arc::new(RwLock::new(engine));
        let serving =
            http::serve(listener, config.token.clone(), &engine, &status).map_err(Error::Http)?;
        // Not a tokio task, which the runtime would wait for even if a broker never answers it.
        let shared = Arc::clone(&status);
        std::thread::spawn(move || finish.send(pipeline::run(config.into(), &engine, shared)));

        let _stop = status.stop_on_drop();
        let give_up = async {
            shutdown.await;
            tracing::info!("stopping");
            status.stop();
            // Before it reads, it has nothing to save.
            if status.progress().ends.is_empty() {
                return Ok(());
            }
            tokio::time::sleep(GRACE).await;
            Err(Error::Overdue)
        };
        tokio::select! {
            outcome = finished => outcome.map_err(|_| Error::Panicked)?,
            never = serving => match never {},
            outcome = give_up => outcome,
        }
    }
}
