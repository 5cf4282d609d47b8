//! Tables beside bootstraps and earlier checkpoints, and exports whose rows are not all links.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::formats::{DEBEZIUM, change};
use crate::harness::{Workdir, assert_says, json_lines, of_type};
use crate::mock::Mock;
use crate::topics::{Keyed, send_keyed};

const MILLIS: i64 = 1_700_000_000_000;
const AS_OF: &str = "--as-of 1699999999";

fn row(id: i64, [src, dst]: [i64; 2], status: &str) -> Value {
    json!({"id": id, "user_id": src, "friend_id": dst, "status": status})
}

/// In the partition that its key gives.
fn message(op: &str, before: Value, after: Value) -> Keyed {
    let id = before["id"].as_i64().or(after["id"].as_i64()).unwrap();
    let value = Some(change(op, before, after, MILLIS).to_string());
    Keyed {
        partition: id as i32 % 3,
        key: json!({"id": id}).to_string(),
        value,
        millis: Some(MILLIS),
    }
}

fn insert(id: i64, ends: [i64; 2]) -> Keyed {
    message("c", Value::Null, row(id, ends, "accepted"))
}

/// With the whole old row, and its tombstone.
fn delete(id: i64, ends: [i64; 2]) -> [Keyed; 2] {
    let delete = message("d", row(id, ends, "accepted"), Value::Null);
    [delete.clone(), Keyed { value: None, ..delete }]
}

/// As under the default replica identity, with `status DEFAULT 'pending'`.
fn bare_delete(id: i64) -> Keyed {
    message("d", row(id, [0, 0], "pending"), Value::Null)
}

fn friendships(more: &str) -> Mock {
    let mock = Mock::new();
    mock.dir.write(
        "toml",
        format!("[[input]]\ntopic = 'edges'\nformat = 'debezium'\n{DEBEZIUM}{more}"),
    );
    mock
}

#[test]
fn a_link_stands_while_any_row_holds_it() {
    let mock = friendships("");
    let touch = message("u", row(8, [7, 8], "accepted"), row(8, [7, 8], "accepted"));
    let messages = [
        // Deleted and inserted again at one time, where the insert's partition goes first.
        vec![insert(2, [1, 2]), insert(3, [1, 2])],
        delete(2, [1, 2]).into(),
        // Two rows, of which one is deleted.
        vec![insert(4, [3, 4]), insert(5, [4, 3])],
        delete(5, [4, 3]).into(),
        // What compaction leaves of a deleted row, and of one that was only touched.
        vec![insert(6, [5, 6]), delete(6, [5, 6])[1].clone(), touch],
        vec![insert(9, [9, 10]), bare_delete(9)],
    ];
    send_keyed(&mock.brokers, "edges", messages.concat());
    assert_eq!(mock.facts_after("--config toml"), "add 1 2, add 3 4, add 7 8");
}

#[test]
fn a_bootstrap_with_its_topic_and_key_needs_no_old_rows() {
    let export = "[[bootstrap]]\nfile = 'friends.csv'\ntopic = 'edges'\nkey = 'id'";
    let mock = friendships(export);
    let rows = "1,1,2,accepted\n2,2,1,accepted\n3,3,4,accepted\n4,5,6,pending\n5,,6,accepted";
    mock.dir.write("friends.csv", format!("id,user_id,friend_id,status\n{rows}"));
    send_keyed(&mock.brokers, "edges", [bare_delete(1), bare_delete(3), bare_delete(77)]);
    assert_eq!(mock.facts_after(&format!("--config toml {AS_OF}")), "add 1 2");

    let toml = std::fs::read_to_string(mock.dir.path("toml")).unwrap();
    mock.dir.write("toml", toml.replace("'id'", "['user_id', 'friend_id']"));
    let refusal = mock.start(&format!("--config toml --state other {AS_OF}")).ends_with(1);
    assert_says(&refusal, "its key has the columns [\"id\"]");

    mock.dir
        .write("toml", &toml)
        .write("friends.csv", "id,user_id,friend_id,status\n2024-01-01,1,2,accepted");
    let refusal = mock.start(&format!("--config toml --state times {AS_OF}")).ends_with(1);
    assert_says(&refusal, "the key column \"id\" holds times");
}

