//! Pooled rates with 95% intervals.
//!
//! Errors come in bursts, so the unit of sampling is a whole text, never a word. The variance of a
//! ratio then needs only sums, which can be kept as totals.

/// With fewer texts than this, there is no interval.
pub const FEWEST_TEXTS: f64 = 10.0;
/// If nothing was seen, this many events would have shown with a chance of 97.5%.
const UNSEEN: f64 = 3.69;

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Estimate {
    pub value: f64,
    /// None with too little data.
    pub interval: Option<[f64; 2]>,
}

impl Estimate {
    /// For a function that never falls.
    pub fn map(self, function: impl Fn(f64) -> f64) -> Self {
        Self { value: function(self.value), interval: self.interval.map(|ends| ends.map(function)) }
    }

    pub fn is_above(&self, bound: f64) -> bool {
        self.interval.is_some_and(|[low, _]| low > bound)
    }

    pub fn is_below(&self, bound: f64) -> bool {
        self.interval.is_some_and(|[_, high]| high < bound)
    }

    /// The difference from an independent estimate, by Zou and Donner's recovery of variances.
    pub fn minus(self, other: Self) -> Self {
        let value = self.value - other.value;
        let ends = |([low, high], [other_low, other_high]): ([f64; 2], [f64; 2])| {
            [
                value - (self.value - low).hypot(other_high - other.value),
                value + (high - self.value).hypot(other.value - other_low),
            ]
        };
        Self { value, interval: self.interval.zip(other.interval).map(ends) }
    }

    /// A share of independent trials, with Wilson's interval.
    pub fn share(part: f64, whole: f64) -> Option<Self> {
        const Z: f64 = 1.96;
        let value = (part / whole).min(1.0);
        let middle = value + Z * Z / (2.0 * whole);
        let spread = Z * ((value * (1.0 - value) + Z * Z / (4.0 * whole)) / whole).sqrt();
        let ends = [middle - spread, middle + spread].map(|end| end / (1.0 + Z * Z / whole));
        (whole > 0.0).then(|| Self { value, interval: (whole >= FEWEST_TEXTS).then_some(ends) })
    }
}

/// Sums over texts of a numerator `x`, a denominator `y`, and their products.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ratio {
    pub(super) texts: f64,
    pub(super) x: f64,
    pub(super) y: f64,
    pub(super) xx: f64,
    pub(super) xy: f64,
    pub(super) yy: f64,
}

impl Ratio {
    pub fn add(&mut self, x: f64, y: f64) {
        self.texts += 1.0;
        (self.x, self.y) = (self.x + x, self.y + y);
        (self.xx, self.xy, self.yy) = (self.xx + x * x, self.xy + x * y, self.yy + y * y);
    }

    /// `ends` gets the ratio and its margin of error.
    fn estimate(&self, ends: impl Fn(f64, f64) -> [f64; 2]) -> Option<Estimate> {
        let value = self.x / self.y;
        let residuals = (self.xx - 2.0 * value * self.xy + value * value * self.yy).max(0.0);
        let freedom = self.texts - 1.0;
        // Student's t, to within 0.01 from 9 degrees of freedom up.
        let t = 1.96 + 2.4 / freedom + 3.0 / (freedom * freedom);
        let margin = t * (residuals * self.texts / freedom).sqrt() / self.y;
        let interval = (self.texts >= FEWEST_TEXTS).then(|| ends(value, margin));
        (self.y > 0.0).then_some(Estimate { value, interval })
    }

    /// For a numerator that is never negative. Such sums are skewed, so the interval is taken on the
    /// logarithm.
    pub fn rate(&self) -> Option<Estimate> {
        self.estimate(|value, margin| match value > 0.0 {
            true => [value / (margin / value).exp(), value * (margin / value).exp()],
            false => [0.0, UNSEEN / self.y],
        })
    }

    /// For a numerator that is part of the denominator.
    pub fn share(&self) -> Option<Estimate> {
        self.estimate(|value, margin| {
            if value <= 0.0 || value >= 1.0 {
                return [value - UNSEEN / self.y, value + UNSEEN / self.y]
                    .map(|x| x.clamp(0.0, 1.0));
            }
            let factor = (margin / (value * (1.0 - value))).exp();
            [factor, 1.0 / factor].map(|factor| 1.0 / (1.0 + factor * (1.0 - value) / value))
        })
    }

    /// For a numerator that is a difference of counts within each text.
    pub fn difference(&self) -> Option<Estimate> {
        self.estimate(|value, margin| {
            let margin = margin.max(UNSEEN / self.y);
            [value - margin, value + margin]
        })
    }
}
