//! The candidate generator: a bounded walk around one user, which sums the paths to everyone it
//! reaches.
//!
//! Unlike a [row scan](crate::measure::RowScan) it sees how fresh each link is and who made it, goes a
//! third hop through the closest non-friends, and at hubs takes only the newest links.

use wide::f32x4;

use crate::event::Node;
use crate::graph::{Graph, Topology};
use crate::measure::Sparse;
use crate::processor::prefetched;
use crate::store::Stamp;
use crate::topk::best_nodes;

/// The most friends that are walked through.
const FRIENDS: usize = 256;
/// The most links that are followed from them, together.
const WEDGES: usize = 8192;
/// The non-friends through whom the third hop goes, and the most links followed from each.
const THIRD_HOP_NODES: usize = 32;
const LINKS_EACH: usize = 128;
/// The ages, in ticks, at which a link is half fresh.
const HALF_LIVES: f32x4 = f32x4::from_array([100.0, 2000.0, 30_000.0, 500_000.0]);

/// Sums over the paths user–z–x, for one x. The factors only bring each sum near 1.
#[derive(Clone, Copy, Default)]
pub struct PathSums {
    /// CN, RA, and the paths whose links were both made outward, and both inward.
    pub plain: f32x4,
    /// Weighted by the freshness of the first link, at each half-life.
    pub first_fresh: f32x4,
    /// By that of the second.
    pub second_fresh: f32x4,
    /// By that of both.
    pub both_fresh: f32x4,
    /// The freshest path alone.
    pub freshest: f32x4,
    /// Paths of three links: through two friends; and through an acquaintance, weighted by
    /// closeness, by closeness and freshness, and not at all.
    pub longer: f32x4,
}

impl PathSums {
    pub fn mutual(&self) -> f32 {
        self.plain.as_array()[0]
    }

    /// A rough guess at how close x is, which is cheap enough to make for everyone.
    pub fn closeness(&self) -> f32 {
        let [_, near, near_fresh, _] = *self.longer.as_array();
        let fresh = self.second_fresh.as_array()[2] + self.both_fresh.as_array()[2];
        self.plain.as_array()[1] + fresh + 0.2 * (near + near_fresh)
    }
}

/// Scratch space, which is reused from walk to walk.
#[derive(Default)]
pub struct CandidateGenerator {
    paths: Sparse<PathSums>,
    /// The first so many nodes in `paths` are [reserved](CandidateGenerator::reserve), and are no
    /// candidates of the walk.
    reserved: usize,
    /// The links followed.
    pub steps: usize,
}

impl CandidateGenerator {
    /// Walks from `user`. Its friends and `others` are not among those who are [`CandidateGenerator::reached`].
    /// No path leads through someone who is not `trusted`.
    pub fn walk(
        &mut self,
        graph: &Graph,
        user: Node,
        others: &[Node],
        now: Stamp,
        trusted: impl Fn(Node) -> bool,
    ) {
        self.paths.reset(graph.node_bound());
        let friends = graph.list(user).newest(FRIENDS);
        let mut friends: Vec<_> = friends.map(|link| (link.neighbour, link.stamp)).collect();
        self.reserve(friends.iter().map(|friend| friend.0).chain([user]));
        let first_non_friend = self.reserved;
        self.reserve(others.iter().copied());

        friends.retain(|friend| trusted(friend.0));
        // Each friend gets an equal quota of links. The least connected go first, so that what they
        // leave goes to the rest.
        friends.sort_by_cached_key(|&(friend, _)| graph.degree(friend));
        self.steps = 0;
        let mut quotas = Vec::with_capacity(friends.len());
        for (done, &(friend, stamp)) in
            prefetched(&friends, |it| graph.list(it.0).prefetch_links()).enumerate()
        {
            quotas.push((WEDGES - self.steps) / (friends.len() - done));
            self.through_friend(graph, friend, stamp, quotas[done], now);
        }
        for (&(friend, _), quota) in friends.iter().zip(quotas) {
            let embedded = 16.0 * self.to(friend).mutual() / graph.degree(friend) as f32;
            let term = f32x4::from_array([embedded, 0.0, 0.0, 0.0]);
            let quota = if embedded > 0.0 { quota } else { 0 };
            self.follow(graph, friend, quota, |paths, _| paths.longer += term);
        }
        self.third_hop(graph, first_non_friend, now, trusted);
    }

    /// Everyone whom a path led to.
    pub fn reached(&self) -> impl Iterator<Item = (Node, &PathSums)> {
        self.paths.iter().skip(self.reserved)
    }

    /// The paths to someone who was reached or reserved.
    pub fn to(&self, node: Node) -> &PathSums {
        self.paths.get(node)
    }

    fn reserve(&mut self, nodes: impl Iterator<Item = Node>) {
        nodes.for_each(|node| self.paths.add(1, [(node, ())].into_iter(), |_, ()| {}));
        self.reserved = self.paths.nodes().len();
    }

    fn through_friend(
        &mut self,
        graph: &Graph,
        friend: Node,
        first: Stamp,
        most: usize,
        now: Stamp,
    ) {
        let degree = graph.degree(friend) as f32;
        let (weight, first_fresh) = (16.0 / degree.sqrt(), freshness(first, now));
        self.follow(graph, friend, most, |paths, second| {
            let outward = 2.0 * f32::from(first.is_outgoing() & second.is_outgoing());
            let inward = 2.0 * f32::from(first.is_incoming() & second.is_incoming());
            let second_fresh = freshness(second, now);
            let both_fresh = 4.0 * first_fresh * second_fresh;
            paths.plain += f32x4::from_array([1.0, 64.0 / degree, outward, inward]);
            paths.first_fresh += weight * first_fresh;
            paths.second_fresh += weight * second_fresh;
            paths.both_fresh += weight * both_fresh;
            paths.freshest = paths.freshest.fast_max(8.0 * both_fresh);
        });
    }

    fn third_hop(
        &mut self,
        graph: &Graph,
        first: usize,
        now: Stamp,
        trusted: impl Fn(Node) -> bool,
    ) {
        let root = |node| (graph.degree(node) as f32).sqrt();
        let near = self.paths.iter().skip(first);
        let near = near.map(|(node, paths)| (node, f64::from(paths.closeness() / root(node))));
        let closest = best_nodes(near, THIRD_HOP_NODES, trusted);
        for &(node, closeness) in prefetched(&closest, |it| graph.list(it.0).prefetch_links()) {
            let weight = closeness as f32 / root(node);
            self.follow(graph, node, LINKS_EACH, |paths, stamp| {
                let fresh = freshness(stamp, now).as_array()[2];
                paths.longer += f32x4::from_array([0.0, weight, 2.0 * weight * fresh * fresh, 1.0]);
            });
        }
    }

    fn follow(
        &mut self,
        graph: &Graph,
        from: Node,
        most: usize,
        add: impl Fn(&mut PathSums, Stamp),
    ) {
        let count = most.min(graph.degree(from) as usize);
        self.steps += count;
        self.paths.add(
            count,
            graph.list(from).newest(count).map(|it| (it.neighbour, it.stamp)),
            add,
        );
    }
}

fn freshness(link: Stamp, now: Stamp) -> f32x4 {
    HALF_LIVES / (HALF_LIVES + link.age(now))
}
