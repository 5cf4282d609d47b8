//! What a report holds when the graph has changed during a ranking.

use super::*;
use crate::checkpoint::Checkpoint;
use crate::engine::{Engine, RankingJob, Settings};
use crate::event::{Event, Op, Time};

struct Service {
    engine: Engine,
    reports: Reports,
    cycles: u64,
    now: Instant,
}

impl Service {
    /// With five users who have one friend in common.
    fn new() -> Service {
        let engine = Engine::new(Settings::default()).unwrap();
        let reports = Reports::new(engine.settings().boost.map(Ranking::TwoPhase));
        let mut service = Service { engine, reports, cycles: 0, now: Instant::now() };
        ["a", "b", "c", "d", "e"].into_iter().for_each(|user| service.load(Op::Add, user, "hub"));
        service
    }

    /// Like a row of a table's snapshot, it changes neither the count of events nor the time.
    fn load(&mut self, op: Op, src: &str, dst: &str) {
        self.engine.load(&Event { op, ..Event::add(src, dst, Time::from_seconds(1)) }).unwrap();
    }

    fn close_cycle(&mut self) {
        let changes = self.engine.begin_cycle();
        self.engine.commit_cycle(changes);
        self.cycles += 1;
        let barrier = Barrier { cycle: self.cycles, input: Arc::default() };
        let records = Arc::new(self.engine.summarise_cycle().into());
        self.reports.add(Summary { barrier, records, closed_at: self.now, rejects: 0 });
    }

    fn begin_ranking(&mut self, rebuilds_boost: bool) -> RankingJob {
        self.close_cycle();
        self.engine.begin_ranking(rebuilds_boost)
    }

    fn end_ranking(&mut self, job: RankingJob) -> Report {
        let lists = self.engine.end_ranking(job.run());
        let lists = self.engine.report_lists(lists, true);
        self.reports.ranked(lists, self.engine.query_applied(), self.now).1
    }
}

fn pairs(report: &Report, key: &str) -> Vec<String> {
    let record = report.records.iter().find(|record| record.key() == key).expect("it is there");
    page(record).unwrap().pairs.iter().map(|it| format!("{}{}", it.a, it.b)).collect()
}

#[test]
fn late_lists_lose_what_uncounted_rows_have_linked_or_barred() {
    let mut service = Service::new();
    let job = service.begin_ranking(true);
    for (op, src, dst) in [(Op::Erase, "e", ""), (Op::Block, "a", "b"), (Op::Add, "c", "d")] {
        service.load(op, src, dst);
    }
    service.close_cycle();
    let query = service.engine.query_applied();
    assert!(service.reports.overdue(query, service.now).is_none());
    assert!(!service.reports.overdue(query, service.now + PATIENCE).unwrap().is_complete);

    let report = service.end_ranking(job);
    assert_eq!(pairs(&report, "top/ra/0"), ["ac", "ad", "bc", "bd"]);
    let is_late = |it: &Record| matches!(&it.body, Body::Stats(it) if it.top_events.is_some());
    assert!(report.records.iter().any(is_late) && service.reports.awaits_ranking());
    let checkpoint = Checkpoint { snapshot: service.engine.snapshot(), ..Checkpoint::default() };
    assert!(Checkpoint::from_bytes(&checkpoint.to_bytes()).is_ok());
}

#[test]
fn a_new_lead_keeps_the_published_two_phase_list_until_it_has_its_own() {
    let [mut old, mut new] = [(); 2].map(|()| Service::new());
    let job = old.begin_ranking(true);
    let published = old.end_ranking(job);

    new.reports.take_over(published.records.iter().cloned(), 1);
    new.load(Op::Block, "a", "b");
    let job = new.begin_ranking(false);
    new.reports.strike_barred(new.engine.query_applied(), new.now);
    let report = new.end_ranking(job);
    assert!(report.is_complete);
    let kept = pairs(&report, "top/ra+ra/0");
    assert!(kept.len() == 9 && !kept.contains(&"ab".into()), "{kept:?}");
}
