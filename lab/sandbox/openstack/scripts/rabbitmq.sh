#!/bin/sh
# Runs RabbitMQ with one account, no plugins and no state that outlives the container.
set -eu

export HOME=/tmp/rabbitmq
umask 077
mkdir -p "$HOME"
echo '[].' >"$HOME/plugins"
cat >"$HOME/rabbitmq.conf" <<CONFIG
default_user = openstack
default_pass = $PASSWORD
listeners.tcp.1 = 0.0.0.0:5672
CONFIG

export RABBITMQ_NODENAME=rabbit@localhost RABBITMQ_LOGS=- RABBITMQ_LOG_BASE="$HOME" RABBITMQ_MNESIA_BASE="$HOME/data"
export RABBITMQ_CONFIG_FILE="$HOME/rabbitmq.conf" RABBITMQ_ENABLED_PLUGINS_FILE="$HOME/plugins"
# One scheduler, which sleeps when it is idle.
export RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS='+S 1 +sbwt none +sbwtdcpu none +sbwtdio none'
# Erlang sizes a table by this limit, which a container may inherit in the billions.
export ERL_MAX_PORTS=4096
exec /usr/lib/rabbitmq/bin/rabbitmq-server
