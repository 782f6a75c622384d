//! Weighs the causes of one recurring path. The cause, how sure it is, the other causes and what is ruled out all come
//! from the one table.

use super::answer::Answer::{self, No, Yes};
use super::facts::{Clue, Clues};
use super::terms::Cause::{self, *};
use super::terms::Confidence;
use Weight::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Weight {
    RulesOut,
    Weakens,
    /// It keeps the cause on the list.
    Allows,
    /// As a name does: it orders the causes, and makes none likely.
    Hints,
    Supports,
    Proves,
}

impl Weight {
    const fn points(self) -> i32 {
        match self {
            RulesOut => 0,
            Weakens => -4,
            Allows => 1,
            Hints => 2,
            Supports => 4,
            Proves => 100,
        }
    }
}

/// In the order in which a tie is broken.
const CAUSES: [Cause; 7] =
    [NotPersisted, Normalization, AlternatingInput, ExternalWriter, ImpureValue, ProviderBug, SharedOwnership];

/// What a clue says of each cause. One that was not seen says nothing.
#[rustfmt::skip]
fn row(clue: Clue, answer: Answer) -> Vec<(Cause, Weight)> {
    match (clue, answer) {
        (Clue::StoredByApply, Yes)       => vec![(NotPersisted, Supports), (Normalization, Supports), (ExternalWriter, Weakens)],
        (Clue::OverwrittenInState, Yes)  => vec![(AlternatingInput, Proves), (NotPersisted, RulesOut), (Normalization, RulesOut)],
        (Clue::OverwrittenInState, No)   => vec![(AlternatingInput, RulesOut)],
        (Clue::SeemsOverwritten, Yes)    => vec![(AlternatingInput, Supports)],
        (Clue::PlanIsMissing, Yes)       => vec![(SharedOwnership, Allows)],
        (Clue::MayBeOverwritten, Yes)    => vec![(AlternatingInput, Allows)],
        (Clue::KeptBefore, Yes)          => vec![(ExternalWriter, Supports), (Normalization, Weakens)],
        (Clue::KeptBetween, Yes)         => vec![(ExternalWriter, Supports), (NotPersisted, Weakens), (Normalization, Weakens)],
        (Clue::LiveValueMoves, Yes)      => vec![(ExternalWriter, Supports)],
        (Clue::ApplyFails, Yes)          => vec![(NotPersisted, Weakens), (Normalization, Weakens)],
        (Clue::MeansTheSame, Yes)        => vec![(Normalization, Proves), (NotPersisted, RulesOut), (ExternalWriter, RulesOut)],
        (Clue::MeansTheSame, No)         => vec![(Normalization, RulesOut)],
        (Clue::IsAnotherAttribute, Yes)  => vec![(Normalization, Proves), (NotPersisted, RulesOut), (ExternalWriter, RulesOut)],
        (Clue::LooksRewritten, Yes)      => vec![(Normalization, Supports)],
        (Clue::LooksRewritten, No)       => vec![(Normalization, Weakens)],
        (Clue::LandsElsewhere, Yes)      => vec![(Normalization, Supports), (NotPersisted, Allows)],
        (Clue::DoesNotStay, Yes)         => vec![(NotPersisted, Allows)],
        (Clue::ReadsBackMasked, Yes)     => vec![(NotPersisted, Proves), (ExternalWriter, RulesOut)],
        (Clue::ReadsBackEmpty, Yes)      => vec![(NotPersisted, Supports)],
        (Clue::NoValueDiffers, Yes)      => vec![(NotPersisted, Supports), (ExternalWriter, RulesOut)],
        (Clue::IsAnotherTime, Yes)       => vec![(NotPersisted, Hints)],
        (Clue::DesiredIsNew, Yes)         => vec![(ImpureValue, Supports)],
        (Clue::DesiredIsNew, No)          => vec![(ImpureValue, RulesOut)],
        (Clue::OnlyComputedChanges, Yes) => vec![(ProviderBug, Supports), (NotPersisted, RulesOut), (ExternalWriter, RulesOut)],
        (Clue::Vanishes, Yes)            => vec![(ExternalWriter, Hints)],
        (Clue::KeyHasCapitals, Yes)      => vec![(Normalization, Hints)],
        (Clue::IsLocal, Yes)             => vec![(ExternalWriter, RulesOut), (Normalization, RulesOut), (SharedOwnership, RulesOut), (NotPersisted, Weakens)],
        (Clue::RivalInView, No)          => vec![(SharedOwnership, RulesOut)],
        (Clue::SuitsPeople, Yes)         => vec![(ExternalWriter, Hints)],
        (Clue::NamedLikeASecret, Yes)    => vec![(NotPersisted, Allows)],
        (Clue::KeyHasAnOwner, Yes)       => vec![(ExternalWriter, Supports)],
        (Clue::HasUsualRival, Yes)       => vec![(ExternalWriter, Hints), (SharedOwnership, Allows)],
        (Clue::BesideAKnownWriter, Yes)  => vec![(ExternalWriter, Hints)],
        (Clue::Documented(cause), Yes)   => vec![(cause, Supports)],
        (Clue::WriteIsLogged, Yes)       => vec![(ExternalWriter, Proves)],
        (Clue::WriteIsLogged, No)        => vec![(ExternalWriter, Weakens)],
        _ => Vec::new(),
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Weighed {
    pub cause: Cause,
    pub confidence: Confidence,
    /// Those that fit too, the likeliest first.
    pub others: Vec<Cause>,
    /// Each with the clue that does it.
    pub ruled_out: Vec<(Cause, Clue)>,
}

impl Weighed {
    /// For a cause that a detector has found outright.
    pub fn found(cause: Cause, confidence: Confidence) -> Self {
        let confidence = if cause == Unknown { Confidence::Possible } else { confidence };
        Self { cause, confidence, others: Vec::new(), ruled_out: Vec::new() }
    }
}

pub fn weigh(clues: &Clues) -> Weighed {
    let cells: Vec<_> =
        clues.iter().flat_map(|(clue, answer)| row(clue, answer).into_iter().map(move |cell| (clue, cell))).collect();
    let (mut ruled_out, mut left) = (Vec::new(), Vec::new());
    for cause in CAUSES {
        let own = || cells.iter().filter(|(_, (of, _))| *of == cause).map(|(clue, (_, weight))| (*clue, *weight));
        match own().find(|(_, weight)| *weight == RulesOut) {
            Some((clue, _)) => ruled_out.push((cause, clue)),
            None => left.push((cause, own().map(|(_, weight)| weight.points()).sum::<i32>())),
        }
    }
    // An API and an outsider can do nearly anything, so they stay on the list until something speaks against them.
    left.retain(|(cause, points)| *points > 0 || (*points == 0 && matches!(cause, NotPersisted | ExternalWriter)));
    left.sort_by_key(|(_, points)| -points);
    let [best, next] = [0, 1].map(|at| left.get(at).map(|(_, points)| *points));
    let (best, runner_up) = (best.unwrap_or(0), next.unwrap_or(0));
    let says_what_differs = clues.iter().any(|(clue, answer)| answer == Yes && clue != Clue::StoredByApply);
    let is_decided = best > 0 && says_what_differs && (best > runner_up || best > Hints.points());
    // Two values that look unrelated may be an alias and an id, so being the only cause left does not confirm that.
    let may_be_an_alias =
        clues.get(Clue::LooksRewritten) == No && left.first().is_some_and(|(cause, _)| *cause == NotPersisted);
    let stands_alone = best > Supports.points() && next.is_none() && !may_be_an_alias;
    // A rival that a log does not print does all that an outsider does.
    let may_be_a_rival = left.first().is_some_and(|(cause, _)| *cause == ExternalWriter)
        && ruled_out.iter().all(|(cause, _)| *cause != SharedOwnership);
    let is_well_supported = best >= 2 * Supports.points() && runner_up <= Allows.points() && !may_be_an_alias;
    let confidence = match () {
        _ if !is_decided => Confidence::Possible,
        _ if best - runner_up > Proves.points() / 2 => Confidence::Confirmed,
        _ if (stands_alone || is_well_supported) && !may_be_a_rival => Confidence::Confirmed,
        _ if best - runner_up > Hints.points() && best >= Supports.points() => Confidence::Likely,
        _ => Confidence::Possible,
    };
    let mut causes = left.into_iter().map(|(cause, _)| cause);
    let cause = if is_decided { causes.next().unwrap_or(Unknown) } else { Unknown };
    Weighed { cause, confidence, others: causes.filter(|_| confidence != Confidence::Confirmed).collect(), ruled_out }
}

#[cfg(test)]
mod tests {
    use Clue::*;
    use Confidence::*;

    use super::*;

    fn clues(yes: &[Clue], no: &[Clue]) -> Clues {
        let mut clues = Clues::default();
        yes.iter().for_each(|clue| clues.set(*clue, Yes));
        no.iter().for_each(|clue| clues.set(*clue, No));
        clues
    }

    #[test]
    fn each_row_decides_a_case() {
        let cases: &[(&[Clue], &[Clue], Cause, Confidence)] = &[
            (&[StoredByApply, DoesNotStay], &[MeansTheSame], NotPersisted, Confirmed),
            (&[StoredByApply, DoesNotStay], &[LooksRewritten], NotPersisted, Likely),
            (&[StoredByApply, DoesNotStay, LooksRewritten], &[], Normalization, Likely),
            (&[StoredByApply, DoesNotStay, ApplyFails], &[MeansTheSame], NotPersisted, Possible),
            (&[OverwrittenInState, MeansTheSame], &[], AlternatingInput, Confirmed),
            (&[DoesNotStay], &[], NotPersisted, Possible),
            (&[DoesNotStay, KeptBefore], &[], ExternalWriter, Likely),
            (&[DoesNotStay, KeptBefore, KeptBetween], &[RivalInView], ExternalWriter, Confirmed),
            (&[DoesNotStay, KeptBefore, KeptBetween], &[], ExternalWriter, Likely),
            (&[StoredByApply, DoesNotStay, MayBeOverwritten], &[MeansTheSame], NotPersisted, Likely),
            (&[DoesNotStay, LiveValueMoves], &[], ExternalWriter, Likely),
            (&[MeansTheSame, KeptBefore], &[], Normalization, Confirmed),
            (&[IsAnotherAttribute], &[], Normalization, Confirmed),
            (&[LandsElsewhere], &[], Normalization, Likely),
            (&[ReadsBackMasked], &[], NotPersisted, Confirmed),
            (&[ReadsBackEmpty], &[], NotPersisted, Likely),
            (&[NoValueDiffers], &[], NotPersisted, Likely),
            (&[DoesNotStay, IsAnotherTime, SuitsPeople], &[], NotPersisted, Possible),
            (&[DoesNotStay, DesiredIsNew, IsLocal], &[], ImpureValue, Likely),
            (&[OnlyComputedChanges], &[], ProviderBug, Likely),
            (&[DoesNotStay, Vanishes], &[], ExternalWriter, Possible),
            (&[DoesNotStay, Vanishes, KeyHasCapitals], &[], Unknown, Possible),
            (&[DoesNotStay, SuitsPeople], &[], ExternalWriter, Possible),
            (&[NamedLikeASecret], &[], NotPersisted, Possible),
            (&[DoesNotStay, KeyHasAnOwner], &[], ExternalWriter, Likely),
            (&[DoesNotStay, HasUsualRival], &[], ExternalWriter, Possible),
            (&[DoesNotStay, SeemsOverwritten], &[], AlternatingInput, Likely),
            (&[DoesNotStay, Vanishes, PlanIsMissing], &[], ExternalWriter, Possible),
            (&[DoesNotStay, BesideAKnownWriter], &[], ExternalWriter, Possible),
            (&[DoesNotStay, Documented(ProviderBug)], &[], ProviderBug, Likely),
            (&[DoesNotStay, WriteIsLogged], &[], ExternalWriter, Confirmed),
            (&[DoesNotStay, SuitsPeople], &[WriteIsLogged], NotPersisted, Possible),
            (&[], &[], Unknown, Possible),
        ];
        for (yes, no, cause, confidence) in cases {
            let weighed = weigh(&clues(yes, no));
            assert_eq!((weighed.cause, weighed.confidence), (*cause, *confidence), "{yes:?}, not {no:?}");
        }
    }

    #[test]
    fn only_what_was_seen_rules_a_cause_out() {
        for (clue, cause) in [
            (RivalInView, SharedOwnership),
            (OverwrittenInState, AlternatingInput),
            (DesiredIsNew, ImpureValue),
            (MeansTheSame, Normalization),
        ] {
            assert_eq!(weigh(&clues(&[DoesNotStay], &[clue])).ruled_out, [(cause, clue)]);
            assert!(row(clue, Answer::NotSeen).is_empty());
        }
        assert!(weigh(&clues(&[DoesNotStay, SuitsPeople, NamedLikeASecret, KeyHasCapitals], &[])).ruled_out.is_empty());
    }
}
