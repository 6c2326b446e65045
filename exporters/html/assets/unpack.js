// What would make the page large is compressed in it.
"use strict";
/* oxlint-disable no-unused-vars -- the page's other scripts use this */

/** @param {string} base64 */
function unpack(base64) {
  const text = atob(base64), compressed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) compressed[i] = text.charCodeAt(i);
  return new Response(new Blob([compressed]).stream().pipeThrough(new DecompressionStream("gzip")));
}
