// What the browser remembers. If storage is forbidden or full, it lasts until the next reload.

function store(area) {
  const fallback = new Map();
  return {
    get(name) {
      try {
        return fallback.get(name) ?? window[area].getItem(`sleuth.${name}`);
      } catch {
        return null;
      }
    },
    set(name, value) {
      try {
        window[area].setItem(`sleuth.${name}`, value);
        fallback.delete(name);
      } catch {
        fallback.set(name, String(value));
      }
    },
    clear() {
      fallback.clear();
      try {
        const own = Object.keys(window[area]).filter((name) => name.startsWith("sleuth."));
        for (const name of own) window[area].removeItem(name);
      } catch {
        // It is forbidden, and so holds nothing.
      }
    },
  };
}

export const lasting = store("localStorage");
export const forThisTab = store("sessionStorage");
