//! GET requests to one service. Its token goes to its own address alone, and neither that nor a signed link into a
//! message.

use std::io::Read;
use std::time::Duration;

use chrono::{DateTime, Utc};
use reqwest::blocking::{Client, Response};
use reqwest::{StatusCode, Url};
use serde_json::Value as Json;

const TIME_LIMIT: Duration = Duration::from_secs(120);
/// GitHub's limits are for an hour.
const LONGEST_WAIT: Duration = Duration::from_secs(3660);
const MOST_TRIES: u32 = 5;
const MOST_REDIRECTS: usize = 5;
const MOST_BYTES: u64 = 1 << 30;
pub const PAGE_SIZE: usize = 100;

pub struct Api {
    client: Client,
    base: String,
    token: Option<String>,
    /// What to do when access is refused.
    advice: &'static str,
}

impl Api {
    pub fn new(base: &str, token: Option<String>, advice: &'static str) -> Result<Self, String> {
        let url = Url::parse(base).ok().filter(Url::has_host).ok_or("the service's address is not a URL")?;
        let client =
            Client::builder().timeout(TIME_LIMIT).redirect(reqwest::redirect::Policy::none()).user_agent("tfflap");
        let client = client.build().map_err(|_| "TLS cannot be set up")?;
        let base = url.origin().ascii_serialization() + url.path().trim_end_matches('/');
        Ok(Self { client, base, token: token.map(|token| token.trim().to_owned()), advice })
    }

    pub fn base(&self) -> &str {
        &self.base
    }

    /// `None` for what is not there, or no longer.
    pub fn get(&self, path: &str) -> Result<Option<Vec<u8>>, String> {
        self.get_unless(path, &[])
    }

    /// The same, where these statuses too mean that there is nothing to get.
    pub fn get_unless(&self, path: &str, absent: &[u16]) -> Result<Option<Vec<u8>>, String> {
        let failure = |why: String| format!("{}{}: {why}", self.base, path.split('?').next().unwrap_or_default());
        let mut response = self.send(&format!("{}{path}", self.base), self.token.as_deref()).map_err(failure)?;
        for _ in 0..MOST_REDIRECTS {
            let location = header(&response, "location").filter(|_| response.status().is_redirection());
            let Some(next) = location.and_then(|location| response.url().join(location).ok()) else { break };
            response = self.send(next.as_str(), None).map_err(failure)?;
        }
        match response.status().as_u16() {
            200 => {
                let mut bytes = Vec::new();
                let size = response
                    .take(MOST_BYTES + 1)
                    .read_to_end(&mut bytes)
                    .map_err(|_| failure("the answer broke off".to_owned()))?;
                (size as u64 <= MOST_BYTES)
                    .then_some(Some(bytes))
                    .ok_or_else(|| failure("is larger than 1 GiB, which is past the limit".to_owned()))
            }
            status if [204, 404, 410].contains(&status) || absent.contains(&status) => Ok(None),
            status @ (401 | 403) => Err(failure(format!("access was refused ({status}). {}", self.advice))),
            status => Err(failure(format!("the server answered {status}. Run this again to fetch what is left"))),
        }
    }

    pub fn json(&self, path: &str) -> Result<Json, String> {
        let place = format!("{}{}", self.base, path.split('?').next().unwrap_or_default());
        let bytes = self.get(path)?.ok_or_else(|| {
            format!("{place}: is not there, or the token may not see it. Check --repo. {}", self.advice)
        })?;
        serde_json::from_slice(&bytes)
            .map_err(|_| format!("{place}: did not answer in JSON. Check the service's address"))
    }

    /// The pages of a list that has its newest items first, until one ends before `since`. A server may give smaller
    /// pages than are asked for, so only an empty or a repeated one ends the list.
    pub fn pages(
        &self,
        path: impl Fn(usize) -> String,
        items: &str,
        time: &str,
        since: DateTime<Utc>,
    ) -> Result<Vec<Json>, String> {
        let mut pages: Vec<Json> = Vec::new();
        loop {
            let page = self.json(&path(pages.len() + 1))?;
            let Some(last) = page.pointer(items).and_then(|items| items.as_array()?.last()) else { return Ok(pages) };
            if pages.last().is_some_and(|before| before.pointer(items) == page.pointer(items)) {
                return Ok(pages);
            }
            let is_last = super::source::time(last, time).is_some_and(|time| time < since)
                || page.pointer("/meta/pagination/next-page") == Some(&Json::Null);
            pages.push(page);
            if is_last {
                return Ok(pages);
            }
        }
    }

    fn send(&self, url: &str, token: Option<&str>) -> Result<Response, String> {
        let mut tries = 0;
        loop {
            tries += 1;
            let request = self.client.get(url);
            let answer = match token {
                Some(token) => request.bearer_auth(token),
                None => request,
            }
            .send();
            let backoff = Duration::from_millis(250 << tries);
            let wait = match &answer {
                Ok(response) => asked_wait(response, backoff),
                Err(error) => (!error.is_builder()).then_some(backoff),
            };
            match wait.filter(|wait| tries < MOST_TRIES && *wait <= LONGEST_WAIT) {
                Some(wait) => std::thread::sleep(wait),
                None => return answer.map_err(|error| format!("cannot be reached: {}", error.without_url())),
            }
        }
    }
}

pub fn items<'a>(pages: &'a [Json], pointer: &'a str) -> impl Iterator<Item = &'a Json> {
    pages.iter().filter_map(move |page| page.pointer(pointer)?.as_array()).flatten()
}

pub fn encoded(segment: &str) -> String {
    const UNSAFE: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    percent_encoding::utf8_percent_encode(segment, UNSAFE).to_string()
}

fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// How long to wait before trying again, if that may help. A reset is a time on GitHub and GitLab, and a span on HCP.
fn asked_wait(response: &Response, backoff: Duration) -> Option<Duration> {
    let number = |name: &str| header(response, name)?.parse::<f64>().ok();
    let is_spent = number("x-ratelimit-remaining") == Some(0.0) || number("retry-after").is_some();
    let is_limited =
        response.status() == StatusCode::TOO_MANY_REQUESTS || (response.status() == StatusCode::FORBIDDEN && is_spent);
    let now = Utc::now().timestamp() as f64;
    let reset = number("x-ratelimit-reset")
        .or(number("ratelimit-reset"))
        .map(|at| if at > now / 2.0 { (at - now).max(0.0) + 1.0 } else { at });
    let asked = number("retry-after")
        .or(reset.filter(|_| is_limited))
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    (is_limited || response.status().is_server_error()).then(|| asked.unwrap_or(backoff))
}
