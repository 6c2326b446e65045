// The view lives in the part of the address after the #, so that back, reload
// and a shared link keep it. Controls change the address, and the page follows.
"use strict";

const address = {
  /** @type {(() => void)[]} */
  followers: [],
  values: new URLSearchParams(location.hash.slice(1)),
  pending: 0,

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
    this.flush();
    this.change(changes);
    if (this.text() !== (location.hash || "#")) history.pushState(null, "", this.text());
    this.notify();
  },

  /**
   * drift follows a gesture, which makes one step when it pauses: browsers limit how often an address may change.
   * @param {Record<string, string | number | number[] | null>} changes
   */
  drift(changes) {
    this.change(changes);
    clearTimeout(this.pending);
    this.pending = setTimeout(() => this.flush(), 200);
    this.notify();
  },

  flush() {
    if (this.pending && this.text() !== (location.hash || "#")) history.pushState(null, "", this.text());
    clearTimeout(this.pending);
    this.pending = 0;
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
};

addEventListener("popstate", () => {
  clearTimeout(address.pending);
  address.pending = 0;
  address.values = new URLSearchParams(location.hash.slice(1));
  address.notify();
});
