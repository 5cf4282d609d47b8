//! Test, then train: a new link is predicted once, for both the evaluator and the trainer.

use siphasher::sip::SipHasher13;

use super::Engine;
use crate::event::{Fact, Node, Pair};
use crate::graph::Topology;
use crate::sampler::Sampler;

impl Engine {
    /// To be called for each `add` before the graph has it.
    #[inline]
    pub(super) fn evaluate_and_train(&mut self, Fact { ends, time, .. }: Fact) {
        self.samplers().for_each(Sampler::credit_event);
        let pair = Pair::new(ends[0], ends[1]);
        if self.samplers().all(|sampler| sampler.is_off())
            || !self.graph.is_new_link(pair, time)
            || !self.pending_links.insert(pair)
        {
            return;
        }
        let Engine { graph, boost, learned, evaluator, trainer, scored, .. } = self;
        let is_cold = ends.iter().any(|&end| graph.degree(end) == 0);
        let evaluates = evaluator.selects(is_cold);
        let trains = !is_cold && trainer.selects(evaluates);
        let mut predict = || learned.rank(graph, ends[0], |_| true, scored);
        if evaluates {
            let (ranks, ()) = rayon::join(|| evaluator.rank(graph, boost.as_ref(), ends), predict);
            evaluator.record(ranks, scored, ends[1]);
        } else if trains {
            predict();
        }
        if trains {
            trainer.train(learned, scored, ends);
        }
    }

    /// While a long backlog remains, automatic sampling saves its effort for the newest links,
    /// which are the ones that the rolling figures will cover.
    pub(crate) fn set_far_behind(&mut self, is_far_behind: bool) {
        self.samplers().for_each(|sampler| sampler.is_saving = is_far_behind);
    }

    pub(super) fn samplers(&mut self) -> impl Iterator<Item = &mut Sampler> {
        [&mut self.evaluator.sampler].into_iter().chain(&mut self.trainer.sampler)
    }

    /// In a symmetric log the actor is drawn at random, in the same way after a restart.
    #[inline]
    pub(super) fn actor_first(&self, [src, dst]: [Node; 2]) -> [Node; 2] {
        let hasher = SipHasher13::new_with_keys(self.settings.seed, 0);
        let lower_id_acts = || hasher.hash(&self.counts.events.to_le_bytes()) & 1 == 1;
        let swaps =
            self.settings.symmetric && lower_id_acts() != (self.graph.id(src) < self.graph.id(dst));
        if swaps { [dst, src] } else { [src, dst] }
    }
}
