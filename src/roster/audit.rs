//! Finds the published lists that name someone whom they must not.
//!
//! A cycle's changes point to a few suspects, and only those are checked in full.

use itertools::Itertools;
use rayon::prelude::*;

use super::ledger::{Entry, Ledger, State};
use crate::engine::Engine;
use crate::graph::{Changes, Graph, Node, Topology};
use crate::suggest::Suggested;

/// Those of `suspects` whose lists are wrong, each with what may stay of theirs.
pub fn wrong(engine: &Engine, ledger: &Ledger, suspects: Vec<Node>) -> Vec<(Node, Vec<Suggested>)> {
    let graph = engine.graph();
    let amend = |user: Node| {
        ledger.entries(user).for_each(|entry| graph.foresee(entry.other));
        ledger.entries(user).for_each(|entry| graph.foresee_neighbours(entry.other));
        let stands = |&Entry { other, via, .. }: &Entry| {
            let is_mutual = |z| [user, other].iter().all(|&it| graph.has_neighbour(it, z));
            graph.may_suggest(user, other)
                && via.iter().copied().all(is_mutual)
                && !via.iter().chain([&other]).any(|&it| engine.leaves_out(it))
        };
        let may_name = |friend| graph.may_name(user, friend);
        let is_right =
            ledger.entries(user).all(|it| stands(&it) && it.via.iter().copied().all(may_name));
        let rest = ledger.entries(user).filter(stands).map(|entry| entry.with_via(may_name));
        (!is_right || ledger.state(user) == State::Wrong).then(|| (user, rest.collect()))
    };
    suspects.into_par_iter().filter_map(amend).collect()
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
    let mut withdrawn = [&changes.reconsidered_users[..], &changes.flagged].concat();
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
