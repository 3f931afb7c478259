//! The sources' images on the card.
//!
//! Each is uploaded once, and stays while there is room. A view's sources are copied from there into the layers of
//! one texture, which any card can index. An image that is larger than a texture takes several layers, as pages.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};

use bytemuck::{Pod, Zeroable};
use half::f16;
use mvskit_geometry::{Image, Size};

use super::Gpu;
use crate::patchmatch::lock;
use crate::patchmatch::model::{BORDER_PX, MAX_ROOM_PX};
use crate::patchmatch::problem::{Problem, SourceView};
use crate::patchmatch::pyramid::GREY_PARTS;

/// A page of brightness has this much beyond the centres that it serves, which is more than any window reaches.
pub(super) const APRON_PX: usize = MAX_ROOM_PX as usize + BORDER_PX + 4;
/// Textures hold brightness less this, as half floats. Some samplers round a mixture of 8-bit texels to 8 bits,
/// which would drown weak texture; half floats around zero keep at least 16 parts of a level.
pub(super) const GREY_ZERO: f32 = 128.0;

/// Names an image: its view, its size, and for an earlier disparity its stage.
type Key = (usize, Size, Option<usize>);

/// The first lane that wants an image uploads it, and the others wait for that.
struct Resident {
    key: Key,
    bytes: usize,
    buffer: Arc<OnceLock<wgpu::Buffer>>,
}

/// Least recently used first.
#[derive(Default)]
pub(super) struct ResidentImages(Mutex<VecDeque<Resident>>);

impl ResidentImages {
    fn get<T: Pod>(&self, gpu: &Gpu, key: Key, bytes: usize, texels: impl FnOnce() -> Vec<T>) -> wgpu::Buffer {
        let mut held = lock(&self.0);
        let found = held.iter().position(|image| image.key == key).and_then(|at| held.remove(at));
        let image = found.unwrap_or(Resident { key, bytes, buffer: Arc::default() });
        let slot = image.buffer.clone();
        held.push_back(image);
        while held.iter().map(|image| image.bytes).sum::<usize>() > gpu.limits.resident_bytes {
            held.pop_front();
        }
        drop(held);
        let upload = || {
            let buffer = gpu.link.buffer(bytes, wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST);
            gpu.link.queue.write_buffer(&buffer, 0, bytemuck::cast_slice(&texels()));
            buffer
        };
        slot.get_or_init(upload).clone()
    }

    #[cfg(test)]
    pub fn buffers(&self) -> Vec<wgpu::Buffer> {
        lock(&self.0).iter().filter_map(|image| image.buffer.get().cloned()).collect()
    }
}

/// Where an image lies in a texture array, as the shaders read it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Pages {
    last_pixel: [f32; 2],
    step: [f32; 2],
    last_page: [f32; 2],
    first_layer: f32,
    padding: f32,
}

/// A rectangle of a resident image, which becomes one layer.
struct Layer {
    buffer: wgpu::Buffer,
    layout: wgpu::TexelCopyBufferLayout,
    size: Size,
}

/// One image of each source, as the layers of a texture.
pub(super) struct Stack {
    pub format: wgpu::TextureFormat,
    pub pages: Vec<Pages>,
    layers: Vec<Layer>,
}

/// How the images of a [`Stack`] are stored.
struct Form {
    format: wgpu::TextureFormat,
    border: usize,
    apron: usize,
}

