//! Downloads that are fetched once. A URL pins its content with `#sha256=..`. Without that, the checksum
//! of the first download is recorded apart from the cache, and other content is refused from then on.

use std::path::{Path, PathBuf};
use std::time::Duration;

use backon::Retryable;
use sha2::{Digest, Sha256};
use url::{Position, Url};

use crate::base::error::{Context, Result, bail};
use crate::base::retry;
use crate::base::{paths, text};
use crate::event::Events;
use crate::http_client;

const TIMEOUT: Duration = Duration::from_secs(120);

/// The path of the cached file.
pub async fn download(url: &str, events: &Events) -> Result<PathBuf> {
    let url = http_client::parse_url(url)?;
    let (public, pinned) = (without_credentials(&url), pinned_checksum(&url)?);
    let name = &sha256(public.as_str().as_bytes())[..32];
    let (file, record) =
        (paths::cache()?.join("remote").join(name), paths::state()?.join("checksums").join(name));
    let recorded = record.exists().then(|| text::read_file(&record)).transpose()?;
    let recorded = recorded.as_deref().and_then(|line| line.split_whitespace().next());
    let expected = pinned.as_deref().or(recorded);
    if std::fs::read(&file).is_ok_and(|cached| Some(sha256(&cached).as_str()) == expected) {
        return Ok(file);
    }
    // A query may hold a token or a signature.
    let shown = &public[..Position::AfterPath];
    let waiting = events.waiting();
    waiting.show(format!("the download of {shown}"));
    let content = fetch(&url).await.map_err(|error| error.within(format!("cannot download {shown}")))?;
    match (sha256(&content), expected) {
        (checksum, None) => paths::write(&record, format!("{checksum}  {shown}\n").as_bytes())?,
        (checksum, Some(expected)) if checksum == expected => {}
        (checksum, Some(expected)) if pinned.is_some() => bail!(
            "checksum mismatch: {shown} is not what its URL pins\n  \
             pinned   sha256 {expected}\n  received sha256 {checksum}"
        ),
        (checksum, Some(recorded)) => bail!(
            "checksum mismatch: {shown} has changed since its first download\n  \
             recorded sha256 {recorded}\n  received sha256 {checksum}\n  to accept the new content, delete {}",
            record.display()
        ),
    }
    paths::write(&file, &content)?;
    Ok(file)
}

fn without_credentials(url: &Url) -> Url {
    let mut public = url.clone();
    // These fail only for a URL that can have neither.
    public.set_password(None).and_then(|()| public.set_username("")).ok();
    public.set_fragment(None);
    public
}

/// Any other fragment is refused, since a slip in it would switch the check off.
fn pinned_checksum(url: &Url) -> Result<Option<String>> {
    let Some(fragment) = url.fragment() else { return Ok(None) };
    match fragment.strip_prefix("sha256=").map(hex::decode) {
        Some(Ok(digest)) if digest.len() == Sha256::output_size() => Ok(Some(hex::encode(digest))),
        _ => bail!("{url}: a download's URL may end in #sha256= and 64 hex digits, and in no other fragment"),
    }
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
    let attempt = || async {
        let mut response = client.get(url.clone()).send().await?.error_for_status()?;
        let mut content = Vec::new();
        while let Some(chunk) =
            response.chunk().await?.filter(|_| content.len() as u64 <= text::MAX_FILE_BYTES)
        {
            content.extend_from_slice(&chunk);
        }
        reqwest::Result::Ok(content)
    };
    let may_pass = |error: &reqwest::Error| !error.status().is_some_and(|status| status.is_client_error());
    let fetched = attempt.retry(retry::politely()).when(may_pass).await;
    let content = fetched.map_err(reqwest::Error::without_url).context("GET")?;
    if content.len() as u64 > text::MAX_FILE_BYTES {
        bail!("larger than the limit of {} MiB", text::MAX_FILE_BYTES >> 20);
    }
    Ok(content)
}
