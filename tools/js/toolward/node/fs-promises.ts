/** The part of `node:fs/promises` that works on whole files. */

import * as fs from "./fs";

function promised<Args extends unknown[], Value>(action: (...args: Args) => Value) {
  return async (...args: Args) => action(...args);
}

export const access = promised(fs.accessSync);
export const appendFile = promised(fs.appendFileSync);
export const copyFile = promised(fs.copyFileSync);
export const mkdir = promised(fs.mkdirSync);
export const mkdtemp = promised(fs.mkdtempSync);
export const readdir = promised(fs.readdirSync);
export const readFile = promised(fs.readFileSync);
export const rename = promised(fs.renameSync);
export const rm = promised(fs.rmSync);
export const rmdir = promised(fs.rmdirSync);
export const stat = promised(fs.statSync);
export const unlink = promised(fs.unlinkSync);
export const writeFile = promised(fs.writeFileSync);
