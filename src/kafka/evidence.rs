//! What a topic's own messages say about its past.

use rdkafka::{Message, Offset};

use super::consuming::{recorded, scan};
use super::{Cluster, Error, Offsets};
use crate::checkpoint::Place;
use crate::event::Time;
use crate::input::Decoder;

/// A topic, and the oldest offsets that it still holds.
pub struct Evidence<'a> {
    pub cluster: &'a Cluster,
    pub group: &'a str,
    pub topic: &'a str,
    pub beginnings: &'a Offsets,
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

    /// The time of each partition's oldest event, if it has any.
    pub fn oldest_events(&self, decoder: &Decoder) -> Result<Vec<Option<Time>>, Error> {
        let mut oldest = vec![None; self.beginnings.0.len()];
        let starts = self.beginnings.iter().map(|(at, _)| (at, Offset::Beginning));
        scan(self.cluster, self.group, self.topic, starts, |message| {
            let event = decoder.decode(message.payload().unwrap_or_default(), recorded(message));
            let time = event.ok().and_then(|event| event.time);
            oldest[message.partition() as usize] = time;
            time.is_none()
        })?;
        Ok(oldest)
    }
}
