//! The two-phase list: add one measure's best pairs to the graph, then rank by another.

use std::fmt;
use std::str::FromStr;

use super::Ranker;
use super::list::{Scored, cut};
use super::search::{best_among, search};
use crate::graph::{Changes, ExtraLinks, Graph, Pair, Topology};
use crate::measure::{Measure, Scorer, UnknownMeasure};

/// The measures of a two-phase list, written `S1+S2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Phases {
    /// Picks the links that the boost graph gains.
    pub first: Measure,
    /// Ranks pairs on the boost graph.
    pub second: Measure,
}

impl fmt::Display for Phases {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}+{}", self.first, self.second)
    }
}

impl FromStr for Phases {
    type Err = UnknownMeasure;

    /// One measure alone serves both phases.
    fn from_str(text: &str) -> Result<Phases, UnknownMeasure> {
        let (first, second) = text.split_once('+').unwrap_or((text, text));
        Ok(Phases { first: first.parse()?, second: second.parse()? })
    }
}

/// A boost graph and its list. Both stand until the next rebuild.
pub struct Boost {
    pub phases: Phases,
    /// The links that phase one added, with its scores, less those that are no candidates any more.
    pub added: Vec<Scored>,
    /// None before the first rebuild.
    pub list: Option<Vec<Scored>>,
    pub links: ExtraLinks,
}

impl Boost {
    pub fn new(phases: Phases) -> Boost {
        Boost { phases, added: Vec::new(), list: None, links: ExtraLinks::default() }
    }

    /// Adds the best `links` pairs by phase one, as the `ranker` has them for the graph as it is.
    pub fn rebuild(&mut self, graph: &Graph, ranker: &Ranker, links: usize, length: usize) {
        let Phases { first, second } = self.phases;
        self.added = ranker.best(first, links).to_vec();
        self.links = ExtraLinks::new(self.added.iter().map(|link| link.pair), graph.node_bound());
        let boosted = self.links.over(graph);
        let scorer = Scorer::new(boosted.totals(), ranker.parameters);
        if let Some((hopefuls, bar)) = ranker.hopefuls(graph, &self.links, &scorer, second) {
            let list = best_among(&boosted, &scorer, second, length, hopefuls);
            if cut(self.list.insert(list), length) >= bar {
                return;
            }
        }
        self.list = Some(search(&boosted, &scorer, second, length, self.pairs()));
    }

    /// Drops the listed pairs that have been linked, excluded or erased. Tells whether a
    /// user's wish took any of `added`.
    pub fn prune(&mut self, graph: &Graph, changes: &Changes) -> bool {
        let Some(list) = self.list.as_mut().filter(|_| !changes.is_empty()) else { return false };
        let is_open = |pair| graph.is_candidate(pair) && !graph.has_inactive_end(pair);
        list.retain(|scored| is_open(scored.pair));
        let gone: Vec<Pair> =
            self.links.pairs().filter(|&link| graph.has_inactive_end(link)).collect();
        gone.into_iter().for_each(|link| self.links.yield_to(link));
        let dropped = self.added.extract_if(.., |link| !is_open(link.pair));
        dropped
            .filter(|link| graph.is_forbidden(link.pair) || graph.has_inactive_end(link.pair))
            .count()
            > 0
    }

    pub fn pairs(&self) -> impl Iterator<Item = Pair> {
        let listed = self.added.iter().chain(self.list.iter().flatten());
        listed.map(|scored| scored.pair).chain(self.links.pairs())
    }
}
