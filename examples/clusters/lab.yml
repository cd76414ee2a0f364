# A lab's pool, bought over twelve years and numbered in that order. Watts and relative core speeds are the
# published SPECpower_ssj2008 results; off, boot, shutdown and overhead figures are assumed.
types:
  x3550:
    {cores: 12, speed: 0.95, idle_watts: 66, busy_watts: 247, off_watts: 8, task_overhead_seconds: 1,
     boot_seconds: 150, boot_watts: 125, shutdown_seconds: 7, shutdown_watts: 70}
  rh2288:
    {cores: 16, speed: 1.0, idle_watts: 59.7, busy_watts: 257, off_watts: 8, task_overhead_seconds: 1,
     boot_seconds: 150, boot_watts: 125, shutdown_seconds: 7, shutdown_watts: 65}
  r630:
    {cores: 44, speed: 1.0, idle_watts: 46.7, busy_watts: 279, off_watts: 8, task_overhead_seconds: 1,
     boot_seconds: 150, boot_watts: 125, shutdown_seconds: 7, shutdown_watts: 55}
  dl20:
    {cores: 8, speed: 1.34, idle_watts: 21.7, busy_watts: 82.8, off_watts: 4, task_overhead_seconds: 1,
     boot_seconds: 60, boot_watts: 40, shutdown_seconds: 7, shutdown_watts: 25}
nodes:
  - {name: "lab-[01-03]", type: x3550}
  - {name: "lab-[04-05]", type: rh2288}
  - {name: "lab-06", type: r630}
  - {name: "lab-[07-08]", type: dl20}
