//! The commands, on files.

mod arrays;
mod map_scores;
mod released;
mod stereo;
