//! Ranks a new link's target among all its rivals, exactly, from one scan of the source's row.
//!
//! The rivals are all users with a link, except the source, the target and the source's neighbours.
//! Those outside the row score zero, so they are counted without being visited.

use super::recency::Recency;
use super::standing::{Rivals, Standing};
use crate::graph::{Graph, Node, Topology};
use crate::measure::{Measure, Parameters, PerMeasure, Row, Scorer};
use crate::rank::Boost;

/// What a trial costs before it takes a step, in steps.
const OVERHEAD: u64 = 200;

/// How one link stood under every ranking.
pub struct Verdict {
    pub measures: PerMeasure<Standing>,
    pub others: Vec<Standing>,
    pub two_phase: Option<Standing>,
    pub degree: Standing,
    pub recency: Standing,
    /// Whether its ends had a common neighbour.
    pub is_reachable: bool,
    pub rivals: u64,
    /// The work that this took.
    pub steps: u64,
}

/// Scratch space for judging.
#[derive(Default)]
pub struct Trial {
    /// The measures that are judged besides the tracked ones.
    others: Vec<Measure>,
    row: Row,
    is_excused: Vec<bool>,
    is_near: Vec<bool>,
    /// The rivals that have a common neighbour with the source.
    near: Vec<Node>,
}

impl Trial {
    pub fn new(others: Vec<Measure>) -> Trial {
        Trial { others, ..Trial::default() }
    }

    pub fn judge(
        &mut self,
        graph: &Graph,
        parameters: Parameters,
        boost: Option<&Boost>,
        recency: &Recency,
        [src, dst]: [Node; 2],
    ) -> Verdict {
        let excused = || graph.neighbours(src).chain([src, dst]);
        self.is_excused.resize(graph.node_bound(), false);
        excused().for_each(|node| self.is_excused[node as usize] = true);
        let users = graph.totals().nodes();
        let rivals = users - u64::from(graph.degree(src)) - 2;

        let scorer = Scorer::new(graph.totals(), parameters);
        self.row.scan(graph, &scorer, src, Measure::La);
        self.near.clear();
        self.near.extend(self.row.reached().iter().filter(|&&x| !self.is_excused[x as usize]));
        let own = self.row.scores(dst);
        let is_reachable = own[Measure::Cn] > 0.0;
        let hard = if is_reachable { &self.near[..] } else { &[] };

        let mut near = PerMeasure::<Rivals>::default();
        for theirs in self.near.iter().map(|&x| self.row.scores(x)) {
            Measure::TRACKED.into_iter().for_each(|m| near[m].add(theirs[m], own[m], 1));
        }
        let standing = |near: Rivals, own| Standing {
            among_all: with_the_unreached(near, own, rivals),
            among_near: if is_reachable { near } else { Rivals::default() },
            is_miss: false,
        };
        let measures = PerMeasure::from_fn(|measure| standing(near[measure], own[measure]));

        let baseline = |ahead, level, value: &dyn Fn(Node) -> u32| Standing {
            among_all: Rivals { ahead, level, all: users }.without(count(excused(), dst, value)),
            among_near: count(hard.iter().copied(), dst, value),
            is_miss: false,
        };
        let (below, at) = graph.degrees().below_and_at(graph.degree(dst));
        let degree = baseline(users - below - at, at, &|node| graph.degree(node));
        let (after, at) = recency.after_and_at(recency.stamp(dst), users);
        let recency = baseline(after, at, &|node| recency.stamp(node));

        let others = self.others.iter().map(|&measure| {
            self.row.fit(graph, &scorer, measure);
            let score = |node| self.row.score(graph, &scorer, measure, node);
            let (mut near, own) = (Rivals::default(), score(dst));
            self.near.iter().for_each(|&x| near.add(score(x), own, 1));
            // For one source, PA ranks by the target's degree.
            if measure == Measure::Pa { degree } else { standing(near, own) }
        });
        let others = others.collect();

        let two_phase = boost.map(|boost| {
            let (boosted, measure) = (boost.links.over(graph), boost.phases.second);
            let reads_totals = matches!(measure, Measure::Midt | Measure::La);
            let totals = if reads_totals { boosted.totals() } else { graph.totals() };
            self.row.scan(&boosted, &Scorer::new(totals, parameters), src, measure);
            let own = self.row.scores(dst)[measure];
            let compare = |mut rivals: Rivals, &x: &Node| {
                let is_rival = !self.is_excused[x as usize] && graph.degree(x) > 0;
                rivals.add(self.row.scores(x)[measure], own, u64::from(is_rival));
                rivals
            };
            let reached = self.row.reached().iter().fold(Rivals::default(), compare);
            Standing {
                among_all: with_the_unreached(reached, own, rivals),
                among_near: hard.iter().fold(Rivals::default(), compare),
                is_miss: false,
            }
        });

        excused().for_each(|node| self.is_excused[node as usize] = false);
        let steps = OVERHEAD + Row::cost(graph, src) + u64::from(graph.degree(dst)) / 16;
        Verdict { measures, others, two_phase, degree, recency, is_reachable, rivals, steps }
    }

    /// The standing, in the trial that gave `verdict`, under a ranking that scores only a few.
    pub fn judge_shortlist(
        &mut self,
        verdict: &Verdict,
        scores: impl Iterator<Item = (Node, f64)> + Clone,
        dst: Node,
    ) -> Standing {
        self.is_near.resize(self.is_excused.len(), false);
        self.near.iter().for_each(|&node| self.is_near[node as usize] = true);
        let own = scores.clone().find(|&(node, _)| node == dst).map_or(0.0, |(_, score)| score);
        let (mut all, mut near) = (Rivals::default(), Rivals::default());
        for (node, theirs) in scores.filter(|&(node, _)| node != dst) {
            all.add(theirs, own, 1);
            near.add(theirs, own, self.is_near[node as usize].into());
        }
        self.near.iter().for_each(|&node| self.is_near[node as usize] = false);
        let near = with_the_unreached(near, own, self.near.len() as u64);
        Standing {
            among_all: with_the_unreached(all, own, verdict.rivals),
            among_near: if verdict.is_reachable { near } else { Rivals::default() },
            is_miss: own == 0.0,
        }
    }
}

/// Makes up the number of `rivals` with those who score zero.
fn with_the_unreached(mut reached: Rivals, own: f64, rivals: u64) -> Rivals {
    reached.add(0.0, own, rivals - reached.all);
    reached
}

fn count(nodes: impl Iterator<Item = Node>, target: Node, value: impl Fn(Node) -> u32) -> Rivals {
    let (mut rivals, own) = (Rivals::default(), value(target));
    nodes.for_each(|node| rivals.add_exact(value(node), own));
    rivals
}
