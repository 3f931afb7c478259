// The cost of a plane for one pixel. The window is unrolled, four samples to a vector, so that it stays in registers.

// Where an image lies in a texture array. It and `Source` mirror their namesakes in `task.rs`.
struct Pages {
    last_pixel: vec2f,
    step: vec2f,
    last_page: vec2f,
    first_layer: f32,
}

struct Source {
    along_x: vec3f,
    min_area: f32,
    along_y: vec3f,
    padding: f32,
    origin: vec3f,
    earlier_scale: f32,
    epipole: vec3f,
    earlier_factor: f32,
    grey: Pages,
    earlier: Pages,
}

struct Tables {
    // Right, ahead, and 1 at the last of a region.
    region_offsets: array<vec4i, REGION_OFFSETS>,
    sources: array<Source, MAX_SOURCES>,
}

@group(0) @binding(1) var<storage> tables: Tables;
@group(0) @binding(5) var greys: texture_2d_array<f32>;
@group(0) @binding(6) var bilinear: sampler;
@group(0) @binding(7) var earlier_disparities: texture_2d_array<f32>;

// They sum to 1.
var<private> weights: array<vec4f, WINDOW_QUADS>;
// The weights times the differences from the mean. Until the window is normalised, the differences from its centre.
var<private> weighted_values: array<vec4f, WINDOW_QUADS>;
// Less `GREY_ZERO`, as the textures' values are.
var<private> window_mean: f32;
var<private> window_variance: f32;

// Two rows: four samples' brightness less the centre's, and their unlikeness in colour.
fn compare_quad(centre: vec3f, x: vec4f, y: vec4f) -> mat2x4f {
    let a = colour(pixel + vec2i(vec2f(x.x, y.x))) - centre;
    let b = colour(pixel + vec2i(vec2f(x.y, y.y))) - centre;
    let c = colour(pixel + vec2i(vec2f(x.z, y.z))) - centre;
    let d = colour(pixel + vec2i(vec2f(x.w, y.w))) - centre;
    let grey = vec4f(a.x, b.x, c.x, d.x);
    return mat2x4f(grey, abs(grey) + abs(vec4f(a.y, b.y, c.y, d.y)) + abs(vec4f(a.z, b.z, c.z, d.z)));
}

fn weigh_quad(share_of_reach: vec4f, x: vec4f, y: vec4f) -> vec4f {
    let likeness = max(1.0 - (x * x + y * y) * REACH_PER_SQUARED_PX - share_of_reach, vec4f(MIN_LIKENESS));
    return (likeness * likeness) * (likeness * likeness);
}

