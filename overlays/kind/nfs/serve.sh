#!/bin/sh
# Configures NFS-Ganesha and becomes it, so that it gets the kubelet's TERM.
set -eu
cat >/tmp/ganesha.conf <<'CONF'
NFS_CORE_PARAM { Protocols = 4; Enable_NLM = false; Enable_RQUOTA = false; }
NFSv4 {
  # A 4.0 client would hold every restart in its grace period for the full 90 seconds.
  Minor_Versions = 1, 2;
  # A client gets its locks back only if the next pod remembers it and announces the same scope.
  RecoveryBackend = fs;
  RecoveryRoot = /var/lib/nfs/ganesha;
  Server_Scope = "nfs-server.openstack";
}
# Files are also changed from inside the pod, so neither directories nor attributes are cached.
MDCACHE { Dir_Chunk = 0; }
EXPORT {
  Export_Id = 1; Path = /exports; Pseudo = /;
  FSAL { Name = VFS; }
  Protocols = 4; Transports = TCP;
  SecType = sys; Access_Type = RW; Squash = No_Root_Squash;
  Attr_Expiration_Time = 0;
}
LOG { Default_Log_Level = EVENT; COMPONENTS { FSAL = INFO; } }
CONF
exec ganesha.nfsd -F -f /tmp/ganesha.conf -p /tmp/ganesha.pid -L /dev/stdout
