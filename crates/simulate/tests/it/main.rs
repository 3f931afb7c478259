//! Photographs whose levels are known in closed form, and the three kinds of scene.

mod photograph;
mod scenes;
