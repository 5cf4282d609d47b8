//! What a topic's own messages say about its past.

use rdkafka::message::OwnedMessage;
use rdkafka::{Message, Offset};

use super::scanner::{halted, parts, recorded};
use super::{Admin, Error, Scanner};
use crate::checkpoint::PartitionState;
use crate::engine::RowError;
use crate::event::{Offsets, Time};
use crate::input::{Decoded, Decoder, Deserializer};

/// So many events show whether a partition is fed live.
const SAMPLE: usize = 100;

/// A topic, and the oldest offsets that it still holds.
pub struct TopicHistory<'a> {
    pub scanner: &'a Scanner,
    pub topic: &'a str,
    pub beginnings: Offsets,
}

impl TopicHistory<'_> {
    /// Whether `partitions` are offsets in this very topic, which goes as far as `ends`. Each
    /// fingerprint that has not been deleted must still be the same message.
    ///
    /// Older brokers give a topic no id, so nothing else shows that it was created anew.
    pub fn holds(&self, partitions: &[PartitionState], ends: &Offsets) -> Result<bool, Error> {
        if partitions.len() > ends.0.len() || !ends.reach(&Offsets::from(partitions)) {
            return Ok(false);
        }
        let fingerprints =
            (0..).zip(partitions).filter_map(|(at, place)| Some((at, place.fingerprint?.offset)));
        let kept = fingerprints.filter(|&(at, offset)| offset >= self.beginnings.of(at));
        let starts = kept.map(|(at, offset)| (at, Offset::Offset(offset)));
        let mut confirms = true;
        self.scanner.scan(self.topic, starts, |message| {
            let fingerprint = partitions[message.partition() as usize].fingerprint;
            // Compaction may have taken it, and then a later message comes first.
            let fingerprint =
                fingerprint.filter(|fingerprint| fingerprint.offset == message.offset());
            confirms &= fingerprint
                .is_none_or(|fingerprint| Some(fingerprint.recorded) == recorded(message));
            false
        })?;
        Ok(confirms)
    }

    /// For each partition that holds an event, how late the deleted ones before it may have been.
    pub fn oldest_events(
        &self,
        deserializer: &mut Deserializer,
        decoder: &Decoder,
    ) -> Result<Vec<Option<Time>>, Error> {
        let (mut samples, mut outcome) = (vec![Vec::new(); self.beginnings.0.len()], Ok(()));
        let starts = self.beginnings.iter().map(|(at, _)| (at, Offset::Beginning));
        self.scanner.scan(self.topic, starts, |message| {
            let (sample, recorded) =
                (&mut samples[message.partition() as usize], recorded(message));
            let time = match deserializer.read(parts(message), decoder) {
                Ok(Decoded::Event(event)) => event.time,
                Ok(Decoded::Row(change)) => change.time,
                Ok(_) => None,
                Err(cause) => {
                    outcome = Err(halted(message, cause));
                    return false;
                }
            };
            sample.extend(time.map(|time| (time, recorded.unwrap_or(time))));
            sample.len() < SAMPLE
        })?;
        outcome.map(|()| samples.iter().map(|sample| start_of(sample)).collect())
    }

    /// Hands `take` each decoded message from `from` up to `until`.
    pub fn read_between(
        &self,
        from: &Offsets,
        until: &Offsets,
        deserializer: &mut Deserializer,
        decoder: &Decoder,
        mut take: impl FnMut(Decoded) -> Result<(), RowError>,
    ) -> Result<(), Error> {
        let unread = until.iter().filter(|&(at, end)| from.of(at) < end);
        let starts = unread.map(|(at, _)| (at, Offset::Offset(from.of(at))));
        let mut outcome = Ok(());
        self.scanner.scan(self.topic, starts, |message| {
            let is_wanted = outcome.is_ok() && message.offset() < until.of(message.partition());
            if is_wanted {
                let decoded = deserializer.read(parts(message), decoder);
                outcome = decoded.and_then(|it| Ok(take(it)?)).map_err(|it| halted(message, it));
            }
            is_wanted
        })?;
        outcome
    }
}

/// Up to `count` of a topic's newest messages, the oldest first.
pub fn newest(
    scanner: &Scanner,
    admin: &Admin,
    topic: &str,
    count: usize,
) -> Result<Vec<OwnedMessage>, Error> {
    let (beginnings, ends) = (admin.beginnings(topic)?, admin.ends(topic)?);
    // Transaction markers take up offsets too.
    let start =
        |(at, end): (i32, i64)| (at, Offset::Offset(beginnings.of(at).max(end - 2 * count as i64)));
    let starts = ends.iter().filter(|&(at, end)| end > beginnings.of(at)).map(start);
    let mut messages = Vec::new();
    scanner.scan(topic, starts, |message| {
        messages.push(message.detach());
        message.offset() + 1 < ends.of(message.partition())
    })?;
    messages.sort_by_key(|message| (recorded(message), message.offset()));
    Ok(messages.split_off(messages.len().saturating_sub(count)))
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
