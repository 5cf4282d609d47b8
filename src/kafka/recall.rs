//! Reads back the suggestions that earlier runs published.

use rdkafka::Message;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use serde::Deserialize;

use super::consuming::scan_all;
use super::outputs::Provenance;
use super::{Catalog, Cluster, Error};
use crate::event::Id;
use crate::record::Suggestion;
use crate::roster::Recalled;

/// What matters of a `user` record. One that cannot be read has no measure, and so is wrong.
#[derive(Default, Deserialize)]
struct Published {
    measure: Id,
    suggestions: Vec<Suggestion>,
}

/// Shows each record to `visit`, until that returns false.
///
/// A topic that is absent, or that this client has no right to know of, holds none.
pub fn recall(
    cluster: &Cluster,
    group: &str,
    inputs: &[String],
    output: &str,
    mut visit: impl FnMut(Recalled) -> bool,
) -> Result<(), Error> {
    let catalog = Catalog::new(cluster)?;
    if let Err(
        Error::NoSuchTopic { .. }
        | Error::CannotRead {
            cause: KafkaError::MetadataFetch(RDKafkaErrorCode::TopicAuthorizationFailed),
            ..
        },
    ) = catalog.partitions(output)
    {
        return Ok(());
    }
    let (ends, mut is_foreign) = (catalog.front(inputs.iter().map(|it| &**it))?, false);
    scan_all(cluster, &catalog, group, output, |message| {
        let Some((from, user)) = Provenance::of(message) else { return true };
        is_foreign |= !ends.reach(&from.front());
        let list = message.payload().map(|json| serde_json::from_slice(json).unwrap_or_default());
        let list = list.map(|it: Published| (it.measure, it.suggestions));
        !is_foreign && visit(Recalled { user: user.into(), list })
    })?;
    (!is_foreign)
        .then_some(())
        .ok_or(Error::ForeignOutput { output: output.into(), input: ends.topics() })
}
