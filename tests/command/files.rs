//! A log gives the same result however it was saved, or an error that names the place.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::harness::{Desk, assert_says, of_type};

const CLEAN: &str = "1 2 10\n2 3 20\n3 é 20\n1 3 30\n";

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_ordinary_form_gives_the_same_records() {
    let desk = Desk::new();
    let wanted = desk.write("log", CLEAN).replay("log");
    let texts = [
        "# a comment\n% another\n\n1  2\t10 \n  2 3 20\n# more\n3 é 20\n1 3 30".into(),
        CLEAN.replace(' ', "\t").replace('\n', "\r\n"),
        CLEAN.replace(' ', ", ").replace('\n', "\r"),
        "\u{feff}1,2,5,10.0\n2,3,-1,20\n,,,\n3,é,1,20\n1,3,1,30\n".into(),
        "# ts src dst\n10 1 2\n20 2 3\n20 3 é\n30 1 3\n".into(),
        "\"1\", \"2\", 10\n\"2\", \"3\", 20\n3, \"é\", 20\n1, 3, 30\n".into(),
        "1 3 30\n2 3 20\n3 é 20\n1 2 10\n".into(),
        "Links;;\n\nTime;Source ID;\"target\"\n10;1;2\n20;\"2\";3\n20;3;é\n1970-01-01 00:00:30;1;3\n".into(),
    ];
    let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let zipped = [gzip(&CLEAN[..9]), gzip(&CLEAN[9..])].concat();
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16, zipped]) {
        let found = desk.write("log", &bytes).replay("log");
        assert_eq!(found, wanted, "{:?}", String::from_utf8_lossy(&bytes));
    }
    desk.write("first", "2 3 20\n1 3 30\n").write("second", "1 2 10\n3 é 20\n");
    assert_eq!(desk.replay("first second"), wanted);
}

#[test]
fn only_a_log_that_is_out_of_order_is_held_in_memory() {
    let desk = Desk::new();
    assert_says(&desk.write("log", CLEAN).fails(0, "replay log"), "already in order");
    assert_says(&desk.write("log", "a b 2\nb c 1\n").fails(0, "replay log"), "sorted by time");
}

#[test]
fn ids_are_text_and_self_loops_are_only_counted() {
    let desk = Desk::new();
    desk.write("log", "7 007\n007 7\n7 7\n1795292668348461056 1795292668348461057\n");
    let records = desk.replay("log");
    let stats = of_type(&records, "stats");
    assert_eq!(
        [&stats["events"], &stats["nodes"], &stats["edges"], &stats["self_loops"]],
        [4, 4, 2, 1]
    );
    assert!(records.iter().filter_map(|record| record["pairs"].as_array()).all(Vec::is_empty));
}

#[test]
fn a_bad_file_stops_the_command_with_cause_and_place() {
    let desk = Desk::new();
    let cases: [(&[u8], &str); 16] = [
        (b"", "log holds no events"),
        (b"src,dst,ts\n", "log holds no events"),
        (b"a b 1\r\n\r\nb c\r\n", "log, line 3: it has 2 columns where the first row has 3"),
        (b"a b 1\nb c 01/02/2024\n", "log, line 2: the time is not"),
        (b"a b 1\nb c 99999999999\n", "log, line 2: the time is over a day ahead"),
        (b"a,b,1\n\"b,c,2\n", "log, line 2: a quote is not closed"),
        (b"a,b,1\n,c,2\n", "log, line 2: src or dst is missing"),
        (b"a b 1\n\xe9 c 2\n", "log, line 2: it is not UTF-8"),
        (b"left,right\n1,2\n2,3\n", "log, line 1: this looks like a header"),
        (b"src,dst,when\na,b,1\n", "log, line 1: it is unclear which column is the time"),
        (b"a b 1600000000 5\n", "log, line 1: it is unclear which column is the time"),
        (b"src,dst,ts,action\na,b,1,add\na,b,2,remove\n", "log, line 3: column 4 holds an op"),
        (b"{\"src\":1,\"dst\":2}\n{\"src\":1,\"dst\":2,\"op\":\"x\"}", "log, line 2: op is not"),
        (b"a b 2004\nb c 1999\n", "log: the times look like years"),
        (&b"a b 5\nb c -1\n".repeat(300), "log: the times look like weights"),
        (&gzip(CLEAN)[..20], "cannot read log"),
    ];
    for (bytes, message) in cases {
        assert_says(&desk.write("log", bytes).fails(1, "replay log"), message);
    }
    assert_says(&desk.fails(1, "replay absent"), "cannot read absent");
}
