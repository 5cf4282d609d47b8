//! librdkafka's mock cluster, which needs nothing installed. It has no admin calls or compaction.

use rdkafka::mocking::MockCluster;
use rdkafka::producer::DefaultProducerContext;

use crate::harness::{Running, Workdir};

pub const PREDICTIONS: &str = "linkcast.predictions";
pub const SUGGESTIONS: &str = "linkcast.suggestions";

pub struct Mock {
    pub cluster: MockCluster<'static, DefaultProducerContext>,
    pub brokers: String,
    pub dir: Workdir,
}

impl Mock {
    pub fn new() -> Mock {
        let cluster = MockCluster::new(2).unwrap();
        for (topic, partitions) in
            [("edges", 3), (PREDICTIONS, 1), (SUGGESTIONS, 2), ("linkcast.rejected", 1)]
        {
            cluster.create_topic(topic, partitions, 1).unwrap();
        }
        Mock { brokers: cluster.bootstrap_servers(), cluster, dir: Workdir::new() }
    }

    pub fn with_events(count: usize) -> Mock {
        let mock = Mock::new();
        let log = mock.dir.succeeds(&format!("generate --events {count} --removals 0.1"));
        mock.dir.write("log", log).succeeds(&format!("publish log --brokers {}", mock.brokers));
        mock
    }

    pub fn start(&self, flags: &str) -> Running {
        // The mock knows no returning members, so in one group each restart would wait out a session.
        // And its transaction markers have no checksum.
        let group = format!("group-{:x}", fastrand::u64(..));
        let names = [
            ("LINKCAST_GROUP", &*group),
            ("LINKCAST_OUTPUT", "linkcast"),
            ("LINKCAST_KAFKA_CHECK_CRCS", "false"),
        ];
        self.dir.start_with(&format!("--brokers {} {flags}", self.brokers), &names)
    }

    /// The facts in the checkpoint, once all that there is has been read.
    pub fn facts_after(&self, flags: &str) -> String {
        self.start(flags).logs("caught up").stop();
        self.dir.facts()
    }

    pub fn run_through(&self, events: usize, flags: &str) {
        let service = self.start(flags);
        service.await_events(events);
        service.stop();
    }
}
