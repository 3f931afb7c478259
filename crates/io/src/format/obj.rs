//! Wavefront OBJ: vertices and polygons, as the file numbers them. Materials and groups are ignored.

use std::sync::atomic::{AtomicBool, Ordering};

use mvskit_geometry::memory::zeroed_vec;
use mvskit_geometry::{Rgb, Surface};

use super::Attributes;
use super::surface::source::Source;
use super::surface::text::{self, Block, Words, leading_digits, quoted};
use super::surface::vertices::{PositionsMut, Storage, VerticesMut, channel, take_front};
use super::surface::{fan, join};
use crate::Result;

/// Statements that add no surface. Any other may be a damaged `v`, whose loss would shift every later index.
const IGNORED: &str = "vt vn vp vc vw g o s mg l p usemtl mtllib usemap maplib lod bevel c_interp d_interp \
                       shadow_obj trace_obj ctech stech cstype deg bmat step curv curv2 parm end";

pub(super) fn read(source: &Source, attributes: Attributes) -> Result<Surface> {
    let kind = |line: &[u8]| match Words::new(line).word() {
        Ok(b"v") => Some(0),
        Ok(b"vn") => Some(1),
        _ => None,
    };
    let (blocks, [vertex_count, normal_count]) = text::index(source, source.start, 1, kind)?;
    let all = attributes == Attributes::All;
    let mut cloud = Storage { double: true, normals: false, colors: all }.allocate(source, vertex_count)?;
    let mut normals = (all && normal_count == vertex_count).then(|| zeroed_vec(normal_count));
    let mut triangles = vec![Vec::new(); blocks.len()];
    let file = File { vertex_count, lacks_color: false.into(), normals_by_corner: false.into() };

    let (mut vertices, mut unread_normals) = (VerticesMut::new(&mut cloud), normals.as_deref_mut());
    let jobs = blocks.iter().zip(&mut triangles).map(|(block, triangles)| {
        let [own_vertices, own_normals] = &block.items;
        let mut run = vertices.take(own_vertices.len());
        run.normals = unread_normals.as_mut().map(|normals| take_front(normals, own_normals.len()));
        (block.bytes.clone(), (block, run, triangles))
    });
    source.for_each(jobs.collect(), |bytes, (block, run, triangles)| {
        Parser::new(&file, block, run, triangles)
            .parse(bytes, block.first_line)
            .map_err(|(line, cause)| source.damaged_line(line, &cause))
    })?;

    if vertex_count == 0 {
        return Err(source.damaged("it has no `v` lines"));
    }
    // Nothing else tells an OBJ file that was cut short from a whole one.
    if !matches!(source.read_up_to(source.len - 1, 1)?[..], [b'\n' | b'\r']) {
        let path = source.path.display();
        source.progress.warn(&format!("{path} ends without a line break: check that it is not truncated"));
    }
    cloud.normals = normals.filter(|_| !file.normals_by_corner.into_inner());
    cloud.colors = cloud.colors.filter(|_| !file.lacks_color.into_inner());
    Ok(Surface { vertices: cloud, triangles: join(triangles) })
}

/// What all blocks share.
struct File {
    vertex_count: usize,
    lacks_color: AtomicBool,
    /// Some corner takes another normal than its vertex's own, so normals do not belong to vertices.
    normals_by_corner: AtomicBool,
}

/// Parses one block.
struct Parser<'a> {
    file: &'a File,
    vertices_before: usize,
    points: &'a mut [[f64; 3]],
    colors: Option<&'a mut [Rgb]>,
    normals: Option<&'a mut [[f32; 3]]>,
    points_read: usize,
    normals_read: usize,
    corners: Vec<u32>,
    triangles: &'a mut Vec<[u32; 3]>,
}

impl<'a> Parser<'a> {
    fn new(file: &'a File, block: &Block<2>, run: VerticesMut<'a>, triangles: &'a mut Vec<[u32; 3]>) -> Self {
        let VerticesMut { positions: PositionsMut::F64(points), normals, colors } = run else {
            unreachable!("text is read in double precision")
        };
        let vertices_before = block.items[0].start;
        let corners = Vec::new();
        Self { file, vertices_before, points, colors, normals, points_read: 0, normals_read: 0, corners, triangles }
    }

