//! The card's memory for one view in hand, and the trip of a band through it.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Condvar, Mutex, PoisonError};

use mvskit_geometry::Progress;
use wgpu::BufferUsages as Usage;

use super::Gpu;
use super::link::Link;
use super::pages::Stack;
use super::plan::Band;
use super::shader::{GROUP_HEIGHT, GROUP_WIDTH};
use super::task::{Tables, Task};
use crate::Result;
use crate::patchmatch::field::Field;
use crate::patchmatch::lock;
use crate::patchmatch::problem::Problem;

/// One view's field goes up and another's comes down while a third is matched.
const MAX_WORKSPACES: usize = 3;
/// Submissions of one view that may be waiting: enough to keep the card busy, and few enough to stop soon.
const IN_FLIGHT: usize = 3;
/// The alignment of uniforms that every card accepts.
const TASK_BYTES: usize = 256;
const STAMP_BYTES: usize = 8;
/// In the guide, the bit above a pixel's brightness.
pub(super) const SEARCHED_BIT: u16 = 1 << 15;

/// A problem whose images are on the card.
pub(super) struct Job<'a> {
    gpu: &'a Gpu,
    pub problem: &'a Problem<'a>,
    pub greys: Stack,
    pub earlier: Stack,
    guide: Vec<[u8; 4]>,
}

impl<'a> Job<'a> {
    pub fn new(gpu: &'a Gpu, problem: &'a Problem, greys: Stack, earlier: Stack) -> Self {
        let [_, red, blue] = problem.reference.channels.each_ref().map(|channel| channel.pixels());
        let pixels = problem.reference.grey.pixels().iter().zip(problem.searched.pixels()).zip(red).zip(blue);
        let guide = pixels.map(|(((&grey, &is_searched), &red), &blue)| {
            let [low, high] = (grey | if is_searched { SEARCHED_BIT } else { 0 }).to_le_bytes();
            [low, high, red, blue]
        });
        Self { gpu, problem, greys, earlier, guide: guide.collect() }
    }
}

/// Buffers and textures are kept from view to view, as drivers are slow to make those that the host can reach.
#[derive(Default)]
struct Memory {
    upload: Option<wgpu::Buffer>,
    download: Option<wgpu::Buffer>,
    tasks: Option<wgpu::Buffer>,
    tables: Option<wgpu::Buffer>,
    guide: Option<wgpu::Buffer>,
    fields: [Option<wgpu::Buffer>; 2],
    greys: Option<wgpu::Texture>,
    earlier: Option<wgpu::Texture>,
    /// The trip's number, and how many of its submissions the card has finished.
    stamp: Option<wgpu::Buffer>,
    trips: u32,
}

#[derive(Default)]
pub(super) struct Workspaces {
    /// The idle ones, and the number in use.
    pool: Mutex<(Vec<Memory>, usize)>,
    returned: Condvar,
}

impl Workspaces {
    /// Waits for a free one. Its holder must not call rayon, which might start another view on the same thread.
    pub fn take(&self, job: &Job, field: &Field) -> Workspace<'_> {
        let limits = &job.gpu.limits;
        let band_bytes = size_of_val(field.values_of(0..field.size().height)).min(limits.band_bytes);
        let bytes = 9 * band_bytes / 2 + job.greys.bytes() + job.earlier.bytes();
        let allowed = (limits.workspace_bytes / bytes).clamp(1, MAX_WORKSPACES);
        let pool = self.returned.wait_while(lock(&self.pool), |(_, in_use)| *in_use >= allowed);
        let (idle, in_use) = &mut *pool.unwrap_or_else(PoisonError::into_inner);
        let memory = idle.pop().unwrap_or_default();
        *in_use += 1;
        idle.truncate(allowed - *in_use);
        Workspace { home: self, memory }
    }
}

pub(super) struct Workspace<'a> {
    home: &'a Workspaces,
    memory: Memory,
}

impl Drop for Workspace<'_> {
    fn drop(&mut self) {
        let (idle, in_use) = &mut *lock(&self.home.pool);
        idle.push(std::mem::take(&mut self.memory));
        *in_use -= 1;
        self.home.returned.notify_all();
    }
}

