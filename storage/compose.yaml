# Postgres and the dashboard on loopback, and a standing worker. Generate the password once, into the git-ignored storage/.env:
#
#   (umask 077; echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" > storage/.env)
#   docker compose -f storage/compose.yaml up -d
#   export AUTOML_STORAGE="postgresql://automl:$(cut -d= -f2 storage/.env)@127.0.0.1:5433/automl"
services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    command: ["postgres", "-c", "max_connections=200"]
    environment:
      POSTGRES_USER: automl
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Generate it as the top of this file shows}
    ports:
      - "127.0.0.1:5433:5432"
    volumes:
      - studies:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "automl"]
      interval: 5s

  worker: &automl
    build:
      context: ..
      dockerfile: storage/Dockerfile
    command: ["worker"]
    init: true
    restart: unless-stopped
    stop_grace_period: 20s
    environment:
      AUTOML_STORAGE: postgresql://automl:${POSTGRES_PASSWORD}@postgres:5432/automl
    depends_on:
      postgres:
        condition: service_healthy

  # It listens only on loopback, so it needs the host's own network. It exits and is restarted until there is a study.
  dashboard:
    <<: *automl
    command: ["dashboard"]
    network_mode: host
    environment:
      AUTOML_STORAGE: postgresql://automl:${POSTGRES_PASSWORD}@127.0.0.1:5433/automl

volumes:
  studies:
