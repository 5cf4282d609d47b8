//! The API. The page is tested in `tests/browser`.

use std::io::{Read, Write};
use std::net::TcpStream;

use itertools::Itertools;
use linkcast::{Measure, Reach};
use serde_json::{Value, json};

use crate::harness::{Running, assert_says};
use crate::mock::{Mock, PREDICTIONS};
use crate::topics::{edge, latest, op_message, send};

const HOSTILE: &str = "<img src=x onerror=alert(1)>";

pub fn answer(service: &Running, path: &str) -> Value {
    let (status, body) = service.get(path);
    assert_eq!(status, 200, "{path}: {body}");
    serde_json::from_str(&body).unwrap()
}

/// `a` shares two friends with `b`, and one each with `c,d` and with the hostile id.
fn serving(flags: &str) -> (Mock, Running) {
    let mock = Mock::new();
    let links = [("a", "x"), ("a", "y/z"), ("b", "x"), ("b", "y/z"), ("c,d", "x"), (HOSTILE, "x")];
    send(&mock.brokers, ("edges", 0), links.map(|(src, dst)| edge(src, dst, 1)));
    mock.dir.write("token", "sesame\n");
    let service = mock.start(flags);
    service.await_events(links.len());
    (mock, service)
}

/// The whole response to a request that is sent as it stands.
fn raw(service: &Running, path: &str, headers: &str) -> String {
    let mut stream = TcpStream::connect(&service.address).unwrap();
    let request = format!("GET {path} HTTP/1.1\r\n{headers}\r\nConnection: close\r\n\r\n");
    let mut response = String::new();
    // A server that refuses to read on resets the connection after its answer.
    let _ = stream.write_all(request.as_bytes());
    let _ = stream.read_to_string(&mut response);
    response
}

