//! Which scans exist, what was published with them, and the lists that papers use.

use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Scans of one object, turned by quarters, as the ReadMe of DTU's SampleSet lists them.
pub const ROTATION_GROUPS: [RangeInclusive<u32>; 8] =
    [55..=58, 65..=68, 69..=73, 106..=109, 110..=113, 114..=117, 118..=121, 122..=125];

/// The input views of pixelNeRF and RegNeRF, from 0: an experiment takes the first 1, 3, 6 or 9.
pub const SPARSE_INPUT_VIEWS: [u32; 9] = [25, 22, 28, 40, 44, 48, 0, 8, 13];

/// The views, from 0, that neither pixelNeRF nor RegNeRF scores.
pub const SPARSE_EXCLUDED_VIEWS: [u32; 15] = [3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 36, 37, 38, 39];

/// The 124 published scans, in order.
pub fn scans() -> impl Iterator<Item = u32> {
    (1..=77).chain(82..=128)
}

/// Whether DTU has a scan of this number.
pub fn is_scan(number: u32) -> bool {
    scans().any(|scan| scan == number)
}

/// Whether the scan has a ground plane, as only the 80 of the official evaluation do.
pub fn has_plane(scan: u32) -> bool {
    Split::Official.contains(scan)
}

/// The other scans that show this scan's object, turned.
pub fn rotated_copies(scan: u32) -> impl Iterator<Item = u32> {
    ROTATION_GROUPS.into_iter().filter(move |group| group.contains(&scan)).flatten().filter(move |&other| other != scan)
}

/// The views, from 0, that pixelNeRF scores when given the first `inputs` of [`SPARSE_INPUT_VIEWS`].
pub fn pixelnerf_test_views(inputs: usize) -> Vec<u32> {
    let is_input = |view| SPARSE_INPUT_VIEWS.iter().take(inputs).any(|&input| input == view);
    (0..49).filter(|&view| !is_input(view) && !SPARSE_EXCLUDED_VIEWS.contains(&view)).collect()
}

/// The 25 views, from 0, that RegNeRF scores whatever the number of inputs.
pub fn regnerf_test_views() -> Vec<u32> {
    pixelnerf_test_views(SPARSE_INPUT_VIEWS.len())
}

/// A published list of scans.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Split {
    /// The 80 scans of the DTU papers.
    Official,
    /// The 10 of their lighting experiment.
    Lighting,
    /// The 79 training scans of SurfaceNet and MVSNet.
    MvsnetTrain,
    /// Their 18 validation scans.
    MvsnetVal,
    /// Their 22 evaluation scans.
    MvsnetTest,
    /// The 15 of IDR and of later neural surfaces.
    Idr,
    /// The 88 training scans of pixelNeRF.
    PixelnerfTrain,
    /// Its 15 test scans.
    PixelnerfTest,
}

impl Split {
    /// Every split.
    pub const ALL: [Self; 8] = [
        Self::Official,
        Self::Lighting,
        Self::MvsnetTrain,
        Self::MvsnetVal,
        Self::MvsnetTest,
        Self::Idr,
        Self::PixelnerfTrain,
        Self::PixelnerfTest,
    ];

