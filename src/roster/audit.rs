//! Finds the published lists that name someone whom they must not.
//!
//! A cycle's changes point to a few suspects, and only those are checked in full.

use itertools::Itertools;
use rayon::prelude::*;

use super::ledger::{Entry, Ledger};
use crate::graph::{Changes, Graph, Node, Pair, Topology};

/// Those of `suspects` whose lists are wrong.
pub fn wrong(graph: &Graph, ledger: &Ledger, suspects: Vec<Node>) -> Vec<Node> {
    let is_wrong = |user: Node, Entry { other, via, .. }: Entry| {
        let is_mutual =
            |z| [user, other].iter().all(|&it| it != z && graph.is_linked(Pair::new(it, z)));
        !graph.may_suggest(user, other)
            || !via.iter().all(|&z| is_mutual(z) && graph.may_name(user, z))
    };
    let is_guilty = |&user: &Node| {
        ledger.is_marked_wrong(user) || ledger.entries(user).any(|entry| is_wrong(user, entry))
    };
    suspects.into_par_iter().filter(is_guilty).collect()
}

/// Everyone whose list `changes` may have made wrong, each once.
pub fn suspects(graph: &Graph, ledger: &Ledger, changes: &Changes) -> Vec<Node> {
    let mut suspects = Vec::new();
    let changed = changes.linked.iter().chain(&changes.reconsidered);
    for (user, other) in changed.flat_map(|pair| pair.both_ways()) {
        if ledger.entries(user).any(|entry| entry.other == other || entry.via.contains(&other)) {
            suspects.push(user);
        }
    }
    // A link that is gone may have made one end a mutual friend on a third user's list.
    let mut withdrawn = changes.reconsidered_users.clone();
    for (friend, other) in changes.reconsidered.iter().flat_map(|pair| pair.both_ways()) {
        let cites = |&user: &Node| {
            ledger.entries(user).any(|entry| entry.other == other && entry.via.contains(&friend))
        };
        if graph.degree(other) == 0 {
            withdrawn.push(other);
        } else if ledger.audience(other).len() < graph.degree(friend) as usize {
            suspects.extend(ledger.audience(other).iter().copied().filter(cites));
        } else {
            suspects.extend(graph.neighbours(friend).filter(cites));
        }
    }
    for user in withdrawn.into_iter().sorted_unstable().dedup() {
        suspects.extend(ledger.audience(user).iter().copied().chain(graph.neighbours(user)));
    }
    suspects.into_iter().sorted_unstable().dedup().collect()
}
