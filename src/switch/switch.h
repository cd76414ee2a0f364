// The device that turns one node off and on: one table of functions for each kind. Every call blocks for a
// bounded time, and a Switch is for one thread at a time. None of this is safe by itself: see switchboard.h.
#pragma once

#include "base/text.h"
#include "device/child.h"
#include "meter/kinds.h"
#include "model/pool/cluster.h"

typedef enum {
    SUPPLY_UNKNOWN, // the device cannot tell
    SUPPLY_ON,
    SUPPLY_OFF,
} Supply;

// What a node says of itself.
typedef struct {
    char boot[40];     // new with each boot
    char uuid[40];     // SMBIOS's; may be empty
    char macs[16][18]; // of its interfaces
    uint32_t mac_count;
} Identity;

typedef enum {
    MATCH_UNSURE,
    MATCH_YES,
    MATCH_NO,
} Match;

typedef struct Switch Switch;

typedef struct {
    const char *name;
    const char *const *keys; // up to a NULL
    size_t size;             // of its state
    // Sets `address`, and touches no device.
    int (*set_up)(Switch *power, const Yaml *map, Error *error);
    int (*turn_on)(Switch *power, Error *error);

    // The rest may be NULL.
    int (*read)(Switch *power, Supply *supply, Error *error);
    // Asks for an orderly stop, after which the node goes off by itself. Without it the settings need `halt`.
    int (*ask_halt)(Switch *power, Error *error);
    int (*cut)(Switch *power, Error *error);
    // Whether the device is this node's, and in `why` the evidence or what is missing. It changes nothing.
    Match (*identify)(Switch *power, const Identity *node, Error *why);
    // Fails unless the login may switch. It changes nothing.
    int (*check_rights)(Switch *power, Error *error);
    void (*close)(Switch *power);
    const MeterKind *meter; // reads the watts at the same address, from the same settings
} SwitchKind;

// The first member of each kind's own state.
struct Switch {
    const SwitchKind *kind;
    const Yaml *map;
    const char *node;
    const char *address;         // for messages, and the same wherever one port is meant
    const char *file;            // the settings, as an absolute path
    const char *folder;          // of that file, where commands run
    const char *shell;           // a command that runs its input on the node; NULL if there is none
    const char *halt;            // to run on the node; NULL for `ask_halt`
    const char *const *harmless; // programs that do not keep the node on, up to a NULL
    bool needs_cut;              // a halted node stays powered until `cut`
    bool is_vouched_for;         // its address needs no proof
    uint32_t boots_at_once, cycles_an_hour;
    double boot_limit_s, halt_limit_s, pulse_s;
    double settle_s; // from the node's last answer until its disks are safe
    int stop_fd;     // calls give up once it is readable; or -1
    Arena arena;
};

extern const SwitchKind snmp_switch, ipmi_switch, redfish_switch, shelly_switch, tasmota_switch,
    wake_on_lan_switch, command_switch, slurm_switch;

// Reads the node's `switch`, which must outlive the result. It touches no device.
Switch *switch_open(const Node *node, Error *error);
void switch_close(Switch *power);
// Leaves SUPPLY_UNKNOWN if it fails, or if this kind cannot tell.
int switch_read(Switch *power, Supply *supply, Error *error);

// For the kinds. It takes `text`.
void switch_set_address(Switch *power, char *text);
// A command from the settings, with the node's name for {name}. It leaves `command` as it is if there is
// none.
int switch_read_command(Switch *power, const char *key, const char **command, Error *error);
// These run it on this host. `input` may be NULL.
int switch_start(const Switch *power, const char *command, const char *input, Child *child, Error *error);
int switch_run(const Switch *power, const char *command, const char *input, double timeout_s, Text *output,
               Error *error);
