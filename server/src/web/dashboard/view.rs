//! What a reader has asked to see: a period, a kind of work and a kind of reference.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use transcript::score::{Count, Sums};

use super::format::{counted, listed};
use super::link::Link;
use crate::App;
use crate::error::{Error, Result};
use crate::store::analysis::search::Search;
use crate::store::analysis::totals::{self, Cut, Subject, Total, Wanted};
use crate::store::analysis::{Basis, Kind, Period};
use crate::web::access::Member;

/// The parameters that go along from page to page.
pub const FILTERS: &[&str] = &["mode", "reference", "from", "to"];
/// As a mode or a reference: no filter. Only lists take it, since modes are never pooled.
pub const ANY: &str = "any";

pub struct View {
    pub app: App,
    pub member: Member,
    pub link: Link,
    pub period: Period,
    pub kind: Kind,
    pub bases: Vec<Basis>,
    subject: Subject,
    /// The subject's totals, for each kind and basis.
    pub slices: Vec<Total>,
    /// The page is an annotator's own, and leads nowhere that shows a reference.
    pub is_own: bool,
}

/// Time and help count for all submissions, and errors for those with the chosen reference.
#[derive(Default)]
pub struct Pooled {
    pub all: Sums,
    pub scored: Sums,
}

pub fn period(link: &Link) -> Result<Period> {
    let day = |text: &str| {
        let day = NaiveDate::parse_from_str(text, "%Y-%m-%d").ok()?;
        Period::ALWAYS.contains(day).then_some(day)
    };
    let period = Period {
        first: link.read("from", day)?.unwrap_or(Period::ALWAYS.first),
        last: link.read("to", day)?.unwrap_or(Period::ALWAYS.last),
    };
    if period.days() > 0 {
        Ok(period)
    } else {
        Err(Error::invalid("The period ends before it starts."))
    }
}

impl View {
    pub async fn open(app: App, member: Member, link: Link, subject: Subject) -> Result<Self> {
        Self::new(app, member, link, subject, false).await
    }

    pub async fn own(app: App, member: Member, link: Link) -> Result<Self> {
        let subject = (Cut::Person, member.user.id);
        Self::new(app, member, link, subject, true).await
    }

    async fn new(
        app: App,
        member: Member,
        link: Link,
        subject: Subject,
        is_own: bool,
    ) -> Result<Self> {
        let role = member.project.role;
        if !(is_own || role.analyzes() || role.reviews()) {
            return Err(Error::Forbidden);
        }
        let bases = |key: &str| match Basis::ALL.iter().find(|basis| basis.key() == key) {
            Some(&basis) => Some(vec![basis]),
            None => (key == ANY).then(|| Basis::ALL.to_vec()),
        };
        let mut bases = link.read("reference", bases)?.unwrap_or(Basis::INDEPENDENT.to_vec());
        let (period, kind) = (period(&link)?, Kind::Live);
        let mut view = Self {
            app,
            member,
            link,
            period,
            kind,
            bases: Vec::new(),
            subject,
            slices: Vec::new(),
            is_own,
        };
        bases.retain(|&basis| view.may_see(basis));
        view.bases = bases;
        view.slices = view.totals(view.of_subject()).await?;
        // The score of each new try at one clip would give its reference away.
        view.slices.retain(|slice| !(is_own && slice.kind == Kind::Rework));

        let named = |key: &str| match Kind::ALL.iter().find(|kind| kind.key() == key) {
            Some(Kind::Rework) if is_own => None,
            Some(&kind) => Some(Some(kind)),
            None => (key == ANY).then_some(None),
        };
        let fullest = (view.slices.iter())
            .min_by_key(|slice| (!view.bases.contains(&slice.basis), slice.kind as usize));
        let fullest = fullest.map_or(Kind::Live, |slice| slice.kind);
        view.kind = view.link.read("mode", named)?.flatten().unwrap_or(fullest);
        Ok(view)
    }

    /// Reviewers take tests like anyone else, so they see neither gold nor clips still to be judged.
    pub fn may_see(&self, basis: Basis) -> bool {
        self.is_own
            || self.member.project.role.analyzes()
            || !matches!(basis, Basis::Gold | Basis::Unscored)
    }

