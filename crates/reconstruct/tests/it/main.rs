//! Matching and fusion on a scene whose geometry is known exactly.

mod fusion;
mod matching;
mod stage;
