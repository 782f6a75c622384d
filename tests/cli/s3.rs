//! The store against a model of S3 on loopback, which can drop writes as S3 does when they collide.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use percent_encoding::percent_decode_str;

use crate::support::{Folder, Ran, finish};

#[derive(Default)]
struct Bucket {
    objects: BTreeMap<String, Vec<u8>>,
    /// How many writes to each key are answered with 409.
    collisions: usize,
    tries: BTreeMap<String, usize>,
    last_headers: String,
}

impl Bucket {
    fn answer(&mut self, method: &str, target: &str, body: Vec<u8>) -> (u16, Vec<u8>) {
        let target = percent_decode_str(target).decode_utf8().unwrap();
        let key = target.trim_start_matches("/bucket/").to_owned();
        if let Some((_, query)) = target.split_once('?') {
            let prefix = query.split('&').find_map(|pair| pair.strip_prefix("prefix=")).unwrap_or_default();
            let entry = |key| {
                format!(
                    "<Contents><Key>{key}</Key><Size>1</Size><LastModified>2026-01-01T00:00:00Z</LastModified></Contents>"
                )
            };
            let entries: String = self.objects.keys().filter(|key| key.starts_with(prefix)).map(entry).collect();
            return (200, format!("<ListBucketResult>{entries}</ListBucketResult>").into());
        }
        if method == "GET" {
            return self.objects.get(&key).map_or((404, Vec::new()), |bytes| (200, bytes.clone()));
        }
        let tries = self.tries.entry(key.clone()).or_default();
        *tries += 1;
        if *tries <= self.collisions {
            (409, b"<Error><Code>ConditionalRequestConflict</Code></Error>".into())
        } else if self.last_headers.contains("if-none-match: *") && self.objects.contains_key(&key) {
            (412, Vec::new())
        } else {
            self.objects.insert(key, body);
            (200, Vec::new())
        }
    }

    fn serve(&mut self, mut stream: &TcpStream) {
        let mut reader = BufReader::new(stream);
        let head: Vec<_> = (&mut reader).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let Some(first) = head.first() else { return };
        self.last_headers = head[1..].join("\n").to_lowercase();
        let length = self.last_headers.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        reader.read_exact(&mut body).unwrap();
        let words: Vec<_> = first.split(' ').collect();
        let (status, body) = self.answer(words[0], words[1], body);
        let head = format!(
            "HTTP/1.1 {status} -\r\nETag: \"1\"\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
            body.len()
        );
        stream.write_all(&[head.as_bytes(), &body].concat()).unwrap();
    }
}

struct Service {
    endpoint: String,
    bucket: Arc<Mutex<Bucket>>,
    folder: Folder,
}

impl Service {
    fn new(collisions: usize) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let bucket = Arc::new(Mutex::new(Bucket { collisions, ..Bucket::default() }));
        let served = bucket.clone();
        std::thread::spawn(move || {
            listener.incoming().for_each(|stream| served.lock().unwrap().serve(&stream.unwrap()))
        });
        let folder = Folder::new();
        folder.copy("snapshots/sg-inline-vs-rule", "plans");
        Self { endpoint, bucket, folder }
    }

    fn run(&self, line: &str) -> Ran {
        finish(self.folder.command(line).envs([
            ("TFFLAP_STORE", "s3://bucket/history"),
            ("TFFLAP_KEY", "key"),
            ("AWS_ENDPOINT_URL", &self.endpoint),
            ("AWS_REGION", "us-west-2"),
            ("AWS_ACCESS_KEY_ID", "a"),
            ("AWS_SECRET_ACCESS_KEY", "b"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
        ]))
    }
}

#[test]
fn a_write_that_collides_is_made_again() {
    let service = Service::new(1);
    let ran = service.run("record plans/01-1-plan.json plans/01-3-state.tfstate");
    assert_eq!((&*ran.out, &*ran.err), ("default: recorded 2 snapshots\n", ""));
    assert_eq!(service.run("analyze --format json").json()["workspaces"][0]["snapshots"], 2);
    // The lineage got through too, and a 412 leaves it as it is.
    service.folder.copy("snapshots/ec2-tag-vs-tags", "other");
    assert!(service.run("record other/01-3-state.tfstate").err.contains("the history of another state"));
}

#[test]
fn a_write_that_keeps_colliding_is_an_error() {
    let ran = Service::new(usize::MAX).run("record plans/01-1-plan.json");
    assert!(ran.code == 1 && ran.out.is_empty() && ran.err.contains("kept colliding"), "{}", ran.err);
}

#[test]
fn the_region_in_the_url_wins_over_the_environment() {
    let service = Service::new(0);
    let is_signed_for = |region: &str| service.bucket.lock().unwrap().last_headers.contains(&format!("/{region}/s3/"));
    assert_eq!(service.run("record plans/01-1-plan.json --store s3://bucket/history?region=eu-west-1").code, 0);
    assert!(is_signed_for("eu-west-1"));
    assert!(service.run("history").out.contains("default") && is_signed_for("us-west-2"));
    assert!(service.run("history --store 's3://bucket?region=eu west'").err.contains("is not a region"));
}
