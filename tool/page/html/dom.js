// Makes elements. Text only ever goes in as text.

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, properties);
  made.append(...children);
  return made;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
export function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  return made;
}

/**
 * Hides the element if there is no text.
 * @param {string} id
 * @param {string} text
 */
export function showText(id, text) {
  Object.assign(byId(id), { textContent: text, hidden: !text });
}

/**
 * @param {string} id
 * @param {string[]} texts
 */
export function showList(id, texts) {
  byId(id).replaceChildren(...texts.map((text) => element("li", {}, text)));
  byId(id).hidden = !texts.length;
}

/**
 * Returns a function that calls `make` again only when its arguments have changed.
 * @template {unknown[]} Keys
 * @template Result
 * @param {(...keys: Keys) => Result} make
 * @returns {(...keys: Keys) => Result}
 */
export function remembering(make) {
  /** @type {{ keys: Keys, result: Result } | undefined} */
  let last;
  return (...keys) => {
    if (!last || keys.some((key, i) => key !== last?.keys[i])) last = { keys, result: make(...keys) };
    return last.result;
  };
}
