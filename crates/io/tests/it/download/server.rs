//! A loopback HTTP server that can be made unreliable, and archives for it to serve.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Cursor, Seek, SeekFrom, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

use zip::write::SimpleFileOptions;

/// A file's bytes after a `gap` that is never stored, and that no download should ask for.
#[derive(Clone, Default)]
pub struct Content {
    pub gap: u64,
    pub bytes: Vec<u8>,
}

#[derive(Default)]
pub struct State {
    pub files: HashMap<String, Content>,
    pub ignores_ranges: bool,
    /// Each response is cut off after this many bytes.
    pub drops_after: Option<usize>,
    /// Nothing more is sent once this many bytes have been, in all.
    pub dies_after: Option<usize>,
    /// This many requests are answered with 503.
    pub busy_for: usize,
    pub sent: usize,
    pub requests: usize,
    pub connections: usize,
}

pub struct Server {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    /// Serves the files at the root, and redirects to them from `/moved/`.
    pub fn new(files: impl IntoIterator<Item = (&'static str, Content)>) -> Self {
        let files = files.into_iter().map(|(path, content)| (format!("/{path}"), content)).collect();
        let state = Arc::new(Mutex::new(State { files, ..State::default() }));
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), state: state.clone() };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = state.clone();
                std::thread::spawn(move || serve(&stream, &state));
            }
        });
        server
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

fn serve(mut stream: &TcpStream, state: &Mutex<State>) -> io::Result<()> {
    state.lock().unwrap().connections += 1;
    stream.set_nodelay(true)?;
    let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
    loop {
        let request: Vec<String> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
        let Some(target) = request.first().and_then(|line| line.split([' ', '?']).nth(1)) else { return Ok(()) };
        let range = request.iter().find_map(|line| {
            let line = line.to_lowercase();
            let (first, last) = line.strip_prefix("range: bytes=")?.split_once('-')?;
            Some((first.parse().ok()?, last.parse().ok()?))
        });
        let (response, is_whole) = state.lock().unwrap().respond(target, range);
        stream.write_all(&response)?;
        if !is_whole {
            return Ok(());
        }
    }
}

impl State {
    fn respond(&mut self, target: &str, range: Option<(u64, u64)>) -> (Vec<u8>, bool) {
        self.requests += 1;
        let (status, body): (String, Vec<u8>) = match (self.files.get(target), range.filter(|_| !self.ignores_ranges)) {
            _ if self.requests <= self.busy_for => ("503 Busy".into(), vec![]),
            (None, _) => match target.strip_prefix("/moved") {
                Some(path) => (format!("302 Found\r\nLocation: {path}"), vec![]),
                None => ("404 Not Found".into(), vec![]),
            },
            (Some(Content { bytes, .. }), None) => ("200 OK".into(), bytes.clone()),
            (Some(Content { gap, bytes }), Some((first, last))) => {
                assert!(last - first < 10_000_000, "the gap was asked for");
                let body = (first..=last).map(|at| at.checked_sub(*gap).map_or(0, |at| bytes[at as usize]));
                let len = gap + bytes.len() as u64;
                (format!("206 Partial\r\nContent-Range: bytes {first}-{last}/{len}"), body.collect())
            }
        };
        let limits = [self.drops_after, self.dies_after.map(|total| total.saturating_sub(self.sent))];
        let len = limits.into_iter().flatten().fold(body.len(), usize::min);
        self.sent += len;
        let head = format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n", body.len());
        ([head.as_bytes(), &body[..len]].concat(), len == body.len())
    }
}

/// Bytes that do not compress, and that depend on the last part of `name`.
pub fn noise(name: &str) -> Vec<u8> {
    let name = name.rsplit('/').next().unwrap();
    let mut state = name.bytes().fold(1, |state: u64, byte| state.wrapping_mul(31).wrapping_add(byte.into()));
    let next = |_| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 56) as u8
    };
    (0..if name.ends_with(".txt") { 50 } else { 20_000 }).map(next).collect()
}

pub fn zip(gap: u64, names: impl IntoIterator<Item = impl AsRef<str>>) -> Content {
    let mut writer = zip::ZipWriter::new(AfterGap { gap, bytes: Cursor::default() });
    for name in names {
        writer.start_file(name.as_ref(), SimpleFileOptions::default().compression_level(Some(1))).unwrap();
        writer.write_all(&noise(name.as_ref())).unwrap();
    }
    Content { gap, bytes: writer.finish().unwrap().bytes.into_inner() }
}

/// A name with ` -> ` in it makes a link.
pub fn tar_gz(names: &[String]) -> Content {
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for name in names {
        let mut header = tar::Header::new_gnu();
        if let Some((name, target)) = name.split_once(" -> ") {
            header.set_entry_type(tar::EntryType::Symlink);
            header.set_size(0);
            archive.append_link(&mut header, name, target).unwrap();
        } else {
            let bytes = noise(name);
            header.set_size(bytes.len() as u64);
            archive.append_data(&mut header, name, bytes.as_slice()).unwrap();
        }
    }
    Content { gap: 0, bytes: archive.into_inner().unwrap().finish().unwrap() }
}

struct AfterGap {
    gap: u64,
    bytes: Cursor<Vec<u8>>,
}

impl Write for AfterGap {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for AfterGap {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let target = if let SeekFrom::Start(offset) = target { SeekFrom::Start(offset - self.gap) } else { target };
        Ok(self.gap + self.bytes.seek(target)?)
    }
}
