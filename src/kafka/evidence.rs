//! What a topic's own messages say about its past.

use rdkafka::message::OwnedMessage;
use rdkafka::{Message, Offset};

use super::consuming::{halted, parts, recorded};
use super::{Catalog, Error, Offsets, Scanner};
use crate::checkpoint::Place;
use crate::engine::RowError;
use crate::event::Time;
use crate::input::{Decoder, Meaning, Translator};

/// So many events show whether a partition is fed live.
const SAMPLE: usize = 100;

/// A topic, and the oldest offsets that it still holds.
pub struct Evidence<'a> {
    pub scanner: &'a Scanner,
    pub topic: &'a str,
    pub beginnings: Offsets,
}

impl Evidence<'_> {
    /// Whether `places` are places in this very topic, which goes as far as `ends`. Each landmark
    /// that has not been deleted must still be the same message.
    ///
    /// Older brokers give a topic no id, so nothing else shows that it was created anew.
    pub fn holds(&self, places: &[Place], ends: &Offsets) -> Result<bool, Error> {
        if places.len() > ends.0.len() || !ends.reach(&Offsets::from(places)) {
            return Ok(false);
        }
        let landmarks =
            (0..).zip(places).filter_map(|(at, place)| Some((at, place.landmark?.offset)));
        let kept = landmarks.filter(|&(at, offset)| offset >= self.beginnings.of(at));
        let starts = kept.map(|(at, offset)| (at, Offset::Offset(offset)));
        let mut confirms = true;
        self.scanner.scan(self.topic, starts, |message| {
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
    pub fn oldest_events(
        &self,
        translator: &mut Translator,
        decoder: &Decoder,
    ) -> Result<Vec<Option<Time>>, Error> {
        let (mut samples, mut outcome) = (vec![Vec::new(); self.beginnings.0.len()], Ok(()));
        let starts = self.beginnings.iter().map(|(at, _)| (at, Offset::Beginning));
        self.scanner.scan(self.topic, starts, |message| {
            let (sample, recorded) =
                (&mut samples[message.partition() as usize], recorded(message));
            let time = match translator.read(parts(message), decoder) {
                Ok(Meaning::Event(event)) => event.time,
                Ok(Meaning::Row(change)) => change.time,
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

    /// Hands `take` what each message from `from` up to `until` comes to.
    pub fn read_between(
        &self,
        from: &Offsets,
        until: &Offsets,
        translator: &mut Translator,
        decoder: &Decoder,
        mut take: impl FnMut(Meaning) -> Result<(), RowError>,
    ) -> Result<(), Error> {
        let unread = until.iter().filter(|&(at, end)| from.of(at) < end);
        let starts = unread.map(|(at, _)| (at, Offset::Offset(from.of(at))));
        let mut outcome = Ok(());
        self.scanner.scan(self.topic, starts, |message| {
            let is_wanted = outcome.is_ok() && message.offset() < until.of(message.partition());
            if is_wanted {
                let meaning = translator.read(parts(message), decoder);
                outcome = meaning.and_then(|it| Ok(take(it)?)).map_err(|it| halted(message, it));
            }
            is_wanted
        })?;
        outcome
    }
}

/// Up to `count` of a topic's newest messages, the oldest first.
pub fn newest(
    scanner: &Scanner,
    catalog: &Catalog,
    topic: &str,
    count: usize,
) -> Result<Vec<OwnedMessage>, Error> {
    let (beginnings, ends) = (catalog.beginnings(topic)?, catalog.ends(topic)?);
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
