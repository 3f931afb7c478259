//! The steps from a rig's photographs to a benchmark's reference data, on arrays.
