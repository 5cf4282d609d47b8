//! The built-in page: its files, and the two paths that only it uses. None of them names a user.

mod charts;
mod overview;

use std::sync::Arc;

use axum::Router;
use axum::http::header;
use axum::routing::{MethodRouter, get};
use tokio::sync::Mutex;

use crate::service::shared::Shared;

struct Page {
    shared: Arc<Shared>,
    /// Anyone may ask for a chart, so only one is drawn at a time.
    drawing: Arc<Mutex<()>>,
}

pub fn routes(shared: Arc<Shared>) -> Router {
    Router::new()
        .route("/", asset("text/html; charset=utf-8", include_str!("index.html")))
        .route("/page.css", asset("text/css", include_str!("page.css")))
        .route("/page.js", asset("text/javascript", include_str!("page.js")))
        .route("/dom.js", asset("text/javascript", include_str!("dom.js")))
        .route("/views.js", asset("text/javascript", include_str!("views.js")))
        .route("/page/overview", get(overview::overview))
        .route("/page/charts/{name}", get(charts::chart))
        .with_state(Arc::new(Page { shared, drawing: Arc::default() }))
}

fn asset(kind: &'static str, text: &'static str) -> MethodRouter<Arc<Page>> {
    get(async move || ([(header::CONTENT_TYPE, kind)], text))
}
