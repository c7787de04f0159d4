# From the project's root: docker compose -f docker/compose.yaml up --build --detach
name: seaglint

services:
  seaglint:
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args:
        EXTRAS: ${SEAGLINT_EXTRAS:-}
    image: seaglint
    command: [run, /etc/seaglint/ship.toml]
    restart: unless-stopped
    init: true
    stop_grace_period: 30s
    # The host's network keeps every loopback default private to the host, and lets NMEA broadcasts in.
    network_mode: host
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    volumes:
      - ../config:/etc/seaglint:ro
      - kernels:/var/cache/seaglint
      - records:/var/lib/seaglint
      # USB event cameras. The whole bus is mounted, since a camera gets a new number when it is plugged in again.
      # - /dev/bus/usb:/dev/bus/usb
    # device_cgroup_rules: ["c 189:* rw"]
    devices:
      # A V4L2 camera: set SEAGLINT_CAMERA=/dev/video0. The default lets a host with only network cameras start.
      - ${SEAGLINT_CAMERA:-/dev/null}:/dev/video0
    # The host's `video` group.
    group_add: ["${SEAGLINT_VIDEO_GID:-44}"]
    logging:
      driver: local

volumes:
  kernels:
  records:
