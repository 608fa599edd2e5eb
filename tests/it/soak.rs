//! Soaks and their shrinking.

mod chaos_yaml;
mod checks;
mod ending;
mod gaps;
mod plans;
mod playing;
pub mod real_lab;
pub mod shop;
mod shrinking;
mod without_guests;

/// A sandbox costs its start and the whole machine, so one test goes through several things.
#[apply(case!)]
fn on_real_pods() {
    let Some(shop) = shop::Shop::open("soaks") else { return };
    playing::overlapping_faults_pass_by_their_joint_bounds(&shop);
    playing::each_check_fails_where_it_should(&shop);
    playing::sigterm_lifts_the_faults_and_still_reports(&shop);
}

#[apply(full_case!)]
fn with_gaps_and_a_search() {
    let Some(shop) = shop::Shop::open("soaks") else { return };
    gaps::a_soak_outlives_its_own_gaps(&shop);
    shrinking::a_lab_that_does_not_recover_ends_the_search(&shop);
}

#[apply(full_case!)]
fn from_a_catalogue_in_yaml() {
    let Some(shop) = shop::Shop::open("soaks") else { return };
    chaos_yaml::experiments_are_played_with_and_without_chaos_mesh(&shop);
}
