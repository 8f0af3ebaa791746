// What the browser remembers. A browser that forbids storage remembers it until the next reload.

function store(area) {
  const fallback = new Map();
  return {
    get(name) {
      try {
        return window[area].getItem(`sleuth.${name}`);
      } catch {
        return fallback.get(name) ?? null;
      }
    },
    set(name, value) {
      try {
        window[area].setItem(`sleuth.${name}`, value);
      } catch {
        fallback.set(name, value);
      }
    },
    clear() {
      try {
        const own = Object.keys(window[area]).filter((name) => name.startsWith("sleuth."));
        for (const name of own) window[area].removeItem(name);
      } catch {
        fallback.clear();
      }
    },
  };
}

export const lasting = store("localStorage");
export const forThisTab = store("sessionStorage");
