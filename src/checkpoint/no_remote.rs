//! Stands in for object storage in a build without the `s3` feature. There can be no value of it.

use super::Error;

pub enum Remote {}

impl Remote {
    pub fn new(url: &str, _: &str) -> Result<Remote, Error> {
        Err(Error::Remote {
            url: url.into(),
            cause: "this linkcast was built without the s3 feature".into(),
        })
    }

    pub fn list(&self) -> Result<Vec<(u64, String)>, Error> {
        match *self {}
    }

    pub fn address(&self, _: &str) -> String {
        match *self {}
    }

    pub fn get(&self, _: &str) -> Result<Vec<u8>, Error> {
        match *self {}
    }

    pub fn put(&self, _: u64, _: &std::fs::File) -> Result<(), Error> {
        match *self {}
    }
}
