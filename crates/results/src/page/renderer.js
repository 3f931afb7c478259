// Drawing error clouds with WebGL 2. The points have no normals, so shape comes from shading steps in depth.

/** From no error up to the threshold. */
const RAMP = ["#dcebfa", "#eef0d8", "#f9c04e", "#f2762e"];
const BEYOND = "#d7263d";
const DISCARDED = "#5b8cff";
const FOCAL = 3.2;

const rgb = (hex) => `vec3(${[1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16)).join(",")}) / 255.0`;

const POINT_SHADERS = [
  `layout(location = 0) in vec3 position;
  layout(location = 1) in float level;
  uniform mat3 viewFromWorld;
  uniform vec3 centre, shift;
  uniform vec2 focal;
  uniform float radius, size, threshold, onlyBeyond;
  out vec3 color;
  const vec3 ramp[4] = vec3[](${RAMP.map(rgb)});
  void main() {
    vec3 inView = viewFromWorld * (position - centre) / radius + shift;
    float error = level * level / (254.0 * 254.0) / threshold;
    float along = min(error, 0.999) * 3.0;
    color = mix(ramp[int(along)], ramp[int(along) + 1], fract(along));
    if (error < 1.0) color = mix(color, vec3(0.2, 0.23, 0.28), onlyBeyond);
    else color = ${rgb(BEYOND)};
    if (level > 254.5) color = ${rgb(DISCARDED)};
    // Depth is linear, from 0 to 64 radii, for the shading pass.
    gl_Position = vec4(inView.xy * focal, (-inView.z / 32.0 - 1.0) * -inView.z, -inView.z);
    gl_PointSize = clamp(size / -inView.z, 1.5, 48.0);
  }`,
  `in vec3 color;
  out vec4 pixel;
  void main() {
    if (length(gl_PointCoord - 0.5) > 0.5) discard;
    pixel = vec4(color, 1.0);
  }`,
];

const SHADING_SHADERS = [
  `void main() { gl_Position = vec4(vec2(gl_VertexID & 1, gl_VertexID >> 1) * 4.0 - 1.0, 0.0, 1.0); }`,
  `uniform highp sampler2D colors, depths;
  uniform float reach, strength;
  out vec4 pixel;
  float depthAt(vec2 at) { return texture(depths, at / vec2(textureSize(depths, 0))).r; }
  void main() {
    pixel = texelFetch(colors, ivec2(gl_FragCoord.xy), 0);
    if (pixel.a == 0.0) return;
    float depth = depthAt(gl_FragCoord.xy), behind = 0.0;
    for (float turn = 0.0; turn < 8.0; turn++) {
      vec2 offset = reach * (1.0 + mod(turn, 2.0)) * vec2(cos(turn * 0.7854), sin(turn * 0.7854));
      behind += min(1.0, max(0.0, depth - depthAt(gl_FragCoord.xy + offset)) * strength / depth);
    }
    pixel.rgb *= 0.3 + 0.7 * exp(-0.45 * behind);
  }`,
];

const median = (values) => values.sort((a, b) => a - b)[values.length >> 1] ?? 0;

/** A saved sample as arrays, with the typical distance between its points. */
function decodeCloud(sample) {
  const bytes = (base64) => {
    const text = atob(base64);
    return new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  };
  const [steps, levels] = [new Uint16Array(bytes(sample.positions).buffer), bytes(sample.levels)];
  const { min_mm: min, max_mm: max } = sample;
  const positions = new Float32Array(steps).map((step, at) => min[at % 3] + (step / 65535) * (max[at % 3] - min[at % 3]));
  const point = (at) => [...positions.subarray(3 * at, 3 * at + 3)];
  const probes = [];
  for (let at = 1; at < levels.length; at += 13) if (levels[at] < 255) probes.push(at);
  // Neighbours in the file are neighbours in space.
  const spacing = median(probes.map((at) => distanceBetween(point(at), point(at - 1))));
  return { positions, levels, spacing, probes: probes.map(point) };
}

const distanceBetween = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]);

