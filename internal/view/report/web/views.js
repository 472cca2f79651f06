
// Each function here turns one piece of the data into a card or a table.

const sides = ["base", "head"];
const inUnit = (unit, more = {}) => ({ title: unit, label: (value) => quantity(value, unit), bytes: quantity(1, unit) === "1B", ...more });
const card = (item, ...content) => html("div", { class: "card" }, html("h3", {}, breakable(item.name || "(package)")), html("p", { class: "quiet" }, breakable(item.package ?? ""), ` ${item.unit}`), content);

function reasonOf(row) {
  const reason = row.detail.reasons?.[0];
  return reason && html("p", {}, reason.file && `${reason.file}:${reason.line}: `, reason.text);
}

// Sorted samples show the whole distribution, and need no choice of bins.
function samplesCard(row) {
  const series = sides.map((side, i) => {
    const sorted = [...(row.detail.samples[side] ?? [])].sort((a, b) => a - b);
    return { name: side, class: `series-${i}`, points: sorted.map((value, rank) => [(100 * (rank + 0.5)) / sorted.length, value]) };
  });
  const summary = html("p", { class: tone(row) }, row.change === null ? row.verdict : `${row.verdict}: ${row.cells[2]}`);
  return card(row, summary, chart({ series, x: { title: "percentile of the samples", label: String }, y: inUnit(row.unit) }));
}

function heapCard(row) {
  const series = sides.map((side, i) => ({ name: side, class: `series-${i}`, line: true, points: row.detail.heap[side] }));
  if (row.unit === "peak-process-B") {
    return html("div", { class: "whole" }, card(row, chart({
      series: [{ ...series[1], name: null }], width: Math.min(1100, innerWidth - 50), height: 260,
      x: { title: "seconds", label: quantity }, y: inUnit("B/op", { title: "memory", zero: true }),
    })));
  }
  const title = row.unit === "peak-B" ? "collections within one operation" : "operations";
  return card(row, html("p", { class: tone(row) }, `${row.cells[4]}: ${row.cells[0]} to ${row.cells[1]}`),
    chart({ series, x: { title, label: quantity }, y: inUnit("B/op", { title: "live heap", zero: true }) }));
}

// The axis counts nines, so that the tail has as much room as the median.
function latencyCard(row) {
  const series = sides.map((side, i) => ({
    name: side, class: `series-${i}`, line: true, dots: true,
    points: [...row.detail.latency[side]].sort((a, b) => a[0] - b[0]).map(([p, seconds]) => [-Math.log10(1 - p / 100), seconds, `p${p}: ${quantity(seconds, "sec/op")}`]),
  }));
  const label = (nines) => "p" + Number((100 * (1 - 10 ** -nines)).toFixed(nines > 1.5 ? 1 : 0));
  return card(row, chart({ series, x: { title: "percentile", label }, y: inUnit("sec/op", { title: "latency", log: true }) }));
}

function causesCard(row) {
  const most = Math.max(...row.detail.causes.flatMap((cause) => [cause.base, cause.head]));
  return card(row, row.detail.causes.map((cause) => html("div", {},
    html("p", {}, withoutFolders(cause.function), " ", html("b", {}, cause.base > 0 ? `${percent(cause.head / cause.base - 1)} of its own cost` : "new"), cause.edited && ", edited"),
    html("p", { class: "quiet" }, `${cause.file}:${cause.line}`),
    sides.map((side, i) => html("div", { class: `bar series-${i}`, title: `${side}: ${cause[side]}`, style: `width: ${(100 * cause[side]) / most}%` })))),
  html("p", { class: "legend" }, sides.map((side, i) => html("span", { class: `series-${i}` }, "― " + side))));
}

function sweepCard(sweep) {
  const series = sides.flatMap((side, i) => {
    const fit = sweep[side];
    return !fit ? [] : [
      { class: `series-${i}`, points: sweep.sizes.map((size, j) => [size, fit.values[j]]) },
      {
        class: `series-${i}`, line: true, dashed: true, points: sweep.sizes.map((size) => [size, fit.factor * size ** fit.exponent]),
        name: `${side} n^${fit.exponent.toFixed(2)}, residual ${(100 * fit.residual).toFixed(0)}%`,
      },
    ];
  });
  return card(sweep, sweep.changed && html("p", { class: sweep.head.exponent > sweep.base.exponent ? "regressed" : "improved" }, "complexity changed"),
    chart({ series, x: { title: "size", label: quantity, log: true }, y: inUnit(sweep.unit, { log: true }) }));
}

