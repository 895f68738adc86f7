
// This follows a test that has a `main`. SECRET becomes a random word.
#[::mayfly_std::prelude::v1::test]
fn run_SECRET() {
    use ::mayfly_std::{format, process};
    let status = process::Termination::report(main_SECRET());
    if format!("{:?}", status) != format!("{:?}", process::ExitCode::SUCCESS) {
        crate::exit_SECRET(1)
    }
}
