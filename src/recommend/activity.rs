//! How active each user has been, and when.
//!
//! Time is counted in ticks, one for each `add`, so that one model suits a busy stream and a slow
//! one. In a large network the clock slows, since each user's share of the events is smaller.

use wide::f32x4;

use crate::cow::CowVec;
use crate::event::{Node, Time};
use crate::processor::prefetch;
use crate::store::Stamp;

/// Past so many users, an `add` is less than a tick.
const USERS_AT_FULL_SPEED: f64 = 65_536.0;
/// The ticks in which each decayed count falls to 1/e.
const TIME_CONSTANTS: f32x4 = f32x4::from_array([30.0, 1000.0, 20_000.0, 400_000.0]);
/// A count decays no further than e to this power, since subnormal floats are slow.
const LEAST_EXPONENT: f32x4 = f32x4::from_array([-30.0; 4]);

/// One user's activity.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct UserFeatures {
    /// Their first `add`. Unset if they had links from a bootstrap.
    pub joined: Stamp,
    /// Their last `add` as `src`, and as `dst`.
    pub last: [Stamp; 2],
    /// Their number of `add`s as `src`, and as `dst`.
    pub counts: [u32; 2],
    /// The event time of their last `add`, in seconds, which wrap.
    pub second: u32,
    /// Their `add`s, each counting less with age, at four rates; as of the last one.
    pub decayed_counts: [f32; 4],
}

impl UserFeatures {
    /// The ticks since their last `add`.
    pub fn idleness(&self, now: Stamp) -> f32 {
        self.last[0].age(now).min(self.last[1].age(now))
    }

    pub fn decayed_counts(&self, now: Stamp) -> f32x4 {
        f32x4::from_array(self.decayed_counts)
            * (f32x4::splat(-self.idleness(now)) / TIME_CONSTANTS).fast_max(LEAST_EXPONENT).exp()
    }

    /// A cheap approximation of the third decayed count.
    pub fn rough_count(&self, now: Stamp) -> f32 {
        let decay = 1.0 + self.idleness(now) * (0.5 / TIME_CONSTANTS.as_array()[2]);
        self.decayed_counts[2] / (decay * decay)
    }

    pub fn is_active(&self) -> bool {
        self.counts != [0; 2]
    }

    pub fn is_valid(&self) -> bool {
        self.decayed_counts.iter().all(|count| (0.0..=1e12).contains(count))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Activity {
    pub clock: f64,
    /// By node. Those past the end were never active.
    pub user_features: CowVec<UserFeatures, 63>,
}

impl Activity {
    pub fn now(&self) -> Stamp {
        stamp_at(self.clock)
    }

    pub fn of(&self, user: Node) -> UserFeatures {
        self.user_features.get(user as usize).copied().unwrap_or_default()
    }

    /// Prefetches a user's features, which may lie across two cache lines.
    pub fn prefetch(&self, user: Node) {
        if let Some(features) = self.user_features.get(user as usize) {
            prefetch(std::slice::from_ref(features), 1);
            self.user_features.prefetch(user as usize);
        }
    }

    /// The clock after one more `add`, in a network of so many users.
    pub fn next_clock(&self, users: u64) -> f64 {
        self.clock.max(1.0) + (USERS_AT_FULL_SPEED / users as f64).min(1.0)
    }

    /// Notes an `add` in which `user` was `src` (`side` 0) or `dst` (1).
    pub fn touch(&mut self, user: Node, side: usize, time: Time, is_first_link: bool) {
        let now = self.now();
        self.user_features.grow(user as usize + 1);
        let user_features = &mut self.user_features[user as usize];
        if is_first_link && !user_features.is_active() {
            user_features.joined = now;
        }
        user_features.decayed_counts = (user_features.decayed_counts(now) + 1.0).to_array();
        user_features.last[side] = now;
        user_features.counts[side] = user_features.counts[side].saturating_add(1);
        user_features.second = second(time);
    }

    pub fn forget(&mut self, user: Node) {
        if self.of(user) != UserFeatures::default() {
            self.user_features[user as usize] = UserFeatures::default();
        }
    }
}

pub fn stamp_at(clock: f64) -> Stamp {
    Stamp::outgoing(clock as u64 as u32)
}

pub fn second(time: Time) -> u32 {
    time.seconds() as i64 as u32
}
