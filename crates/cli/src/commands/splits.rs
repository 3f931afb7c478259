//! `mvskit splits`

use mvskit::io::dtu::Split;
use mvskit::splits::{Catalogue, Leakage, leakage, split, splits};

use crate::terminal::{Terminal, table};

#[derive(clap::Args)]
pub struct Arguments {
    /// Print this split's scans on one line [default: describe all splits]
    name: Option<Split>,
    /// Find test objects that training has seen. Each is a split, numbers such as 1-6,9, or a file of scans
    #[arg(long, num_args = 2, value_names = ["TRAIN", "TEST"], conflicts_with = "name", action = clap::ArgAction::Set)]
    leakage: Vec<String>,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        match (self.name, &self.leakage[..]) {
            (Some(name), _) => terminal.report(&split(name), |split| spaced(&split.scans)),
            (None, [train, test]) => terminal.report(&leakage(train, test)?, leakage_text),
            (None, _) => terminal.report(&splits(), catalogue_text),
        }
    }
}

fn catalogue_text(catalogue: &Catalogue) -> String {
    let Catalogue { scans, with_plane, rotation_groups, splits, sparse_views } = catalogue;
    let rows = splits.iter().map(|split| {
        let name = format!("{:17}{}", split.name, split.purpose);
        vec![name, split.scans.len().to_string(), split.without_plane.len().to_string()]
    });
    let groups: Vec<String> = rotation_groups.iter().map(|group| ranges(group)).collect();
    [
        table([format!("{:17}used for", "split"), "scans".into(), "without a plane".into()], rows),
        format!("DTU has {} scans ({}); {} have a ground plane.", scans.len(), ranges(scans), with_plane.len()),
        format!("One object, turned: {}\n", groups.join(", ")),
        "Views of pixelNeRF and RegNeRF, from 0".into(),
        format!("  inputs, in order: {}", spaced(&sparse_views.inputs)),
        format!("  never scored:     {}", ranges(&sparse_views.excluded)),
        format!("  RegNeRF scores:   {}", ranges(&sparse_views.regnerf_test)),
    ]
    .join("\n")
}

fn leakage_text(report: &Leakage) -> String {
    let Leakage { lists, shared, rotated, leaked, unassigned } = report;
    let (train, test) = (&lists[0], &lists[1]);
    let mut lines = vec![
        format!(
            "{} of the {} scans of {} show an object that is in {}: {}",
            leaked.len(),
            test.scans.len(),
            test.name,
            train.name,
            ranges(leaked)
        ),
        format!("  in both lists: {}", ranges(shared)),
    ];
    lines.extend(
        rotated.iter().map(|one| format!("  {} is in {}, turned, as {}", one.scan, one.list, ranges(&one.copies))),
    );
    let rows =
        lists.iter().map(|list| vec![list.name.clone(), list.scans.len().to_string(), list.official.len().to_string()]);
    lines.push(format!("\n{}", table(["list", "scans", "among the official 80"], rows)));
    if let Some(unassigned) = unassigned {
        lines.push(format!("In none of these lists: {}", ranges(unassigned)));
        for split in [Split::Official, Split::Lighting] {
            let listed: Vec<u32> = unassigned.iter().copied().filter(|&scan| split.contains(scan)).collect();
            lines.push(format!("  of those, in {split}: {}", ranges(&listed)));
        }
    }
    lines.join("\n")
}

fn spaced(numbers: &[u32]) -> String {
    numbers.iter().map(u32::to_string).collect::<Vec<_>>().join(" ")
}

/// Ascending numbers as `1-6, 9`.
fn ranges(numbers: &[u32]) -> String {
    let runs = numbers.chunk_by(|previous, next| previous + 1 == *next).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        alone => spaced(alone),
    });
    if numbers.is_empty() { "none".into() } else { runs.collect::<Vec<_>>().join(", ") }
}
