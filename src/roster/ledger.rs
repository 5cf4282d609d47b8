//! What each user's published list says, and which lists suggest a given user.

use crate::graph::Node;
use crate::suggest::Suggested;

/// A score that has moved by no more than this share is not worth sending.
const SMALL_MOVE: f64 = 0.05;

#[derive(Clone, Default)]
enum Slot {
    #[default]
    Empty,
    /// A list is published, and must not stay.
    Wrong,
    /// Each suggestion in turn: who, the score's bits, mutual friends, how many are named, and those.
    /// Packed, since lists would otherwise outweigh the graph.
    Sent(Box<[u32]>),
}

/// One suggestion of a published list.
pub struct Entry<'a> {
    pub other: Node,
    score: f32,
    mutual: u32,
    pub via: &'a [Node],
}

#[derive(Default)]
pub struct Ledger {
    slots: Vec<Slot>,
    /// For each user, everyone to whom they are suggested, and some to whom they no longer are.
    audiences: Vec<Vec<Node>>,
}

impl Ledger {
    pub fn make_room(&mut self, node_bound: usize) {
        self.slots.resize(node_bound, Slot::Empty);
        self.audiences.resize(node_bound, Vec::new());
    }

    pub fn has_list(&self, user: Node) -> bool {
        !matches!(self.slots[user as usize], Slot::Empty)
    }

    pub fn is_marked_wrong(&self, user: Node) -> bool {
        matches!(self.slots[user as usize], Slot::Wrong)
    }

    /// Empty if the list is marked wrong.
    pub fn entries(&self, user: Node) -> impl Iterator<Item = Entry<'_>> {
        let mut words =
            if let Slot::Sent(words) = &self.slots[user as usize] { &words[..] } else { &[] };
        std::iter::from_fn(move || {
            let (&[other, score, mutual, named], rest) = words.split_first_chunk()?;
            let via;
            (via, words) = rest.split_at(named as usize);
            Some(Entry { other, score: f32::from_bits(score), mutual, via })
        })
    }

    pub fn audience(&self, other: Node) -> &[Node] {
        &self.audiences[other as usize]
    }

    /// Whether `list` differs from the published one by enough to be sent.
    pub fn is_news(&self, user: Node, list: &[Suggested]) -> bool {
        let is_same = |(sent, new): (Entry, &Suggested)| {
            (sent.other, sent.mutual, sent.via) == (new.other, new.mutual, &new.via)
                && (new.score / f64::from(sent.score) - 1.0).abs() <= SMALL_MOVE
        };
        !matches!(self.slots[user as usize], Slot::Sent(_))
            || self.entries(user).count() != list.len()
            || !self.entries(user).zip(list).all(is_same)
    }

    pub fn enter(&mut self, user: Node, list: &[Suggested]) {
        for &Suggested { other, .. } in list {
            if !self.suggests(user, other) {
                self.join_audience(other, user);
            }
        }
        let mut words = Vec::with_capacity(list.iter().map(|it| 4 + it.via.len()).sum());
        for Suggested { other, score, mutual, via } in list {
            words.extend([*other, (*score as f32).to_bits(), *mutual, via.len() as u32]);
            words.extend_from_slice(via);
        }
        self.slots[user as usize] = Slot::Sent(words.into());
    }

    pub fn mark_wrong(&mut self, user: Node) {
        self.slots[user as usize] = Slot::Wrong;
    }

    pub fn withdraw(&mut self, user: Node) {
        self.slots[user as usize] = Slot::Empty;
    }

    fn suggests(&self, user: Node, other: Node) -> bool {
        self.entries(user).any(|entry| entry.other == other)
    }

    /// An audience is weeded only when it is full, and then gets room for as many again.
    fn join_audience(&mut self, other: Node, user: Node) {
        let mut audience = std::mem::take(&mut self.audiences[other as usize]);
        if audience.len() == audience.capacity() {
            audience.sort_unstable();
            audience.dedup();
            audience.retain(|&member| self.suggests(member, other));
            audience.shrink_to(2 * audience.len());
            audience.reserve_exact(audience.len());
        }
        audience.push(user);
        self.audiences[other as usize] = audience;
    }
}
