//! The recipe in the docs, against real PostgreSQL, Debezium and Kafka.
//!
//! `DEBEZIUM_PYTHON` names a Python that has `pydbzengine` and `confluent-kafka`, and
//! `POSTGRES_BIN` the folder of PostgreSQL's programs.

use std::fs::File;
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::SystemTime;

use fastrand::Rng;
use itertools::Itertools;
use linkcast::Time;

use crate::harness::{Process, Workdir, eventually, stdout};
use crate::real::Real;
use crate::topics::history;

const TABLES: [&str; 3] = ["users", "friendships", "blocks"];
const USERS: u32 = 150;
const NOBODY: u32 = 65534;
/// Each fact as `Workdir::facts` gives it.
const QUERY: &str = "
    select 'add ' || least(user_id::text collate \"C\", friend_id::text) || ' ' || greatest(user_id::text collate \"C\", friend_id::text)
        from friendships where status = 'accepted' and user_id <> friend_id
    union select 'request ' || user_id || ' ' || friend_id from friendships where status = 'pending' and user_id <> friend_id
    union select 'block ' || blocker_id || ' ' || blocked_id from blocks where blocker_id <> blocked_id
    union select 'hide ' || id from users where minor or not discoverable
    union select 'suspend ' || id from users where deleted_at is not null";

struct Postgres {
    port: u16,
    folder: Workdir,
}

impl Postgres {
    fn start() -> Postgres {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let postgres = Postgres { port, folder: Workdir::new() };
        if postgres.is_root() {
            chown(postgres.folder.0.path(), Some(NOBODY), None).unwrap();
        }
        stdout(postgres.program("initdb").args([
            "-U",
            "postgres",
            "-A",
            "trust",
            "--no-sync",
            "data",
        ]));
        let options = format!("-h 127.0.0.1 -p {port} -k '' -c wal_level=logical -c fsync=off");
        stdout(
            postgres.program("pg_ctl").args(["start", "-D", "data", "-l", "log", "-o", &options]),
        );
        postgres.sql(include_str!("../debezium/schema.sql"));
        postgres
    }

    fn is_root(&self) -> bool {
        Path::new("/proc/self").metadata().unwrap().uid() == 0
    }

    /// PostgreSQL refuses to run as root.
    fn program(&self, name: &str) -> Command {
        let mut command = Command::new(Path::new(&variable("POSTGRES_BIN")).join(name));
        if self.is_root() {
            command.uid(NOBODY);
        }
        command.current_dir(self.folder.0.path());
        command
    }

    fn sql(&self, statements: &str) -> String {
        let mut psql = self.program("psql");
        psql.args(["-XqAt", "-v", "ON_ERROR_STOP=1", "-h", "127.0.0.1", "-U", "postgres"]);
        self.folder.write("statements", statements);
        stdout(psql.args(["-p", &self.port.to_string(), "-f", "statements"]))
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = self.program("pg_ctl").args(["stop", "-D", "data", "-m", "immediate"]).output();
    }
}

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set"))
}

/// Seeded transactions, of every kind that timestamps alone would get wrong.
fn workload(rng: &mut Rng, count: usize) -> String {
    let transaction = |_| {
        let (a, b) = (rng.u32(1..=USERS), rng.u32(1..=USERS));
        let status = ["accepted", "accepted", "accepted", "pending", "declined"][rng.usize(..5)];
        let both = format!(
            "exists (select from users where id = {a}) and exists (select from users where id = {b})"
        );
        let befriend = |a, b| {
            format!(
                "insert into friendships (user_id, friend_id, status) select {a}, {b}, '{status}' where {both} on conflict do nothing;"
            )
        };
        let one = |table| format!("id = (select min(id) from {table} where id % {USERS} >= {a})");
        let (friendship, block) = (one("friendships"), one("blocks"));
        let statements = match rng.u8(..24) {
            0..4 => befriend(a, b),
            4..9 => befriend(a, b) + &befriend(b, a),
            9 | 10 => format!("insert into blocks (blocker_id, blocked_id) select {a}, {b} where {both};"),
            11 => format!("delete from friendships where {friendship};"),
            12 => format!(
                "create temp table old on commit drop as select * from friendships where user_id = {a};
                 delete from friendships where user_id = {a};
                 insert into friendships (user_id, friend_id, status) select user_id, friend_id, status from old;"
            ),
            13 => format!("update friendships set id = nextval('friendships_id_seq') where {friendship};"),
            14 | 15 => format!("update friendships set status = '{status}' where user_id = {a} and friend_id >= {b};"),
            16 => format!("update friendships set updated_at = now() where user_id = {a}; update blocks set created_at = now() where {block};"),
            17 => format!("delete from blocks where {block};"),
            18 if rng.bool() => format!("delete from users where id = {a};"),
            18 | 19 => format!("insert into users (id) values ({a}) on conflict (id) do update set last_seen_at = now();"),
            20 | 21 => format!("update users set deleted_at = {} where id = {a};", ["now()", "null", "null"][rng.usize(..3)]),
            _ => format!("update users set minor = {}, discoverable = {} where id = {a};", rng.u8(..4) == 0, rng.u8(..4) > 0),
        };
        format!("begin; {statements} commit;\n")
    };
    (0..count).map(transaction).collect()
}

