# The frugal nodes are the slow ones: one fast, hungry server beside ten thin clients. The server's watts are the
# published SPECpower_ssj2008 result of an EPYC server; everything else is assumed.
types:
  epyc:
    {cores: 128, speed: 1.2, idle_watts: 122, busy_watts: 406, off_watts: 12, task_overhead_seconds: 2,
     boot_seconds: 180, boot_watts: 190, shutdown_seconds: 12, shutdown_watts: 130}
  thin:
    {cores: 4, speed: 0.4, task_speed: {mProject: 0.55, blastall: 0.25}, idle_watts: 2.2, busy_watts: 6.4, off_watts: 0.3,
     task_overhead_seconds: 2, boot_seconds: 30, boot_watts: 5, shutdown_seconds: 5, shutdown_watts: 3}
nodes:
  - {name: big, type: epyc}
  - {name: "thin-[01-10]", type: thin}
