"""Short files that stand for vast ones. Each gives the words of its refusal, and its files, the workflow first."""
import zlib


def doubling(count, line):
    return "".join(line.format(i=i + 1, last=i) for i in range(count))


def gzip_bomb(start, filler):
    """Some 10 GB, as members that each unpack to 10 MB."""
    def pack(data):
        packer = zlib.compressobj(wbits=31)
        return packer.compress(data) + packer.flush()
    return pack(start) + pack(filler * (10_000_000 // len(filler))) * 1000


def many_of_many(recipe):
    targets, sources = (" ".join(f"{letter}{i}" for i in range(20_000)) for letter in "ts")
    return f"all: {targets}\n{targets}: {sources}\n{recipe}"


ENTITIES = doubling(30, '<!ENTITY e{i} "&e{last};&e{last};">')
BOMBS = {
    "include loop": ("in a loop", lambda: {"w.dag": "INCLUDE b.dag\n", "b.dag": "INCLUDE ./w.dag\n"}),
    "splice loop": ("in a loop", lambda: {"w.dag": "SPLICE S w.dag DIR .\n"}),
    "subdag loop": ("in a loop", lambda: {"w.dag": "SUBDAG EXTERNAL S w.dag\n"}),
    "submit include loop": ("limit", lambda: {"w.dag": "JOB A s.sub\n", "s.sub": "include : s.sub\nqueue\n"}),
    "deep includes": ("limit of 100", lambda: {f"{i}.dag": f"INCLUDE {i + 1}.dag\n" for i in range(150)}),
    "doubling splices": ("limit", lambda: {
        f"{i}.dag": f"SPLICE A {i + 1}.dag\nSPLICE B {i + 1}.dag\n" if i < 40 else "JOB A s.sub\n" for i in range(41)}),
    "doubling macros": ("limit", lambda: {"w.dag": "JOB A s.sub\n", "s.sub": "m0 = x\n" + doubling(
        31, "m{i} = $(m{last})$(m{last})\n") + "executable = $(m31)\nqueue\n"}),
    "endless queue": ("1000000",
                      lambda: {"w.dag": "JOB A s.sub\n", "s.sub": "executable = /bin/true\nqueue 4000000000\n"}),
    "makeflow variables": ("limit", lambda: {"w.makeflow": "A=xxxxxxxx\n" + "A=$(A)$(A)\n" * 50 + "a:\n\techo $A\n"}),
    "make variables": ("limit", lambda: {"Makefile": "m0 = xxxxxxxx\n" + doubling(
        30, "m{i} = $(m{last})$(m{last})\n") + "a:\n\techo $(m30)\n"}),
    "make targets times prerequisites": ("100000000 prerequisites", lambda: {"Makefile": many_of_many("")}),
    "make recipes times prerequisites": ("100000000 prerequisites",
                                         lambda: {"Makefile": many_of_many("\ttouch $@\n")}),
    "yaml aliases": ("limit", lambda: {"w.yml": 'pegasus: "5.0"\na0: &a0 [x]\n' + doubling(
        40, "a{i}: &a{i} [*a{last}, *a{last}]\n") + "jobs: []\n"}),
    "deep yaml": ("limit of 100", lambda: {"w.yml": 'pegasus: "5.0"\njobs: ' + "[" * 100_000}),
    "deep json": ("limit of 100", lambda: {"w.json": '{"a": ' + "[" * 100_000}),
    "deep xml": ("limit of 100", lambda: {"w.xml": "<adag>" + "<metadata>" * 100_000}),
    "xml entities": ("XML entities",
                     lambda: {"w.xml": f'<!DOCTYPE adag [<!ENTITY e0 "x">{ENTITIES}]><adag name="&e30;"/>'}),
    "xml file entity": ("XML entities", lambda: {
        "w.xml": '<!DOCTYPE adag [<!ENTITY e SYSTEM "other">]><adag>&e;</adag>', "other": "x"}),
    "gzipped json": ("200 times", lambda: {"w.gz": gzip_bomb(b'{"workflow": ', b" ")}),
    "gzipped dag": ("200 times", lambda: {"w.gz": gzip_bomb(b"JOB A a\n", b"#" * 999 + b"\n")}),
}
