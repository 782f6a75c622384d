//! A file for each service. Each knows its own records, and makes an event of one that writes.

mod azure;
mod cloudtrail;
mod google;
mod kubernetes;

use serde_json::Value as Json;

use super::event::Event;

struct Format {
    knows: fn(&Json) -> bool,
    /// `None` for a read, or a call that changed nothing.
    event: fn(&Json) -> Option<Event<'_>>,
}

const FORMATS: [Format; 4] = [
    Format { knows: kubernetes::knows, event: kubernetes::event },
    Format { knows: cloudtrail::knows, event: cloudtrail::event },
    Format { knows: google::knows, event: google::event },
    Format { knows: azure::knows, event: azure::event },
];

/// Where `lookup-events`, CloudWatch, AKS and EventBridge put the record that they carry.
const CARRIERS: [&str; 4] = ["/CloudTrailEvent", "/message", "/properties/log", "/detail"];

/// Returns whether it is a record of an audit log.
pub fn read(record: &Json, take: &dyn Fn(&Event)) -> bool {
    let direct = |record: &Json| {
        let format = FORMATS.iter().find(|format| (format.knows)(record));
        format.map(|format| (format.event)(record).iter().for_each(take)).is_some()
    };
    let carried = |inner: &Json| match inner {
        Json::String(text) => serde_json::from_str(text).is_ok_and(|inner| direct(&inner)),
        _ => direct(inner),
    };
    CARRIERS.iter().filter_map(|pointer| record.pointer(pointer)).any(carried) || direct(record)
}
