//! The table of problems with which the terminal, a comment and the page all open.

use super::finding::{Cause, Finding, Novelty, Verdict};
use super::fold::Entry;
use crate::advice::{Access, Safety};

pub const COLUMNS: [&str; 7] = ["", "id", "where", "resource", "what", "owner", "fix"];

pub const WIDEST_PLACE: usize = 18;

pub struct Row {
    pub is_new: bool,
    pub id: String,
    pub place: String,
    pub resource: String,
    pub what: String,
    pub owner: String,
    pub fix: &'static str,
}

impl Row {
    pub fn of(entry: &Entry) -> Self {
        let (lead, all) = (entry.lead, || [entry.lead].into_iter().chain(entry.others.iter().copied()));
        let places: std::collections::BTreeSet<_> =
            all().flat_map(|each| &each.roots).map(|root| &*root.workspace).collect();
        let owners: std::collections::BTreeSet<_> = all().flat_map(|each| &each.owners).map(String::as_str).collect();
        let more = if owners.len() > 1 { format!(" +{}", owners.len() - 1) } else { String::new() };
        Self {
            is_new: lead.baseline == Some(Novelty::New),
            id: lead.id.clone(),
            place: match Vec::from_iter(places).as_slice() {
                all if all.len() < 2 || all.join(", ").len() <= WIDEST_PLACE => all.join(", "),
                all => format!("{} +{}", lead.roots.first().map_or("", |root| &root.workspace), all.len() - 1),
            },
            resource: lead.roots.first().map(|root| root.address.clone()).unwrap_or_default(),
            what: lead.in_short(),
            owner: lead
                .owners
                .first()
                .map(String::as_str)
                .or(owners.first().copied())
                .map(|first| format!("{first}{more}"))
                .unwrap_or_default(),
            fix: lead.fix_in_short(),
        }
    }

    /// One for each of [`COLUMNS`].
    pub fn cells(&self) -> [&str; 7] {
        [if self.is_new { "new" } else { "" }, &self.id, &self.place, &self.resource, &self.what, &self.owner, self.fix]
    }
}

impl Finding {
    /// What is wrong, in a few words.
    pub fn in_short(&self) -> String {
        let attribute = self.roots.iter().flat_map(|root| &root.attributes).next().map_or("it", String::as_str);
        let attribute = super::wording::shorten(attribute, 26);
        let call = self.chain.iter().map(|link| &link.from).find(|from| from.ends_with("()"));
        let is_sure = self.cause_confidence != super::finding::Confidence::Possible;
        match (self.verdict, self.cause) {
            (Verdict::Clobbered, _) => format!("{attribute}: lost for good"),
            (Verdict::Latent, Cause::SharedOwnership | Cause::DuplicateOwner) => format!("{attribute} will conflict"),
            (_, Cause::SharedOwnership | Cause::DuplicateOwner) if self.cost.access == Some(Access::Lost) => {
                format!("{attribute}: access is revoked")
            }
            (_, Cause::SharedOwnership | Cause::DuplicateOwner) => format!("two writers of {attribute}"),
            (_, Cause::ImpureValue) if let Some(call) = call.filter(|_| !self.affected.is_empty()) => {
                format!("{call} changes {} more", self.affected.len())
            }
            (_, Cause::ImpureValue) if let Some(call) = call => format!("{call} in {attribute}"),
            (_, Cause::ImpureValue) if is_sure => format!("{attribute}: new each time"),
            (_, Cause::Normalization) if is_sure => format!("the API rewrites {attribute}"),
            (_, Cause::NotPersisted) if is_sure => format!("the API does not keep {attribute}"),
            (_, Cause::AlternatingInput) if is_sure => format!("{attribute}: back and forth"),
            (_, Cause::ExternalWriter) if is_sure => format!("outside changes to {attribute}"),
            _ => format!("{attribute}: comes back"),
        }
    }

    /// Without the source or without a plan, it is not known whether there is a patch.
    fn fix_in_short(&self) -> &'static str {
        match (self.fix.has_patch, self.fix.safety) {
            (false, _) if self.locations.is_empty() || self.timelines.is_empty() => "",
            (false, _) => "by hand",
            _ if self.fix.verified_at.is_some() => "verified",
            (_, Some(Safety::Unsafe)) => "--unsafe",
            _ => "safe",
        }
    }

    /// The versions that fixed a diff like it, unless that is its first remedy.
    pub fn upgrades(&self) -> impl Iterator<Item = &str> {
        let all = self.remedies.iter().filter(|advice| advice.kind == "upgrade" && advice.summary != self.fix.summary);
        all.map(|advice| &*advice.summary)
    }
}
