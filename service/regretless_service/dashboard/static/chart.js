// A line chart with bands. The SVG stretches to its box and the labels are HTML, placed in per
// cent, so nothing is measured and text keeps its size at any width.

import { h, redraw } from "./dom.js";
import { brief, count, interval, moment, number } from "./format.js";

/** The point under the pointer or the arrow keys, and the chart that has it. */
let cursor = null;

/**
 * `points` are {x, time?, [series id]: {estimate, lower?, upper?}}, by rising x.
 * `series` are {id, name}, the foremost first. `unit` names what x counts; with none, it is time.
 * `marks` are {x, time, name, isSnapshot?}.
 */
export function chart({ label, unit, points, series, marks = [] }) {
  const end = points.at(-1).x;
  const levels = ticks(...extent(points, series));
  const [low, high] = [levels[0], levels.at(-1)];
  const x = (value) => (100 * value) / end;
  const y = (value) => 100 - (100 * (value - low)) / (high - low);
  const nearest = (value) =>
    points.reduce((best, each) => (Math.abs(each.x - value) < Math.abs(best.x - value) ? each : best));
  const chosen = cursor?.label === label ? nearest(cursor.x) : null;
  const marked = chosen ?? points.at(-1);

  function choose(point) {
    cursor = point && { label, x: point.x };
    redraw();
  }
  function onpointermove({ clientX, currentTarget }) {
    const box = currentTarget.getBoundingClientRect();
    choose(nearest((end * (clientX - box.left)) / box.width));
  }
  function onkeydown(event) {
    const at = points.indexOf(marked);
    const next = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: points.length - 1 }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    choose(points[next] ?? marked);
  }
  function trace(id, field) {
    const known = points.filter((point) => point[id][field] != null);
    return known.map((point) => `${x(point.x).toFixed(2)},${y(point[id][field]).toFixed(2)}`);
  }

  const backToFront = series.toReversed();
  const leave = () => choose(null);
  const handlers = { onpointermove, onkeydown, onpointerleave: leave, onblur: leave };
  const description = `${label}. The arrow keys read its values.`;
  const widest = Math.max(...levels.map((level) => brief(level).length));
  return h("div.chart", { style: `padding-left:${widest + 1.5}ch` },
    h("div.plot", { tabindex: 0, role: "group", "aria-label": description, ...handlers },
      levels.map((level) => h("span.level", { style: `top:${y(level)}%` }, h("span", brief(level)))),
      h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
        backToFront.map(({ id }) => h("polygon.band", {
          class: id, points: [...trace(id, "upper"), ...trace(id, "lower").reverse()].join(" "),
        })),
        backToFront.map(({ id }) => h("polyline.line", { class: id, points: trace(id, "estimate").join(" ") }))),
      backToFront.map(({ id }) => marked[id].estimate != null &&
        h("span.dot", { class: id, style: `left:${x(marked.x)}%;top:${y(marked[id].estimate)}%` })),
      marks.map(({ x: at, time, name, isSnapshot }) => h("span.event",
        { class: isSnapshot && "kept", style: `left:${x(at)}%`, role: "img", "aria-label": name, title: `${name}, ${moment(time)}` })),
      h("div", { "aria-live": "polite" }, chosen && readout(chosen, x(chosen.x), series, unit))),
    h("div.axis", ticks(0, end).filter((at) => Number.isInteger(at) && at && x(at) <= 95).map((at) =>
      h("span", { style: `left:${x(at)}%` }, unit && brief(at),
        points[0].time && h("small", moment(unit ? nearest(at).time : points[0].time + at))))));
}

export function legend(series) {
  return h("span.legend", series.map(({ id, name }) => h("span.series", { class: id }, name)));
}

function readout(point, left, series, unit) {
  return h("div.cursor", { style: `left:${left}%`, class: left > 50 && "flipped" },
    h("div.readout",
      h("p.note", [unit && `${count(point.x)} ${unit}`, point.time && moment(point.time)].filter(Boolean).join(" · ")),
      series.map(({ id, name }) => h("p",
        h("span.series", { class: id }, name), h("b", number(point[id].estimate)),
        point[id].lower != null && h("span.note", interval(point[id]))))));
}

/** Every estimate, and the later bands: the first are so wide that they would flatten the rest. */
function extent(points, series) {
  const values = points.flatMap((point, position) => series.flatMap(({ id }) => {
    const { estimate, lower, upper } = point[id];
    return position >= points.length / 4 ? [estimate, lower, upper] : [estimate];
  })).filter((value) => value != null);
  const [low, high] = [Math.min(0, ...values), Math.max(...values)];
  return [low, high > low ? high : low + 1];
}

/** About five round numbers that span a range. */
function ticks(low, high) {
  const rough = (high - low) / 6;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const [first, last] = [Math.floor(low / step), Math.ceil(high / step)];
  return Array.from({ length: last - first + 1 }, (_, position) => (first + position) * step);
}

/** Places intervals, as a line with a dot, on one scale that spans them all. */
export function intervalScale(all) {
  const ends = all.flatMap(({ lower, upper }) => (lower == null ? [] : [lower, upper]));
  const low = Math.min(0, ...ends);
  const span = Math.max(0, ...ends) - low || 1;
  const at = (value) => (100 * (value - low)) / span;
  return (id, { estimate, lower, upper }) => h("span.range", { class: id, "aria-hidden": "true" },
    lower != null && h("span.span", { style: `left:${at(lower)}%;right:${100 - at(upper)}%` }),
    estimate != null && h("span.dot", { style: `left:${at(estimate)}%` }));
}