impl Workspace<'_> {
    /// Takes `band` of `field` through its dispatches. After an error, the workspace's buffers may still be in use or
    /// mapped, but then the card has failed or the work is cancelled, and both last.
    pub fn run<'a>(
        &mut self,
        job: &'a Job,
        band: &Band,
        field: &Field,
        progress: &dyn Progress,
    ) -> Result<Arrival<'a>> {
        let (link, memory) = (&job.gpu.link, &mut self.memory);
        progress.check()?;
        memory.trips = memory.trips.wrapping_add(1);
        let mut commands = link.device.create_command_encoder(&Default::default());
        let (upload, guide, fields) = memory.upload(job, band, field, &mut commands, progress)?;
        let bindings = memory.bind(job, band, field.stride(), &guide, &fields, &mut commands);

        let counter = &job.gpu.programs.count_submission;
        let stamp = at_least(link, &mut memory.stamp, STAMP_BYTES, Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST);
        commands.copy_buffer_to_buffer(&upload, 0, &stamp, 0, STAMP_BYTES as u64);
        let counting = link.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &counter.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry { binding: 8, resource: stamp.as_entire_binding() }],
        });

        let (mut waiting, mut tasks) = (VecDeque::new(), (0..).step_by(TASK_BYTES));
        for dispatches in &band.submissions {
            let mut pass = commands.begin_compute_pass(&Default::default());
            for (dispatch, task) in dispatches.iter().zip(&mut tasks) {
                pass.set_pipeline(job.gpu.programs.pipeline(dispatch.step));
                pass.set_bind_group(0, &bindings[dispatch.before], &[task]);
                let groups = [field.size().width.div_ceil(GROUP_WIDTH), dispatch.row_count.div_ceil(GROUP_HEIGHT)];
                pass.dispatch_workgroups(groups[0] as u32, groups[1] as u32, 1);
            }
            pass.set_pipeline(counter);
            pass.set_bind_group(0, &counting, &[]);
            pass.dispatch_workgroups(1, 1, 1);
            drop(pass);
            waiting.push_back(link.submit(commands));
            if waiting.len() == IN_FLIGHT {
                waiting.pop_front().map_or(Ok(()), |oldest| link.wait(&oldest, progress))?;
            }
            commands = link.device.create_command_encoder(&Default::default());
        }

        let [skipped, bytes] =
            [band.held.start..band.kept.start, band.kept.clone()].map(|rows| bytes_of(field, rows).len());
        let download = at_least(link, &mut memory.download, STAMP_BYTES + bytes, Usage::MAP_READ | Usage::COPY_DST);
        commands.copy_buffer_to_buffer(
            &fields[band.result],
            skipped as u64,
            &download,
            STAMP_BYTES as u64,
            bytes as u64,
        );
        commands.copy_buffer_to_buffer(&stamp, 0, &download, 0, STAMP_BYTES as u64);
        link.submit(commands);
        link.map(&download, wgpu::MapMode::Read, STAMP_BYTES + bytes, progress)?;
        Ok(Arrival { link, download, stamp: [memory.trips, band.submissions.len() as u32], rows: band.kept.clone() })
    }
}

impl Memory {
    /// Gives the buffer that begins with the stamp, the guide's, and the two fields'.
    fn upload(
        &mut self,
        job: &Job,
        band: &Band,
        field: &Field,
        commands: &mut wgpu::CommandEncoder,
        progress: &dyn Progress,
    ) -> Result<(wgpu::Buffer, wgpu::Buffer, [wgpu::Buffer; 2])> {
        let (link, width) = (&job.gpu.link, field.size().width);
        let planes = bytes_of(field, band.held.clone());
        let colours = job.guide[band.held.start * width..band.held.end * width].as_flattened();
        let bytes = STAMP_BYTES + planes.len() + colours.len();
        let upload = at_least(link, &mut self.upload, bytes, Usage::MAP_WRITE | Usage::COPY_SRC);
        link.map(&upload, wgpu::MapMode::Write, bytes, progress)?;
        let mut mapped =
            upload.get_mapped_range_mut(..bytes as u64).map_err(|cause| link.failure(&cause.to_string()))?;
        let mut offset = 0;
        for part in [bytemuck::cast_slice(&[self.trips, 0]), planes, colours] {
            mapped.slice(offset..offset + part.len()).copy_from_slice(part);
            offset += part.len();
        }
        drop(mapped);
        upload.unmap();

        let usage = Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST;
        let fields = self.fields.each_mut().map(|kept| at_least(link, kept, planes.len(), usage));
        let guide = at_least(link, &mut self.guide, colours.len(), usage);
        let (first, middle) = (STAMP_BYTES as u64, (STAMP_BYTES + planes.len()) as u64);
        commands.copy_buffer_to_buffer(&upload, first, &fields[0], 0, planes.len() as u64);
        commands.copy_buffer_to_buffer(&upload, middle, &guide, 0, colours.len() as u64);
        // No pass writes the rows' margins.
        commands.clear_buffer(&fields[1], 0, Some(planes.len() as u64));
        Ok((upload, guide, fields))
    }

