// Whom one rank sends to, and receives from.
"use strict";
/* oxlint-disable no-unused-vars -- the page's other scripts use these */

/**
 * describePartners returns a list for each direction, with the heaviest partner first.
 * @type {(partners: PartnerData, numbering: Numbering, rank: number) => HTMLElement[]}
 */
function describePartners(partners, numbering, rank) {
  /** @type {Partner[][]} */
  const [receivers, senders] = [[], []];
  d3.cumsum(partners.src).forEach((src, i) => {
    const dst = src + partners.offset[i];
    if (src === rank) receivers.push({rank: dst, messages: partners.messages[i], bytes: partners.bytes[i]});
    if (dst === rank) senders.push({rank: src, messages: partners.messages[i], bytes: partners.bytes[i]});
  });
  const trimmed = new Set(partners.trimmed);
  return [
    partnerList("Sends to", receivers, numbering, trimmed.has(rank)),
    partnerList("Receives from", senders, numbering, trimmed.size > 0),
  ];
}

/** @type {(title: string, partners: Partner[], numbering: Numbering, isBound: boolean) => HTMLElement} */
function partnerList(title, partners, numbering, isBound) {
  const items = d3.sort(partners, partner => -partner.bytes).map(partner => {
    const link = make("a", "", "rank " + numbering.tick(partner.rank));
    link.href = "#";
    link.dataset.rank = numbering.tick(partner.rank);
    return make("li", "", link, `: ${bytes(partner.bytes)} in ${counted(partner.messages, "message")}`);
  });
  const heading = `${title} ${isBound ? "at least " : ""}${counted(items.length, "rank")}`, shown = 12;
  const box = make("div", "", make("h3", "", heading), make("ul", "", ...items.slice(0, shown)));
  if (items.length > shown) {
    box.append(make("details", "", make("summary", "", `${items.length - shown} more`), make("ul", "", ...items.slice(shown))));
  }
  if (isBound) box.append(make("p", "muted note", "Of a rank that sends to very many, only the heaviest pairs are kept: these are lower bounds. messages.parquet has all."));
  return box;
}
