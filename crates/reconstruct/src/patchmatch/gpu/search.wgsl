// PatchMatch's propagation and random search.
//
// Rows take turns in `PHASES` interleaved sets, as the squares of a red-black scheme do. A dispatch improves all rows
// of one phase at once. It reads the earlier phases' new planes and the others' old ones, so nothing that it writes.

var<private> random_state: u32;
// For each tap, the neighbour's disparity halfway to it, and its weight.
var<private> halfway: array<vec4f, TAP_QUADS>;
var<private> tap_weights: array<vec4f, TAP_QUADS>;

// The permuted congruential hash of Jarzynski and Olano (2020).
fn hashed(value: u32) -> u32 {
    let state = value * 747796405u + 2891336453u;
    let word = ((state >> ((state >> 28u) + 4u)) ^ state) * 277803737u;
    return (word >> 22u) ^ word;
}

// Uniform from -1 to 1.
fn random() -> f32 {
    random_state = hashed(random_state);
    return f32(bitcast<i32>(random_state)) / 2147483648.0;
}

fn random_tangents() -> vec2f {
    let uniforms = vec2f(random(), random());
    return uniforms / (TANGENT_POLE - uniforms * uniforms);
}

// At any slant, and either in the likely range or anywhere at all.
fn random_plane() -> vec3f {
    let share = abs(random());
    let likely = mix(task.likely_disparities.x, task.likely_disparities.y, share);
    let disparity = select(share * share * task.nearest_disparity, likely, random() > 0.0);
    return vec3f(disparity, random_tangents() * (disparity / task.focal_px));
}

fn newest(at: vec2i, channel: i32) -> u32 {
    let phase = i32(u32(at.y) % u32(PHASES));
    if select(PHASES - 1 - phase, phase, task.direction > 0) < task.phase {
        return after[address(at, channel)];
    }
    return before[address(at, channel)];
}

fn has_plane(at: vec2i) -> bool {
    return is_held(at) && bitcast<f32>(newest(at, DISPARITY)) > 0.0;
}

fn newest_plane(at: vec2i) -> vec3f {
    return bitcast<vec3f>(vec3u(newest(at, DISPARITY), newest(at, SLOPE_X), newest(at, SLOPE_Y)));
}

fn tap(right: f32, down: f32) -> vec2f {
    let at = pixel + vec2i(vec2f(right, down));
    if !has_plane(at) {
        return vec2f();
    }
    let likeness = max(1.0 - dot(abs(colour(at) - colour(pixel)), vec3f(1.0 / ROUGHNESS_COLOUR_REACH)), 0.0);
    return vec2f(disparity_at(newest_plane(at), -0.5 * vec2f(right, down)), likeness + MIN_ROUGHNESS_WEIGHT);
}

fn tap_quad(x: vec4f, y: vec4f) -> mat2x4f {
    return transpose(mat4x2f(tap(x.x, y.x), tap(x.y, y.y), tap(x.z, y.z), tap(x.w, y.w)));
}

