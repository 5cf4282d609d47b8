//! The state folder: the newest checkpoint, the one before it, and a lock.
//!
//! A checkpoint gets its name only once it is whole on disk. Wherever a save is cut off, the folder
//! holds either the new checkpoint or the last one.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::remote::Remote;
use super::{Checkpoint, Section, Unreadable, sections};

const NEWEST: &str = "checkpoint";
const PREVIOUS: &str = "checkpoint.previous";
const UNFINISHED: &str = "checkpoint.unfinished";
const LOCK: &str = "lock";
/// The most shared checkpoints that a start tries.
const FETCHES: usize = 4;

/// A fault of the state folder.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant and fields are")]
pub enum Error {
    #[error("another linkcast is using {0}; stop it, or choose another `state`")]
    Locked(PathBuf),

    #[error("cannot read {path}: {cause}")]
    CannotRead { path: PathBuf, cause: io::Error },

    #[error("cannot write to {folder}: {cause}")]
    CannotWrite { folder: PathBuf, cause: io::Error },

    #[error("cannot use {url}: {cause}")]
    Remote { url: String, cause: String },

    #[error("cannot use {path}: {cause}")]
    Newer { path: PathBuf, cause: Unreadable },

    #[error(
        "cannot use {path}: {cause}, and there is no sound checkpoint before it; restore one from a \
         backup, or start over in an empty `state`"
    )]
    Damaged { path: PathBuf, cause: Unreadable },
}

/// The steps of a save, in order.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Create,
    Write,
    Sync,
    KeepPrevious,
    Name,
    SyncFolder,
}

/// A state folder that this process alone may write to.
pub struct Store {
    folder: PathBuf,
    _lock: File,
    remote: Option<Remote>,
}

/// A checkpoint, and where it was found.
pub struct Found {
    /// Its file.
    pub path: PathBuf,
    /// What it holds.
    pub checkpoint: Checkpoint,
    /// The file's sections.
    pub sections: Vec<Section>,
}

impl Store {
    /// Creates the folder if need be, and locks it until the store is dropped.
    pub fn open(folder: &Path) -> Result<Store, Error> {
        let unwritable = |cause| Error::CannotWrite { folder: folder.into(), cause };
        DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(unwritable)?;
        let lock = create_private(&folder.join(LOCK)).map_err(unwritable)?;
        match lock.try_lock() {
            Ok(()) => Ok(Store { folder: folder.into(), _lock: lock, remote: None }),
            Err(TryLockError::WouldBlock) => Err(Error::Locked(folder.into())),
            Err(TryLockError::Error(cause)) => Err(unwritable(cause)),
        }
    }

    /// Makes it share checkpoints with the other replicas at `url`, if there is one.
    pub(crate) fn with_remote(self, url: Option<&str>, replica: &str) -> Result<Store, Error> {
        Ok(Store { remote: url.map(|url| Remote::new(url, replica)).transpose()?, ..self })
    }

    pub(crate) fn is_shared(&self) -> bool {
        self.remote.is_some()
    }

    /// The best sound checkpoint that the replicas share, if it has read further than `own`.
    pub(crate) fn load_shared(&self, own: Option<&Found>) -> Result<Option<Found>, Error> {
        let own = own.map(|it| it.checkpoint.progress());
        self.remote.as_ref().map_or(Ok(None), |remote| fetch(remote, own))
    }

    /// The newest sound checkpoint, if there is any checkpoint at all.
    pub fn load(&self) -> Result<Option<Found>, Error> {
        let found = Store::peek(&self.folder)?;
        // Or the next save would keep the damaged file in place of the sound one.
        if found.as_ref().is_some_and(|found| found.path.ends_with(PREVIOUS)) {
            let removed = absent_is_fine(fs::remove_file(self.folder.join(NEWEST)));
            removed.map_err(|cause| Error::CannotWrite { folder: self.folder.clone(), cause })?;
        }
        Ok(found)
    }

    /// Like [`Store::load`], but needs no lock and changes nothing. `place` may also be one file.
    pub fn peek(place: &Path) -> Result<Option<Found>, Error> {
        if place.is_file() {
            return read(place.into());
        }
        match read(place.join(NEWEST)) {
            Ok(None) => read(place.join(PREVIOUS)),
            Err(Error::Damaged { path, cause }) => {
                let Some(previous) = read(place.join(PREVIOUS))? else {
                    return Err(Error::Damaged { path, cause });
                };
                tracing::error!(
                    "cannot use {}: {cause}; falling back to the one before",
                    path.display()
                );
                Ok(Some(previous))
            }
            newest => newest,
        }
    }

    /// Makes `checkpoint` the newest, and returns its size in bytes.
    pub fn save(&self, checkpoint: Checkpoint) -> Result<usize, Error> {
        let progress = checkpoint.progress();
        let written = self.write(move |file| sections::encode(&checkpoint, file), |_| Ok(()));
        let (file, size) = written.map_err(|cause| {
            // On a full disk, give back what room there was.
            let _ = fs::remove_file(self.folder.join(UNFINISHED));
            Error::CannotWrite { folder: self.folder.clone(), cause }
        })?;
        self.remote.iter().try_for_each(|remote| remote.put(progress, &file))?;
        Ok(size as usize)
    }

