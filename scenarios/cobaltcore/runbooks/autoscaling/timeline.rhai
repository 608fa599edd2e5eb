// A state log, and the waits that write it. They poll, so that the log has a line at every interval.
// `state` is a closure whose result has a `line`.

fn start(name, interval) {
    #{ name: name, path: write_file(name, ""), interval: interval }
}

// The file is whole after each line, for a run that is interrupted or followed with `tail -F`.
fn note(timeline, text) {
    write_file(timeline.name, `${read_file(timeline.path)}${now().sub_string(0, 19)}Z ${text}` + "\n");
}

// Records the check `name`: a state for which `holds` is true comes within `bound`.
// Returns `passed`, `took`, and `samples`, each with its `time`.
fn gate(timeline, name, bound, state, holds) {
    let began = run_time();
    let seen = follow(timeline, name, bound, state, holds);
    let last = seen.samples[-1].line;
    let took = seen.samples[-1].time - began;
    note(timeline, if seen.passed { `reached: ${name}` } else { `GATE FAILED: ${name}, not within ${bound}` });
    expect(name, seen.passed, if seen.passed { `after ${took}: ${last}` } else { `not within ${bound}: ${last}` });
    seen + #{ took: took }
}

// The samples of a time in which nothing is awaited.
fn watch(timeline, what, length, state) {
    follow(timeline, what, length, state, |sample| false).samples
}

fn follow(timeline, what, bound, state, holds) {
    let deadline = run_time() + bound;
    let samples = [];
    let last = eventually(what, || {
        let sample = state.call() + #{ time: run_time() };
        samples.push(sample);
        note(timeline, sample.line);
        if holds.call(sample) || sample.time >= deadline { sample }
    }, #{ pause: timeline.interval, timeout: bound + timeline.interval + minutes(1) });
    #{ passed: holds.call(last), samples: samples }
}
