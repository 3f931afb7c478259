// Sub-pixel disparity and its variance, from two probes beside each plane in each view that sees it.

@compute @workgroup_size(GROUP_WIDTH, GROUP_HEIGHT)
fn measure(@builtin(global_invocation_id) id: vec3u) {
    let plane = take_plane(id);
    if plane.x <= 0.0 {
        return;
    }
    take_window();
    var ranking = empty_ranking();
    for (var view = 0u; view < task.source_count; view++) {
        ranking = ranked(ranking, cost_in(plane, view, false).x, view);
    }

    // Each view's parabola counts inversely to its cost, which is what its match leaves unexplained.
    var gradient = 0.0;
    var curvature = VARIANCE_SCALE / MAX_VARIANCE;
    let limit = min(bitcast<f32>(ranking.first.x) * PROBED_COST_RATIO + PROBED_COST_MARGIN, MAX_COST);
    var rest = ranking;
    for (var rank = 0; rank < PROBED_VIEWS && bitcast<f32>(rest.first.x) < limit; rank++) {
        let cost = bitcast<f32>(rest.first.x);
        let view = rest.first.x & 0xfu;
        rest = without_best(rest);
        let shift = PROBE_PX / tables.sources[view].px_per_disparity;
        // The nearer probe, then the farther one.
        var probes = vec2f();
        for (var side = 1.0; side >= -1.0; side -= 2.0) {
            probes = vec2f(probes.y, cost_in(vec3f(plane.x + side * shift, plane.yz), view, false).x);
        }
        if max(probes.x, probes.y) < UNSEEN_COST {
            let weight = 1.0 / ((cost + MIN_PROBED_COST) * shift * shift);
            gradient += weight * shift * 0.5 * (probes.x - probes.y);
            curvature += weight * max(probes.x + probes.y - 2.0 * cost, abs(probes.x - probes.y) * MIN_CURVATURE_SHARE);
        }
    }
    let moved = vec3f(plane.x - clamp(gradient / curvature, -MAX_MOVE_PX, MAX_MOVE_PX), plane.yz);
    store(select(plane, moved, is_plausible(moved)), mean_of_best(ranking), VARIANCE_SCALE / curvature, packed_views(ranking));
}
