//! Attributes, signals, impressions and arms: from topics, tables and files, to lists and figures.

use std::process::Command;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::formats::change;
use crate::harness::{Running, Workdir, assert_says, json_lines, of_type, stdout};
use crate::http::answer;
use crate::mock::{Mock, SUGGESTIONS};
use crate::real::Real;
use crate::topics::{Keyed, edge, history, latest, op_message, send, send_keyed};

const MILLIS: i64 = 1_700_000_000_000;
const ARMS: &str = "[[arm]]\nname = 'holdout'\nshare = 0.3\nsuggest-by = 'off'\n\
                    [[arm]]\nname = 'plain'\nshare = 0.3\nsuggest-by = 'ra'\n";

fn set(user: &str, attrs: Value) -> String {
    json!({"op": "set", "src": user, "attrs": attrs}).to_string()
}

/// A list's members and reasons, sorted, as `b mutual, c signal`.
fn members(list: &Value) -> String {
    let all = list["suggestions"].as_array().into_iter().flatten();
    all.map(|it| ["id", "reason"].map(|field| it[field].as_str().unwrap()).join(" "))
        .sorted()
        .join(", ")
}

fn served(service: &Running, user: &str) -> String {
    members(&answer(service, &format!("/v1/users/{user}/suggestions")))
}

/// The `set`s and signals in the checkpoint, sorted.
fn exported(dir: &Workdir) -> Vec<String> {
    let events = json_lines(&dir.succeeds("checkpoint export")).into_iter();
    let texts = events.filter_map(|it| match it["op"].as_str()? {
        "set" => Some(format!("{} {}", it["src"].as_str()?, it["attrs"])),
        "signal" => Some(["src", "kind", "dst"].map(|field| it[field].as_str().unwrap()).join(" ")),
        _ => None,
    });
    texts.sorted().collect()
}

#[test]
fn a_change_of_boundary_corrects_published_lists_and_newcomers_get_theirs() {
    let mock = Mock::new();
    let sets = ["a", "b", "c", "hub", "new"].map(|user| {
        set(user, json!({"tenant": 7, "school": (user != "b").then_some(user == "hub")}))
    });
    let links = ["a", "b", "c", "unset"].map(|user| edge(user, "hub", 1));
    send(&mock.brokers, ("edges", 0), sets.into_iter().chain(links));
    let service = mock.start("--every 50ms --within tenant --match-on school --signals view");
    let published = |user: &str| latest(&mock.brokers, SUGGESTIONS).get(user).map(members);
    service.until(|_| published("new").as_deref() == Some("a attribute, c attribute"));
    service.until(|_| published("a").as_deref() == Some("b mutual, c mutual, new attribute"));
    assert_eq!(served(&service, "unset"), "");

    let view = json!({"op": "signal", "kind": "view", "src": "new", "dst": "b"});
    send(&mock.brokers, ("edges", 0), [set("c", json!({"tenant": "8"})), view.to_string()]);
    service.until(|_| published("new").as_deref() == Some("a attribute, b signal"));
    service.until(|_| ["b", "c"].map(published) == ["a mutual", ""].map(|it| Some(it.into())));
    let why =
        |other: &str| answer(&service, &format!("/v1/users/a/explain/{other}"))["why"].clone();
    assert_eq!(
        json!(["c", "unset", "hub", "a", "nobody", "b"].map(why)),
        json!(["boundary", "boundary", "linked", "same_user", "unknown", null])
    );
    service.stop();

    // A reason that no longer holds is gone before the service is ready.
    mock.run_through(11, "--within tenant --strangers --refresh-rate 1");
    assert!(!published("new").unwrap_or_default().contains("signal"));
}

#[test]
fn what_is_past_a_limit_is_rejected_with_its_offset() {
    let mock = Mock::new();
    let many =
        |from: u32, to: u32| set("a", Value::from_iter((from..to).map(|it| (it.to_string(), 1))));
    let signal =
        |kind: Value| json!({"op": "signal", "kind": kind, "src": "a", "dst": "b"}).to_string();
    let messages = [
        many(0, 33),
        many(0, 32),
        many(32, 33),
        set("a", json!({"0": "x".repeat(257)})),
        set("a", json!({"0": [1]})),
        op_message("set", "a", ""),
        signal(json!("poke")),
        signal(Value::Null),
        signal(json!("view")),
    ];
    send(&mock.brokers, ("edges", 0), messages);
    mock.run_through(2, "--signals view");
    let rejected = latest(&mock.brokers, "linkcast.rejected");
    assert_eq!(
        rejected
            .values()
            .map(|it| format!("{} {}", it["offset"], it["reason"].as_str().unwrap()))
            .join(", "),
        "0 too_many_attributes, 2 too_many_attributes, 3 bad_attribute, 4 bad_attribute, 5 bad_attribute, 6 unknown_kind, 7 unknown_kind"
    );
}

