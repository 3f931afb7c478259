//! The open device: waiting for it, and noticing that it has failed.

use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use mvskit_geometry::Progress;

use crate::patchmatch::Adapter;
use crate::{Error, Result};

/// The pauses of a wait are an eighth of the time waited so far, within these.
const PAUSES: [Duration; 2] = [Duration::from_micros(50), Duration::from_millis(5)];
/// No submission takes nearly this long. A card that shows no display may have no watchdog to say so.
const PATIENCE: Duration = Duration::from_secs(300);

pub(super) struct Link {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub adapter: Adapter,
    /// The first thing that went wrong. Nothing from the device is trusted after it.
    fault: Arc<OnceLock<String>>,
}

impl Link {
    pub fn open(adapter: &wgpu::Adapter, name: Adapter) -> Result<Self> {
        let descriptor = wgpu::DeviceDescriptor { required_limits: adapter.limits(), ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))
            .map_err(|cause| Error::GpuFailed { adapter: name.to_string(), cause: one_line(&cause) })?;
        let fault = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (fault.clone(), fault.clone());
        // Without a handler, wgpu panics.
        device.on_uncaptured_error(Arc::new(move |error| drop(on_error.set(cause_of(&error)))));
        device.set_device_lost_callback(move |_, message| drop(on_loss.set(lost(&message))));
        Ok(Self { device, queue, adapter: name, fault })
    }

    pub fn failure(&self, cause: &str) -> Error {
        let cause = self.fault.get_or_init(|| cause.into()).clone();
        Error::GpuFailed { adapter: self.adapter.to_string(), cause }
    }

    pub fn check(&self) -> Result<()> {
        self.fault.get().map_or(Ok(()), |cause| Err(self.failure(cause)))
    }

    pub fn buffer(&self, bytes: usize, usage: wgpu::BufferUsages) -> wgpu::Buffer {
        let descriptor = wgpu::BufferDescriptor { label: None, size: bytes as u64, usage, mapped_at_creation: false };
        self.device.create_buffer(&descriptor)
    }

    /// Starts `commands`, and gives what to [`wait`](Self::wait) for.
    pub fn submit(&self, commands: wgpu::CommandEncoder) -> Receiver<bool> {
        let (sender, receiver) = channel();
        commands.on_submitted_work_done(move || sender.send(true).unwrap_or_default());
        self.queue.submit([commands.finish()]);
        receiver
    }

    /// Makes the first `bytes` of `buffer` accessible, once the card is done with it.
    pub fn map(&self, buffer: &wgpu::Buffer, mode: wgpu::MapMode, bytes: usize, progress: &dyn Progress) -> Result<()> {
        let (sender, receiver) = channel();
        buffer.map_async(mode, ..bytes as u64, move |outcome| sender.send(outcome.is_ok()).unwrap_or_default());
        self.wait(&receiver, progress)
    }

    /// Never blocks in the driver, so that it can be cancelled and other threads can submit meanwhile.
    pub fn wait(&self, has_succeeded: &Receiver<bool>, progress: &dyn Progress) -> Result<()> {
        // The clock would also count the time for which the process was suspended.
        let mut waited = Duration::ZERO;
        loop {
            progress.check()?;
            // `Device::poll` panics if the device is lost, where the layer under it returns an error.
            if let Some(Err(cause)) = self.device.as_core().map(|core| core.poll(wgpu::wgt::PollType::Poll)) {
                return Err(self.failure(&lost(&one_line(&cause))));
            }
            let outcome = has_succeeded.try_recv();
            self.check()?;
            match outcome {
                Ok(true) => return Ok(()),
                Ok(false) => return Err(self.failure(&lost("its memory cannot be reached"))),
                Err(_) if waited > PATIENCE => return Err(self.failure("it stopped answering")),
                Err(_) => {}
            }
            let pause = (waited / 8).clamp(PAUSES[0], PAUSES[1]);
            std::thread::sleep(pause);
            waited += pause;
        }
    }
}

impl Drop for Link {
    /// Dropping a queue waits for its work without a limit, and aborts the process if that fails. So a failed one is kept.
    fn drop(&mut self) {
        if self.fault.get().is_some() {
            std::mem::forget((self.queue.clone(), self.device.clone()));
        }
    }
}

fn cause_of(error: &wgpu::Error) -> String {
    match error {
        wgpu::Error::OutOfMemory { .. } => "it ran out of memory".into(),
        other => one_line(other),
    }
}

fn lost(detail: &str) -> String {
    if detail.is_empty() { "the device was lost".into() } else { format!("the device was lost ({detail})") }
}

fn one_line(message: &impl ToString) -> String {
    message.to_string().split_whitespace().collect::<Vec<_>>().join(" ")
}
