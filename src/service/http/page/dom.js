// Makes elements, and updates the page in place. Whatever a user wrote enters it only as a text node.

/** An element. A `key` tells it from its siblings across updates. Children may be nested or false. */
export function html(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false) element.setAttribute(name === "key" ? "data-key" : name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child !== false));
  return element;
}

const keyOf = (node) => `${node.nodeName} ${node.dataset?.key}`;

const isInUse = (node) =>
  node.contains(document.activeElement) || (!getSelection().isCollapsed && getSelection().containsNode(node, true));

/** Makes the children of `parent` like the `wanted` ones. Those that stay keep their focus and selection. */
export function patch(parent, wanted) {
  const present = Map.groupBy(parent.childNodes, keyOf);
  const children = wanted.map((node) => update(present.get(keyOf(node))?.shift(), node));
  present.forEach((unwanted) => unwanted.forEach((node) => node.remove()));
  if (children.every((node, at) => parent.childNodes[at] === node)) return;

  // A node that is moved loses the focus, so the others move around it.
  const fixed = children.findIndex(isInUse);
  if (fixed < 0) return parent.replaceChildren(...children);
  children[fixed].before(...children.slice(0, fixed));
  children[fixed].after(...children.slice(fixed + 1));
}

function update(node, wanted) {
  if (!node || node.isEqualNode(wanted)) return node ?? wanted;
  if (node instanceof Text) return Object.assign(node, { data: wanted.data });
  for (const name of node.getAttributeNames()) if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of wanted.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  patch(node, [...wanted.childNodes]);
  return node;
}
