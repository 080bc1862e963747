# Temporal on PostgreSQL, its UI, an S3 server, two Tempeh workers and Tempeh's server, with every port on loopback.
#
#   export TEMPEH_KEY=$(openssl rand -base64 32)    # keep it: nothing else opens the store
#   docker compose up --build --detach
#
#   export TEMPEH_URL=http://127.0.0.1:8420
#   export TEMPEH_TOKEN=$(docker compose exec -T server tempeh token create first --role admin)
#
# These workers have no sandbox, so only administrators may bring modules: docs/sandbox.md says how to add it.
# The console is at TEMPEH_URL, and Temporal's UI at http://127.0.0.1:8233. For direct access, keep the key and set:
#
#   export TEMPORAL_ADDRESS=127.0.0.1:7233
#   export TEMPEH_STORE=s3://tempeh/store TEMPEH_STORE_ENDPOINT=http://127.0.0.1:8333
#   export TEMPEH_STORE_ACCESS_KEY_ID=tempeh TEMPEH_STORE_SECRET_ACCESS_KEY=tempeh-local
#
# Temporal has no authentication here, and the passwords have defaults: set POSTGRES_PASSWORD and S3_SECRET_KEY.
name: tempeh

x-checks: &checks
  interval: 5s
  timeout: 5s
  retries: 12
  start_period: 60s

x-worker: &worker
  build: .
  command: [tempeh, worker]
  restart: unless-stopped
  # A supervisor dies with its container, and its apply is then recovered as after a crash.
  stop_grace_period: 10m
  environment:
    TEMPORAL_ADDRESS: temporal:7233
    TEMPEH_KEY: ${TEMPEH_KEY:?set it to the key of the store. For a new store run openssl rand -base64 32}
    TEMPEH_STORE: s3://tempeh/store
    TEMPEH_STORE_ENDPOINT: http://s3:8333
    # Modules never see these, so AWS_* is free for their own credentials.
    TEMPEH_STORE_ACCESS_KEY_ID: tempeh
    TEMPEH_STORE_SECRET_ACCESS_KEY: &s3-secret ${S3_SECRET_KEY:-tempeh-local}
    TEMPEH_METRICS_ADDRESS: 127.0.0.1:9464
  depends_on:
    temporal-namespace: { condition: service_completed_successfully }
    s3-bucket: { condition: service_completed_successfully }
  healthcheck:
    <<: *checks
    test:
      - CMD
      - node
      - -e
      - "fetch('http://127.0.0.1:9464/healthz').then((r) => process.exit(r.ok ? 0 : 1), () => process.exit(1))"

services:
  postgresql:
    image: postgres:16.13-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: &postgres-password ${POSTGRES_PASSWORD:-temporal-local}
    volumes: [postgresql:/var/lib/postgresql/data]
    healthcheck:
      <<: *checks
      # Over TCP, because the image's first-run set-up already answers on the Unix socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=temporal]

  temporal-schema:
    image: temporalio/admin-tools:1.31.0
    restart: on-failure:5
    environment:
      SQL_PASSWORD: *postgres-password
    entrypoint: [/bin/sh, -euc]
    command:
      - |
        sql() { temporal-sql-tool --plugin postgres12 --ep postgresql -p 5432 -u temporal --db "$$@"; }
        migrate() {
          sql "$$1" create
          sql "$$1" setup-schema -v 0.0
          sql "$$1" update-schema -d "/etc/temporal/schema/postgresql/v12/$$2/versioned"
        }
        migrate temporal temporal
        migrate temporal_visibility visibility
    depends_on:
      postgresql: { condition: service_healthy }

  temporal:
    image: temporalio/server:1.31.0
    restart: unless-stopped
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgresql
      POSTGRES_USER: temporal
      POSTGRES_PWD: *postgres-password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/config/dynamicconfig/tempeh.yaml
    configs:
      - { source: temporal, target: /etc/temporal/config/dynamicconfig/tempeh.yaml }
    ports: ["127.0.0.1:7233:7233"]
    depends_on:
      temporal-schema: { condition: service_completed_successfully }
    healthcheck:
      <<: *checks
      test: [CMD, nc, -z, 127.0.0.1, "7233"]

  temporal-namespace:
    image: temporalio/admin-tools:1.31.0
    restart: on-failure:10
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    entrypoint: [/bin/sh, -euc]
    command:
      - |
        temporal operator namespace describe --namespace default ||
          temporal operator namespace create --namespace default --retention 168h
    depends_on:
      temporal: { condition: service_healthy }

  temporal-ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports: ["127.0.0.1:8233:8080"]
    depends_on:
      temporal: { condition: service_healthy }
    healthcheck:
      <<: *checks
      test: [CMD, nc, -z, 127.0.0.1, "8080"]

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only the S3 gateway asks for credentials, so the rest listens inside the container alone.
    command:
      - server
      - -s3
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
      - -master.telemetry=false
      - -master.volumePreallocate=false
    environment:
      AWS_ACCESS_KEY_ID: tempeh
      AWS_SECRET_ACCESS_KEY: *s3-secret
    volumes: [s3:/data]
    ports: ["127.0.0.1:8333:8333"]
    healthcheck:
      <<: *checks
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]

  s3-bucket:
    image: chrislusf/seaweedfs:4.18
    restart: on-failure:5
    network_mode: service:s3
    entrypoint: [/bin/sh, -euc]
    # By default SeaweedFS answers a write before it is on the disk.
    command:
      - |
        run() { echo "$$1" | weed shell -master=127.0.0.1:9333; }
        run s3.bucket.list | grep -qw tempeh || run 's3.bucket.create -name tempeh'
        run 'fs.configure -locationPrefix=/buckets/tempeh/ -fsync -apply'
        run s3.bucket.list | grep -w tempeh
    depends_on:
      s3: { condition: service_healthy }

  worker-1:
    <<: *worker
    volumes: [worker-1:/var/lib/tempeh]

  worker-2:
    <<: *worker
    volumes: [worker-2:/var/lib/tempeh]

  server:
    <<: *worker
    command: [tempeh, serve, --listen, "0.0.0.0:8420", --temporal-ui, "http://127.0.0.1:8233"]
    stop_grace_period: 10s
    ports: ["127.0.0.1:8420:8420"]
    healthcheck:
      <<: *checks
      test:
        - CMD
        - node
        - -e
        - "fetch('http://127.0.0.1:8420/healthz').then((r) => process.exit(r.ok ? 0 : 1), () => process.exit(1))"

configs:
  temporal:
    # Task priority is exact only within one partition.
    content: |
      matching.numTaskqueueReadPartitions: [{ value: 1 }]
      matching.numTaskqueueWritePartitions: [{ value: 1 }]

volumes:
  postgresql:
  s3:
  worker-1:
  worker-2:
