//! Decides when a replica joins the consumer group, and when it leaves.

use std::time::{Duration, Instant};

use super::protocol::{Effect, Fault};

/// To be fenced so often within so long means that two replicas have one name. After an outage, a
/// member's own stale request can do it once.
const FENCINGS: (usize, Duration) = (3, Duration::from_secs(30));
/// A replica that cannot read for so long leaves its shards to the others, if there are any.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Outside,
    Unassigned,
    /// With the assignment's generation.
    Assigned(u64),
}

#[derive(Default)]
pub struct Membership {
    state: State,
    fenced_at: Vec<Instant>,
}

impl Membership {
    /// None while it has no assignment.
    pub fn generation(&self) -> Option<u64> {
        if let State::Assigned(generation) = self.state { Some(generation) } else { None }
    }

    pub fn join(&mut self, out: &mut Vec<Effect>) {
        if self.state == State::Outside {
            self.state = State::Unassigned;
            out.push(Effect::Join);
        }
    }

    /// Tells whether it left.
    pub fn leave_if_paused_for(&mut self, pause: Duration, out: &mut Vec<Effect>) -> bool {
        let leaves = self.state != State::Outside && pause >= LONGEST_PAUSE;
        if leaves {
            tracing::warn!("leaving the group until reading goes on");
            self.state = State::Outside;
            out.push(Effect::Leave);
        }
        leaves
    }

    /// Takes note of an assignment or its loss. Tells whether that is of this membership.
    pub fn assigned(&mut self, generation: Option<u64>) -> bool {
        if self.state != State::Outside {
            self.state = generation.map_or(State::Unassigned, State::Assigned);
        }
        self.state != State::Outside
    }

    pub fn fenced(&mut self, now: Instant) -> Result<(), Fault> {
        self.state = State::Outside;
        self.fenced_at.retain(|&at| now < at + FENCINGS.1);
        self.fenced_at.push(now);
        if self.fenced_at.len() == FENCINGS.0 {
            return Err(Fault::DuplicateName);
        }
        tracing::warn!("the group has a newer member of this name; joining again");
        Ok(())
    }
}
