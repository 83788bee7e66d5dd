# docs/deploying.md says how to build and run this.
FROM node:24-slim
RUN install -d -o node -g node /app /app/.segmentstream
USER node
WORKDIR /app

COPY --chown=node:node . .
RUN npm install --omit=dev --no-audit --no-fund && npm cache clean --force

# The default warehouse, the ticks, the alerts and the events that are still to be delivered.
VOLUME /app/.segmentstream
EXPOSE 4780
HEALTHCHECK --interval=30s --timeout=15s --start-period=60s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:4780/health').then(({ ok }) => process.exit(ok ? 0 : 1))"]

# Not through npm or a shell, so that signals reach the server.
ENTRYPOINT ["node", "node_modules/@segmentstream/cli/bin/segmentstream.js"]
CMD ["serve", "--host", "0.0.0.0", "--port", "4780", "--log-format", "json"]
