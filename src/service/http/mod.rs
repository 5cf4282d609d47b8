//! Metrics, probes, the page and the API, with a bound on whatever a client can make it hold.

mod access;
mod api;
mod batch;
mod openapi;
mod page;
mod refused;
mod routes;

use std::collections::VecDeque;
use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::serve::Listener;
use axum::{Json, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use super::shared::Shared;
use access::Access;
use refused::Refused;

/// Past this the oldest is closed, so that idle clients cannot shut out a probe.
const MOST_CONNECTIONS: usize = 512;
/// The longest request line and headers.
const MOST_REQUEST_BYTES: usize = 32 << 10;
/// How long a connection may take to send its next request.
const PATIENCE: Duration = Duration::from_mins(1);
const POLICY: &str = "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'";

/// Returns a future that serves until it is dropped.
pub fn serve(
    listener: std::net::TcpListener,
    token: Option<String>,
    shared: &Arc<Shared>,
) -> io::Result<impl Future<Output = Infallible> + use<>> {
    let address = listener.local_addr()?;
    tracing::info!("serving http://{address}/ and http://{address}/metrics");
    let routes = routes(Access::new(address, token), Arc::clone(shared));
    listener.set_nonblocking(true)?;
    Ok(accept(TcpListener::from_std(listener)?, routes))
}

async fn accept(mut listener: TcpListener, routes: Router) -> Infallible {
    let mut protocol = http1::Builder::new();
    protocol
        .timer(TokioTimer::new())
        .header_read_timeout(PATIENCE)
        .max_buf_size(MOST_REQUEST_BYTES);
    let mut connections = VecDeque::<JoinHandle<_>>::new();
    loop {
        let (stream, _) = Listener::accept(&mut listener).await;
        connections.retain(|connection| !connection.is_finished());
        if connections.len() == MOST_CONNECTIONS {
            connections.pop_front().inspect(|oldest| oldest.abort());
        }
        let service = TowerToHyperService::new(routes.clone());
        connections
            .push_back(tokio::spawn(protocol.serve_connection(TokioIo::new(stream), service)));
    }
}

fn routes(access: Access, shared: Arc<Shared>) -> Router {
    let (routes, description) = routes::of_api(access, Arc::clone(&shared));
    let unknown = async || Refused(StatusCode::NOT_FOUND, "see /openapi.json for the paths".into());
    Router::new()
        .merge(page::routes(Arc::clone(&shared)))
        .route("/openapi.json", get(async move || Json(description)))
        .merge(routes)
        .fallback(unknown)
        .method_not_allowed_fallback(async || {
            Refused(StatusCode::METHOD_NOT_ALLOWED, "see /openapi.json for the methods".into())
        })
        .layer(middleware::from_fn_with_state(shared, finish))
}

/// What every response gets: a count, and headers that keep browsers and caches safe.
async fn finish(State(shared): State<Arc<Shared>>, request: Request, next: Next) -> Response {
    let (start, route) = (Instant::now(), request.extensions().get::<MatchedPath>().cloned());
    // The protocol's own limit bounds memory, but may let a little more through.
    let headers = request.headers().iter().map(|(name, value)| name.as_str().len() + value.len());
    let target = request.uri().path_and_query().map_or(0, |it| it.as_str().len());
    let mut response = match target + headers.sum::<usize>() {
        ..=MOST_REQUEST_BYTES => next.run(request).await,
        _ => StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE.into_response(),
    };
    for (name, value) in [
        (header::CACHE_CONTROL, "no-store"),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    // The route and never the path, which may hold an id.
    if let Some(route) = route.filter(|route| route.as_str().starts_with("/v1/")) {
        shared.metrics.observe_request(route.as_str(), response.status().as_str(), start.elapsed());
    }
    response
}
