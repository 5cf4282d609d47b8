//! What a topic's own messages say about its past.

use rdkafka::{Message, Offset};

use super::consuming::{recorded, scan};
use super::{Cluster, Error, Offsets};
use crate::checkpoint::Place;
use crate::event::Time;
use crate::input::Decoder;

/// So many events show whether a partition is fed live.
const SAMPLE: usize = 100;

/// A topic, and the oldest offsets that it still holds.
pub struct Evidence<'a> {
    pub cluster: &'a Cluster,
    pub group: &'a str,
    pub topic: &'a str,
    pub beginnings: Offsets,
}

impl Evidence<'_> {
    /// Whether each landmark that has not been deleted is still the same message.
    ///
    /// Older brokers give a topic no id, so nothing else shows that it was created anew.
    pub fn confirms(&self, places: &[Place]) -> Result<bool, Error> {
        let landmarks =
            (0..).zip(places).filter_map(|(at, place)| Some((at, place.landmark?.offset)));
        let kept = landmarks.filter(|&(at, offset)| offset >= self.beginnings.of(at));
        let starts = kept.map(|(at, offset)| (at, Offset::Offset(offset)));
        let mut confirms = true;
        scan(self.cluster, self.group, self.topic, starts, |message| {
            let landmark = places[message.partition() as usize].landmark;
            // Compaction may have taken it, and then a later message comes first.
            let landmark = landmark.filter(|landmark| landmark.offset == message.offset());
            confirms &=
                landmark.is_none_or(|landmark| Some(landmark.recorded) == recorded(message));
            false
        })?;
        Ok(confirms)
    }

    /// For each partition that holds an event, how late the deleted ones before it may have been.
    pub fn oldest_events(&self, decoder: &Decoder) -> Result<Vec<Option<Time>>, Error> {
        let mut samples = vec![Vec::new(); self.beginnings.0.len()];
        let starts = self.beginnings.iter().map(|(at, _)| (at, Offset::Beginning));
        scan(self.cluster, self.group, self.topic, starts, |message| {
            let (sample, recorded) =
                (&mut samples[message.partition() as usize], recorded(message));
            let event = decoder.decode(message.payload().unwrap_or_default(), recorded);
            let time = event.ok().and_then(|event| event.time);
            sample.extend(time.map(|time| (time, recorded.unwrap_or(time))));
            sample.len() < SAMPLE
        })?;
        Ok(samples.iter().map(|sample| start_of(sample)).collect())
    }
}

/// When a partition begins, given its first events' own times and their records' times.
///
/// On a live topic the first event may be a straggler, and its record tells the truth. On one that
/// was filled from an archive, the records only tell when that was done.
fn start_of(sample: &[(Time, Time)]) -> Option<Time> {
    let is_prompt = |&(time, recorded): &(Time, Time)| recorded <= time + Time::SKEW;
    let is_live = 2 * sample.iter().filter(|event| is_prompt(event)).count() >= sample.len();
    sample.first().map(|first| if is_live && !is_prompt(first) { first.1 } else { first.0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_straggler_does_not_make_a_live_topic_look_older_than_it_is() {
        let start = |sample: [(i64, i64); 3]| {
            start_of(
                &sample.map(|(time, recorded)| [time, recorded].map(Time::from_seconds).into()),
            )
        };
        assert_eq!(start([(5, 9000), (9001, 9002), (9003, 9003)]), Some(Time::from_seconds(9000)));
        assert_eq!(start([(5, 9000), (6, 9000), (7, 9000)]), Some(Time::from_seconds(5)));
    }
}
