import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const packages = fileURLToPath(new URL("packages", import.meta.url));

export default defineConfig({
  resolve: {
    // Tests import sibling packages from source. The command's tests run the build.
    alias: [
      { find: /^@segmentstream\/([\w-]+)$/, replacement: `${packages}/$1/src/index.ts` },
      { find: /^@segmentstream\/([\w-]+)\/(.+)$/, replacement: `${packages}/$1/src/$2.ts` },
    ],
  },
  test: {
    include: ["{packages/*,scripts,examples}/test/**/*.test.ts"],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // The default of one second is too little on a busy machine.
    expect: { poll: { timeout: 30_000 } },
    onConsoleLog: (text) => (text.includes("oidc-provider") ? false : undefined),
    env: {
      TURBO_TELEMETRY_DISABLED: "1",
      METADATA_SERVER_DETECTION: "none",
      AWS_EC2_METADATA_DISABLED: "true",
      npm_config_update_notifier: "false",
    },
    typecheck: { enabled: true, include: ["packages/*/test/**/*.test-d.ts"], tsconfig: "tsconfig.test.json" },
  },
});
