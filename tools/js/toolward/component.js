// The component's entry point. The bundler finds tool.ts or tool.js.

import "./fetch";
import tools from "../tool";
import { providerOf } from "./provider";

export const provider = providerOf(tools);
