// Preloaded into each measured process: what it has used goes to descriptor 3 as it ends.
process.on("exit", () => require("node:fs").writeSync(3, JSON.stringify(process.resourceUsage())));
