//! Downloads that are fetched once. A URL's checksum is recorded at the first download and kept apart
//! from the cache, so that content which changes later is refused even after the cache was cleared.

use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};
use url::Url;

use crate::error::{Context, Result, bail};
use crate::event::Events;
use crate::{http_client, paths, text};

const TIMEOUT: Duration = Duration::from_secs(120);
const ATTEMPTS: u32 = 3;

/// The path of the cached file.
pub async fn download(url: &str, events: &Events) -> Result<PathBuf> {
    let url = http_client::parse_url(url)?;
    let name = &sha256(url.as_str().as_bytes())[..32];
    let (file, record) =
        (paths::cache()?.join("remote").join(name), paths::state()?.join("checksums").join(name));
    let recorded = record.exists().then(|| text::read_file(&record)).transpose()?;
    let recorded = recorded.as_deref().and_then(|line| line.split_whitespace().next());
    if std::fs::read(&file).is_ok_and(|cached| Some(sha256(&cached).as_str()) == recorded) {
        return Ok(file);
    }
    let waiting = events.waiting();
    waiting.show(format!("the download of {url}"));
    let content = fetch(&url).await.map_err(|error| error.within(format!("cannot download {url}")))?;
    match (sha256(&content), recorded) {
        (checksum, None) => paths::write(&record, format!("{checksum}  {url}\n").as_bytes())?,
        (checksum, Some(recorded)) if checksum != recorded => bail!(
            "checksum mismatch: {url} has changed since its first download\n  \
             recorded sha256 {recorded}\n  received sha256 {checksum}\n  to accept the new content, delete {}",
            record.display()
        ),
        _ => {}
    }
    paths::write(&file, &content)?;
    Ok(file)
}

/// One file of a `.tar.gz`, named by its path below the archive's top directory.
pub fn read_from_archive(archive: &Path, wanted: &Path) -> Result<String> {
    let file = std::fs::File::open(archive).context(archive.display())?;
    for entry in tar::Archive::new(flate2::read::GzDecoder::new(file)).entries().context("the archive")? {
        let entry = entry.context("the archive")?;
        if entry.path().is_ok_and(|path| path.components().skip(1).eq(wanted.components())) {
            return text::read(entry);
        }
    }
    bail!("the archive holds no {}", wanted.display())
}

pub fn sha256(content: &[u8]) -> String {
    hex::encode(Sha256::digest(content))
}

async fn fetch(url: &Url) -> Result<Vec<u8>> {
    let client = http_client::builder(url, TIMEOUT)?.build().context("HTTP client")?;
    let attempt = async || {
        let mut response = client.get(url.clone()).send().await?.error_for_status()?;
        let mut content = Vec::new();
        while let Some(chunk) =
            response.chunk().await?.filter(|_| content.len() as u64 <= text::MAX_FILE_BYTES)
        {
            content.extend_from_slice(&chunk);
        }
        reqwest::Result::Ok(content)
    };
    let mut failures = 0;
    loop {
        match attempt().await {
            Ok(content) if content.len() as u64 > text::MAX_FILE_BYTES => {
                bail!("larger than the limit of {} MiB", text::MAX_FILE_BYTES >> 20)
            }
            Err(error)
                if failures + 1 < ATTEMPTS
                    && !error.status().is_some_and(|status| status.is_client_error()) =>
            {
                failures += 1;
                tokio::time::sleep(Duration::from_secs(failures.into())).await;
            }
            result => return result.map_err(reqwest::Error::without_url).context("GET"),
        }
    }
}
