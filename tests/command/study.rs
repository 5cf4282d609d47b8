//! `predict`, `score`, `evaluate` and `stats`.

use itertools::Itertools;
use serde_json::json;

use crate::harness::{Workdir, assert_says, json_lines, of_type};

fn with_log() -> Workdir {
    let dir = Workdir::new();
    dir.write("log", dir.succeeds("generate --events 3000 --removals 0.1"));
    dir
}

#[test]
fn it_gives_the_lists_of_a_replays_last_cycle() {
    let dir = with_log();
    for (flags, replay_flags, kind, measure) in [
        ("", "", "top", "ra"),
        ("--measure cn+la --top 1200", "--boost cn+la --top 1200", "top", "cn+la"),
        ("--measure la --per-user 4", "--suggest-by la --suggest 4", "user", "la"),
        ("--measure learned --strangers", "--judge 1 --strangers --suggest 10", "user", "learned"),
    ] {
        let mut wanted = dir.replay(&format!("log {replay_flags}"));
        wanted.retain(|record| record["type"] == kind && record["measure"] == measure);
        assert!(!wanted.is_empty());
        assert_eq!(
            json_lines(&dir.succeeds(&format!("predict log --json {flags}"))),
            wanted,
            "{flags}"
        );
    }
}

#[test]
fn it_lists_for_the_users_asked_for_and_refuses_one_who_is_unknown() {
    let dir = with_log();
    let lists = json_lines(&dir.succeeds("predict log --json --user 7 --user 3"));
    assert_eq!(lists.iter().map(|list| &list["user"]).collect_vec(), ["7", "3"]);
    assert_says(&dir.fails(1, "predict log --user 007"), "no user \"007\"");
    assert_says(&dir.fails(1, "predict log --user 007 --measure katz"), "no user \"007\"");
}

