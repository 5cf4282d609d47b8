//! Each node's list, in one direction.

use std::sync::LazyLock;

use rayon::prelude::*;

use super::Link;
use super::list::List;
use super::page::{LISTS, Page};
use super::segment::{Packed, Segment};
use crate::cow::CowVec;
use crate::event::Node;

/// A list for every node. A list has no neighbour twice.
#[derive(Clone, Default)]
pub struct Adjacency {
    pages: CowVec<Page, 1>,
}

/// The lists of some consecutive nodes, as a checkpoint stores them.
pub struct Block {
    pub lengths: [u32; LISTS],
    /// The lists one after another, each with its oldest link first.
    pub links: Packed,
}

impl Adjacency {
    /// None if a block is malformed.
    pub fn from_blocks(blocks: impl ParallelIterator<Item = Block>) -> Option<Adjacency> {
        let pages = blocks.map(|Block { lengths, links }| {
            let total: u64 = lengths.into_iter().map(u64::from).sum();
            (links.is_valid() && total == links.neighbours.len() as u64)
                .then(|| Page::new(&Segment::from(links), lengths))
        });
        Some(Adjacency { pages: pages.collect::<Option<Vec<_>>>()?.into_iter().collect() })
    }

    pub fn blocks(&self) -> impl ExactSizeIterator<Item = Block> + Clone {
        self.pages.iter().map(Page::to_block)
    }

    /// No list from this node on has a link.
    pub fn node_bound(&self) -> usize {
        self.pages.len() * LISTS
    }

    #[inline(always)]
    pub fn list(&self, node: Node) -> List<'_> {
        let (page, list) = split(node);
        self.pages.get(page).unwrap_or_else(|| empty_page()).list(list)
    }

    #[inline]
    pub fn get(&self, node: Node, neighbour: Node) -> Option<Link> {
        let (page, list) = split(node);
        let page = self.pages.get(page)?;
        page.find(list, neighbour).map(|place| page.get(list, place))
    }

    /// Adds a link to a neighbour that the node does not have.
    #[inline]
    pub fn push(&mut self, node: Node, link: Link) {
        let (page, list) = split(node);
        self.pages.grow(page + 1);
        self.pages[page].push(list, link);
    }

    /// Changes a link's stamp and time, if it exists, and returns it. It keeps its place in the list.
    #[inline(always)]
    pub fn update(
        &mut self,
        node: Node,
        neighbour: Node,
        change: impl FnOnce(Link) -> Link,
    ) -> Option<Link> {
        let (page, list) = split(node);
        let place = self.pages.get(page)?.find(list, neighbour)?;
        let page = &mut self.pages[page];
        let link = change(page.get(list, place));
        page.set(list, place, link);
        Some(link)
    }

    pub fn remove(&mut self, node: Node, neighbour: Node) -> Option<Link> {
        let (page, list) = split(node);
        let place = self.pages.get(page)?.find(list, neighbour)?;
        let link = self.pages[page].get(list, place);
        self.pages[page].remove(list, place);
        Some(link)
    }

    /// Prefetches the address of a node's list.
    #[inline]
    pub fn prefetch(&self, node: Node) {
        let (page, list) = split(node);
        self.pages.get(page).into_iter().for_each(|page| page.prefetch(list));
    }

    /// Prefetches what a push to it moves. Its address should be prefetched first.
    #[inline]
    pub fn prefetch_push(&self, node: Node) {
        let (page, list) = split(node);
        self.pages.get(page).into_iter().for_each(|page| page.prefetch_push(list));
    }
}

/// A node's page, and its list in that.
#[inline]
fn split(node: Node) -> (usize, usize) {
    (node as usize / LISTS, node as usize % LISTS)
}

#[cold]
fn empty_page() -> &'static Page {
    static EMPTY: LazyLock<Page> = LazyLock::new(Page::default);
    &EMPTY
}
