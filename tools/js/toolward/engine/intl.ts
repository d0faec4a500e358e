/**
 * The engine has no `Intl`, and its `toLocale…` methods ignore their arguments. FormatJS supplies them,
 * but falls back in silence where it lacks data. Here each such case is an error.
 */

import { facts, type IntlFacts } from "./facts";

type Options = { calendar?: string; timeZone?: string } | undefined;
type Method = (this: unknown, locales?: unknown, options?: Options) => unknown;

interface Formatter {
  __addLocaleData(data: object): void;
  localeData: Record<string, unknown>;
  availableLocales: Set<string>;
}

const FORMATTERS = ["PluralRules", "NumberFormat", "DateTimeFormat", "ListFormat", "RelativeTimeFormat"];
const CALENDARS = ["gregory", "iso8601"];
const DATE_FIELDS = ["year", "month", "day", "weekday", "dateStyle"];
const TIME_FIELDS = ["hour", "minute", "second", "dayPeriod", "fractionalSecondDigits", "timeStyle"];
/** For each method, the options of which it needs one, and the fields that it shows when it has none. */
const DATE_METHODS = {
  toLocaleString: [[...DATE_FIELDS, ...TIME_FIELDS], ["year", "month", "day", "hour", "minute", "second"]],
  toLocaleDateString: [DATE_FIELDS, ["year", "month", "day"]],
  toLocaleTimeString: [TIME_FIELDS, ["hour", "minute", "second"]],
} as const;
/** The first date in a locale takes about a second, so that is done in the snapshot. Each adds to its size. */
const PREPARED_LOCALES = 4;
/** The languages whose letters change case in a way of their own. */
const SPECIAL_CASING = /^(tr|az|lt|el)\b/i;

/** From each locale that the build holds, in lower case, to its usual calendar. */
const calendars = new Map<string, string>();

/** The tags of a `locales` argument. */
export function tagsOf(locales: unknown): string[] {
  return [locales ?? []].flat().map(String);
}

/** Makes each distinct formatter once, since making one costs a hundred times what using it does. */
export function remembered<Made>(make: (locales: unknown, options?: object) => Made): typeof make {
  const made = new Map<string, Made>();
  return (locales, options) => {
    const key = locales === undefined && options === undefined ? "" : JSON.stringify([tagsOf(locales), options]);
    const found = made.get(key) ?? make(locales, options);
    made.set(key, found);
    return found;
  };
}

function requireLocale(locales: unknown): string {
  const [tag = "en-US"] = tagsOf(locales).filter((asked) => asked !== "default");
  const [base = tag] = tag.split("-u-");
  const calendar = calendars.get(base.toLowerCase());
  if (calendar) return /-u-.*\bca-([a-z0-9]+)/.exec(tag)?.[1] ?? calendar;
  throw new RangeError(
    `this tool was built without the locale ${base}: add "toolward": { "locales": ["${base}"] } to its package.json`,
  );
}

function requireDateSupport(locales: unknown, options: Options): void {
  const usual = requireLocale(locales);
  const calendar = options?.calendar ?? usual;
  if (!CALENDARS.includes(calendar)) {
    throw new RangeError(`the ${calendar} calendar is not available in a tool: ask for \`calendar: "gregory"\``);
  }
}

/** Has a function or a constructor look at its `locales` and `options` first. */
function guard(owner: object, name: string, check: (locales: unknown, options: Options) => void): void {
  const checked = <Value>([locales, options]: unknown[], proceed: () => Value): Value => {
    check(locales, options as Options);
    try {
      return proceed();
    } catch (error) {
      // FormatJS has the wrong words for this, and the zone often comes from a model.
      const zone = (options as Options)?.timeZone;
      const isZone = zone !== undefined && error instanceof RangeError && error.message === "Invalid timeZoneName";
      throw isZone ? new RangeError(`Invalid time zone specified: ${zone}`) : error;
    }
  };
  const value = new Proxy(Reflect.get(owner, name) as Method, {
    apply: (target, self, args) => checked(args, () => Reflect.apply(target, self, args)),
    construct: (target, args, type) => checked(args, () => Reflect.construct(target, args, type)),
  });
  Object.defineProperty(owner, name, { value, writable: true, configurable: true });
}

function missing(name: string): never {
  throw new TypeError(`Intl.${name} is not available in a tool: import a polyfill's "polyfill-force" module first`);
}

/** A file of data has one tag, such as `de`. It is shared by each spelling of that, such as `de-DE`. */
function addUnder([locale = "", ...others]: string[], formatter: Formatter, data: object): void {
  formatter.__addLocaleData({ ...data, locale });
  for (const other of others) {
    formatter.localeData[other] = formatter.localeData[locale];
    formatter.availableLocales.add(other);
  }
}

function installDateMethods(): void {
  for (const [name, [wanted, usual]] of Object.entries(DATE_METHODS)) {
    const formatter = remembered((locales, options = {}) => {
      const hasFields = wanted.some((field) => Reflect.get(options, field) !== undefined);
      const defaults = hasFields ? {} : Object.fromEntries(usual.map((field) => [field, "numeric"]));
      return new Intl.DateTimeFormat(tagsOf(locales), { ...options, ...defaults });
    });
    Reflect.set(Date.prototype, name, function (this: Date, locales?: unknown, options?: object) {
      return Number.isNaN(this.getTime()) ? "Invalid Date" : formatter(locales, options).format(this);
    });
  }
}

function installFormatters({ installFormatters, locales, named }: IntlFacts): void {
  installFormatters();
  for (const { tags, calendar, addData } of locales) {
    const receivers = FORMATTERS.map((name) => {
      const formatter = Reflect.get(Intl, name) as Formatter;
      return [name, { __addLocaleData: (data: object) => addUnder(tags, formatter, data) }];
    });
    addData(Object.fromEntries(receivers));
    for (const tag of tags) calendars.set(tag.toLowerCase(), calendar);
  }
  for (const name of FORMATTERS) guard(Intl, name, name === "DateTimeFormat" ? requireDateSupport : requireLocale);
  installDateMethods();
  for (const { tags } of locales.slice(0, PREPARED_LOCALES)) new Intl.DateTimeFormat(tags, { calendar: "gregory" });
  // Packages test for these and do without, so only what the author names becomes an error.
  for (const name of named.filter((name) => /^[A-Z]/.test(name) && !(name in Intl))) {
    Reflect.set(Intl, name, function () {
      missing(name);
    });
  }
}

export function installIntl(): void {
  Object.assign(globalThis, { Intl: {} });
  if (facts.intl) installFormatters(facts.intl);
  else for (const name of Object.keys(DATE_METHODS)) guard(Date.prototype, name, requireDateSupport);
  for (const type of [Number, BigInt]) guard(type.prototype, "toLocaleString", requireLocale);
  for (const name of ["toLocaleLowerCase", "toLocaleUpperCase"]) {
    guard(String.prototype, name, (locales) => {
      const [tag = ""] = tagsOf(locales);
      if (SPECIAL_CASING.test(tag)) throw new RangeError(`${name} is not available for ${tag} in a tool`);
    });
  }
  // The engine's own would not pass the arguments on.
  Array.prototype.toLocaleString = function (this: { toLocaleString: Method }[], locales?: unknown, options?: object) {
    return Array.from(this, (item) => item?.toLocaleString(locales, options)).join();
  };
}
