//! Which new links are judged. The choice is a seeded draw, blind to the link itself.

use std::str::FromStr;

/// Work is counted in steps of a row scan. Below this much credit, the judged share shrinks.
const RESERVE: i64 = 10_000_000;
const CREDIT_PER_EVENT: i64 = 32;
/// This lets a slow stream, with few events to a cycle, be judged in full.
const CREDIT_PER_CYCLE: i64 = 200_000;
const LESSONS: f64 = 50_000.0;
const MOST_CREDIT: i64 = 5 * RESERVE;

/// The share of new links that are judged.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Judging {
    /// All while that is cheap, then as many as a fixed amount of work per event pays for.
    Auto,
    /// This share, from 0 to 1.
    Share(f64),
}

impl Judging {
    /// The share that trains `learned` well on a log of so many `events`, in seconds.
    pub fn for_training(events: u64) -> Judging {
        Judging::Share((LESSONS / events as f64).min(1.0))
    }
}

impl FromStr for Judging {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Judging, Self::Err> {
        match text {
            "auto" => Ok(Judging::Auto),
            _ => text.parse().map(Judging::Share).map_err(|_| "expected auto or a share, as 0.1"),
        }
    }
}

pub struct Selection {
    judging: Judging,
    credit: i64,
    /// Whether `Auto` saves its credit for later links.
    pub is_saving: bool,
    rng: fastrand::Rng,
}

impl Selection {
    pub fn new(judging: Judging, seed: u64) -> Selection {
        Selection {
            judging,
            credit: MOST_CREDIT,
            is_saving: false,
            rng: fastrand::Rng::with_seed(seed),
        }
    }

    pub fn is_off(&self) -> bool {
        self.judging == Judging::Share(0.0)
    }

    /// Whether to judge the next link.
    pub fn draw(&mut self) -> bool {
        // A share that follows the credit smoothly, unlike a stop at zero, does not skip the rest
        // of a costly user's burst.
        let share = match self.judging {
            Judging::Auto if self.is_saving => return false,
            Judging::Auto => self.credit as f64 / RESERVE as f64,
            Judging::Share(share) => share,
        };
        self.rng.f64() < share
    }

    pub fn spend(&mut self, steps: u64) {
        self.credit = self.credit.saturating_sub_unsigned(steps);
    }

    pub fn credit_event(&mut self) {
        self.credit = MOST_CREDIT.min(self.credit + CREDIT_PER_EVENT);
    }

    pub fn credit_cycle(&mut self) {
        self.credit = MOST_CREDIT.min(self.credit + CREDIT_PER_CYCLE);
    }
}
