
const data = JSON.parse(document.getElementById("data").textContent);
const [filter, verdict] = ["filter", "verdict"].map((id) => document.getElementById(id));
const byUrgency = [...data.rows].sort((a, b) => a.urgency - b.urgency);

function cards(draw) {
  return (items) => {
    const grid = html("div", { class: "cards" });
    return [grid, paged(items, 6, 24, grid, draw)];
  };
}

// A table keeps its order while the filter changes.
const orders = { verdicts: { column: 7, sign: 1 }, roofline: { column: 3, sign: -1 } };
const having = (part) => byUrgency.filter((row) => row.detail?.[part]);
const sections = [
  { title: "Verdicts", hint: "Click a row for its evidence, or a heading to sort.", items: data.rows, draw: (rows) => verdictTable(rows, orders.verdicts) },
  { title: "Samples", hint: "Each side's samples, sorted. The verdict comes from pairs, so it can be surer than these look.", items: having("samples"), draw: cards(samplesCard) },
  {
    title: "Scaling", hint: "Cost over size, with the fitted power law.", draw: cards(sweepCard),
    items: (data.scaling ?? []).filter((s) => s.changed || s.unit === "sec/op").sort((a, b) => b.changed - a.changed),
  },
  {
    title: "Roofline", hint: "Each workload as a share of the limit that binds it.", items: data.roofline?.workloads ?? [],
    draw: (workloads) => rooflineView(data.roofline, workloads, orders.roofline),
  },
  { title: "Latency", hint: "How long requests took under load, by percentile.", items: having("latency"), draw: cards(latencyCard) },
  { title: "Memory", hint: "The live heap over time, or the memory of a whole program.", items: having("heap"), draw: cards(heapCard) },
  { title: "Sizes", hint: "Each program by module. Red has grown and blue has shrunk. Click a module for its packages.", items: having("sizes"), draw: cards(sizesCard) },
  { title: "Profiles", hint: "The functions that grew, for the same iterations on both sides.", items: having("causes"), draw: cards(causesCard) },
  {
    title: "Flame graphs", hint: "Callers stand above their callees. Red has grown and blue has shrunk. Click a call to zoom in, and one above it to zoom out.",
    items: having("flame"), draw: cards(flameCard),
  },
  { title: "History", hint: "Steps and drift are shaded.", items: data.history?.rows ?? [], draw: cards((trend) => trendCard(trend, data.history.commits)) },
].filter((section) => section.items.length > 0);

const idOf = (title) => title.toLowerCase().replaceAll(" ", "-");

const withoutProcs = (text) => text.replace(/-\d+ /g, " ");

// A word of the filter may have a -N suffix or not, whatever the name has. A sweep goes by the names of its sizes too.
function matchesFilter(item, words) {
  const names = [item.name, ...(item.sizes ?? []).map((size) => item.name.replace("*", size))];
  const text = `${item.package} ${names.join(" ")} ${item.unit ?? ""} `.toLowerCase();
  return words.every((word) => text.includes(word) || withoutProcs(text).includes(withoutProcs(word + " ")));
}

function drawSections() {
  const words = filter.value.toLowerCase().split(/\s+/);
  const matches = (item) => matchesFilter(item, words) && (!verdict.value || !item.verdict || item.verdict === verdict.value);
  for (const finding of document.getElementById("findings").children) {
    finding.hidden = !matchesFilter({ package: "", name: finding.textContent }, words);
  }
  document.querySelector("main").replaceChildren(...sections.map(({ title, hint, items, draw }) => {
    const shown = items.filter(matches);
    return html("section", { id: idOf(title) }, html("h2", { tabindex: -1 }, title),
      html("p", { class: "quiet" }, shown.length > 0 ? hint : "Nothing here matches the filter."), shown.length > 0 && draw(shown));
  }));
}

function goTo(element) {
  element?.focus({ preventScroll: true });
  element?.scrollIntoView();
}

function followAddress() {
  const state = address.read();
  [filter.value, verdict.value] = [state.get("filter") ?? "", state.get("verdict") ?? ""];
  drawSections();
  const section = [...document.querySelectorAll("section")].find((s) => s.id === state.get("section") || state.has(s.id));
  goTo(section?.querySelector("h2") ?? document.querySelector("[aria-expanded=true]"));
}

const changed = (field) => () => {
  address.change(field.id, [field.value], field === filter);
  drawSections();
};
fill(verdict, { change: changed(verdict) }, [...new Set(byUrgency.map((row) => row.verdict))].map((name) => html("option", {}, name)));
fill(filter, { input: changed(filter) }, []);
fill(document.getElementById("links"), {}, sections.map(({ title }) => html("a", {
  href: "#" + idOf(title),
  click(event) {
    event.preventDefault();
    address.change("section", [idOf(title)]);
    goTo(document.getElementById(idOf(title)).querySelector("h2"));
  },
}, title)));
addEventListener("popstate", followAddress);
// The bar stays on top, and must not cover what has the focus.
const bar = document.querySelector("nav");
const clearBar = () => document.documentElement.style.setProperty("--bar", `${bar.offsetHeight + 8}px`);
addEventListener("resize", clearBar);
clearBar();
document.querySelector("main").addEventListener("focusin", ({ target }) => {
  if (target.getBoundingClientRect().top < bar.getBoundingClientRect().bottom) target.scrollIntoView();
});
document.getElementById("theme").addEventListener("click", () => {
  const { style } = document.documentElement;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
});
document.querySelector("#findings details")?.setAttribute("open", "");
followAddress();
