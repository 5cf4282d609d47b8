//! librdkafka properties, from the config file, the environment and files of secrets.

use std::collections::BTreeMap;

use anyhow::Context;
use rdkafka::ClientConfig;
use rdkafka::error::KafkaError;
use rdkafka::types::RDKafkaConfRes;

const VARIABLE_PREFIX: &str = "LINKCAST_KAFKA_";
const FILE_SUFFIX: &str = ".file";

/// Property names and values, as the config file gives them.
pub type Properties = BTreeMap<String, String>;

/// Adds those of the environment, and reads each `NAME.file` into `NAME`.
pub fn resolve(from_config: Properties) -> anyhow::Result<Properties> {
    let variables = std::env::vars_os().filter_map(|(name, value)| {
        let name = name.to_str()?.strip_prefix(VARIABLE_PREFIX)?.to_lowercase().replace('_', ".");
        // Kubernetes injects such variables for any service that is called linkcast-kafka.
        (is_known(&name) || held_in_file(&name).is_some())
            .then_some((name, value.into_string().ok()?))
    });
    let read = |(name, value): (String, String)| {
        let Some(property) = held_in_file(&name) else { return Ok((name, value)) };
        // The path stays out of the message: it may be the secret itself, set by mistake.
        let secret =
            std::fs::read_to_string(value).with_context(|| format!("cannot read {name}"))?;
        Ok((property.into(), secret.trim_end_matches(['\r', '\n']).into()))
    };
    from_config.into_iter().chain(variables).map(read).collect()
}

fn held_in_file(name: &str) -> Option<&str> {
    name.strip_suffix(FILE_SUFFIX).filter(|property| is_known(property) && !is_known(name))
}

fn is_known(name: &str) -> bool {
    let outcome = ClientConfig::new().set(name, "").create_native_config();
    !matches!(outcome, Err(KafkaError::ClientConfig(RDKafkaConfRes::RD_KAFKA_CONF_UNKNOWN, ..)))
}
