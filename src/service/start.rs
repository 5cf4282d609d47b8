//! Where the graph starts from: a checkpoint, an export, or the topic's beginning.
//!
//! Whichever it is, the topic must go on from there without a gap, or the start is refused.

use std::path::Path;
use std::time::Duration;

use super::{Config, Error, Refusal, bootstrap, verifier};
use crate::checkpoint::{Checkpoint, Found, Input, Origin, Place, Store};
use crate::engine::Engine;
use crate::event::{Span, Time, TimeUnit};
use crate::input::{Decoder, Translator};
use crate::kafka::{Catalog, Evidence, Offsets, Scanner};

/// What Kafka deleted from a partition that is now empty is taken to be at least this old.
const SHORTEST_RETENTION: Duration = Duration::from_hours(1);

/// What the checkpoints of this run have in common, and where it starts to read.
pub struct Start {
    pub origin: Origin,
    pub places: Vec<Input>,
    /// Whether the engine holds something that the last checkpoint does not.
    pub is_unsaved: bool,
}

impl Start {
    /// Its own checkpoint, or a shared one if it has none or Kafka has deleted what follows that.
    pub fn find(store: &Store, catalog: &Catalog) -> Result<Option<Found>, Error> {
        let own = store.load()?;
        let has_gap = |it: &Input| {
            catalog
                .beginnings(&it.topic)
                .is_ok_and(|first| !Offsets::from(&it.partitions[..]).reach(&first))
        };
        if !store.is_shared()
            || own.as_ref().is_some_and(|own| !own.checkpoint.inputs.iter().any(has_gap))
        {
            return Ok(own);
        }
        Ok(store.load_shared(own.as_ref())?.or(own))
    }

    /// Fills a new engine.
    pub fn prepare(
        config: &Config,
        catalog: &Catalog,
        translators: &mut [Translator],
        found: Option<Found>,
        engine: &mut Engine,
    ) -> Result<Start, Error> {
        let scanner = &Scanner::new(&config.cluster, &config.group)?;
        let evidence = |topic| {
            catalog.beginnings(topic).map(|beginnings| Evidence { scanner, topic, beginnings })
        };
        let origin = Origin {
            cluster: catalog.cluster_id(),
            keep: engine.settings().keep,
            cool_down: engine.settings().cool_down,
            time_unit: config.time_unit,
            ..Origin::default()
        };
        let topics: Vec<String> = translators.iter().map(|it| it.topic().into()).collect();
        let ends = catalog.front(&topics)?;
        let places = topics.iter().map(|topic| Input { topic: topic.clone(), partitions: vec![] });
        let mut start = Start { origin, places: places.collect(), is_unsaved: false };
        let mut key = [0; 16];
        getrandom::fill(&mut key).map_err(|cause| Error::Random(cause.to_string()))?;
        engine.set_erasure_key(key);
        let resumes = found.is_some();
        if let Some(Found { path, checkpoint, .. }) = found {
            let (Checkpoint { origin: saved, inputs, facts }, origin) =
                (checkpoint, &mut start.origin);
            check_settings(&path, &saved, origin)?;
            check_cluster(&path, &saved, origin)?;
            // A topic that has been added since is read from its beginning.
            for Input { topic, partitions } in inputs {
                let at = topics.iter().position(|it| *it == topic);
                let at = at.ok_or_else(|| foreign(&path, format!("the topic {topic:?}")))?;
                if !evidence(&topics[at])?.holds(&partitions, ends.of(&topic))? {
                    Err(foreign(&path, format!("messages that {topic:?} does not hold")))?;
                }
                start.places[at].partitions = partitions;
            }
            (origin.bootstrap, origin.is_partial) = (saved.bootstrap, saved.is_partial);
            tracing::info!(events = facts.events(), "resuming from {}", path.display());
            // One from another replica is not yet in the state folder.
            start.is_unsaved =
                !config.state.as_ref().is_some_and(|folder| path.starts_with(folder));
            if start.is_unsaved && saved.is_partial {
                start.accept(config, Refusal::PartialCheckpoint(path))?;
            }
            engine.restore(facts);
        }
        let export = start.bootstrap(config, engine, resumes)?;
        engine
            .retain_tables(|name| translators.iter().any(|it| it.is_table() && it.topic() == name));

        for (at, translator) in translators.iter_mut().enumerate() {
            // Asked only now: loading takes time, and retention does not wait.
            let (evidence, places) = (evidence(&topics[at])?, &mut start.places[at].partitions);
            places.resize(evidence.beginnings.0.len(), Place::default());
            let read = Offsets::from(&places[..]);
            let gap = match export {
                // An export stands in for what was deleted before it, but not for a checkpoint's gap.
                Some(as_of) if !resumes => {
                    gap_after(as_of, &evidence, translator, &config.decoder())?
                }
                _ => gap_after_places(places, &evidence),
            };
            for ((_, first), place) in evidence.beginnings.iter().zip(places) {
                place.next = place.next.max(first);
            }
            gap.into_iter().try_for_each(|gap| start.accept(config, gap))?;
            match translator.table().cloned() {
                None => verifier::check_not_compacted(catalog, &topics[at])
                    .or_else(|it| start.accept(config, it))?,
                Some(table)
                    if engine.lacks_keys(&table.name).is_none()
                        || export.is_some() && !config.has_keyed_export(&table.name) =>
                {
                    if engine.lacks_keys(&table.name).is_none() && read.iter().any(|it| it.1 > 0) {
                        bootstrap::learn_keys(config, &evidence, translator, &read, engine)?;
                        start.is_unsaved = true;
                    }
                    let is_whole = evidence.beginnings.iter().all(|(_, first)| first == 0);
                    let may_lack = !is_whole || start.origin.bootstrap.is_some();
                    let lacks_keys = may_lack && engine.has_fact_without_row(&table);
                    engine.set_lacks_keys(&table.name, lacks_keys);
                }
                Some(_) => {}
            }
        }
        Ok(start)
    }

