"use strict";

// The address holds what is shown, after its #, so that a link, a reload and Back all lead to the same view.
// What was changed last stands last.
const address = {
  read: () => new URLSearchParams(location.hash.slice(1)),
  with(name, values) {
    const state = address.read();
    state.delete(name);
    for (const value of values) if (value) state.append(name, value);
    return state;
  },
  // A change is one step of Back. Typing on in the same field replaces that step.
  change(name, values, typing = false) {
    const state = address.with(name, values);
    if (name !== "section") state.delete("section");
    history[typing && history.state === name ? "replaceState" : "pushState"](name, "", "#" + state);
  },
  // A preference is no step of Back.
  prefer(name, value) {
    history.replaceState(history.state, "", "#" + address.with(name, [value]));
  },
};

const rowKey = (row) => `${row.package} ${row.name} ${row.unit}`;
