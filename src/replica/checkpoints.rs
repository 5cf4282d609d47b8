//! Decides when a checkpoint is taken, and when it may be saved.

use std::time::{Duration, Instant};

use super::protocol::{Effect, Now, Observation, Reply};
use crate::checkpoint::{Origin, TopicState, UnfinishedCheckpoint};
use crate::engine::UnfinishedSnapshot;

/// However often checkpoints are asked for, the next waits this many times as long as one took.
const REST_PER_SAVE: u32 = 4;
/// As good as never, and still within what an `Instant` can hold.
const NEVER: Duration = Duration::from_hours(1_000_000);

pub struct Checkpoints {
    origin: Origin,
    every: Duration,
    due: Instant,
    /// Where the saved checkpoint stands, unless the engine started with more than it holds.
    saved: Option<Vec<TopicState>>,
    /// Whether the one before it is known to stand there too.
    is_saved_twice: bool,
    pub exists: bool,
    save: Option<Save>,
    /// None until the replica stops.
    last: Option<Last>,
}

struct Save {
    began: Now,
    inputs: Vec<TopicState>,
    /// The checkpoint waits until so many rejects are released, since a restart from it would not
    /// read them again.
    held: Option<(Box<UnfinishedCheckpoint>, u64)>,
}

/// How far the last checkpoint has got.
enum Last {
    Wanted,
    Begun,
    Done(Reply),
}

impl Checkpoints {
    pub fn new(
        origin: Origin,
        every: Duration,
        saved: Option<Vec<TopicState>>,
        exists: bool,
        now: Instant,
    ) -> Checkpoints {
        let every = every.min(NEVER);
        let due = if saved.is_some() { now + every } else { now };
        Checkpoints {
            origin,
            every,
            due,
            saved,
            is_saved_twice: false,
            exists,
            save: None,
            last: None,
        }
    }

    /// Asks for one more, after any that is under way.
    pub fn want_last(&mut self) {
        self.last = Some(Last::Wanted);
    }

    /// Takes no more, and lets the one that is under way finish.
    pub fn forgo_last(&mut self) {
        self.last = Some(Last::Done(Ok(())));
    }

    /// How the last one went, once nothing is under way.
    pub fn outcome(&self) -> Option<&Reply> {
        match &self.last {
            Some(Last::Done(outcome)) if self.save.is_none() => Some(outcome),
            _ => None,
        }
    }

    pub fn is_due(&self, now: Instant) -> bool {
        self.save.is_none()
            && self.last.as_ref().map_or(now >= self.due, |it| matches!(it, Last::Wanted))
    }

    /// Whether a checkpoint at `inputs` would add nothing. Even with nothing new, the previous
    /// checkpoint must be replaced if it may name an erased user.
    pub fn is_redundant(&self, inputs: &[TopicState], has_erasures: bool) -> bool {
        self.saved.as_deref() == Some(inputs) && (self.is_saved_twice || !has_erasures)
    }

    pub fn skip(&mut self, now: Now, out: &mut Vec<Effect>) {
        self.due = now.instant + self.every;
        self.last.iter_mut().for_each(|last| *last = Last::Done(Ok(())));
        out.push(Effect::Observe(Observation::SavedAsOf(now.wall)));
    }

    pub fn begin(
        &mut self,
        now: Now,
        inputs: Vec<TopicState>,
        snapshot: UnfinishedSnapshot,
        rejects: u64,
    ) {
        self.due = now.instant + self.every;
        self.last.iter_mut().for_each(|last| *last = Last::Begun);
        let origin = Origin { saved: Some(now.wall), ..self.origin.clone() };
        let checkpoint = Box::new(UnfinishedCheckpoint(origin, inputs.clone(), snapshot));
        self.save = Some(Save { began: now, inputs, held: Some((checkpoint, rejects)) });
    }

    /// Saves the checkpoint that is held, if the rejects before it are among the `released`.
    pub fn release(&mut self, released: u64, out: &mut Vec<Effect>) {
        let held = self.save.as_mut().and_then(|save| save.held.take_if(|it| it.1 <= released));
        out.extend(held.map(|(checkpoint, _)| Effect::Save(checkpoint)));
    }

    pub fn is_held(&self) -> bool {
        self.save.as_ref().is_some_and(|save| save.held.is_some())
    }

    pub fn finished(&mut self, now: Instant, outcome: Reply, out: &mut Vec<Effect>) {
        let Some(Save { began, inputs, .. }) = self.save.take() else { return };
        match &outcome {
            Ok(()) => {
                self.due = self.due.max(now + (now - began.instant) * REST_PER_SAVE);
                self.is_saved_twice = self.saved.as_ref() == Some(&inputs);
                (self.saved, self.exists) = (Some(inputs), true);
                out.push(Effect::Observe(Observation::SavedAsOf(began.wall)));
            }
            Err(cause) if self.last.is_none() => {
                tracing::error!("{cause}; saving will be tried again")
            }
            Err(_) => {}
        }
        if let Some(last @ Last::Begun) = &mut self.last {
            *last = Last::Done(outcome);
        }
    }
}
