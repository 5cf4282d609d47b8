//! How a heavy node keeps watch over its pairs that are not pooled.
//!
//! Invariant: such a pair was under the floor when last seen, and what it has gained since is
//! within two counters, one at each end. No counter passes half the gap from floor to bar, so the
//! pair is still under the bar. Partners share counters by a hash of their seat, which can only
//! overstate a gain. Where a counter would overflow, that one pair is measured instead; once such
//! measuring has cost as much as a scan of the whole row, the row is scanned and the counters reset.

use super::heavy::{Heavy, Seat};
use super::level::{BAR, Level};
use super::pool::{Pool, Slot};
use super::weights::Weights;
use crate::graph::{Commons, Graph, Marks, Node, Pair, Topology};
use crate::measure::Tally;
use crate::rank::hubs::{self, Centre};

const COUNTERS_PER_LINK: usize = 4;
/// The share of the floor that a scan credits for hubs that it does not walk, and leaves unverified.
const FREE_SHARE: f64 = 0.25;
/// What it costs a scan to turn to another list, in steps along one.
const STEPS_PER_LIST: usize = 16;

/// What a seat is to the watching node. A pooled partner is `POOLED` plus its slot.
const STRANGER: u32 = 0;
const NO_CANDIDATE: u32 = 1;
const POOLED: u32 = 2;

/// Something that may have lifted pairs at a heavy node.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// It has only now become heavy, or has gone into or come out of hiding.
    Unwatched,
    /// It linked to `centre`, whose weight peaks at `step`.
    Linked { centre: Node, step: u16 },
    /// Its neighbour `centre` weighs more, and `step` is this end's half of that.
    Reweighed { centre: Node, step: u16 },
    /// Its pair with this seat is a candidate again.
    Freed(Seat),
}

impl Cause {
    fn lift(&self) -> Option<(Node, u16)> {
        match *self {
            Cause::Linked { centre, step } | Cause::Reweighed { centre, step } => {
                Some((centre, step))
            }
            Cause::Unwatched | Cause::Freed(_) => None,
        }
    }
}

#[derive(Default)]
pub struct Watch {
    counters: Vec<u16>,
    /// The steps that the last scan took, less those spent on single pairs since.
    pub allowance: usize,
}

/// What a watch found, for the pool to take in.
pub struct Report {
    /// Pooled pairs that rose, by how much, and the common neighbour that they gained. None if the
    /// row was scanned without looking.
    pub raised: Option<Vec<(Slot, u16, Option<Node>)>>,
    /// Partners that were measured at or above the floor, and their heights.
    pub measured: Vec<(Seat, u16)>,
    /// Whether `measured` covers the whole row.
    pub is_scan: bool,
}

#[derive(Default)]
pub struct Scratch {
    levels: Tally<Level>,
    roles: Vec<u32>,
    suspects: Vec<Seat>,
    marks: Marks,
    shared: Vec<Node>,
}

/// What all watches read. Nothing in it changes while they run.
pub struct Scene<'a> {
    pub graph: &'a Graph,
    pub weights: &'a Weights,
    pub heavy: &'a Heavy,
    pub pool: &'a Pool,
    pub floor: u16,
}

impl Watch {
    /// Accounts for a cycle's `causes` at `seat`.
    pub fn attend(
        &mut self,
        scene: &Scene,
        seat: Seat,
        causes: impl Iterator<Item = Cause> + Clone,
        scratch: &mut Scratch,
    ) -> Report {
        let lifts = causes.clone().filter_map(|cause| cause.lift());
        let steps: usize = lifts.map(|(centre, _)| scene.heavy.next_to(centre).len()).sum();
        if causes.clone().any(|cause| cause == Cause::Unwatched) {
            self.allowance = 0;
        }
        let raised = (steps < self.allowance).then(|| self.count(scene, seat, causes, scratch));
        match raised.as_ref().and_then(|_| self.measure_suspects(scene, seat, scratch)) {
            Some(measured) => Report { raised, measured, is_scan: false },
            None => Report { raised, ..self.scan(scene, seat, Seat::MAX, scratch) },
        }
    }

