// Commands in a server, typed into its serial console. The lab's networks have no router, so there is no other way in.

import "libvirt" as libvirt;

setting("GUEST_USER", "cirros", "The login on a server's console");
setting("GUEST_PASSWORD", "gocubsgo", "Its password", #{ secret: true });
setting("CONSOLE_TIMEOUT", minutes(5), "Each wait on a server's console: for its prompt, or for a command");

const LEAVE = "\x1d";
const INTERRUPT = "\x03";
// The whole last line. CirrOS boots with lines that begin with `### `, and some shells ask for the cursor's place.
const PROMPT = #"(^|\n)([^#\n].*)?[$#] (\x1b\[6n)?$"#;

// Returns each command's `code` and `output`. What else the guest writes to its console may be part of the output.
// `server` must be a fresh answer of Nova's, since it names the host.
fn run(server, commands) {
    let within = #{ timeout: setting("CONSOLE_TIMEOUT") };
    // A console has one user at a time, and a killed run may still be it.
    let attach = ["virsh", "console", "--force", server["OS-EXT-SRV-ATTR:instance_name"]];
    let console = libvirt::pods(server["OS-EXT-SRV-ATTR:host"]).terminal(attach, #{ container: "libvirtd" });
    let results = tolerate(|| {
        console.read_until("Escape character is", within);
        reach_shell(console, server.name, within);
        commands.map(|command| type_command(console, command, within))
    }, |error| {
        leave_console(console, global::INTERRUPT);
        throw error;
    });
    leave_console(console, "");
    results
}

// A guest that still boots swallows Enter, so it is pressed until a shell answers.
private fn reach_shell(console, name, within) {
    let prompt = global::PROMPT;
    let step = #{ timeout: min(within.timeout, seconds(10)) };
    eventually(`a prompt on the console of ${name}`, || {
        console.send("\r");
        // Other output may follow a prompt at once, and then Enter has to bring another.
        let seen = console.read_until(`login: $|${prompt}`, #{ timeout: seconds(2) });
        if seen.ends_with("login: ") {
            log_in(console, name, prompt, step);
        }
        // A serial line brings its text in pieces, and a piece of any text can end like a prompt.
        type_command(console, "true", step)
    }, within);
}

private fn log_in(console, name, prompt, within) {
    console.send(setting("GUEST_USER") + "\r");
    console.read_until("Password: ", within);
    console.send(setting("GUEST_PASSWORD") + "\r");
    if console.read_until(`Login incorrect|${prompt}`, within).ends_with("Login incorrect") {
        fail(`${name} refuses the login ${setting("GUEST_USER")}: check GUEST_USER and GUEST_PASSWORD`);
    }
}

// The quotes keep the console's echo of the typed line from passing for the marks.
private fn type_command(console, command, within) {
    let mark = sha256(now()).sub_string(0, 8);
    console.send(`echo be''gin-${mark}; ${command}; echo en''d-${mark}-$?.` + "\r");
    console.read_until(`begin-${mark}` + "\n", within);
    let printed = console.read_until(`end-${mark}-[0-9]+[.]`, within).captures(`(?s)^(.*)end-${mark}-([0-9]+)`);
    #{ code: parse_int(printed[1]), output: printed[0].trimmed() }
}

private fn leave_console(console, keys) {
    // virsh may have ended already.
    tolerate(|| console.send(keys + global::LEAVE));
    console.close();
}
