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
use crate::graph::{Commons, Graph, Marks, Node, Topology};
use crate::measure::Tally;
use crate::processor::{ahead, prefetch_list};
use crate::rank::hubs::{self, Centre};

const COUNTERS_PER_LINK: usize = 4;
/// The height that a counter counts in, which lets it be one byte.
const UNIT: u16 = 32;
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
    counters: Box<[u8]>,
    /// The steps that the last scan took, less those spent on single pairs since.
    pub allowance: usize,
}

/// What a watch found, for the pool to take in.
#[derive(Default)]
pub struct Report {
    /// Pooled pairs that rose, by how much, and the common neighbour that they gained. None if the
    /// row was scanned without looking.
    pub raised: Option<Vec<(Slot, u16, Option<Node>)>>,
    /// Pooled pairs that were measured at or above the floor, and their heights.
    pub kept: Vec<(Slot, u16)>,
    /// Those that are under it, or are linked now.
    pub sunk: Vec<Slot>,
    /// Other partners that were measured at or above the floor, and their heights.
    pub found: Vec<(Seat, u16)>,
}

#[derive(Default)]
pub struct Scratch {
    levels: Tally<Level>,
    roles: Vec<u32>,
    suspects: Vec<Seat>,
    raised: Vec<(Slot, u16, Option<Node>)>,
    pub marks: Marks,
    pub shared: Vec<Node>,
}

/// What all watches read. Nothing in it changes while they run.
pub struct Scene<'a> {
    pub graph: &'a Graph,
    pub weights: &'a Weights,
    pub heavy: &'a Heavy,
    pub pool: &'a Pool,
    pub floor: u16,
}

