//! A history of any length in bounded memory: coarse over the whole run, fine around its failures.

use std::collections::VecDeque;
use std::ops::Range;

const MOST_CELLS: u64 = 1024;
const FINEST_CELL_MS: u64 = 50;

/// Twenty minutes of ten requests a second. A close-up can look this far back.
const RECENT_SPANS: usize = 12_000;

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Good,
    Bad,
    Unknown,
}

#[derive(Clone)]
pub struct Span {
    pub time: Range<u64>,
    pub state: State,
    /// Of a request that was answered.
    pub latency_ms: Option<u64>,
}

/// For how long each state held within one stretch of time. A state that occurred is never rounded away.
#[derive(Clone, Copy, Default)]
pub struct Cell {
    pub good_ms: u64,
    pub bad_ms: u64,
    pub unknown_ms: u64,
    pub slowest_ms: Option<u64>,
}

/// Cells of one width, which doubles whenever they would be too many.
#[derive(Default)]
pub struct Strip {
    origin_ms: u64,
    cell_ms: u64,
    cells: Vec<Cell>,
}

#[derive(Default)]
pub struct Track {
    pub whole: Strip,
    /// One for each close-up, as far as spans have reached it.
    pub close_ups: Vec<Strip>,
    /// Held back, because a failure is known only after what led to it.
    recent: VecDeque<Span>,
}

impl Cell {
    fn merge(self, other: Self) -> Self {
        Self {
            good_ms: self.good_ms.saturating_add(other.good_ms),
            bad_ms: self.bad_ms.saturating_add(other.bad_ms),
            unknown_ms: self.unknown_ms.saturating_add(other.unknown_ms),
            slowest_ms: self.slowest_ms.max(other.slowest_ms),
        }
    }
}

impl Strip {
    pub fn cells(&self) -> impl Iterator<Item = (Range<u64>, &Cell)> {
        self.cells.iter().zip(0..).map(|(cell, index)| (self.edge(index)..self.edge(index + 1), cell))
    }

    fn edge(&self, index: u64) -> u64 {
        self.origin_ms.saturating_add(index.saturating_mul(self.cell_ms))
    }

    fn paint(&mut self, span: &Span) {
        if self.cells.is_empty() {
            (self.origin_ms, self.cell_ms) = (span.time.start, FINEST_CELL_MS);
        }
        let first = span.time.start.saturating_sub(self.origin_ms);
        let last = span.time.end.saturating_sub(self.origin_ms).saturating_sub(1).max(first);
        while last / self.cell_ms >= MOST_CELLS {
            let pairs = self.cells.chunks(2);
            self.cells = pairs.map(|pair| pair.iter().copied().fold(Cell::default(), Cell::merge)).collect();
            self.cell_ms *= 2;
        }
        self.cells.resize(self.cells.len().max((last / self.cell_ms) as usize + 1), Cell::default());
        for index in first / self.cell_ms..=last / self.cell_ms {
            let end = span.time.end.min(self.edge(index + 1));
            let share = end.saturating_sub(span.time.start.max(self.edge(index))).max(1);
            let of = |state| if span.state == state { share } else { 0 };
            let cell = &mut self.cells[index as usize];
            *cell = cell.merge(Cell {
                good_ms: of(State::Good),
                bad_ms: of(State::Bad),
                unknown_ms: of(State::Unknown),
                slowest_ms: span.latency_ms,
            });
        }
    }
}

impl Track {
    pub fn add(&mut self, span: Span, close_ups: &[Range<u64>]) {
        self.whole.paint(&span);
        self.recent.push_back(span);
        self.release(RECENT_SPANS, close_ups);
    }

    pub fn close(&mut self, close_ups: &[Range<u64>]) {
        self.release(0, close_ups);
    }

    fn release(&mut self, keep: usize, close_ups: &[Range<u64>]) {
        self.close_ups.resize_with(close_ups.len(), Strip::default);
        for span in self.recent.drain(..self.recent.len().saturating_sub(keep)) {
            for (strip, window) in self.close_ups.iter_mut().zip(close_ups) {
                let time = span.time.start.max(window.start)..span.time.end.min(window.end);
                if !time.is_empty() {
                    strip.paint(&Span { time, ..span.clone() });
                }
            }
        }
    }
}
