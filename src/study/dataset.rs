//! A whole log, read into a graph.

use std::sync::Arc;

use rayon::prelude::*;

use super::numbering::Numbering;
use crate::engine::Settings;
use crate::event::{Detail, Event, Fact, GraphKind, Node, Op, Pair, Side, Time};
use crate::graph::{FrozenGraph, Graph, Precedence, Topology};
use crate::policy::Policy;
use crate::record::{Body, Record};

/// Facts are kept in chunks of so many, since one vector would be copied each time that it grew.
const CHUNK: usize = 1 << 16;

/// The graph that a log leaves at its end. Collect an undirected one from events, in any order.
pub struct Dataset {
    pub(super) numbering: Numbering,
    pub(super) graph: FrozenGraph,
    /// Every `add` of a link that stands, in the order given.
    adds: Vec<Vec<Fact>>,
    pub(super) self_loops: u64,
    events: u64,
    time: Option<Time>,
}

impl FromIterator<Event> for Dataset {
    fn from_iter<I: IntoIterator<Item = Event>>(events: I) -> Dataset {
        Dataset::new(GraphKind::Undirected, events)
    }
}

impl Dataset {
    /// The graph of this `kind` that `events` leave, in any order.
    pub fn new(kind: GraphKind, events: impl IntoIterator<Item = Event>) -> Dataset {
        Dataset::with_settings(&Settings::for_graph(kind), events)
    }

    /// The same with the kind of graph, the boundaries and the fatigue of these `settings`.
    pub fn with_settings(settings: &Settings, events: impl IntoIterator<Item = Event>) -> Dataset {
        let (mut numbering, mut facts, mut sets) = (Numbering::default(), Vec::new(), Vec::new());
        let mut chunk = Vec::new();
        let (kind, mut now, mut self_loops, mut signals) = (settings.graph, Time::MIN, 0, 0);
        for event in events.into_iter().filter(|event| event.has_ids(kind)) {
            // No measure reads signals.
            if event.op == Op::Signal {
                signals += 1;
                continue;
            }
            now = now.max(event.time.unwrap_or(now));
            match Fact::of(&event, event.time.unwrap_or(now), kind, |id, side| {
                numbering.intern(id, side)
            }) {
                Some(fact) => chunk.push(fact),
                None => self_loops += 1,
            }
            if chunk.len() == CHUNK {
                facts.push(std::mem::replace(&mut chunk, Vec::with_capacity(CHUNK)));
            }
            if event.op == Op::Set {
                sets.push(event.detail);
            }
        }
        facts.push(chunk);
        let count: usize = facts.iter().map(Vec::len).sum();
        let events = count as u64 + self_loops + signals;
        let pair = |fact: &Fact| kind.pair(fact.ends);
        // Most logs hold only adds, which cannot conflict, and need no live graph to decide between them.
        let is_plain =
            settings.within.is_empty() && facts.iter().flatten().all(|fact| fact.op == Op::Add);
        let live = (!is_plain).then(|| replay(settings, &numbering, &facts, sets, now));
        if let Some(graph) = &live {
            graph.attributes().warn_if_nobody_has_a_boundary();
            let stands = |it: &Fact| {
                it.op == Op::Add
                    && graph.is_linked(pair(it))
                    && !graph.is_too_late(pair(it), it.time)
            };
            facts.iter_mut().for_each(|chunk| chunk.retain(stands));
        }
        let mut pairs = Vec::with_capacity(count);
        facts.iter().for_each(|chunk| pairs.extend(chunk.iter().map(pair)));
        pairs.par_sort_unstable_by_key(|pair| pair.key());
        let links = pairs.chunk_by(Pair::eq).map(|same| (same[0], same.len() as u32));
        Dataset {
            graph: FrozenGraph::new(
                numbering.ids().len(),
                numbering.sides().clone(),
                links,
                Arc::new(live.map_or_else(|| Policy::without_exclusions(kind), Graph::into_policy)),
            ),
            time: Some(now).filter(|&now| now > Time::MIN),
            numbering,
            adds: facts,
            self_loops,
            events,
        }
    }

    /// What its links mean.
    pub fn kind(&self) -> GraphKind {
        self.graph.kind()
    }

    /// The node of a user or item that has a link.
    pub(super) fn find(&self, id: &str, side: Side) -> Option<Node> {
        self.numbering.find(id, side).filter(|&node| self.graph.degree(node) > 0)
    }

    pub(super) fn adds(&self) -> impl Iterator<Item = &Fact> + Clone {
        self.adds.iter().flatten()
    }

    pub(super) fn has_times(&self) -> bool {
        self.time.is_some()
    }

    pub(super) fn record(&self, body: Body) -> Record {
        Record { body, events: self.events, time: self.time }
    }
}

/// `sets` has the detail of each `set` among the `facts`.
fn replay(
    settings: &Settings,
    numbering: &Numbering,
    facts: &[Vec<Fact>],
    sets: Vec<Option<Box<Detail>>>,
    now: Time,
) -> Graph {
    let (mut graph, mut sets) =
        (Settings { keep: None, ..settings.clone() }.empty_graph(), sets.into_iter());
    for (node, id) in (0..).zip(numbering.ids().iter()) {
        graph.node(id, numbering.sides().of(node));
    }
    graph.advance(now);
    for &fact in facts.iter().flatten() {
        match (fact.op == Op::Set).then(|| sets.next()?).flatten().as_deref() {
            Some(Detail::Attrs(attrs)) => {
                _ = graph.set_attributes(fact.ends[0], attrs, fact.time, Precedence::Time)
            }
            _ => _ = graph.apply(fact),
        }
    }
    graph.take_changes();
    graph
}
