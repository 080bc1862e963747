# A Tempeh worker, with OpenTofu. Debian and not Alpine, because Temporal's SDK needs glibc.
FROM ghcr.io/opentofu/opentofu:1.11.5-minimal AS tofu

FROM node:22.22.2-bookworm-slim AS build
WORKDIR /opt/tempeh
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY scripts/build.mjs scripts/
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts && rm -rf node_modules/.cache src scripts

FROM node:22.22.2-bookworm-slim
# git and ssh fetch modules, and bubblewrap is for --sandbox. tini reaps the supervisors and providers that outlive their parents.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends bubblewrap ca-certificates git openssh-client tini \
  && rm -rf /var/lib/apt/lists/* \
  && install --directory --owner=node --group=node --mode=0700 /var/lib/tempeh
COPY --from=tofu /usr/local/bin/tofu /usr/local/bin/tofu
COPY --from=build /opt/tempeh /opt/tempeh
RUN ln -s /opt/tempeh/dist/cli/main.js /usr/local/bin/tempeh

ENV NODE_ENV=production TEMPEH_HOME=/var/lib/tempeh TEMPEH_METRICS_ADDRESS=127.0.0.1:9464
# The image's `node` user, by number, so that Kubernetes can tell that it is not root.
USER 1000:1000
WORKDIR /home/node
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:9464/healthz').then((r) => process.exit(r.ok ? 0 : 1), () => process.exit(1))"]
ENTRYPOINT ["tini", "--"]
CMD ["tempeh", "worker"]
