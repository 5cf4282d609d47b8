//! A client for the two calls of a schema registry that reading takes.

use std::path::Path;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use ureq::Agent;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig, TlsProvider};

use super::Halt;

const TIMEOUT: Duration = Duration::from_secs(4);
/// The registry's own code for an unknown id. A bare 404 may come from a proxy in front of it.
const SCHEMA_NOT_FOUND: u32 = 40403;
const MOST_REFERENCES: usize = 200;

pub struct Registry {
    agent: Agent,
    address: String,
    authorization: Option<String>,
}

/// What a registry has under an id.
pub enum Lookup {
    /// A schema, and all that it refers to, each after those that it needs.
    Avro(String, Vec<String>),
    OtherType,
    Unknown,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    schema: Option<String>,
    /// Absent for Avro.
    #[serde(rename = "schemaType")]
    kind: Option<String>,
    references: Option<Vec<Reference>>,
    error_code: Option<u32>,
}

#[derive(Clone, PartialEq, Deserialize)]
struct Reference {
    subject: String,
    version: i32,
}

impl Registry {
    pub fn new(address: &str, login_file: Option<&Path>) -> Result<Registry, String> {
        let is_web = |uri: Uri| matches!(uri.scheme_str(), Some("http" | "https"));
        if address.contains('@') || !address.parse().is_ok_and(is_web) {
            return Err("registry must be an http:// or https:// address, with any login in registry-login-file".into());
        }
        let login = login_file.map(std::fs::read_to_string).transpose();
        let login = login.map_err(|cause| format!("cannot read registry-login-file: {cause}"))?;
        let encode =
            |login: String| BASE64_STANDARD.encode(login.trim_start_matches('\u{feff}').trim());
        let tls = TlsConfig::builder()
            .provider(TlsProvider::NativeTls)
            .root_certs(RootCerts::PlatformVerifier);
        let config =
            Agent::config_builder().http_status_as_error(false).timeout_global(Some(TIMEOUT));
        Ok(Registry {
            agent: config.tls_config(tls.build()).build().into(),
            address: address.trim_end_matches('/').into(),
            authorization: login.map(|login| format!("Basic {}", encode(login))),
        })
    }

    pub fn schema(&self, id: u32) -> Result<Lookup, Halt> {
        let answer = self.get(&format!("schemas/ids/{id}"))?;
        let Some(schema) = answer.schema else { return Ok(Lookup::Unknown) };
        if answer.kind.is_some_and(|kind| kind != "AVRO") {
            return Ok(Lookup::OtherType);
        }
        let mut referred = Vec::new();
        self.follow(answer.references.unwrap_or_default(), &mut Vec::new(), &mut referred)?;
        Ok(Lookup::Avro(schema, referred))
    }

    fn follow(
        &self,
        references: Vec<Reference>,
        seen: &mut Vec<Reference>,
        schemas: &mut Vec<String>,
    ) -> Result<(), Halt> {
        for reference in references {
            if seen.len() == MOST_REFERENCES {
                return Err(
                    self.outage(format!("a schema refers to over {MOST_REFERENCES} others"))
                );
            }
            if !seen.contains(&reference) {
                let subject = percent_encoding::utf8_percent_encode(
                    &reference.subject,
                    percent_encoding::NON_ALPHANUMERIC,
                );
                // A version that was deleted still has messages.
                let answer = self.get(&format!(
                    "subjects/{subject}/versions/{}?deleted=true",
                    reference.version
                ))?;
                seen.push(reference);
                self.follow(answer.references.unwrap_or_default(), seen, schemas)?;
                schemas.extend(answer.schema);
            }
        }
        Ok(())
    }

    /// An answer without a schema means that the registry has none.
    fn get(&self, path: &str) -> Result<Answer, Halt> {
        let mut request = self.agent.get(format!("{}/{path}", self.address));
        if let Some(authorization) = &self.authorization {
            request = request.header("Authorization", authorization);
        }
        let mut response = request.call().map_err(|cause| self.outage(cause.to_string()))?;
        let body =
            response.body_mut().read_to_vec().map_err(|cause| self.outage(cause.to_string()))?;
        let answer: Answer = serde_json::from_slice(&body).unwrap_or_default();
        match response.status() {
            status if status.is_success() && answer.schema.is_some() => Ok(answer),
            _ if answer.error_code == Some(SCHEMA_NOT_FOUND) => Ok(answer),
            status => Err(self.outage(format!("it answered {status}, and gave no schema"))),
        }
    }

    pub fn outage(&self, cause: String) -> Halt {
        Halt::NoSchema { registry: self.address.clone(), cause }
    }
}
