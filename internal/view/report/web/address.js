
// The address holds what is shown, after its #, so that a link, a reload and Back all lead to the same view.
const address = {
  read: () => new URLSearchParams(location.hash.slice(1)),
  // A change is one step of Back. Typing on in the same field replaces that step.
  change(name, values, typing = false) {
    const state = address.read();
    for (const stale of [name, "section"]) state.delete(stale);
    for (const value of values) if (value) state.append(name, value);
    history[typing && history.state === name ? "replaceState" : "pushState"](name, "", "#" + state);
  },
};

const rowKey = (row) => `${row.package} ${row.name} ${row.unit}`;
