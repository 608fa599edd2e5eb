//! What labrig does in the pods of a detached run. The run itself is a child, with the user's own command line.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::runtime::Handle;
use tokio::signal::unix::{self, SignalKind};

use super::objects::{self, ORDER, ORDER_FILE, Order, VOLUME};
use crate::base::error::{Context, Error, Result, bail};
use crate::base::{paths, text};
use crate::cluster::{DEFAULT_TIMEOUT, Endpoint, KubeconfigChoice};
use crate::event::Events;
use crate::report::screen;

/// The line by which the pod says that it has taken over.
pub const STARTED: &str = "the run is in the cluster";

/// On the volume.
pub const RUN: &str = "run";
pub const EXIT_CODE: &str = "exit-code";
const BEGUN: &str = "begun";

const KUBECONFIG: &str = "/labrig/kubeconfig";

#[derive(clap::Subcommand)]
pub enum InPod {
    Run,
    /// Keeps a pod alive for `pack`.
    Hold,
    /// Writes the volume to stdout.
    Pack,
}

pub fn in_pod(command: InPod, runtime: &Handle) -> Result<u8> {
    match command {
        InPod::Run => return runtime.block_on(run()),
        InPod::Hold => std::thread::sleep(Duration::from_secs(3600)),
        InPod::Pack => {
            let mut archive =
                tar::Builder::new(GzEncoder::new(std::io::stdout().lock(), Compression::fast()));
            let [run, exit_code] =
                [RUN, EXIT_CODE].map(|name| Some(on_volume(name)).filter(|path| path.exists()));
            run.iter().try_for_each(|path| archive.append_dir_all(RUN, path)).context(RUN)?;
            exit_code
                .iter()
                .try_for_each(|path| archive.append_path_with_name(path, EXIT_CODE))
                .context(EXIT_CODE)?;
            archive.into_inner().and_then(GzEncoder::finish).map(drop).context("packing the run")?;
        }
    }
    Ok(0)
}

pub fn is_in_pod() -> bool {
    Path::new(ORDER).join(ORDER_FILE).exists()
}

fn on_volume(name: &str) -> PathBuf {
    Path::new(VOLUME).join(name)
}

/// Exits 0 once the result is on the volume. With anything but [`objects::HOPELESS`] the Job starts another pod.
async fn run() -> Result<u8> {
    let mut termination = unix::signal(SignalKind::terminate()).context("cannot handle signals")?;
    let order = unpack()?;
    let (run, out) = (on_volume(RUN).display().to_string(), ["--target", "external", "--out"]);
    if File::create_new(on_volume(BEGUN)).is_ok() {
        screen::post(|| screen::progress(STARTED));
        let words = out.into_iter().chain([&*run]).chain(order.words.iter().map(String::as_str));
        match labrig(&order, words.collect(), &mut termination).await? {
            Ended::WithPod => return Ok(1),
            Ended::With(code) => paths::write(&on_volume(EXIT_CODE), code.to_string().as_bytes())?,
            Ended::Killed => {}
        }
    }
    if !on_volume(EXIT_CODE).exists() {
        screen::post(|| {
            screen::progress("the run was cut off: its faults are undone, and it does not begin again")
        });
        let recovered = labrig(&order, vec!["recover"], &mut termination).await?;
        labrig(&order, vec!["report", &run], &mut termination).await?;
        // 3 says that an act had no undo, which another try does not change.
        if !matches!(recovered, Ended::With(0 | 3)) {
            return Ok(1);
        }
    }
    // With roles that do not allow this, `attach` does it.
    let cluster =
        Endpoint::load(&KubeconfigChoice::default())?.connect(Events::new(Vec::new()), DEFAULT_TIMEOUT);
    tokio::time::timeout(Duration::from_secs(10), async {
        objects::revoke(&cluster.await?, &order.name).await
    })
    .await
    .ok();
    Ok(0)
}

enum Ended {
    With(i32),
    Killed,
    WithPod,
}

async fn labrig(order: &Order, words: Vec<&str>, termination: &mut unix::Signal) -> Result<Ended> {
    let own = std::env::current_exe().context("labrig's own path")?;
    let command = order
        .environment
        .iter()
        .fold(duct::cmd(own, words), |command, (name, value)| command.env(name, value));
    let command = command.env("KUBECONFIG", KUBECONFIG).dir(&order.directory).stdin_null().unchecked();
    let child = Arc::new(command.start().context("cannot start labrig")?);
    let (waited, mut is_ending) = (child.clone(), false);
    let mut ended = tokio::task::spawn_blocking(move || waited.wait().map(|output| output.status.code()));
    loop {
        tokio::select! {
            code = &mut ended => {
                let code = code.context("waiting")?.context("waiting")?;
                return Ok(if is_ending { Ended::WithPod } else { code.map_or(Ended::Killed, Ended::With) });
            }
            _ = termination.recv(), if !is_ending => {
                is_ending = true;
                child.pids().into_iter().for_each(|pid| _ = kill(Pid::from_raw(pid as i32), Signal::SIGTERM));
            }
        }
    }
}

/// No file of the image is replaced.
fn unpack() -> Result<Order> {
    let order: Order =
        serde_json::from_str(&text::read_file(&Path::new(ORDER).join(ORDER_FILE))?).context(ORDER_FILE)?;
    if order.version != env!("CARGO_PKG_VERSION") {
        bail!("the image has labrig {}, and the run needs {}", env!("CARGO_PKG_VERSION"), order.version);
    }
    let parts = (0..).map_while(|index| File::open(format!("{ORDER}/part-{index:03}")).ok());
    let whole =
        parts.fold(Box::new(std::io::empty()) as Box<dyn Read>, |whole, part| Box::new(whole.chain(part)));
    let mut archive = tar::Archive::new(GzDecoder::new(whole));
    for entry in archive.entries().context("the project")? {
        let mut entry = entry.context("the project")?;
        if !Path::new("/").join(entry.path().context("the project")?).exists() {
            entry.unpack_in("/").context("unpacking the project")?;
        }
    }
    std::fs::create_dir_all(&order.directory).context(order.directory.display())?;

    let mut kubeconfig = Endpoint::load(&KubeconfigChoice::default()).map_err(Error::harness)?.kubeconfig();
    kubeconfig["current-context"] = order.context.as_str().into();
    kubeconfig["contexts"][0]["name"] = order.context.as_str().into();
    kubeconfig["contexts"][0]["context"]["namespace"] = order.namespace.as_str().into();
    paths::write(KUBECONFIG.as_ref(), kubeconfig.to_string().as_bytes()).map(|()| order)
}
