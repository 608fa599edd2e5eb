#!/bin/sh
# Makes a bootable disk that has, like CirrOS, a BusyBox with few applets, curl, ping, sudo and the login cirros.
# Usage: build.sh DISK
set -eu
here=$(dirname "$0")
work=$(mktemp -d)
kernel=$(basename /lib/modules/*)

# Usage: copy_programs TREE FILE...
copy_programs() {
  tree=$1
  shift
  mkdir -p "$tree/usr/bin" "$tree/usr/lib" "$tree/usr/lib64" "$tree/dev" "$tree/proc" "$tree/sys" "$tree/mnt"
  for name in bin lib lib64; do ln -sfn "usr/$name" "$tree/$name"; done
  for file in "$@" $(ldd "$@" | sed -n 's/.*\s\(\/\S*\) (0x.*/\1/p' | sort -u); do
    mkdir -p "$tree$(dirname "$file")"
    cp --dereference --preserve=mode "$file" "$tree$file"
  done
}

# The first stage loads every module, and mounts the root.
copy_programs "$work/first" /bin/busybox
for module in virtio_pci virtio_blk virtio_net ata_piix sr_mod isofs ext4 button evdev; do
  modprobe --set-version "$kernel" --show-depends "$module"
done | awk '$1 == "insmod" && !seen[$2]++ { print $2 }' >"$work/first/modules"
xargs -I FILE install -D FILE "$work/firstFILE" <"$work/first/modules"
install "$here/init" "$work/first/init"
(cd "$work/first" && find . | cpio --quiet --create --format newc) >"$work/initrd"

root=$work/root
copy_programs "$root" /bin/busybox /usr/bin/curl /bin/ping /usr/bin/sudo /usr/libexec/sudo/sudoers.so \
  /lib/x86_64-linux-gnu/security/pam_permit.so
for applet in $(grep -v '^#' "$here/applets.txt" | tr ' ' '\n' | grep .); do
  ln -s busybox "$root/usr/bin/$applet"
done
mkdir -p "$root/etc/pam.d" "$root/home/cirros" "$root/root" "$root/run" "$root/var/lib"
install -d -m 1777 "$root/tmp"
chmod u+s "$root/bin/ping"
install "$here/boot" "$here/lease" "$root/etc/"
cd "$root/etc"
printf '::sysinit:/etc/boot\nttyS0::respawn:/bin/getty -L 115200 ttyS0 vt100\n' >inittab
printf 'root:x:0:0::/root:/bin/sh\ncirros:x:1000:1000::/home/cirros:/bin/sh\n' >passwd
printf 'root:x:0:\ncirros:x:1000:\n' >group
printf 'root:*:::::::\ncirros:%s:::::::\n' "$(openssl passwd -1 gocubsgo)" >shadow
printf '%s required pam_permit.so\n' auth account session >pam.d/sudo
printf 'Defaults !fqdn, !use_pty\ncirros ALL=(ALL) NOPASSWD:ALL\n' >sudoers
echo '127.0.0.1 localhost cirros' >hosts
chmod 440 shadow sudoers
cd "$work"

# With random addresses, QEMU would translate each program anew at each start.
options='console=ttyS0 quiet norandmaps no_timer_check mitigations=off cryptomgr.notests'
printf 'DEFAULT guest\nLABEL guest\nKERNEL vmlinuz\nINITRD initrd\nAPPEND %s\n' "$options" >syslinux.cfg
mkfs.vfat -C -h 2048 boot 32768
mcopy -i boot "/boot/vmlinuz-$kernel" ::vmlinuz
mcopy -i boot initrd syslinux.cfg ::
syslinux --install boot
mke2fs -q -t ext4 -d "$root" system 64M
truncate --size 98M disk
printf 'start=2048, size=65536, type=e, bootable\nstart=67584, size=131072, type=83\n' | sfdisk --quiet disk
dd if=/usr/lib/syslinux/mbr/mbr.bin of=disk conv=notrunc status=none
dd if=boot of=disk bs=1M seek=1 conv=notrunc status=none
dd if=system of=disk bs=1M seek=33 conv=notrunc status=none
qemu-img convert -O qcow2 disk "$1"
rm -rf "$work"
