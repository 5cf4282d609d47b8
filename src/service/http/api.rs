//! `/v1`: the published records, and queries of the live graph. `openapi.json` describes it.

use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Query, Request, State};
use axum::http::StatusCode;
use axum::middleware::{self, Next};
use axum::routing::get;
use axum::{Json, Router};
use parking_lot::RwLock;
use tokio::sync::Semaphore;

use super::{Access, Refused};
use crate::engine::{Engine, MAX_SUGGESTIONS, Settings};
use crate::event::Id;
use crate::record::Record;
use crate::service::history::Sample;
use crate::service::status::Status;

/// The most queries that may run or wait at once.
const MOST_QUERIES: usize = 256;

type Answer<T = Record> = Result<Json<T>, Refused>;
type Named<T> = Result<Path<T>, PathRejection>;
type Parameters = Query<Vec<(String, String)>>;

impl From<PathRejection> for Refused {
    fn from(rejection: PathRejection) -> Refused {
        Refused(rejection.status(), rejection.body_text())
    }
}

struct Api {
    engine: Arc<RwLock<Engine>>,
    status: Arc<Status>,
    settings: Settings,
    admitted: Semaphore,
    /// One a thread that ranking may use.
    running: Arc<Semaphore>,
}

pub fn routes(access: Access, engine: Arc<RwLock<Engine>>, status: Arc<Status>) -> Router {
    let guard = async |State(access): State<Arc<Access>>, request: Request, next: Next| {
        access.check(request.headers())?;
        Ok::<_, Refused>(next.run(request).await)
    };
    let settings = engine.read().settings().clone();
    let running = Arc::new(Semaphore::new(rayon::current_num_threads()));
    Router::new()
        .route("/v1/top/{measure}", get(top))
        .route("/v1/pairs/{a}/{b}", get(pair))
        .route("/v1/users/{id}/suggestions", get(suggestions))
        .route_layer(middleware::from_fn_with_state(Arc::new(access), guard))
        // Like the metrics, those below name nobody.
        .route("/v1/stats", get(async |State(api): State<Arc<Api>>| api.published("stats")))
        .route("/v1/quality", get(async |State(api): State<Arc<Api>>| api.published("quality")))
        .route("/v1/history", get(history))
        .with_state(Arc::new(Api {
            engine,
            status,
            settings,
            admitted: Semaphore::new(MOST_QUERIES),
            running,
        }))
}

async fn top(State(api): State<Arc<Api>>, measure: Named<String>, given: Parameters) -> Answer {
    let page: usize = sole("page", given)?;
    api.published(&format!("top/{}/{page}", measure?.to_lowercase()))
}

async fn history(State(api): State<Arc<Api>>, given: Parameters) -> Answer<Vec<Sample>> {
    Ok(Json(api.status.history.lock().after(sole("after", given)?)))
}

async fn pair(State(api): State<Arc<Api>>, ends: Named<(String, String)>) -> Answer {
    let Path((a, b)) = ends?;
    api.ask("there is no such pair", move |engine| engine.scores(&a, &b)).await
}

async fn suggestions(
    State(api): State<Arc<Api>>,
    user: Named<String>,
    given: Parameters,
) -> Answer {
    let Path(user) = user?;
    let Settings { suggest, suggest_by: mut by, .. } = api.settings;
    let mut length = if suggest > 0 { suggest } else { Settings::default().suggest };
    let mut exclude = Vec::new();
    for (name, value) in &given.0 {
        match name.as_str() {
            _ if value.is_empty() => {}
            "k" => length = value.parse().unwrap_or(0),
            "measure" => by = parse(name, value)?,
            // The whole counts too, since an id may hold a comma.
            "exclude" => exclude.extend(value.split(',').chain([value.as_str()]).map(Id::from)),
            _ => return Err(unknown(name)),
        }
    }
    if !(1..=MAX_SUGGESTIONS).contains(&length) {
        return Err(Refused(
            StatusCode::BAD_REQUEST,
            format!("k must be from 1 to {MAX_SUGGESTIONS}"),
        ));
    }
    api.ask("there is no such user", move |engine| engine.suggestions(&user, by, length, &exclude))
        .await
}

impl Api {
    /// A graph that is still catching up may not yet know of a block.
    fn check_live(&self) -> Result<(), Refused> {
        let catching_up = || Refused(StatusCode::SERVICE_UNAVAILABLE, "catching up".into());
        self.status.progress().is_live.then_some(()).ok_or_else(catching_up)
    }

    fn published(&self, key: &str) -> Answer {
        self.check_live()?;
        let found = self.status.published.borrow().iter().find(|it| it.key() == key).cloned();
        found
            .map(Json)
            .ok_or_else(|| Refused(StatusCode::NOT_FOUND, "there is no such list or page".into()))
    }

    /// Runs a query on a thread that may wait for the engine, so that probes never do.
    async fn ask(
        &self,
        otherwise: &str,
        query: impl FnOnce(&Engine) -> Option<Record> + Send + 'static,
    ) -> Answer {
        self.check_live()?;
        let busy = |_| Refused(StatusCode::SERVICE_UNAVAILABLE, "too many queries at once".into());
        let _admitted = self.admitted.try_acquire().map_err(busy)?;
        // The thread holds this one, since it goes on even if the client has left.
        let (running, engine) =
            (Arc::clone(&self.running).acquire_owned().await, Arc::clone(&self.engine));
        let found =
            tokio::task::spawn_blocking(move || (query(&engine.read()), drop(running)).0).await;
        let found = found
            .map_err(|_| Refused(StatusCode::INTERNAL_SERVER_ERROR, "the query failed".into()))?;
        found.map(Json).ok_or_else(|| Refused(StatusCode::NOT_FOUND, otherwise.into()))
    }
}

/// The value of a route's only parameter, or its default.
fn sole<T: FromStr<Err: Display> + Default>(wanted: &str, given: Parameters) -> Result<T, Refused> {
    given.iter().try_fold(T::default(), |_, (name, value)| {
        if name == wanted { parse(name, value) } else { Err(unknown(name)) }
    })
}

fn parse<T: FromStr<Err: Display>>(name: &str, value: &str) -> Result<T, Refused> {
    value.parse().map_err(|error| Refused(StatusCode::BAD_REQUEST, format!("{name}: {error}")))
}

fn unknown(name: &str) -> Refused {
    Refused(StatusCode::BAD_REQUEST, format!("unknown parameter {name:?}"))
}
