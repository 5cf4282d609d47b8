//! Who must not be paired, by their own wish: dismissals, blocks and hiding.
//!
//! Each direction of a dismissal or block, and each user's hiding, is a fact of its own in which
//! the latest timestamp wins. An undoing is kept too, since it outranks what arrives late.

use std::time::Duration;

use hashbrown::HashMap;

use super::alarms::Alarms;
use super::{Fact, Node, Pair};
use crate::event::{Op, Time};

/// A fact that is on or off, and since when.
#[derive(Clone, Copy)]
struct Switch {
    is_on: bool,
    time: Time,
}

impl Switch {
    const NEVER_SET: Switch = Switch { is_on: false, time: Time::MIN };

    fn set(&mut self, is_on: bool, time: Time) {
        if time >= self.time {
            *self = Switch { is_on, time };
        }
    }
}

#[derive(Default)]
pub struct Exclusions {
    cool_down: Duration,
    /// Only those whose cool-down is still running.
    dismissals: HashMap<(Node, Node), Time>,
    cool_down_ends: Alarms,
    blocks: HashMap<(Node, Node), Switch>,
    hiding: HashMap<Node, Switch>,
}

impl Exclusions {
    pub fn new(cool_down: Duration) -> Exclusions {
        Exclusions { cool_down, ..Exclusions::default() }
    }

    pub fn dismiss(&mut self, src: Node, dst: Node, time: Time, now: Time) {
        let end = time + self.cool_down;
        if end > now && self.dismissals.get(&(src, dst)).is_none_or(|&latest| latest < time) {
            self.dismissals.insert((src, dst), time);
            self.cool_down_ends.set(end, Pair::new(src, dst));
        }
    }

    pub fn block(&mut self, src: Node, dst: Node, is_on: bool, time: Time) {
        self.blocks.entry((src, dst)).or_insert(Switch::NEVER_SET).set(is_on, time);
    }

    pub fn hide(&mut self, user: Node, is_on: bool, time: Time) {
        self.hiding.entry(user).or_insert(Switch::NEVER_SET).set(is_on, time);
    }

    pub fn hides(&self, user: Node) -> bool {
        self.hiding.get(&user).is_some_and(|hiding| hiding.is_on)
    }

    /// Whether either blocks the other.
    pub fn blocks(&self, pair: Pair) -> bool {
        pair.both_ways().iter().any(|way| self.blocks.get(way).is_some_and(|block| block.is_on))
    }

    /// Whether `other` must not be named to `user`.
    pub fn conceal(&self, user: Node, other: Node) -> bool {
        self.hides(other) || self.blocks(Pair::new(user, other))
    }

    /// Whether `other` must not be suggested to `user`.
    pub fn bar(&self, user: Node, other: Node) -> bool {
        self.conceal(user, other) || self.dismissals.contains_key(&(user, other))
    }

    /// Whether the pair must not be listed.
    pub fn forbid(&self, pair: Pair) -> bool {
        let is_unwanted =
            |way: &(Node, Node)| self.hides(way.1) || self.dismissals.contains_key(way);
        self.blocks(pair) || pair.both_ways().iter().any(is_unwanted)
    }

    /// Forgets the dismissals that have run out by `now`, and reports their pairs.
    pub fn advance(&mut self, now: Time, mut ended: impl FnMut(Pair)) {
        while let Some((_, pair)) = self.cool_down_ends.pop_due(now) {
            for way in pair.both_ways() {
                if self.dismissals.get(&way).is_some_and(|&time| time + self.cool_down <= now) {
                    self.dismissals.remove(&way);
                    ended(pair);
                }
            }
        }
    }

    /// In no order.
    pub fn facts(&self) -> impl Iterator<Item = Fact> {
        let fact = |[on, off]: [Op; 2], ends, switch: &Switch| Fact {
            op: if switch.is_on { on } else { off },
            ends,
            time: switch.time,
        };
        let dismissals = self.dismissals.iter().map(|(&way, &time)| Fact {
            op: Op::Dismiss,
            ends: way.into(),
            time,
        });
        let blocks =
            self.blocks.iter().map(move |(&way, s)| fact([Op::Block, Op::Unblock], way.into(), s));
        let hiding =
            self.hiding.iter().map(move |(&user, s)| fact([Op::Hide, Op::Unhide], [user; 2], s));
        dismissals.chain(blocks).chain(hiding)
    }
}
