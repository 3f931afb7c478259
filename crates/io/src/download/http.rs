//! Reading parts of a file on a server, through failing connections.
//!
//! A file is known by its length alone, since the servers behind one address often disagree on its other marks. Any
//! other change to it fails the archive's own checksums.

use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use mvskit_geometry::Progress;
use ureq::http::{Response, Uri};
use ureq::tls::TlsConfig;
use ureq::{Agent, Body, BodyReader};

use crate::{Error, Result};

const SILENCE_LIMIT: Duration = Duration::from_secs(30);
/// Waits between attempts start at nothing, then double from this up to 64 times as much.
const FIRST_WAIT: Duration = Duration::from_millis(250);
/// A server that has never answered is more likely mistyped than busy.
const RETRIES_AT_FIRST_CONTACT: u32 = 3;
const ELSEWHERE: &str = "Give --from another mirror, or an archive that you have fetched another way";

/// An HTTP or HTTPS address. It is shown without its password and query, which may be secrets.
#[derive(Clone)]
pub struct Url(String);

impl Url {
    pub fn new(text: &str) -> Result<Self, String> {
        let url = Self(text.trim().replace(' ', "%20"));
        match url.0.parse::<Uri>() {
            Ok(uri) if matches!(uri.scheme_str(), Some("http" | "https")) => Ok(url),
            _ => Err(format!("--from takes an http or https address, a folder or an archive, not {url}")),
        }
    }

    pub fn join(&self, path: &str) -> Self {
        let (base, query) = self.split();
        Self(format!("{}/{path}{query}", base.trim_end_matches('/')))
    }

    fn split(&self) -> (&str, &str) {
        self.0.split_at(self.0.find(['?', '#']).unwrap_or(self.0.len()))
    }

    pub fn error(&self, cause: impl Into<String>, fix: impl Into<String>) -> Error {
        Error::Fetch { url: self.to_string(), cause: cause.into(), fix: fix.into() }
    }
}

impl std::fmt::Display for Url {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (scheme, rest) = self.split().0.split_once("://").unwrap_or_default();
        let host = rest.split('/').next().and_then(|authority| authority.rfind('@')).map_or(0, |at| at + 1);
        write!(formatter, "{scheme}://{}", &rest[host..])
    }
}

impl std::fmt::Debug for Url {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, formatter)
    }
}

pub struct Client<'a> {
    agent: Agent,
    retries: u32,
    progress: &'a dyn Progress,
}

/// A file that a server has.
pub struct Remote<'a> {
    client: &'a Client<'a>,
    pub url: &'a Url,
    /// Known for certain if `serves_ranges`.
    pub len: Option<u64>,
    pub serves_ranges: bool,
}

enum Failure {
    /// Worth another attempt.
    Passing(String),
    Lasting(Error),
}

impl<'a> Client<'a> {
    pub fn new(retries: u32, progress: &'a dyn Progress) -> Self {
        #[allow(deprecated, reason = "the files are public, and the post-quantum provider takes minutes to build")]
        let cryptography = Arc::new(rustls::crypto::ring::default_provider());
        let config = Agent::config_builder()
            .tls_config(TlsConfig::builder().unversioned_rustls_crypto_provider(cryptography).build())
            .user_agent(concat!("mvskit/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .max_idle_connections_per_host(super::zipped::CONNECTIONS)
            .timeout_connect(Some(SILENCE_LIMIT))
            .timeout_per_read(Some(SILENCE_LIMIT));
        Self { agent: config.build().new_agent(), retries, progress }
    }

    /// Asks for a file's first byte, to learn its length and whether ranges are served. `None` if it is not there.
    pub fn open(&'a self, url: &'a Url) -> Result<Option<Remote<'a>>> {
        self.persist(url, self.retries.min(RETRIES_AT_FIRST_CONTACT), || {
            let mut response = self.get(url, Some(0..1))?;
            let (len, serves_ranges) = match (response.status().as_u16(), content_range(&response)) {
                (404 | 410, _) => return Ok(None),
                (200, _) => (response.body().content_length(), false),
                (206, Some((0, len))) => (Some(len), true),
                (206, _) => (None, false),
                _ => return Err(refusal(url, &response)),
            };
            if serves_ranges {
                release(&mut response.body_mut().as_reader());
            }
            Ok(Some(Remote { client: self, url, len, serves_ranges }))
        })
    }

    fn get(&self, url: &Url, range: Option<Range<u64>>) -> Result<Response<Body>, Failure> {
        let mut request = self.agent.get(&url.0).header("Accept-Encoding", "identity");
        if let Some(range) = range {
            request = request.header("Range", format!("bytes={}-{}", range.start, range.end - 1));
        }
        request.call().map_err(|cause| match cause {
            ureq::Error::Io(cause) if cause.get_ref().is_some_and(|inner| inner.is::<rustls::Error>()) => {
                Failure::Lasting(url.error(format!("the secure connection failed ({cause})"), ELSEWHERE))
            }
            cause => Failure::Passing(cause.to_string()),
        })
    }

    fn persist<T>(&self, url: &Url, retries: u32, mut attempt: impl FnMut() -> Result<T, Failure>) -> Result<T> {
        let mut failures = 0;
        loop {
            self.progress.check()?;
            let cause = match attempt() {
                Ok(value) => return Ok(value),
                Err(Failure::Lasting(error)) => return Err(error),
                Err(Failure::Passing(cause)) => cause,
            };
            if failures == retries {
                return Err(url.error(cause, "Check the connection, and run the same command again to resume"));
            }
            if failures == RETRIES_AT_FIRST_CONTACT {
                self.progress.warn(&format!("{url}: {cause}; still trying"));
            }
            for _ in 0..(1 << failures.min(7)) / 2 {
                self.progress.check()?;
                std::thread::sleep(FIRST_WAIT);
            }
            failures += 1;
        }
    }
}

impl Remote<'_> {
    /// A reader at `range.start` that ends at `range.end`, or with the file. Its errors wrap this crate's.
    pub fn reader(&self, range: Range<u64>) -> RangeReader<'_> {
        let end = self.len.map_or(range.end, |len| len.min(range.end));
        RangeReader { remote: self, position: range.start, end, stream: None }
    }

    /// A stream, and where in the file it starts: at the range, or at 0 if the server ignores ranges.
    fn stream(&self, range: Range<u64>) -> Result<(BodyReader<'static>, u64), Failure> {
        let response = self.client.get(self.url, self.serves_ranges.then(|| range.clone()))?;
        let (start, len) = match (response.status().as_u16(), content_range(&response)) {
            (206, Some((start, len))) if start == range.start => (start, Some(len)),
            (200, _) if !self.serves_ranges || range.start == 0 => (0, response.body().content_length()),
            (200 | 206, _) => return Err(Failure::Passing("the server sent another part than was asked for".into())),
            _ => return Err(refusal(self.url, &response)),
        };
        if len.zip(self.len).is_some_and(|(now, before)| now != before) {
            return Err(Failure::Lasting(self.url.error("it changed on the server", "Run the same command again")));
        }
        Ok((response.into_body().into_reader(), start))
    }
}

