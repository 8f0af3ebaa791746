// Where the user is, kept in the address so that reloading, Back and bookmarks work.

export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const address = (to) =>
  `#${new URLSearchParams(Object.entries(to).filter(([, value]) => value))}`;

export function go(to) {
  history.pushState(null, "", address(to));
  dispatchEvent(new Event("popstate"));
}
