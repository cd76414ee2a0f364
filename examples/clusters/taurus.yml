# Grid'5000 Taurus: identical nodes that differ in idle power (Diouri et al., "Your Cluster is not Power
# Homogeneous"). Idle 95-100 W; full load adds 140 W.
# Which node has which value is made up; off, boot and shutdown figures follow those measured on Taurus.
types:
  taurus:
    cores: 12
    speed: 1
    off_watts: 9.75
    boot_seconds: 151.5
    boot_watts: 126
    shutdown_seconds: 6.1
    shutdown_watts: 102
    task_overhead_seconds: 1
nodes:
  - {name: taurus-1, type: taurus, idle_watts: 96.3, busy_watts: 236.3}
  - {name: taurus-2, type: taurus, idle_watts: 98.7, busy_watts: 238.7}
  - {name: taurus-3, type: taurus, idle_watts: 98.4, busy_watts: 238.4}
  - {name: taurus-4, type: taurus, idle_watts: 99.3, busy_watts: 239.3}
  - {name: taurus-5, type: taurus, idle_watts: 99.0, busy_watts: 239.0}
  - {name: taurus-6, type: taurus, idle_watts: 96.0, busy_watts: 236.0}
  - {name: taurus-7, type: taurus, idle_watts: 97.0, busy_watts: 237.0}
  - {name: taurus-8, type: taurus, idle_watts: 95.0, busy_watts: 235.0}
  - {name: taurus-9, type: taurus, idle_watts: 95.3, busy_watts: 235.3}
  - {name: taurus-10, type: taurus, idle_watts: 100.0, busy_watts: 240.0}
  - {name: taurus-11, type: taurus, idle_watts: 99.7, busy_watts: 239.7}
  - {name: taurus-12, type: taurus, idle_watts: 96.6, busy_watts: 236.6}
  - {name: taurus-13, type: taurus, idle_watts: 95.7, busy_watts: 235.7}
  - {name: taurus-14, type: taurus, idle_watts: 97.7, busy_watts: 237.7}
  - {name: taurus-15, type: taurus, idle_watts: 98.0, busy_watts: 238.0}
  - {name: taurus-16, type: taurus, idle_watts: 97.3, busy_watts: 237.3}
