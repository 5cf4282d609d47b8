//! What the bounds would say if the graph had a few more links. Nothing is changed.
//!
//! The boost graph differs from the real one by less than a cycle's links, so this finds its list
//! for about the cost of a cycle, where a search would read the whole graph.

use super::Tracker;
use super::level::BAR;
use crate::graph::{ExtraLinks, Graph, Pair, Topology};
use crate::measure::{Measure, Scorer, Tally};

impl Tracker {
    /// Pairs among which is every candidate that reaches the bar of `measure` once `extra` is added,
    /// by the `scorer` of that graph. None if the bounds cannot tell, or name too many.
    pub fn hopefuls(
        &self,
        graph: &Graph,
        extra: &ExtraLinks,
        scorer: &Scorer,
        measure: Measure,
    ) -> Option<Vec<Pair>> {
        let Tracker { weights, heavy, pool, watches, .. } = self;
        if weights.bar(measure).is_infinite() || !weights.cover(scorer) {
            return None;
        }
        let pooled = pool.contenders().iter().filter(|&&slot| pool.height(slot) >= BAR);
        let mut hopefuls: Vec<Pair> =
            pooled.map(|&slot| heavy.pair(pool.entry(slot).seats)).collect();
        let mut gains = Tally::<f64>::default();
        gains.make_room(heavy.len());
        for (node, centres) in extra.lists() {
            // A light end may become heavy, and one with a single link gains a weight.
            let seat = heavy.seat(node).filter(|_| graph.degree(node) > 1)?;
            for &z in centres {
                let beyond = extra.at(z).iter().filter_map(|&x| heavy.seat(x));
                let step = weights.of(z).lane(measure).max(1);
                gains.spread(heavy.next_to(z).iter().copied().chain(beyond), step.into());
            }
            // The other end may gain as much, and answers for the pair if it gains more.
            for &(x, slot) in pool.partners(seat) {
                if f64::from(pool.height(slot)) + 2.0 * std::mem::take(gains.get_mut(x))
                    >= BAR.into()
                {
                    hopefuls.push(heavy.pair([seat, x]));
                }
            }
            gains.drain(|x, gain| {
                if x != seat && gain > watches[seat as usize].room_for(x, self.floor).into() {
                    hopefuls.push(heavy.pair([seat, x]));
                }
            });
            if hopefuls.len() > self.capacity {
                return None;
            }
        }
        Some(hopefuls)
    }
}
