import { render } from "preact";
import { App } from "./app.js";
import { escapeAllText } from "./data/printable.js";
import "./styles/base.css";
import "./styles/parts.css";
import "./styles/graph.css";
import "./styles/calendar.css";
import "./styles/runs.css";

escapeAllText();
render(<App />, document.getElementById("app") as HTMLElement);
