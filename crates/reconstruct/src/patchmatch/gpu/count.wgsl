// Ends each submission. Metal reports work that its watchdog killed as done, and this count shows that it was not.

struct Stamp {
    trip: u32,
    submissions: u32,
}

@group(0) @binding(8) var<storage, read_write> stamp: Stamp;

@compute @workgroup_size(1)
fn count_submission() {
    stamp.submissions += 1u;
}