    /// Goes on despite `gap` if the operator has said so.
    pub fn accept(&mut self, config: &Config, gap: Refusal) -> Result<(), Refusal> {
        (self.origin.is_partial, self.is_unsaved) = (true, true);
        config.accept_partial.then_some(()).ok_or(gap)
    }

    /// Loads the export if there is one to load, and returns when it was taken.
    fn bootstrap(
        &mut self,
        config: &Config,
        engine: &mut Engine,
        resumes: bool,
    ) -> Result<Option<Time>, Error> {
        match self.origin.bootstrap {
            _ if config.bootstrap.is_empty() && config.exports.is_empty() => {}
            Some(loaded) if config.as_of.is_some_and(|as_of| as_of != loaded) => tracing::warn!(
                "not loading this bootstrap: the checkpoint began from one as of {loaded}; to \
                 start over from this one, use an empty --state"
            ),
            None if resumes && config.exports.iter().any(|it| it.mapping.topic.is_some()) => {
                Err(Refusal::LateBootstrap)?
            }
            Some(_) => tracing::info!("the checkpoint holds the bootstrap; not loading it again"),
            None => {
                self.origin.bootstrap =
                    Some(bootstrap::load(config, engine, &mut self.origin.is_partial)?);
                self.is_unsaved = true;
                return Ok(self.origin.bootstrap);
            }
        }
        Ok(None)
    }
}

fn check_settings(path: &Path, saved: &Origin, now: &Origin) -> Result<(), Refusal> {
    let setting = if saved.keep != now.keep {
        format!("--keep {}", saved.keep.map_or("off".into(), |keep| Span::Time(keep).to_string()))
    } else if saved.time_unit != now.time_unit {
        format!("--time-unit {}", saved.time_unit.map_or("unset", TimeUnit::name))
    } else if now.cool_down > saved.cool_down {
        // What had cooled down may have been forgotten.
        format!("--cool-down {}", Span::Time(saved.cool_down))
    } else {
        return Ok(());
    };
    Err(Refusal::ChangedSetting { path: path.into(), setting })
}

fn foreign(path: &Path, source_of_it: String) -> Refusal {
    Refusal::ForeignCheckpoint { path: path.into(), source_of_it }
}

fn check_cluster(path: &Path, saved: &Origin, now: &Origin) -> Result<(), Refusal> {
    match (&saved.cluster, &now.cluster) {
        (Some(saved), Some(now)) if saved != now => {
            Err(foreign(path, format!("the Kafka cluster {saved:?}, and this is {now:?}")))
        }
        _ => Ok(()),
    }
}

/// The refusal that is due if Kafka has deleted messages from after `places`.
fn gap_after_places(places: &[Place], evidence: &Evidence) -> Option<Refusal> {
    evidence.beginnings.iter().zip(places).find_map(|((partition, first), place)| {
        let (topic, from, to) = (evidence.topic.into(), place.next, first - 1);
        (from <= to).then_some(Refusal::Deleted { topic, partition, from, to })
    })
}

/// The refusal that is due if Kafka may have deleted events from after `as_of`.
fn gap_after(
    as_of: Time,
    evidence: &Evidence,
    translator: &mut Translator,
    decoder: &Decoder,
) -> Result<Option<Refusal>, Error> {
    let oldest = evidence.oldest_events(translator, decoder)?;
    if let Some(first) = oldest.iter().flatten().min().filter(|&&first| first > as_of) {
        tracing::warn!(%as_of, %first, "the topic's first event is later than the bootstrap");
    }
    let cut = evidence.beginnings.iter().zip(oldest).filter(|&((_, first), _)| first > 0);
    let mut gaps = cut.filter_map(|((partition, _), oldest)| {
        let is_covered =
            oldest.map_or(as_of + SHORTEST_RETENTION >= decoder.clock, |it| as_of >= it);
        let (topic, until) = (evidence.topic.into(), oldest.unwrap_or(decoder.clock));
        (!is_covered).then_some(Refusal::StaleBootstrap { as_of, topic, partition, until })
    });
    Ok(gaps.next())
}
