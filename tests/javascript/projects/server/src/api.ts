const BASE = process.env.TICKETS_URL;
if (!BASE) {
  console.error("TICKETS_URL is required");
  process.exit(1);
}

export async function get(path: string): Promise<string[]> {
  const response = await fetch(new URL(path, BASE));
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return (await response.json()).slice(0, 2);
}