// Samples are weighted by likeness to the centre, so that a window on an edge matches only its own side.
fn weigh_window() {
    let centre = colour(pixel);
    var capped = vec4f();
    @each(WINDOW_QUADS) let quad_# = compare_quad(centre, WINDOW_X[#], WINDOW_Y[#]);
    @each(WINDOW_QUADS) capped += min(quad_#[1], vec4f(MAX_CONTRAST));
    let per_level = 1.0 / (total(capped) / f32(SAMPLES) * REACH_PER_CONTRAST + COLOUR_REACH);
    @each(WINDOW_QUADS) weights[#] = weigh_quad(quad_#[1] * per_level, WINDOW_X[#], WINDOW_Y[#]);
    @each(WINDOW_QUADS) weighted_values[#] = quad_#[0];
    window_mean = centre.x - GREY_ZERO;
}

fn normalise_window() {
    var weight = vec4f();
    var sum = vec4f();
    var squares = vec4f();
    @each(WINDOW_QUADS) let values_# = weighted_values[#];
    @each(WINDOW_QUADS) weight += weights[#]; sum += weights[#] * values_#; squares += weights[#] * values_# * values_#;
    let per_weight = 1.0 / total(weight);
    let mean = total(sum) * per_weight;
    window_mean += mean;
    window_variance = max(total(squares) * per_weight - mean * mean, 0.0);
    @each(WINDOW_QUADS) weights[#] *= per_weight; weighted_values[#] = weights[#] * (values_# - mean);
}

// From the weighted sums of a source's samples, of their squares, and of their products with the window.
fn correlation_of(sums: vec3f) -> f32 {
    let variance = max(sums.y - sums.x * sums.x, 0.0);
    return (sums.z + NOISE_VARIANCE) * inverseSqrt((variance + NOISE_VARIANCE) * (window_variance + NOISE_VARIANCE));
}

// The homogeneous pixel where the reference's `at` lands in a source.
fn landing(view: u32, at: vec2f, disparity: f32) -> vec3f {
    let source = &tables.sources[view];
    return (*source).along_x * at.x + (*source).along_y * at.y + (*source).origin + (*source).epipole * disparity;
}

// The position of `at` on the page that has `apron` texels around it, and that page's layer.
fn on_page(pages: Pages, at: vec2f, apron: f32) -> vec3f {
    let page = clamp(floor((at + 0.5 - apron) / pages.step), vec2f(), pages.last_page);
    return vec3f(at - page * pages.step, pages.first_layer + page.y * (pages.last_page.x + 1.0) + page.x);
}

// Where a window lands in a texture: its centre, and a step of one pixel right and down.
struct Warp {
    centre: vec2f,
    right: vec2f,
    down: vec2f,
    layer: i32,
}

fn sample_at(warp: Warp, x: f32, y: f32) -> f32 {
    return textureSampleLevel(greys, bilinear, warp.centre + warp.down * y + warp.right * x, warp.layer, 0.0).x;
}

fn sample_quad(warp: Warp, x: vec4f, y: vec4f) -> vec4f {
    let upper = vec2f(sample_at(warp, x.x, y.x), sample_at(warp, x.y, y.y));
    return vec4f(upper, sample_at(warp, x.z, y.z), sample_at(warp, x.w, y.w)) - window_mean;
}

fn correlation(warp: Warp) -> f32 {
    var sum = 0.0;
    var squares = 0.0;
    var products = 0.0;
    @each(WINDOW_QUADS) let values_# = sample_quad(warp, WINDOW_X[#], WINDOW_Y[#]);
    @each(WINDOW_QUADS) sum += dot(weights[#], values_#); squares += dot(weights[#] * values_#, values_#);
    @each(WINDOW_QUADS) products += dot(weighted_values[#], values_#);
    return correlation_of(vec3f(sum, squares, products));
}

// What one source says of a plane: the photometric cost, and from 0 to 1 how far its earlier result disagrees.
fn cost_in(plane: vec3f, view: u32) -> vec2f {
    let source = &tables.sources[view];
    let unseen = vec2f(UNSEEN_COST, f32(task.has_earlier));
    // The homogeneous pixel, and its derivatives along the reference's x and y.
    let epipole = (*source).epipole;
    let landed = landing(view, vec2f(pixel), plane.x);
    let along_x = (*source).along_x + epipole * plane.y;
    let along_y = (*source).along_y + epipole * plane.z;
    // A shader need not handle infinities, so none may arise.
    if landed.z < 1e-6 {
        return unseen;
    }
    let scale = 1.0 / landed.z;
    let centre = landed.xy * scale;
    let room = min(centre, (*source).grey.last_pixel - centre);
    if min(room.x, room.y) < 0.0 {
        return unseen;
    }
    let right = (along_x.xy - centre * along_x.z) * scale;
    let down = (along_y.xy - centre * along_y.z) * scale;
    let area = right.x * down.y - right.y * down.x;
    let reach = sqrt(right * right + down * down) * f32(WINDOW_RADIUS_PX) + RADIUS_SLACK_PX;
    let is_inside = all(reach < min(room, vec2f(MAX_ROOM_PX)) + f32(BORDER_PX - 1));
    if !(is_inside && area > (*source).min_area && area < MAX_AREA_CHANGE) {
        return unseen;
    }

    var disagreement = 0.0;
    if task.has_earlier == 1u {
        let nearest = min(floor((centre + 0.5) * (*source).earlier_scale), (*source).earlier.last_pixel);
        let texel = vec3i(on_page((*source).earlier, nearest, 0.0));
        let earlier = textureLoad(earlier_disparities, texel.xy, texel.z, 0).x * (*source).earlier_factor;
        disagreement = min(abs(earlier * landed.z - plane.x) / INCONSISTENCY_REACH_PX, 1.0);
    }
    let texel = on_page((*source).grey, centre + f32(BORDER_PX), f32(APRON_PX));
    let warp = Warp((texel.xy + 0.5) * task.per_texel, right * task.per_texel, down * task.per_texel, i32(texel.z));
    return vec2f(max(1.0 - correlation(warp), 0.0), disagreement);
}

// A ranking is the four lowest costs in rising order, as bits. The low four of each hold its view's number.
fn empty_ranking() -> vec4u {
    return vec4u(bitcast<u32>(1024.0f));
}

fn ranked(ranking: vec4u, cost: f32, view: u32) -> vec4u {
    let entry = vec4u((bitcast<u32>(cost + 1e-6) & ~0xfu) | view);
    return min(ranking, max(vec4u(0u, ranking.xyz), entry));
}

// The best four views, four bits each.
fn packed_views(ranking: vec4u) -> u32 {
    let views = (ranking & vec4u(0xfu)) << vec4u(0u, 4u, 8u, 12u);
    return views.x | views.y | views.z | views.w;
}

// The mean of the best views' costs, each of which counts as 1 at most.
fn mean_of_best(ranking: vec4u) -> f32 {
    let costs = min(bitcast<vec4f>(ranking), vec4f(1.0));
    return total(select(vec4f(), costs, vec4u(0u, 1u, 2u, 3u) < vec4u(task.best_views))) / f32(task.best_views);
}
