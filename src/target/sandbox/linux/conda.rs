//! Takes programs out of conda-forge's packages, without a conda client.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use backon::BlockingRetryable;
use rattler_conda_types::ChannelConfig;
use sha2::{Digest, Sha256};

use super::{files, wait};
use crate::base::error::{Context, Error, Result, bail};
use crate::base::retry;
use crate::target::sandbox::Progress;

const STALL_TIMEOUT: Duration = Duration::from_secs(120);

/// A `linux-64` package.
pub struct Package<'a> {
    pub name: &'a str,
    pub version: &'a str,
    /// The rest of the file name: the build and the extension.
    pub build: &'a str,
    pub sha256: &'a str,
    pub megabytes: Option<u32>,
    /// What labrig uses of its `bin` directory.
    pub programs: &'a [&'a str],
}

impl Package<'_> {
    /// Each program appears in `dir` whole or not at all.
    pub fn install(&self, dir: &Path, progress: &dyn Progress) -> Result<()> {
        let file_name = format!("{}-{}-{}", self.name, self.version, self.build);
        let mut archive = tempfile::tempfile_in(dir).context(dir.display())?;
        let size = self.megabytes.map(|megabytes| format!(" ({megabytes} MB)")).unwrap_or_default();
        progress.step(&format!("downloading {} {}{size}", self.name, self.version));
        let url = format!("{}/conda-forge/linux-64/{file_name}", channel_alias().trim_end_matches('/'));
        let attempt = || download(&url, &mut archive, progress);
        let downloaded = attempt.retry(retry::politely()).when(|_| !progress.is_cancelled()).call();
        let sha256 = downloaded.map_err(|error| error.within(format!("downloading {file_name}")))?;
        if sha256 != self.sha256 {
            bail!("{file_name} fails its checksum: its SHA-256 is {sha256}, not the pinned {}", self.sha256);
        }
        self.unpack(archive, dir, progress).map_err(|error| error.within(format!("unpacking {file_name}")))
    }

    fn unpack(&self, mut archive: File, dir: &Path, progress: &dyn Progress) -> Result<()> {
        archive.rewind().context("rewinding")?;
        if self.build.ends_with(".tar.bz2") {
            return self.extract_programs(bzip2::read::BzDecoder::new(archive), dir, progress);
        }
        let payload =
            format!("pkg-{}-{}-{}", self.name, self.version, self.build.replace(".conda", ".tar.zst"));
        let mut zip = zip::ZipArchive::new(archive).context("reading the archive")?;
        let tar = zstd::Decoder::new(zip.by_name(&payload).context(&payload)?).context(&payload)?;
        self.extract_programs(tar, dir, progress)
    }

    fn extract_programs(&self, tar: impl Read, dir: &Path, progress: &dyn Progress) -> Result<()> {
        for entry in tar::Archive::new(tar).entries().context("reading the archive")? {
            wait::check_cancelled(progress)?;
            let mut entry = entry.context("reading the archive")?;
            let path = entry.path().context("reading the archive")?;
            if let Some(program) = self.programs.iter().find(|name| path == Path::new("bin").join(name)) {
                write_program(&mut entry, &dir.join(program))?;
            }
        }
        match self.programs.iter().find(|program| !dir.join(program).exists()) {
            Some(program) => bail!("it has no bin/{program}"),
            None => Ok(()),
        }
    }
}

pub fn write_program(content: &mut impl Read, path: &Path) -> Result<()> {
    let partial = files::partial(path);
    let opened = File::options().write(true).create(true).truncate(true).mode(0o755).open(&partial);
    opened.and_then(|mut file| std::io::copy(content, &mut file)).context(partial.display())?;
    files::rename(&partial, path)
}

/// The server that holds the channels, under the variable that conda reads too.
fn channel_alias() -> String {
    let configured = std::env::var("CONDA_CHANNEL_ALIAS").ok().filter(|alias| !alias.is_empty());
    configured.unwrap_or_else(|| ChannelConfig::default_with_root_dir(PathBuf::new()).channel_alias.into())
}

/// Returns the SHA-256 of what it wrote.
fn download(url: &str, file: &mut File, progress: &dyn Progress) -> Result<String> {
    file.set_len(0).and_then(|()| file.rewind()).context("truncating")?;
    let client =
        reqwest::blocking::Client::builder().timeout(STALL_TIMEOUT).build().context("HTTP client")?;
    let mut response = (client.get(url).send())
        .and_then(reqwest::blocking::Response::error_for_status)
        // A mirror's address may hold a token.
        .map_err(|error| Error::harness(crate::base::error::with_sources(&error.without_url())))?;
    let mut digest = Sha256::new();
    let mut buffer = vec![0; 1 << 16];
    loop {
        wait::check_cancelled(progress)?;
        let length = response.read(&mut buffer).context("reading the response")?;
        if length == 0 {
            return Ok(hex::encode(digest.finalize()));
        }
        digest.update(&buffer[..length]);
        file.write_all(&buffer[..length]).context("writing to the cache")?;
    }
}
