
// flameTree nests the frames, which list each call before its callees.
function flameTree(frames) {
  const path = [];
  for (const frame of frames) {
    path.length = Math.min(path.length, Math.max(frame.depth, 1));
    const node = { ...frame, parent: path.at(-1), children: [] };
    node.parent?.children.push(node);
    path.push(node);
  }
  return path[0];
}

const withoutFolders = (name) => name.replace(/^[^[]*\//, "");

// flameCard draws a differential flame graph. A call is as wide as its cost on one side, and coloured by its change.
function flameCard(row) {
  const { unit, frames } = row.detail.flame;
  const root = flameTree(frames ?? []);
  if (!root) return card(row);
  let zoomed = root;
  const graph = html("div", { class: "flame", role: "group", "aria-label": "differential flame graph" });
  const status = html("p", { class: "quiet status", "aria-live": "polite" });
  const search = html("input", { type: "search", placeholder: "Search functions", "aria-label": "Search functions", input: draw });
  const side = html("select", { "aria-label": "Widths", change: draw }, ["head", "base"].map((name) => html("option", { value: name }, `widths of the ${name}`)));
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
    const click = () => {
      zoomed = node;
      draw();
      graph.querySelector(".zoomed")?.focus({ preventScroll: true });
    };
    return html("button", {
      type: "button", title: label, click, mouseenter: show, focus: show,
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
    graph.style.height = `${rows * 1.3}rem`;
    graph.classList.toggle("searching", search.value !== "");
    const hits = matches(root);
    const sum = (name) => hits.reduce((total, node) => total + node[name], 0);
    status.textContent = search.value === "" ? plain(`${zoomed.function}: ${describe(zoomed)}`)
      : hits.length === 0 ? "No function matches." : plain(`Matches: ${describe({ base: sum("base"), head: sum("head") })}`);
  }

  draw();
  return fill(card(row, reasonOf(row), html("div", { class: "controls" }, search, side), graph, status), { class: "card whole" }, []);
}
