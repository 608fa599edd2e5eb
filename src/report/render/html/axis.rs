//! Where a time lies on a chart, in percent of its width.

use std::ops::Range;

use maud::{Markup, html};

use crate::base::text;
use crate::report::render::wording::clock;

const MOST_TICKS: u64 = 8;
const STEPS_MS: [u64; 18] = [
    10, 50, 100, 250, 1000, 2000, 5000, 10_000, 15_000, 30_000, 60_000, 120_000, 300_000, 600_000, 900_000,
    1_800_000, 3_600_000, 7_200_000,
];

pub struct Axis(Range<u64>);

impl Axis {
    pub fn new(time: Range<u64>) -> Self {
        Self(time.start..time.end.max(time.start))
    }

    fn span_ms(&self) -> u64 {
        (self.0.end - self.0.start).max(1)
    }

    pub fn x(&self, at_ms: u64) -> f64 {
        (at_ms.saturating_sub(self.0.start) as f64 / self.span_ms() as f64).min(1.0) * 100.0
    }

    pub fn shows(&self, time: &Range<u64>) -> bool {
        time.start <= self.0.end && time.end >= self.0.start
    }

    /// The style that puts an element over `time`.
    pub fn place(&self, time: &Range<u64>) -> String {
        let left = self.x(time.start);
        format!("left:{left:.2}%;width:{:.2}%", (self.x(time.end) - left).max(0.0))
    }

    /// A row of labelled ticks.
    pub fn ticks(&self) -> Markup {
        let least = self.span_ms().div_ceil(MOST_TICKS);
        let step = STEPS_MS.into_iter().find(|step| *step >= least);
        let step = step.unwrap_or(least.div_ceil(3_600_000) * 3_600_000);
        let ticks = (self.0.start.div_ceil(step)..=self.0.end / step).map(|index| index * step);
        html! {
            .row.axis { .label {} .lane {
                @for at_ms in ticks.filter(|at_ms| self.x(*at_ms) < 94.0) {
                    span style={ "left:" (format!("{:.2}", self.x(at_ms))) "%" } {
                        @if step < 1000 && at_ms < 60_000 { (text::millis(at_ms)) } @else { (clock(at_ms)) }
                    }
                }
            } }
        }
    }
}