    /// Returns the file, open for reading, and its size. `before` lets a test fail any step.
    fn write(
        &self,
        contents: impl FnOnce(&File) -> io::Result<()>,
        before: impl Fn(Step) -> io::Result<()>,
    ) -> io::Result<(File, u64)> {
        let [unfinished, newest, previous] =
            [UNFINISHED, NEWEST, PREVIOUS].map(|f| self.folder.join(f));
        let file = before(Step::Create).and_then(|()| create_private(&unfinished))?;
        before(Step::Write).and_then(|()| contents(&file))?;
        before(Step::Sync).and_then(|()| file.sync_all())?;
        before(Step::KeepPrevious).and_then(|()| absent_is_fine(fs::rename(&newest, previous)))?;
        before(Step::Name).and_then(|()| fs::rename(unfinished, &newest))?;
        before(Step::SyncFolder).and_then(|()| File::open(&self.folder)?.sync_all())?;
        Ok((File::open(newest)?, file.metadata()?.len()))
    }
}

fn read(path: PathBuf) -> Result<Option<Found>, Error> {
    let bytes = match absent_is_fine(fs::read(&path)) {
        Ok(Some(bytes)) => bytes,
        Ok(None) => return Ok(None),
        Err(cause) => return Err(Error::CannotRead { path, cause }),
    };
    decode(path, &bytes).map(Some)
}

/// The best shared checkpoint that has read further than `own`.
fn fetch(remote: &Remote, own: Option<u64>) -> Result<Option<Found>, Error> {
    let (mut tried, mut failure) = (Vec::new(), None);
    // Listed again each time, since newer ones may replace it while one is fetched.
    while tried.len() < FETCHES {
        let mut better = remote.list()?.into_iter().filter(|it| Some(it.0) > own);
        let Some((_, name)) = better.find(|it| !tried.contains(&it.1)) else { break };
        match remote.get(&name).and_then(|bytes| decode(remote.address(&name).into(), &bytes)) {
            Ok(found) => return Ok(Some(found)),
            Err(error) => failure = Some(error),
        }
        tried.push(name);
    }
    failure.map_or(Ok(None), Err)
}

fn decode(path: PathBuf, bytes: &[u8]) -> Result<Found, Error> {
    match Checkpoint::from_bytes(bytes) {
        Ok((checkpoint, sections)) => Ok(Found { path, checkpoint, sections }),
        Err(cause @ Unreadable::Newer(_)) => Err(Error::Newer { path, cause }),
        Err(cause @ Unreadable::Damaged(_)) => Err(Error::Damaged { path, cause }),
    }
}

fn create_private(path: &Path) -> io::Result<File> {
    File::options().write(true).create(true).truncate(true).mode(0o600).open(path)
}

fn absent_is_fine<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    const STEPS: [Step; 6] =
        [Step::Create, Step::Write, Step::Sync, Step::KeepPrevious, Step::Name, Step::SyncFolder];

    fn numbered(number: u64) -> Checkpoint {
        let mut checkpoint = Checkpoint::default();
        checkpoint.snapshot.counts.events = number;
        checkpoint
    }

    fn loaded(store: &Store) -> Option<u64> {
        store.load().unwrap().map(|found| found.checkpoint.snapshot.events())
    }

    #[test]
    fn saves_that_fail_at_any_steps_leave_the_last_whole_checkpoint() {
        for (earlier, first, second) in itertools::iproduct!(0..3, STEPS, STEPS) {
            let folder = tempfile::tempdir().unwrap();
            let store = Store::open(folder.path()).unwrap();
            (1..=earlier).for_each(|number| _ = store.save(numbered(number)).unwrap());
            let mut wanted = (earlier > 0).then_some(earlier);
            for (number, failing) in [(10, first), (11, second)] {
                let bytes = numbered(number).to_bytes();
                let outcome = store.write(
                    |mut file| file.write_all(&bytes),
                    |step| {
                        // What was not yet synced may be only partly there.
                        if step == failing && matches!(step, Step::Write | Step::Sync) {
                            fs::write(folder.path().join(UNFINISHED), &bytes[..bytes.len() / 2])?;
                        }
                        if step == failing {
                            Err(io::ErrorKind::StorageFull.into())
                        } else {
                            Ok(())
                        }
                    },
                );
                assert!(outcome.is_err());
                wanted = if failing == Step::SyncFolder { Some(number) } else { wanted };
                assert_eq!(loaded(&store), wanted, "{earlier} saves, {first:?}, {second:?}");
            }
            store.save(numbered(12)).unwrap();
            assert_eq!(loaded(&store), Some(12));
        }
    }

    #[test]
    fn a_damaged_checkpoint_gives_way_to_the_previous_one_and_never_to_an_empty_graph() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let damage = |name| fs::write(folder.path().join(name), "LINKCAST and no more").unwrap();
        for number in [1, 2] {
            store.save(numbered(number)).unwrap();
        }
        for _twice in 0..2 {
            damage(NEWEST);
            assert_eq!(loaded(&store), Some(1));
            store.save(numbered(3)).unwrap();
        }
        [NEWEST, PREVIOUS].into_iter().for_each(damage);
        for _twice in 0..2 {
            assert!(matches!(store.load(), Err(Error::Damaged { .. })));
        }
    }

    #[test]
    fn the_folder_is_private_and_locked() {
        let parent = tempfile::tempdir().unwrap();
        let folder = parent.path().join("state");
        let store = Store::open(&folder).unwrap();
        store.save(numbered(1)).unwrap();
        for path in [folder.clone(), folder.join(NEWEST), folder.join(LOCK)] {
            assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
        }
        assert!(matches!(Store::open(&folder), Err(Error::Locked(_))));
        drop(store);
        assert!(Store::open(&folder).is_ok());
    }
}