function rooflineView({ limits, warnings }, workloads) {
  const dots = workloads.filter((w) => w.bytes_per_second > 0 && w.flops_per_second > 0)
    .map((w) => [w.flops_per_second / w.bytes_per_second, w.flops_per_second, w.name]);
  const [peak, wide] = [limits.flops32.one_core, limits.flops.one_core];
  const [least, most] = dots.reduce(([low, high], [x]) => [Math.min(low, x), Math.max(high, x)], [1 / 32, 32]);
  const roofs = limits.levels.map(({ name, bandwidth }, i) => ({
    name: `${name} ${quantity(bandwidth.one_core, "B/s")}/s`, class: `series-${i % 4}`, line: true,
    points: [least, Math.min(peak / bandwidth.one_core, most), most].map((x) => [x, Math.min(peak, x * bandwidth.one_core)]),
  }));
  const share = (title, key, wide = "") => ({ title, class: "number" + wide, key, cell: (w) => (100 * key(w)).toFixed(1) + "%" });
  const rate = (unit, key) => ({ title: unit, class: "number wide", key, cell: (w) => quantity(key(w), unit) });
  return [
    warnings.map((warning) => html("p", { class: "inconclusive" }, warning)),
    html("div", { class: "card roofline" }, html("p", { class: "quiet" }, `One core of ${limits.cpu} with ${limits.instructions}: ${quantity(peak)}FLOP/s in float32, ${quantity(wide)}FLOP/s in float64`), chart({
      series: [...roofs, { name: "float64", class: "base", line: true, points: [[wide / limits.levels[0].bandwidth.one_core, wide], [most, wide]] }, { name: "workloads", points: dots }], width: Math.min(700, innerWidth - 50), height: 270,
      x: { title: "FLOP/B", label: quantity, log: true }, y: inUnit("FLOP/s", { log: true }),
    })),
    sortable("roofline", workloads, [
      { title: "benchmark", key: (w) => w.name, cell: (w) => breakable(w.name) },
      rate("B/s", (w) => w.bytes_per_second),
      rate("FLOP/s", (w) => w.flops_per_second),
      share("of one core", (w) => w.share.one_core),
      share(`of ${limits.cores}`, (w) => w.share.all_cores, " wide"),
      { title: "limit", class: "words", key: (w) => w.bound, cell: (w) => w.bound },
    ], { column: 3, sign: -1 }),
  ];
}

function verdictTable(rows) {
  const nameCell = (r) => [html("button", { type: "button" }, breakable(r.name || "(package)")), html("div", { class: "quiet package" }, breakable(r.package))];
  const isOpen = (row) => address.read().getAll("row").includes(rowKey(row));
  const number = (title, key, cell, wide = " wide") => ({ title, class: "number" + wide, key, cell });
  const columns = [
    { title: "benchmark", key: (r) => r.name, cell: nameCell },
    { title: "unit", class: "unit", key: (r) => r.unit, cell: (r) => r.unit },
    number("base", (r) => r.base, (r) => r.cells[0]),
    number("head", (r) => r.head, (r) => r.cells[1]),
    number("change", (r) => r.change, (r) => r.cells[2], ""),
    { title: "interval", class: "wide", key: (r) => r.ci && r.ci[1] - r.ci[0], cell: intervalBar },
    number("n", (r) => r.n, (r) => r.cells[5]),
    // Within a verdict, the largest change comes first.
    { title: "verdict", class: "words", key: (r) => r.urgency + 1 / (2 + Math.abs(r.change ?? (r.head > 0 ? 1e9 : 0))), cell: (r) => html("span", { class: tone(r) }, r.cells[4]) },
  ];
  const openedLast = address.read().getAll("row").at(-1);
  return sortable("verdicts", rows, columns, { column: 7, sign: 1 }, (tr, row) => {
    let evidence = null;
    const show = (open) => {
      evidence?.remove();
      evidence = open ? html("tr", { class: "evidence" }, html("td", { colspan: columns.length }, rowDetail(row))) : null;
      tr.querySelector("button").setAttribute("aria-expanded", open);
      return evidence ? [evidence] : [];
    };
    const click = () => {
      const others = address.read().getAll("row").filter((key) => key !== rowKey(row));
      address.change("row", evidence ? others : [...others, rowKey(row)]);
      tr.after(...show(!evidence));
    };
    return [fill(tr, { class: "row", "data-state": `row ${rowKey(row)}`, click }, []), ...show(isOpen(row))];
  }, (row) => rowKey(row) === openedLast);
}

function rowDetail(row) {
  const detail = row.detail ?? {};
  return [
    html("p", { class: "quiet" }, `${row.package}: ` + (row.skipped ?? `${row.cells[0]} to ${row.cells[1]}, interval ${row.cells[3]}, n = ${row.n}`)),
    row.note && html("pre", {}, row.note),
    html("div", { class: "cards" }, detail.samples && samplesCard(row), detail.latency && latencyCard(row), detail.heap && heapCard(row), detail.causes && causesCard(row), detail.flame && flameCard(row), detail.sizes && sizesCard(row)),
  ];
}
