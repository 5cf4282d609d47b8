//! Decides when a cycle closes, and when it rebuilds the boost graph.

use std::time::{Duration, Instant};

use crate::event::Span;

/// A span of events is also over once the topic has been quiet for so long.
const LULL: Duration = Duration::from_secs(1);
/// While catching up nobody sees the lists, so a cycle is only for the metrics, and this long at least.
const CATCHING_UP_CYCLE: Duration = Duration::from_secs(30);
/// While catching up, reading gets at least this many times as long as the last cycle took.
const READING_PER_CYCLE: u32 = 8;

/// A point in both monotonic time and events.
#[derive(Clone, Copy)]
pub struct Point {
    pub at: Instant,
    pub events: u64,
}

/// How much input is waiting.
#[derive(Clone, Copy, PartialEq)]
pub enum Load {
    Idle,
    Busy,
    CatchingUp,
}

pub struct Schedule {
    every: Span,
    boost_every: Span,
    pub last_message: Instant,
    /// When the last cycle began, and how long it held up events.
    pub last_cycle: Point,
    pub last_took: Duration,
    last_boost: Option<Point>,
    /// Whether a message has come since the last cycle, and since the last rebuild.
    pub has_changes: bool,
    has_changes_for_boost: bool,
}

impl Schedule {
    pub fn new(every: Span, boost_every: Span, start: Point) -> Schedule {
        Schedule {
            every,
            boost_every,
            last_message: start.at,
            last_cycle: start,
            last_took: Duration::ZERO,
            last_boost: None,
            has_changes: false,
            has_changes_for_boost: false,
        }
    }

    pub fn note_messages(&mut self, now: Instant, has_updates: bool) {
        (self.last_message, self.has_changes) = (now, true);
        self.has_changes_for_boost |= has_updates;
    }

    pub fn begin_cycle(&mut self, now: Point, rebuilds_boost: bool) {
        (self.last_cycle, self.has_changes) = (now, false);
        if rebuilds_boost {
            (self.last_boost, self.has_changes_for_boost) = (Some(now), false);
        }
    }

    pub fn is_cycle_due(&self, now: Point, load: Load, may_boost: bool) -> bool {
        let shortest = match load {
            Load::Idle => Duration::ZERO,
            // Or cycles that overrun would leave no time for events.
            Load::Busy => 2 * self.last_took,
            Load::CatchingUp => CATCHING_UP_CYCLE.max((1 + READING_PER_CYCLE) * self.last_took),
        };
        match self.has_changes {
            true => self.is_over(self.every, self.last_cycle, now, shortest),
            false => may_boost && self.is_boost_due(now),
        }
    }

    pub fn is_boost_due(&self, now: Point) -> bool {
        let is_old = |last| self.is_over(self.boost_every, last, now, Duration::ZERO);
        self.last_boost.is_none_or(|last| self.has_changes_for_boost && is_old(last))
    }

    /// When the next cycle is to close, if time decides that.
    pub fn deadline(&self) -> Option<Instant> {
        let Span::Time(length) = self.every else { return None };
        self.last_cycle.at.checked_add(length).filter(|_| self.has_changes)
    }

    fn is_over(&self, span: Span, since: Point, now: Point, shortest: Duration) -> bool {
        match span {
            Span::Events(count) => {
                now.events / count > since.events / count || now.at >= self.last_message + LULL
            }
            Span::Time(length) => now.at - since.at >= length.max(shortest),
        }
    }
}
