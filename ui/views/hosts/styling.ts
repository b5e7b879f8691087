/**
 * xterm.js writes <style> elements and the style attributes of spans, which the page's content
 * policy forbids. These make both go through the CSS object model, which it allows.
 */
const create = (tag: string) => document.createElementNS('http://www.w3.org/1999/xhtml', tag);

function styleElement(): HTMLElement {
  const sheet = new CSSStyleSheet();
  document.adoptedStyleSheets.push(sheet);
  const element = create('template');
  element.remove = () => {
    document.adoptedStyleSheets = document.adoptedStyleSheets.filter((other) => other !== sheet);
  };
  return Object.defineProperty(element, 'textContent', {
    set: (rules: string) => sheet.replaceSync(rules),
  });
}

/** xterm.js takes a document as an option, but uses the global one for some of each. */
export function allowXtermStyles(): void {
  Object.assign(document, {
    createElement: (tag: string) => (tag === 'style' ? styleElement() : create(tag)),
  });
  HTMLSpanElement.prototype.setAttribute = function (name, value) {
    if (name === 'style') this.style.cssText = value;
    else Element.prototype.setAttribute.call(this, name, value);
  };
}
