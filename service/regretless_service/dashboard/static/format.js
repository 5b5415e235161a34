// Numbers, times and JSON as text.

const NONE = "–";
const WIDTH = 56;

function formatter(options) {
  const { format } = new Intl.NumberFormat("en", options);
  return (value) => (value == null ? NONE : format(value).replace("-", "−"));
}

/** Three decimals, or three digits of a small number, or four of a large one. */
function measured(options) {
  const usual = formatter({ minimumFractionDigits: 3, maximumFractionDigits: 3, ...options });
  const digits = formatter({ maximumSignificantDigits: 3, ...options });
  const tiny = formatter({ maximumSignificantDigits: 3, notation: "scientific", ...options });
  const large = formatter({ maximumSignificantDigits: 4, notation: "compact", ...options });
  return (value) => {
    const size = Math.abs(value);
    if (size >= 10) return large(value);
    if (size === 0 || size >= 0.01) return usual(value);
    return size < 1e-6 ? tiny(value) : digits(value);
  };
}

/** One decimal, or two digits of a share that would read as 0, unless it is only rounding. */
function share(options) {
  const usual = formatter({ style: "percent", minimumFractionDigits: 1, ...options });
  const digits = formatter({ style: "percent", maximumSignificantDigits: 2, ...options });
  return (value) => (Math.abs(value) > 1e-9 && Math.abs(value) < 0.001 ? digits(value) : usual(value));
}

export const count = formatter({ maximumFractionDigits: 0 });
export const brief = formatter({ notation: "compact", maximumSignificantDigits: 3 });
export const percent = share({});
export const signedPercent = share({ signDisplay: "exceptZero" });
export const number = measured({ signDisplay: "negative" });
export const signed = measured({ signDisplay: "exceptZero" });

export function interval({ lower, upper }, show = number) {
  return lower == null ? NONE : `${show(lower)} to ${show(upper)}`;
}

export function duration(seconds) {
  const units = [[86400, "d"], [3600, "h"], [60, "min"]];
  const [size, unit] = units.find(([each]) => seconds >= each) ?? [1, "s"];
  return `${brief(seconds / size)} ${unit}`;
}

/** The time of day, with the date if it is not today. */
export function moment(milliseconds) {
  const date = new Date(milliseconds);
  const isToday = date.toDateString() === new Date().toDateString();
  const rest = isToday ? { second: "2-digit" } : { month: "short", day: "numeric" };
  return date.toLocaleString("en", { hour: "2-digit", minute: "2-digit", hourCycle: "h23", ...rest });
}

export function words(name) {
  const text = name.replaceAll("_", " ");
  return text[0].toUpperCase() + text.slice(1);
}

/** JSON with each value on one line if it fits, and plain lists filled like a paragraph. */
export function json(value, indent = "", lead = "") {
  if (value === null || typeof value !== "object" || JSON.isRawJSON(value)) return JSON.stringify(value);
  const isList = Array.isArray(value);
  const parts = Object.entries(value).map(([key, each]) => {
    const name = isList ? "" : `${JSON.stringify(key)}: `;
    return name + json(each, `${indent}  `, name);
  });
  const [open, close] = isList ? "[]" : "{}";
  const line = open + parts.join(", ") + close;
  if ((indent + lead + line).length <= WIDTH && !line.includes("\n")) return line;
  const lines = isList && value.every((each) => typeof each !== "object") ? filled(parts) : parts;
  return `${open}\n${lines.map((each) => `${indent}  ${each}`).join(",\n")}\n${indent}${close}`;
}

function filled(parts) {
  const lines = [];
  for (const part of parts) {
    const fits = lines.length > 0 && lines.at(-1).length + part.length < WIDTH - 12;
    lines.push(fits ? `${lines.pop()}, ${part}` : part);
  }
  return lines;
}