/// One request, repeated from where it stopped whenever it fails.
pub struct RangeReader<'a> {
    remote: &'a Remote<'a>,
    position: u64,
    end: u64,
    /// With its own position, which is never past ours.
    stream: Option<(BodyReader<'static>, u64)>,
}

impl RangeReader<'_> {
    fn attempt(&mut self, buffer: &mut [u8]) -> Result<usize, Failure> {
        let (mut stream, mut at) =
            self.stream.take().map_or_else(|| self.remote.stream(self.position..self.end), Ok)?;
        let broken = |cause: io::Error| Failure::Passing(format!("the connection broke ({cause})"));
        while at < self.position {
            self.remote.client.progress.check().map_err(|cancelled| Failure::Lasting(cancelled.into()))?;
            match io::copy(&mut stream.by_ref().take((self.position - at).min(1 << 20)), &mut io::sink()) {
                Ok(0) => return Err(broken(ErrorKind::UnexpectedEof.into())),
                skipped => at += skipped.map_err(broken)?,
            }
        }
        let len = stream.read(buffer).map_err(broken)?;
        if len == 0 && self.remote.len.is_some() {
            return Err(broken(ErrorKind::UnexpectedEof.into()));
        }
        self.position += len as u64;
        self.stream = Some((stream, self.position));
        Ok(len)
    }
}

impl Read for RangeReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.end.saturating_sub(self.position).min(buffer.len() as u64) as usize;
        if len == 0 {
            return Ok(0);
        }
        let Remote { client, url, .. } = *self.remote;
        let len = client.persist(url, client.retries, || self.attempt(&mut buffer[..len])).map_err(io::Error::other)?;
        if let Some((mut stream, _)) = self.stream.take_if(|_| self.position == self.end) {
            release(&mut stream);
        }
        Ok(len)
    }
}

impl Seek for RangeReader<'_> {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        self.position = seek_target(target, self.position, self.end)?;
        self.stream.take_if(|(_, at)| *at > self.position);
        Ok(self.position)
    }
}

/// Where a seek leads in a file of `len` bytes.
pub fn seek_target(target: SeekFrom, position: u64, len: u64) -> io::Result<u64> {
    match target {
        SeekFrom::Start(offset) => Some(offset),
        SeekFrom::Current(step) => position.checked_add_signed(step),
        SeekFrom::End(step) => len.checked_add_signed(step),
    }
    .ok_or(ErrorKind::InvalidInput.into())
}

/// A connection is used again only once the end of its body has been seen.
fn release(body: &mut impl Read) {
    let _ = io::copy(&mut body.take(2), &mut io::sink());
}

/// The start and the whole length in `Content-Range: bytes 0-99/1000`.
fn content_range(response: &Response<Body>) -> Option<(u64, u64)> {
    let value = response.headers().get("content-range")?.to_str().ok()?;
    let (range, len) = value.strip_prefix("bytes ")?.split_once('/')?;
    Some((range.split_once('-')?.0.parse().ok()?, len.parse().ok()?))
}

fn refusal(url: &Url, response: &Response<Body>) -> Failure {
    let cause = format!("the server answered {}", response.status());
    match response.status().as_u16() {
        408 | 429 | 500.. => Failure::Passing(cause),
        _ => Failure::Lasting(url.error(cause, ELSEWHERE)),
    }
}