#[test]
fn lists_come_in_batches_with_pages_exclusions_and_seeds() {
    let mock = Mock::new();
    let links = [(1, 9), (2, 9), (3, 9), (4, 9), (1, 8), (2, 8)];
    send(&mock.brokers, ("edges", 0), links.map(|(src, dst)| edge(src, dst, 1)));
    send(
        &mock.brokers,
        ("edges", 0),
        [json!({"op": "dismiss", "src": 1, "dst": 4, "ts": 1_700_000_000}).to_string()],
    );
    let service = mock.start("--suggest-by ra");
    service.await_events(7);
    let lists = |body: Value| {
        let (status, answer) = service.post("/v1/suggestions", body);
        assert_eq!(status, 200, "{answer}");
        answer["lists"].as_array().unwrap().iter().map(members).collect_vec()
    };
    let users = json!([{"id": "1"}, {"id": 1, "exclude": [2]}, {"id": "new", "seeds": ["8"]}, {"id": "new"}]);
    assert_eq!(
        lists(json!({"users": users})),
        ["2 mutual, 3 mutual", "3 mutual", "1 seed, 2 seed", ""]
    );
    assert_eq!(lists(json!({"users": users, "k": 1, "offset": 1})), ["3 mutual", "", "2 seed", ""]);
    assert_eq!(lists(json!({"users": vec![json!({"id": "2"}); 1000]})).len(), 1000);
    assert_eq!(service.get("/v1/users/new/suggestions").0, 404);
    let explained = answer(&service, "/v1/users/1/explain/4");
    assert_eq!(
        json!([explained["eligible"], explained["why"], explained["until"]]),
        json!([false, "dismissed", "2024-02-12T22:13:20Z"])
    );

    for (body, status, part) in [
        (json!({"users": vec![json!({"id": "2"}); 1001]}), 400, "at most 1000"),
        (json!({"users": [{"id": "2", "exlude": []}]}), 400, "unknown field `exlude`"),
        (json!({"users": [{"id": 1.5}]}), 400, "text or a whole number"),
        (json!({"users": [{"id": ""}]}), 400, "users[0]"),
        (json!({"users": [{"id": "2", "seeds": vec![1; 257]}]}), 400, "256 seeds"),
        (json!({"users": [], "k": 0}), 400, "k must"),
        (json!({"users": [], "k": 10, "offset": 991}), 400, "add up"),
        (json!({"users": [], "measure": "katz"}), 400, "measure"),
        (json!({"users": [{"id": "x".repeat(2 << 20)}]}), 413, "2 MiB"),
    ] {
        let (found, answer) = service.post("/v1/suggestions", body);
        assert_eq!(found, status, "{answer}");
        assert_says(answer["error"].as_str().unwrap(), part);
    }
}

