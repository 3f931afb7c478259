// Sub-pixel disparity, its variance and the evidence for it, from how each source matches the whole surface: as it
// is, and a little farther and nearer. Each of a window's samples lands where its own disparity puts it.

var<private> sample_disparities: array<vec4f, WINDOW_QUADS>;

fn disparity_beside(right: f32, down: f32) -> f32 {
    let at = pixel + vec2i(vec2f(right, down));
    if !is_held(at) {
        return 0.0;
    }
    return load(at, DISPARITY);
}

fn disparity_quad(x: vec4f, y: vec4f) -> vec4f {
    let upper = vec2f(disparity_beside(x.x, y.x), disparity_beside(x.y, y.y));
    return vec4f(upper, disparity_beside(x.z, y.z), disparity_beside(x.w, y.w));
}

// The share of their weights that samples keep, if they are these `gaps` off the centre's plane.
fn on_surface(disparities: vec4f, gaps: vec4f) -> vec4f {
    let closeness = max(1.0 - gaps * gaps / (SURFACE_REACH_PX * SURFACE_REACH_PX), vec4f());
    return select(vec4f(), closeness * closeness, disparities > vec4f());
}

// Where a pixel lands in a source, and how that moves for a disparity step of 1.
fn track(view: u32, offset: vec2f, disparity: f32) -> vec4f {
    let landed = landing(view, vec2f(pixel) + offset, disparity);
    let epipole = tables.sources[view].epipole;
    let scale = 1.0 / max(landed.z, 1e-6);
    let centre = landed.xy * scale;
    return vec4f(centre, (epipole.xy - centre * epipole.z) * scale);
}

// The page of a source that holds a window: what its texels' places are more than the pixels', and its layer.
var<private> page: vec3f;

fn brightness(view: u32, at: vec2f) -> f32 {
    let texel = clamp(at, vec2f(), tables.sources[view].grey.last_pixel) + page.xy;
    return textureSampleLevel(greys, bilinear, (texel + 0.5) * task.per_texel, i32(page.z), 0.0).x;
}

// What a source shows of one sample with the surface farther, as it is, and nearer.
fn probe(view: u32, right: f32, down: f32, disparity: f32) -> vec3f {
    let found = track(view, vec2f(right, down), disparity);
    let along = clamp(found.zw, vec2f(-1e9), vec2f(1e9));
    let step = along * (task.probe_px * inverseSqrt(dot(along, along) + 1e-12));
    let values = vec3f(brightness(view, found.xy - step), brightness(view, found.xy), brightness(view, found.xy + step));
    return values - window_mean;
}

fn probe_quad(view: u32, x: vec4f, y: vec4f, d: vec4f) -> mat4x3f {
    return mat4x3f(probe(view, x.x, y.x, d.x), probe(view, x.y, y.y, d.y), probe(view, x.z, y.z, d.z), probe(view, x.w, y.w, d.w));
}

fn squared(values: mat4x3f) -> mat4x3f {
    return mat4x3f(values[0] * values[0], values[1] * values[1], values[2] * values[2], values[3] * values[3]);
}

// The correlations with the surface farther, as it is, and nearer.
fn correlations(view: u32) -> vec3f {
    var sums = mat3x3f();
    @each(WINDOW_QUADS) let values_# = probe_quad(view, WINDOW_X[#], WINDOW_Y[#], sample_disparities[#]);
    @each(WINDOW_QUADS) sums += mat3x3f(values_# * weights[#], squared(values_#) * weights[#], values_# * weighted_values[#]);
    let by_probe = transpose(sums);
    return vec3f(correlation_of(by_probe[0]), correlation_of(by_probe[1]), correlation_of(by_probe[2]));
}

@compute @workgroup_size(GROUP_WIDTH, GROUP_HEIGHT)
fn measure(@builtin(global_invocation_id) id: vec3u) {
    let plane = take_plane(id);
    if plane.x <= 0.0 {
        return;
    }
    weigh_window();
    // Samples on another surface say nothing about this one.
    var whole = vec4f();
    var kept = vec4f();
    var bulge = vec4f();
    @each(WINDOW_QUADS) sample_disparities[#] = disparity_quad(WINDOW_X[#], WINDOW_Y[#]);
    @each(WINDOW_QUADS) let gaps_# = sample_disparities[#] - (plane.x + plane.y * WINDOW_X[#] + plane.z * WINDOW_Y[#]);
    @each(WINDOW_QUADS) whole += weights[#]; weights[#] *= on_surface(sample_disparities[#], gaps_#);
    @each(WINDOW_QUADS) kept += weights[#]; bulge += weights[#] * gaps_#;
    let share = min(total(kept) / (total(whole) * MIN_SURFACE_SHARE), 1.0);
    normalise_window();

    // For each view, its three costs and the probes' steps for a disparity of 1.
    var probed: array<vec4f, MAX_SOURCES>;
    var ranking = empty_ranking();
    for (var view = 0u; view < task.source_count; view++) {
        let found = track(view, vec2f(), plane.x);
        let pages = tables.sources[view].grey;
        probed[view] = vec4f(vec3f(UNSEEN_COST), 0.0);
        if landing(view, vec2f(pixel), plane.x).z > 1e-6 && all(found.xy >= vec2f()) && all(found.xy <= pages.last_pixel) {
            let texel = on_page(pages, found.xy + f32(BORDER_PX), f32(APRON_PX));
            page = vec3f(round(texel.xy - found.xy), texel.z);
            let costs = max(1.0 - correlations(view) * share, vec3f());
            probed[view] = vec4f(costs, min(length(found.zw), 1e6) / task.probe_px);
        }
        ranking = ranked(ranking, probed[view].y, view);
    }

    // Each view's parabola counts inversely to its cost, which is what its match leaves unexplained.
    var gradient = 0.0;
    var curvature = VARIANCE_SCALE / MAX_VARIANCE;
    var evidence = 0.0;
    var seeing = 0.0;
    let limit = min(bitcast<f32>(ranking.x) * PROBED_COST_RATIO + PROBED_COST_MARGIN, MAX_COST);
    let least_cost = ROUNDING_VARIANCE / (window_variance + NOISE_VARIANCE) + MIN_PROBED_COST;
    for (var view = 0u; view < task.source_count; view++) {
        let costs = probed[view];
        let bend = costs.z + costs.x - 2.0 * costs.y;
        let tilt = costs.z - costs.x;
        let weight = select(0.0, costs.w / (costs.y + least_cost), costs.y < limit);
        gradient += weight * 0.5 * tilt;
        curvature += weight * costs.w * max(bend, abs(tilt) * MIN_CURVATURE_SHARE);
        evidence += bend / (bend + (costs.y + least_cost) * HALF_EVIDENCE_RATIO);
        seeing += f32(costs.y < UNSEEN_COST);
    }
    // The step is the whole window's, so it starts from the window's mean surface and not from the centre's noise.
    let change = total(bulge) / total(kept) - clamp(gradient / curvature, -MAX_MOVE_PX, MAX_MOVE_PX);
    let moved = vec3f(plane.x + change, plane.yz);
    evidence *= inverseSqrt(max(seeing, 1.0));
    let variance = VARIANCE_SCALE / curvature;
    store(select(plane, moved, is_plausible(moved)), mean_of_best(ranking), variance, packed_views(ranking), evidence);
}
