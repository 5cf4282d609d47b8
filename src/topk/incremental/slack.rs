//! How a heavy node keeps watch over its pairs that are not pooled.
//!
//! Invariant: such a pair was under the floor when last seen, and what it has gained since is
//! within two counters, one at each end. No counter passes half the gap from floor to bar, so the
//! pair is still under the bar. Partners share counters by a hash of their seat, which can only
//! overstate a gain. Where a counter would overflow, that one pair is measured instead; once such
//! measuring has cost as much as a scan of the whole row, the row is scanned and the counters reset.

use super::bounds::{Bounds, THRESHOLD};
use super::candidates::{Candidates, Slot};
use super::heavy::{Heavy, HeavyIndex};
use super::weights::Weights;
use crate::event::Node;
use crate::graph::{Graph, Intersector, Marks, Topology};
use crate::measure::Tally;
use crate::processor::{prefetch_list, prefetched};
use crate::topk::hubs::{self, Neighbour};

const COUNTERS_PER_LINK: usize = 4;
/// The height that a counter counts in, which lets it be one byte.
const UNIT: u16 = 32;
/// The share of the floor that a scan credits for hubs that it does not walk, and leaves unverified.
const FREE_SHARE: f64 = 0.25;
/// What it costs a scan to turn to another list, in steps along one.
const STEPS_PER_LIST: usize = 16;

/// What a seat is to the watching node. A pooled partner is `CANDIDATE` plus its slot.
const UNTRACKED: u32 = 0;
const INELIGIBLE: u32 = 1;
const CANDIDATE: u32 = 2;

/// Something that may have lifted pairs at a heavy node.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trigger {
    /// It has only now become heavy, or has gone into or come out of hiding.
    NeedsScan,
    /// It linked to `neighbour`, whose weight peaks at `step`.
    Linked { neighbour: Node, step: u16 },
    /// Its neighbour `neighbour` weighs more, and `step` is this end's half of that.
    Reweighed { neighbour: Node, step: u16 },
    /// Its pair with this seat is a candidate again.
    Eligible(HeavyIndex),
}

impl Trigger {
    fn lift(&self) -> Option<(Node, u16)> {
        match *self {
            Trigger::Linked { neighbour, step } | Trigger::Reweighed { neighbour, step } => {
                Some((neighbour, step))
            }
            Trigger::NeedsScan | Trigger::Eligible(_) => None,
        }
    }
}

#[derive(Default)]
pub struct SlackCounters {
    counters: Box<[u8]>,
    /// The steps that the last scan took, less those spent on single pairs since.
    pub allowance: usize,
}

/// What a watch found, for the pool to take in.
#[derive(Default)]
pub struct Findings {
    /// Pooled pairs that rose, by how much, and the common neighbour that they gained. None if the
    /// row was scanned without looking.
    pub raised: Option<Vec<(Slot, u16, Option<Node>)>>,
    /// Pooled pairs that were measured at or above the floor, and their heights.
    pub kept: Vec<(Slot, u16)>,
    /// Those that are under it, or are linked now.
    pub dropped: Vec<Slot>,
    /// Other partners that were measured at or above the floor, and their heights.
    pub found: Vec<(HeavyIndex, u16)>,
}

#[derive(Default)]
pub struct Scratch {
    sums: Tally<Bounds>,
    roles: Vec<u32>,
    overflowed: Vec<HeavyIndex>,
    raised: Vec<(Slot, u16, Option<Node>)>,
    pub marks: Marks,
    pub shared: Vec<Node>,
}

/// What all watches read. Nothing in it changes while they run.
pub struct Context<'a> {
    pub graph: &'a Graph,
    pub weights: &'a Weights,
    pub heavy: &'a Heavy,
    pub candidates: &'a Candidates,
    pub floor: u16,
}

/// How high a counter may go.
fn budget(floor: u16) -> u16 {
    ((THRESHOLD - floor) / 2 / UNIT).min(u8::MAX.into())
}

