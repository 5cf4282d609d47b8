//! Fills a new engine from exports, and learns the keys of rows that a checkpoint has none for.

use std::path::Path;

use super::{Config, Error, Refusal};
use crate::checkpoint::{Found, Store};
use crate::engine::{Engine, RowError, Snapshot};
use crate::event::{Event, Offsets, RowChange, Time};
use crate::input::{Decoded, Deserializer, Exported, InvalidMapping, LogError, Reading};
use crate::kafka::{self, TopicHistory};
use crate::processor::PREFETCH_BATCH;

/// Loads the exports, and returns when they were taken.
pub fn load(config: &Config, engine: &mut Engine, is_partial: &mut bool) -> Result<Time, Error> {
    let reading = config.bootstrap_reading();
    let clock = reading.decoder.clock;
    let check_past =
        |time| (time <= clock + Time::SKEW).then_some(time).ok_or(Refusal::FutureBootstrap(time));
    config.as_of.map(check_past).transpose()?;
    engine.set_clock(clock);
    // Training and screening for spam are part of loading, and must not fall to the first checkpoint.
    let newest = engine.bootstrap(|engine| read_exports(config, &reading, engine, is_partial))?;
    Ok(check_past(config.as_of.unwrap_or(newest))?)
}

/// Gives a checkpoint's snapshot to a new engine.
pub fn resume(engine: &mut Engine, snapshot: Snapshot, path: &Path) -> Result<(), Refusal> {
    if snapshot.kind() != engine.settings().graph {
        return Err(Refusal::OtherKind { path: path.into(), saved: snapshot.kind() });
    }
    engine.fill(snapshot);
    Ok(())
}

/// Returns the time of the newest row.
fn read_exports(
    config: &Config,
    reading: &Reading,
    engine: &mut Engine,
    is_partial: &mut bool,
) -> Result<Time, Error> {
    let mut newest = Time::MIN;
    for export in config.exports()? {
        let path = &export.file;
        // Unlike an export of it, an earlier state folder holds the erasures and the model.
        let found = path.is_dir().then(|| Store::peek(path)).transpose()?.flatten();
        if found.is_some() && !engine.graph().ids().is_empty() {
            return Err(Refusal::FolderBootstrap(path.clone()).into());
        } else if let Some(Found { path, checkpoint, .. }) = found {
            tracing::info!("bootstrapping from {}", path.display());
            newest = checkpoint.snapshot.time().unwrap_or(newest);
            *is_partial |= checkpoint.origin.is_partial;
            resume(engine, checkpoint.snapshot.into_bootstrap(), &path)?;
            continue;
        }
        let mut rows = Vec::new();
        export.read(reading, |mut row| {
            let (Exported::Event(Event { time, .. }) | Exported::Row(RowChange { time, .. })) =
                &mut row;
            // A row that claims to be later than its export would outrank real events.
            *time = time.iter().copied().chain(config.as_of).min();
            newest = newest.max(time.ok_or_else(|| Refusal::UndatedBootstrap(path.clone()))?);
            rows.push(row);
            if rows.len() < PREFETCH_BATCH { Ok(()) } else { load_rows(engine, &mut rows, path) }
        })?;
        load_rows(engine, &mut rows, path)?;
    }
    Ok(newest)
}

/// Takes the `rows` of the export at `path`.
fn load_rows(engine: &mut Engine, rows: &mut Vec<Exported>, path: &Path) -> Result<(), Error> {
    engine.prefetch(rows.iter().filter_map(|row| match row {
        Exported::Event(event) => Some([&event.src, &event.dst]),
        Exported::Row(change) => change.ends(),
    }));
    for row in rows.drain(..) {
        match row {
            Exported::Event(event) => engine.load(&event)?,
            Exported::Row(change) => {
                let invalid = |cause: RowError| InvalidMapping {
                    topic: change.table.name.to_string(),
                    problem: cause.to_string(),
                };
                engine.apply_row(&change).map_err(invalid)?;
            }
        }
        if let Some((_, cause)) = engine.first_refusal() {
            let (file, cause) = (path.display().to_string(), format!("a row is refused: {cause}"));
            Err(LogError::Unclear { file, cause })?;
        }
        engine.check_size()?;
    }
    Ok(())
}

/// Reads a table's topic again up to `read`, for the keys of the rows that it still holds.
pub fn learn_keys(
    config: &Config,
    topic: &TopicHistory,
    deserializer: &mut Deserializer,
    read: &Offsets,
    engine: &mut Engine,
) -> Result<(), kafka::Error> {
    tracing::info!(topic = topic.topic, "reading the topic again for its rows' keys");
    engine.set_lacks_keys(topic.topic, true);
    topic.read_between(&topic.beginnings, read, deserializer, &config.decoder(), |decoded| {
        if let Decoded::Row(mut change) = decoded {
            change.mark_as_old();
            // What cannot be applied now was not applied then, and is no reason to stop.
            let _ = engine.apply_row(&change);
        }
        Ok(())
    })
}
