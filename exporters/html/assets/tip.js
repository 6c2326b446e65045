// The tooltip. It belongs to one chart, and goes when that chart moves or changes.
"use strict";

const tip = {
  /** @type {{chart: Element, top: number, left: number, onHide?: () => void} | null} */
  shown: null,

  /**
   * show puts lines near a point of the window. onHide removes what the chart has drawn along with them.
   * @param {Element} chart
   * @param {{clientX: number, clientY: number}} point
   * @param {Line[]} lines
   * @param {() => void} [onHide]
   */
  show(chart, point, lines, onHide) {
    if (this.shown?.chart !== chart) this.hide();
    const box = element("tip"), {top, left} = chart.getBoundingClientRect();
    this.shown = {chart, top, left, onHide};
    fill(box, lines);
    box.hidden = !box.firstChild;
    box.style.left = box.style.top = "0";
    /** @type {(at: number, size: number, room: number) => string} */
    const beside = (at, size, room) => clamp(at + 14 + size > room ? at - 14 - size : at + 14, 0, room - size) + "px";
    const {offsetWidth, offsetHeight} = box;
    box.style.left = beside(point.clientX, offsetWidth, document.documentElement.clientWidth);
    box.style.top = beside(point.clientY, offsetHeight, innerHeight);
  },

  /**
   * hide removes the tooltip: that of one chart, or any.
   * @param {Element} [chart]
   */
  hide(chart) {
    if (chart && chart !== this.shown?.chart) return;
    this.shown?.onHide?.();
    this.shown = null;
    element("tip").hidden = true;
  },
};

// A scroll is reported a frame late, and so may have come before the tooltip. Firefox may round it then.
addEventListener("scroll", () => {
  if (!tip.shown) return;
  const now = tip.shown.chart.getBoundingClientRect();
  if (Math.hypot(now.top - tip.shown.top, now.left - tip.shown.left) > 2) tip.hide();
}, {capture: true});
for (const event of ["resize", "blur", "beforeprint"]) addEventListener(event, () => tip.hide());
addEventListener("focusin", ({target}) => target !== tip.shown?.chart && tip.hide());
addEventListener("keydown", ({key}) => key === "Escape" && tip.hide());
address.follow(() => tip.hide());
