// Building blocks. A user's words reach the page as text nodes only, never as markup.

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en-US");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const short = (value) => String(Number(value.toPrecision(4)));
const upTo = (count) => Array.from({ length: count }, (_, i) => i);

/** Replaces an element's children. Lists are flattened, and false, null and "" are left out. */
function fill(element, ...children) {
  element.replaceChildren(...children.flat(2).filter(Boolean));
  return element;
}

const make = (tag, properties, ...children) =>
  fill(Object.assign(document.createElement(tag), properties), ...children);

/** Users' words, in their own writing direction. */
const isolated = (text) => make("bdi", {}, text);

function swatch(color) {
  const dot = make("span", { className: "swatch" });
  dot.style.background = color;
  return dot;
}

async function unpack(id) {
  const binary = atob(byId(id).textContent);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  byId(id).remove();
  return new Response(
    new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")),
  ).json();
}