    /// The bindings that read the first field, and those that read the second.
    fn bind(
        &mut self,
        job: &Job,
        band: &Band,
        stride: usize,
        guide: &wgpu::Buffer,
        fields: &[wgpu::Buffer; 2],
        commands: &mut wgpu::CommandEncoder,
    ) -> [wgpu::BindGroup; 2] {
        let Gpu { link, programs, .. } = job.gpu;
        let filled = |kept, bytes: &[u8], usage| {
            let buffer = at_least(link, kept, bytes.len().max(TASK_BYTES), usage | Usage::COPY_DST);
            link.queue.write_buffer(&buffer, 0, bytes);
            buffer
        };
        let mut tasks = Vec::new();
        for dispatch in band.submissions.iter().flatten() {
            tasks.extend_from_slice(bytemuck::bytes_of(&Task::new(job, band, stride, dispatch)));
            tasks.resize(tasks.len().next_multiple_of(TASK_BYTES), 0);
        }
        let tasks = filled(&mut self.tasks, &tasks, Usage::UNIFORM);
        let tables = filled(&mut self.tables, bytemuck::bytes_of(&Tables::new(job)), Usage::STORAGE);
        let greys = texture_of(link, &mut self.greys, &job.greys, commands);
        let earlier = texture_of(link, &mut self.earlier, &job.earlier, commands);
        [0, 1].map(|before| {
            let task =
                wgpu::BufferBinding { buffer: &tasks, offset: 0, size: wgpu::BufferSize::new(TASK_BYTES as u64) };
            let resources = [
                wgpu::BindingResource::Buffer(task),
                tables.as_entire_binding(),
                guide.as_entire_binding(),
                fields[before].as_entire_binding(),
                fields[1 - before].as_entire_binding(),
                wgpu::BindingResource::TextureView(&greys),
                wgpu::BindingResource::Sampler(&programs.bilinear),
                wgpu::BindingResource::TextureView(&earlier),
            ];
            let entry = |(binding, resource)| wgpu::BindGroupEntry { binding, resource };
            let entries: Vec<_> = (0..).zip(resources).map(entry).collect();
            link.device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout: &programs.layout,
                entries: &entries,
            })
        })
    }
}

/// A band's result, which the host can now read.
pub(super) struct Arrival<'a> {
    link: &'a Link,
    download: wgpu::Buffer,
    stamp: [u32; 2],
    rows: Range<usize>,
}

impl Arrival<'_> {
    pub fn copy_to(self, field: &mut Field) -> Result<()> {
        let target: &mut [u8] = bytemuck::cast_slice_mut(field.values_of_mut(self.rows));
        let mapped = self.download.get_mapped_range(..(STAMP_BYTES + target.len()) as u64);
        let mapped = mapped.map_err(|cause| self.link.failure(&cause.to_string()))?;
        let (stamp, values) = mapped.split_at(STAMP_BYTES);
        // Vulkan lets a lost device report its work as done. The buffer then holds the view before.
        if stamp != bytemuck::bytes_of(&self.stamp) {
            return Err(self.link.failure("it reported work as done that was not"));
        }
        target.copy_from_slice(values);
        drop(mapped);
        self.download.unmap();
        Ok(())
    }
}

fn bytes_of(field: &Field, rows: Range<usize>) -> &[u8] {
    bytemuck::cast_slice(field.values_of(rows))
}

fn at_least(link: &Link, kept: &mut Option<wgpu::Buffer>, bytes: usize, usage: Usage) -> wgpu::Buffer {
    kept.take_if(|buffer| buffer.size() < bytes as u64);
    kept.get_or_insert_with(|| link.buffer(bytes, usage)).clone()
}

/// Of exactly the stack's size, on which the rounding of coordinates depends.
fn texture_of(
    link: &Link,
    kept: &mut Option<wgpu::Texture>,
    stack: &Stack,
    commands: &mut wgpu::CommandEncoder,
) -> wgpu::TextureView {
    kept.take_if(|texture| texture.size() != stack.extent());
    let texture = kept.get_or_insert_with(|| {
        link.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: stack.extent(),
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: stack.format,
            usage: wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST,
            view_formats: &[],
            texture_binding_view_dimension: None,
        })
    });
    stack.copy_to(texture, commands);
    let dimension = Some(wgpu::TextureViewDimension::D2Array);
    texture.create_view(&wgpu::TextureViewDescriptor { dimension, ..Default::default() })
}
