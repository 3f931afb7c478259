// What every pass is given, and the field of planes. Names in capitals come from `shader.rs`.
// A plane is (disparity, slope along x, slope along y), and a pixel is (x, y) in the whole image.

// One dispatch. It mirrors `Task` in `task.rs`.
struct Task {
    first_row: i32,
    row_count: u32,
    row_step: i32,
    // Of a search: its number, its phase, 1 if it runs downwards and -1 if upwards, and how it tries planes.
    number: u32,
    phase: i32,
    direction: i32,
    exhaustive: u32,
    random_planes: u32,
    fit_stride: i32,
    width: i32,
    stride: i32,
    source_count: u32,
    // The buffers hold the image's rows from the first of these to before the second.
    held_rows: vec2i,
    likely_disparities: vec2f,
    wanted_disparities: vec2f,
    plausible_disparities: vec2f,
    per_texel: vec2f,
    best_views: u32,
    has_earlier: u32,
    seed: u32,
    focal_px: f32,
    nearest_disparity: f32,
    probe_px: f32,
    converged_cost: f32,
}

@group(0) @binding(0) var<uniform> task: Task;
// The reference's brightness in 15 bits, a bit that is set where it is searched, and its red and blue differences.
@group(0) @binding(2) var<storage> guide: array<u32>;
// Words, not floats, as a card may flush the views' bits to zero.
@group(0) @binding(3) var<storage> before: array<u32>;
@group(0) @binding(4) var<storage, read_write> after: array<u32>;

var<private> pixel: vec2i;

// False for the invocations past the edge.
fn take_pixel(id: vec3u) -> bool {
    pixel = vec2i(i32(id.x), task.first_row + i32(id.y) * task.row_step);
    return pixel.x < task.width && id.y < task.row_count;
}

fn is_held(at: vec2i) -> bool {
    return at.x >= 0 && at.x < task.width && at.y >= task.held_rows.x && at.y < task.held_rows.y;
}

fn address(at: vec2i, channel: i32) -> i32 {
    return ((at.y - task.held_rows.x) * FIELD_CHANNELS + channel) * task.stride + MARGIN + at.x;
}

fn load(at: vec2i, channel: i32) -> f32 {
    return bitcast<f32>(before[address(at, channel)]);
}

fn load_plane(at: vec2i) -> vec3f {
    return vec3f(load(at, DISPARITY), load(at, SLOPE_X), load(at, SLOPE_Y));
}

fn store(plane: vec3f, cost: f32, variance: f32, views: u32, evidence: f32) {
    after[address(pixel, DISPARITY)] = bitcast<u32>(plane.x);
    after[address(pixel, SLOPE_X)] = bitcast<u32>(plane.y);
    after[address(pixel, SLOPE_Y)] = bitcast<u32>(plane.z);
    after[address(pixel, COST)] = bitcast<u32>(cost);
    after[address(pixel, VARIANCE)] = bitcast<u32>(variance);
    after[address(pixel, VIEWS)] = views;
    after[address(pixel, EVIDENCE)] = bitcast<u32>(evidence);
}

fn store_nothing() {
    store(vec3f(), 0.0, 0.0, 0u, 0.0);
}

// For the passes that only refine. Where the disparity is not above 0, the invocation is done.
fn take_plane(id: vec3u) -> vec3f {
    if !take_pixel(id) {
        return vec3f();
    }
    let plane = load_plane(pixel);
    if plane.x <= 0.0 {
        store_nothing();
    }
    return plane;
}

// The edge's pixels are repeated beyond it.
fn guide_word(at: vec2i) -> u32 {
    let inside = clamp(at, vec2i(0, task.held_rows.x), vec2i(task.width, task.held_rows.y) - 1);
    return guide[(inside.y - task.held_rows.x) * task.width + inside.x];
}

fn colour(at: vec2i) -> vec3f {
    let parts = (vec3u(guide_word(at)) >> vec3u(0u, 16u, 24u)) & vec3u(0x7fffu, 0xffu, 0xffu);
    return vec3f(parts) * vec3f(1.0 / GREY_PARTS, 1.0, 1.0);
}

fn disparity_at(plane: vec3f, offset: vec2f) -> f32 {
    return plane.x + dot(plane.yz, offset);
}

// In front of the camera, and not seen edge-on.
fn is_plausible(plane: vec3f) -> bool {
    let steepest = plane.x * (MAX_SLANT / task.focal_px);
    let is_in_range = plane.x > task.plausible_disparities.x && plane.x < task.plausible_disparities.y;
    return is_in_range && dot(plane.yz, plane.yz) < steepest * steepest;
}

fn total(terms: vec4f) -> f32 {
    return (terms.x + terms.y) + (terms.z + terms.w);
}
