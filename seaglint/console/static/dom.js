// Text reaches the page only as textContent, so a name can never become markup.

export const byId = (id) => document.getElementById(id);

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function setAttribute(element, name, value) {
  if (element.getAttribute(name) !== value) element.setAttribute(name, value);
}

export const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);

/** Describes an SVG element, whose content is a string or a list of shapes. */
export const shape = (tag, attributes, content = []) => ({ tag, attributes, content });

/** Makes an SVG element's children match `shapes`. What is unchanged stays, so it is not painted again. */
export function draw(parent, shapes) {
  shapes.forEach(({ tag, attributes, content }, index) => {
    let element = parent.children[index];
    if (element?.tagName !== tag) {
      const fresh = document.createElementNS("http://www.w3.org/2000/svg", tag);
      if (element) element.replaceWith(fresh);
      else parent.append(fresh);
      element = fresh;
    }
    for (const name of element.getAttributeNames()) if (!(name in attributes)) element.removeAttribute(name);
    for (const [name, value] of Object.entries(attributes)) {
      setAttribute(element, name, typeof value === "number" ? value.toFixed(1) : value);
    }
    if (typeof content === "string") setText(element, content);
    else draw(element, content);
  });
  while (parent.children.length > shapes.length) parent.lastElementChild.remove();
}

/** Keeps an element's size in an object, since asking for it at each redraw would force a layout. */
export function watchSize(element, onChange) {
  const size = { width: 0, height: 0 };
  new ResizeObserver(([{ contentRect }]) => {
    Object.assign(size, { width: contentRect.width, height: contentRect.height });
    onChange();
  }).observe(element);
  return size;
}

export async function paint(canvas, blob) {
  const bitmap = await createImageBitmap(blob);
  if (canvas.width !== bitmap.width || canvas.height !== bitmap.height) {
    Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
  }
  canvas.getContext("2d", { alpha: false }).drawImage(bitmap, 0, 0);
  bitmap.close();
}
