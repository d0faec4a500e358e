export async function crash(text: string): Promise<unknown> {
  // jco rewrites this pattern, which must not lose the file's lines.
  const [word = ""] = text.match(/\p{L}+/u) ?? [];
  await Promise.resolve();
  return JSON.parse(word);
}

export function crashInTimer(): Promise<never> {
  return new Promise(() => {
    setTimeout(() => {
      throw new RangeError("too late");
    }, 1);
  });
}
