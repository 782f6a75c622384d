//! Reads workspaces' objects back into snapshots.

use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError};

use rayon::prelude::*;
use serde_json::value::RawValue;

use super::envelope::{self, Fault};
use super::wire::{Decoder, Object};
use super::{Entry, Kind, Listing, Store, Stored};
use crate::snapshot::Snapshot;

/// How many objects are held compressed at a time.
const FETCHED_TOGETHER: usize = 64;

/// An object's bytes, unless it has gone, and its label.
type Fetched<'a> = (&'a Option<Vec<u8>>, &'a String);

impl Store {
    /// The snapshots of each listing, in the order of its history. A damaged object is named in `errors`; a newer
    /// format is refused.
    pub fn load(&self, listings: &[Listing], errors: &mut Vec<String>) -> Result<Vec<Vec<Stored>>, String> {
        let mut wanted: Vec<(usize, &Entry)> = listings
            .iter()
            .enumerate()
            .flat_map(|(at, listing)| listing.entries.iter().map(move |entry| (at, entry)))
            .collect();
        wanted.retain(|(_, entry)| entry.kind != Kind::Failure);
        let (decoder, mut loaded) = (Decoder::default(), vec![Vec::new(); listings.len()]);
        let progress = crate::read::progress("loading", wanted.len());
        for chunk in wanted.chunks(FETCHED_TOGETHER) {
            progress.inc(chunk.len() as u64);
            let paths: Vec<_> = chunk.iter().map(|(at, entry)| entry.path(&listings[*at].workspace)).collect();
            let labels: Vec<_> = paths.iter().map(|path| self.backend.label(path)).collect();
            let fetched = self.backend.get_all(&paths).into_iter().collect::<Result<Vec<_>, _>>()?;
            let decode = |((bytes, label), (_, entry)): (Fetched, &(usize, &Entry))| {
                bytes.as_ref().map_or(Ok(None), |bytes| decode(&decoder, bytes, label, entry))
            };
            let decoded: Vec<_> = fetched.par_iter().zip(&labels).zip(chunk).map(decode).collect();
            for ((result, label), (at, _)) in decoded.into_iter().zip(&labels).zip(chunk) {
                match result {
                    Ok(stored) => loaded[*at].extend(stored),
                    Err(fault @ Fault::Damaged) => {
                        errors.push(format!("{label}: {fault}"));
                        self.damaged
                            .lock()
                            .unwrap_or_else(PoisonError::into_inner)
                            .insert(listings[*at].workspace.clone());
                    }
                    Err(fault @ Fault::Newer(_)) => return Err(format!("{label}: {fault}")),
                }
            }
        }
        Ok(loaded.into_par_iter().map(super::placing::place).collect())
    }

    /// The same, without opening the plans that only repeat the one before and are repeated by the next.
    pub fn load_sparingly(&self, listings: &[Listing], errors: &mut Vec<String>) -> Result<Vec<Vec<Stored>>, String> {
        let ends =
            |stretch: &[Entry]| stretch.first().into_iter().chain(stretch[1..].last()).cloned().collect::<Vec<_>>();
        let opened: Vec<_> = listings
            .iter()
            .map(|listing| listing.with(&listing.stretches().flat_map(ends).collect::<Vec<_>>()))
            .collect();
        let mut loaded = self.load(&opened, errors)?;
        for (listing, stored) in listings.iter().zip(&mut loaded) {
            let between: BTreeMap<_, _> =
                listing.stretches().filter_map(|all| Some((&all[0], all.get(1..all.len() - 1)?))).collect();
            for first in stored {
                first.snapshot.again =
                    between.get(&first.entry).into_iter().copied().flatten().map(|entry| entry.time).collect();
            }
        }
        Ok(loaded)
    }

    pub(super) fn is_damaged(&self, workspace: &str, entry: &Entry) -> Result<bool, String> {
        let bytes = self.backend.get(&entry.path(workspace))?;
        Ok(bytes.is_some_and(|bytes| matches!(decode(&Decoder::default(), &bytes, "", entry), Err(Fault::Damaged))))
    }
}

fn decode(decoder: &Decoder, bytes: &[u8], label: &str, entry: &Entry) -> Result<Option<Stored>, Fault> {
    let json = envelope::open(bytes)?;
    let Object { time, recorded, directory, key_id, body } = serde_json::from_slice::<Object<&RawValue>>(&json)?;
    let time = time.map(|time| if entry.future_stamp.is_some() { entry.time } else { time });
    let snapshot = |content| Snapshot {
        label: label.to_owned(),
        time,
        content,
        recorded: Some(Arc::new(recorded)),
        again: Vec::new(),
    };
    Ok(decoder.decode(body)?.map(snapshot).map(|snapshot| Stored { entry: entry.clone(), snapshot, directory, key_id }))
}