    /// An error is a line's number and a clause about it.
    fn parse(mut self, bytes: &[u8], first_line: u64) -> Result<(), (u64, String)> {
        let mut lines = (first_line..).zip(text::lines(bytes));
        let mut joined = Vec::new();
        while let Some((number, line)) = lines.next() {
            let mut words = Words::new(line);
            let keyword = match words.word() {
                Err(_) | Ok([b'#', ..]) => continue,
                Ok(keyword) => keyword,
            };
            // Names and comments may end in a backslash too, as Windows paths do, so only numbers are continued.
            if is_continued(line) && matches!(keyword, b"v" | b"vn" | b"vt" | b"f" | b"l" | b"p") {
                joined.clear();
                let mut part = words.rest();
                while is_continued(part) {
                    joined.extend_from_slice(&part[..part.trim_ascii_end().len() - 1]);
                    joined.push(b' ');
                    part = lines.next().map_or(&[][..], |(_, line)| line);
                }
                joined.extend_from_slice(part);
                words = Words::new(&joined);
            }
            self.statement(keyword, words).map_err(|cause| (number, cause))?;
        }
        Ok(())
    }

    #[inline]
    fn statement(&mut self, keyword: &[u8], mut words: Words) -> Result<(), String> {
        match keyword {
            b"v" => self.vertex(words),
            b"f" => self.face(words),
            b"vn" => {
                if let Some(normals) = &mut self.normals {
                    *normals.get_mut(self.normals_read).ok_or(CHANGED)? = vector(&mut words)?.map(|value| value as f32);
                    self.normals_read += 1;
                }
                Ok(())
            }
            b"vt" => Ok(()),
            b"surf" => Err("free-form surfaces are not read, only polygons".into()),
            _ if IGNORED.split(' ').any(|ignored| ignored.as_bytes() == keyword) => Ok(()),
            _ => Err(format!("{} is not an OBJ statement", quoted(keyword))),
        }
    }

    /// `x y z`, then nothing, a weight, or a colour with or without alpha.
    #[inline]
    fn vertex(&mut self, mut words: Words) -> Result<(), String> {
        *self.points.get_mut(self.points_read).ok_or(CHANGED)? = vector(&mut words)?;
        let (mut extra, mut count) = ([0.0; 3], 0);
        while !is_finished(&words) {
            let value = words.number()?;
            if let Some(slot) = extra.get_mut(count) {
                *slot = value;
            }
            count += 1;
        }
        match (&mut self.colors, count) {
            (_, 2 | 5..) => return Err(format!("a vertex has 3, 4, 6 or 7 values, not {}", 3 + count)),
            (Some(colors), 3 | 4) => colors[self.points_read] = extra.map(|value| channel(value, 1.0)),
            (Some(_), _) => {
                self.file.lacks_color.store(true, Ordering::Relaxed);
                self.colors = None;
            }
            (None, _) => {}
        }
        self.points_read += 1;
        Ok(())
    }

    #[inline]
    fn face(&mut self, mut words: Words) -> Result<(), String> {
        self.corners.clear();
        while !is_finished(&words) {
            let corner = words.word()?;
            let index = self.corner(corner)?;
            self.corners.push(index);
        }
        if self.corners.len() < 3 {
            return Err("a face has fewer than three corners".into());
        }
        self.triangles.extend(fan(&self.corners));
        Ok(())
    }

    /// The vertex of `v`, `v/vt`, `v//vn` or `v/vt/vn`. Negative numbers count back from the latest vertex.
    #[inline]
    fn corner(&self, corner: &[u8]) -> Result<u32, String> {
        let (backwards, digits) = corner.strip_prefix(b"-").map_or((false, corner), |digits| (true, digits));
        let Some((number, len)) =
            leading_digits(digits).filter(|&(_, len)| matches!(digits.get(len), None | Some(b'/')))
        else {
            return Err(format!("{} is not a corner of a face", quoted(corner)));
        };
        let count = if backwards { self.vertices_before + self.points_read } else { self.file.vertex_count } as i64;
        if !(1..=count).contains(&number) {
            let (sign, place) = if backwards { ("-", " before it") } else { ("", ", counted from 1") };
            return Err(format!("vertex index {sign}{number} is out of range: there are {count} vertices{place}"));
        }
        if self.normals.is_some() {
            let normal = corner.split(|&byte| byte == b'/').nth(2);
            if normal.is_some_and(|normal| normal != &corner[..len + usize::from(backwards)]) {
                self.file.normals_by_corner.store(true, Ordering::Relaxed);
            }
        }
        Ok(if backwards { count - number } else { number - 1 } as u32)
    }
}

/// Vertices are counted in one pass and read in another.
const CHANGED: &str = "the file changed while it was being read";

#[inline]
fn vector(words: &mut Words) -> Result<[f64; 3], String> {
    Ok([words.number()?, words.number()?, words.number()?])
}

#[inline]
fn is_finished(words: &Words) -> bool {
    matches!(words.rest(), [] | [b'#', ..])
}

#[inline]
fn is_continued(line: &[u8]) -> bool {
    line.trim_ascii_end().ends_with(b"\\") && !line.contains(&b'#')
}
