//! How active each user has been, and when.
//!
//! Time is counted in ticks, one an `add`, so that one model suits a busy stream and a slow one. In
//! a large network the clock slows, since each user's share of the events is smaller.

use wide::f32x4;

use crate::event::Time;
use crate::graph::{Node, Stamp};
use crate::processor::prefetch;

/// Past so many users, an `add` is less than a tick.
const USERS_AT_FULL_SPEED: f64 = 65_536.0;
/// The ticks in which each kind of heat falls to 1/e.
const COOLING: f32x4 = f32x4::from_array([30.0, 1000.0, 20_000.0, 400_000.0]);
/// Heat cools no further than e to this power, short of where floats turn slow.
const COLDEST: f32x4 = f32x4::from_array([-30.0; 4]);

/// One user's activity.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Habits {
    /// Their first `add`. Unset if they had links from a bootstrap.
    pub joined: Stamp,
    /// Their last `add` as `src`, and as `dst`.
    pub last: [Stamp; 2],
    /// Their number of `add`s as `src`, and as `dst`.
    pub counts: [u32; 2],
    /// The event time of their last `add`, in seconds, which wrap.
    pub second: u32,
    /// Their `add`s, each counting less with age, at four rates; as of the last one.
    pub heat: [f32; 4],
}

impl Habits {
    /// The ticks since their last `add`.
    pub fn idleness(&self, now: Stamp) -> f32 {
        self.last[0].age(now).min(self.last[1].age(now))
    }

    pub fn heat(&self, now: Stamp) -> f32x4 {
        f32x4::from_array(self.heat)
            * (f32x4::splat(-self.idleness(now)) / COOLING).fast_max(COLDEST).exp()
    }

    /// About the third kind of heat, for much less work.
    pub fn rough_heat(&self, now: Stamp) -> f32 {
        let cooling = 1.0 + self.idleness(now) * (0.5 / COOLING.as_array()[2]);
        self.heat[2] / (cooling * cooling)
    }

    pub fn is_active(&self) -> bool {
        self.counts != [0; 2]
    }

    pub fn is_sound(&self) -> bool {
        self.heat.iter().all(|heat| (0.0..=1e12).contains(heat))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Activity {
    pub clock: f64,
    /// By node. Those past the end were never active.
    pub habits: Vec<Habits>,
}

impl Activity {
    pub fn now(&self) -> Stamp {
        Stamp::outgoing(self.clock as u64 as u32)
    }

    pub fn of(&self, user: Node) -> Habits {
        self.habits.get(user as usize).copied().unwrap_or_default()
    }

    /// Brings a user's habits into the cache. They may lie across two lines.
    pub fn foresee(&self, user: Node) {
        [0, 1].into_iter().for_each(|next| prefetch(&self.habits, user as usize + next));
    }

    /// Moves the clock on by one `add`, in a network of so many users.
    pub fn tick(&mut self, users: u64) {
        self.clock = self.clock.max(1.0) + (USERS_AT_FULL_SPEED / users as f64).min(1.0);
    }

    /// Notes an `add` in which `user` was `src` (`side` 0) or `dst` (1).
    pub fn touch(&mut self, user: Node, side: usize, time: Time, is_first_link: bool) {
        let now = self.now();
        self.habits.resize(self.habits.len().max(user as usize + 1), Habits::default());
        let habits = &mut self.habits[user as usize];
        if is_first_link && !habits.is_active() {
            habits.joined = now;
        }
        habits.heat = (habits.heat(now) + 1.0).to_array();
        habits.last[side] = now;
        habits.counts[side] = habits.counts[side].saturating_add(1);
        habits.second = second(time);
    }

    pub fn forget(&mut self, user: Node) {
        self.habits.get_mut(user as usize).map(std::mem::take);
    }
}

pub fn second(time: Time) -> u32 {
    time.seconds() as i64 as u32
}
