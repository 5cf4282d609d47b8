//! Judging predictions against the links that really come next.

mod forecasts;
mod memory;
mod recency;
mod selection;
mod standing;
mod trial;
mod window;

pub(crate) use forecasts::{Forecast, Forecasts, Outcome, outcome};
pub(crate) use memory::{Experience, Outlook};
pub use selection::Judging;

use hashbrown::HashSet;

use crate::graph::{Fact, Graph, Node, Pair, Topology};
use crate::learn::{Ballot, Learner};
use crate::measure::{Measure, Parameters};
use crate::processor::prefetch;
use crate::rank::{Boost, Phases};
use crate::record::{Figures, Quality, Ranking};
use recency::Recency;
use selection::Selection;
use trial::Trial;
use window::Window;

/// Scores new links before they are applied, and keeps the rolling figures.
pub(crate) struct Judge {
    parameters: Parameters,
    selection: Selection,
    trial: Trial,
    ballot: Ballot,
    recency: Recency,
    /// New links that were seen, but are not yet in the graph.
    pending: HashSet<Pair>,
    window: usize,
    figures: Vec<(Ranking, [Window; 4])>,
    reachable: Window,
    cold: Window,
}

impl Judge {
    pub fn new(
        judging: Judging,
        seed: u64,
        window: usize,
        parameters: Parameters,
        phases: Option<Phases>,
        others: Vec<Measure>,
    ) -> Judge {
        let rankings = Measure::TRACKED
            .iter()
            .chain(&others)
            .copied()
            .map(Ranking::By)
            .chain(phases.map(Ranking::TwoPhase));
        let rankings = rankings.chain([Ranking::Learned, Ranking::Degree, Ranking::Recency]);
        Judge {
            parameters,
            selection: Selection::new(judging, seed),
            ballot: Ballot::default(),
            recency: Recency::default(),
            pending: HashSet::new(),
            window,
            figures: rankings.map(|ranking| (ranking, Default::default())).collect(),
            trial: Trial::new(others),
            reachable: Window::default(),
            cold: Window::default(),
        }
    }

    /// Looks at an `add` that the graph does not yet know of. If it is judged, it is then a lesson.
    pub fn consider(
        &mut self,
        graph: &Graph,
        boost: Option<&Boost>,
        learner: &mut Learner,
        Fact { ends, time, .. }: Fact,
    ) {
        self.selection.credit_event();
        let pair = Pair::new(ends[0], ends[1]);
        if self.selection.is_off() || !graph.is_new_link(pair, time) || !self.pending.insert(pair) {
            return;
        }
        let is_cold = ends.iter().any(|&end| graph.degree(end) == 0);
        self.cold.push(Some(is_cold.into()), self.window);
        if is_cold || !self.selection.draw() {
            return;
        }
        if self.window == 0 {
            learner.rank(graph, ends[0], |_| true, &mut self.ballot);
        } else {
            self.judge(graph, boost, learner, ends);
        }
        learner.learn(&self.ballot, ends);
        self.selection.spend(self.ballot.steps());
    }

    /// Brings into the cache what an `add` of `user` touches.
    pub fn foresee(&self, user: Node) {
        prefetch(self.recency.stamps(), user as usize);
    }

    pub fn save_effort(&mut self, is_saving: bool) {
        self.selection.is_saving = is_saving;
    }

    /// Ranks `ends[1]` in every way, and leaves the learner's ranking in the ballot.
    fn judge(&mut self, graph: &Graph, boost: Option<&Boost>, learner: &Learner, ends: [Node; 2]) {
        let (verdict, ()) = rayon::join(
            || self.trial.judge(graph, self.parameters, boost, &self.recency, ends),
            || learner.rank(graph, ends[0], |_| true, &mut self.ballot),
        );
        let learned = self.trial.judge_shortlist(&verdict, self.ballot.scores(), ends[1]);
        self.selection.spend(verdict.steps);
        self.reachable.push(Some(verdict.is_reachable.into()), self.window);
        let standings =
            verdict.measures.0.into_iter().chain(verdict.others).chain(verdict.two_phase);
        let standings = standings.chain([learned, verdict.degree, verdict.recency]);
        for ((_, windows), standing) in self.figures.iter_mut().zip(standings) {
            for (window, figure) in windows.iter_mut().zip(standing.figures()) {
                window.push(figure, self.window);
            }
        }
    }

    /// To be called for each `add` that was considered, with whether it made or renewed a link.
    pub fn note_add(&mut self, [src, dst]: [Node; 2], is_in_force: bool) {
        self.pending.remove(&Pair::new(src, dst));
        if is_in_force && !self.selection.is_off() {
            self.recency.touch([src, dst]);
        }
    }

    /// To be called when a user is erased or loses their last link.
    pub fn forget(&mut self, user: Node) {
        self.recency.forget(user);
    }

    pub fn experience(&mut self) -> Experience {
        let windows = self.windows().map(|(name, window)| (name, window.shares())).collect();
        Experience { windows, activity: self.recency.stamps().to_vec() }
    }

    /// Takes over the windows that it has too. With judging off, they would only go stale.
    pub fn resume(&mut self, graph: &Graph, Experience { windows, mut activity }: Experience) {
        if self.selection.is_off() {
            return;
        }
        let size = self.window;
        for (name, window) in self.windows() {
            let shares = windows.iter().filter(|saved| saved.0 == name).flat_map(|saved| &saved.1);
            shares.for_each(|&share| window.push(share, size));
        }
        (0..)
            .zip(&mut activity)
            .for_each(|(node, stamp)| *stamp *= u32::from(graph.degree(node) > 0));
        self.recency = Recency::from_stamps(activity);
    }

    fn windows(&mut self) -> impl Iterator<Item = (String, &mut Window)> {
        let figures = self.figures.iter_mut().flat_map(|(ranking, windows)| {
            Figures::NAMES.map(|figure| format!("{ranking}/{figure}")).into_iter().zip(windows)
        });
        figures.chain([("reachable".into(), &mut self.reachable), ("cold".into(), &mut self.cold)])
    }

    /// Closes a cycle, and reports the figures.
    pub fn report(&mut self, forecasts: &Forecasts) -> Quality {
        self.selection.credit_cycle();
        let figures = self.figures.iter().map(|(ranking, windows)| {
            let [auc, hard_auc, hits_at_10, mrr] = windows.each_ref().map(Window::mean);
            let Outcome { precision, top_auc } = forecasts.outcome(*ranking);
            (*ranking, Figures { auc, hard_auc, hits_at_10, mrr, precision, top_auc })
        });
        Quality {
            judged: self.reachable.len(),
            reachable: self.reachable.mean(),
            cold: self.cold.mean(),
            measures: figures.collect(),
        }
    }
}
