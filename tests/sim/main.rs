//! Runs replicas on a fake clock, disk and Kafka, under faults, and checks them after every step.
//!
//! A seed decides a whole run. `LINKCAST_SIM_SEEDS=17` repeats one, and `0..20000` hunts for longer.

#![allow(dead_code, reason = "the engine's tests use the rest of the shared modules")]

#[path = "../engine/checks.rs"]
mod checks;
mod group;
mod invariants;
mod kafka;
mod node;
#[path = "../engine/streams.rs"]
mod streams;
#[path = "../engine/twin.rs"]
mod twin;
mod world;

use std::ops::Range;
use std::panic::catch_unwind;
use std::thread;

use itertools::Itertools;

const SEEDS: Range<u64> = 0..300;

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("LINKCAST_SIM_SEEDS") else { return SEEDS };
    let number = |text: &str| text.parse::<u64>().expect("a seed, or FROM..TO");
    text.split_once("..")
        .map_or_else(|| number(&text)..number(&text) + 1, |it| number(it.0)..number(it.1))
}

/// Runs `job` where parallel work stays on the calling thread, which is fastest for small graphs.
fn on_one_thread<T: Send>(job: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(job)
}

#[test]
fn replicas_keep_their_promises_under_faults() {
    let threads = thread::available_parallelism().map_or(1, usize::from);
    let failing = |first| {
        let own = seeds().skip(first).step_by(threads);
        on_one_thread(|| {
            own.filter(|&seed| catch_unwind(|| world::run(seed)).is_err()).collect_vec()
        })
    };
    let failed = thread::scope(|scope| {
        let runs = (0..threads).map(|first| scope.spawn(move || failing(first))).collect_vec();
        runs.into_iter().flat_map(|run| run.join().unwrap()).sorted().collect_vec()
    });
    assert!(
        failed.is_empty(),
        "{} seeds failed; repeat one with LINKCAST_SIM_SEEDS: {failed:?}",
        failed.len()
    );
}

#[test]
fn a_seed_gives_the_same_run_each_time() {
    let [first, second] = [(); 2].map(|()| on_one_thread(|| (0..3).map(world::run).collect_vec()));
    assert_eq!(first, second);
    assert!(first.iter().all_unique());
}
