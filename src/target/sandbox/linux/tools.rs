//! The pinned Kubernetes programs, gathered in one directory of the cache.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::sys::statvfs::{FsFlags, statvfs};
use sha2::{Digest, Sha256};

use super::conda::{self, Package};
use super::{files, wait};
use crate::base::error::{Context, Result, bail};
use crate::base::paths;
use crate::target::sandbox::Progress;

const KUBERNETES: &str = "1.34.3";
const VERSION_TIMEOUT: Duration = Duration::from_secs(20);

const PACKAGES: [Package; 5] = [
    Package {
        name: "etcd",
        version: "3.4.16",
        build: "ha8f183a_0.tar.bz2",
        sha256: "0ecaf7feef2caa0eb0d9f7fb5054c40a54d269167020ec870f8697617361e8a4",
        megabytes: Some(24),
        programs: &["etcd"],
    },
    Package {
        name: "kubernetes-server",
        version: KUBERNETES,
        build: "h6950dcc_0.conda",
        sha256: "631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907",
        megabytes: Some(62),
        programs: &["kube-apiserver", "kube-controller-manager", "kube-scheduler"],
    },
    Package {
        name: "kubernetes-node",
        version: KUBERNETES,
        build: "h6950dcc_0.conda",
        sha256: "d1f62e267993e810823d9feecd9937b0295115d285a703e345630a9df4131c16",
        megabytes: Some(42),
        programs: &["kubelet", "kube-proxy"],
    },
    Package {
        name: "kubernetes-client",
        version: KUBERNETES,
        build: "h6950dcc_0.conda",
        sha256: "1d64241b9bc5bd6513094543b98e19ce80918b9df392cee6e001aebaafadcc8e",
        megabytes: Some(26),
        programs: &["kubectl"],
    },
    Package {
        name: "kustomize",
        version: "5.8.1",
        build: "ha8f183a_0.conda",
        sha256: "be2209a7226f840c39efa6a794706dbabcea5638fa4c31c658b513a95d3c8856",
        megabytes: Some(9),
        programs: &["kustomize"],
    },
];

const COREDNS: Package = Package {
    name: "coredns",
    version: "1.8.4",
    build: "ha8f183a_0.tar.bz2",
    sha256: "c08a38880c25d4e5ac2be81f308530d3be55a25b7ee6cbeea67552a449273c7e",
    megabytes: Some(14),
    programs: &["coredns"],
};

/// Returns the directory.
pub fn install(progress: &dyn Progress) -> Result<PathBuf> {
    install_together(&PACKAGES, progress)
}

/// Returns the program, which only a sandbox with nodes needs.
pub fn install_coredns(progress: &dyn Progress) -> Result<PathBuf> {
    Ok(install_together(&[COREDNS], progress)?.join(COREDNS.name))
}

/// A complete directory is only read, so it may belong to another user.
fn install_together(packages: &[Package], progress: &dyn Progress) -> Result<PathBuf> {
    let pins = Sha256::digest(packages.iter().map(|package| package.sha256).collect::<String>());
    let dir = paths::cache()?.join("tools").join(hex::encode(&pins[..6]));
    let is_installed = |package: &Package| package.programs.iter().all(|program| dir.join(program).exists());
    if packages.iter().all(is_installed) {
        return Ok(dir);
    }
    files::create_dir(&dir)?;
    if statvfs(&dir).context(dir.display())?.flags().contains(FsFlags::ST_NOEXEC) {
        bail!(
            "no program can run from {}, which is mounted noexec: set LABRIG_CACHE to another place",
            dir.display()
        );
    }
    let lock = files::create(&dir.with_extension("lock"))?;
    wait::lock(&lock, "installing the Kubernetes tools", progress)?;
    for package in packages.iter().filter(|package| !is_installed(package)) {
        wait::check_cancelled(progress)?;
        if copy_from_path(package, &dir)? {
            progress.step(&format!("taking {} {} from PATH", package.name, package.version));
        } else if cfg!(target_arch = "x86_64") {
            package.install(&dir, progress)?;
        } else {
            bail!(
                "labrig has no pinned download of {} for {}: put {} {} on PATH",
                package.name,
                std::env::consts::ARCH,
                package.programs.join(", "),
                package.version
            );
        }
    }
    Ok(dir)
}

/// Returns the path of the program that a package is named after.
pub fn fetch(
    name: &str,
    version: &str,
    build: &str,
    sha256: &str,
    program: &str,
    progress: &dyn Progress,
) -> Result<PathBuf> {
    let dir = paths::cache()?.join("tools").join(hex::encode(&Sha256::digest(sha256)[..6]));
    if !dir.join(program).exists() {
        files::create_dir(&dir)?;
        Package { name, version, build, sha256, megabytes: None, programs: &[program] }
            .install(&dir, progress)?;
    }
    Ok(dir.join(program))
}

/// Copies, because what a link points to may be upgraded or removed.
fn copy_from_path(package: &Package, dir: &Path) -> Result<bool> {
    let found: Option<Vec<_>> = package.programs.iter().map(|name| on_path(name, package.version)).collect();
    let Some(found) = found else { return Ok(false) };
    for (mut program, name) in found.into_iter().zip(package.programs) {
        conda::write_program(&mut program, &dir.join(name))?;
    }
    Ok(true)
}

fn on_path(program: &str, version: &str) -> Option<File> {
    let path = which::which(program).ok()?;
    let mut file = File::open(&path).ok()?;
    let mut magic = [0; 4];
    file.read_exact(&mut magic).and_then(|()| file.rewind()).ok()?;
    // A version manager's wrapper script would work neither from the cache nor on a node.
    (&magic == b"\x7fELF" && names_version(&version_output(program, &path)?, version)).then_some(file)
}

fn version_output(program: &str, path: &Path) -> Option<String> {
    let arguments: &[&str] = match program {
        "kubectl" => &["version", "--client"],
        "kustomize" => &["version"],
        _ => &["--version"],
    };
    // kustomize fails in a directory that it may not read.
    let command = duct::cmd(path, arguments).dir("/").full_env([("KUBECONFIG", "/dev/null")]);
    let running = command.stdin_null().stdout_capture().stderr_null().start().ok()?;
    let Some(output) = running.wait_timeout(VERSION_TIMEOUT).ok()? else {
        let _ = running.kill();
        return None;
    };
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Each of the programs ends its first line with its own version.
fn names_version(output: &str, version: &str) -> bool {
    let word = output.lines().next().and_then(|line| line.split_whitespace().last());
    word.is_some_and(|word| word.trim_start_matches("CoreDNS-").trim_start_matches('v') == version)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_exact_version_on_the_first_line_matches() {
        assert!(names_version("etcd Version: 3.4.16\nGo Version: go1.13.15", "3.4.16"));
        assert!(names_version("CoreDNS-1.8.4\nlinux/amd64, go1.13.15, ", "1.8.4"));
        assert!(names_version("v5.8.1\n", "5.8.1"));
        assert!(!names_version("Kubernetes v1.34.30", "1.34.3"));
        assert!(!names_version("Client Version: v1.34.3-dispatcher", "1.34.3"));
        assert!(!names_version("Client Version: v1.30.0\nKustomize Version: v1.34.3", "1.34.3"));
        assert!(!names_version("", "1.34.3"));
    }
}