// The price of not meeting the neighbours' planes halfway, where smooth curves pay nothing, and of lying at an
// unwanted depth.
fn penalty(plane: vec3f) -> f32 {
    var sum = 0.0;
    @each(TAP_QUADS) let gaps_# = abs(plane.x + 0.5 * (plane.y * TAP_X[#] + plane.z * TAP_Y[#]) - halfway[#]);
    @each(TAP_QUADS) sum += dot(min(gaps_#, vec4f(ROUGHNESS_REACH_PX)), tap_weights[#]);
    let is_unwanted = plane.x < task.wanted_disparities.x || plane.x > task.wanted_disparities.y;
    return sum * (ROUGHNESS_COST / (ROUGHNESS_REACH_PX * f32(4 * TAP_QUADS))) + f32(is_unwanted) * UNWANTED_COST;
}

// A plane with the views that it is scored in.
struct Hypothesis {
    plane: vec3f,
    views: u32,
}

var<private> best: Hypothesis;
var<private> best_cost: f32;
var<private> next_offset: i32;

// The plane of the next region's cheapest pixel, continued to this one.
fn cheapest_of_next_region() -> Hypothesis {
    var least = 1e9;
    var chosen = vec2i();
    loop {
        let entry = tables.region_offsets[next_offset];
        next_offset++;
        let offset = vec2i(entry.x, entry.y * task.direction);
        if has_plane(pixel + offset) {
            let cost = bitcast<f32>(newest(pixel + offset, COST));
            chosen = select(chosen, offset, cost < least);
            least = min(least, cost);
        }
        if entry.z == 1 {
            break;
        }
    }
    if all(chosen == vec2i()) {
        return Hypothesis();
    }
    let plane = newest_plane(pixel + chosen);
    return Hypothesis(vec3f(disparity_at(plane, -vec2f(chosen)), plane.yz), newest(pixel + chosen, VIEWS));
}

fn is_new(offered: vec3f) -> bool {
    return offered.x > 0.0 && dot(abs(offered - best.plane), vec3f(1.0, TILT_LEVER_PX, TILT_LEVER_PX)) > MIN_CHANGE_PX;
}

// Most pixels match well and agree with their neighbours. They are left as they are.
fn is_settled() -> bool {
    var settled = best.plane.x > 0.0 && best_cost <= POOR_COST && task.exhaustive == 0u;
    for (var region = 0; region < REGIONS && settled; region++) {
        settled = !is_new(cheapest_of_next_region().plane);
    }
    next_offset = 0;
    return settled;
}

// The regions' offers, then random planes, then changes to the best one. A plane of zeros is not worth trying.
fn rival(turn: u32) -> Hypothesis {
    let is_textured = window_variance > MIN_TEXTURE_VARIANCE || task.exhaustive == 1u;
    if turn < u32(REGIONS) {
        let offered = cheapest_of_next_region();
        if is_new(offered.plane) {
            return offered;
        }
    } else if turn < u32(REGIONS) + task.random_planes {
        if is_textured && best_cost > POOR_COST {
            // The view that it is tried in first. The better sources come up more often.
            let pick = random();
            return Hypothesis(random_plane(), u32(pick * pick * (f32(task.source_count) - 0.01)));
        }
    } else if is_textured && best_cost > task.converged_cost {
        let change = turn - u32(REGIONS) - task.random_planes;
        let slope = best.plane.x * PERTURBATION_SLANTS[change] / task.focal_px;
        return Hypothesis(best.plane + vec3f(random() * PERTURBATION_SHIFTS[change], random_tangents() * slope), best.views);
    }
    return Hypothesis();
}

// The mean cost in the hypothesis's own views, where it gives up as soon as the plane is clearly behind. If
// `ranks_all`, the mean in the best of all views, which a rival must first earn in its own first one.
fn score(tried: ptr<function, Hypothesis>, ranks_all: bool, is_rival: bool, to_beat: f32) -> f32 {
    var ranking = empty_ranking();
    var sum = 0.0;
    let count = i32(select(task.best_views, task.source_count, ranks_all));
    for (var rank = -i32(ranks_all && is_rival); rank < count; rank++) {
        let view = select(((*tried).views >> (4u * u32(max(rank, 0)))) & 0xfu, u32(rank), ranks_all && rank >= 0);
        let costs = cost_in((*tried).plane, view);
        let cost = min(costs.x, MAX_COST) + costs.y * INCONSISTENCY_COST;
        if rank < 0 {
            if cost >= min(to_beat, MAX_COST) {
                return to_beat;
            }
            continue;
        }
        ranking = ranked(ranking, cost, view);
        sum += cost;
        if !ranks_all && sum >= min(to_beat * f32(rank + 1) + GIVE_UP_MARGIN, to_beat * f32(count)) {
            return to_beat;
        }
    }
    (*tried).views = packed_views(ranking);
    return mean_of_best(ranking);
}

fn contest() {
    weigh_window();
    normalise_window();
    random_state = hashed(hashed(hashed(task.seed * 256u + task.number) + u32(pixel.x)) + u32(pixel.y));
    @each(TAP_QUADS) let taps_# = tap_quad(TAP_X[#], TAP_Y[#]); halfway[#] = taps_#[0]; tap_weights[#] = taps_#[1];

    var tried = best;
    var ranks_all = task.exhaustive == 1u || tried.plane.x <= 0.0;
    if tried.plane.x <= 0.0 {
        tried.plane = random_plane();
    }
    var tried_penalty = penalty(tried.plane);
    var best_total = 1e9;
    let turns = u32(REGIONS + PERTURBATIONS) + task.random_planes;
    // One call scores every plane, and each pixel skips ahead to its own next rival. So the unrolled window is in the
    // program once, and neighbours that try different rivals still sample together.
    for (var turn = 0u; tried.plane.x > 0.0;) {
        let to_beat = best_total - tried_penalty;
        let cost = score(&tried, ranks_all, turn > 0u, to_beat);
        if cost < to_beat {
            best = tried;
            best_cost = cost;
            best_total = cost + tried_penalty;
        }
        tried.plane.x = 0.0;
        for (; turn < turns && tried.plane.x == 0.0; turn++) {
            tried = rival(turn);
            ranks_all = select(turn < u32(REGIONS) + task.random_planes, task.exhaustive == 1u, turn < u32(REGIONS));
            tried_penalty = penalty(tried.plane);
            tried.plane.x = select(0.0, tried.plane.x, is_plausible(tried.plane) && tried_penalty < best_total);
        }
    }
}

@compute @workgroup_size(GROUP_WIDTH, GROUP_HEIGHT)
fn search(@builtin(global_invocation_id) id: vec3u) {
    if !take_pixel(id) {
        return;
    }
    if (guide_word(pixel) & SEARCHED_BIT) == 0u {
        store_nothing();
        return;
    }
    best = Hypothesis(load_plane(pixel), before[address(pixel, VIEWS)]);
    best_cost = load(pixel, COST);
    if !is_settled() {
        contest();
    }
    store(best.plane, best_cost, load(pixel, VARIANCE), best.views, 0.0);
}