#[test]
fn a_mapping_gives_attributes_and_kinds() {
    let mock = Mock::new();
    mock.cluster.create_topic("views", 1, 1).unwrap();
    let toml = "signals = ['view', 'messaged']\n\
        [[input]]\ntopic = 'edges'\nsrc = 'by'\ndst = 'to'\nop = 'type'\nattrs = ['profile.city', 'profile.age']\n\
        ops = { edited = 'set', messaged = 'signal' }\n\
        [[input]]\ntopic = 'views'\nformat = 'debezium'\nsrc = 'viewer'\ndst = 'viewed'\nkind = 'view'\n";
    let messages = [
        json!({"type": "edited", "by": 1, "ts": 5, "profile": {"city": "Oslo", "age": 30, "bio": "secret"}}),
        json!({"type": "edited", "by": 1, "ts": 5, "profile": {"age": null}}),
        json!({"type": "messaged", "by": 1, "to": 2}),
    ];
    send(&mock.brokers, ("edges", 0), messages.map(|it| it.to_string()));
    let view = json!({"viewer": 3, "viewed": 1});
    let views =
        [change("c", Value::Null, view.clone(), MILLIS), change("d", view, Value::Null, MILLIS)];
    send(&mock.brokers, ("views", 0), views.map(|it| it.to_string()));
    mock.dir.write("toml", toml);
    assert_says(
        &mock.dir.succeeds(&format!("check --config toml --brokers {}", mock.brokers)),
        r#"set "1" age="30" city="Oslo""#,
    );
    mock.run_through(4, "--config toml");
    assert_eq!(
        exported(&mock.dir),
        ["1 messaged 2", r#"1 {"age":null,"city":"Oslo"}"#, "3 view 1"]
    );
    assert_says(&mock.dir.fails(2, "run --config toml --signals messaged"), "not among --signals");
}

#[test]
fn a_table_of_users_gives_attributes_from_its_export_and_its_changes() {
    let mock = Mock::new();
    let toml = "[[input]]\ntopic = 'edges'\nformat = 'debezium'\nsrc = 'user_id'\nattrs = ['tenant']\n\
        rows = [{ where = 'gone = true', enter = 'erase' }]\n\
        [[bootstrap]]\nfile = 'users.csv'\ntopic = 'edges'\nkey = 'id'\n\
        [[bootstrap]]\nfile = 'schools.csv'\nsrc = 'pupil'\nattrs = ['school']\n\
        [[bootstrap]]\nfile = 'contacts.csv'\nsrc = 'owner'\ndst = 'match'\nkind = 'contact'\n";
    let users = ('a'..='e').zip(1..).map(|(user, id)| format!("{id},{user},x,f")).join("\n");
    mock.dir.write("toml", toml).write("users.csv", format!("id,user_id,tenant,gone\n{users}"));
    mock.dir
        .write("schools.csv", "pupil,school\nf,North\ng,\n")
        .write("contacts.csv", "owner,match\na,f\nd,f\n");
    let row = |id: i64, user: &str, tenant: &str, gone| json!({"id": id, "user_id": user, "tenant": tenant, "gone": gone});
    let keyed = |id: i64, op, before, after| Keyed {
        partition: 0,
        key: json!({"id": id}).to_string(),
        // A change may be dated before the export that it follows.
        value: Some(change(op, before, after, MILLIS - 5000).to_string()),
        millis: Some(MILLIS),
    };
    let changes = [
        keyed(1, "u", Value::Null, row(1, "a", "y", false)),
        keyed(2, "d", row(2, "", "", false), Value::Null),
        keyed(3, "u", Value::Null, row(3, "c", &"y".repeat(300), false)),
        keyed(4, "u", Value::Null, row(4, "d", "x", true)),
    ];
    send_keyed(&mock.brokers, "edges", changes);
    mock.facts_after("--config toml --signals contact --as-of 1699999999");
    let wanted = [
        "a contact f",
        r#"a {"tenant":"y"}"#,
        r#"b {"tenant":null}"#,
        r#"c {"tenant":null}"#,
        r#"e {"tenant":"x"}"#,
        r#"f {"school":"North"}"#,
        r#"g {"school":null}"#,
    ];
    assert_eq!(exported(&mock.dir), wanted);
}

#[test]
fn files_give_the_same_lists_as_json_and_as_a_table() {
    let dir = Workdir::new();
    let events = [
        json!({"op": "set", "src": "a", "attrs": {"city": "Oslo", "status": "pending"}, "ts": 1_700_000_001}),
        json!({"op": "set", "src": "b", "attrs": {"city": "Oslo"}, "ts": 1_700_000_002}),
        json!({"op": "signal", "kind": "view", "src": "a", "dst": "c", "ts": 1_700_000_004}),
        json!({"op": "add", "src": "c", "dst": "d", "ts": 1_700_000_003}),
    ];
    let table = "op,src,dst,ts,kind,attrs\nset,a,,1700000001,,\"{\"\"city\"\":\"\"Oslo\"\"}\"\n\
        set,b,,1700000002,,\"{\"\"city\"\":\"\"Oslo\"\"}\"\nsignal,a,c,1700000004,view,\nadd,c,d,1700000003,,\n";
    dir.write("json", events.iter().join("\n")).write("table", table);
    for file in ["json", "table"] {
        let records = dir.replay(&format!("{file} --suggest 5 --match-on city --signals view"));
        assert_eq!(
            members(records.iter().find(|it| it["user"] == "a").unwrap()),
            "b attribute, c signal"
        );
        let output = dir.command(&format!("replay {file}")).output().unwrap();
        assert_says(
            &String::from_utf8_lossy(&output.stderr),
            "not listed under the setting signals",
        );
    }
    dir.write("bad", format!("{}\n{}", events[3], set("a", json!({"city": {}}))));
    assert_says(&dir.fails(1, "replay bad"), "line 2: attrs must be");

    dir.write("graph", ["a", "b", "c"].map(|user| edge(user, "hub", 1_700_000_000)).join("\n"));
    for measure in ["ra", "katz"] {
        let top = json_lines(
            &dir.succeeds(&format!("predict json graph --within city --json --measure {measure}")),
        );
        assert_eq!(top[0]["pairs"].as_array().unwrap().len(), 1, "{top:?}");
    }
}

#[test]
fn arms_show_in_lists_figures_and_metrics() {
    let mock = Mock::with_events(1500);
    mock.dir.write("toml", ARMS);
    let records = mock.dir.replay("log --config toml --suggest 3 --learn 0.1");
    let lists = records.iter().filter(|it| it["type"] == "user");
    let kinds = lists
        .clone()
        .map(|it| format!("{} {}", it["arm"], it["measure"]))
        .unique()
        .sorted()
        .join(", ");
    assert_eq!(kinds, r#""default" "learned", "holdout" "off", "plain" "ra""#);
    let held_out = lists.clone().filter(|it| it["arm"] == "holdout").collect_vec();
    assert!(held_out.iter().all(|it| members(it).is_empty()));
    assert_eq!(of_type(&records, "quality")["arms"][0]["lift"], Value::Null);

    let list = lists.clone().find(|it| it["arm"] == "plain" && !members(it).is_empty()).unwrap();
    let [user, other] =
        [&list["user"], &list["suggestions"][0]["id"]].map(|it| it.as_str().unwrap());
    send(&mock.brokers, ("edges", 0), ["shown", "add"].map(|op| op_message(op, user, other)));
    let service = mock.start("--config toml --every 50ms --learn 0.1");
    service.until(|it| it.metric(r#"arm_accepted{arm="plain"}"#) == Some(1.0));
    let lift = ["low", "mean", "high"]
        .map(|it| service.metric(&format!(r#"arm_lift{{arm="plain",bound="{it}"}}"#)).unwrap());
    assert!(lift.is_sorted() && lift[0] < lift[2]);
    service.await_events(1502);
    let path =
        format!("/v1/users/{}/suggestions?measure=ra", held_out[0]["user"].as_str().unwrap());
    assert_eq!(answer(&service, &path)["suggestions"], json!([]));

    for (toml, part) in [
        (ARMS.replace("0.3", "0.6"), "add up to at most 1"),
        (ARMS.replace("'ra'", "'katz'"), "arm 2"),
    ] {
        assert_says(&mock.dir.write("toml", toml).fails(2, "replay log --config toml"), part);
    }
}

#[test]
#[ignore = "needs a broker"]
fn the_example_backend_reports_what_it_shows_and_that_rests() {
    let (example, manual) = (
        include_str!("../../examples/backend.py"),
        include_str!("../../docs/how-to/show-suggestions.md"),
    );
    assert!(manual.contains(example), "the manual's copy differs");
    let real = Real::new().with_events(300);
    let service = real.start("--every 100ms --fatigue 1/1d");
    let topic = format!("{}.suggestions", real.topic);
    service.await_events(300);
    service.until(|_| latest(&real.brokers, &topic).contains_key("1"));

    let mut backend =
        Command::new(std::env::var("DEBEZIUM_PYTHON").expect("DEBEZIUM_PYTHON is set"));
    let seen =
        stdout(backend.args(["-c", example, &real.brokers, &topic, &real.topic, "1", "nobody"]));
    assert_eq!(seen.matches("'1' sees").count(), 3, "{seen}");
    service.until(|it| it.metric(r#"arm_shown{arm="default"}"#) == Some(3.0));
    let shown = history(&real.brokers, &real.topic)
        .into_iter()
        .filter(|it| it.1["op"] == "shown")
        .collect_vec();
    service.until(|_| {
        let list = latest(&real.brokers, &topic).remove("1").unwrap_or_default();
        list["suggestions"]
            .as_array()
            .into_iter()
            .flatten()
            .all(|it| shown.iter().all(|shown| shown.1["dst"] != it["id"]))
    });
}
