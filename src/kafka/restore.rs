//! Reads back what earlier producers have published.

use rdkafka::message::BorrowedMessage;
use rdkafka::{Message, Offset};

use super::outputs::{check_compacted, header_and_key};
use super::{Admin, Cluster, Error, Outputs, Scanner};
use crate::event::{Frontier, Id};
use crate::record::InputPosition;
use crate::replica::{Predictions, Published, Restored, Shard, shard_of};

/// So many of each partition's oldest records show whether they belong there.
const SAMPLE: usize = 50;

pub struct Restorer<'a> {
    pub cluster: &'a Cluster,
    pub admin: &'a Admin,
    pub group: &'a str,
    pub inputs: &'a [String],
    pub outputs: &'a Outputs,
}

impl Restorer<'_> {
    /// What `shards` hold.
    pub fn restore(&self, shards: &[Shard]) -> Result<Published, Error> {
        let mut published = Published::default();
        let users =
            shards.iter().filter_map(|it| if let Shard::Users(at) = it { Some(*at) } else { None });
        let mut latest = hashbrown::HashMap::new();
        self.scan_lists(users.collect(), usize::MAX, |user, message| {
            latest.insert(Id::from(user), Restored::new(user, message.payload()));
            published
                .output_ends
                .insert(Shard::Users(message.partition() as usize), message.offset() + 1);
        })?;
        published.lists = latest.into_values().collect();
        if shards.contains(&Shard::Lead) {
            let (predictions, _, end) = self.predictions()?;
            published.predictions = predictions;
            published.output_ends.insert(Shard::Lead, end);
        }
        published.input_ends = self.admin.frontier(self.inputs)?;
        Ok(published)
    }

    /// Refuses outputs that are of another input, or in other partitions than they would be now.
    /// Returns how far the predictions go, and whether their graph began from an export.
    pub fn check(&self) -> Result<(Frontier, bool), Error> {
        let (predictions, had_bootstrap, _) = self.predictions()?;
        self.scan_lists((0..self.outputs.shards).collect(), SAMPLE, |_, _| {})?;
        Ok((predictions.input, had_bootstrap))
    }

    /// Refuses output topics that would lose records, as one may that was created anew.
    pub fn check_settings(&self) -> Result<(), Error> {
        check_compacted(self.admin, &self.outputs.predictions)?;
        if self.outputs.shards > 0 {
            check_compacted(self.admin, &self.outputs.suggestions)
        } else {
            Ok(())
        }
    }

    /// With whether their graph began from an export, and the end of the stats' partition.
    fn predictions(&self) -> Result<(Predictions, bool, i64), Error> {
        let (mut found, mut had_bootstrap, mut end) = (Predictions::default(), false, 0);
        let topic = &self.outputs.predictions;
        let ends = self.admin.ends(topic)?;
        let starts = ends.iter().filter(|end| end.1 > 0).map(|end| (end.0, Offset::Beginning));
        let mut values = hashbrown::HashMap::new();
        Scanner::new(self.cluster, self.group)?.scan(topic, starts, |message| {
            let Some((header, key)) = header_and_key(message) else { return true };
            let Ok(header) = serde_json::from_slice::<InputPosition>(header) else { return true };
            had_bootstrap |= header.bootstrap;
            found.input.join(&header.frontier());
            end = if key == "stats" { message.offset() + 1 } else { end };
            values.insert(key.to_owned(), message.payload().map(<[u8]>::to_vec));
            true
        })?;
        for (key, json) in values.into_iter().filter_map(|(key, json)| Some((key, json?))) {
            found.records.insert(key, serde_json::from_slice(&json).ok());
        }
        self.check_source(topic, &found.input).map(|()| (found, had_bootstrap, end))
    }

    /// Visits up to `most` records of each shard.
    fn scan_lists(
        &self,
        shards: Vec<usize>,
        most: usize,
        mut visit: impl FnMut(&str, &BorrowedMessage),
    ) -> Result<(), Error> {
        let Outputs { suggestions: topic, shards: count, .. } = self.outputs;
        if shards.is_empty() {
            return Ok(());
        }
        let (ends, mut seen) = (self.admin.ends(topic)?, vec![0; *count]);
        let starts =
            shards.iter().map(|&at| (at as i32, Offset::Beginning)).filter(|it| ends.of(it.0) > 0);
        let mut last_header = None;
        let (mut input, mut is_in_place) = (Frontier::default(), ends.0.len() == *count);
        Scanner::new(self.cluster, self.group)?.scan(topic, starts, |message| {
            let Some((header, user)) = header_and_key(message) else { return true };
            // Most records have the same header as the one before.
            if last_header.as_deref() != Some(header) {
                let Ok(position) = serde_json::from_slice::<InputPosition>(header) else {
                    return true;
                };
                input.join(&position.frontier());
                last_header = Some(header.to_vec());
            }
            let shard = message.partition() as usize;
            is_in_place &= shard_of(user, *count) == shard;
            visit(user, message);
            seen[shard] += 1;
            is_in_place && seen[shard] < most
        })?;
        is_in_place.then_some(()).ok_or(Error::Repartitioned { topic: topic.clone() })?;
        self.check_source(topic, &input)
    }

    fn check_source(&self, output: &str, input: &Frontier) -> Result<(), Error> {
        let ends = self.admin.frontier(self.inputs)?;
        ends.reach(input)
            .then_some(())
            .ok_or(Error::ForeignOutput { output: output.into(), input: ends.topics() })
    }
}
