// The call paths, as the flame graph and the call tree both read them. The address names
// the frame that they start from, what they weigh, and a function: frame=NODE, weight=critical, function=TEXT.
"use strict";
/* oxlint-disable no-unused-vars -- the page's other scripts use these */

// Nodes are numbered depth first, so a node's callees, and theirs, follow it up to its end.
class Calls {
  /**
   * @param {CallData} data
   * @param {Data["classes"]} classes
   */
  constructor(data, classes) {
    this.data = data;
    this.classes = classes;
    this.count = data.depths.length;
    this.parents = new Int32Array(this.count);
    const path = [-1];
    data.depths.forEach((depth, node) => {
      this.parents[node] = path[depth];
      path[depth + 1] = node;
    });
    this.sizes = this.withCallees(data.depths.map(() => 1));
    this.ownTime = data.depths.map((_, node) => d3.sum(data.times, times => times[node]));
    this.time = this.withCallees(this.ownTime);
    this.times = data.times.map(times => this.withCallees(times));
    this.critical = this.withCallees(data.critical);
  }

  /** @param {number[]} own */
  withCallees(own) {
    const sums = Float64Array.from(own);
    for (let node = this.count - 1; node > 0; node--) sums[this.parents[node]] += sums[node];
    return sums;
  }

  byCritical() {
    return address.get("weight") === "critical";
  }

  weights() {
    return this.byCritical() ? this.critical : this.time;
  }

  /** top returns the node that the charts start from. */
  top() {
    const [node] = address.numbers("frame", 1) ?? [0];
    return this.weights()[node] > 0 ? node : 0;
  }

  /** @param {number} node */
  zoom(node) {
    address.go({frame: node || null});
  }

  /**
   * callees returns those that weigh anything, the heaviest first.
   * @param {number} node
   */
  callees(node) {
    const weights = this.weights(), list = [];
    for (let callee = node + 1; callee < node + this.sizes[node]; callee += this.sizes[callee]) {
      if (weights[callee] > 0) list.push(callee);
    }
    return list.sort((a, b) => weights[b] - weights[a]);
  }

  /** @param {number} node */
  name(node) {
    return this.data.texts[this.data.names[node]];
  }

  /** @param {number} node */
  place(node) {
    return this.data.texts[this.data.places[node]];
  }

  /**
   * seconds words a time as the mean over the ranks.
   * @param {number} time
   */
  seconds(time) {
    return seconds(time * this.data.unit);
  }

  /** @param {number} time */
  share(time) {
    return time / this.time[0];
  }

  /** @param {number} critical */
  criticalShare(critical) {
    return critical / this.critical[0] || 0;
  }

  /**
   * parts returns the share of each class in a node and its callees.
   * @param {number} node
   */
  parts(node) {
    return this.classes.map((kind, i) => ({...kind, share: this.times[i][node] / this.time[node]})).filter(part => part.share > 0);
  }

  /**
   * @param {number} node
   * @returns {Line[]}
   */
  describe(node) {
    const time = this.time[node], [critical, own] = [this.critical, this.data.critical].map(list => percent(this.criticalShare(list[node])));
    return [
      this.name(node),
      this.place(node),
      `${this.seconds(time)} with callees, ${percent(this.share(time))} of all time; ${this.seconds(this.ownTime[node])} its own`,
      ...this.parts(node).map(({key, name, share}) => ({key, text: `${percent(share)} ${name}`})),
      `${critical} of the critical path; ${own} its own`,
    ];
  }

  /**
   * finder returns whether a node is the function that the address names, or else has that text in its name.
   * @returns {((node: number) => boolean) | null}
   */
  finder() {
    const wanted = address.get("function"), {texts, names} = this.data;
    if (!wanted) return null;
    const exact = texts.indexOf(wanted), lower = wanted.toLowerCase();
    const found = names.includes(exact) ? texts.map((_, i) => i === exact) : texts.map(text => text.toLowerCase().includes(lower));
    return node => found[names[node]];
  }

  /** found words the time inside the functions that are found. One that lies within another counts once. */
  found() {
    const isFound = this.finder();
    if (!isFound) return "";
    let [time, critical, paths] = [0, 0, 0];
    for (let node = 0; node < this.count; node += isFound(node) ? this.sizes[node] : 1) {
      if (!isFound(node)) continue;
      time += this.time[node];
      critical += this.critical[node];
      paths++;
    }
    return paths === 0 ? "No function has that name."
      : `Found on ${counted(paths, "path")}: ${percent(this.share(time))} of all time, ${percent(this.criticalShare(critical))} of the critical path.`;
  }
}

/** @type {(data: CallData, classes: Data["classes"]) => void} */
function followCalls(data, classes) {
  const calls = new Calls(data, classes), charts = [new Flame(calls), new CallTree(calls)];
  const input = /** @type {HTMLInputElement} */ (element("function"));
  const choices = /** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll("input[name=weight]"));
  input.oninput = () => address.drift({function: input.value || null});
  for (const choice of choices) choice.onchange = () => address.go({weight: choice.value || null});
  element("all-calls").onclick = () => address.go({frame: null, function: null});
  onLink("function", name => {
    address.go({function: name, frame: null});
    element("calls").scrollIntoView();
  });
  const draw = () => {
    input.value = address.get("function") ?? "";
    for (const choice of choices) choice.checked = (choice.value === "critical") === calls.byCritical();
    element("calls").classList.toggle("by-critical", calls.byCritical());
    element("found").textContent = calls.found();
    for (const chart of charts) chart.draw();
  };
  address.watch(["frame", "weight", "function"], draw);
  draw();
}
