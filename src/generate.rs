//! A seeded social network that grows link by link, with hubs, bursts and closed triangles.
//!
//! It is a load for trials and benchmarks. Its links are predictable by construction, so it is no
//! evidence of how well a measure does on people.

use compact_str::ToCompactString;
use hashbrown::HashSet;

use crate::event::{Event, Node, Op, Pair, Time};

/// The chance that a link brings in a new user. The mean degree comes to about 2 over this.
const NEWCOMER: f64 = 0.1;
/// The chance that whoever acts has been active lately, rather than being anyone.
const BUSY_LATELY: f64 = 0.5;
/// The chance that they pick a friend's friend, rather than someone popular.
const FRIEND_OF_FRIEND: f64 = 0.6;
/// 2020-01-01, with ten events a second from there.
const START_MILLIS: i64 = 1_577_836_800_000;
const MILLIS_PER_EVENT: i64 = 100;

/// An endless stream of events, the same for the same seed.
pub struct Network {
    rng: fastrand::Rng,
    removals: f64,
    /// Lists of its own, so that a seed's events do not depend on how the engine stores a graph.
    friends: Vec<Vec<Node>>,
    links: HashSet<Pair>,
    /// Every link so far, so that a random end is a user drawn by popularity.
    history: Vec<[Node; 2]>,
    events: i64,
}

impl Network {
    /// A network in which about a share `removals` of events, under one half, removes a link.
    pub fn new(seed: u64, removals: f64) -> Network {
        let (friends, links, history) = Default::default();
        Network {
            rng: fastrand::Rng::with_seed(seed),
            removals,
            friends,
            links,
            history,
            events: 0,
        }
    }

    fn newcomer(&mut self) -> Node {
        self.friends.push(Vec::new());
        self.friends.len() as Node - 1
    }

    /// Makes or removes a link, and tells whether that changed anything.
    fn apply(&mut self, op: Op, pair: Pair) -> bool {
        let changes =
            if op == Op::Add { self.links.insert(pair) } else { self.links.remove(&pair) };
        for (user, other) in pair.both_ways().into_iter().filter(|_| changes) {
            let friends = &mut self.friends[user as usize];
            match op {
                Op::Add => friends.push(other),
                _ => {
                    _ = friends
                        .swap_remove(friends.iter().position(|&it| it == other).expect("a friend"))
                }
            }
        }
        changes
    }

    /// A higher `recency` favours later links.
    fn past_link(&mut self, recency: i32) -> [Node; 2] {
        let age = (self.rng.f64().powi(recency) * self.history.len() as f64) as usize;
        self.history[self.history.len() - 1 - age]
    }

    fn someone_linked(&mut self, recency: i32) -> Node {
        self.past_link(recency)[self.rng.usize(..2)]
    }

    fn friend_of(&mut self, user: Node) -> Node {
        let friends = &self.friends[user as usize];
        friends.get(self.rng.usize(..friends.len().max(1))).copied().unwrap_or(user)
    }

    fn propose_link(&mut self) -> [Node; 2] {
        if self.history.is_empty() {
            return [self.newcomer(), self.newcomer()];
        }
        if self.rng.f64() < NEWCOMER {
            return [self.newcomer(), self.someone_linked(1)];
        }
        let src = if self.rng.f64() < BUSY_LATELY {
            self.someone_linked(3)
        } else {
            self.rng.u32(..self.friends.len() as Node)
        };
        if self.rng.f64() < FRIEND_OF_FRIEND {
            let friend = self.friend_of(src);
            [src, self.friend_of(friend)]
        } else {
            [src, self.someone_linked(1)]
        }
    }
}

impl Iterator for Network {
    type Item = Event;

    fn next(&mut self) -> Option<Event> {
        let time = Time::from_millis(START_MILLIS + self.events * MILLIS_PER_EVENT);
        self.events += 1;
        let removes = self.rng.f64() < self.removals && !self.links.is_empty();
        let op = if removes { Op::Remove } else { Op::Add };
        let ends = loop {
            let ends = if removes { self.past_link(1) } else { self.propose_link() };
            if ends[0] != ends[1] && self.apply(op, Pair::new(ends[0], ends[1])) {
                break ends;
            }
        };
        self.history.extend((!removes).then_some(ends));
        let [src, dst] = ends.map(|end| end.to_compact_string());
        Some(Event { src, dst, time: Some(time), op })
    }
}