#[test]
fn every_documented_path_answers_with_the_documented_fields() {
    let (mock, service) = serving("");
    let api = answer(&service, "/openapi.json");
    for (template, item) in api["paths"].as_object().unwrap() {
        let examples =
            [("{id}", "a"), ("{other}", "b"), ("{a}", "a"), ("{b}", "b"), ("{measure}", "ra+ra")];
        let path =
            examples.iter().fold(template.clone(), |path, (name, it)| path.replace(name, it));
        let status = |path: &str| match item.get("post") {
            Some(_) => service.post(path, json!({"users": []})).0,
            None => service.get(path).0,
        };
        assert_eq!(status(&path), 200, "{path}");
        assert!(!path.starts_with("/v1") || status(&format!("{path}?id=1")) == 400, "{path}");
        let schema = &item["get"]["responses"]["200"]["content"]["application/json"]["schema"];
        if let Some(name) = schema["$ref"].as_str() {
            let fields = api.pointer(&name[1..]).unwrap()["properties"].as_object().unwrap();
            // These are there only at times.
            let occasional = ["top_events", "graph", "arm", "arms", "why", "until", "ignored"];
            let is_usual = |key: &&String| !occasional.contains(&key.as_str());
            let found = answer(&service, &path);
            assert!(
                found
                    .as_object()
                    .unwrap()
                    .keys()
                    .filter(is_usual)
                    .eq(fields.keys().filter(is_usual)),
                "{path}"
            );
        }
    }
    let documented =
        &api["paths"]["/v1/users/{id}/suggestions"]["get"]["parameters"][2]["schema"]["enum"];
    let live = Measure::reaching(Reach::Live).map(Measure::name);
    assert_eq!(
        *documented,
        json!(["learned"].into_iter().chain(live).chain(["degree", "recency"]).collect_vec())
    );
    let published = latest(&mock.brokers, PREDICTIONS);
    for (path, key) in
        [("/v1/top/cn", "top/cn/0"), ("/v1/stats", "stats"), ("/v1/quality", "quality")]
    {
        let mut record = answer(&service, path);
        assert!(
            record.as_object_mut().unwrap().remove("age_seconds").unwrap().as_f64() < Some(10.0)
        );
        assert_eq!(record, published[key]);
    }
    assert_eq!(answer(&service, "/v1/pairs/x/y%2Fz")["scores"]["ra"], 1.0);
    assert_says(&service.get("/metrics").1, r#"count{route="/v1/pairs/{a}/{b}",status="200"} 3"#);
}

#[test]
fn suggestions_follow_the_live_graph_between_cycles() {
    let (mock, service) = serving("--every 1h --suggest-by cn");
    let suggested = |query: &str| {
        let list = answer(&service, &format!("/v1/users/a/suggestions{query}"));
        list["suggestions"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["id"].as_str().unwrap())
            .join(" ")
    };
    let best =
        json!([{"id": "b", "score": 0.75, "mutual": 2, "via": ["x", "y/z"], "reason": "mutual"}]);
    assert_eq!(answer(&service, "/v1/users/a/suggestions?k=1&measure=ra")["suggestions"], best);
    assert_eq!(suggested("?k=&measure=&exclude="), format!("b c,d {HOSTILE}"));
    assert_eq!(suggested("?k=1&exclude=b,nobody&exclude=c%2Cd"), HOSTILE);

    send(
        &mock.brokers,
        ("edges", 1),
        [op_message("block", "b", "a"), op_message("hide", "c,d", "")],
    );
    service.until(|_| suggested("?measure=learned") == HOSTILE);
    assert_eq!(service.get("/v1/users/c,d/suggestions").0, 200);
    let refusals = ["a/b", "b/a", "a/c,d", "a/nobody", "a/a"]
        .map(|it| service.get(&format!("/v1/pairs/{it}")));
    assert_eq!(refusals.iter().all_equal_value().unwrap().0, 404);
}

#[test]
fn requests_past_the_limits_are_refused_and_idle_clients_shut_nobody_out() {
    let (_mock, service) = serving("");
    for (path, status) in [
        ("/v1/users/nobody/suggestions", 404),
        ("/v1/users/a/suggestions?k=100", 200),
        ("/v1/users/a/suggestions?k=101", 400),
        ("/v1/users/a/suggestions?k=0", 400),
        ("/v1/users/a/suggestions?measure=katz", 400),
        ("/v1/users/a/suggestions?exlude=b", 400),
        ("/v1/users/%ff/suggestions", 400),
        ("/v1/top/ra?page=1", 404),
    ] {
        let (found, body) = service.get(path);
        assert!(found == status && body.starts_with('{'), "{path}: {found} {body}");
    }
    assert_says(&raw(&service, "/healthz", &format!("Padding: {}", "x".repeat(40_000))), " 431 ");
    assert_says(&raw(&service, "/v1/top/ra", "Host: rebound.example"), " 403 ");

    let mut idle = (0..520).map(|_| TcpStream::connect(&service.address).unwrap()).collect_vec();
    assert_eq!(service.get("/healthz").0, 200);
    assert_eq!(idle[0].read(&mut [0]).unwrap(), 0, "the oldest was closed");
}

#[test]
fn with_a_token_only_its_bearer_sees_users() {
    let (mock, service) = serving("--token-file token");
    for path in ["/v1/top/ra", "/v1/pairs/a/b", "/v1/users/a/suggestions", "/v1/users/a/explain/b"]
    {
        assert_eq!(service.get(path).0, 401);
        assert_says(&raw(&service, path, "Authorization: Bearer sesam"), " 401 ");
        assert_says(&raw(&service, path, "Authorization: Bearer sesame"), " 200 ");
    }
    assert_eq!(service.post("/v1/suggestions", json!({"users": []})).0, 401);
    let open = "/ /metrics /healthz /readyz /v1/stats /v1/quality /v1/history /page/overview";
    for path in open.split(' ').chain(["/page/charts/degrees?width=400"]) {
        let (status, body) = service.get(path);
        assert!(status == 200 && !body.contains("sesame") && !body.contains("c,d"), "{path}");
    }
    assert!(!service.stop().contains("sesame"));
    assert_says(
        &mock.dir.write("token", "\n").fails(1, "run --token-file token"),
        "must hold one token",
    );
}
