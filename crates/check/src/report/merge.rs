//! Joins the reports of many processes.

use std::collections::HashMap;

use super::Report;

/// Equal findings become one, with the sum of their counts and all their ranks.
impl FromIterator<Report> for Report {
    fn from_iter<I: IntoIterator<Item = Report>>(reports: I) -> Self {
        let (mut all, mut indices) = (Self::default(), HashMap::new());
        for report in reports {
            all.ranks.extend(report.ranks);
            all.dispatches = all.dispatches.saturating_add(report.dispatches);
            all.suppressed = all.suppressed.saturating_add(report.suppressed);
            for finding in report.findings {
                let index = *indices.entry(finding.identity()).or_insert(all.findings.len());
                if let Some(known) = all.findings.get_mut(index) {
                    known.count = known.count.saturating_add(finding.count);
                    known.ranks.extend(finding.ranks);
                } else {
                    all.findings.push(finding);
                }
            }
        }
        for ranks in all.findings.iter_mut().map(|it| &mut it.ranks).chain([&mut all.ranks]) {
            ranks.sort_unstable();
            ranks.dedup();
        }
        all
    }
}
