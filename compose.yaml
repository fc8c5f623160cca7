# The many-machine setup, on one host. It reads its secrets from .env: see docs/operations.md.
name: process-studio

x-studio: &studio
  build: .
  restart: unless-stopped
  # Longer than STUDIO_DRAIN_SECONDS, so that steps in flight finish.
  stop_grace_period: 130s
  env_file: .env
  environment:
    DATABASE_URL: postgresql://studio:${POSTGRES_PASSWORD:?}@database/studio
    CELERY_BROKER_URL: redis://broker/0
    STUDIO_SECRET_KEY: ${STUDIO_SECRET_KEY:?}
    STUDIO_ENCRYPTION_KEYS: ${STUDIO_ENCRYPTION_KEYS:?}
    STUDIO_PUBLIC_URL: ${STUDIO_PUBLIC_URL:-http://localhost:8000}
    STUDIO_LOG_FORMAT: json
    STUDIO_S3_BUCKET: studio
    STUDIO_S3_ENDPOINT_URL: http://storage:8333
    AWS_ACCESS_KEY_ID: studio
    AWS_SECRET_ACCESS_KEY: ${STORAGE_PASSWORD:?}
  depends_on:
    database: {condition: service_healthy}
    broker: {condition: service_healthy}
    storage: {condition: service_healthy}

services:
  web:
    <<: *studio
    command: serve --web-only --host 0.0.0.0
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      start_period: 60s

  worker:
    <<: *studio
    command: worker
    deploy: {replicas: 2}

  database:
    image: postgres:17
    restart: unless-stopped
    command: postgres -c max_connections=200
    environment:
      POSTGRES_USER: studio
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck: {test: [CMD, pg_isready, -h, 127.0.0.1, -U, studio], interval: 2s, retries: 30}

  # It carries only nudges, so it saves nothing.
  broker:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]
    healthcheck: {test: [CMD, redis-cli, ping], interval: 2s, retries: 30}

  # Only the S3 port, which asks for the key, can be reached from outside the container.
  storage:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false
      -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
    environment:
      AWS_ACCESS_KEY_ID: studio
      AWS_SECRET_ACCESS_KEY: ${STORAGE_PASSWORD:?}
    volumes: ["files:/data"]
    healthcheck: {test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"], interval: 2s, retries: 60}

volumes:
  database:
  files:
