//! Writing so that nothing looks whole before it is: files appear at once, and folders are marked until the end.

mod atomic;
mod staging;
mod unfinished;

pub use self::atomic::{check_writable, write_atomically};
pub use self::staging::Staging;
pub(crate) use self::staging::unstaged;
pub use self::unfinished::{Unfinished, check_finished};
#[cfg(feature = "download")]
pub(crate) use self::unfinished::{mark, unmark};
