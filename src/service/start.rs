//! Where the graph starts from: a checkpoint, an export, or the topic's beginning.
//!
//! Whichever it is, the topic must go on from there without a gap, or the start is refused.

use std::path::Path;
use std::time::{Duration, SystemTime};

use super::{Config, Error, Refusal};
use crate::checkpoint::{Checkpoint, Found, Input, Origin, Place};
use crate::engine::Engine;
use crate::event::{Span, Time, TimeUnit};
use crate::input::{Decoder, Log};
use crate::kafka::{Catalog, Evidence, Offsets};

/// What Kafka deleted from a partition that is now empty is taken to be at least this old.
const SHORTEST_RETENTION: Duration = Duration::from_hours(1);

/// What the checkpoints of this run have in common, and where it starts to read.
pub struct Start {
    pub origin: Origin,
    pub places: Vec<Place>,
    /// Whether the engine holds something that the last checkpoint does not.
    pub is_unsaved: bool,
}

/// Fills a new engine.
pub fn start(
    config: &Config,
    catalog: &Catalog,
    found: Option<Found>,
    engine: &mut Engine,
) -> Result<Start, Error> {
    let Config { cluster, group, topic, .. } = config;
    let beginnings = catalog.beginnings(topic)?;
    let evidence = Evidence { cluster, group, topic, beginnings: &beginnings };
    let mut origin = Origin {
        cluster: catalog.cluster_id(),
        keep: engine.settings().keep,
        cool_down: engine.settings().cool_down,
        time_unit: config.time_unit,
        ..Origin::default()
    };
    let (mut places, mut facts) = (Vec::new(), None);
    if let Some(Found { path, checkpoint, .. }) = found {
        let Checkpoint { origin: saved, inputs, facts: saved_facts } = checkpoint;
        check_settings(&path, &saved, &origin)?;
        places = check_source(&path, &saved, &origin, inputs, &evidence, &catalog.ends(topic)?)?;
        (origin.bootstrap, origin.is_partial) = (saved.bootstrap, saved.is_partial);
        tracing::info!(events = saved_facts.events(), "resuming from {}", path.display());
        facts = Some(saved_facts);
    }
    places.resize(beginnings.0.len(), Place::default());

    let loads_export = !config.bootstrap.is_empty() && origin.bootstrap.is_none();
    // An export stands in for what was deleted before it, but not for what a checkpoint has missed.
    let starts_from_export = loads_export && facts.is_none();
    for ((partition, first), place) in beginnings.iter().zip(&mut places) {
        if place.next < first && !starts_from_export {
            let (topic, from, to) = (topic.clone(), place.next, first - 1);
            accept(config, Refusal::Deleted { topic, partition, from, to }, &mut origin)?;
        }
        place.next = place.next.max(first);
    }
    if let Some(facts) = facts {
        engine.restore(facts);
    }

    if loads_export {
        let decoder = Decoder { time_unit: config.time_unit, clock: SystemTime::now().into() };
        let as_of = load_export(config, decoder, engine)?;
        if starts_from_export && let Some(gap) = gap_after(as_of, &evidence, &decoder)? {
            accept(config, gap, &mut origin)?;
        }
        origin.bootstrap = Some(as_of);
    } else if !config.bootstrap.is_empty() {
        tracing::info!("the checkpoint already holds a bootstrap; not loading it again");
    }
    if origin.is_partial {
        tracing::warn!("the graph is partial: --accept-partial let it go without some events");
    }
    Ok(Start { origin, places, is_unsaved: loads_export })
}

fn accept(config: &Config, gap: Refusal, origin: &mut Origin) -> Result<(), Refusal> {
    origin.is_partial = true;
    config.accept_partial.then_some(()).ok_or(gap)
}

fn check_settings(path: &Path, saved: &Origin, now: &Origin) -> Result<(), Refusal> {
    // Where links expire, removals are forgotten too, and a longer cool-down would need them.
    let memory = saved.keep.map_or(Duration::MAX, |keep| keep.max(saved.cool_down));
    let setting = if saved.keep != now.keep {
        format!("--keep {}", saved.keep.map_or("off".into(), |keep| Span::Time(keep).to_string()))
    } else if saved.time_unit != now.time_unit {
        format!("--time-unit {}", saved.time_unit.map_or("unset", TimeUnit::name))
    } else if now.cool_down > memory {
        format!("--cool-down {}", Span::Time(saved.cool_down))
    } else {
        return Ok(());
    };
    Err(Refusal::ChangedSetting { path: path.into(), setting })
}

/// The checkpoint's places, if they are places in this very topic.
fn check_source(
    path: &Path,
    saved: &Origin,
    now: &Origin,
    inputs: Vec<Input>,
    evidence: &Evidence,
    ends: &Offsets,
) -> Result<Vec<Place>, Error> {
    let foreign = |source_of_it| Refusal::ForeignCheckpoint { path: path.into(), source_of_it };
    if let (Some(saved), Some(now)) = (&saved.cluster, &now.cluster)
        && saved != now
    {
        return Err(foreign(format!("the Kafka cluster {saved:?}, and this is {now:?}")).into());
    }
    if let Some(other) = inputs.iter().find(|input| input.topic != evidence.topic) {
        return Err(foreign(format!("the topic {:?}", other.topic)).into());
    }
    let places = inputs.into_iter().next().unwrap_or_default().partitions;
    let fit = places.len() <= ends.0.len() && ends.reach(&Offsets::from(&places[..]));
    if !fit || !evidence.confirms(&places)? {
        return Err(foreign(format!("messages that {:?} does not hold", evidence.topic)).into());
    }
    Ok(places)
}

/// Loads the export, and returns when it was taken.
fn load_export(config: &Config, decoder: Decoder, engine: &mut Engine) -> Result<Time, Error> {
    if let Some(as_of) = config.as_of.filter(|&as_of| as_of > decoder.clock + Time::SKEW) {
        return Err(Refusal::FutureBootstrap(as_of).into());
    }
    engine.set_clock(decoder.clock);
    let mut newest = Time::MIN;
    for path in &config.bootstrap {
        let log = Log::as_written(path, decoder)?;
        log.descriptions().iter().for_each(|how| tracing::info!("bootstrapping from {how}"));
        for row in log {
            let mut row = row?;
            let time =
                row.time.or(config.as_of).ok_or_else(|| Refusal::UndatedBootstrap(path.clone()))?;
            (row.time, newest) = (Some(time), newest.max(time));
            engine.load(&row);
            engine.check_size()?;
        }
    }
    Ok(config.as_of.unwrap_or(newest))
}

/// The refusal that is due if Kafka may have deleted events from after `as_of`.
fn gap_after(
    as_of: Time,
    evidence: &Evidence,
    decoder: &Decoder,
) -> Result<Option<Refusal>, Error> {
    let oldest = evidence.oldest_events(decoder)?;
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
