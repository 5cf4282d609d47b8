//! However Debezium's messages interleave, the graph ends as a query of the tables does.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use fastrand::Rng;
use itertools::Itertools;
use linkcast::checkpoint::Checkpoint;
use linkcast::input::{Decoded, Decoder, Deserializer, Mapping, Message};
use linkcast::{Engine, Event, Op, Settings, Time};
use serde_json::{Value, json};

use crate::checkpoints::restored;

const USERS: i64 = 12;
const PARTITIONS: i64 = 3;
/// In the order of the recipe's inputs.
const FRIENDSHIPS: usize = 0;
const BLOCKS: usize = 1;
const PEOPLE: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    FullIdentity,
    DefaultIdentity,
    FlattenedRewrite,
    FlattenedTombstone,
}

/// A key, and a value unless it is a tombstone.
type Record = (i64, Option<Value>);

struct Database {
    form: Form,
    tables: [BTreeMap<i64, Value>; 3],
    /// By table and partition. None until the snapshot.
    topics: Option<BTreeMap<(usize, i64), Vec<Record>>>,
    deleted_users: BTreeSet<i64>,
    next_id: i64,
    millis: i64,
}

impl Database {
    fn send(
        &mut self,
        table: usize,
        id: i64,
        op: &str,
        before: Option<Value>,
        after: Option<Value>,
    ) {
        let Some(topics) = &mut self.topics else { return };
        let defaults = json!({"id": id, "user_id": 0, "friend_id": 0, "blocker_id": 0, "blocked_id": 0,
            "status": "pending", "minor": false, "discoverable": true, "deleted_at": null});
        let before = match self.form {
            Form::FullIdentity => before,
            _ => (op == "d").then_some(defaults),
        };
        // A snapshot's rows carry the time of reading, which later changes may precede.
        let millis = self.millis + if op == "r" { 5000 } else { 0 };
        let value = match self.form {
            Form::FlattenedTombstone => after,
            Form::FlattenedRewrite => after.or(before).map(|mut row| {
                row["__deleted"] = json!((op == "d").to_string());
                row
            }),
            _ => Some(
                json!({"op": op, "before": before, "after": after, "source": {"ts_ms": millis}}),
            ),
        };
        let log = topics.entry((table, id % PARTITIONS)).or_default();
        log.push((id, value));
        if op == "d" && matches!(self.form, Form::FullIdentity | Form::DefaultIdentity) {
            log.push((id, None));
        }
    }

    fn put(&mut self, table: usize, id: i64, mut row: Value) {
        row["id"] = json!(id);
        let before = self.tables[table].insert(id, row.clone());
        self.send(table, id, if before.is_some() { "u" } else { "c" }, before, Some(row));
    }

    fn insert(&mut self, table: usize, row: Value) {
        self.next_id += 1;
        self.put(table, self.next_id, row);
    }

    fn delete(&mut self, table: usize, id: i64) -> Option<Value> {
        let before = self.tables[table].remove(&id)?;
        self.send(table, id, "d", Some(before.clone()), None);
        Some(before)
    }

    fn snapshot(&mut self) {
        (self.topics, self.deleted_users) = (Some(BTreeMap::new()), BTreeSet::new());
        for (table, rows) in self.tables.clone().into_iter().enumerate() {
            rows.into_iter().for_each(|(id, row)| self.send(table, id, "r", None, Some(row)));
        }
    }

    fn change(&mut self, rng: &mut Rng) {
        // Many changes share a time, as those of one transaction do.
        self.millis += i64::from(rng.u8(..4) == 0);
        let (a, b) = (rng.i64(1..=USERS), rng.i64(1..=USERS));
        let status = ["accepted", "accepted", "pending", "declined"][rng.usize(..4)];
        let table = [FRIENDSHIPS, FRIENDSHIPS, BLOCKS][rng.usize(..3)];
        let any = rng.choice(self.tables[table].keys().copied().collect_vec());
        match (rng.u8(..20), any) {
            (0..6, _) => {
                self.insert(FRIENDSHIPS, json!({"user_id": a, "friend_id": b, "status": status}))
            }
            (6, _) => self.insert(BLOCKS, json!({"blocker_id": a, "blocked_id": b})),
            (7..10, Some(id)) => _ = self.delete(table, id),
            (10..12, Some(id)) => {
                let row = self.delete(table, id).unwrap();
                self.insert(table, row);
            }
            (12..15, Some(id)) => {
                let mut row = self.tables[table][&id].clone();
                let (column, value) =
                    [("status", json!(status)), ("friend_id", json!(b)), ("note", json!(a))]
                        [rng.usize(..3)]
                    .clone();
                row[column] = value;
                self.put(table, id, row);
            }
            (15, _) if self.delete(PEOPLE, a).is_some() => {
                self.deleted_users.insert(a);
                // Some schemas cascade, and some leave the rows.
                let rows = self.tables[table].iter().filter(|it| ends(it.1).contains(&a));
                rows.map(|it| *it.0)
                    .collect_vec()
                    .into_iter()
                    .for_each(|id| _ = self.delete(table, id));
            }
            _ => {
                self.deleted_users.remove(&a);
                let [minor, hidden, gone] = [(); 3].map(|()| rng.u8(..4) == 0);
                let deleted_at = gone.then_some(self.millis);
                self.put(
                    PEOPLE,
                    a,
                    json!({"minor": minor, "discoverable": !hidden, "deleted_at": deleted_at}),
                );
            }
        }
    }

