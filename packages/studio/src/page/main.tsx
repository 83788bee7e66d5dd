import { render } from "preact";
import { App } from "./app.js";
import "./styles/base.css";
import "./styles/parts.css";
import "./styles/graph.css";
import "./styles/calendar.css";
import "./styles/runs.css";

render(<App />, document.getElementById("app") as HTMLElement);