    pub fn project(&self) -> i64 {
        self.member.project.id
    }

    /// Every key of a cut, in the chosen kind of work.
    pub fn of_cut(&self, cut: Cut) -> Wanted<'_> {
        Wanted { cut, keys: None, kinds: std::slice::from_ref(&self.kind), ..self.of_subject() }
    }

    /// The subject, in every kind of work.
    pub fn of_subject(&self) -> Wanted<'_> {
        Wanted {
            project: self.project(),
            period: self.period,
            cut: self.subject.0,
            keys: Some(std::slice::from_ref(&self.subject.1)),
            kinds: Kind::ALL,
            bases: Basis::ALL,
            step: None,
        }
    }

    pub async fn totals(&self, wanted: Wanted<'_>) -> Result<Vec<Total>> {
        totals::get(&self.app.db, wanted).await
    }

    pub async fn span(&self) -> Result<Option<Period>> {
        totals::span(&self.app.db, self.project(), self.subject, self.period).await
    }

    pub fn pool<'a>(&self, totals: impl IntoIterator<Item = &'a Total>) -> Pooled {
        let mut pooled = Pooled::default();
        for total in totals {
            pooled.all.add(&total.sums, 1.0);
            if self.bases.contains(&total.basis) {
                pooled.scored.add(&total.sums, 1.0);
            }
        }
        pooled
    }

    pub fn pool_by<K: Ord>(
        &self,
        totals: &[Total],
        key: impl Fn(&Total) -> K,
    ) -> BTreeMap<K, Pooled> {
        let mut groups: BTreeMap<K, Vec<&Total>> = BTreeMap::new();
        totals.iter().for_each(|total| groups.entry(key(total)).or_default().push(total));
        groups.into_iter().map(|(key, totals)| (key, self.pool(totals))).collect()
    }

    /// The subject, in the chosen kind of work.
    pub fn whole(&self) -> Pooled {
        self.pool(self.slices.iter().filter(|slice| slice.kind == self.kind))
    }

    /// The references of these totals, each with its words.
    pub fn references<'a>(&self, totals: impl IntoIterator<Item = &'a Total> + Clone) -> String {
        let named = |basis: &Basis| {
            let own = totals.clone().into_iter().filter(|total| total.basis == *basis);
            let words: f64 = own.map(|total| total.sums[Count::WORDS]).sum();
            (words > 0.0).then(|| format!("{} ({})", basis.label(), counted(words, "word")))
        };
        match &self.bases.iter().filter_map(named).collect::<Vec<_>>()[..] {
            [] => "no reference yet".into(),
            named => format!("against {}", listed(named)),
        }
    }

    /// What [`Self::whole`] is scored against, and in which mode.
    pub fn against(&self) -> String {
        let slices = self.slices.iter().filter(|slice| slice.kind == self.kind);
        format!("{}, {}", self.kind.label(), self.references(slices))
    }

    /// Another dashboard page, with the same filters.
    pub fn page(&self, name: &str) -> Link {
        Link::dashboard(self.project(), name).keeping(&self.link, FILTERS)
    }

    /// The list of the submissions behind the subject's figures.
    pub fn clips(&self) -> Option<Link> {
        let list = self.page("submissions").with("mode", self.kind.key());
        (!self.is_own).then(|| match self.subject {
            (Cut::Person, person) => list.with("person", person),
            _ => list,
        })
    }

    pub fn clips_with(&self, name: &str, value: impl ToString) -> Option<Link> {
        self.clips().map(|list| list.with(name, value))
    }

    /// The subject's submissions in the chosen kind of work, with the chosen references.
    pub fn search(&self) -> Search {
        let is_any = self.link.get("mode") == Some(ANY) && !self.is_own;
        let slices = self.slices.iter().filter(|slice| {
            (is_any || slice.kind == self.kind) && self.bases.contains(&slice.basis)
        });
        Search {
            project: self.project(),
            period: self.period,
            slices: slices.map(|slice| (slice.kind, slice.basis)).collect(),
            person: (self.subject.0 == Cut::Person).then_some(self.subject.1),
            cohort: (self.subject.0 == Cut::Cohort).then_some(self.subject.1),
            tags: Vec::new(),
            slip: None,
            before: None,
        }
    }
}