    fn query(&self) -> BTreeSet<(Op, [i64; 2])> {
        let pairs =
            self.tables[FRIENDSHIPS].values().filter_map(|row| match (&row["status"], ends(row)) {
                (status, [a, b]) if status == "accepted" => Some((Op::Add, [a.min(b), a.max(b)])),
                (status, ends) => (status == "pending").then_some((Op::Request, ends)),
            });
        let pairs = pairs.chain(self.tables[BLOCKS].values().map(|row| (Op::Block, ends(row))));
        let users = self.tables[PEOPLE].iter().flat_map(|(&id, row)| {
            let hides = row["minor"] == true || row["discoverable"] == false;
            [
                hides.then_some((Op::Hide, [id, 0])),
                row["deleted_at"].is_i64().then_some((Op::Suspend, [id, 0])),
            ]
        });
        let snapshot = pairs.filter(|(_, [a, b])| a != b).chain(users.flatten());
        snapshot
            .filter(|(_, ends)| !ends.iter().any(|end| self.deleted_users.contains(end)))
            .collect()
    }
}

fn ends(row: &Value) -> [i64; 2] {
    let columns = if row["user_id"].is_i64() {
        ["user_id", "friend_id"]
    } else {
        ["blocker_id", "blocked_id"]
    };
    columns.map(|column| row[column].as_i64().unwrap())
}

/// The inputs of the recipe in the docs.
fn deserializers() -> Vec<Deserializer> {
    let recipe = include_str!("../../docs/how-to/follow-a-database.md")
        .split("```")
        .find_map(|it| it.strip_prefix("toml"));
    let mut inputs: BTreeMap<String, Vec<Mapping>> = toml::from_str(recipe.unwrap()).unwrap();
    inputs.remove("input").unwrap().iter().map(|it| Deserializer::new(it, "").unwrap()).collect()
}

#[test]
fn the_graph_equals_the_tables_in_any_order_of_partitions_with_compaction_and_restarts() {
    let forms = [
        Form::FullIdentity,
        Form::DefaultIdentity,
        Form::FlattenedRewrite,
        Form::FlattenedTombstone,
    ];
    for (seed, form) in itertools::iproduct!(0..50, forms) {
        let rng = &mut Rng::with_seed(seed);
        let (tables, deleted_users) = Default::default();
        let mut database = Database {
            form,
            tables,
            topics: None,
            deleted_users,
            next_id: 0,
            millis: 1_700_000_000_000,
        };
        (0..100).for_each(|_| database.change(rng));
        database.snapshot();
        (0..300).for_each(|_| database.change(rng));

        let partitions = database.topics.take().unwrap().into_iter().map(|((table, _), log)| {
            let compacted = if rng.bool() { rng.usize(..=log.len()) } else { 0 };
            let is_kept = |&at: &usize| {
                at >= compacted || log[at + 1..compacted].iter().all(|it| it.0 != log[at].0)
            };
            (
                table,
                (0..log.len()).filter(is_kept).map(|at| log[at].clone()).collect::<VecDeque<_>>(),
            )
        });
        let (mut partitions, mut deserializers) = (partitions.collect_vec(), deserializers());
        let (mut engine, decoder) = (
            Engine::new(Settings::default()).unwrap(),
            Decoder { time_unit: None, clock: Time::MAX },
        );
        while !partitions.is_empty() {
            let at = rng.usize(..partitions.len());
            let (table, log) = &mut partitions[at];
            for (id, value) in log.drain(..rng.usize(..40).min(log.len())) {
                let (key, value) = (
                    json!({"id": id}).to_string(),
                    value.map_or(String::new(), |it| it.to_string()),
                );
                let message = Message {
                    key: key.as_bytes(),
                    value: value.as_bytes(),
                    recorded: Some(Time::from_millis(database.millis + 9000)),
                };
                let Ok(Decoded::Row(change)) = deserializers[*table].read(message, &decoder) else {
                    panic!("{value}")
                };
                engine.apply_row(&change).unwrap();
            }
            partitions.retain(|it| !it.1.is_empty());
            match rng.u8(..6) {
                0 => {
                    engine = restored(
                        &Checkpoint { snapshot: engine.snapshot(), ..Checkpoint::default() }
                            .to_bytes(),
                        &Settings::default(),
                    )
                }
                1 => _ = engine.cycle(),
                _ => {}
            }
        }

        let snapshot = engine.snapshot();
        let found = snapshot.to_events().filter(|it| it.op != Op::Remove).map(|it| {
            let [a, b] = [it.src, it.dst].map(|id| id.parse().unwrap_or(0));
            (it.op, if it.op == Op::Add { [a.min(b), a.max(b)] } else { [a, b] })
        });
        let wanted = database.query();
        assert_eq!(found.collect::<BTreeSet<_>>(), wanted, "seed {seed}, {form:?}");
        let is_active = |user: &i64| !wanted.contains(&(Op::Suspend, [*user, 0]));
        let active = wanted.iter().filter(|it| it.0 == Op::Add && it.1.iter().all(is_active));
        let edges =
            serde_json::to_value(engine.cycle().iter().find(|it| it.key() == "stats")).unwrap();
        assert_eq!(edges["edges"], active.count(), "seed {seed}, {form:?}");
    }
}

