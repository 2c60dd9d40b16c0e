// A list of buttons that is built as it is scrolled. It is one stop for Tab; arrows move within it.

const LIST_STEP = 60;

class List {
  constructor(element, buttonOf) {
    Object.assign(this, { element, buttonOf, items: [] });
    element.onscroll = () => {
      const left = element.scrollHeight - element.scrollTop - element.clientHeight;
      if (left < 600) this.buildTo(element.children.length);
    };
    element.onkeydown = (event) => {
      const at = [...element.children].indexOf(event.target);
      const steps = {
        ArrowDown: 1,
        ArrowUp: -1,
        PageDown: 10,
        PageUp: -10,
        Home: -Infinity,
        End: Infinity,
      };
      if (!(event.key in steps)) return;
      event.preventDefault();
      const last = Math.min(this.items.length, element.children.length + 2000) - 1;
      this.tabTo(Math.min(Math.max(at + steps[event.key], 0), last)).focus();
    };
  }

  show(items) {
    this.items = items;
    fill(this.element).scrollTop = 0;
    if (items.length) this.tabTo(0);
  }

  /** Marks the item. With `reveal`, it is built if need be and scrolled into view. */
  mark(item, reveal) {
    const { element } = this;
    this.current = item;
    element.querySelector("[aria-current]")?.removeAttribute("aria-current");
    const place = this.items.indexOf(item);
    if (place < 0 || (!reveal && place >= element.children.length)) return;
    const button = Object.assign(this.tabTo(place), { ariaCurrent: true });
    const lowest = button.offsetTop + button.offsetHeight - element.clientHeight;
    element.scrollTop = Math.min(Math.max(element.scrollTop, lowest), button.offsetTop);
  }

  tabTo(place) {
    this.buildTo(place);
    if (this.stop) this.stop.tabIndex = -1;
    return (this.stop = Object.assign(this.element.children[place], { tabIndex: 0 }));
  }

  buildTo(place) {
    for (const item of this.items.slice(this.element.children.length, place + LIST_STEP)) {
      const ariaCurrent = item === this.current || null;
      this.element.append(Object.assign(this.buttonOf(item), { tabIndex: -1, ariaCurrent }));
    }
  }
}