#[test]
fn a_bootstrap_with_keys_cannot_follow_changes_that_were_read() {
    let mock = friendships("");
    send_keyed(&mock.brokers, "edges", [insert(1, [1, 2]), bare_delete(1)]);
    assert_eq!(mock.facts_after("--config toml"), "");
    let toml = std::fs::read_to_string(mock.dir.path("toml")).unwrap();
    mock.dir.write(
        "toml",
        format!("{toml}\n[[bootstrap]]\nfile = 'old.csv'\ntopic = 'edges'\nkey = 'id'"),
    );
    mock.dir.write("old.csv", "id,user_id,friend_id,status\n1,1,2,accepted");
    assert_says(
        &mock.start(&format!("--config toml {AS_OF}")).ends_with(1),
        "use an empty --state",
    );
}

#[test]
fn a_bootstrap_without_keys_falls_back_on_the_old_row_or_stops() {
    let mock = friendships("");
    mock.dir.write("friends", "1 2\n3 4\n5 6\n");
    let flags = format!("--config toml --bootstrap friends {AS_OF}");
    let check = format!("check --brokers {} {flags}", mock.brokers);
    send_keyed(&mock.brokers, "edges", delete(1, [1, 2]));
    send_keyed(&mock.brokers, "edges", [insert(4, [7, 8]), bare_delete(4)]);
    mock.dir.succeeds(&check);
    assert_eq!(mock.facts_after(&flags), "add 3 4, add 5 6");

    send_keyed(&mock.brokers, "edges", [bare_delete(2)]);
    send_keyed(&mock.brokers, "edges", (10..20).map(|id| insert(id, [id, 9])));
    assert_says(&mock.dir.fails(1, &check), "[[bootstrap]] with this topic and its key");
    for _restart in 0..2 {
        assert_says(
            &mock.start(&flags).ends_with(1),
            "offset 0 of \"edges\" partition 2: a row is deleted",
        );
    }
}

/// What the first release had read when it wrote `format-1-debezium.checkpoint`, after a bootstrap
/// of the link 20–21.
fn before_the_upgrade() -> Vec<Keyed> {
    let reinserted =
        [vec![insert(2, [1, 2]), insert(3, [1, 2])], delete(2, [1, 2]).into()].concat();
    let others = [
        insert(4, [3, 4]),
        insert(5, [4, 3]),
        insert(6, [5, 6]),
        insert(7, [7, 8]),
        bare_delete(7),
    ];
    reinserted.into_iter().chain(others).collect()
}

#[test]
fn an_upgrade_from_the_first_format_learns_the_keys_that_the_topic_holds() {
    let mock = friendships("");
    send_keyed(&mock.brokers, "edges", before_the_upgrade());
    // Each mock cluster has an id of its own, which is part of the first section.
    let mut file = include_bytes!("../fixtures/format-1-debezium.checkpoint").to_vec();
    let id = memchr::memmem::find(&file, b"mockCluster").unwrap();
    let length = usize::from(file[id - 8]);
    file.splice(id - 9..id + length, [0]);
    file[30] -= 8 + length as u8;
    let end = file.len() - 4;
    let checksum = crc32fast::hash(&file[..end]);
    file[end..].copy_from_slice(&checksum.to_le_bytes());
    std::fs::create_dir(mock.dir.path("linkcast-state")).unwrap();
    mock.dir.write("linkcast-state/checkpoint", file);
    assert_eq!(mock.dir.facts(), "add 20 21, add 3 4, add 5 6, add 7 8", "as that release had it");

    send_keyed(&mock.brokers, "edges", [bare_delete(4), bare_delete(6)]);
    assert_eq!(mock.facts_after("--config toml"), "add 1 2, add 20 21, add 3 4");
    send_keyed(&mock.brokers, "edges", [bare_delete(30)]);
    assert_says(
        &mock.start("--config toml").ends_with(1),
        "a row is deleted whose key is not known",
    );
}

#[test]
fn a_flattened_delete_is_no_add() {
    let mock = friendships("");
    let flat = |id: i64, deleted: bool| {
        let mut row = row(id, [id, 9], "accepted");
        row["__deleted"] = json!(deleted.to_string());
        Keyed { value: Some(row.to_string()), ..insert(id, [0, 0]) }
    };
    let tombstone = Keyed { value: None, ..flat(2, true) };
    send_keyed(
        &mock.brokers,
        "edges",
        [flat(1, false), flat(2, false), flat(3, false), tombstone, flat(3, true)],
    );
    assert_eq!(mock.facts_after("--config toml"), "add 1 9");

    mock.dir.write("toml", "[[input]]\nsrc = 'user_id'\ndst = 'friend_id'");
    assert_says(&mock.start("--config toml --state json").ends_with(1), "format = \"debezium\"");
    mock.dir.fails(1, &format!("check --config toml --brokers {}", mock.brokers));
}

