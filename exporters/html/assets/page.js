// The start of the page.
"use strict";

/** followProfile shows the one profile that the address names, or the first. Without scripts, all are there. */
function followProfile() {
  const profiles = [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("#profile [data-by]"))];
  const choices = /** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll("input[name=by]"));
  for (const choice of choices) choice.onchange = () => address.go({by: choice.value});
  address.follow(() => {
    const chosen = profiles.find(profile => profile.dataset.by === address.get("by")) ?? profiles[0];
    for (const profile of profiles) profile.hidden = profile !== chosen;
    for (const choice of choices) choice.checked = choice.value === chosen.dataset.by;
  });
}

unpack(packed).json().then((/** @type {Data} */ data) => {
  const numbering = new Numbering(data.jobs ?? []);
  const timeline = data.timeline && data.end > 0 ? new Timeline({...data, timeline: data.timeline}, numbering) : null;
  const draw = () => {
    tip.hide();
    timeline?.draw();
    const side = clamp((document.getElementById("traffic")?.clientWidth ?? 300) - 16, 160, 400);
    if (data.end > 0) drawRanks(data, numbering, side + 28);
    if (data.traffic.cells?.length) drawTraffic(data, numbering, side);
  };
  followRank(data, numbering);
  followProfile();
  if (data.calls) followCalls(data.calls, data.classes);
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
