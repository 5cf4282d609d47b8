//! The mutual friends behind each suggestion, and a list as its user reads it.

use itertools::Itertools;
use smallvec::SmallVec;

use crate::event::Node;
use crate::graph::{Ids, Intersector, Marks, Topology};
use crate::record::{Ranking, Suggestion, UserList};

/// Someone on a user's list.
#[derive(Clone, Debug, PartialEq)]
pub struct Suggested {
    pub other: Node,
    pub score: f64,
    pub mutual: u32,
    pub via: SmallVec<[Node; 4]>,
}

/// Gives each of `best` its mutual friends, `via` of them by name. Also returns the steps that took.
pub fn with_reasons(
    graph: &impl Topology,
    user: Node,
    best: impl IntoIterator<Item = (Node, f64)>,
    via: usize,
    may_name: impl Fn(Node) -> bool,
    marks: &mut Marks,
) -> (Vec<Suggested>, u64) {
    let (mut intersector, mut shared, mut steps) =
        (Intersector::of(user, graph, marks), Vec::new(), 0);
    let list = best.into_iter().map(|(other, score)| {
        steps += intersector.with(other, &mut shared) as u64;
        // The lowest nodes, so that who is named changes only when the mutual friends do.
        let via =
            shared.iter().copied().filter(|&friend| may_name(friend)).k_smallest(via).collect();
        Suggested { other, score, mutual: shared.len() as u32, via }
    });
    (list.collect(), steps)
}

/// A list as its user reads it.
pub fn user_list(ids: &Ids, user: Node, measure: Ranking, list: &[Suggested]) -> UserList {
    let id = |&node: &Node| ids[node as usize].clone();
    let suggestions = list.iter().map(|Suggested { other, score, mutual, via }| Suggestion {
        id: id(other),
        score: measure.round(*score),
        mutual: *mutual,
        via: via.iter().map(id).collect(),
    });
    UserList { user: id(&user), measure, suggestions: suggestions.collect() }
}
