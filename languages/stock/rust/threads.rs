
// This follows a test that starts threads and expects no panic. A panic in one of them then ends the test, even
// if it ignores what `join` returns. SECRET becomes a random word.
#[used]
#[link_section = ".init_array"]
static START_SECRET: extern "C" fn() = {
    extern "C" fn start() {
        use ::mayfly_std::{boxed::Box, option::Option, panic, process, thread};
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |details| {
            report(details);
            if thread::current().name() != Option::Some("main") {
                process::exit(101)
            }
        }));
    }
    start
};