impl SlackCounters {
    /// Accounts for a cycle's `triggers` at `index`.
    pub fn update(
        &mut self,
        context: &Context,
        index: HeavyIndex,
        triggers: impl Iterator<Item = Trigger> + Clone,
        scratch: &mut Scratch,
    ) -> Findings {
        let lifts = triggers.clone().filter_map(|trigger| trigger.lift());
        self.counters.chunks(384).take(2).for_each(prefetch_list);
        prefetch_list(context.candidates.partners(index));
        prefetch_list(context.heavy.next_to(context.heavy.node(index)));
        let lists = lifts.map(|(neighbour, _)| context.heavy.next_to(neighbour));
        let steps: usize = lists.inspect(|list| prefetch_list(list)).map(<[_]>::len).sum();
        if triggers.clone().any(|trigger| trigger == Trigger::NeedsScan) {
            self.allowance = 0;
        }
        if steps >= self.allowance {
            return self.scan(context, index, HeavyIndex::MAX, scratch);
        }
        let counted = self.count(context, index, triggers, scratch);
        match self.measure_overflowed(context, index, scratch) {
            Some(found) => Findings { found, ..counted },
            None => Findings {
                raised: counted.raised,
                ..self.scan(context, index, HeavyIndex::MAX, scratch)
            },
        }
    }

    /// What its pair with the seat `x` may still gain at this end, if that is not pooled.
    pub fn room_for(&self, x: HeavyIndex, floor: u16) -> u16 {
        let mask = self.counters.len().wrapping_sub(1);
        (budget(floor) - self.counters.get(x as usize & mask).map_or(0, |&it| it.into())) * UNIT
    }

    /// Adds each lift to the counters, and notes as suspects the partners for whom it does not fit.
    fn count(
        &mut self,
        context: &Context,
        index: HeavyIndex,
        triggers: impl Iterator<Item = Trigger>,
        Scratch { roles, overflowed, raised, .. }: &mut Scratch,
    ) -> Findings {
        let Context { graph, heavy, candidates, .. } = context;
        let node = heavy.node(index);
        if self.counters.is_empty() {
            let wanted = COUNTERS_PER_LINK * graph.degree(node) as usize;
            self.counters = vec![0; wanted.min(heavy.len()).next_power_of_two()].into();
        }
        roles.resize(heavy.len(), UNTRACKED);
        let known = || {
            let linked = heavy.next_to(node).iter().chain([&index]).map(|&x| (x, INELIGIBLE));
            linked.chain(candidates.partners(index).iter().map(|&(x, slot)| (x, CANDIDATE + slot)))
        };
        known().for_each(|(x, role)| roles[x as usize] = role);

        let (counters, budget) = (&mut self.counters[..], budget(context.floor));
        let mask = counters.len() - 1;
        let mut dropped = Vec::new();
        raised.clear();
        overflowed.clear();
        for trigger in triggers {
            if let Trigger::Eligible(other) = trigger {
                overflowed.push(other);
            }
            let Some((neighbour, step)) = trigger.lift() else { continue };
            let units = step.div_ceil(UNIT);
            let gained = matches!(trigger, Trigger::Linked { .. }).then_some(neighbour);
            let linked = gained.and_then(|neighbour| heavy.index(neighbour));
            dropped.extend(linked.and_then(|x| roles[x as usize].checked_sub(CANDIDATE)));
            for &x in heavy.next_to(neighbour) {
                let (role, counter) = (roles[x as usize], &mut counters[x as usize & mask]);
                let sum = u16::from(*counter) + units * u16::from(role == UNTRACKED);
                if role >= CANDIDATE {
                    raised.push((role - CANDIDATE, step, gained));
                } else if sum <= budget {
                    *counter = sum as u8;
                } else {
                    overflowed.push(x);
                }
            }
        }
        known().for_each(|(x, _)| roles[x as usize] = UNTRACKED);
        Findings { raised: Some(raised.clone()), dropped, ..Findings::default() }
    }

