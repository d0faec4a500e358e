/** What the bundler learns only once the bundle is complete. It appends a function that returns them. */

export interface Facts {
  /** Where the bundle's code came from: its line and column, the file, and the line there (0 in a package). */
  origins: [line: number, column: number, file: string, sourceLine: number][];
  /** The variables that the source names in a need, such as `env:API_KEY`. */
  variables: string[];
  /** Present when the code uses `Intl`. */
  intl?: IntlFacts;
  /** Present when the code compares text as people sort it. */
  collation?: Collation;
  /** Present when the code normalises text. */
  normalization?: Normalization;
}

export interface IntlFacts {
  installFormatters(): void;
  locales: { tags: string[]; calendar: string; addData(intl: object): void }[];
  /** The names after `Intl.` in the author's own code. */
  named: string[];
}

export interface Collation {
  /** Every known character in order, each after a digit for the first level at which it differs from the last. */
  order: string;
  /** Characters that sort as a run of others, such as ß, and the level at which they differ from it. */
  expansions: Record<string, [run: string, level: number]>;
}

export interface Normalization {
  canonical: Record<string, string>;
  compatible: Record<string, string>;
  /** From a pair of characters to the one that they compose. */
  composed: Record<string, string>;
  /** The rank of each combining mark's class. */
  classes: Record<string, number>;
}

declare function toolwardBuildFacts(): Facts;

export const facts = toolwardBuildFacts();
