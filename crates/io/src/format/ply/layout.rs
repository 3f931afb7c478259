//! What a header's elements and properties mean, whatever the encoding.

use super::header::{Element, Header};
use crate::format::Attributes;
use crate::format::scalar::Scalar;
use crate::format::surface::fan;
use crate::format::surface::vertices::Storage;

/// The indices of three properties that make one vector.
pub type Triple = [usize; 3];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Vertices,
    /// Property `list` holds the corners of one polygon, or of triangle strips.
    Faces {
        list: usize,
        strips: bool,
    },
    Unused,
}

pub struct Layout {
    /// One for each element.
    pub roles: Vec<Role>,
    pub vertex_count: usize,
    pub storage: Storage,
    pub position: Triple,
    pub normal: Option<Triple>,
    pub color: Option<Triple>,
    /// The stored value of a colour channel at full brightness.
    pub white: f64,
}

impl Layout {
    pub fn new(header: &Header, attributes: Attributes) -> Result<Self, String> {
        let roles = header.elements.iter().map(role).collect::<Result<Vec<_>, _>>()?;
        let mut named_vertex = header.elements.iter().filter(|element| element.name == "vertex");
        let vertex = match (named_vertex.next(), named_vertex.next()) {
            (Some(vertex), None) => vertex,
            (None, _) => return Err("its header has no `vertex` element".into()),
            _ => return Err("its header has two `vertex` elements".into()),
        };
        let position = triple(vertex, ["x", "y", "z"])
            .ok_or("its `vertex` element does not have the properties `x`, `y` and `z`, once each")?;
        let optional = |spellings: &[[&str; 3]]| {
            spellings.iter().find_map(|&names| triple(vertex, names)).filter(|_| attributes == Attributes::All)
        };
        let normal = optional(&[["nx", "ny", "nz"], ["normal_x", "normal_y", "normal_z"]]);
        let color =
            optional(&[["red", "green", "blue"], ["diffuse_red", "diffuse_green", "diffuse_blue"], ["r", "g", "b"]]);
        let white = match color.map(|[red, ..]| vertex.properties[red].scalar) {
            Some(Scalar::F32 | Scalar::F64) => 1.0,
            Some(Scalar::U16) => 65535.0,
            _ => 255.0,
        };
        let fits_f32 = |scalar: Scalar| scalar == Scalar::F32 || scalar.size() <= 2;
        let double = !position.iter().all(|&axis| fits_f32(vertex.properties[axis].scalar));
        let storage = Storage { double, normals: normal.is_some(), colors: color.is_some() };
        Ok(Self { roles, vertex_count: vertex.count, storage, position, normal, color, white })
    }

    /// Appends the triangles of one list. `corners` is scratch space; an error is a clause about the record.
    #[inline]
    pub fn triangulate(
        &self,
        list: impl Iterator<Item = Result<f64, String>>,
        strips: bool,
        corners: &mut Vec<u32>,
        triangles: &mut Vec<[u32; 3]>,
    ) -> Result<(), String> {
        corners.clear();
        for value in list {
            let value = value?;
            let index = value as u32;
            if f64::from(index) == value && (index as usize) < self.vertex_count {
                corners.push(index);
            } else if strips && (value == -1.0 || index == u32::MAX) {
                triangles.extend(strip(corners));
                corners.clear();
            } else {
                let count = self.vertex_count;
                return Err(format!(
                    "vertex index {value} is out of range: there are {count} vertices, counted from 0"
                ));
            }
        }
        if strips {
            triangles.extend(strip(corners));
        } else {
            triangles.extend(fan(corners));
        }
        Ok(())
    }
}

/// The length of a list, from the value stored for it.
#[inline]
pub fn list_length(value: f64) -> Result<usize, String> {
    let length = value as u32;
    if f64::from(length) == value { Ok(length as usize) } else { Err(format!("{value} is not the length of a list")) }
}

/// The triangles of a strip, wound alike. Repeated corners only join strips, and make no triangle.
fn strip(corners: &[u32]) -> impl Iterator<Item = [u32; 3]> {
    let triangles = corners.windows(3).enumerate().map(|(place, at)| [at[place % 2], at[1 - place % 2], at[2]]);
    triangles.filter(|[a, b, c]| a != b && b != c && a != c)
}

fn role(element: &Element) -> Result<Role, String> {
    match element.name.as_str() {
        "vertex" => Ok(Role::Vertices),
        name @ ("face" | "tristrips") if element.count > 0 => {
            let list = element.properties.iter().position(|property| {
                property.length.is_some() && matches!(property.name.as_str(), "vertex_indices" | "vertex_index")
            });
            let list = list.ok_or_else(|| format!("its `{name}` element has no list named `vertex_indices`"))?;
            Ok(Role::Faces { list, strips: name == "tristrips" })
        }
        _ => Ok(Role::Unused),
    }
}

fn triple(element: &Element, names: [&str; 3]) -> Option<Triple> {
    let [x, y, z] = names.map(|name| {
        let mut named = element.properties.iter().enumerate().filter(|(_, property)| property.name == name);
        let (index, property) = named.next()?;
        (property.length.is_none() && named.next().is_none()).then_some(index)
    });
    Some([x?, y?, z?])
}
