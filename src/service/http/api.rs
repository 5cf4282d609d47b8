//! The handlers of `/v1`, the probes and the metrics: the published records, and queries of the live graph.

use std::fmt::Display;
use std::str::FromStr;
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use axum::Json;
use axum::extract::rejection::PathRejection;
use axum::extract::{self, Path, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::Semaphore;

use super::batch;
use super::refused::Refused;
use crate::engine::{ListRequest, Query, Settings};
use crate::event::{Id, Time};
use crate::record::{Body, Explanation, Page, PairScores, Quality, Record, Stats, UserList};
use crate::replica::Status;
use crate::service::history::Sample;
use crate::service::shared::Shared;

/// The most queries that may run or wait at once.
const MOST_QUERIES: usize = 256;

/// A record, and how current the graph is.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}Answer")]
pub struct Answer<T> {
    #[serde(rename = "type")]
    kind: &'static str,
    #[serde(flatten)]
    body: T,
    /// The events that it reflects.
    events: u64,
    /// The newest event time.
    time: Option<Time>,
    /// Everything that was sent to the input longer ago than this has been applied.
    age_seconds: Option<f64>,
}

/// The lists of several users, in the order in which they were asked for.
#[derive(Serialize, JsonSchema)]
pub struct Lists {
    lists: Vec<Answer<UserList>>,
}

type Answered<T> = Result<Json<Answer<T>>, Refused>;
type Named<T> = Result<Path<T>, PathRejection>;
pub type Parameters = extract::Query<Vec<(String, String)>>;

pub struct Api {
    shared: Arc<Shared>,
    admitted: Semaphore,
    /// One for each of `--threads`.
    running: Arc<Semaphore>,
    /// For the lists of many users. In the global pool, they would hold up events.
    pool: LazyLock<ThreadPool>,
}

pub async fn metrics(State(api): State<Arc<Api>>) -> impl IntoResponse {
    (
        [(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)],
        api.shared.metrics.render(&api.shared.status()),
    )
}

pub async fn readiness(State(api): State<Arc<Api>>) -> impl IntoResponse {
    match api.shared.status().why_unready(Instant::now()) {
        None => (StatusCode::OK, "ready\n".into()),
        Some(reason) => (StatusCode::SERVICE_UNAVAILABLE, reason + "\n"),
    }
}

pub async fn stats(State(api): State<Arc<Api>>) -> Answered<Stats> {
    let Record { body: Body::Stats(stats), events, time } = api.published("stats")? else {
        unreachable!("the key tells the type")
    };
    Ok(Json(Answer::new("stats", stats, &(events, time, api.shared.status()))))
}

pub async fn quality(State(api): State<Arc<Api>>) -> Answered<Quality> {
    let Record { body: Body::Quality(quality), events, time } = api.published("quality")? else {
        unreachable!("the key tells the type")
    };
    Ok(Json(Answer::new("quality", quality, &(events, time, api.shared.status()))))
}

pub async fn top(
    State(api): State<Arc<Api>>,
    measure: Named<String>,
    given: Parameters,
) -> Answered<Page> {
    if api.shared.settings.graph.is_bipartite() {
        return Err(Refused::bad("a bipartite graph has no top lists".into()));
    }
    let key = format!("top/{}/{}", measure?.to_lowercase(), sole::<usize>(given)?);
    let Record { body: Body::Top(mut page), events, time } = api.published(&key)? else {
        unreachable!("the key tells the type")
    };
    // The cycle may be older than a block or an erasure.
    let filtered = api.ask(move |query, _| {
        page.pairs.retain(|pair| query.may_show(pair));
        Ok(page)
    });
    let (page, (.., status)) = filtered.await?;
    Ok(Json(Answer::new("top", page, &(events, time, status))))
}

pub async fn history(
    State(api): State<Arc<Api>>,
    given: Parameters,
) -> Result<Json<Vec<Sample>>, Refused> {
    Ok(Json(api.shared.history.lock().after(sole(given)?)))
}

pub async fn pair(
    State(api): State<Arc<Api>>,
    ends: Named<(String, String)>,
) -> Answered<PairScores> {
    let Path((a, b)) = ends?;
    let (scores, position) = api.ask(move |query, _| Ok(query.scores(&a, &b)?)).await?;
    Ok(Json(Answer::new("score", scores, &position)))
}

pub async fn suggestions(
    State(api): State<Arc<Api>>,
    user: Named<String>,
    given: Parameters,
) -> Answered<UserList> {
    let mut request = ListRequest::new(user?.0, api.default_length());
    for (name, value) in given.iter().filter(|it| !it.1.is_empty()) {
        match name.as_str() {
            "k" => request.length = batch::check_length(value.parse().unwrap_or(0))?,
            "measure" => request.by = Some(parse(name, value)?),
            // The whole counts too, since an id may hold a comma.
            _ => request.exclude.extend(value.split(',').chain([value.as_str()]).map(Id::from)),
        }
    }
    let is_quick = api.shared.read_view().query().is_quick(&request);
    let list = move |query: Query, _: &_| Ok(query.check_user(&request.user)?.list(&request)?);
    // Handing a quick query to another thread would take longer than answering it.
    let (list, position) = if is_quick { api.answer(list) } else { api.ask(list).await }?;
    Ok(Json(Answer::new("user", list, &position)))
}

pub async fn lists(
    State(api): State<Arc<Api>>,
    body: axum::body::Body,
) -> Result<Response, Refused> {
    let (body, own) = (batch::receive(body).await?, Arc::clone(&api));
    // The body and the answer are large, so they too are handled off the thread that serves probes.
    let answer = api.ask(move |query, position| {
        let requests = batch::parse(body.as_ref(), own.default_length())?;
        let lists =
            requests.par_iter().map(|it| Ok(Answer::new("user", query.list(it)?, position)));
        let lists = own.pool.install(|| lists.collect::<Result<_, Refused>>())?;
        Ok(Json(Lists { lists }).into_response())
    });
    Ok(answer.await?.0)
}

pub async fn explain(
    State(api): State<Arc<Api>>,
    ends: Named<(String, String)>,
) -> Answered<Explanation> {
    let Path((user, other)) = ends?;
    let (explanation, position) =
        api.ask(move |query, _| Ok(query.explain(&user, &other)?)).await?;
    Ok(Json(Answer::new("explanation", explanation, &position)))
}

/// The events that an answer reflects, the newest event time, and the status from before it was made.
type Position = (u64, Option<Time>, Arc<Status>);

impl<T> Answer<T> {
    fn new(kind: &'static str, body: T, &(events, time, ref status): &Position) -> Answer<T> {
        let age_seconds = status.age(Instant::now()).map(|age| age.as_millis() as f64 / 1e3);
        Answer { kind, body, events, time, age_seconds }
    }
}

impl Api {
    pub fn new(shared: Arc<Shared>) -> Api {
        let pool = || {
            let threads = ThreadPoolBuilder::new().num_threads(rayon::current_num_threads());
            threads.thread_name(|_| "queries".into()).build().expect("threads can be started")
        };
        let running = Arc::new(Semaphore::new(rayon::current_num_threads()));
        Api { shared, admitted: Semaphore::new(MOST_QUERIES), running, pool: LazyLock::new(pool) }
    }

    fn default_length(&self) -> usize {
        Some(self.shared.settings.suggest)
            .filter(|&it| it > 0)
            .unwrap_or(Settings::default().suggest)
    }

    fn published(&self, key: &str) -> Result<Record, Refused> {
        let status = self.shared.status();
        if !status.phase.has_been_live() {
            return Err(Refused::unavailable("catching up".into()));
        }
        let found = self.shared.published.borrow().iter().find(|it| it.key() == key).cloned();
        found.ok_or_else(|| match status.has_top_lists {
            true => Refused(StatusCode::NOT_FOUND, "there is no such list or page".into()),
            false => Refused::unavailable("ranking".into()),
        })
    }

    /// Runs a query about users, unless the graph is too old for that.
    fn answer<T>(
        &self,
        query: impl FnOnce(Query, &Position) -> Result<T, Refused>,
    ) -> Result<(T, Position), Refused> {
        let (status, start) = (self.shared.status(), Instant::now());
        status.why_stale(start).map_or(Ok(()), |why| Err(Refused::unavailable(why)))?;
        let read_view = self.shared.read_view();
        let (events, time) = read_view.query().position();
        let position = (events, time, status);
        let found = query(read_view.query(), &position);
        *self.shared.query_time.lock() += start.elapsed();
        found.map(|found| (found, position))
    }

    /// The same on another thread, so that probes never wait for it.
    async fn ask<T: Send + 'static>(
        self: &Arc<Api>,
        query: impl FnOnce(Query, &Position) -> Result<T, Refused> + Send + 'static,
    ) -> Result<(T, Position), Refused> {
        let _admitted = self
            .admitted
            .try_acquire()
            .map_err(|_| Refused::unavailable("too many queries at once".into()))?;
        // The thread holds this one, since it goes on even if the client has left.
        let (running, api) = (Arc::clone(&self.running).acquire_owned().await, Arc::clone(self));
        let found = tokio::task::spawn_blocking(move || {
            let _running = running;
            api.answer(query)
        });
        let failed = |_| Refused(StatusCode::INTERNAL_SERVER_ERROR, "the query failed".into());
        found.await.map_err(failed)?
    }
}

/// The value of a route's only parameter, or its default.
fn sole<T: FromStr<Err: Display> + Default>(given: Parameters) -> Result<T, Refused> {
    given.iter().try_fold(T::default(), |_, (name, value)| parse(name, value))
}

fn parse<T: FromStr<Err: Display>>(name: &str, value: &str) -> Result<T, Refused> {
    value.parse().map_err(|error| Refused::bad(format!("{name}: {error}")))
}
