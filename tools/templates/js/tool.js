import { InvalidInput } from "./toolward";

/** @type {import("./toolward").Tool<{ text: string }>} */
export default {
  name: "{{name}}",
  description: "Repeats a text, and says how many words it has.",
  risk: "safe",
  idempotent: true,
  inputSchema: {
    type: "object",
    properties: { text: { type: "string", description: "The text whose words to count." } },
    required: ["text"],
    additionalProperties: false,
  },
  run({ text }) {
    const words = text.match(/\S+/g);
    if (!words) throw new InvalidInput("the text has no words");
    return `${text} (words: ${words.length})`;
  },
};
