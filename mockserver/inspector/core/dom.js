// Views describe elements with `h`, and `render` changes only what differs from last time. So a refresh keeps focus,
// scroll, selections, open <details> and typing. Strings only ever become text nodes and attribute values.

const drawn = new WeakMap(); // DOM node -> the description that it shows

/**
 * `selector` is "tag.class.class". Among `props`, `key` identifies an element among its siblings, `vars` sets custom
 * properties (the page's policy forbids style attributes), and `onmount` is called once the element is in the page.
 */
export function h(selector, props, ...children) {
  const [tag, ...classes] = selector.split(".");
  const names = [...classes, props?.class].filter(Boolean).join(" ");
  return { tag, props: { ...props, class: names || null }, children };
}

export function render(root, content) {
  const focused = document.activeElement;
  const havens = havensAround(focused);
  const mounts = [];
  patchChildren(root, [content], mounts);
  // Where a button vanished on use, the keyboard carries on from its panel and not from the top of the page.
  if (!focused.isConnected) havens.find((haven) => haven.isConnected)?.focus({ preventScroll: true });
  for (const mount of mounts) mount();
}

function havensAround(element) {
  const haven = element?.parentElement?.closest('[tabindex="-1"]');
  return haven ? [haven, ...havensAround(haven)] : [];
}

// A child that is left out (null, false, "") keeps its place in the count, so its siblings keep their identity.
function* identified(children, path = "") {
  for (const [index, child] of children.entries()) {
    if (Array.isArray(child)) yield* identified(child, `${path}${index}.`);
    else if (child?.tag) yield { ...child, id: `${path}${child.props.key ?? index}:${child.tag}` };
    else if (child || child === 0) yield { text: String(child), id: `${path}${index}` };
  }
}

function patchChildren(parent, children, mounts) {
  const wanted = [...identified(children)];
  const ids = new Set(wanted.map((child) => child.id));
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const id = drawn.get(node)?.id;
    if (ids.has(id) && !kept.has(id)) kept.set(id, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const child of wanted) {
    const node = kept.get(child.id) ?? (child.tag ? document.createElement(child.tag) : new Text());
    kept.delete(child.id);
    patch(node, child, mounts);
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function patch(node, child, mounts) {
  const earlier = drawn.get(node);
  drawn.set(node, child);
  if (!child.tag) {
    if (node.data !== child.text) node.data = child.text;
    return;
  }
  // Children first: a <select> needs its options before its value.
  patchChildren(node, child.children, mounts);
  for (const name of Object.keys({ ...earlier?.props, ...child.props })) {
    if (name !== "key" && name !== "onmount" && child.props[name] !== earlier?.props[name]) {
      setProperty(node, name, child.props[name]);
    }
  }
  if (!earlier && child.props.onmount) mounts.push(() => child.props.onmount(node));
}

function setProperty(node, name, value) {
  if (name.startsWith("on")) node[name] = value;
  else if (name === "vars") for (const entry of Object.entries(value ?? {})) node.style.setProperty(...entry);
  else if (name === "value" && node.tagName !== "OPTION") setValue(node, String(value ?? ""));
  else if (value === false || value == null) node.removeAttribute(name);
  else node.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : value);
}

function setValue(field, value) {
  // Setting the same text again would move the caret.
  if (field.value !== value) field.value = value;
}
