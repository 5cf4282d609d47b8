//! A dense accumulator that is read and cleared in time proportional to what was added.

#[derive(Default)]
pub struct Tally<T> {
    values: Vec<T>,
    /// The indices in use are `touched[..count]`.
    touched: Vec<u32>,
    count: usize,
}

impl<T: Copy + Default> Tally<T> {
    pub fn make_room(&mut self, bound: usize) {
        if bound > self.values.len() {
            self.values.resize(bound, T::default());
            self.touched.resize(bound + 1, 0);
        }
    }

    /// Updates the value at each index. `add` tells whether it was the first to touch the value.
    pub fn add(&mut self, indices: impl Iterator<Item = u32>, add: impl Fn(&mut T) -> bool) {
        let (values, touched) = (&mut self.values[..], &mut self.touched[..]);
        // Write always and advance on a first touch: a branch here would be a coin toss.
        self.count = indices.fold(self.count, |count, index| {
            touched[count] = index;
            count + usize::from(add(&mut values[index as usize]))
        });
    }

    pub fn get(&self, index: u32) -> &T {
        &self.values[index as usize]
    }

    /// A value that was added to.
    pub fn get_mut(&mut self, index: u32) -> &mut T {
        &mut self.values[index as usize]
    }

    pub fn touched(&self) -> &[u32] {
        &self.touched[..self.count]
    }

    /// Hands over every value that was added to, and clears it.
    pub fn drain(&mut self, mut take: impl FnMut(u32, T)) {
        for &index in &self.touched[..std::mem::take(&mut self.count)] {
            take(index, std::mem::take(&mut self.values[index as usize]));
        }
    }
}
