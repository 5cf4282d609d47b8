//! A hash map.

use std::fmt;
use std::hash::{BuildHasher, Hash};

use hashbrown::DefaultHashBuilder;

use super::CowTable;

#[derive(Clone)]
pub struct CowMap<K, V> {
    table: CowTable<(K, V)>,
    hasher: DefaultHashBuilder,
}

impl<K: Copy + Eq + Hash, V: Clone> CowMap<K, V> {
    pub fn len(&self) -> usize {
        self.table.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.table.len() == 0
    }

    #[inline]
    pub fn get(&self, key: K) -> Option<&V> {
        // Most streams leave most maps empty.
        if self.is_empty() {
            return None;
        }
        self.table.find(self.hasher.hash_one(key), |it| it.0 == key).map(|it| &it.1)
    }

    #[inline]
    pub fn contains(&self, key: K) -> bool {
        self.get(key).is_some()
    }

    pub fn get_mut(&mut self, key: K) -> Option<&mut V> {
        self.table.find_mut(self.hasher.hash_one(key), |it| it.0 == key).map(|it| &mut it.1)
    }

    /// The key's value, which is `default` if it had none.
    pub fn get_or_insert(&mut self, key: K, default: V) -> &mut V {
        if self.contains(key) {
            return self.get_mut(key).expect("it was just found");
        }
        self.insert_new(key, default)
    }

    /// Returns the value that it replaces.
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        if let Some(old) = self.get_mut(key) {
            return Some(std::mem::replace(old, value));
        }
        self.insert_new(key, value);
        None
    }

    /// The key must not be in the map.
    fn insert_new(&mut self, key: K, value: V) -> &mut V {
        let hash = |key: K| self.hasher.hash_one(key);
        &mut self.table.insert(hash(key), (key, value), |it| hash(it.0)).1
    }

    pub fn remove(&mut self, key: K) -> Option<V> {
        self.table.remove(self.hasher.hash_one(key), |it| it.0 == key).map(|it| it.1)
    }

    /// Removes the entries that are `unwanted`, and returns them in no order.
    pub fn extract(&mut self, unwanted: impl Fn(K, &V) -> bool) -> Vec<(K, V)> {
        self.table.extract(|(key, value)| unwanted(*key, value))
    }

    /// In no order.
    pub fn iter(&self) -> impl Iterator<Item = (K, &V)> + Clone {
        self.table.iter().map(|(key, value)| (*key, value))
    }
}

impl<K: Clone, V: Clone> Default for CowMap<K, V> {
    fn default() -> Self {
        CowMap { table: CowTable::default(), hasher: DefaultHashBuilder::default() }
    }
}

impl<K: Copy + Eq + Hash, V: Clone> FromIterator<(K, V)> for CowMap<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let entries = entries.into_iter();
        let table = CowTable::with_capacity(entries.size_hint().0);
        let mut map = CowMap { table, hasher: DefaultHashBuilder::default() };
        entries.for_each(|(key, value)| _ = map.insert(key, value));
        map
    }
}

impl<K: Copy + Eq + Hash, V: Clone + PartialEq> PartialEq for CowMap<K, V> {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().all(|(key, value)| other.get(key) == Some(value))
    }
}

impl<K: Copy + Eq + Hash + fmt::Debug, V: Clone + fmt::Debug> fmt::Debug for CowMap<K, V> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_map().entries(self.iter()).finish()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use itertools::Itertools;

    use super::*;

    #[test]
    fn each_clone_stays_the_map_that_it_was_while_shards_split() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut map, mut twin, mut clones) = (CowMap::default(), BTreeMap::new(), vec![]);
        for step in 0..60_000u64 {
            let key = rng.u64(..30_000);
            assert_eq!(map.get(key), twin.get(&key));
            match rng.u8(..4) {
                0 => assert_eq!(map.remove(key), twin.remove(&key)),
                1 => assert_eq!(map.get_or_insert(key, step), twin.entry(key).or_insert(step)),
                _ => assert_eq!(map.insert(key, step), twin.insert(key, step)),
            }
            if step % 5000 == 0 {
                clones.push((map.clone(), twin.clone()));
                let extracted = map.extract(|key, _| key % 13 == step % 13).into_iter().sorted();
                assert!(extracted.eq(twin.extract_if(.., |key, _| key % 13 == step % 13)));
            }
        }
        for (map, twin) in clones {
            assert_eq!(map.len(), twin.len());
            assert!(map.iter().sorted().eq(twin.iter().map(|(key, value)| (*key, value))));
        }
    }
}
