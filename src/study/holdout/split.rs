//! Parts a graph's links into those to train on and those to predict.

use hashbrown::HashMap;
use itertools::Itertools;

use crate::event::{Pair, Time};
use crate::graph::{FrozenGraph, Topology, Weighted};
use crate::record::Split;
use crate::study::{Dataset, Error};

pub struct Parts {
    pub train: FrozenGraph,
    pub held_out: Vec<Pair>,
    /// Later links that are not held out, since an end of theirs had no link yet.
    pub dropped: usize,
    /// The pairs among which a random guess would choose, the training links included.
    pub possible_links: u64,
    /// The last time that is trained on.
    pub until: Time,
}

impl Dataset {
    pub(super) fn split(&self, split: Split, share: f64, seed: u64) -> Result<Parts, Error> {
        let size = (share * self.graph.link_count() as f64).round() as usize;
        let parts = match split {
            Split::Random => self.split_at_random(size, seed),
            Split::Time if self.has_times() => self.split_by_time(size),
            Split::Time => return Err(Error::NoTimes),
        };
        let (kept, held_out) = (parts.train.link_count() as usize, parts.held_out.len());
        (kept > 0 && held_out > 0).then_some(parts).ok_or(Error::EmptySplit {
            train: share,
            kept,
            held_out,
        })
    }

    fn split_at_random(&self, size: usize, seed: u64) -> Parts {
        let (mut rng, mut left) = (fastrand::Rng::with_seed(seed), self.graph.link_count());
        let mut wanted = size as u64;
        // Knuth's selection sampling keeps the links sorted.
        let (kept, held_out): (Vec<Weighted>, Vec<Weighted>) = self.graph.links().partition(|_| {
            let is_kept = rng.u64(..left) < wanted;
            (left, wanted) = (left - 1, wanted - u64::from(is_kept));
            is_kept
        });
        Parts {
            train: self.graph.with_links(self.kind(), &kept),
            held_out: held_out.into_iter().map(|link| link.0).collect(),
            dropped: 0,
            possible_links: self.graph.possible_links(),
            until: Time::MAX,
        }
    }

    fn split_by_time(&self, size: usize) -> Parts {
        let adds = self.adds().map(|add| (self.kind().pair(add.ends), add.time));
        let mut born = HashMap::new();
        adds.clone().for_each(|(pair, time)| {
            _ = born.entry(pair).and_modify(|it: &mut Time| *it = time.min(*it)).or_insert(time)
        });
        let until =
            born.values().copied().sorted_unstable().nth(size.wrapping_sub(1)).unwrap_or(Time::MIN);
        let early = adds.filter(|add| add.1 <= until).map(|add| add.0).sorted_unstable();
        let kept =
            early.dedup_with_count().map(|(events, pair)| (pair, events as u32)).collect_vec();
        let train = self.graph.with_links(self.kind(), &kept);
        let later = self.graph.links().map(|link| link.0).filter(|pair| born[pair] > until);
        let (held_out, dropped): (Vec<Pair>, Vec<Pair>) =
            later.partition(|pair| pair.ends().iter().all(|&end| train.degree(end) > 0));
        Parts {
            held_out,
            dropped: dropped.len(),
            possible_links: train.possible_links(),
            until,
            train,
        }
    }
}
