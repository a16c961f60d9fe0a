#!/usr/bin/env bash
# Run a local Postgres for automl from the installed binaries, on loopback, with a generated password.
#
#   storage/postgres.sh start|stop|restart|crash [FOLDER]
#
# The URL goes to FOLDER/url, which only its owner can read. PORT sets the port at the first start.
# `crash` stops the server without a shutdown, as a power cut would.
set -euo pipefail

action=${1:-}
if [ "$(id -u)" = 0 ]; then
  # Postgres refuses to run as root, and another user cannot usually enter root's folders.
  owner=$(id -un postgres 2>/dev/null || echo nobody)
  as_owner() { (cd / && runuser -u "$owner" -- "$@"); }
  folder=${2:-/var/lib/automl-postgres}
else
  as_owner() { "$@"; }
  folder=${2:-$(dirname "$0")/postgres}
fi
case $folder in /*) ;; *) folder=$PWD/$folder ;; esac

pg_ctl=$(command -v pg_ctl || printf '%s\n' /usr/lib/postgresql/*/bin/pg_ctl | sort -V | tail -n 1)
if [ ! -x "$pg_ctl" ]; then
  echo "Postgres is not installed. Install it, for example with: apt-get install postgresql" >&2
  exit 2
fi
control() { as_owner "$pg_ctl" --pgdata "$folder/data" --silent --wait "$@"; }

create() {
  local port=${PORT:-5433} password
  password=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')
  umask 077
  mkdir -p "$folder"
  printf '%s\n' "$password" >"$folder/password"
  [ "$(id -u)" != 0 ] || chown "$owner" "$folder" "$folder/password"
  as_owner "$(dirname "$pg_ctl")/initdb" --pgdata "$folder/data" --username automl --pwfile "$folder/password" \
    --auth scram-sha-256 --encoding UTF8 --no-locale >/dev/null
  rm "$folder/password"
  printf '%s\n' "listen_addresses = '127.0.0.1'" "port = $port" "unix_socket_directories = ''" \
    "max_connections = 200" >>"$folder/data/postgresql.conf"
  printf 'postgresql://automl:%s@127.0.0.1:%s/postgres\n' "$password" "$port" >"$folder/url"
}

start() {
  [ -f "$folder/url" ] || create
  if ! control status >/dev/null && ! control --log "$folder/log" start; then
    tail -n 5 "$folder/log" >&2
    exit 1
  fi
  printf 'Postgres is running. To use it:\n  export AUTOML_STORAGE="$(cat %q)"\n' "$folder/url"
}

case $action in
  start) start ;;
  stop) control --mode fast stop ;;
  crash) control --mode immediate stop ;;
  restart) control --mode fast stop && start ;;
  *) echo "Usage: $0 start|stop|restart|crash [FOLDER]" >&2 && exit 2 ;;
esac
