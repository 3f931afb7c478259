//! The commands, on files.

mod map_scores;
mod stereo;
