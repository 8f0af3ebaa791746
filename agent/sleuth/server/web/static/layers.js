// Lays a directed graph out in rows, with each source above its targets and no row too wide.
//
// An edge that spans rows gets a narrow slot in each row between, so it passes behind no box.
// Edges that run down to one target share their slots, and so join like streams.

export const HEIGHT = 42;
const [GAP_X, GAP_Y, GAP_SLOT, MARGIN, SWEEPS] = [16, 38, 12, 8, 8];

const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

/** Sources first, and nodes with no edge last. A cycle is broken at the node that gives most and takes least. */
function ordered(nodes, edges) {
  const order = [];
  const linked = new Set(edges.flatMap(({ source, target }) => [source, target]));
  const ids = nodes.map((node) => node.id);
  const left = new Set(ids.filter((id) => linked.has(id)));
  while (left.size) {
    const live = edges.filter(({ source, target }) => left.has(source) && left.has(target));
    const weight = (end, id) => sum(live.filter((e) => e[end] === id).map((e) => e.weight ?? 1));
    const rank = (id) => weight("target", id) / (weight("source", id) + weight("target", id) || 1);
    order.push([...left].reduce((best, id) => (rank(id) < rank(best) ? id : best)));
    left.delete(order.at(-1));
  }
  return [...order, ...ids.filter((id) => !linked.has(id))];
}

const gap = (a, b) => (a.node && b.node ? GAP_X : GAP_SLOT);
const span = (row) => sum(row.map((item, at) => item.width + (at && gap(row[at - 1], item))));

const emptiest = (rows) => rows.reduce((best, row) => (span(row) <= span(best) ? row : best));

function slot(row, level, stream) {
  const shared = row.find((item) => item.stream === stream);
  if (!shared) row.push({ width: 0, level, stream, above: [], below: [] });
  return shared ?? row.at(-1);
}

function inRows(nodes, edges, room) {
  const boxes = new Map();
  const rows = [];
  for (const id of ordered(nodes, edges)) {
    const node = nodes.find((each) => each.id === id);
    const box = { node, width: node.width, above: [], below: [] };
    const touching = edges.filter(({ source, target }) => source === id || target === id);
    const placed = touching.map(({ source, target }) => boxes.get(source) ?? boxes.get(target));
    box.level = Math.max(-1, ...placed.filter(Boolean).map((each) => each.level)) + 1;
    if (!touching.length && rows.length) box.level = rows.indexOf(emptiest(rows));
    while (rows[box.level] && span([...rows[box.level], box]) > room) box.level += 1;
    (rows[box.level] ??= []).push(box);
    boxes.set(id, box);
  }
  const routes = edges.map((edge) => {
    const ends = [boxes.get(edge.source), boxes.get(edge.target)];
    const [top, bottom] = ends.toSorted((a, b) => a.level - b.level);
    const isUpward = top !== ends[0];
    const stream = isUpward || edge.apart ? edge : bottom;
    const stops = [top];
    for (let level = top.level + 1; level <= bottom.level; level += 1) {
      const stop = level === bottom.level ? bottom : slot(rows[level], level, stream);
      stop.above.push(stops.at(-1));
      stops.at(-1).below.push(stop);
      stops.push(stop);
    }
    return { edge, stops, isUpward };
  });
  return { rows, routes };
}

/** Moves each item of a row as near to the middle of its neighbours as the others allow. */
function settle(row, neighbours, width) {
  for (const item of row) {
    const near = neighbours(item);
    item.wish = near.length ? sum(near.map((each) => each.x)) / near.length : item.x;
  }
  row.sort((a, b) => a.wish - b.wish);
  const offsets = row.map((item, at) => span(row.slice(0, at + 1)) - item.width / 2);
  const runs = []; // items that touch move as one, by the mean of the shifts that they wish for
  const shift = (run) => sum(run) / run.length;
  for (const [at, item] of row.entries()) {
    runs.push([item.wish - offsets[at]]);
    while (runs.length > 1 && shift(runs.at(-2)) > shift(runs.at(-1))) {
      runs.at(-2).push(...runs.pop());
    }
  }
  const shifts = runs.flatMap((run) => run.map(() => shift(run)));
  const most = width - MARGIN - span(row);
  row.forEach((item, at) => (item.x = offsets[at] + clamp(shifts[at], MARGIN, most)));
}

/** Where an edge meets an item. The edges of one side stand side by side, and do not cross. */
function port(item, side, other) {
  const others = [...new Set(item[side])].sort((a, b) => a.x - b.x);
  const step = Math.min(18, item.width / (others.length + 1));
  return item.x + (others.indexOf(other) - (others.length - 1) / 2) * step;
}

function path({ stops, isUpward }) {
  const aside = isUpward ? 7 : 0; // or an edge and its opposite would be one line
  const points = stops.slice(1).flatMap((stop, at) => [
    [port(stops[at], "below", stop) + (stops[at].node ? aside : 0), stops[at].y + HEIGHT],
    [port(stop, "above", stops[at]) + (stop.node ? aside : 0), stop.y],
  ]);
  if (isUpward) points.reverse();
  const tip = isUpward ? -7 : 7;
  points.at(-1)[1] -= tip;
  const curves = points.slice(1).map(([x, y], at) => {
    const middle = (points[at][1] + y) / 2;
    return `C${points[at][0]} ${middle} ${x} ${middle} ${x} ${y}`;
  });
  return `M${points[0].join(" ")}${curves.join("")}v${tip}`;
}

/**
 * A node has an `id` and a `width`. An edge has a `source`, a `target` and perhaps a `weight`, and
 * with `apart` it joins no other.
 */
export function layOut(nodes, edges, room) {
  const between = edges.filter(({ source, target }) => source !== target);
  const { rows, routes } = inRows(nodes, between, room - 4 * GAP_SLOT);
  const widest = Math.max(...rows.map(span)) + 2 * MARGIN;
  const width = Math.ceil(Math.max(widest, Math.min(room, widest * 1.3)));
  for (const item of rows.flat()) {
    Object.assign(item, { x: width / 2, y: MARGIN + item.level * (HEIGHT + GAP_Y) });
  }
  for (let sweep = 0; sweep < SWEEPS; sweep += 1) {
    for (const row of rows) settle(row, (item) => item.above, width);
    for (const row of rows.toReversed()) settle(row, (item) => item.below, width);
  }
  for (const row of rows) settle(row, (item) => [...item.above, ...item.below], width);
  const left = Math.min(...rows.flat().map((item) => item.x - item.width / 2)) - MARGIN;
  for (const item of rows.flat()) item.x -= left;
  return {
    width: Math.ceil(Math.max(...rows.flat().map((item) => item.x + item.width / 2)) + MARGIN),
    height: rows.length * (HEIGHT + GAP_Y) - GAP_Y + 2 * MARGIN,
    boxes: rows.flat().filter((item) => item.node),
    paths: routes.map((route) => ({ edge: route.edge, d: path(route) })),
  };
}