/// An engine beside one table, whose rows have the columns `a`, `b` and `flag`.
struct OneTable(Engine, Deserializer);

impl OneTable {
    fn new(mapping: &str, events: &str) -> OneTable {
        let mapping =
            toml::from_str(&format!("format = 'debezium'\nsrc = 'a'\n{mapping}")).unwrap();
        let engine = Engine::new(Settings::default()).unwrap();
        OneTable(engine, Deserializer::new(&mapping, "table").unwrap()).events(events)
    }

    /// Each is an op and its ids, and comes at the current event time.
    fn events(mut self, events: &str) -> OneTable {
        for mut words in events.split_terminator(", ").map(|event| event.split(' ')) {
            let op = words.next().unwrap().parse().unwrap();
            let [src, dst] = [(); 2].map(|()| words.next().unwrap_or_default().into());
            self.0
                .apply(&[Event {
                    src,
                    dst,
                    op,
                    time: Some(Time::from_seconds(1_600_000_000)),
                    detail: None,
                }])
                .unwrap();
        }
        self
    }

    /// A change to the row with the key 1, which shows no old row.
    fn change(mut self, op: &str, after: Value) -> OneTable {
        let value = json!({"op": op, "after": after, "source": {"ts_ms": 1_700_000_000_000_i64}})
            .to_string();
        let message = Message { key: br#"{"id":1}"#, value: value.as_bytes(), recorded: None };
        let Ok(Decoded::Row(change)) =
            self.1.read(message, &Decoder { time_unit: None, clock: Time::MAX })
        else {
            panic!("{value}")
        };
        self.0.apply_row(&change).unwrap();
        let bytes = Checkpoint { snapshot: self.0.snapshot(), ..Checkpoint::default() }.to_bytes();
        OneTable(restored(&bytes, &Settings::default()), self.1)
    }

    fn snapshot(&mut self) -> String {
        let snapshot = self.0.snapshot();
        let snapshot = snapshot
            .to_events()
            .map(|it| format!("{} {} {}", it.op.name(), it.src, it.dst).trim().to_owned());
        snapshot.sorted().join(", ")
    }
}

#[test]
fn a_user_whom_a_row_erased_returns_if_it_changes_back_but_not_if_it_is_deleted() {
    let erased = || {
        OneTable::new("rows = [{ where = 'flag = true', enter = 'erase' }]", "add u v")
            .change("c", json!({"a": "u", "flag": true}))
    };
    assert_eq!(erased().change("d", Value::Null).events("add u w").snapshot(), "");
    assert_eq!(
        erased().change("u", json!({"a": "u", "flag": false})).0.snapshot().census(),
        [(Op::Add, 0), (Op::Erase, 1)]
    );
}

#[test]
fn rows_that_share_a_key_do_not_replace_each_other() {
    let blocks = OneTable::new("dst = 'b'\nrows = [{ enter = 'block' }]", "");
    let mut blocks =
        blocks.change("c", json!({"a": "u", "b": "v"})).change("c", json!({"a": "u", "b": "w"}));
    assert_eq!(blocks.snapshot(), "block u v, block u w");
}

#[test]
fn neither_an_event_nor_a_row_lifts_what_the_other_has_asked_for() {
    let users = || OneTable::new("rows = [{ where = 'flag = true', enter = 'hide' }]", "");
    let row = |flag: bool| json!({"a": "u", "flag": flag});
    assert_eq!(users().change("c", row(true)).events("hide u, unhide u").snapshot(), "hide u");
    assert_eq!(
        users().change("c", row(true)).events("hide u").change("u", row(false)).snapshot(),
        "hide u"
    );
    assert_eq!(users().events("hide u").change("u", row(false)).snapshot(), "hide u");
    assert_eq!(users().change("c", row(true)).change("u", row(false)).snapshot(), "");
}
