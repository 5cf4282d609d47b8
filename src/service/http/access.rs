//! Who may see users and links.
//!
//! The address that is listened on decides, and never the peer's: behind a sidecar, every peer is local.

use std::net::{IpAddr, SocketAddr};

use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use subtle::ConstantTimeEq;

use super::refused::Refused;

pub enum Access {
    Bearer(String),
    /// Anyone on this machine.
    Local,
    Nobody,
}

impl Access {
    pub fn new(address: SocketAddr, token: Option<String>) -> Access {
        match token {
            Some(token) => Access::Bearer(token),
            None if address.ip().to_canonical().is_loopback() => Access::Local,
            None => {
                tracing::info!(
                    "users and links are not served beyond loopback without --token-file"
                );
                Access::Nobody
            }
        }
    }

    pub fn check(&self, headers: &HeaderMap) -> Result<(), Refused> {
        let text = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or("");
        let (is_allowed, status, why) = match self {
            Access::Bearer(token) => {
                let (scheme, given) =
                    text(header::AUTHORIZATION).split_once(' ').unwrap_or_default();
                let is_right = given.trim().as_bytes().ct_eq(token.as_bytes()).into();
                let is_allowed = scheme.eq_ignore_ascii_case("bearer") && is_right;
                (is_allowed, StatusCode::UNAUTHORIZED, "this needs the bearer token")
            }
            // A web page can point its own host name at this machine, and then read the answers.
            Access::Local => (
                !headers.contains_key(header::HOST) || is_this_machine(text(header::HOST)),
                StatusCode::FORBIDDEN,
                "without --token-file, ask by localhost or by IP address",
            ),
            Access::Nobody => (
                false,
                StatusCode::FORBIDDEN,
                "beyond loopback, this is served only with --token-file",
            ),
        };
        is_allowed.then_some(()).ok_or_else(|| Refused(status, why.into()))
    }
}

fn is_this_machine(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn users_are_shown_on_loopback_or_with_the_token() {
        let (host, bearer) = (header::HOST, header::AUTHORIZATION);
        for (address, token, (name, value), refusal) in [
            ("127.0.0.1:1", None, (&host, "localhost:1"), None),
            ("[::1]:1", None, (&host, "[::1]:1"), None),
            ("127.0.0.1:1", None, (&host, "rebound.example:1"), Some(403)),
            ("0.0.0.0:1", None, (&host, "127.0.0.1:1"), Some(403)),
            ("[::]:1", None, (&bearer, "Bearer "), Some(403)),
            ("0.0.0.0:1", Some("secret"), (&bearer, "bearer secret"), None),
            ("0.0.0.0:1", Some("secret"), (&bearer, "Bearer secre"), Some(401)),
            ("0.0.0.0:1", Some("secret"), (&bearer, "Basic secret"), Some(401)),
            ("127.0.0.1:1", Some("secret"), (&host, "localhost"), Some(401)),
        ] {
            let access = Access::new(address.parse().unwrap(), token.map(String::from));
            let headers = HeaderMap::from_iter([(name.clone(), value.parse().unwrap())]);
            let found = access.check(&headers).err().map(|refused| refused.0.as_u16());
            assert_eq!(found, refusal, "{address} {value}");
        }
    }
}
