//! The graph and its scores, worked out from all events so far with no cleverness at all.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use linkcast::{Event, Measure, Op, Parameters, Settings, Time};

pub type User = u32;
pub type Pair = (User, User);

pub fn pair(a: &str, b: &str) -> Pair {
    let [a, b] = [a, b].map(|id| id.parse::<User>().unwrap());
    (a.min(b), a.max(b))
}

pub fn close(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-9 * a.abs().max(0.1)
}

#[derive(Clone, Default)]
pub struct Graph {
    pub neighbours: BTreeMap<User, BTreeSet<User>>,
    /// Who must not be suggested to whom, second to first.
    barred: BTreeSet<(User, User)>,
    blocked: BTreeSet<Pair>,
    /// Who has muted whom.
    muted: BTreeSet<(User, User)>,
    hidden: BTreeSet<User>,
    suspended: BTreeSet<User>,
    /// Users who have a link that does not count while an end is suspended.
    dormant: BTreeSet<User>,
    erased: BTreeMap<User, Time>,
}

impl Graph {
    /// The graph at `now`, after `events`.
    pub fn after(events: &[Event], now: Time, settings: &Settings) -> Graph {
        let mut graph = Graph::default();
        let (mut latest, mut last_add) = (BTreeMap::new(), BTreeMap::new());
        for event in events.iter().filter(|event| event.src != event.dst) {
            let (src, time) = (event.src.parse::<User>().unwrap(), event.time.unwrap());
            let dst = event.dst.parse().unwrap_or(src);
            let pair = (src.min(dst), src.max(dst));
            match event.op {
                _ if now >= time + settings.cool_down => {}
                Op::Remove => graph.barred.extend([(src, dst), (dst, src)]),
                Op::Dismiss => _ = graph.barred.insert((src, dst)),
                _ => {}
            }
            if event.op == Op::Add {
                last_add.insert(pair, last_add.get(&pair).map_or(time, |&it| time.max(it)));
            }
            let fact = match event.op {
                Op::Add | Op::Remove => (Op::Add, pair),
                Op::Block | Op::Unblock => (Op::Block, (src, dst)),
                Op::Hide | Op::Unhide => (Op::Hide, pair),
                Op::Mute | Op::Unmute => (Op::Mute, (src, dst)),
                Op::Request | Op::Withdraw => (Op::Request, (src, dst)),
                Op::Suspend | Op::Restore => (Op::Suspend, pair),
                Op::Erase => (Op::Erase, pair),
                _ => continue,
            };
            if latest.get(&fact).is_none_or(|&(before, _)| time >= before) {
                latest.insert(fact, (time, event.op));
            }
        }
        let erased = |user| latest.get(&(Op::Erase, (user, user))).map(|it| it.0);
        let suspensions = latest.iter().filter(|it| it.1.1 == Op::Suspend);
        graph.suspended = suspensions.map(|it| it.0.1.0).collect();
        for (&(_, (a, b)), &(time, op)) in &latest {
            let has_expired = settings.keep.is_some_and(|keep| now >= time + keep);
            match op {
                Op::Add if !has_expired && Some(time) > erased(a).max(erased(b)) => {
                    match [a, b].iter().any(|end| graph.suspended.contains(end)) {
                        true => graph.dormant.extend([a, b]),
                        false => graph.link((a, b)),
                    }
                }
                Op::Mute => _ = graph.muted.insert((a, b)),
                Op::Request if last_add.get(&(a.min(b), a.max(b))) < Some(&time) => {
                    graph.barred.extend([(a, b), (b, a)])
                }
                Op::Block => _ = graph.blocked.insert((a.min(b), a.max(b))),
                Op::Hide => _ = graph.hidden.insert(a),
                Op::Erase => _ = graph.erased.insert(a, time),
                _ => {}
            }
        }
        graph
    }

    pub fn link(&mut self, (a, b): Pair) {
        self.neighbours.entry(a).or_default().insert(b);
        self.neighbours.entry(b).or_default().insert(a);
    }

    pub fn is_linked(&self, (a, b): Pair) -> bool {
        self.neighbours.get(&a).is_some_and(|neighbours| neighbours.contains(&b))
    }

    /// Whether the user is suspended, or was erased and has not come back.
    pub fn is_gone(&self, user: User) -> bool {
        let has_link = self.neighbours.contains_key(&user) || self.dormant.contains(&user);
        self.suspended.contains(&user) || self.erased.contains_key(&user) && !has_link
    }

    pub fn may_name(&self, user: User, other: User) -> bool {
        !self.hidden.contains(&other)
            && !self.is_gone(other)
            && !self.muted.contains(&(user, other))
            && !self.blocked.contains(&(user.min(other), user.max(other)))
    }

    pub fn may_suggest(&self, user: User, other: User) -> bool {
        user != other
            && !self.is_linked((user, other))
            && !self.barred.contains(&(user, other))
            && self.may_name(user, other)
    }

    pub fn is_eligible(&self, (a, b): Pair) -> bool {
        self.may_suggest(a, b) && self.may_suggest(b, a)
    }

    pub fn mutual(&self, a: User, b: User) -> BTreeSet<User> {
        let [a, b] = [a, b].map(|user| self.neighbours.get(&user).cloned().unwrap_or_default());
        &a & &b
    }

    pub fn degrees(&self) -> impl Iterator<Item = usize> {
        self.neighbours.values().map(BTreeSet::len)
    }

    pub fn alpha_g(&self) -> f64 {
        1.0 + self.neighbours.len() as f64 / self.degrees().map(|d| (d as f64).ln()).sum::<f64>()
    }

    pub fn threshold(&self, p: f64) -> f64 {
        self.degrees().sum::<usize>() as f64 * (1.0 / p) / self.neighbours.len() as f64
    }

    /// Every pair that has a common neighbour, with its scores in the order of `Measure::TRACKED`.
    pub fn scores(&self, parameters: Parameters) -> BTreeMap<Pair, [f64; 5]> {
        let (alpha_g, threshold) = (self.alpha_g(), self.threshold(parameters.markov_p));
        let wedges = self.neighbours.values().flat_map(|ends| {
            let pairs = ends.iter().copied().array_combinations();
            pairs.map(|[a, b]| ((a, b), ends.len() as f64))
        });
        let score = |degrees: &[f64], measure| {
            let alpha_l = 1.0 + degrees.len() as f64 / degrees.iter().map(|d| d.ln()).sum::<f64>();
            let term = |&d: &f64| match measure {
                Measure::Cn => 1.0,
                Measure::Aa => 1.0 / d.ln(),
                Measure::Ra => 1.0 / d,
                Measure::Midt if d < threshold => 1.0 / d.sqrt(),
                Measure::Midt => 0.0,
                Measure::La => d.powf(-parameters.la_c * alpha_l / alpha_g),
                _ => unreachable!("{measure} is not tracked"),
            };
            degrees.iter().map(term).sum()
        };
        let pairs = wedges.into_group_map().into_iter();
        pairs.map(|(pair, degrees)| (pair, Measure::TRACKED.map(|m| score(&degrees, m)))).collect()
    }
}
