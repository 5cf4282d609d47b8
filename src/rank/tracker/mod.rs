//! Exact top lists, kept current by looking only at what a change touches.
//!
//! A million links can make hundreds of millions of pairs, too many to store. But a new link (u, z)
//! *raises* only the pairs (u, x) with x next to z, and their mirror images; whatever else it
//! changes, it lowers. So the tracker keeps upper bounds. Each list has a *bar* just under its last
//! score, and a pair gets more attention the closer its bound comes to one:
//!
//! | A pair | is bounded by | in |
//! |---|---|---|
//! | with a light end | that end's mass | [`heavy`] |
//! | of heavy nodes, under the floor | the floor plus a shared counter at each end | [`watch`] |
//! | above the floor | a height of its own | [`pool`] |
//! | at a bar | nothing: it is scored exactly | [`contest`] |
//!
//! Where the bounds no longer hold the tracker says so, and never guesses.

mod contest;
mod heavy;
mod level;
mod pool;
mod suppose;
mod watch;
mod weights;

use std::cell::RefCell;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use thread_local::ThreadLocal;

use crate::graph::{Changes, Graph, Node, Topology};
use crate::measure::{PerMeasure, Scorer};
use heavy::{Heavy, Seat};
use level::{BAR, Level};
use pool::Pool;
use watch::{Cause, Report, Scene, Scratch, Watch};
use weights::Weights;

/// The heights from which pairs may be pooled. A higher floor pools fewer, but rescans more.
pub const FLOORS: [u16; 3] = [BAR / 2, BAR / 5 * 4, BAR];

/// The pool may hold so many pairs a place in the lists, and one more for every so many links.
const POOLED_PER_PLACE: usize = 64;
const LINKS_PER_POOLED: usize = 8;

/// Why the tracker cannot vouch for its lists. It is of no further use after any of these.
pub enum Lost {
    /// T or α_g left the band that the weights allow for.
    Drifted,
    /// Too many pairs lie near the bars.
    Crowded,
}

pub struct Tracker {
    lengths: PerMeasure<usize>,
    floor: u16,
    weights: Weights,
    heavy: Heavy,
    watches: Vec<Watch>,
    /// While it is being built, the first seat without a watch.
    unwatched: Option<Seat>,
    pool: Pool,
    capacity: usize,
    /// Bounds only ever loosen, so after this many more changes it pays to start over.
    lifetime: u64,
    scratch: ThreadLocal<RefCell<Scratch>>,
}

impl Tracker {
    /// `bars` are at most the lists' cuts, and infinite for a measure without a list.
    ///
    /// It knows no lists until it is [complete](Tracker::complete).
    pub fn new(
        graph: &Graph,
        scorer: &Scorer,
        lengths: PerMeasure<usize>,
        bars: PerMeasure<f64>,
        floor: u16,
    ) -> Tracker {
        let weights = Weights::new(graph, scorer, bars);
        let (places, links) = (lengths.0.iter().sum::<usize>(), graph.totals().links());
        Tracker {
            lengths,
            floor,
            heavy: Heavy::new(graph, &weights),
            weights,
            watches: Vec::new(),
            unwatched: Some(0),
            pool: Pool::default(),
            capacity: places * POOLED_PER_PLACE + links as usize / LINKS_PER_POOLED,
            lifetime: links,
            scratch: ThreadLocal::new(),
        }
    }

    /// Starts the watches of further seats, for about so many `steps`. Tells whether all have one.
    pub fn extend(&mut self, graph: &Graph, mut steps: usize) -> Result<bool, Lost> {
        while let Some(from) = self.unwatched.filter(|_| steps > 0) {
            // The first seats are the oldest users, and as a rule the dearest.
            steps = steps.saturating_sub(self.watch(graph, 1 + from / 32)?);
        }
        Ok(self.unwatched.is_none())
    }

    /// Starts all the watches that are missing.
    pub fn complete(&mut self, graph: &Graph) -> Result<(), Lost> {
        self.watch(graph, self.heavy.len() as Seat).map(drop)
    }

    /// Starts up to `count` more watches, and returns the steps that it took.
    fn watch(&mut self, graph: &Graph, count: Seat) -> Result<usize, Lost> {
        let all = self.heavy.len() as Seat;
        let from = self.unwatched.unwrap_or(all);
        let to = all.min(from + count);
        let seats = (from..to).map(|seat| (seat, ())).collect();
        self.visit(graph, seats, |watch, scene, seat, (), scratch| {
            watch.scan(scene, seat, seat, scratch)
        })?;
        self.unwatched = (to < all).then_some(to);
        Ok(self.watches[from as usize..to as usize].iter().map(|watch| 1 + watch.allowance).sum())
    }

    /// Follows a cycle's changes.
    pub fn follow(
        &mut self,
        graph: &Graph,
        scorer: &Scorer,
        changes: &Changes,
    ) -> Result<(), Lost> {
        if !self.weights.cover(scorer) {
            return Err(Lost::Drifted);
        }
        self.lifetime = self.lifetime.saturating_sub(changes.len() as u64);
        let mut causes = self.absorb(graph, changes);
        // A seat's first scan will see all that has happened until then.
        causes.retain(|cause| self.unwatched.is_none_or(|first| cause.0 < first));
        causes.sort_unstable();
        let by_seat = causes.chunk_by(|a, b| a.0 == b.0).map(|causes| (causes[0].0, causes));
        self.visit(graph, by_seat.collect(), |watch, scene, seat, causes, scratch| {
            watch.attend(scene, seat, causes.iter().map(|&(_, cause)| cause), scratch)
        })
    }

    pub fn bars(&self) -> PerMeasure<f64> {
        PerMeasure::from_fn(|measure| self.weights.bar(measure))
    }

