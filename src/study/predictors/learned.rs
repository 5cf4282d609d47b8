//! `learned`, as a score for unordered pairs: each user's probability of choosing the other,
//! weighted by how active that user has been, and so by how likely they are to make the next link.

use itertools::Itertools;
use rayon::prelude::*;

use super::{Predictor, Scores, Scratch};
use crate::engine::{Engine, MAX_SUGGESTIONS};
use crate::event::Node;
use crate::graph::{Interner, Topology};
use crate::recommend::{Request, SuggestBy};

pub struct Learned(Vec<Scores>);

impl Learned {
    /// `interner` has every user of `engine`.
    pub fn new(engine: &Engine, interner: &Interner) -> Learned {
        let graph = engine.graph();
        let users = 0..graph.node_bound() as Node;
        let renamed = users
            .clone()
            .map(|user| interner.find(graph.id(user)).expect("it is named"))
            .collect_vec();
        let order = Request { by: SuggestBy::Learned, length: MAX_SUGGESTIONS, exclude: &[] };
        let list = |user| {
            let (list, activity) =
                (engine.query_applied().list(user, order).0, engine.activity(user));
            list.into_iter()
                .map(|it| (renamed[it.other as usize], activity * it.score))
                .collect_vec()
        };
        let mut rows = vec![Vec::new(); interner.ids().len()];
        for (&user, list) in renamed.iter().zip(users.into_par_iter().map(list).collect::<Vec<_>>())
        {
            list.iter().for_each(|&(other, score)| rows[other as usize].push((user, score)));
            rows[user as usize].extend(list);
        }
        let merged = rows.into_par_iter().map(|mut row| {
            row.sort_by_key(|it| it.0);
            row.chunk_by(|a, b| a.0 == b.0)
                .map(|same| (same[0].0, same.iter().map(|it| it.1).sum()))
                .collect()
        });
        Learned(merged.collect())
    }
}

impl Predictor for Learned {
    fn row(&self, node: Node, _: &mut Scratch) -> Scores {
        self.0[node as usize].clone()
    }

    fn cost(&self) -> f64 {
        self.0.iter().map(Vec::len).sum::<usize>() as f64
    }
}
