# Grid'5000 Sagittaire: identical nodes that differ in idle power (Diouri et al., "Your Cluster is not Power
# Homogeneous"). Idle 165-215 W, half of them within 10 W; full load adds 62 W.
# Which node has which value is made up; off, boot and shutdown figures follow those measured on Taurus.
types:
  sagittaire:
    cores: 2
    speed: 1
    off_watts: 9.75
    boot_seconds: 151.5
    boot_watts: 206
    shutdown_seconds: 6.1
    shutdown_watts: 182
    task_overhead_seconds: 1
nodes:
  - {name: sagittaire-1, type: sagittaire, idle_watts: 176.8, busy_watts: 238.8}
  - {name: sagittaire-2, type: sagittaire, idle_watts: 215.0, busy_watts: 277.0}
  - {name: sagittaire-3, type: sagittaire, idle_watts: 175.8, busy_watts: 237.8}
  - {name: sagittaire-4, type: sagittaire, idle_watts: 170.1, busy_watts: 232.1}
  - {name: sagittaire-5, type: sagittaire, idle_watts: 166.3, busy_watts: 228.3}
  - {name: sagittaire-6, type: sagittaire, idle_watts: 168.1, busy_watts: 230.1}
  - {name: sagittaire-7, type: sagittaire, idle_watts: 174.1, busy_watts: 236.1}
  - {name: sagittaire-8, type: sagittaire, idle_watts: 182.6, busy_watts: 244.6}
  - {name: sagittaire-9, type: sagittaire, idle_watts: 186.8, busy_watts: 248.8}
  - {name: sagittaire-10, type: sagittaire, idle_watts: 175.5, busy_watts: 237.5}
  - {name: sagittaire-11, type: sagittaire, idle_watts: 207.4, busy_watts: 269.4}
  - {name: sagittaire-12, type: sagittaire, idle_watts: 176.5, busy_watts: 238.5}
  - {name: sagittaire-13, type: sagittaire, idle_watts: 174.4, busy_watts: 236.4}
  - {name: sagittaire-14, type: sagittaire, idle_watts: 170.6, busy_watts: 232.6}
  - {name: sagittaire-15, type: sagittaire, idle_watts: 166.9, busy_watts: 228.9}
  - {name: sagittaire-16, type: sagittaire, idle_watts: 171.1, busy_watts: 233.1}
  - {name: sagittaire-17, type: sagittaire, idle_watts: 177.8, busy_watts: 239.8}
  - {name: sagittaire-18, type: sagittaire, idle_watts: 180.5, busy_watts: 242.5}
  - {name: sagittaire-19, type: sagittaire, idle_watts: 173.1, busy_watts: 235.1}
  - {name: sagittaire-20, type: sagittaire, idle_watts: 179.9, busy_watts: 241.9}
  - {name: sagittaire-21, type: sagittaire, idle_watts: 193.8, busy_watts: 255.8}
  - {name: sagittaire-22, type: sagittaire, idle_watts: 195.2, busy_watts: 257.2}
  - {name: sagittaire-23, type: sagittaire, idle_watts: 181.6, busy_watts: 243.6}
  - {name: sagittaire-24, type: sagittaire, idle_watts: 184.0, busy_watts: 246.0}
  - {name: sagittaire-25, type: sagittaire, idle_watts: 179.5, busy_watts: 241.5}
  - {name: sagittaire-26, type: sagittaire, idle_watts: 175.1, busy_watts: 237.1}
  - {name: sagittaire-27, type: sagittaire, idle_watts: 171.6, busy_watts: 233.6}
  - {name: sagittaire-28, type: sagittaire, idle_watts: 191.0, busy_watts: 253.0}
  - {name: sagittaire-29, type: sagittaire, idle_watts: 211.2, busy_watts: 273.2}
  - {name: sagittaire-30, type: sagittaire, idle_watts: 179.2, busy_watts: 241.2}
  - {name: sagittaire-31, type: sagittaire, idle_watts: 181.2, busy_watts: 243.2}
  - {name: sagittaire-32, type: sagittaire, idle_watts: 178.8, busy_watts: 240.8}
  - {name: sagittaire-33, type: sagittaire, idle_watts: 182.2, busy_watts: 244.2}
  - {name: sagittaire-34, type: sagittaire, idle_watts: 174.8, busy_watts: 236.8}
  - {name: sagittaire-35, type: sagittaire, idle_watts: 182.9, busy_watts: 244.9}
  - {name: sagittaire-36, type: sagittaire, idle_watts: 172.6, busy_watts: 234.6}
  - {name: sagittaire-37, type: sagittaire, idle_watts: 173.8, busy_watts: 235.8}
  - {name: sagittaire-38, type: sagittaire, idle_watts: 189.6, busy_watts: 251.6}
  - {name: sagittaire-39, type: sagittaire, idle_watts: 165.0, busy_watts: 227.0}
  - {name: sagittaire-40, type: sagittaire, idle_watts: 180.9, busy_watts: 242.9}
  - {name: sagittaire-41, type: sagittaire, idle_watts: 177.2, busy_watts: 239.2}
  - {name: sagittaire-42, type: sagittaire, idle_watts: 185.4, busy_watts: 247.4}
  - {name: sagittaire-43, type: sagittaire, idle_watts: 165.6, busy_watts: 227.6}
  - {name: sagittaire-44, type: sagittaire, idle_watts: 203.6, busy_watts: 265.6}
  - {name: sagittaire-45, type: sagittaire, idle_watts: 168.6, busy_watts: 230.6}
  - {name: sagittaire-46, type: sagittaire, idle_watts: 172.1, busy_watts: 234.1}
  - {name: sagittaire-47, type: sagittaire, idle_watts: 176.1, busy_watts: 238.1}
  - {name: sagittaire-48, type: sagittaire, idle_watts: 181.9, busy_watts: 243.9}
  - {name: sagittaire-49, type: sagittaire, idle_watts: 178.2, busy_watts: 240.2}
  - {name: sagittaire-50, type: sagittaire, idle_watts: 177.5, busy_watts: 239.5}
  - {name: sagittaire-51, type: sagittaire, idle_watts: 199.7, busy_watts: 261.7}
  - {name: sagittaire-52, type: sagittaire, idle_watts: 178.5, busy_watts: 240.5}
  - {name: sagittaire-53, type: sagittaire, idle_watts: 169.1, busy_watts: 231.1}
  - {name: sagittaire-54, type: sagittaire, idle_watts: 173.4, busy_watts: 235.4}
  - {name: sagittaire-55, type: sagittaire, idle_watts: 167.5, busy_watts: 229.5}
  - {name: sagittaire-56, type: sagittaire, idle_watts: 188.2, busy_watts: 250.2}
  - {name: sagittaire-57, type: sagittaire, idle_watts: 192.4, busy_watts: 254.4}
  - {name: sagittaire-58, type: sagittaire, idle_watts: 196.6, busy_watts: 258.6}
  - {name: sagittaire-59, type: sagittaire, idle_watts: 180.2, busy_watts: 242.2}
  - {name: sagittaire-60, type: sagittaire, idle_watts: 169.6, busy_watts: 231.6}
