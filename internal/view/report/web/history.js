
// trendCard draws one row through the commits. A gap is a run, and how many commits before it were not recorded.
function trendCard(trend, { commits, gaps }) {
  const y = trend.relative ? { title: "change", label: (value) => percent(value - 1) } : inUnit(trend.unit);
  const hash = (run) => commits[run]?.split(" ")[0].slice(0, 7) ?? "";
  const count = (n) => `${n} commit${n === 1 ? "" : "s"}`;
  const missing = (from, to) => gaps.reduce((sum, [run, n]) => sum + (run > from && run <= to ? n : 0), 0);
  const unrecorded = (from, to, where) => (missing(from, to) > 0 ? `; not recorded: ${count(missing(from, to))} ${where}` : "");
  const series = Object.entries(trend.lines).map(([name, points], i) => ({
    name, line: true, dots: true, class: `series-${i % 4}`,
    points: points.map(([run, value, error]) => {
      const ends = [-2, 2].map((errors) => value * Math.exp(errors * Math.min(error, 1)));
      const interval = error > 0 ? ` (${ends.map(y.label).join(" to ")})` : "";
      return [run, value, `${commits[run]}\n${y.label(value)}${interval}${unrecorded(run - 1, run, "before it")}`, ends];
    }),
  }));
  const changes = trend.changes ?? [];
  const describe = ({ kind, change, since, runs: [before, last] }) => `${kind} ${change === null ? "from 0" : percent(change)} ` +
    `after ${commits[before] ?? since.slice(0, 8)}, up to ${commits[last]}${unrecorded(before, last, "in between")}`;
  const list = gaps.map(([run, n]) => html("p", {}, `${count(n)} after ${commits[run - 1]}, before ${commits[run]}`));
  return card(trend, changes.map((c) => html("p", { class: `change ${c.verdict}` }, describe(c))), chart({
    series, y, selectable: true,
    bands: changes.map((c) => ({ from: Math.max(c.runs[0], 0), to: c.runs[1], class: c.verdict })),
    marks: gaps.map(([run]) => run - 0.5),
    x: { title: "commit", label: hash },
  }), gaps.length > 0 && html("details", { class: "quiet gaps" }, html("summary", {}, `┊ ${count(missing(-1, Infinity))} not recorded`), list));
}
