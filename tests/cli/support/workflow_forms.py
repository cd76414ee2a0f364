"""One graph, written in each format that wattflow reads. A graph maps each task's name to its parents' names."""
import json
from xml.sax.saxutils import quoteattr

DIAMOND = {"début": [], "left": ["début"], "right": ["début"], "終": ["left", "right"]}


def random_graph(chance, size):
    names = [f"t{i}" for i in range(size)]
    graph = {name: chance.sample(names[:i], min(i, chance.randint(0, 3))) for i, name in enumerate(names)}
    return dict(chance.sample(list(graph.items()), size))


def children(graph, name):
    return [child for child, parents in graph.items() if name in parents]


def document(version, workflow):
    return json.dumps({"name": "w", "schemaVersion": version, "workflow": workflow}, indent=1,
                      ensure_ascii=False) + "\n"


def wfformat(graph, edges_of):
    return document("1.5", {
        "specification": {"tasks": [{"id": name, "name": name, **edges_of(name)} for name in graph]},
        "execution": {"tasks": [{"id": name, "command": {"program": "touch", "arguments": [name]}} for name in graph]}})


def old_wfformat(graph, version, key):
    return document(version, {key: [
        {"name": name, "command": {"program": "touch", "arguments": [name]},
         "files": [{"link": "output", "name": name}, *({"link": "input", "name": each} for each in parents)]}
        for name, parents in graph.items()]})


def rules(graph):
    return "".join(f"{name}: {' '.join(parents)}\n\t$(TOOL) {name}\n" for name, parents in graph.items())


def dagman(graph):
    return ("SUBMIT-DESCRIPTION s {\nexecutable = /usr/bin/touch\narguments = $(file)\n}\n" +
            "".join(f'JOB {name} s\nVARS {name} file="{name}"\n' for name in graph) +
            "".join(f"PARENT {' '.join(parents)} \\\nCHILD {name}\n" for name, parents in graph.items() if parents))


def pegasus(graph):
    return ('pegasus: "5.0"\nname: w\njobs:\n' +
            "".join(f"- type: job\n  id: {name}\n  name: touch\n  arguments: [{name}]\n" for name in graph) +
            "jobDependencies:\n" +
            "".join(f"- {{id: {name}, children: [{', '.join(children(graph, name))}]}}\n" for name in graph))


def dax(graph):
    return ('<?xml version="1.0" encoding="UTF-8"?>\n<adag version="3.6" name="w">\n' +
            "".join(f'<job id={quoteattr(name)} name="touch">\n<argument>{name}</argument>\n</job>\n'
                    for name in graph) +
            "".join(f"<child ref={quoteattr(name)}><parent ref={quoteattr(parent)}/></child>\n"
                    for name, parents in graph.items() for parent in parents) + "</adag>\n")


FORMS = {
    "wfformat by parents": lambda graph: wfformat(graph, lambda name: {"parents": graph[name]}),
    "wfformat by children": lambda graph: wfformat(graph, lambda name: {"children": children(graph, name)}),
    "wfformat by files": lambda graph: wfformat(graph, lambda name: {"inputFiles": graph[name], "outputFiles": [name]}),
    "wfformat 1.2": lambda graph: old_wfformat(graph, "1.2", "jobs"),
    "wfformat 1.4": lambda graph: old_wfformat(graph, "1.4", "tasks"),
    "makeflow": lambda graph: "TOOL=touch\n" + rules(graph),
    "makefile": lambda graph: f"TOOL := touch\n.PHONY: all\nall: {' '.join(graph)}\n" + rules(graph),
    "dagman": dagman,
    "pegasus": pegasus,
    "dax": dax,
}
