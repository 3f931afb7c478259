//! What photographs' names say: which position each is from, and so which belong together.
//!
//! Numbers come from names, never from the order of files unless that is asked for, so a gap shifts nothing.

use std::collections::BTreeMap;
use std::path::Path;

use mvskit_io::layout::some_of;

use super::ImageFolder;
use super::images::file_name;
use crate::Result;

/// Larger numbers are times or dates.
const MAX_POSITION: u32 = 99_999;
/// DTU's most diffuse lighting, which commands choose by default.
const DEFAULT_LIGHTING: u32 = 3;

/// Both cameras' photographs of one moment have the same key.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    /// The board is at its fixed place.
    Position(u32),
    /// It may be anywhere. The name is without the camera's.
    Loose(String),
}

/// A name as its numbers and the text around them.
struct Name {
    /// In lower case, with `#` for each number.
    form: String,
    numbers: Vec<String>,
}

impl Name {
    fn of(file: &Path) -> Self {
        let stem: Vec<char> = file.file_stem().unwrap_or_default().to_string_lossy().to_lowercase().chars().collect();
        let mut name = Self { form: String::new(), numbers: Vec::new() };
        for run in stem.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
            if run[0].is_ascii_digit() {
                name.form.push('#');
                name.numbers.push(run.iter().skip_while(|&&digit| digit == '0').collect());
            } else {
                name.form.extend(run.iter().map(|&letter| if letter == '#' { '_' } else { letter }));
            }
        }
        name
    }

    fn number(&self, index: usize) -> Option<u32> {
        format!("0{}", self.numbers.get(index)?).parse().ok().filter(|&number| number <= MAX_POSITION)
    }

    fn is_hand_held(&self) -> bool {
        self.form.starts_with("hand") || self.numbers.is_empty()
    }

    fn loose(&self) -> Key {
        Key::Loose(format!("{} {}", self.form.replace("left", "").replace("right", ""), self.numbers.join(" ")))
    }

    /// Of `001_3`, `pos7-light3` or `clean_001_3_r5000`.
    fn position_and_lighting(&self) -> Option<(u32, u32)> {
        let words: Vec<&str> = self.form.split('#').map(|word| word.trim_matches(['_', '-', ' '])).collect();
        let ([first, second, ""] | [first, second, "r", ""]) = words[..] else { return None };
        let is_known = ["", "p", "pos", "position", "view", "clean", "rect"].contains(&first)
            && ["", "l", "light", "lighting"].contains(&second);
        self.number(0).zip(self.number(1)).filter(|&(_, lighting)| is_known && lighting < 100)
    }
}

/// The one number that differs among names of one form.
fn counters(names: &[&Name]) -> Option<Vec<u32>> {
    let first = names.first().filter(|first| names.iter().all(|name| name.form == first.form))?;
    let varies = |&index: &usize| names.iter().any(|name| name.numbers[index] != first.numbers[index]);
    let index = match (0..first.numbers.len()).filter(varies).collect::<Vec<_>>()[..] {
        [] => first.numbers.len().checked_sub(1)?,
        [index] => index,
        _ => return None,
    };
    names.iter().map(|name| name.number(index)).collect()
}

/// The key of each photograph of the board.
pub fn board_keys(folder: &ImageFolder, in_order: bool) -> Result<Vec<Key>> {
    let names: Vec<Name> = folder.files.iter().map(|file| Name::of(file)).collect();
    // Beside plain numbers, every other name is of a further photograph.
    let has_plain = names.iter().any(|name| name.form == "#");
    let is_fixed = |name: &Name| match in_order {
        true => !name.form.starts_with("hand"),
        false => !name.is_hand_held() && (name.form == "#" || !has_plain),
    };
    let fixed: Vec<&Name> = names.iter().filter(|name| is_fixed(name)).collect();
    if let Some(other) = fixed.iter().find(|name| !in_order && name.form != fixed[0].form) {
        let cause =
            format!("it has two series of names, {} and {}, which may be two cameras'", fixed[0].form, other.form);
        let fix = "Give each camera's as a pattern in quotes, such as \"DIR/left*\". If they are one camera's, begin the \
                   names of hand-held boards with `hand`, or add --in-order";
        return Err(mvskit_io::Error::invalid(&folder.path, cause, fix).into());
    }
    let numbers = if in_order { Some((1..).take(fixed.len()).collect()) } else { counters(&fixed) };
    let mut numbers = numbers.into_iter().flatten();
    let key =
        |name: &Name| is_fixed(name).then(|| numbers.next()).flatten().map_or_else(|| name.loose(), Key::Position);
    distinct(folder, names.iter().map(key).collect())
}

