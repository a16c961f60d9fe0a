# Postgres on loopback. Generate its password once, into the git-ignored storage/.env:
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

volumes:
  studies:
