//! A platform's own words for what happened.

use super::Rejection;
use crate::event::{Id, Op};

/// In [`Vocabulary::ignored`], stands for every kind that is no op.
const ALL_OTHERS: &str = "*";

/// The kinds of event that a platform has, in any letter case.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Vocabulary {
    /// The kinds that are ops. With any given, linkcast's own names no longer count: the
    /// platform's `hide` may be about a post.
    pub ops: Vec<(Id, Op)>,
    /// The kinds that are counted and passed over. `*` stands for all that are no op.
    pub ignored: Vec<Id>,
}

/// What a kind of event is to linkcast.
pub(super) enum Kind<'a> {
    Op(Op),
    /// With its entry among the ignored kinds.
    Ignored(&'a Id),
}

impl Vocabulary {
    pub(super) fn is_empty(&self) -> bool {
        self.ops.is_empty() && self.ignored.is_empty()
    }

    /// The entry that names `word` as ignored.
    pub(super) fn ignoring(&self, word: &str) -> Option<&Id> {
        self.ignored.iter().find(|kind| kind.eq_ignore_ascii_case(word))
    }

    pub(super) fn op(&self, word: &str) -> Option<Op> {
        match &self.ops[..] {
            [] => Op::named(word),
            ops => ops.iter().find(|(kind, _)| kind.eq_ignore_ascii_case(word)).map(|it| it.1),
        }
    }

    pub(super) fn kind(&self, word: &str) -> Result<Kind<'_>, Rejection> {
        let ignored = |word| self.ignoring(word).map(Kind::Ignored);
        let kind = ignored(word).or_else(|| self.op(word).map(Kind::Op));
        kind.or_else(|| ignored(ALL_OTHERS)).ok_or(Rejection::UnknownOp)
    }
}
