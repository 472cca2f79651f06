
// flameNodes links the frames, which list each call before its callees.
function flameNodes(frames) {
  const [nodes, path] = [[], []];
  for (const [index, frame] of frames.entries()) {
    path.length = Math.min(path.length, Math.max(frame.depth, 1));
    const node = { ...frame, index, parent: path.at(-1), children: [] };
    node.parent?.children.push(node);
    path.push(node);
    nodes.push(node);
  }
  return nodes;
}

const withoutFolders = (name) => name.replace(/^[^[]*\//, "");

// flameCard draws a differential flame graph. A call is as wide as its cost on one side, and coloured by its change.
function flameCard(row) {
  const { unit, frames } = row.detail.flame;
  const nodes = flameNodes(frames ?? []);
  const root = nodes[0];
  if (!root) return card(row);
  const key = (name) => `${name} ${rowKey(row)}`;
  const state = address.read();
  let zoomed = nodes[Number(state.get(key("zoom")))] ?? root;
  const zoom = (node) => {
    address.change(key("zoom"), [node.index]);
    zoomed = node;
    draw();
    graph.querySelector(".zoomed")?.focus({ preventScroll: true });
  };
  const edited = (name) => ({ target }) => {
    address.change(key(name), [target.value], name === "search");
    draw();
  };
  const out = html("button", { type: "button", click: () => zoom(root) }, "Zoom out");
  const keydown = (event) => event.key === "Escape" && zoomed.parent && zoom(zoomed.parent);
  const graph = html("div", { class: "flame", role: "group", "aria-label": "differential flame graph", keydown });
  const status = html("p", { class: "quiet status", "aria-live": "polite" });
  const search = html("input", { type: "search", placeholder: "Search functions", "aria-label": "Search functions", input: edited("search") });
  const side = html("select", { "aria-label": "Widths", change: edited("widths") }, ["head", "base"].map((name) => html("option", { value: name }, `widths of the ${name}`)));
  [search.value, side.value] = [state.get(key("search")) ?? "", state.get(key("widths")) === "base" ? "base" : "head"];
  const amount = (value) => quantity(value, unit);
  const describe = ({ base, head }) => `${amount(base)} to ${amount(head)} ${unit}` + (base > 0 ? ` (${percent(head / base - 1)})` : head > 0 ? " (new)" : "");
  const largest = frames.reduce((most, f) => Math.max(most, Math.abs(f.head - f.base)), 0) || 1;
  const found = (node) => search.value !== "" && node !== root && node.function.toLowerCase().includes(search.value.toLowerCase());
  // A match inside another one is counted once.
  const matches = (node) => (found(node) ? [node] : node.children.flatMap(matches));

  function box(node, depth, left, width) {
    const label = plain(`${node.function}: ${describe(node)}`);
    const change = (node.head - node.base) / largest;
    const show = () => { status.textContent = label; };
    return html("button", {
      type: "button", title: label, click: () => zoom(node), mouseenter: show, focus: show,
      class: [change > 0 ? "grew" : "shrank", found(node) && "found", node === zoomed && "zoomed"].filter(Boolean).join(" "),
      style: `top: ${depth * 1.3}rem; left: ${100 * left}%; width: ${100 * width}%; --change: ${(60 * Math.sqrt(Math.abs(change))).toFixed(0)}%`,
    }, withoutFolders(node.function));
  }

  function draw() {
    const cost = (node) => node[side.value];
    while (zoomed.parent && !(cost(zoomed) > 0)) zoomed = zoomed.parent;
    const above = [];
    for (let node = zoomed.parent; node; node = node.parent) above.unshift(node);
    const boxes = above.map((node, depth) => box(node, depth, 0, 1));
    let rows = 0;
    (function place(node, depth, left, width) {
      boxes.push(box(node, depth, left, width));
      rows = Math.max(rows, depth + 1);
      const all = Math.max(cost(node), node.children.reduce((sum, child) => sum + cost(child), 0));
      for (const child of node.children) {
        const share = (width * cost(child)) / all;
        if (share > 0.002) place(child, depth + 1, left, share);
        left += share;
      }
    })(zoomed, above.length, 0, 1);
    graph.replaceChildren(...boxes);
    oneTabStop(graph, graph.querySelector(".zoomed"));
    out.hidden = zoomed === root;
    graph.style.height = `${rows * 1.3}rem`;
    graph.classList.toggle("searching", search.value !== "");
    status.textContent = plain(search.value === "" ? `${zoomed.function}: ${describe(zoomed)}` : describeMatches());
  }

  function describeMatches() {
    const hits = matches(root);
    if (hits.length === 0) return "No function matches.";
    const sum = (name) => hits.reduce((total, node) => total + node[name], 0);
    const below = (node, top) => Boolean(node) && (node === top || below(node.parent, top));
    const outside = hits.filter((node) => !below(node, zoomed) && !below(zoomed, node)).length;
    return `Matches: ${describe({ base: sum("base"), head: sum("head") })}` + (outside > 0 ? `. Outside the zoom: ${outside} of ${hits.length}` : "");
  }

  draw();
  return fill(card(row, reasonOf(row), html("div", { class: "controls" }, search, side, out), graph, status), { class: "card whole", "data-state": `card ${rowKey(row)}` }, []);
}
