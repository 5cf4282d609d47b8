//! Metrics and probes. Nothing here names a user.

use std::io;
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;

use super::status::Status;

pub async fn serve(listener: std::net::TcpListener, status: Arc<Status>) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    tracing::info!("serving http://{}/metrics", listener.local_addr()?);
    let routes = Router::new()
        .route("/metrics", get(metrics))
        // The process exits when any part of it fails, so answering at all is health.
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness))
        .with_state(status);
    axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).await
}

async fn metrics(State(status): State<Arc<Status>>) -> impl IntoResponse {
    let text = status.metrics.render(&status.progress(), status.unready().is_none());
    ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], text)
}

async fn readiness(State(status): State<Arc<Status>>) -> impl IntoResponse {
    match status.unready() {
        None => (StatusCode::OK, "ready\n".into()),
        Some(reason) => (StatusCode::SERVICE_UNAVAILABLE, reason + "\n"),
    }
}
