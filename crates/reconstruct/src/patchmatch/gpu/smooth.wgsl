// Fitting each plane to the disparities around it, as far as their variances allow.

@compute @workgroup_size(GROUP_WIDTH, GROUP_HEIGHT)
fn fit(@builtin(global_invocation_id) id: vec3u) {
    let plane = take_plane(id);
    if plane.x <= 0.0 {
        return;
    }
    let own_variance = max(load(pixel, VARIANCE), MIN_VARIANCE);
    // The normal equations of the change in the plane: weighted sums of (1, x, y), of (xx, xy, yy), and of the first
    // times the residual.
    var firsts = vec3f();
    var seconds = vec3f();
    var residuals = vec3f();
    for (var down = -FIT_RADIUS; down <= FIT_RADIUS; down++) {
        for (var right = -FIT_RADIUS; right <= FIT_RADIUS; right++) {
            let at = pixel + vec2i(right, down) * task.fit_stride;
            if !is_held(at) || load(at, DISPARITY) <= 0.0 {
                continue;
            }
            let offset = vec2f(at - pixel);
            let squared_distance = dot(offset, offset);
            let bending = BENDING_PX * squared_distance;
            let variance = max(load(at, VARIANCE), MIN_VARIANCE) + bending * bending;
            let residual = load(at, DISPARITY) - disparity_at(plane, offset);
            let expected = variance + own_variance + SLOPE_ERROR * SLOPE_ERROR * squared_distance;
            let closeness = max(1.0 - residual * residual / (expected * OUTLIER_SIGMAS * OUTLIER_SIGMAS), 0.0);
            let terms = vec3f(1.0, offset) * (closeness * closeness / variance);
            firsts += terms;
            seconds += terms.yyz * offset.xyy;
            residuals += terms * residual;
        }
    }
    // Eliminating the disparity leaves two equations.
    let mean = firsts.yz / firsts.x;
    let spread = seconds - firsts.yyz * mean.xyy + vec3f(1.0, 0.0, 1.0) * (firsts.x * FIT_RIDGE);
    let rest = residuals.yz - residuals.x * mean;
    let tilt = (spread.zx * rest - spread.y * rest.yx) / (spread.x * spread.z - spread.y * spread.y);
    let fitted = plane + vec3f(residuals.x / firsts.x - dot(tilt, mean), tilt);
    // Neighbouring windows overlap, so their errors are far from independent.
    let variance = sqrt(own_variance / firsts.x);
    let views = before[address(pixel, VIEWS)];
    store(select(plane, fitted, is_plausible(fitted)), load(pixel, COST), variance, views, load(pixel, EVIDENCE));
}
