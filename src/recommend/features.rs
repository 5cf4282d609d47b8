//! What the network sees of a user and a candidate: logarithms, shifted and scaled to lie near 0.
//!
//! A saved model depends on these, so changing one needs a new version of its checkpoint section.

use wide::f32x4;

use super::activity::{Activity, UserFeatures, second};
use super::candidates::PathSums;
use crate::event::Node;
use crate::graph::{Graph, Topology};
use crate::store::Stamp;

/// How many features describe the user, and how many a candidate.
pub const OF_USER: usize = 12;
pub const OF_CANDIDATE: usize = 40;
/// The candidate's feature that rises with RA alone.
pub const RA: usize = 1;

/// The user for whom candidates are described.
pub struct FeatureExtractor<'a> {
    graph: &'a Graph,
    activity: &'a Activity,
    now: Stamp,
    second: u32,
    degree: f32,
    user_features: UserFeatures,
}

impl<'a> FeatureExtractor<'a> {
    pub fn of(user: Node, graph: &'a Graph, activity: &'a Activity) -> FeatureExtractor<'a> {
        let (degree, user_features) = (graph.degree(user) as f32, activity.of(user));
        FeatureExtractor {
            graph,
            activity,
            now: activity.now(),
            second: second(graph.now()),
            degree,
            user_features,
        }
    }

    pub fn user(&self) -> [f32; OF_USER] {
        let [summary, decayed_counts] = self.profile(self.degree, &self.user_features);
        // The constant gives each hidden unit its bias.
        flatten([summary, decayed_counts, f32x4::from_array([1.0, 0.0, 0.0, 0.0])])
    }

    pub fn candidate(&self, other: Node, paths: &PathSums) -> [f32; OF_CANDIDATE] {
        let (degree, user_features) = (self.graph.degree(other) as f32, self.activity.of(other));
        let [summary, decayed_counts] = self.profile(degree, &user_features);
        let [joined, acted, chosen, user_joined] = [
            user_features.joined,
            user_features.last[0],
            user_features.last[1],
            self.user_features.joined,
        ]
        .map(|stamp| stamp.age(self.now));
        let ages = f32x4::from_array([joined, (joined - user_joined).abs(), acted, chosen]);
        let mutual = paths.mutual();
        let jaccard = mutual / (self.degree + degree - mutual);
        let overlap = [64.0 * jaccard, 32.0 * mutual / degree, 4.0 * mutual.min(1.0), 0.0];
        let PathSums { plain, first_fresh, second_fresh, both_fresh, freshest, longer } = *paths;
        let [a, b, c, d, e, f, g] = [
            plain,
            first_fresh,
            second_fresh,
            both_fresh,
            freshest,
            longer,
            f32x4::from_array(overlap),
        ]
        .map(|sums| 0.4 * log(sums));
        let ages = log(ages) * 0.28 - f32x4::from_array([3.7, 3.7, 2.2, 2.2]);
        flatten([a, b, c, d, e, f, g, summary, decayed_counts, ages])
    }

    /// Degree, idleness in ticks and in seconds, and how much more they act than are chosen; then
    /// the decayed counts.
    fn profile(&self, degree: f32, user_features: &UserFeatures) -> [f32x4; 2] {
        let [acted, chosen] = user_features.counts.map(|count| count as f32);
        let seconds = self.second.wrapping_sub(user_features.second).min(1 << 27) as f32;
        let raised =
            log(f32x4::from_array([degree, user_features.idleness(self.now), seconds, acted]));
        let summary = (raised - log(f32x4::from_array([0.0, 0.0, 0.0, chosen])))
            * f32x4::from_array([0.3, 0.25, 0.2, 0.4])
            - f32x4::from_array([1.0, 2.0, 2.5, 0.0]);
        [
            summary,
            0.4 * log(
                user_features.decayed_counts(self.now) * f32x4::from_array([8.0, 4.0, 1.0, 1.0])
            ),
        ]
    }
}

/// log₂(1 + x), drawn as straight lines between the powers of two: a float's bits, read as a number.
fn log(x: f32x4) -> f32x4 {
    let log =
        |x: f32| ((1.0 + x).to_bits() as i32 - 1f32.to_bits() as i32) as f32 / (1 << 23) as f32;
    f32x4::from_array(x.to_array().map(log))
}

fn flatten<const GROUPS: usize, const ALL: usize>(groups: [f32x4; GROUPS]) -> [f32; ALL] {
    groups.map(f32x4::to_array).as_flattened().try_into().expect("four features a group")
}