    /// Measures the suspects one by one, unless the allowance runs out.
    fn measure_overflowed(
        &mut self,
        context: &Context,
        index: HeavyIndex,
        Scratch { overflowed, marks, shared, .. }: &mut Scratch,
    ) -> Option<Vec<(HeavyIndex, u16)>> {
        let node = context.heavy.node(index);
        let mut commons = Intersector::of(node, context.graph, marks);
        let mut measured = Vec::new();
        overflowed.sort_unstable();
        overflowed.dedup();
        for &x in
            prefetched(overflowed, |&x| context.graph.prefetch_neighbours(context.heavy.node(x)))
                .filter(|&&x| !context.graph.policy().is_excluded(context.heavy.pair([index, x])))
        {
            let steps = commons.with(context.heavy.node(x), shared);
            self.allowance = self.allowance.checked_sub(steps)?;
            let bounds = context.weights.sum(shared.iter().copied());
            if bounds.reaches(context.floor) {
                measured.push((x, bounds.max()));
            }
        }
        Some(measured)
    }

    /// Measures the row of `index`, and starts the watch over.
    ///
    /// Seats from `limit` on are left out.
    pub fn scan(
        &mut self,
        context: &Context,
        index: HeavyIndex,
        limit: HeavyIndex,
        scratch: &mut Scratch,
    ) -> Findings {
        let Scratch { sums, marks, shared, .. } = scratch;
        let Context { graph, weights, heavy, candidates, floor } = *context;
        let node = heavy.node(index);
        let is_hidden = graph.policy().is_hidden(node);
        let neighbour = |z| Neighbour { node: z, list: heavy.next_to(z), weight: weights.of(z) };
        graph.neighbours(node).for_each(|z| heavy.prefetch(z));
        let mut neighbours = Vec::with_capacity(graph.degree(node) as usize);
        // A list that holds only this node leads nowhere, and a hub weighs nothing to MIDT.
        let counts =
            |it: &Neighbour<Bounds>| it.list.len() > 1 && !it.weight.is_zero() && !is_hidden;
        neighbours.extend(graph.neighbours(node).map(neighbour).filter(counts));
        let credit = |hubs: &[Neighbour<Bounds>]| hubs.iter().map(|hub| hub.weight).sum::<Bounds>();
        let share = |weight: Bounds| f64::from(weight.max()) / f64::from(floor);
        let (passed, walked) =
            hubs::split(&mut neighbours, FREE_SHARE, share, |hubs| !credit(hubs).reaches(floor));

        sums.make_room(heavy.len());
        for &Neighbour { list, weight, .. } in
            prefetched(walked, |neighbour| prefetch_list(neighbour.list))
        {
            let add = |bounds: &mut Bounds| std::mem::replace(bounds, *bounds + weight).is_zero();
            match limit {
                HeavyIndex::MAX => sums.add(list.iter().copied(), add),
                _ if heavy.is_sorted => {
                    sums.add(list.iter().copied().take_while(|&x| x < limit), add)
                }
                _ => sums.add(list.iter().copied().filter(|&x| x < limit), add),
            }
        }
        // This spares looking up the links, which most of the highest pairs have.
        heavy
            .next_to(node)
            .iter()
            .chain([&index])
            .for_each(|&x| *sums.get_mut(x) = Bounds::default());
        let credit = credit(passed);
        let is_loose = credit.reaches(1 + (FREE_SHARE * f64::from(floor)) as u16);
        let mut commons = Intersector::of(node, graph, marks);
        let mut bound = |x: HeavyIndex, walked: Bounds| {
            let mut bounds = walked + credit;
            if !bounds.reaches(floor) || graph.policy().is_excluded(heavy.pair([index, x])) {
                return None;
            }
            if is_loose {
                commons.with(heavy.node(x), shared);
                bounds = weights.sum(shared.iter().copied());
            }
            bounds.reaches(floor).then(|| bounds.max())
        };
        let mut report = Findings::default();
        report.kept.reserve(candidates.partners(index).len());
        for &(x, slot) in candidates.partners(index) {
            match bound(x, std::mem::take(sums.get_mut(x))) {
                Some(bound) => report.kept.push((slot, bound)),
                None => report.dropped.push(slot),
            }
        }
        // Credit alone is under the floor, so those that were just cleared are not found again.
        sums.drain(|x, walked| {
            if (walked + credit).reaches(floor) {
                report.found.extend(bound(x, walked).map(|bound| (x, bound)));
            }
        });
        let steps = walked.iter().map(|neighbour| neighbour.list.len() + STEPS_PER_LIST);
        *self = SlackCounters {
            counters: Box::default(),
            allowance: steps.sum::<usize>() + passed.len(),
        };
        report
    }
}
