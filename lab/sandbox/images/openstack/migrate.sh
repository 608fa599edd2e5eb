#!/bin/sh
# Makes a MariaDB data directory with every service's schema and Nova's cells. It holds no password.
# Usage: migrate.sh ARCHIVE
set -eu

work=$(mktemp -d)
socket=$work/socket
server_options="--no-defaults --user=root --datadir=$work/data --skip-name-resolve --innodb-log-file-size=16M
  --innodb-flush-log-at-trx-commit=0 --innodb-flush-method=nosync --debug-no-sync"

client() {
  mariadb --no-defaults --socket="$socket" --execute "$1"
}

url() {
  echo "mysql+pymysql://root:unused@localhost:3306/$1?unix_socket=$socket"
}

# Usage: manage SERVICE PROGRAM ARGUMENT...
manage() {
  config=$work/$1.conf program=$2
  cat >"$config" <<CONFIG
[DEFAULT]
transport_url = rabbit://unused:unused@localhost:5672/
[database]
connection = $(url "$1")
[placement_database]
connection = $(url placement)
[api_database]
connection = $(url nova_api)
CONFIG
  shift 2
  "$program" --config-file "$config" "$@"
}

# shellcheck disable=SC2086
mariadb-install-db $server_options --skip-test-db
# shellcheck disable=SC2086
mariadbd $server_options --socket="$socket" --skip-networking --skip-grant-tables &
server=$!
until client 'SELECT 1' >/dev/null 2>&1; do
  kill -0 "$server"
  sleep 0.2
done
for database in keystone neutron placement glance nova nova_api nova_cell0; do
  client "CREATE DATABASE $database CHARACTER SET utf8"
done

manage keystone keystone-manage db_sync
manage neutron neutron-db-manage upgrade heads
manage placement placement-manage db sync
manage glance glance-manage db sync

# Nova fills these in from the configuration that it runs with.
same_server='{scheme}://{username}:{password}@{hostname}:{port}'
manage nova nova-manage api_db sync
manage nova nova-manage cell_v2 map_cell0 --database_connection "$same_server/nova_cell0?{query}"
manage nova nova-manage cell_v2 create_cell --name cell1 \
  --database_connection "$same_server/nova?{query}" --transport-url "$same_server/"
manage nova nova-manage db sync

client SHUTDOWN
wait "$server"
tar --create --gzip --file "$1" --directory "$work/data" .
rm -rf "$work"