/// The position and the lighting of each photograph of a scene.
pub fn positions_and_lightings(folder: &ImageFolder, in_order: bool) -> Result<Vec<(u32, u32)>> {
    let names: Vec<Name> = folder.files.iter().map(|file| Name::of(file)).collect();
    let lit = |positions: Vec<u32>| positions.into_iter().map(|position| (position, DEFAULT_LIGHTING)).collect();
    let found = match names.iter().map(Name::position_and_lighting).collect::<Option<Vec<_>>>() {
        Some(both) if in_order => {
            let positions = both.chunk_by(|a, b| a.0 == b.0).zip(1..);
            Some(
                positions
                    .flat_map(|(same, position)| same.iter().map(move |&(_, lighting)| (position, lighting)))
                    .collect(),
            )
        }
        None if in_order => Some(lit((1..).take(names.len()).collect())),
        None => counters(&names.iter().collect::<Vec<_>>()).map(lit),
        both => both,
    };
    let Some(found) = found.filter(|found| found.iter().all(|&(position, _)| position > 0)) else {
        let cause = format!(
            "names such as {} give no position from 1 up",
            some_of(folder.files.iter().map(|file| file_name(file)))
        );
        let fix = "Name them as 001_3.png for position 1 and lighting 3, or add --in-order to count them from 1";
        return Err(mvskit_io::Error::invalid(&folder.path, cause, fix).into());
    };
    distinct(folder, found)
}

fn distinct<K: Ord>(folder: &ImageFolder, keys: Vec<K>) -> Result<Vec<K>> {
    let mut files = BTreeMap::new();
    for (key, file) in keys.iter().zip(&folder.files) {
        if let Some(other) = files.insert(key, file) {
            let cause = format!("{} and {} have the same number", file_name(other), file_name(file));
            return Err(mvskit_io::Error::invalid(&folder.path, cause, "Move one of them away").into());
        }
    }
    Ok(keys)
}

#[cfg(test)]
mod tests {
    use mvskit_geometry::Size;

    use super::*;

    fn folder(names: &str) -> ImageFolder {
        ImageFolder { path: "folder".into(), files: names.split(' ').map(Into::into).collect(), size: Size::new(1, 1) }
    }

    fn positions(names: &str, in_order: bool) -> Vec<Option<u32>> {
        let keys = board_keys(&folder(names), in_order).unwrap();
        keys.into_iter().map(|key| if let Key::Position(number) = key { Some(number) } else { None }).collect()
    }

    #[test]
    fn the_number_that_varies_is_the_position() {
        for names in
            ["left07.jpg left09.jpg", "IMG_0007.JPG img_0009.jpg", "cam2_7.png cam2_9.png", "7_cam2.png 9_cam2.png"]
        {
            assert_eq!(positions(names, false), [Some(7), Some(9)]);
            assert_eq!(positions(names, true), [Some(1), Some(2)]);
        }
        assert_eq!(positions("002.png extra1.png hand1.png test.png", false), [Some(2), None, None, None]);
        assert_eq!(positions("hand1.png pos0.png pos3.png", false), [None, Some(0), Some(3)]);
        assert_eq!(positions("12-00-59.png 12-01-04.png", false), [None, None]);
    }

    #[test]
    fn ambiguous_names_are_refused() {
        let error = |names| board_keys(&folder(names), false).unwrap_err().to_string();
        assert!(error("left1.jpg right1.jpg").contains("left# and right#"));
        assert!(error("01.jpg 1.png").contains("01.jpg and 1.png"));
        assert!(positions_and_lightings(&folder("0.png 1.png"), false).is_err());
        assert!(positions_and_lightings(&folder("front.png back.png"), false).is_err());
    }

    #[test]
    fn a_second_number_is_the_lighting_only_after_a_position() {
        let found = |names, in_order| positions_and_lightings(&folder(names), in_order).unwrap();
        assert_eq!(found("004_0.png 004_6.png pos9-light2.png", false), [(4, 0), (4, 6), (9, 2)]);
        assert_eq!(found("000_0.png 000_6.png 001_2.png", true), [(1, 0), (1, 6), (2, 2)]);
        assert_eq!(found("clean_050_1_r7000.png", false), [(50, 1)]);
        assert_eq!(found("cam1_4.png cam1_5.png", false), [(4, 3), (5, 3)]);
    }
}
