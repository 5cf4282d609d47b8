//! Reads back what earlier writers have published.

use std::collections::BTreeMap;

use rdkafka::{Message, Offset};
use serde::Deserialize;

use super::outputs::Provenance;
use super::{Catalog, Cluster, Error, Front, Outputs, Scanner};
use crate::event::Id;
use crate::record::Suggestion;
use crate::roster::{Recalled, shard_of};

/// So many of each partition's oldest records show whether they belong there.
const SAMPLE: usize = 50;

/// What matters of a `user` record. One that cannot be read has no measure, and so is wrong.
#[derive(Default, Deserialize)]
struct List {
    measure: Id,
    suggestions: Vec<Suggestion>,
}

/// The predictions topic.
#[derive(Default)]
pub struct Predictions {
    /// Each key's value.
    pub values: BTreeMap<String, Vec<u8>>,
    /// How far the input had been read for them.
    pub front: Front,
    /// Whether they came from a graph that began from an export.
    pub had_bootstrap: bool,
}

#[derive(Clone, Copy)]
pub struct Recall<'a> {
    pub cluster: &'a Cluster,
    pub catalog: &'a Catalog,
    pub group: &'a str,
    pub inputs: &'a [String],
    pub outputs: &'a Outputs,
}

impl Recall<'_> {
    /// How far the input goes now, and so at least as far as anything that is published.
    pub fn ends(&self) -> Result<Front, Error> {
        self.catalog.front(self.inputs)
    }

    pub fn predictions(&self) -> Result<Predictions, Error> {
        let (mut found, topic) = (Predictions::default(), &self.outputs.predictions);
        let ends = self.catalog.ends(topic)?;
        let starts = ends.iter().filter(|end| end.1 > 0).map(|end| (end.0, Offset::Beginning));
        Scanner::new(self.cluster, self.group)?.scan(topic, starts, |message| {
            if let Some((from, key)) = Provenance::of(message) {
                found.had_bootstrap |= from.bootstrap;
                found.front.join(&from.front());
                match message.payload() {
                    Some(value) => found.values.insert(key.into(), value.into()),
                    None => found.values.remove(key),
                };
            }
            true
        })?;
        self.check_source(topic, &found.front).map(|()| found)
    }

    /// The latest record of each user in these `shards`.
    pub fn lists(&self, shards: &[usize]) -> Result<Vec<Recalled>, Error> {
        let mut latest = hashbrown::HashMap::new();
        self.scan_lists(shards, usize::MAX, |user, value| {
            let list = value.map(|json| serde_json::from_slice::<List>(json).unwrap_or_default());
            latest.insert(Id::from(user), list.map(|it| (it.measure, it.suggestions)));
        })?;
        Ok(latest.into_iter().map(|(user, list)| Recalled { user, list }).collect())
    }

    /// Refuses lists that are of another input, or in other partitions than they would be now.
    pub fn check_lists(&self) -> Result<(), Error> {
        self.scan_lists(&Vec::from_iter(0..self.outputs.shards), SAMPLE, |_, _| {})
    }

    /// Visits up to `most` records of each shard.
    fn scan_lists(
        &self,
        shards: &[usize],
        most: usize,
        mut visit: impl FnMut(&str, Option<&[u8]>),
    ) -> Result<(), Error> {
        let Outputs { suggestions: topic, shards: count, .. } = self.outputs;
        if shards.is_empty() {
            return Ok(());
        }
        let (ends, mut seen) = (self.catalog.ends(topic)?, vec![0; *count]);
        let starts =
            shards.iter().map(|&at| (at as i32, Offset::Beginning)).filter(|it| ends.of(it.0) > 0);
        let (mut front, mut is_in_place) = (Front::default(), ends.0.len() == *count);
        Scanner::new(self.cluster, self.group)?.scan(topic, starts, |message| {
            let Some((from, user)) = Provenance::of(message) else { return true };
            let shard = message.partition() as usize;
            front.join(&from.front());
            is_in_place &= shard_of(user, *count) == shard;
            visit(user, message.payload());
            seen[shard] += 1;
            is_in_place && seen[shard] < most
        })?;
        is_in_place.then_some(()).ok_or(Error::Repartitioned { topic: topic.clone() })?;
        self.check_source(topic, &front)
    }

    fn check_source(&self, output: &str, front: &Front) -> Result<(), Error> {
        let ends = self.ends()?;
        ends.reach(front)
            .then_some(())
            .ok_or(Error::ForeignOutput { output: output.into(), input: ends.topics() })
    }
}
