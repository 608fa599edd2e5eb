//! Following objects until they meet a goal.

pub mod circumstances;
pub mod feed;
pub mod goal;
pub mod tally;
pub mod view;
pub mod wait;
