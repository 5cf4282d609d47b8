//! Checkpoints in S3-compatible storage, which all replicas of a group share.
//!
//! An object's name begins with how far its checkpoint has read, so the last name is the best
//! start. Whoever adds one deletes all but the last two, whichever replica wrote them.

use std::fs::File;
use std::io::Read;
use std::time::SystemTime;

use itertools::Itertools;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt, RetryConfig, WriteMultipart};
use tokio::runtime::{Builder, Runtime};

use super::Error;
use crate::event::Time;

const KEPT: usize = 2;
const SUFFIX: &str = ".checkpoint";
const PART_BYTES: usize = 16 << 20;
const PARTS_AT_ONCE: usize = 4;

pub struct Remote {
    url: String,
    bucket: AmazonS3,
    prefix: Path,
    replica: String,
    runtime: Runtime,
}

impl Remote {
    pub fn new(url: &str, replica: &str) -> Result<Remote, Error> {
        let unusable = |cause: String| Error::Remote { url: url.into(), cause };
        let place = url
            .strip_prefix("s3://")
            .ok_or_else(|| unusable("expected s3://BUCKET/PREFIX".into()))?;
        let (bucket, prefix) = place.split_once('/').unwrap_or((place, ""));
        // The default allows three minutes for retries, and so outlasts a request that times out.
        let retry = RetryConfig { max_retries: 3, ..RetryConfig::default() };
        let bucket = AmazonS3Builder::from_env().with_bucket_name(bucket).with_retry(retry).build();
        Ok(Remote {
            url: url.into(),
            bucket: bucket.map_err(|cause| unusable(cause.to_string()))?,
            prefix: prefix.into(),
            replica: replica.into(),
            runtime: Builder::new_current_thread()
                .enable_all()
                .build()
                .map_err(|cause| unusable(cause.to_string()))?,
        })
    }

    /// The checkpoints' names, each with how far it has read; the best first.
    pub fn list(&self) -> Result<Vec<(u64, String)>, Error> {
        let listing = self.wait(self.bucket.list_with_delimiter(Some(&self.prefix)))?;
        let own = listing.objects.iter().filter_map(|object| {
            let name = object.location.filename()?;
            let (progress, _) =
                name.strip_suffix(SUFFIX)?.split_once('-').filter(|it| it.0.len() == 20)?;
            Some((progress.parse().ok()?, name.to_owned()))
        });
        Ok(own.sorted().rev().collect())
    }

    pub fn address(&self, name: &str) -> String {
        format!("{}/{name}", self.url.trim_end_matches('/'))
    }

    /// In parts, since the time for one request is limited.
    pub fn get(&self, name: &str) -> Result<Vec<u8>, Error> {
        let path = self.path(name);
        let (size, mut bytes) = (self.wait(self.bucket.head(&path))?.size, Vec::new());
        for start in (0..size).step_by(PART_BYTES) {
            bytes.extend_from_slice(
                &self.wait(
                    self.bucket.get_range(&path, start..size.min(start + PART_BYTES as u64)),
                )?,
            );
        }
        Ok(bytes)
    }

    /// Adds a checkpoint, unless there is one that has read further.
    pub fn put(&self, progress: u64, file: &File) -> Result<(), Error> {
        if self.list()?.first().is_some_and(|best| best.0 > progress) {
            return Ok(());
        }
        let now = Time::from(SystemTime::now()).nanos();
        let path = self.path(&format!("{progress:020}-{now}-{}{SUFFIX}", self.replica));
        self.wait(async {
            let mut upload = WriteMultipart::new_with_chunk_size(
                self.bucket.put_multipart(&path).await?,
                PART_BYTES,
            );
            loop {
                let mut part = Vec::new();
                let read = file.take(PART_BYTES as u64).read_to_end(&mut part).map_err(|cause| {
                    object_store::Error::Generic { store: "state", source: cause.into() }
                });
                match upload.wait_for_capacity(PARTS_AT_ONCE).await.and(read) {
                    Ok(0) => return upload.finish().await,
                    Ok(_) => upload.put(part.into()),
                    Err(error) => return upload.abort().await.and(Err(error)),
                }
            }
        })?;
        self.list()?
            .iter()
            .skip(KEPT)
            .try_for_each(|(_, name)| self.wait(self.bucket.delete(&self.path(name))))
    }

    fn path(&self, name: &str) -> Path {
        self.prefix.clone().join(name)
    }

    fn wait<T>(&self, call: impl Future<Output = object_store::Result<T>>) -> Result<T, Error> {
        self.runtime
            .block_on(call)
            .map_err(|cause| Error::Remote { url: self.url.clone(), cause: cause.to_string() })
    }
}
