#!/bin/sh
# Serves the databases that the image has migrated, from a directory that outlives the pod.
set -eu
volume=/var/lib/mysql

# After a forced delete, the old pod's server lives on for a moment.
exec 9>"$volume/owner"
flock 9
if [ ! -d "$volume/data" ]; then
  mkdir -p "$volume/unpacked"
  tar --extract --file /opt/openstack/databases.tar.gz --directory "$volume/unpacked"
  mv "$volume/unpacked" "$volume/data"
fi

umask 077
cat >/tmp/account.sql <<SQL
CREATE OR REPLACE USER openstack IDENTIFIED BY '$PASSWORD';
GRANT ALL ON *.* TO openstack;
SQL
mkdir -p /run/mysqld
exec mariadbd --no-defaults --user=root --datadir="$volume/data" --init-file=/tmp/account.sql \
  --socket=/run/mysqld/mysqld.sock --bind-address=0.0.0.0 --skip-name-resolve --max-connections=500 \
  --innodb-log-file-size=16M --innodb-use-native-aio=0