#[test]
fn ids_stay_text_in_a_spreadsheet_and_on_a_terminal() {
    let dir = Workdir::new();
    dir.write(
        "log",
        [r#"{"src":"=1+1","dst":"z"}"#, r#"{"src":"a,\"\u001b[2J","dst":"z"}"#].join("\n"),
    );
    assert_eq!(
        dir.succeeds("predict log --csv"),
        "measure,a,b,score\nra,'=1+1,\"a,\"\"\u{1b}[2J\",0.5\n"
    );
    assert_says(&dir.succeeds("predict log --per-user 1"), r"\u{1b}[2J");
    dir.write("log", "17 z\n007 z\n1795292668348461056 z\n3-4 z\n1e5 z\nSept2 z\nmaya1 z\n");
    let cells = dir.succeeds("predict log --csv");
    let ids = cells.lines().skip(1).flat_map(|row| row.split(',').skip(1).take(2)).sorted().dedup();
    assert_eq!(
        ids.collect_vec(),
        ["'007", "'1795292668348461056", "'1e5", "'3-4", "'Sept2", "17", "maya1"]
    );
}

#[test]
fn score_keeps_the_pairs_order_and_has_nulls_where_there_is_no_basis() {
    let dir = Workdir::new();
    dir.write("log", "a b\nb c\nx y\n").write("pairs", "src,dst\nc,a\na,x\na,nobody\n");
    let records =
        json_lines(&dir.succeeds("score log --pairs pairs --measures ra,distance --json"));
    let found = records.iter().map(|it| json!([it["type"], it["a"], it["b"], it["scores"]]));
    let wanted = json!([
        ["score", "c", "a", {"ra": 0.5, "distance": -2.0}],
        ["score", "a", "x", {"ra": 0.0, "distance": null}],
        ["score", "a", "nobody", {"ra": null, "distance": null}],
    ]);
    assert_eq!(json!(found.collect_vec()), wanted);
    assert_eq!(
        dir.succeeds("score log --pairs pairs --measures ra,distance --csv"),
        "a,b,ra,distance\nc,a,0.5,-2\na,x,0,\na,nobody,,\n"
    );
}

#[test]
fn evaluate_sweeps_only_what_a_measure_reads() {
    let dir = with_log();
    let flags =
        "log --repeats 2 --measures cn,la,cn+ra --train 0.5,0.8 --la-c 1,2 --lp-factor 0.2,1";
    let records = json_lines(&dir.succeeds(&format!("evaluate {flags} --json")));
    let found = records
        .iter()
        .filter(|it| it["train"] == 0.8)
        .map(|it| json!([it["measure"], it["settings"]]));
    let wanted = json!([["cn", {}], ["la", {"la_c": 1.0}], ["la", {"la_c": 2.0}], ["cn+ra", {"lp_factor": 0.2}], ["cn+ra", {"lp_factor": 1.0}]]);
    assert_eq!((json!(found.collect_vec()), records.len()), (wanted, 10));
    let csv = dir.succeeds(&format!("evaluate {flags} --csv"));
    let column = csv.lines().next().unwrap().split(',').position(|name| name == "auc_sd").unwrap();
    for (row, record) in csv.lines().skip(1).zip_eq(&records) {
        let cell: f64 = row.split(',').nth(column).unwrap().parse().unwrap();
        assert!((cell - record["auc_sd"].as_f64().unwrap()).abs() < 1e-15);
    }
    assert_says(&dir.succeeds(&format!("evaluate {flags}")), "la la_c=2");
    for wrong in [
        "--train 1",
        "--la-c 1,-1",
        "--measures learned",
        "--repeats 0",
        "--json --csv",
        "--measures ra+ra --lp-factor 1e9",
        "--measures nonsense",
    ] {
        dir.fails(2, &format!("evaluate log {wrong}"));
    }
}

#[test]
fn reports_are_whole_pages_in_which_a_files_name_stays_text() {
    let dir = with_log();
    std::fs::copy(dir.path("log"), dir.path("<script>")).unwrap();
    for (command, charts) in [
        ("evaluate --repeats 2", 4),
        ("replay --every 200", 8),
        ("replay --every 200 --horizon 1000000", 6),
        ("replay", 1),
    ] {
        dir.succeeds(&format!("{command} <script> --report page.html"));
        let page = std::fs::read_to_string(dir.path("page.html")).unwrap();
        assert_eq!((page.matches("<img").count(), page.contains("&lt;script&gt;")), (charts, true));
        assert!(["<script", "\"http", "NaN", "inf%20"].iter().all(|it| !page.contains(it)));
        assert_says(
            &dir.fails(1, &format!("{command} --report log <script>")),
            "will not replace log",
        );
    }
}

#[test]
fn stats_agree_with_replay_and_add_the_graphs_shape() {
    let dir = with_log();
    let found = json_lines(&dir.succeeds("stats log --against log --json")).remove(0);
    let replayed = dir.replay("log");
    let wanted = of_type(&replayed, "stats").as_object().unwrap();
    assert!(wanted.iter().all(|(name, value)| found[name] == *value), "{found}");
    assert_eq!(found["kl"], 0.0);
    assert_says(
        &dir.write("file", "json = true").succeeds("stats log --csv --config file"),
        "figure,value",
    );
    assert_says(
        &dir.succeeds("stats log --csv"),
        &format!("\nclustering,{}\n", found["clustering"]),
    );
}

#[test]
fn a_live_measure_is_judged_once_it_is_named_and_an_offline_one_is_refused() {
    let dir = with_log();
    let records = dir
        .replay("log --measures ra,beta,pa --blend 0 --suggest-by la_e --prior-alpha 0 --judge 1");
    let measures = &of_type(&records, "quality")["measures"];
    // With these settings, each is a measure that is judged in another way.
    for (name, twin) in [("beta", "ra"), ("la_e", "la"), ("pa", "degree")] {
        assert!(
            ["auc", "hard_auc", "mrr"].iter().all(|it| measures[name][it] == measures[twin][it]),
            "{name}"
        );
    }
    assert!(measures["jaccard"].is_null());
    for flag in ["--measures", "--suggest-by", "--boost"] {
        dir.fails(2, &format!("replay log {flag} katz"));
    }
}