    /// Adds each lift to the counters, and notes as suspects the partners for whom it does not fit.
    fn count(
        &mut self,
        scene: &Scene,
        seat: Seat,
        causes: impl Iterator<Item = Cause>,
        Scratch { roles, suspects, .. }: &mut Scratch,
    ) -> Vec<(Slot, u16, Option<Node>)> {
        let Scene { graph, heavy, pool, .. } = scene;
        let node = heavy.node(seat);
        if self.counters.is_empty() {
            let wanted = COUNTERS_PER_LINK * graph.degree(node) as usize;
            self.counters = vec![0; wanted.min(heavy.len()).next_power_of_two()];
        }
        roles.resize(heavy.len(), STRANGER);
        let known = || {
            let linked = heavy.next_to(node).iter().chain([&seat]).map(|&x| (x, NO_CANDIDATE));
            linked.chain(pool.partners(seat).iter().map(|&(x, slot)| (x, POOLED + slot)))
        };
        known().for_each(|(x, role)| roles[x as usize] = role);

        let (counters, budget) = (&mut self.counters[..], (BAR - scene.floor) / 2);
        let mask = counters.len() - 1;
        let mut raised = Vec::new();
        suspects.clear();
        for cause in causes {
            if let Cause::Freed(other) = cause {
                suspects.push(other);
            }
            let Some((centre, step)) = cause.lift() else { continue };
            let gained = matches!(cause, Cause::Linked { .. }).then_some(centre);
            for &x in heavy.next_to(centre) {
                let (role, counter) = (roles[x as usize], &mut counters[x as usize & mask]);
                let sum = u32::from(*counter) + u32::from(step) * u32::from(role == STRANGER);
                if role >= POOLED {
                    raised.push((role - POOLED, step, gained));
                } else if sum <= u32::from(budget) {
                    *counter = sum as u16;
                } else {
                    suspects.push(x);
                }
            }
        }
        known().for_each(|(x, _)| roles[x as usize] = STRANGER);
        raised
    }

    /// Measures the suspects one by one, unless the allowance runs out.
    fn measure_suspects(
        &mut self,
        scene: &Scene,
        seat: Seat,
        Scratch { suspects, marks, shared, .. }: &mut Scratch,
    ) -> Option<Vec<(Seat, u16)>> {
        let node = scene.heavy.node(seat);
        let mut commons = Commons::of(node, scene.graph, marks);
        let mut measured = Vec::new();
        suspects.sort_unstable();
        suspects.dedup();
        for &x in suspects
            .iter()
            .filter(|&&x| !scene.graph.is_excluded(Pair::new(node, scene.heavy.node(x))))
        {
            let steps = commons.with(scene.heavy.node(x), shared);
            self.allowance = self.allowance.checked_sub(steps)?;
            let level = scene.weights.sum(shared.iter().copied());
            if level.reaches(scene.floor) {
                measured.push((x, level.peak()));
            }
        }
        Some(measured)
    }

    /// Measures the row of `seat`, and starts the watch over.
    ///
    /// Seats from `limit` on are left out.
    pub fn scan(
        &mut self,
        scene: &Scene,
        seat: Seat,
        limit: Seat,
        scratch: &mut Scratch,
    ) -> Report {
        let Scratch { levels, marks, shared, .. } = scratch;
        let Scene { graph, weights, heavy, floor, .. } = *scene;
        let node = heavy.node(seat);
        let is_hidden = graph.is_hidden(node);
        let centre = |z| Centre { node: z, list: heavy.next_to(z), weight: weights.of(z) };
        let mut centres = Vec::with_capacity(graph.degree(node) as usize);
        // A list that holds only this node leads nowhere.
        centres.extend(
            graph.neighbours(node).map(centre).filter(|it| it.list.len() > 1 && !is_hidden),
        );
        let credit = |hubs: &[Centre<Level>]| hubs.iter().map(|hub| hub.weight).sum::<Level>();
        let share = |weight: Level| f64::from(weight.peak()) / f64::from(floor);
        let (passed, walked) =
            hubs::split(&mut centres, FREE_SHARE, share, |hubs| !credit(hubs).reaches(floor));

        levels.make_room(heavy.len());
        for &Centre { list, weight, .. } in walked {
            let add = |level: &mut Level| std::mem::replace(level, *level + weight).is_zero();
            match limit {
                Seat::MAX => levels.add(list.iter().copied(), add),
                _ if heavy.is_sorted => {
                    levels.add(list.iter().copied().take_while(|&x| x < limit), add)
                }
                _ => levels.add(list.iter().copied().filter(|&x| x < limit), add),
            }
        }
        // This spares looking up the links, which most of the highest pairs have.
        heavy
            .next_to(node)
            .iter()
            .chain([&seat])
            .for_each(|&x| *levels.get_mut(x) = Level::default());
        let credit = credit(passed);
        let is_loose = credit.reaches(1 + (FREE_SHARE * f64::from(floor)) as u16);
        let mut commons = Commons::of(node, graph, marks);
        let mut measured = Vec::new();
        levels.drain(|x, walked| {
            let mut level = walked + credit;
            if level.reaches(floor) && !graph.is_excluded(Pair::new(node, heavy.node(x))) {
                if is_loose {
                    commons.with(heavy.node(x), shared);
                    level = weights.sum(shared.iter().copied());
                }
                if level.reaches(floor) {
                    measured.push((x, level.peak()));
                }
            }
        });
        let steps = walked.iter().map(|centre| centre.list.len() + STEPS_PER_LIST);
        *self = Watch { counters: Vec::new(), allowance: steps.sum::<usize>() + passed.len() };
        Report { raised: None, measured, is_scan: true }
    }
}