/// Starts from a snapshot, or else from exports, and follows the tables through compaction and a crash.
fn follows_the_tables(seed: u64, is_full: bool, has_snapshot: bool, transform: &str) {
    let (postgres, real, rng) = (Postgres::start(), Real::new(), &mut Rng::with_seed(seed));
    for table in TABLES {
        let identity = if is_full { "full" } else { "default" };
        postgres.sql(&format!("alter table {table} replica identity {identity}"));
        real.create_compacted(&format!("{}.public.{table}", real.topic));
    }
    postgres.sql(&format!("insert into users (id) select generate_series(1, {USERS})"));
    postgres.sql(&workload(rng, 600));

    let mut connector = Command::new(variable("DEBEZIUM_PYTHON"));
    connector
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/debezium/connector.py"))
        .arg(&real.brokers);
    connector
        .args([format!("database.port={}", postgres.port), format!("topic.prefix={}", real.topic)]);
    connector.arg(format!("snapshot.mode={}", if has_snapshot { "initial" } else { "no_data" }));
    let log = File::create(real.dir.path("connector.log")).unwrap();
    connector.args(transform.split_whitespace()).current_dir(real.dir.0.path());
    let _connector =
        Process(connector.stderr(log.try_clone().unwrap()).stdout(log).spawn().unwrap());
    let log = || std::fs::read_to_string(real.dir.path("connector.log")).unwrap();
    let has_slot = || {
        postgres.sql("select 1 from pg_replication_slots where confirmed_flush_lsn is not null")
            == "1\n"
    };
    assert!(eventually(has_slot), "{}", log());
    // These overlap with the snapshot, or with the exports.
    postgres.sql(&workload(rng, 300));

    let recipes = include_str!("../../docs/how-to/follow-a-database.md")
        .split("```")
        .filter_map(|it| it.strip_prefix("toml"));
    let toml = recipes.take(if has_snapshot { 1 } else { 2 }).join("");
    real.dir.write("toml", toml.replace("db.public", &format!("{}.public", real.topic)));
    let as_of = Time::from(SystemTime::now());
    for table in TABLES {
        real.dir.write(
            &format!("{table}.csv"),
            postgres.sql(&format!("copy {table} to stdout csv header")),
        );
    }
    let flags =
        format!("--brokers {} --group {} --config toml --as-of {as_of}", real.brokers, real.topic);
    let start = || real.dir.start(&format!("{flags} --checkpoint-every 200ms --suggest 0"));
    let has_caught_up = || {
        let wanted = postgres.sql(QUERY).lines().sorted().join(", ");
        let is_equal =
            || real.dir.path("linkcast-state/checkpoint").exists() && real.dir.facts() == wanted;
        assert!(eventually(is_equal), "{}\n{wanted}\n{}", real.dir.facts(), log());
    };
    let service = start();
    has_caught_up();
    postgres.sql(&workload(rng, 200));
    service.kill();

    let topic = format!("{}.public.friendships", real.topic);
    let compacted = real.gaps(&topic);
    postgres.sql(&workload(rng, 800));
    let fills_a_segment =
        || postgres.sql("update friendships set updated_at = now() where id % 5 = 0");
    assert!(
        eventually(|| (fills_a_segment(), real.gaps(&topic) > compacted + 500).1),
        "not compacted"
    );
    let service = start();
    has_caught_up();
    real.dir.succeeds(&format!("check {flags}"));
    assert_eq!(history(&real.brokers, &format!("{}.rejected", real.topic)), []);
    service.stop();

    // From nothing, on what compaction has left.
    std::fs::remove_dir_all(real.dir.path("linkcast-state")).unwrap();
    let _service = start();
    has_caught_up();
}

fn flattened(mode: &str) -> String {
    format!(
        "transforms=flat transforms.flat.type=io.debezium.transforms.ExtractNewRecordState \
         transforms.flat.delete.tombstone.handling.mode={mode}"
    )
}

#[test]
#[ignore = "needs a broker, PostgreSQL and Debezium"]
fn with_the_full_replica_identity() {
    follows_the_tables(1, true, true, "");
}

#[test]
#[ignore = "needs a broker, PostgreSQL and Debezium"]
fn with_the_default_replica_identity() {
    follows_the_tables(2, false, true, "");
}

#[test]
#[ignore = "needs a broker, PostgreSQL and Debezium"]
fn from_exports_with_deletes_flattened_to_rows() {
    follows_the_tables(3, false, false, &flattened("rewrite"));
}

#[test]
#[ignore = "needs a broker, PostgreSQL and Debezium"]
fn with_deletes_flattened_to_tombstones() {
    follows_the_tables(4, false, true, &flattened("tombstone"));
}
