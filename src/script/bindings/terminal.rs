//! Dialogues with a command on a terminal in a pod.

use std::sync::Arc;
use std::time::Duration;

use rhai::{Dynamic, Engine};
use serde::Deserialize;

use super::waits::WaitOptions;
use crate::cluster::{DEFAULT_TIMEOUT, Selection, Terminal};
use crate::script::host::api::Api;
use crate::script::host::convert::{Data, Handle, Span};
use crate::script::host::task::Task;

const CLOSE_PATIENCE: Duration = Duration::from_secs(5);

type Open = Handle<Arc<Terminal>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TerminalOptions {
    container: Option<String>,
}

pub fn register(api: &mut Api, engine: &mut Engine) {
    engine.register_type_with_name::<Arc<Terminal>>("Terminal");

    api.section("Terminals");
    api.add(
        "terminal(selection, command, options?) -> Terminal",
        "Starts an argument list on a terminal in a pod, as `kubectl exec -it` does. Option: `container`.",
        |task: Task, target: Selection, command: Vec<String>, Data(options): Data<TerminalOptions>| {
            task.unless_planning(format!("open a terminal for {command:?} in {target}"), || {
                let terminal = task.changing(async |cluster| {
                    cluster.terminal(&cluster.pods_of(&target).await?[0], &command, &options.container).await
                })?;
                Ok(Dynamic::from(Arc::new(terminal)))
            })
        },
    );
    api.add(
        "send(terminal, keys)",
        "Types a text. Enter is `\\r`.",
        |task: Task, Handle(terminal): Open, keys: String| task.scope.block_on(terminal.send(&keys)),
    );
    api.add(
        "read_until(terminal, pattern, options?)",
        "Waits until the unread output matches a regular expression, and returns it up to the end of the \
         match, without carriage returns. A command that ends first is an error. Option: `timeout`.",
        |task: Task, Handle(terminal): Open, pattern: String, Data(options): Data<WaitOptions>| {
            task.scope.block_on(terminal.read_until(&pattern, Span::or(options.timeout, DEFAULT_TIMEOUT)))
        },
    );
    api.add(
        "close(terminal)",
        "Gives the command 5 s to end, and hangs up.",
        |task: Task, Handle(terminal): Open| {
            task.scope.block_on(async {
                terminal.close(CLOSE_PATIENCE).await;
                Ok(())
            })
        },
    );
}