/** Gives a function that draws a cloud on a 2D canvas, or null without WebGL 2. All panes share its one context. */
function createRenderer() {
  const gl = html("canvas").getContext("webgl2", { antialias: false, depth: false });
  if (!gl) return null;
  const link = (sources) => {
    const program = gl.createProgram();
    [gl.VERTEX_SHADER, gl.FRAGMENT_SHADER].forEach((stage, at) => {
      const shader = gl.createShader(stage);
      gl.shaderSource(shader, `#version 300 es\nprecision highp float;\n${sources[at]}`);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    });
    gl.linkProgram(program);
    return () => (gl.useProgram(program), (name) => gl.getUniformLocation(program, name));
  };
  const [usePoints, useShading] = [POINT_SHADERS, SHADING_SHADERS].map(link);
  const [framebuffer, buffers] = [gl.createFramebuffer(), [gl.createBuffer(), gl.createBuffer()]];
  let textures = [];

  const resize = (width, height) => {
    Object.assign(gl.canvas, { width, height });
    gl.viewport(0, 0, width, height);
    textures.forEach((texture) => gl.deleteTexture(texture));
    textures = [[gl.RGBA8, gl.COLOR_ATTACHMENT0], [gl.DEPTH_COMPONENT24, gl.DEPTH_ATTACHMENT]].map(([format, attachment], unit) => {
      const texture = gl.createTexture();
      gl.activeTexture(gl.TEXTURE0 + unit);
      gl.bindTexture(gl.TEXTURE_2D, texture);
      gl.texStorage2D(gl.TEXTURE_2D, 1, format, width, height);
      for (const filter of [gl.TEXTURE_MIN_FILTER, gl.TEXTURE_MAG_FILTER]) gl.texParameteri(gl.TEXTURE_2D, filter, gl.NEAREST);
      for (const wrap of [gl.TEXTURE_WRAP_S, gl.TEXTURE_WRAP_T]) gl.texParameteri(gl.TEXTURE_2D, wrap, gl.CLAMP_TO_EDGE);
      gl.framebufferTexture2D(gl.FRAMEBUFFER, attachment, gl.TEXTURE_2D, texture, 0);
      return texture;
    });
  };

  /** `threshold` is a share of the cut-off. */
  return (canvas, cloud, camera, threshold, onlyBeyond) => {
    const { width, height } = canvas;
    gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
    if (textures.length === 0 || gl.canvas.width !== width || gl.canvas.height !== height) resize(width, height);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.enable(gl.DEPTH_TEST);
    [[cloud.positions, 3, gl.FLOAT], [cloud.levels, 1, gl.UNSIGNED_BYTE]].forEach(([data, size, type], at) => {
      gl.bindBuffer(gl.ARRAY_BUFFER, buffers[at]);
      gl.bufferData(gl.ARRAY_BUFFER, data, gl.STREAM_DRAW);
      gl.enableVertexAttribArray(at);
      gl.vertexAttribPointer(at, size, type, false, 0, 0);
    });
    const side = Math.min(width, height);
    const size = (1.7 * cloud.spacing * FOCAL * side) / 2 / camera.radius;
    let uniform = usePoints();
    gl.uniformMatrix3fv(uniform("viewFromWorld"), true, camera.viewFromWorld.flat());
    gl.uniform3fv(uniform("centre"), camera.centre);
    gl.uniform3f(uniform("shift"), ...camera.pan, -camera.distance);
    gl.uniform2f(uniform("focal"), (FOCAL * side) / width, (FOCAL * side) / height);
    for (const [name, value] of Object.entries({ radius: camera.radius, size, threshold, onlyBeyond })) gl.uniform1f(uniform(name), value);
    gl.drawArrays(gl.POINTS, 0, cloud.levels.length);

    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    gl.disable(gl.DEPTH_TEST);
    buffers.forEach((_, at) => gl.disableVertexAttribArray(at));
    const reach = Math.min(24, Math.max(1.5, (0.7 * size) / camera.distance));
    uniform = useShading();
    gl.uniform1i(uniform("depths"), 1);
    gl.uniform1f(uniform("reach"), reach);
    gl.uniform1f(uniform("strength"), (0.08 * FOCAL * side) / reach);
    gl.drawArrays(gl.TRIANGLES, 0, 3);
    canvas.getContext("2d").drawImage(gl.canvas, 0, 0);
  };
}