#[test]
fn an_export_whose_rows_are_not_all_links_is_refused_until_it_is_mapped() {
    let mock = Mock::new();
    let friends = "user_id,friend_id,status\na,b,accepted\nb,c,accepted\nc,d,pending\n";
    mock.dir.write("friends.csv", friends).write("blocks.csv", "blocker_id,blocked_id\na,c\n");
    mock.dir.write("users.csv", "id,discoverable\na,t\nb,f\n").write("empty.csv", "muter,muted\n");
    let refusal = |files| mock.start(&format!("--bootstrap {files} {AS_OF}")).ends_with(1);
    assert_says(&refusal("friends.csv"), "friends.csv, line 4: the column status says");
    assert_says(&refusal("blocks.csv"), "default-op = \"block\"");

    mock.dir.write(
        "toml",
        "[[bootstrap]]\nfile = 'blocks.csv'\nsrc = 'blocker_id'\ndst = 'blocked_id'",
    );
    assert_says(
        &mock.start(&format!("--config toml {AS_OF}")).ends_with(1),
        "default-op = \"block\"",
    );

    let toml = "[[bootstrap]]\nfile = 'friends.csv'\nwhere = 'status = accepted'\n\
                [[bootstrap]]\nfile = 'blocks.csv'\ndefault-op = 'block'\n\
                [[bootstrap]]\nfile = 'empty.csv'\ndefault-op = 'mute'\n\
                [[bootstrap]]\nfile = 'users.csv'\nsrc = 'id'\n\
                rows = [{ where = 'discoverable = false', enter = 'hide' }]";
    mock.dir.write("toml", toml);
    assert_eq!(
        mock.facts_after(&format!("--config toml --where status=none {AS_OF}")),
        "add a b, add b c, block a c, hide b"
    );

    for (toml, message) in [
        ("[[bootstrap]]\nsrc = 'a'", "bootstrap 1: it needs a file"),
        ("[[bootstrap]]\nfile = 'a'\nkey = 'id'", "topic and key go together"),
        ("[[bootstrap]]\nfile = 'a'\nkey = 'id'\ntopic = 'edges'", "no [[input]] reads that topic"),
    ] {
        assert_says(&mock.dir.write("toml", toml).fails(2, "check --config toml"), message);
    }
}

#[test]
fn where_chooses_rows_in_every_format_and_other_signs_are_still_heeded() {
    let dir = Workdir::new();
    let edges = |flags: &[&str]| {
        let output = dir.command("stats log --json").args(flags).output().unwrap();
        let records = json_lines(str::from_utf8(&output.stdout).unwrap());
        let stderr = String::from_utf8(output.stderr).unwrap();
        if output.status.success() {
            of_type(&records, "stats")["edges"].to_string()
        } else {
            stderr
        }
    };
    let rows = [(1, 2, 10, None), (2, 3, -1, None), (3, 4, 5, Some("2024-01-01"))];
    let table =
        rows.map(|(a, b, rating, gone)| format!("{a},{b},{rating},{}", gone.unwrap_or("\\N")));
    let lines = rows.map(
        |(a, b, rating, gone)| json!({"src": a, "dst": b, "rating": rating, "deleted_at": gone}),
    );
    for log in [format!("src,dst,rating,deleted_at\n{}", table.join("\n")), lines.iter().join("\n")]
    {
        dir.write("log", log);
        assert_says(&edges(&["--columns", "src,dst"]), "3");
        assert_eq!(edges(&["--columns", "src,dst", "--where", "rating > 0"]), "2");
        assert_says(&edges(&["--where", "rating > 0"]), "--where \"deleted_at is null\"");
        assert_eq!(edges(&["--where", "rating >= 5 and deleted_at is null"]), "1");
        assert_says(&edges(&["--where", "ratings > 0"]), "names the column \"ratings\"");
        assert_says(&edges(&["--where", "rating > 99"]), "each of its 3 rows");
    }
    dir.write("log", "src;dst;rating\n1;2;3\n2;3;2,5\n");
    assert_says(
        &edges(&["--where", "rating > 1"]),
        "line 3: the column rating is compared with a number",
    );
    dir.write("log", "src,dst,status\n1,2,accepted\n2,3,Accepted\n");
    assert_eq!(edges(&[]), "2");
    dir.write("log", "src,dst,status\n1,2,1\n2,3,2\n");
    assert_says(&edges(&["--skip-bad"]), "the column status says");
    dir.write("log", crate::formats::parquet(&crate::formats::events(100)));
    let first = edges(&["--where", "created_at < 2020-01-01T00:00:00.2Z"]);
    assert_eq!(first, "2");
}
