//! A model of S3 on loopback that lists and gets the files of a directory, and counts the requests.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::ops::Bound::{Excluded, Unbounded};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use percent_encoding::percent_decode_str;

use crate::Result;

/// As S3 has it.
const KEYS_IN_A_PAGE: usize = 1_000;

pub struct Bucket {
    pub endpoint: String,
    objects: BTreeMap<String, Vec<u8>>,
    lists: AtomicUsize,
    gets: AtomicUsize,
}

impl Bucket {
    pub fn serve(directory: &Path) -> Result<Arc<Self>> {
        let mut objects = BTreeMap::new();
        for file in walkdir::WalkDir::new(directory).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
            objects.insert(file.path().strip_prefix(directory)?.display().to_string(), std::fs::read(file.path())?);
        }
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let endpoint = format!("http://{}", listener.local_addr()?);
        let bucket = Arc::new(Self { endpoint, objects, lists: 0.into(), gets: 0.into() });
        let served = bucket.clone();
        std::thread::spawn(move || {
            for (stream, bucket) in listener.incoming().flatten().zip(std::iter::repeat(served)) {
                std::thread::spawn(move || bucket.converse(&stream));
            }
        });
        Ok(bucket)
    }

    /// The lists and gets since it was last asked.
    pub fn requests(&self) -> (usize, usize) {
        (self.lists.swap(0, Relaxed), self.gets.swap(0, Relaxed))
    }

    fn converse(&self, mut stream: &TcpStream) -> Option<()> {
        let mut lines = BufReader::new(stream).lines().map_while(std::io::Result::ok);
        loop {
            let head: Vec<_> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
            let target = percent_decode_str(head.first()?.split(' ').nth(1)?).decode_utf8_lossy();
            let (counter, body) = match target.split_once('?') {
                Some((_, query)) => (&self.lists, Some(self.list(query).into_bytes())),
                None => (&self.gets, self.objects.get(target.trim_start_matches("/bucket/")).cloned()),
            };
            counter.fetch_add(1, Relaxed);
            let (status, body) = body.map_or((404, Vec::new()), |body| (200, body));
            let head = format!("HTTP/1.1 {status} -\r\nETag: \"1\"\r\nContent-Length: {}\r\n\r\n", body.len());
            stream.write_all(&[head.as_bytes(), &body].concat()).ok()?;
        }
    }

    fn list(&self, query: &str) -> String {
        let field = |name: &str| query.split('&').find_map(|pair| pair.strip_prefix(name));
        let prefix = field("prefix=").unwrap_or_default();
        let after = self.objects.range::<str, _>((Excluded(field("continuation-token=").unwrap_or(prefix)), Unbounded));
        let keys: Vec<_> =
            after.map(|(key, _)| key).take_while(|key| key.starts_with(prefix)).take(KEYS_IN_A_PAGE).collect();
        let entry = |key| {
            format!(
                "<Contents><Key>{key}</Key><Size>1</Size><LastModified>2026-01-01T00:00:00Z</LastModified></Contents>"
            )
        };
        let next =
            keys.get(KEYS_IN_A_PAGE - 1).map(|key| format!("<NextContinuationToken>{key}</NextContinuationToken>"));
        format!(
            "<ListBucketResult>{}{}</ListBucketResult>",
            next.unwrap_or_default(),
            keys.iter().map(entry).collect::<String>()
        )
    }
}