impl Stack {
    pub fn of_greys<'a>(problem: &Problem<'a>, gpu: &Gpu) -> Option<Self> {
        let form = Form { format: wgpu::TextureFormat::R16Float, border: BORDER_PX, apron: APRON_PX };
        let image = |source: &SourceView<'a>| (source.grey, None);
        Self::new(problem, gpu, form, image, |parts| f16::from_f32(f32::from(parts) / GREY_PARTS - GREY_ZERO).to_bits())
    }

    pub fn of_earlier_disparities<'a>(problem: &Problem<'a>, gpu: &Gpu) -> Option<Self> {
        let form = Form { format: wgpu::TextureFormat::R32Float, border: 0, apron: 0 };
        let image = |source: &SourceView<'a>| (source.earlier_disparity, Some(problem.stage));
        Self::new(problem, gpu, form, image, |disparity| disparity)
    }

    /// `None` if the card has too few layers.
    fn new<'a, P: Copy + 'a, T: Pod>(
        problem: &Problem<'a>,
        gpu: &Gpu,
        Form { format, border, apron }: Form,
        image_of: impl Fn(&SourceView<'a>) -> (&'a Image<P>, Option<usize>),
        texel: impl Fn(P) -> T,
    ) -> Option<Self> {
        let mut stack = Self { format, pages: Vec::new(), layers: Vec::new() };
        for source in &problem.sources {
            let (image, stage) = image_of(source);
            let sides = [image.width(), image.height()].map(|side| side + 2 * border);
            let row_bytes = (sides[0] * size_of::<T>()).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT as usize);
            let texels = || bordered(image, border, row_bytes / size_of::<T>(), &texel);
            let buffer = gpu.images.get(gpu, (source.index, image.size(), stage), row_bytes * sides[1], texels);
            let served = sides.map(|side| side.saturating_sub(2 * apron).max(1));
            let counts = served.map(|side| side.div_ceil(gpu.limits.texture_side - 2 * apron));
            // Even, so that every copy starts at a whole word.
            let steps = [0, 1].map(|axis| served[axis].div_ceil(counts[axis]).next_multiple_of(2));
            stack.pages.push(Pages {
                last_pixel: [image.width(), image.height()].map(|side| (side - 1) as f32),
                step: steps.map(|step| step as f32),
                last_page: counts.map(|count| (count - 1) as f32),
                first_layer: stack.layers.len() as f32,
                padding: 0.0,
            });
            for page in 0..counts[0] * counts[1] {
                let origin = [page % counts[0] * steps[0], page / counts[0] * steps[1]];
                let [width, height] = [0, 1].map(|axis| (steps[axis] + 2 * apron).min(sides[axis] - origin[axis]));
                let offset = (origin[1] * row_bytes + origin[0] * size_of::<T>()) as u64;
                let layout =
                    wgpu::TexelCopyBufferLayout { offset, bytes_per_row: Some(row_bytes as u32), rows_per_image: None };
                stack.layers.push(Layer { buffer: buffer.clone(), layout, size: Size::new(width, height) });
            }
        }
        (stack.layers.len() <= gpu.limits.texture_layers).then_some(stack)
    }

    pub fn extent(&self) -> wgpu::Extent3d {
        let most = |side: fn(&Layer) -> usize| self.layers.iter().map(side).max().unwrap_or(1) as u32;
        let (width, height) = (most(|layer| layer.size.width), most(|layer| layer.size.height));
        wgpu::Extent3d { width, height, depth_or_array_layers: self.layers.len() as u32 }
    }

    pub fn bytes(&self) -> usize {
        let wgpu::Extent3d { width, height, .. } = self.extent();
        width as usize * height as usize * self.layers.len() * self.format.block_copy_size(None).unwrap_or(0) as usize
    }

    pub fn copy_to(&self, texture: &wgpu::Texture, commands: &mut wgpu::CommandEncoder) {
        for (z, Layer { buffer, layout, size }) in (0..).zip(&self.layers) {
            commands.copy_buffer_to_texture(
                wgpu::TexelCopyBufferInfo { buffer, layout: *layout },
                wgpu::TexelCopyTextureInfo { origin: wgpu::Origin3d { x: 0, y: 0, z }, ..texture.as_image_copy() },
                wgpu::Extent3d { width: size.width as u32, height: size.height as u32, depth_or_array_layers: 1 },
            );
        }
    }
}

/// Rows of `row_length` texels, in which the image's edge is repeated `border` times.
fn bordered<P: Copy, T: Pod>(image: &Image<P>, border: usize, row_length: usize, texel: impl Fn(P) -> T) -> Vec<T> {
    let mut texels = Vec::with_capacity(row_length * (image.height() + 2 * border));
    for y in 0..image.height() + 2 * border {
        let row = image.row(y.saturating_sub(border).min(image.height() - 1));
        texels.resize(texels.len() + border, texel(row[0]));
        texels.extend(row.iter().map(|&pixel| texel(pixel)));
        texels.resize((y + 1) * row_length, texel(row[row.len() - 1]));
    }
    texels
}
