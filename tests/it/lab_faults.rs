//! The runbooks `chaos-proving` and `lab-faults`.

mod faults;
mod histories;
mod judging;
mod meshed_lab;
mod proving;