    pub fn raise_bars(&mut self, bars: PerMeasure<f64>) {
        self.weights.raise_bars(bars);
    }

    /// Whether to start on a successor: its bounds have loosened, or will soon fail.
    pub fn is_worn(&self, scorer: &Scorer) -> bool {
        self.lifetime == 0 || !self.weights.cover(&scorer.widened(1.01, 0.999))
    }

    /// Whether a lower floor might fit.
    pub fn is_roomy(&self) -> bool {
        self.pool.len() < self.capacity / 8
    }

    /// Brings weights, heavy nodes and the pool's membership up to date with the graph, and lists
    /// what each watch must attend to.
    fn absorb(&mut self, graph: &Graph, changes: &Changes) -> Vec<(Seat, Cause)> {
        let Tracker { weights, heavy, pool, .. } = self;
        weights.make_room(graph.node_bound());
        heavy.make_room(graph.node_bound());
        changes.linked.iter().flat_map(|link| link.ends()).for_each(|end| heavy.foresee(end));
        changes.unlinked.iter().for_each(|&link| heavy.unlink(link));
        changes.linked.iter().for_each(|&link| heavy.link(link));

        let mut causes = Vec::new();
        let mut lift = |node: Node, weight: Level, cause: Option<Cause>| match heavy.seat(node) {
            Some(seat) => causes.extend(cause.map(|cause| (seat, cause))),
            None => heavy.load(node, weight),
        };
        for centre in changes.linked.iter().chain(&changes.unlinked).flat_map(|link| link.ends()) {
            if let Some(rise) = weights.follow(centre, graph.degree(centre)) {
                let cause = Cause::Reweighed { centre, step: rise.by.peak().div_ceil(2) };
                let cause = rise.had_pairs.then_some(cause);
                graph.neighbours(centre).for_each(|node| lift(node, rise.by, cause));
            }
        }
        for (node, centre) in changes.linked.iter().flat_map(|link| link.both_ways()) {
            let weight = weights.of(centre);
            lift(node, weight, Some(Cause::Linked { centre, step: weight.peak() }));
        }

        if !changes.unlinked.is_empty() {
            pool.forget(heavy, &changes.unlinked);
        }
        for &pair in &changes.reconsidered {
            let Some(seats @ [a, b]) = heavy.seats(pair) else { continue };
            match (pool.find(seats), graph.is_candidate(pair)) {
                (Some(slot), false) => pool.remove(slot),
                (None, true) => causes.push((a, Cause::Freed(b))),
                _ => {}
            }
        }

        let seated = heavy.len() as Seat;
        heavy.promote(graph, weights);
        let toggled = changes.reconsidered_users.iter().filter_map(|&node| heavy.seat(node));
        let unwatched = (seated..heavy.len() as Seat).chain(toggled);
        causes.extend(unwatched.map(|seat| (seat, Cause::Unwatched)));
        causes
    }

    /// Runs the watches at some seats in parallel, then pools what they report, in order.
    fn visit<Task: Send>(
        &mut self,
        graph: &Graph,
        tasks: Vec<(Seat, Task)>,
        run: impl Fn(&mut Watch, &Scene, Seat, Task, &mut Scratch) -> Report + Sync,
    ) -> Result<(), Lost> {
        let Tracker { weights, heavy, watches, pool, scratch, capacity, floor, .. } = self;
        watches.resize_with(heavy.len(), Watch::default);
        pool.make_room(heavy.len());
        let lend = |(seat, task)| (seat, task, std::mem::take(&mut watches[seat as usize]));
        let tasks: Vec<_> = tasks.into_iter().map(lend).collect();

        let scene = Scene { graph, weights, heavy, pool, floor: *floor };
        // Whether the sum passes the limit does not depend on the order of its terms.
        let (measured, limit) = (AtomicUsize::new(0), *capacity * 2);
        let visits = tasks.into_par_iter().map(|(seat, task, mut watch)| {
            let scratch = &mut scratch.get_or_default().borrow_mut();
            let report = run(&mut watch, &scene, seat, task, scratch);
            let count = report.found.len();
            let fits = measured.fetch_add(count, Ordering::Relaxed) + count <= limit;
            fits.then_some((seat, watch, report))
        });
        let visits: Vec<_> = visits.collect::<Option<_>>().ok_or(Lost::Crowded)?;

        let reports = || visits.iter().map(|(seat, _, report)| (*seat, report));
        // Rises go first, since a measured height already includes them.
        for (seat, report) in reports() {
            match &report.raised {
                Some(raised) => {
                    raised.iter().for_each(|&(slot, step, z)| pool.raise(slot, step, z))
                }
                None => pool.forget_all_at(seat),
            }
        }
        for &(slot, height) in reports().flat_map(|(_, report)| &report.kept) {
            pool.set_height(slot, height);
        }
        reports().flat_map(|(_, report)| &report.sunk).for_each(|&slot| pool.remove(slot));
        let found = reports().flat_map(|(seat, report)| {
            report
                .found
                .iter()
                .map(move |&(other, height)| ([seat.min(other), seat.max(other)], height))
        });
        // Both ends may have found a pair, and either's height is a bound.
        let mut found: Vec<_> = found.collect();
        found.par_sort_unstable_by_key(|&([a, b], height)| {
            (u64::from(b) << 32 | u64::from(a), height)
        });
        found.dedup_by_key(|it| it.0);
        found.into_iter().for_each(|(seats, height)| pool.insert(seats, height));
        visits.into_iter().for_each(|(seat, watch, _)| watches[seat as usize] = watch);
        if pool.len() > *capacity { Err(Lost::Crowded) } else { Ok(()) }
    }
}
