//! A whole log, read into a graph.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::graph::StaticGraph;
use crate::engine::Settings;
use crate::event::{Event, Id, Op, Time};
use crate::graph::{Fact, Graph, Names, Node, Pair, Topology};
use crate::record::{Body, Record};

/// The graph that a log leaves at its end. Collect it from events, in any order.
pub struct Dataset {
    pub(super) names: Names,
    pub(super) graph: StaticGraph,
    /// Every `add` of a link that stands, in the order given.
    pub(super) adds: Vec<Fact>,
    pub(super) self_loops: u64,
    events: u64,
    time: Option<Time>,
}

impl FromIterator<Event> for Dataset {
    fn from_iter<I: IntoIterator<Item = Event>>(events: I) -> Dataset {
        let (mut names, mut facts) = (Names::default(), Vec::new());
        let (mut now, mut self_loops) = (Time::MIN, 0);
        for Event { src, dst, time, op } in events.into_iter().filter(Event::has_ids) {
            now = now.max(time.unwrap_or(now));
            let other = if op.has_dst() { &dst } else { &src };
            if op.has_dst() && src == dst {
                self_loops += 1;
            } else {
                let ends = [&src, other].map(|id| names.intern(id));
                facts.push(Fact { op, ends, time: time.unwrap_or(now) });
            }
        }
        let events = facts.len() as u64 + self_loops;
        let pair = |fact: &Fact| Pair::new(fact.ends[0], fact.ends[1]);
        // Adds alone need no arbiter, and most logs hold nothing else.
        let wishes =
            facts.iter().any(|fact| fact.op != Op::Add).then(|| replay(names.ids(), &facts, now));
        if let Some(graph) = &wishes {
            facts.retain(|it| {
                it.op == Op::Add
                    && graph.is_linked(pair(it))
                    && !graph.is_too_late(pair(it), it.time)
            });
        }
        let mut pairs: Vec<Pair> = facts.iter().map(pair).collect();
        pairs.par_sort_unstable_by_key(|pair| pair.key());
        let links = pairs.chunk_by(Pair::eq).map(|same| (same[0], same.len() as u32)).collect_vec();
        Dataset {
            graph: StaticGraph::new(names.ids().len(), &links, wishes.map(Arc::new)),
            time: Some(now).filter(|&now| now > Time::MIN),
            names,
            adds: facts,
            self_loops,
            events,
        }
    }
}

fn replay(ids: &[Id], facts: &[Fact], now: Time) -> Graph {
    let mut graph = Graph::new(None, Settings::default().cool_down);
    ids.iter().for_each(|id| _ = graph.node(id));
    graph.advance(now);
    facts.iter().for_each(|&fact| _ = graph.apply(fact));
    graph.take_changes();
    graph
}

impl Dataset {
    /// The node of a user who has a link.
    pub(super) fn find(&self, id: &str) -> Option<Node> {
        self.names.find(id).filter(|&node| self.graph.degree(node) > 0)
    }

    pub(super) fn has_times(&self) -> bool {
        self.time.is_some()
    }

    pub(super) fn record(&self, body: Body) -> Record {
        Record { body, events: self.events, time: self.time }
    }
}
