//! `linkcast predict`.

use itertools::Itertools;

use crate::harness::{Desk, assert_says, json_lines};

fn with_log() -> Desk {
    let desk = Desk::new();
    desk.write("log", desk.succeeds("generate --events 3000 --removals 0.1"));
    desk
}

#[test]
fn it_gives_the_lists_of_a_replays_last_cycle() {
    let desk = with_log();
    for (flags, replay_flags, kind, measure) in [
        ("", "", "top", "ra"),
        ("--measure cn+la --top 1200", "--boost cn+la --top 1200", "top", "cn+la"),
        ("--measure la --per-user 4", "--suggest-by la --suggest 4", "user", "la"),
        ("--measure learned --strangers", "--judge 1 --strangers --suggest 10", "user", "learned"),
    ] {
        let mut wanted = desk.replay(&format!("log {replay_flags}"));
        wanted.retain(|record| record["type"] == kind && record["measure"] == measure);
        assert!(!wanted.is_empty());
        assert_eq!(
            json_lines(&desk.succeeds(&format!("predict log --json {flags}"))),
            wanted,
            "{flags}"
        );
    }
}

#[test]
fn it_lists_for_the_users_asked_for_and_refuses_one_who_is_unknown() {
    let desk = with_log();
    let lists = json_lines(&desk.succeeds("predict log --json --user 7 --user 3"));
    assert_eq!(lists.iter().map(|list| &list["user"]).collect_vec(), ["7", "3"]);
    assert_says(&desk.fails(1, "predict log --user 007"), "no user \"007\"");
    assert_says(&desk.fails(2, "predict log --user 7 --measure ra+ra"), "no list for each user");
}

#[test]
fn ids_stay_text_in_a_spreadsheet_and_on_a_terminal() {
    let desk = Desk::new();
    desk.write(
        "log",
        [r#"{"src":"=1+1","dst":"z"}"#, r#"{"src":"a,\"\u001b[2J","dst":"z"}"#].join("\n"),
    );
    assert_eq!(
        desk.succeeds("predict log --csv"),
        "measure,a,b,score\nra,'=1+1,\"a,\"\"\u{1b}[2J\",0.5\n"
    );
    assert_says(&desk.succeeds("predict log --per-user 1"), r"\u{1b}[2J");
}
