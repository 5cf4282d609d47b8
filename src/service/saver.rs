//! Takes checkpoints. The engine pauses only to copy its facts; another thread writes them.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::RwLock;

use super::status::{NAP, Status};
use super::{Config, Error};
use crate::checkpoint::{self, Checkpoint, Input, Origin, Store};
use crate::engine::Engine;

/// However often checkpoints are asked for, the next waits this many times as long as one took.
const REST_PER_SAVE: u32 = 4;

/// As good as never, and still within what an `Instant` can hold.
const NEVER: Duration = Duration::from_hours(1_000_000);

pub struct Saver {
    store: Arc<Store>,
    status: Arc<Status>,
    origin: Origin,
    every: Duration,
    due: Instant,
    /// The places of the last checkpoint that was saved, if it is still of any use.
    saved: Option<Vec<Input>>,
    /// Whether the checkpoint before that is known to have the same places.
    is_saved_twice: bool,
    saving: Option<Save>,
}

struct Save {
    began: Instant,
    places: Vec<Input>,
    thread: JoinHandle<Result<(), Error>>,
}

impl Saver {
    /// `saved` is where the checkpoint on disk stands, unless the engine has more than that.
    pub fn new(
        config: &Config,
        store: Store,
        origin: Origin,
        saved: Option<Vec<Input>>,
        status: Arc<Status>,
    ) -> Saver {
        let every = config.checkpoint_every.min(NEVER);
        let due = Instant::now() + if saved.is_some() { every } else { Duration::ZERO };
        Saver {
            store: store.into(),
            status,
            origin,
            every,
            due,
            saved,
            is_saved_twice: false,
            saving: None,
        }
    }

    /// Starts a save if one is due. One that fails is logged, and tried again next time.
    pub fn tick(&mut self, engine: &RwLock<Engine>, places: &[Input]) {
        if self.saving.as_ref().is_some_and(|save| save.thread.is_finished())
            && let Err(error) = self.wait()
        {
            tracing::error!("{error}; the last checkpoint stands, and saving will be tried again");
        }
        if self.saving.is_none() && Instant::now() >= self.due {
            self.begin(engine, places);
        }
    }

    /// Saves what is unsaved, and waits for it.
    pub fn finish(mut self, engine: &RwLock<Engine>, places: &[Input]) -> Result<(), Error> {
        // If this one fails, the next makes up for it.
        let _ = self.wait();
        self.begin(engine, places);
        self.wait()
    }

    /// Waits for the save that is under way, and makes no other.
    pub fn abandon(mut self) {
        let _ = self.wait();
    }

    fn begin(&mut self, engine: &RwLock<Engine>, places: &[Input]) {
        let (began, now) = (Instant::now(), SystemTime::now().into());
        self.due = began + self.every;
        // Even with nothing new, the previous checkpoint must go if it may name an erased user.
        let is_clean = self.is_saved_twice || !engine.read().graph().has_erasures();
        if self.saved.as_deref() == Some(places) && is_clean {
            return self.status.metrics.checkpoints.current_as_of(now);
        }
        let checkpoint = Checkpoint {
            origin: Origin { saved: Some(now), ..self.origin.clone() },
            inputs: places.to_vec(),
            facts: engine.write().facts(),
        };
        let pause = began.elapsed();
        let (store, status) = (Arc::clone(&self.store), Arc::clone(&self.status));
        let rejects = status.progress().rejects_read;
        let thread = thread::spawn(move || {
            // A reject that a checkpoint is past would never be read again.
            while status.progress().rejects_delivered < rejects {
                if status.has_waited_enough() {
                    return Err(Error::Overdue);
                }
                thread::sleep(NAP);
            }
            let metrics = &status.metrics.checkpoints;
            let failed = |_: &checkpoint::Error| metrics.failures.inc();
            let bytes = store.save(checkpoint).inspect_err(failed)?;
            metrics.observe(now, pause, began.elapsed(), bytes);
            tracing::debug!(bytes, ?pause, took = ?began.elapsed(), "saved a checkpoint");
            Ok(())
        });
        self.saving = Some(Save { began, places: places.to_vec(), thread });
    }

    fn wait(&mut self) -> Result<(), Error> {
        let Some(Save { began, places, thread }) = self.saving.take() else { return Ok(()) };
        thread.join().map_err(|_| Error::Panicked)??;
        self.due = self.due.max(Instant::now() + began.elapsed() * REST_PER_SAVE);
        self.is_saved_twice = self.saved.as_ref() == Some(&places);
        self.saved = Some(places);
        Ok(())
    }
}
