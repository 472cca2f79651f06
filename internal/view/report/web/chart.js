
// axis maps values to the pixels from start to end, and chooses round ticks.
function axis(values, { log, zero, bytes }, start, end) {
  const to = log ? Math.log10 : (value) => value;
  let low = values.reduce((a, b) => Math.min(a, to(b)), zero ? 0 : Infinity);
  let high = values.reduce((a, b) => Math.max(a, to(b)), -Infinity);
  const margin = (high - low) * 0.06 || Math.abs(high) * 0.05 || 1;
  [low, high] = [zero && low === 0 ? 0 : low - margin, high + margin];
  const rough = (high - low) / 5;
  const magnitude = 10 ** Math.floor(Math.log10(rough));
  let step = magnitude * [1, 2, 5, 10].find((factor) => factor * magnitude >= rough);
  if (log && high - low > 2.2) step = Math.max(step, 1);
  if (bytes && !log) step = 2 ** Math.ceil(Math.log2(rough));
  const ticks = [];
  for (let i = Math.ceil(low / step); i * step <= high && ticks.length < 9; i++) {
    ticks.push(log ? Number((10 ** (i * step)).toPrecision(2)) : i * step);
  }
  return { ticks, at: (value) => (start + ((to(value) - low) / (high - low)) * (end - start)).toFixed(1) };
}

// chart draws series of [x, y, tooltip, the ends of its error] as lines, dots or both. A band shades a range of x, and a mark is a dashed line at one.
function chart({ series, x, y, bands = [], marks = [], selectable = false, width = 350, height = 170 }) {
  const drawable = (point) => Number.isFinite(point[0] + point[1]) && (!x.log || point[0] > 0) && (!y.log || point[1] > 0);
  series = series.map((s) => ({ ...s, points: (s.points ?? []).filter(drawable) })).filter((s) => s.points.length > 0);
  const points = series.flatMap((s) => s.points);
  if (points.length === 0) return null;
  const [left, right, top, bottom] = [58, width - 14, 6, height - 32];
  const across = axis(points.map((p) => p[0]), x, left, right);
  const up = axis(points.flatMap((p) => p[3] ?? p[1]), y, bottom, top);
  const picture = svg("svg", { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${y.title} over ${x.title}` },
    bands.map((band) => svg("rect", {
      class: band.class, fill: "currentColor", opacity: 0.2, x: across.at(band.from) - 1, y: top,
      width: across.at(band.to) - across.at(band.from) + 2, height: bottom - top,
    })),
    marks.filter((mark) => across.at(mark) > left && across.at(mark) < right).map((mark) => svg("line", { class: "mark", x1: across.at(mark), x2: across.at(mark), y1: top, y2: bottom })),
    up.ticks.map((tick) => [
      svg("line", { class: "grid", x1: left, x2: right, y1: up.at(tick), y2: up.at(tick) }),
      svg("text", { x: left - 5, y: up.at(tick), dy: 4, "text-anchor": "end" }, y.label(tick)),
    ]),
    across.ticks.map((tick) => svg("text", { x: across.at(tick), y: bottom + 14, "text-anchor": "middle" }, x.label(tick))),
    svg("text", { x: (left + right) / 2, y: height - 3, "text-anchor": "middle" }, x.title),
    series.map((s) => svg("g", { class: s.class },
      s.points[0][3] && svg("polygon", {
        class: "error", fill: "currentColor", opacity: 0.18,
        points: [s.points, s.points.toReversed()].flatMap((edge, end) => edge.map((p) => `${across.at(p[0])},${up.at(p[3][end])}`)).join(" "),
      }),
      s.line && svg("polyline", {
        fill: "none", stroke: "currentColor", "stroke-width": 1.5, "stroke-dasharray": s.dashed ? "4 3" : undefined,
        points: s.points.map((p) => `${across.at(p[0])},${up.at(p[1])}`).join(" "),
      }),
      (!s.line || s.dots || s.points.length === 1) && s.points.map((p) => svg("circle", { cx: across.at(p[0]), cy: up.at(p[1]), r: s.line ? 2 : 3, fill: "currentColor", opacity: 0.65 },
        svg("title", {}, p[2] ?? y.label(p[1])))))));
  const legend = html("div", { class: "legend" }, series.filter((s) => s.name).map((s) => html("span", { class: s.class }, (s.line ? "― " : "● ") + s.name)));
  return html("div", {}, picture, selectable && selectPoints(picture), legend);
}

// selectPoints lets a touch or the arrow keys choose a chart's point, and returns the line that tells of it.
function selectPoints(picture) {
  const dots = [...picture.querySelectorAll("circle")].sort((a, b) => a.getAttribute("cx") - b.getAttribute("cx"));
  const status = html("p", { class: "quiet status", "aria-live": "polite" }, "Touch a point, or use the arrow keys.");
  const show = (dot) => { status.textContent = dot.textContent.replace(/\n(?=.*$)/, ": "); };
  for (const dot of dots) fill(dot, { role: "img", "aria-label": dot.textContent, focus: () => show(dot) }, []);
  // A finger is far wider than a dot, so the nearest one counts.
  const click = ({ clientX, clientY }) => {
    const distance = (dot) => {
      const { x, y, width, height } = dot.getBoundingClientRect();
      return Math.hypot(x + width / 2 - clientX, y + height / 2 - clientY);
    };
    const nearest = dots.reduce((best, dot) => (distance(dot) < distance(best) ? dot : best));
    oneTabStop(picture, nearest, dots);
    nearest.focus({ preventScroll: true });
    show(nearest);
  };
  oneTabStop(fill(picture, { role: "group", click }, []), dots.at(-1), dots);
  return status;
}

// intervalBar shows a change and its interval. All rows share the scale, which is finest near zero.
function intervalBar(row) {
  if (row.change === null || row.skipped) return "";
  const at = (share) => 75 + 70 * Math.max(-1, Math.min(1, Math.asinh(Math.log1p(Math.max(share, -0.999)) / 0.03) / 4));
  const [low, high] = row.ci ?? [row.change, row.change];
  return svg("svg", { class: `interval ${tone(row)}`, viewBox: "0 0 150 16", role: "img", "aria-label": row.cells[3] },
    svg("title", {}, row.cells[3]),
    svg("line", { class: "grid", x1: 75, x2: 75, y1: 0, y2: 16 }),
    svg("line", { stroke: "currentColor", "stroke-width": 2, x1: at(low), x2: at(high), y1: 8, y2: 8 }),
    svg("circle", { fill: "currentColor", cx: at(row.change), cy: 8, r: 3 }));
}

const tone = (row) => (row.gated ? row.verdict : "shown");
