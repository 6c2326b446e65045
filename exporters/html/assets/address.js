// The view lives in the part of the address after the #, so that back, reload
// and a shared link keep it. Controls change the address, and the page follows.
"use strict";

const address = {
  /** @type {(() => void)[]} */
  followers: [],
  values: new URLSearchParams(location.hash.slice(1)),
  pending: 0,
  /** @type {number[]} when the latest steps were made */
  steps: [],

  /** @param {string} key */
  get(key) {
    return this.values.get(key);
  },

  /**
   * numbers returns a list of so many numbers, or null if the address has anything else.
   * @param {string} key
   * @param {number} count
   */
  numbers(key, count) {
    const list = this.get(key)?.split("_").map(text => text === "" ? NaN : Number(text));
    return list?.length === count && list.every(Number.isFinite) ? list : null;
  },

  /**
   * go changes the view, as a step that Back undoes. A null removes a key.
   * @param {Record<string, string | number | number[] | null>} changes
   */
  go(changes) {
    // Browsers refuse more than a hundred steps in ten seconds, which a key that is held down would make.
    this.steps = this.steps.filter(time => time > performance.now() - 10_000);
    if (this.steps.length > 40) return this.drift(changes);
    this.flush();
    this.change(changes);
    this.push();
    this.notify();
  },

  /**
   * drift follows a gesture, which makes one step when it pauses.
   * @param {Record<string, string | number | number[] | null>} changes
   */
  drift(changes) {
    this.change(changes);
    clearTimeout(this.pending);
    this.pending = setTimeout(() => this.flush(), 200);
    this.notify();
  },

  flush() {
    if (this.pending) this.push();
    clearTimeout(this.pending);
    this.pending = 0;
  },

  push() {
    if (this.text() === (location.hash || "#")) return;
    history.pushState(null, "", this.text());
    this.steps.push(performance.now());
  },

  /** @param {Record<string, string | number | number[] | null>} changes */
  change(changes) {
    for (const [key, value] of Object.entries(changes)) {
      if (value === null) this.values.delete(key);
      else this.values.set(key, [value].flat().join("_"));
    }
  },

  text() {
    return "#" + this.values;
  },

  notify() {
    for (const follow of this.followers) follow();
  },

  /** @param {() => void} follower */
  follow(follower) {
    this.followers.push(follower);
    follower();
  },

  /**
   * watch calls a follower whenever some keys change, and at once if the address has one of them.
   * @param {string[]} keys
   * @param {() => void} follower
   */
  watch(keys, follower) {
    let seen = JSON.stringify(keys.map(() => null));
    this.follow(() => {
      const now = JSON.stringify(keys.map(key => this.get(key)));
      if (now === seen) return;
      seen = now;
      follower();
    });
  },
};

addEventListener("popstate", () => {
  clearTimeout(address.pending);
  address.pending = 0;
  address.values = new URLSearchParams(location.hash.slice(1));
  address.notify();
});
