//! Large buffers.

use bytemuck::Pod;

/// `len` zeros that cost nothing until touched.
///
/// Asks Linux for huge pages: on hundreds of megabytes, 4 KiB page faults take longer than most passes do.
pub fn zeroed_vec<T: Pod>(len: usize) -> Vec<T> {
    let mut buffer = bytemuck::zeroed_vec(len);
    prefer_huge_pages(bytemuck::cast_slice_mut(&mut buffer));
    buffer
}

#[cfg(target_os = "linux")]
fn prefer_huge_pages(bytes: &mut [u8]) {
    const HUGE_PAGE: usize = 2 << 20;
    let Some(aligned) = bytes.get_mut(bytes.as_ptr().align_offset(HUGE_PAGE)..) else { return };
    if aligned.len() >= HUGE_PAGE {
        // SAFETY: the range is memory that we own, and this advice never changes its content.
        unsafe {
            libc::madvise(aligned.as_mut_ptr().cast(), aligned.len() / HUGE_PAGE * HUGE_PAGE, libc::MADV_HUGEPAGE)
        };
    }
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages(_: &mut [u8]) {}

/// Has the allocator keep freed image-sized buffers for reuse. It acts on the whole process, so only a program calls it.
///
/// glibc otherwise returns each view's buffers to the system and faults them in again, which is half of a fusion's time.
pub fn keep_freed_buffers() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: these only move the allocator's thresholds, under its own lock.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 128 << 20);
    }
}
