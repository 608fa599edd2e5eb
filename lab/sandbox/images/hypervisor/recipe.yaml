# libvirt and QEMU, and the disk of a small guest.
name: localhost/labrig/hypervisor:1
suite: bookworm
packages:
  - libvirt-clients
  - libvirt-daemon
  - procps
  - python3
  - qemu-system-x86
  - qemu-utils
  # What the guest is made of, and with.
  - busybox
  - cpio
  - curl
  - dosfstools
  - e2fsprogs
  - fdisk
  - iputils-ping
  - kmod
  - linux-image-cloud-amd64
  - mtools
  - openssl
  - sudo
  - syslinux
  - syslinux-common
