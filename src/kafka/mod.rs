//! Reading and writing Kafka.

mod catalog;
mod claim;
mod cluster;
mod consuming;
mod error;
mod evidence;
mod feeder;
mod group;
mod offsets;
mod outputs;
mod publisher;
mod reader;
mod recall;
mod rejects;
mod writer;

pub(crate) use catalog::Catalog;
pub(crate) use claim::{Claim, Claimant, Pen};
pub use cluster::Cluster;
pub(crate) use consuming::{Scanner, parts};
pub use error::Error;
pub(crate) use evidence::{Evidence, newest};
pub use feeder::Feeder;
pub(crate) use group::{Lease, Member, Shard};
pub(crate) use offsets::{Front, Offsets};
pub(crate) use outputs::Outputs;
pub(crate) use publisher::{Publisher, Snapshot};
pub(crate) use reader::{Batch, Reader};
pub(crate) use recall::Recall;
pub(crate) use rejects::Rejects;
