//! What stands for the graphics card in a build without the `gpu` feature.

use mvskit_geometry::Progress;

use super::field::Field;
use super::problem::{Problem, Step};
use super::{Adapter, Processor};
use crate::{Error, Result};

pub(super) enum Gpu {}

impl Gpu {
    pub fn open(processor: Processor, _: &dyn Progress) -> Result<Option<Self>> {
        match processor {
            Processor::Gpu(_) => Err(Error::NoGpu("this build lacks the `gpu` feature. Use --device cpu".into())),
            _ => Ok(None),
        }
    }

    pub fn adapter(&self) -> &Adapter {
        match *self {}
    }

    pub fn solve(&self, _: &Problem, _: &mut Field, _: &[Step], _: &dyn Progress) -> Result<()> {
        match *self {}
    }
}
