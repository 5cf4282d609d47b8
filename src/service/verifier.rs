//! Keeps checking that the input topics are the ones that have been read, and lose no events.
//!
//! Older brokers give a topic no id. So a message that has been read, the *landmark*, is fetched
//! again. If it is still the same, whatever was read before this check was of the same topic, and
//! the newest of that becomes the next landmark. Checkpoints hold only such verified landmarks.

use std::time::{Duration, Instant};

use super::status::Status;
use super::{Config, Error, Refusal};
use crate::checkpoint::Input;
use crate::kafka::{self, Catalog, Evidence, Scanner};

const ROUND: Duration = Duration::from_secs(2);
const SETTINGS_ROUND: Duration = Duration::from_secs(20);

/// Where the topics stand, with the newest landmarks and with the verified ones.
#[derive(Default)]
pub struct Landmarks {
    newest: Vec<Input>,
    verified: Vec<Input>,
}

impl Landmarks {
    /// Notes how far the input has been applied. Returns that with the verified landmarks.
    pub fn advance(&mut self, mut places: Vec<Input>) -> Vec<Input> {
        self.newest.clone_from(&places);
        for (input, verified) in places.iter_mut().zip(&self.verified) {
            for (place, verified) in input.partitions.iter_mut().zip(&verified.partitions) {
                place.landmark = verified.landmark.or(place.landmark);
            }
        }
        self.verified.clone_from(&places);
        places
    }
}

/// `plain` are the topics of events, as opposed to tables.
pub fn keep(config: &Config, plain: &[String], status: &Status) -> Result<(), Error> {
    let catalog = Catalog::new(&config.cluster)?;
    let scanner = Scanner::for_samples(&config.cluster, &config.group)?;
    let mut settings_read = Instant::now();
    while status.rest(ROUND) {
        let (newest, verified) = {
            let landmarks = status.landmarks.lock();
            (landmarks.newest.clone(), landmarks.verified.clone())
        };
        let holds = |Input { topic, partitions }: &Input| {
            let evidence =
                Evidence { scanner: &scanner, topic, beginnings: catalog.beginnings(topic)? };
            evidence.holds(partitions, &catalog.ends(topic)?)
        };
        // A broker that does not answer is reported by the lookout.
        let answers: Vec<Result<bool, kafka::Error>> = verified.iter().map(holds).collect();
        if let Some(at) = answers.iter().position(|it| matches!(it, Ok(false))) {
            Err(kafka::Error::Recreated { topic: verified[at].topic.clone() })?;
        } else if answers.iter().all(Result::is_ok) {
            status.landmarks.lock().verified = newest;
        }
        if settings_read.elapsed() >= SETTINGS_ROUND && !config.accept_partial {
            settings_read = Instant::now();
            plain.iter().try_for_each(|topic| check_not_compacted(&catalog, topic))?;
        }
    }
    Ok(())
}

/// Compaction keeps one message for each key, but a pair has several facts.
pub fn check_not_compacted(catalog: &Catalog, topic: &str) -> Result<(), Refusal> {
    let policy = catalog.settings(topic).ok().and_then(|mut it| it.remove("cleanup.policy"));
    match policy.is_some_and(|policy| policy.contains("compact")) {
        true => Err(Refusal::Compacted(topic.into())),
        false => Ok(()),
    }
}