    /// The name that commands take, such as `mvsnet-test`.
    pub fn name(self) -> &'static str {
        self.words().0
    }

    /// What the split is for, in a few words.
    pub fn purpose(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Official => ("official", "evaluation in the DTU papers"),
            Self::Lighting => ("lighting", "their lighting experiment"),
            Self::MvsnetTrain => ("mvsnet-train", "training, from SurfaceNet and MVSNet"),
            Self::MvsnetVal => ("mvsnet-val", "validation, from SurfaceNet and MVSNet"),
            Self::MvsnetTest => ("mvsnet-test", "evaluation of multi-view stereo"),
            Self::Idr => ("idr", "evaluation of neural surfaces"),
            Self::PixelnerfTrain => ("pixelnerf-train", "training of sparse-view synthesis"),
            Self::PixelnerfTest => ("pixelnerf-test", "evaluation of sparse-view synthesis"),
        }
    }

    /// The scans, in order.
    pub fn scans(self) -> Vec<u32> {
        scans().filter(|&scan| self.contains(scan)).collect()
    }

    /// Whether the scan is listed.
    #[rustfmt::skip]
    pub fn contains(self, scan: u32) -> bool {
        match self {
            Self::Official => matches!(scan,
                1..=6 | 9..=19 | 21..=25 | 28..=51 | 55 | 59..=65 | 69 | 74..=77 | 83 | 84 | 93..=100 | 102 | 103
                | 105 | 106 | 110 | 114 | 118 | 122 | 126..=128),
            Self::Lighting => matches!(scan, 10 | 25 | 28 | 30 | 39 | 75 | 94 | 99 | 103 | 106),
            Self::MvsnetTrain => matches!(scan,
                2 | 6..=8 | 14 | 16 | 18..=20 | 22 | 30 | 31 | 36 | 39 | 41 | 42 | 44..=47 | 50..=53 | 55 | 57 | 58
                | 60 | 61 | 63..=65 | 68..=72 | 74 | 76 | 83..=85 | 87..=105 | 107..=109 | 111..=113 | 115 | 116
                | 119..=128),
            Self::MvsnetVal => matches!(scan,
                3 | 5 | 17 | 21 | 28 | 35 | 37 | 38 | 40 | 43 | 56 | 59 | 66 | 67 | 82 | 86 | 106 | 117),
            Self::MvsnetTest => matches!(scan,
                1 | 4 | 9..=13 | 15 | 23 | 24 | 29 | 32..=34 | 48 | 49 | 62 | 75 | 77 | 110 | 114 | 118),
            Self::Idr => matches!(scan, 24 | 37 | 40 | 55 | 63 | 65 | 69 | 83 | 97 | 105 | 106 | 110 | 114 | 118 | 122),
            Self::PixelnerfTrain => matches!(scan,
                3..=6 | 9..=20 | 22..=24 | 28 | 32 | 33 | 35..=37 | 42..=44 | 46..=50 | 52 | 53 | 59..=62 | 64..=72
                | 74..=77 | 84..=102 | 104..=109 | 118..=128),
            Self::PixelnerfTest => matches!(scan,
                8 | 21 | 30 | 31 | 34 | 38 | 40 | 41 | 45 | 55 | 63 | 82 | 103 | 110 | 114),
        }
    }

    /// The splits that were published together with this one as parts of one whole, itself included.
    pub fn family(self) -> Vec<Self> {
        match self {
            Self::MvsnetTrain | Self::MvsnetVal | Self::MvsnetTest => {
                vec![Self::MvsnetTrain, Self::MvsnetVal, Self::MvsnetTest]
            }
            Self::PixelnerfTrain | Self::PixelnerfTest => vec![Self::PixelnerfTrain, Self::PixelnerfTest],
            alone => vec![alone],
        }
    }
}

impl FromStr for Split {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim().to_ascii_lowercase().replace('_', "-");
        Self::ALL.into_iter().find(|split| split.name() == name).ok_or_else(|| {
            format!("there is no split {text:?}. The splits are {}", Self::ALL.map(Self::name).join(", "))
        })
    }
}

impl TryFrom<String> for Split {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl From<Split> for String {
    fn from(split: Split) -> Self {
        split.name().into()
    }
}

impl std::fmt::Display for Split {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.pad(self.name())
    }
}

/// Scans as people list them: `24`, `scan24` or `1-6`, parted by commas or white space, with `#` comments.
/// Gives them in order, each once. A range passes over the numbers that DTU skipped.
pub fn parse_scans(text: &str) -> Result<Vec<u32>, String> {
    let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']).filter_map(|line| line.split('#').next());
    let words = lines.flat_map(|line| line.split(|letter: char| letter == ',' || letter.is_whitespace()));
    let mut listed = std::collections::BTreeSet::new();
    for word in words.filter(|word| !word.is_empty()) {
        let scan =
            |name: &str| name.to_ascii_lowercase().trim_start_matches("scan").parse().ok().filter(|&n| is_scan(n));
        let (first, last) = word.split_once('-').unwrap_or((word, word));
        let Some((first, last)) = scan(first).zip(scan(last)).filter(|(first, last)| first <= last) else {
            let word: String = word.chars().take(40).collect();
            return Err(format!("{word:?} is not a DTU scan (1 to 77, 82 to 128) or a range of them such as 1-6"));
        };
        listed.extend((first..=last).filter(|&scan| is_scan(scan)));
    }
    if listed.is_empty() { Err("no scan is listed".into()) } else { Ok(listed.into_iter().collect()) }
}
