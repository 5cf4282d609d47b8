//! A vector as a tree of two levels: branches of leaves of items.

use std::fmt;
use std::ops::{Index, IndexMut};

use triomphe::Arc;

use crate::processor::prefetch;

const LEAVES: usize = 64;

/// A vector whose leaves hold `N` items each. Leaves that were never written to take no memory.
#[derive(Clone)]
pub struct CowVec<T, const N: usize> {
    branches: Vec<Arc<Branch<T, N>>>,
    len: usize,
}

struct Branch<T, const N: usize>([Arc<[T; N]>; LEAVES]);

impl<T, const N: usize> CowVec<T, N> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn get(&self, at: usize) -> Option<&T> {
        (at < self.len).then(|| &self[at])
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &T> + Clone {
        (0..self.len).map(|at| &self[at])
    }

    /// The items in slices, which are faster to go through.
    pub fn leaves(&self) -> impl Iterator<Item = &[T]> {
        let leaves = self.branches.iter().flat_map(|branch| &branch.0);
        leaves.zip((0..self.len).step_by(N)).map(|(leaf, at)| &leaf[..N.min(self.len - at)])
    }

    /// Prefetches an item, if there is one, and the reference count that a write to it checks.
    #[inline]
    pub fn prefetch(&self, at: usize) {
        if let Some(branch) = self.branches.get(at / N / LEAVES) {
            let leaf = &branch.0[at / N % LEAVES][..];
            [0, at % N].into_iter().for_each(|at| prefetch(leaf, at));
        }
    }
}

impl<T: Clone + Default, const N: usize> CowVec<T, N> {
    /// Adds default items until there are at least `len`.
    #[inline]
    pub fn grow(&mut self, len: usize) {
        while len > self.branches.len() * LEAVES * N {
            self.add_branch();
        }
        self.len = self.len.max(len);
    }

    pub fn push(&mut self, item: T) {
        let at = self.len;
        self.grow(at + 1);
        self[at] = item;
    }

    #[cold]
    fn add_branch(&mut self) {
        let blank = Arc::new(std::array::from_fn(|_| T::default()));
        self.branches.push(Arc::new(Branch(std::array::from_fn(|_| Arc::clone(&blank)))));
    }
}

impl<T, const N: usize> Index<usize> for CowVec<T, N> {
    type Output = T;

    #[inline]
    fn index(&self, at: usize) -> &T {
        debug_assert!(at < self.len);
        &self.branches[at / N / LEAVES].0[at / N % LEAVES][at % N]
    }
}

impl<T: Clone, const N: usize> IndexMut<usize> for CowVec<T, N> {
    #[inline]
    fn index_mut(&mut self, at: usize) -> &mut T {
        debug_assert!(at < self.len);
        let branch = Arc::make_mut(&mut self.branches[at / N / LEAVES]);
        &mut Arc::make_mut(&mut branch.0[at / N % LEAVES])[at % N]
    }
}

impl<T, const N: usize> Default for CowVec<T, N> {
    fn default() -> Self {
        CowVec { branches: Vec::new(), len: 0 }
    }
}

impl<T: Clone + Default, const N: usize> FromIterator<T> for CowVec<T, N> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut all = CowVec::default();
        items.into_iter().for_each(|item| all.push(item));
        all
    }
}

impl<T: PartialEq, const N: usize> PartialEq for CowVec<T, N> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl<T: fmt::Debug, const N: usize> fmt::Debug for CowVec<T, N> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_list().entries(self.iter()).finish()
    }
}

impl<T, const N: usize> Branch<T, N> {
    /// Atomic updates do not overlap their cache misses, so the counts are fetched first.
    fn prefetch_counts(&self) {
        self.0.iter().for_each(|leaf| prefetch(&leaf[..], 0));
    }
}

impl<T, const N: usize> Clone for Branch<T, N> {
    #[inline(never)]
    fn clone(&self) -> Self {
        self.prefetch_counts();
        Branch(self.0.clone())
    }
}

impl<T, const N: usize> Drop for Branch<T, N> {
    fn drop(&mut self) {
        self.prefetch_counts();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_clone_stays_the_vector_that_it_was() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut items, mut twin, mut clones) = (CowVec::<u32, 3>::default(), vec![], vec![]);
        for step in 0..3000 {
            let at = rng.usize(..twin.len() + 5);
            items.grow(at + 1);
            twin.resize(twin.len().max(at + 1), 0);
            (items[at], twin[at]) = (step, step);
            if rng.bool() {
                items.push(step);
                twin.push(step);
            }
            clones.extend((step % 100 == 0).then(|| (items.clone(), twin.clone())));
        }
        for (items, twin) in clones {
            assert!(items.iter().eq(&twin) && items.get(twin.len()).is_none());
            assert!(items.leaves().flatten().eq(&twin));
        }
    }
}
