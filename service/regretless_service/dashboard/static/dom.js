// Views are functions from state to trees of `h(...)`, and `patch` makes the page match a tree.
// It changes nodes in place, so focus, selection and scrolling survive a refresh. A string only
// ever becomes a text node or an attribute's value, never markup.

const SVG = "http://www.w3.org/2000/svg";
const applied = new WeakMap();

/** `h("p.note", {title}, ...children)`. Properties may be left out; null and false are skipped. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const hasProperties = rest[0]?.constructor === Object;
  const properties = hasProperties ? { ...rest.shift() } : {};
  properties.class = [...classes, properties.class].filter(Boolean).join(" ") || null;
  return new Tree(tag, properties, flat(rest));
}

class Tree {
  constructor(tag, properties, children) {
    Object.assign(this, { tag, properties, children });
  }
}

function flat(children) {
  const present = [children].flat(Infinity).filter((child) => child != null && child !== false);
  return present.map((child) => (child instanceof Tree ? child : String(child)));
}

/** Make `parent`'s children match. A node whose `key` has changed is made anew. */
export function patch(parent, children) {
  const trees = flat(children);
  const keys = new Set(trees.map((tree) => tree.properties?.key));
  for (const node of [...parent.childNodes]) {
    const key = applied.get(node)?.key;
    if (key !== undefined && !keys.has(key)) node.remove();
  }
  trees.forEach((tree, position) => {
    let node = parent.childNodes[position];
    if (!node || !fits(node, tree)) node = parent.insertBefore(create(parent, tree), node ?? null);
    if (tree instanceof Tree) update(node, tree);
    else if (node.data !== tree) node.data = tree;
  });
  while (parent.childNodes.length > trees.length) parent.lastChild.remove();
}

function fits(node, tree) {
  if (!(tree instanceof Tree)) return node.nodeType === Node.TEXT_NODE;
  return node.localName === tree.tag && applied.get(node).key === tree.properties.key;
}

function create(parent, tree) {
  if (!(tree instanceof Tree)) return document.createTextNode(tree);
  const isSvg = tree.tag === "svg" || parent.namespaceURI === SVG;
  return isSvg ? document.createElementNS(SVG, tree.tag) : document.createElement(tree.tag);
}

function update(node, { properties, children }) {
  const before = applied.get(node) ?? {};
  applied.set(node, properties);
  patch(node, children);
  for (const name of Object.keys({ ...before, ...properties })) {
    const value = properties[name];
    if (name === "key" || (value === before[name] && name !== "value")) continue;
    if (name.startsWith("on")) node[name] = value ?? null;
    else if (name === "style") node.style.cssText = value ?? "";
    else if (name === "value") node.value === value || (node.value = value ?? "");
    else if (value == null || value === false) node.removeAttribute(name);
    else node.setAttribute(name, value === true ? "" : value);
  }
}

let draw = () => {};

/** Show `view()` in `root`, now and at each `redraw`. */
export function mount(root, view) {
  draw = () => patch(root, view());
  draw();
}

export function redraw() {
  draw();
}
