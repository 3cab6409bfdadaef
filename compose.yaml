# The whole cluster on one machine. Fill in .env from .env.example, then: docker compose up -d
name: sidewatch

x-service: &service
  restart: unless-stopped
  security_opt: [no-new-privileges:true]
  logging:
    driver: local

x-sidewatch: &sidewatch
  <<: *service
  build: .
  init: true
  cap_drop: [ALL]
  stop_grace_period: 30s
  env_file:
    - path: settings.env
      required: false
  depends_on:
    kafka: {condition: service_healthy}
    migrate: {condition: service_completed_successfully}

x-environment: &environment
  SIDEWATCH_DB: postgresql://sidewatch@timescaledb:5432/sidewatch
  PGPASSWORD: ${SIDEWATCH_DB_PASSWORD:?Set it in .env}
  SIDEWATCH_KAFKA_SERVERS: kafka:19092
  SIDEWATCH_LOG_FORMAT: json
  SIDEWATCH_METRICS_HOST: 0.0.0.0
  SIDEWATCH_METRICS_PORT: 9100
  SIDEWATCH_PUBLIC_URL: ${SIDEWATCH_PUBLIC_URL:-http://127.0.0.1:8765}

x-healthcheck: &healthcheck
  test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9100/health')"]
  interval: 15s
  timeout: 10s
  start_period: 60s

services:
  kafka:
    <<: *service
    image: apache/kafka:4.4.0
    user: appuser
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      # With no replica, only the disk keeps a message through a power cut.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    ports: ["127.0.0.1:9092:9092"]
    volumes: [kafka:/var/lib/kafka/data]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "kafka:19092"]
      interval: 30s
      timeout: 20s
      start_period: 60s

  timescaledb:
    <<: *service
    image: timescale/timescaledb:2.31.0-pg17
    user: postgres
    command: [postgres, -c, timescaledb.telemetry_level=off]
    environment:
      POSTGRES_DB: sidewatch
      POSTGRES_USER: sidewatch
      POSTGRES_PASSWORD: ${SIDEWATCH_DB_PASSWORD:?Set it in .env}
      TS_TUNE_MAX_CONNS: 200
    shm_size: 1gb
    ports: ["127.0.0.1:5432:5432"]
    volumes: [timescaledb:/var/lib/postgresql/data]
    healthcheck:
      # Over TCP, which the server that runs during first set-up does not offer.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=sidewatch]
      interval: 5s
      start_period: 60s

  migrate:
    <<: *sidewatch
    command: [migrate]
    restart: on-failure:5
    environment:
      <<: *environment
      SIDEWATCH_READER_PASSWORD: ${SIDEWATCH_READER_PASSWORD:?Set it in .env}
    depends_on:
      timescaledb: {condition: service_healthy}

  # The only service that sees real ids, and so the only one with the key.
  collector:
    <<: *sidewatch
    command: collect ${SIDEWATCH_SOURCES:-bluesky}
    environment:
      <<: *environment
      SIDEWATCH_KEY: ${SIDEWATCH_KEY:?Set it in .env}
      SIDEWATCH_MASTODON_URL: ${SIDEWATCH_MASTODON_URL:-}
      SIDEWATCH_MASTODON_TOKEN: ${SIDEWATCH_MASTODON_TOKEN:-}
      SIDEWATCH_X_TOKEN: ${SIDEWATCH_X_TOKEN:-}
      SIDEWATCH_TRACK: ${SIDEWATCH_TRACK:-}
    healthcheck: *healthcheck

  worker:
    <<: *sidewatch
    command: [worker, --device, cpu]
    environment: *environment
    healthcheck: *healthcheck
    deploy:
      replicas: ${SIDEWATCH_WORKERS:-2}

  # Its torch is built for CUDA 13, so the host needs NVIDIA driver 580 or later.
  gpu-worker:
    <<: *sidewatch
    profiles: [gpu]
    build:
      context: .
      args: {EXTRAS: "cluster,train"}
    command: [worker, --device, cuda]
    environment: *environment
    healthcheck: *healthcheck
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  web:
    <<: *sidewatch
    command: [serve, --host, 0.0.0.0, --port, "8765"]
    environment:
      <<: *environment
      SIDEWATCH_WEB_TOKEN: ${SIDEWATCH_WEB_TOKEN:?Set it in .env}
    depends_on:
      migrate: {condition: service_completed_successfully}
    ports: ["127.0.0.1:8765:8765"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8765/health')"]

  # Writes Grafana's files anew at each start, so that their links lead to SIDEWATCH_PUBLIC_URL.
  grafana-files:
    <<: *sidewatch
    command: [grafana, export, grafana]
    restart: on-failure:5
    environment: *environment
    depends_on: {}
    volumes:
      - grafana-provisioning:/home/sidewatch/grafana/provisioning
      - grafana-dashboards:/home/sidewatch/grafana/dashboards

  grafana:
    <<: *service
    image: grafana/grafana:13.3.1
    user: "472"
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_ADMIN_PASSWORD:?Set it in .env}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      # Or each start could replace the plugins of the pinned image with later ones.
      GF_PLUGINS_PREINSTALL_AUTO_UPDATE: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/overview.json
      GF_SMTP_ENABLED:
      GF_SMTP_HOST:
      GF_SMTP_USER:
      GF_SMTP_PASSWORD:
      GF_SMTP_FROM_ADDRESS:
      SIDEWATCH_DB_HOST: timescaledb:5432
      SIDEWATCH_DB_NAME: sidewatch
      SIDEWATCH_READER_PASSWORD: ${SIDEWATCH_READER_PASSWORD:?Set it in .env}
      SIDEWATCH_GRAFANA_EMAIL: ${SIDEWATCH_GRAFANA_EMAIL:-alerts@example.invalid}
    depends_on:
      migrate: {condition: service_completed_successfully}
      grafana-files: {condition: service_completed_successfully}
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - grafana:/var/lib/grafana
      - grafana-provisioning:/etc/grafana/provisioning:ro
      - grafana-dashboards:/etc/grafana/dashboards:ro
    healthcheck:
      <<: *healthcheck
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:3000/api/health"]

volumes:
  kafka:
  timescaledb:
  grafana:
  grafana-provisioning:
  grafana-dashboards:
