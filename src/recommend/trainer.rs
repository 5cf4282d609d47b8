//! Trains the model online, on a sample of the new links.

use super::learned::{LearnedRanker, ScoredCandidates};
use crate::event::Node;
use crate::sampler::{Sampler, Sampling};

/// Decides which new links become training examples, and takes a step on each.
pub struct Trainer {
    /// None if it trains on the links that are evaluated, which have to be ranked anyway.
    pub sampler: Option<Sampler>,
}

impl Trainer {
    pub fn new(sampling: Option<Sampling>, seed: u64) -> Trainer {
        Trainer { sampler: sampling.map(|sampling| Sampler::new(sampling, seed)) }
    }

    /// Whether to train on the next new link.
    pub fn selects(&mut self, is_evaluated: bool) -> bool {
        self.sampler.as_mut().map_or(is_evaluated, Sampler::draw)
    }

    /// Trains on `user` having linked to `chosen`, where `scored` was the ranker's prediction.
    /// A link to someone who was no candidate gives no example, and neither does a spammer's.
    pub fn train(
        &mut self,
        ranker: &mut LearnedRanker,
        scored: &ScoredCandidates,
        [user, chosen]: [Node; 2],
    ) {
        self.sampler.iter_mut().for_each(|sampler| sampler.spend(scored.steps()));
        let label = scored.candidates.iter().position(|&other| other == chosen);
        if let Some(label) = label.filter(|_| !ranker.spam().is_flagged(user)) {
            ranker.model.train(&scored.example(), &scored.probabilities, label);
        }
    }
}
