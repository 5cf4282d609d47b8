//! When something last happened, by the stream's own count, and in which direction.

/// Anything older than this many ticks, or that never happened, has this age.
const ANCIENT: u32 = 1 << 22;

/// A tick in the upper 31 bits, which wrap, and a direction in the lowest. Tick 0 is never.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp(pub u32);

impl Stamp {
    /// The stamp of the user who acts at `tick`.
    pub fn outgoing(tick: u32) -> Stamp {
        Stamp(tick << 1 | 1)
    }

    /// The same event, as the other user saw it.
    pub fn reversed(self) -> Stamp {
        Stamp(self.0 ^ u32::from(self.is_set()))
    }

    pub fn is_set(self) -> bool {
        self.0 > 1
    }

    pub fn is_outgoing(self) -> bool {
        self.0 & 1 == 1
    }

    pub fn is_incoming(self) -> bool {
        self.is_set() & !self.is_outgoing()
    }

    /// The ticks from this to `now`.
    pub fn age(self, now: Stamp) -> f32 {
        let age = (now.0 | 1).wrapping_sub(self.0) >> 1;
        (if self.is_set() { age.min(ANCIENT) } else { ANCIENT }) as f32
    }
}
