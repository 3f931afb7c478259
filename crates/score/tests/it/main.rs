//! Scores of surfaces whose distances are known from geometry.

mod align;
mod cloud;
mod dtu;
mod scenes;
