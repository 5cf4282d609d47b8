//! A client for the two calls of a schema registry that reading takes.

use std::error::Error;
use std::io::Read;
use std::iter::successors;
use std::path::Path;
use std::time::Duration;

use reqwest::Url;
use reqwest::blocking::Client;
use serde::Deserialize;

use super::Halt;

const TIMEOUT: Duration = Duration::from_secs(4);
/// The registry's own code for an unknown id. A bare 404 may come from a proxy in front of it.
const SCHEMA_NOT_FOUND: u32 = 40403;
const MOST_BYTES: u64 = 10 << 20;
const MOST_REFERENCES: usize = 200;

pub struct Registry {
    client: Client,
    address: String,
    /// `USER:PASSWORD`.
    login: Option<String>,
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
        let is_web = |url: Url| matches!(url.scheme(), "http" | "https");
        if address.contains('@') || !address.parse().is_ok_and(is_web) {
            return Err("registry must be an http:// or https:// address, with any login in registry-login-file".into());
        }
        let login = login_file.map(std::fs::read_to_string).transpose();
        let login = login.map_err(|cause| format!("cannot read registry-login-file: {cause}"))?;
        Ok(Registry {
            client: Client::builder()
                .timeout(TIMEOUT)
                .build()
                .map_err(|cause| cause.to_string())?,
            address: address.trim_end_matches('/').into(),
            login: login.map(|login| login.trim_start_matches('\u{feff}').trim().into()),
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
        let mut request = self.client.get(format!("{}/{path}", self.address));
        if let Some(login) = &self.login {
            let (user, password) = login.split_once(':').unwrap_or((login, ""));
            request = request.basic_auth(user, Some(password));
        }
        // The outermost error only says that the request failed.
        let failed = |error: &dyn Error| {
            self.outage(
                successors(Some(error), |&it| it.source()).last().unwrap_or(error).to_string(),
            )
        };
        let response = request.send().map_err(|error| failed(&error))?;
        let (status, mut body) = (response.status(), Vec::new());
        response.take(MOST_BYTES).read_to_end(&mut body).map_err(|error| failed(&error))?;
        let answer: Answer = serde_json::from_slice(&body).unwrap_or_default();
        match status {
            status if status.is_success() && answer.schema.is_some() => Ok(answer),
            _ if answer.error_code == Some(SCHEMA_NOT_FOUND) => Ok(answer),
            status => Err(self.outage(format!("it answered {status}, and gave no schema"))),
        }
    }

    pub fn outage(&self, cause: String) -> Halt {
        Halt::NoSchema { registry: self.address.clone(), cause }
    }
}