/// How high a counter may go.
fn budget(floor: u16) -> u16 {
    ((BAR - floor) / 2 / UNIT).min(u8::MAX.into())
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
        self.counters.chunks(384).take(2).for_each(prefetch_list);
        prefetch_list(scene.pool.partners(seat));
        prefetch_list(scene.heavy.next_to(scene.heavy.node(seat)));
        let lists = lifts.map(|(centre, _)| scene.heavy.next_to(centre));
        let steps: usize = lists.inspect(|list| prefetch_list(list)).map(<[_]>::len).sum();
        if causes.clone().any(|cause| cause == Cause::Unwatched) {
            self.allowance = 0;
        }
        if steps >= self.allowance {
            return self.scan(scene, seat, Seat::MAX, scratch);
        }
        let counted = self.count(scene, seat, causes, scratch);
        match self.measure_suspects(scene, seat, scratch) {
            Some(found) => Report { found, ..counted },
            None => Report { raised: counted.raised, ..self.scan(scene, seat, Seat::MAX, scratch) },
        }
    }

    /// What its pair with the seat `x` may still gain at this end, if that is not pooled.
    pub fn room_for(&self, x: Seat, floor: u16) -> u16 {
        let mask = self.counters.len().wrapping_sub(1);
        (budget(floor) - self.counters.get(x as usize & mask).map_or(0, |&it| it.into())) * UNIT
    }

    /// Adds each lift to the counters, and notes as suspects the partners for whom it does not fit.
    fn count(
        &mut self,
        scene: &Scene,
        seat: Seat,
        causes: impl Iterator<Item = Cause>,
        Scratch { roles, suspects, raised, .. }: &mut Scratch,
    ) -> Report {
        let Scene { graph, heavy, pool, .. } = scene;
        let node = heavy.node(seat);
        if self.counters.is_empty() {
            let wanted = COUNTERS_PER_LINK * graph.degree(node) as usize;
            self.counters = vec![0; wanted.min(heavy.len()).next_power_of_two()].into();
        }
        roles.resize(heavy.len(), STRANGER);
        let known = || {
            let linked = heavy.next_to(node).iter().chain([&seat]).map(|&x| (x, NO_CANDIDATE));
            linked.chain(pool.partners(seat).iter().map(|&(x, slot)| (x, POOLED + slot)))
        };
        known().for_each(|(x, role)| roles[x as usize] = role);

        let (counters, budget) = (&mut self.counters[..], budget(scene.floor));
        let mask = counters.len() - 1;
        let mut sunk = Vec::new();
        raised.clear();
        suspects.clear();
        for cause in causes {
            if let Cause::Freed(other) = cause {
                suspects.push(other);
            }
            let Some((centre, step)) = cause.lift() else { continue };
            let units = step.div_ceil(UNIT);
            let gained = matches!(cause, Cause::Linked { .. }).then_some(centre);
            let linked = gained.and_then(|centre| heavy.seat(centre));
            sunk.extend(linked.and_then(|x| roles[x as usize].checked_sub(POOLED)));
            for &x in heavy.next_to(centre) {
                let (role, counter) = (roles[x as usize], &mut counters[x as usize & mask]);
                let sum = u16::from(*counter) + units * u16::from(role == STRANGER);
                if role >= POOLED {
                    raised.push((role - POOLED, step, gained));
                } else if sum <= budget {
                    *counter = sum as u8;
                } else {
                    suspects.push(x);
                }
            }
        }
        known().for_each(|(x, _)| roles[x as usize] = STRANGER);
        Report { raised: Some(raised.clone()), sunk, ..Report::default() }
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
        for &x in ahead(suspects, |&x| scene.graph.foresee_neighbours(scene.heavy.node(x)))
            .filter(|&&x| !scene.graph.is_excluded(scene.heavy.pair([seat, x])))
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
        let Scene { graph, weights, heavy, pool, floor } = *scene;
        let node = heavy.node(seat);
        let is_hidden = graph.is_hidden(node);
        let centre = |z| Centre { node: z, list: heavy.next_to(z), weight: weights.of(z) };
        graph.neighbours(node).for_each(|z| heavy.foresee(z));
        let mut centres = Vec::with_capacity(graph.degree(node) as usize);
        // A list that holds only this node leads nowhere, and a hub weighs nothing to MIDT.
        let counts = |it: &Centre<Level>| it.list.len() > 1 && !it.weight.is_zero() && !is_hidden;
        centres.extend(graph.neighbours(node).map(centre).filter(counts));
        let credit = |hubs: &[Centre<Level>]| hubs.iter().map(|hub| hub.weight).sum::<Level>();
        let share = |weight: Level| f64::from(weight.peak()) / f64::from(floor);
        let (passed, walked) =
            hubs::split(&mut centres, FREE_SHARE, share, |hubs| !credit(hubs).reaches(floor));

        levels.make_room(heavy.len());
        for &Centre { list, weight, .. } in ahead(walked, |centre| prefetch_list(centre.list)) {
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
        let mut height = |x: Seat, walked: Level| {
            let mut level = walked + credit;
            if !level.reaches(floor) || graph.is_excluded(heavy.pair([seat, x])) {
                return None;
            }
            if is_loose {
                commons.with(heavy.node(x), shared);
                level = weights.sum(shared.iter().copied());
            }
            level.reaches(floor).then(|| level.peak())
        };
        let mut report = Report::default();
        report.kept.reserve(pool.partners(seat).len());
        for &(x, slot) in pool.partners(seat) {
            match height(x, std::mem::take(levels.get_mut(x))) {
                Some(height) => report.kept.push((slot, height)),
                None => report.sunk.push(slot),
            }
        }
        // Credit alone is under the floor, so those that were just cleared are not found again.
        levels.drain(|x, walked| {
            if (walked + credit).reaches(floor) {
                report.found.extend(height(x, walked).map(|height| (x, height)));
            }
        });
        let steps = walked.iter().map(|centre| centre.list.len() + STEPS_PER_LIST);
        *self = Watch { counters: Box::default(), allowance: steps.sum::<usize>() + passed.len() };
        report
    }
}
