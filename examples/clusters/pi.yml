# The ten Raspberry Pis of Warade et al., "Energy Aware Adaptive Scheduling of Workflows".
# A model: mProject's times are the paper's, boot and shutdown are assumed, and the rest is fitted so that
# a 1.5 degree Montage workflow comes near the paper's three published runs.
types:
  pi4:
    cores: 4
    speed: 1
    idle_watts: 3.06
    busy_watts: 5.94
    task_overhead_seconds: 20
    boot_seconds: 45
    boot_watts: 4.5
    shutdown_seconds: 10
    shutdown_watts: 3.4
  pi3:
    cores: 4
    speed: 0.14
    task_speed: {mProject: 0.439}
    idle_watts: 3.57
    busy_watts: 6.11
    task_overhead_seconds: 20
    boot_seconds: 45
    boot_watts: 4.0
    shutdown_seconds: 10
    shutdown_watts: 3.57
nodes:
  - {name: "pi-[1-5]", type: pi4}
  - {name: "pi-[6-10]", type: pi3}
