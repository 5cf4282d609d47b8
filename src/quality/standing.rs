//! Where a new link's target stood among its rivals.

/// Scores this close, relative to their size, are equal: 1/2 must tie with 1/3 + 1/6.
const TIE: f64 = 1e-9;
/// Smaller scores get the tolerance of this one, since terms are rounded to a fixed grid.
const SMALL_SCORE: f64 = 1e-3;

/// Rivals, counted by how they compare with the target.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rivals {
    pub ahead: u64,
    pub level: u64,
    pub all: u64,
}

impl Rivals {
    /// Counts `count` rivals that score `theirs`, where the target scores `own`.
    pub fn add(&mut self, theirs: f64, own: f64, count: u64) {
        let tolerance = TIE * own.max(SMALL_SCORE);
        self.ahead += count * u64::from(theirs - own > tolerance);
        self.level += count * u64::from((theirs - own).abs() <= tolerance);
        self.all += count;
    }

    /// Counts a rival whose score is a whole number.
    pub fn add_exact(&mut self, theirs: u32, own: u32) {
        self.ahead += u64::from(theirs > own);
        self.level += u64::from(theirs == own);
        self.all += 1;
    }

    pub fn without(self, some: Rivals) -> Rivals {
        let (ahead, level) = (self.ahead - some.ahead, self.level - some.level);
        Rivals { ahead, level, all: self.all - some.all }
    }

    fn auc(self) -> Option<f64> {
        let lost = self.ahead as f64 + self.level as f64 / 2.0;
        (self.all > 0).then(|| 1.0 - lost / self.all as f64)
    }
}

/// One judged link under one ranking.
#[derive(Clone, Copy, Debug, Default)]
pub struct Standing {
    pub among_all: Rivals,
    /// Those with a common neighbour. Empty unless the target has one too.
    pub among_near: Rivals,
    /// Whether the target could not have been listed at any length.
    pub is_miss: bool,
}

impl Standing {
    /// `auc`, `hard_auc`, `hits_at_10` and `mrr`.
    pub fn figures(&self) -> [Option<f64>; 4] {
        let (ahead, level) = (self.among_all.ahead as f64, self.among_all.level as f64 + 1.0);
        let listable = f64::from(!self.is_miss);
        [
            self.among_all.auc(),
            self.among_near.auc(),
            Some(listable * ((10.0 - ahead) / level).clamp(0.0, 1.0)),
            Some(listable / (ahead + (level + 1.0) / 2.0)),
        ]
    }
}
