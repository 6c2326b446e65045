// The start of the page.
"use strict";

/**
 * @param {string} base64
 * @returns {Promise<Data>}
 */
function unpack(base64) {
  const text = atob(base64), compressed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) compressed[i] = text.charCodeAt(i);
  return new Response(new Blob([compressed]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

unpack(packed).then(data => {
  const numbering = new Numbering(data.jobs ?? []);
  const timeline = data.timeline && data.end > 0 ? new Timeline({...data, timeline: data.timeline}, numbering) : null;
  const draw = () => {
    timeline?.draw();
    const side = Math.min(400, (document.getElementById("traffic")?.clientWidth ?? 300) - 16);
    if (data.end > 0) drawRanks(data, numbering, side + 28);
    if (data.traffic.cells?.length) drawTraffic(data, numbering, side);
  };
  followRank(data, numbering);
  address.follow(() => timeline?.schedule());
  let width = 0;
  // Drawing may bring a scroll bar, and so another width.
  const fit = () => {
    if (width === document.body.clientWidth) return;
    width = document.body.clientWidth;
    draw();
    requestAnimationFrame(fit);
  };
  fit();
  addEventListener("resize", fit);
  matchMedia("(prefers-color-scheme: dark)").onchange = draw;
  // A canvas keeps the colours that it was painted in, and paper is white.
  for (const [event, onPaper] of Object.entries({beforeprint: true, afterprint: false})) {
    addEventListener(event, () => {
      document.documentElement.classList.toggle("paper", onPaper);
      draw();
    });
  }
  document.body.dataset.ready = "";
});
