//! Fills the store with what an earlier run published.

use itertools::Itertools;
use rayon::prelude::*;

use super::View;
use super::store::State;
use crate::engine::Engine;
use crate::event::{Id, Node};
use crate::graph::Topology;
use crate::measure::Measure;
use crate::recommend::{SuggestBy, Suggested};
use crate::record::Suggestion;

/// A record that an earlier run published.
#[derive(Clone, Debug, PartialEq)]
pub struct Restored {
    /// Whose it is.
    pub user: Id,
    /// The name of its measure, and its suggestions. None for a withdrawal.
    pub list: Option<(Id, Vec<Suggestion>)>,
}

impl View {
    /// Tells it, before its first cycle, what is published. A later record replaces an earlier one.
    pub fn restore(&mut self, engine: &Engine, records: &[Restored]) {
        self.make_room(engine.graph());
        let resolved: Vec<_> = records.par_iter().map(|record| to_nodes(engine, record)).collect();
        for (Restored { user, list }, resolved) in records.iter().zip(resolved) {
            match resolved {
                Some((user, list, state)) => self.store.restore(user, &list, state),
                None if list.is_some() => _ = self.unlisted.insert(user.clone()),
                None => _ = self.unlisted.remove(user),
            }
        }
    }
}

/// None for a user who should have no list.
fn to_nodes(
    engine: &Engine,
    Restored { user, list }: &Restored,
) -> Option<(Node, Vec<Suggested>, State)> {
    let (graph, settings) = (engine.graph(), engine.settings());
    let user = graph.find(user).filter(|&it| graph.degree(it) > 0 && settings.suggest > 0)?;
    let Some((measure, list)) = list else { return Some((user, Vec::new(), State::Absent)) };
    let named = list.iter().flat_map(|it| it.via.iter().chain([&it.id]));
    named.filter_map(|id| graph.guess(id)).for_each(|node| graph.ids().prefetch(node as usize));
    let lists_strangers =
        settings.strangers || settings.suggest_by == SuggestBy::Measure(Measure::Pa);
    let known = list.iter().filter_map(|Suggestion { id, score, mutual, via }| {
        let via = via.iter().filter(|_| settings.via > 0).filter_map(|friend| graph.find(friend));
        let other = graph.find(id).filter(|_| *mutual > 0 || lists_strangers)?;
        Some(Suggested { other, score: *score, mutual: *mutual, via: via.collect() })
    });
    let known = known.collect_vec();
    let is_whole = known.iter().map(|it| it.via.len()).eq(list.iter().map(|it| it.via.len()));
    Some(match measure.parse::<SuggestBy>().map(|by| by == settings.suggest_by) {
        Ok(true) => (user, known, if is_whole { State::Sent } else { State::Invalid }),
        Ok(false) if is_whole => (user, known, State::Outdated),
        _ => (user, Vec::new(), State::Invalid),
    })
}
