//! What a user's list must satisfy on the twin's graph.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use linkcast::record::UserList;
use linkcast::{Id, Measure, Settings};

use crate::twin::{Graph, Pair, User, close};

pub fn user(id: &Id) -> User {
    id.parse().unwrap()
}

/// Holds for a list however stale.
pub fn assert_names_nobody_wrong(list: &UserList, graph: &Graph) {
    let owner = user(&list.user);
    assert!(graph.neighbours.contains_key(&owner), "{list:?}");
    for (other, via) in list.suggestions.iter().map(|it| (user(&it.id), &it.via)) {
        assert!(
            graph.may_suggest(owner, other) && graph.neighbours.contains_key(&other),
            "{list:?}"
        );
        let mutual = graph.mutual(owner, other);
        assert!(
            via.iter().map(user).all(|z| mutual.contains(&z) && graph.may_name(owner, z)),
            "{list:?}"
        );
    }
}

/// Holds for a list that is current.
pub fn assert_gives_its_reasons(list: &UserList, graph: &Graph, settings: &Settings) {
    assert_names_nobody_wrong(list, graph);
    assert!(list.suggestions.iter().map(|it| &it.id).all_unique());
    assert!(list.suggestions.is_sorted_by(|a, b| a.score >= b.score && b.score > 0.0));
    for it in &list.suggestions {
        let mutual = graph.mutual(user(&list.user), user(&it.id));
        let nameable = mutual.iter().filter(|&&z| graph.may_name(user(&list.user), z)).count();
        assert_eq!(
            (it.mutual as usize, it.via.iter().unique().count()),
            (mutual.len(), nameable.min(settings.via))
        );
        assert!(it.mutual > 0 || settings.strangers, "{list:?}");
    }
}

pub fn assert_is_exact(
    list: &UserList,
    (graph, scores): (&Graph, &BTreeMap<Pair, [f64; 5]>),
    (measure, length): (Measure, usize),
    exclude: &BTreeSet<User>,
) {
    let owner = user(&list.user);
    let score = |other: User| {
        scores.get(&(owner.min(other), owner.max(other))).map_or(0.0, |it| it[measure as usize])
    };
    let others = graph
        .neighbours
        .keys()
        .filter(|&&it| graph.may_suggest(owner, it) && !exclude.contains(&it));
    let best =
        others.map(|&it| score(it)).filter(|&it| it > 0.0).k_largest_by(length, f64::total_cmp);
    assert_eq!(list.suggestions.len(), best.len(), "{list:?}");
    for (it, wanted) in list.suggestions.iter().zip(best) {
        assert!(
            close(it.score, wanted) && close(it.score, score(user(&it.id))),
            "{wanted} {list:?}"
        );
        assert!(!exclude.contains(&user(&it.id)));
    }
}
