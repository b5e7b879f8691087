/**
 * xterm.js writes <style> elements and style attributes, which the page's content policy forbids.
 * This document makes elements that do the same through the CSS object model, which it allows.
 */
export function documentForXterm(): { document: Document; dispose: () => void } {
  const sheets: CSSStyleSheet[] = [];

  function styleElement(): HTMLElement {
    const sheet = new CSSStyleSheet();
    sheets.push(sheet);
    document.adoptedStyleSheets.push(sheet);
    return Object.defineProperty(document.createElement('template'), 'textContent', {
      set: (rules: string) => sheet.replaceSync(rules),
    });
  }

  function createElement(tag: string): HTMLElement {
    if (tag === 'style') return styleElement();
    const element = document.createElement(tag);
    element.setAttribute = (name, value) => {
      if (name === 'style') element.style.cssText = value;
      else Element.prototype.setAttribute.call(element, name, value);
    };
    return element;
  }

  return {
    document: new Proxy(document, {
      get(real, key) {
        const value: unknown = key === 'createElement' ? createElement : Reflect.get(real, key);
        return typeof value === 'function' ? (value.bind(real) as unknown) : value;
      },
    }),
    dispose() {
      document.adoptedStyleSheets = document.adoptedStyleSheets.filter(
        (sheet) => !sheets.includes(sheet),
      );
    },
  };
}
