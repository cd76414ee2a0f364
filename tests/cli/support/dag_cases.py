"""Small DAGs, each with what it must do. tests/accept/dagman-differential shows that real DAGMan agrees.

Each step appends its words to the file `trace`. Within one line of `trace` below, | parts steps that may come
in either order.
"""
import textwrap
from dataclasses import dataclass, field

# usage: step STATUS[,STATUS...] NAME [WORD...]; the Nth call with that name exits with the Nth status.
STEP = """#!/bin/sh
PATH=/usr/bin:/bin
trace=$(dirname "$0")/trace statuses=$1
shift
calls=$(grep -c "^$1\\( \\|$\\)" "$trace")
echo "$*" >>"$trace"
status=$(echo "$statuses" | cut -d, -f$((calls + 1)))
[ "$status" != kill ] || kill -TERM $$
exit "${status:-0}"
"""
SHOW = "#!/bin/sh\nfor word; do printf '[%s]\\n' \"$word\"; done\n"
COMMON = {
    "step": STEP,
    "show": SHOW,
    "trace": "",
    "s.sub": "executable = step\narguments = $(status:0) $(JOB) $(more)\nqueue\n",
}


@dataclass
class Case:
    dag: str
    trace: str = ""
    succeeds: bool = True
    files: dict = field(default_factory=dict)
    outputs: dict = field(default_factory=dict)  # None for a file that must not exist

    def write(self, folder):
        for name, text in {**COMMON, **self.files, "main.dag": self.dag}.items():
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(text))
            path.chmod(0o755 if text.startswith("#!") and not name.endswith(".plain") else 0o644)

    def expected(self):
        groups = [sorted(step.strip() for step in line.split("|")) for line in self.trace.strip().splitlines()]
        return {"succeeds": self.succeeds, "trace": groups, "outputs": self.outputs}

    def observed(self, folder, succeeds):
        steps, groups = (folder / "trace").read_text().splitlines(), []
        for group in self.expected()["trace"]:
            groups.append(sorted(steps[:len(group)]))
            del steps[:len(group)]
        outputs = {name: (folder / name).read_text() if (folder / name).exists() else None for name in self.outputs}
        return {"succeeds": succeeds, "trace": groups + [[step] for step in steps], "outputs": outputs}


CASES = {
    "diamond": Case("""
        parent A child B C
        Job A s.sub
        JOB B s.sub
        job C s.sub
        JOB D s.sub
        PARENT B C \\
            CHILD D
        """, "A\nB|C\nD"),
    "failure": Case("""
        JOB A s.sub
        JOB B s.sub
        JOB C s.sub
        VARS A status="3"
        PARENT A CHILD B
        """, "A|C", succeeds=False),
    "retries": Case("""
        JOB A s.sub
        JOB B s.sub
        VARS A status="1,kill,0" more="$(RETRY)"
        VARS B status="1,7,0"
        RETRY A 5
        RETRY B 5 UNLESS-EXIT 7
        PARENT A CHILD B
        """, "A 0\nA 1\nA 2\nB\nB", succeeds=False),
    "scripts": Case("""
        JOB A s.sub
        VARS A status="4,kill"
        SCRIPT PRE A step 1,0,0 pre $JOB $RETRY $MAX_RETRIES 'x y' a$JOB
        SCRIPT POST A step 1,0 post $RETURN $PRE_SCRIPT_RETURN
        RETRY A 4
        JOB B missing.sub NOOP
        SCRIPT DEFER 9 1 POST B step 9,0 deferred $RETURN $PRE_SCRIPT_RETURN
        PARENT A CHILD B
        """, """
        pre A 0 4 'x y' a$JOB
        pre A 1 4 'x y' a$JOB
        A
        post 4 0
        pre A 2 4 'x y' a$JOB
        A
        post -15 0
        deferred 0 -1
        deferred 0 -1"""),
    "pre-skip-and-done": Case("""
        JOB A s.sub DONE
        JOB B s.sub
        JOB C s.sub
        SCRIPT PRE ALL_NODES step 5,0 pre $JOB
        SCRIPT POST ALL_NODES step 0 post $JOB
        PRE_SKIP B 5
        PARENT A CHILD B
        PARENT B CHILD C
        """, "pre B\npre C\nC\npost C"),
    "always-post": Case("""
        CONFIG dag.config
        JOB A s.sub
        SCRIPT PRE A step 2 pre
        SCRIPT POST A step 0 post $RETURN $PRE_SCRIPT_RETURN
        """, "pre\npost -1004 2", files={"dag.config": "DAGMAN_ALWAYS_RUN_POST = True\n"}),
    "abort": Case("""
        JOB A s.sub
        JOB B s.sub
        JOB slow {
            executable = /bin/sleep
            arguments = 100
        }
        VARS A status="6"
        RETRY A 3
        ABORT-DAG-ON A 6 RETURN 1
        PARENT A CHILD B
        """, "A", succeeds=False),
    "abort-as-success": Case("""
        JOB A s.sub
        JOB B s.sub
        ABORT-DAG-ON A 0 RETURN 0
        PARENT A CHILD B
        """, "A"),
    "final": Case("""
        JOB A s.sub
        JOB B s.sub
        FINAL F s.sub
        VARS ALL_NODES status="1"
        VARS F more="$(DAG_STATUS) $(FAILED_COUNT)"
        SCRIPT PRE F step 0 pre $DAG_STATUS $FAILED_COUNT $FUTILE_COUNT $DONE_COUNT $NODE_COUNT
        PARENT A CHILD B
        """, "A\npre 2 1 1 0 3\nF 2 1"),
    "final-after-abort": Case("""
        JOB A s.sub
        FINAL F s.sub
        VARS A status="6"
        VARS F status="1" more="$(DAG_STATUS)"
        ABORT-DAG-ON A 6
        """, "A\nF 3", succeeds=False),
    "priority-and-throttle": Case("""
        JOB A s.sub
        JOB B s.sub
        JOB C s.sub
        PRIORITY A -1
        PRIORITY C 9
        CATEGORY ALL_NODES one
        MAXJOBS one 1
        """, "C\nB\nA"),
    "splices": Case("""
        JOB A s.sub
        JOB Z s.sub
        SPLICE S inner.dag DIR in
        PARENT A CHILD S
        PARENT S CHILD Z
        """, "A\nS+X x\nS+T+Y|S+U+Y\nZ", files={
        "in/inner.dag": 'JOB X t.sub\nSPLICE T leaf.dag\nSPLICE U leaf.dag\n'
                        'VARS ALL_NODES more="x"\nPARENT X CHILD T U\n',
        "in/leaf.dag": "JOB Y t.sub\n",
        "in/t.sub": "executable = ../step\narguments = 0 $(JOB) $(more)\nqueue\n"}),
    "include": Case("""
        JOB A s.sub
        INCLUDE more.dag
        VARS ALL_NODES more="all"
        """, "B all\nA all", files={"more.dag": "JOB B s.sub\nPARENT B CHILD A\n"}),
    "pins": Case("""
        SPLICE L left.dag
        SPLICE R right.dag
        CONNECT L R
        """, "L+A\nR+B", files={"left.dag": "JOB A s.sub\nPIN_OUT A 1\n", "right.dag": "JOB B s.sub\nPIN_IN B 1\n"}),
    "subdag": Case("""
        JOB write {
            executable = /bin/cp
            arguments = template inner.dag
        }
        SUBDAG EXTERNAL S inner.dag
        SCRIPT PRE S step 0 pre $JOB $RETRY
        SCRIPT POST S step 1,0 post $RETURN
        RETRY S 1
        JOB Z s.sub
        PARENT write CHILD S
        PARENT S CHILD Z
        """, "pre S 0\nX\nY\npost 1\npre S 1\nY\npost 0\nZ", files={
        "template": 'JOB X s.sub\nJOB Y s.sub\nVARS Y status="2,0"\nPARENT X CHILD Y\n'}),
    "subdag-in-folder": Case("""
        SUBDAG EXTERNAL S inner.dag DIR in
        JOB Z s.sub
        PARENT S CHILD Z
        """, "X", succeeds=False, files={
        "in/inner.dag": "JOB X t.sub\n", "in/t.sub": "executable = ../step\narguments = 1 X\nqueue\n"}),
    "rescue": Case("""
        JOB A s.sub
        JOB B s.sub
        JOB C s.sub
        PARENT A CHILD B
        PARENT B CHILD C
        """, "C", files={"main.dag.rescue001": "DONE A\n", "main.dag.rescue002": "# saved\nDONE A\nDONE B\n"}),
    "rescue-of-subdag": Case("""
        JOB A s.sub
        SUBDAG EXTERNAL S in/main.dag
        PARENT A CHILD S
        """, "A", files={"main.dag.rescue001": "DONE A\n", "in/main.dag": "JOB A s.sub\nJOB B s.sub\n",
                         "in/main.dag.rescue001": "DONE B\n"}),
    "arguments": Case(r'''
        SUBMIT-DESCRIPTION shared {
            executable = show
            arguments = $(words)
            output = $(JOB).out
        }
        JOB named shared
        VARS named words="a b"
        JOB new new.sub
        VARS new words="one 'two  words' 'it''s' \"\"q\"\" '' back\\slash $(DOLLAR)x"
        JOB old old.sub
        VARS old a="prepended" b = "prepended"
        VARS old APPEND c="appended"
        ''', files={"new.sub": 'executable = show\narguments = "$(words)"\noutput = $(JOB).out\nqueue\n',
                    "old.sub": r'''
        Executable = show
        b = file
        c = file
        list = x
        list = $(list) y
        path = /a/b/c.tar.gz
        sum = 3 * (2 + 5)
        if defined a
            kind = has
        else
            kind = lacks
        endif
        arguments = $(a) $(B) $(c) \"q\" 'r s' $(list) $(none) $(none:else) $(kind) \
                    $Fn(path) $Fx(path) $Fp(path) $INT(sum,%04d) $SUBSTR(path,1,3) $CHOICE(1,p,q,r)
        output = old.out
        Queue
        '''}, outputs={
        "named.out": "[a]\n[b]\n",
        "new.out": "[one]\n[two  words]\n[it's]\n[\"q\"]\n[]\n[back\\slash]\n[$x]\n",
        "old.out": "".join(f"[{word}]\n" for word in
                           "prepended file appended \"q\" 'r s' x y else has c.tar .gz /a/b/ 0021 a/b q".split())}),
    "environment": Case("""
        JOB new e.sub
        VARS new variables="\\"A=1 B='two words'\\""
        JOB old e.sub
        VARS old variables="A=1;B=two words"
        """, files={
        "e.sub": "executable = e\nenvironment = $(variables)\ninitialdir = in\ninput = text\n"
                 "output = $(JOB).out\nqueue\n",
        "e": '#!/bin/sh\nread -r line\necho "$A/$B/$HOME/$OMP_NUM_THREADS/${PWD##*/}/$line"\n', "in/text": "hello\n"},
        outputs={"in/new.out": "1/two words//1/in/hello\n", "in/old.out": "1/two words//1/in/hello\n"}),
    "queue": Case("""
        JOB count q.sub
        JOB items items.sub
        JOB files files.sub
        SCRIPT POST count step 0 post $JOB_COUNT $RETURN
        PARENT count CHILD items
        PARENT items CHILD files
        """, "p 0|p 1|p 2\npost 3 0\n0 0 a b c|1 1 a b c|2 0 d e|3 1 d e\nf x.in|f y.in", files={
        "q.sub": "executable = step\narguments = 0 p $(Process)\nqueue 3\n",
        "items.sub": "executable = step\narguments = 0 $(ProcId) $(Step) $(x) $(y)\n"
                     "queue 2 x,y from (\n a b c\n d,e\n)\n",
        "files.sub": "executable = step\narguments = 0 f $(name)\nqueue name matching files *.in\n",
        "x.in": "", "y.in": ""}),
    "matching-twice": Case("JOB A q.sub DIR run[1]\n", "x.in|y.in", files={
        "run[1]/q.sub": "executable = ../step\narguments = 0 $(name)\nqueue name matching *.in x.*\n",
        "run[1]/x.in": "", "run[1]/y.in": ""}),
    "value-of-several-lines": Case("JOB A q.sub\n", "a b", files={
        "q.sub": 'executable = step\narguments @=end\n"0 a\nb"\n@end\nqueue\n'}),
    "default-of-empty-macro": Case("JOB A q.sub\n", "a fallback", files={
        "q.sub": "executable = step\nempty =\narguments = 0 a $(empty:fallback)\nqueue\n"}),
    "failed-job-of-many": Case("""
        JOB A q.sub
        JOB B s.sub
        SCRIPT POST A step 1 post $RETURN
        PARENT A CHILD B
        """, "post 3", succeeds=False, files={
        "q.sub": "executable = fail\narguments = $(Process)\nqueue 2\n", "fail": "#!/bin/sh\nexit $(($1 * 3))\n"}),
    "last-line-wins": Case("""
        JOB A s.sub
        JOB B s.sub
        VARS A more="first"
        VARS ALL_NODES more="second"
        VARS B more="third" status="1,1,1"
        RETRY B 2
        RETRY ALL_NODES 1
        SCRIPT PRE A step 0 early
        SCRIPT PRE A step 0 late
        PARENT A CHILD B
        """, "late\nA second\nB third\nB third", succeeds=False),
    "post-mends-a-failure": Case("""
        JOB A s.sub DIR .
        JOB B s.sub
        VARS A status="6"
        SCRIPT POST A step 0 post $JOB $RETURN $DAG_STATUS
        ABORT-DAG-ON A 6 RETURN 1
        PARENT A CHILD B
        """, "A\npost A 6 0\nB"),
    "abort-in-pre": Case("""
        JOB A s.sub
        SCRIPT PRE A step 6 pre
        SCRIPT POST A step 0 post
        RETRY A 2
        ABORT-DAG-ON A 6 RETURN 1
        """, "pre", succeeds=False),
    "shared-category": Case("""
        SPLICE L part.dag
        JOB B s.sub
        CATEGORY B +one
        PRIORITY B 5
        MAXJOBS +one 1
        """, "L+A\nB\nL+C", files={
        "part.dag": "JOB A s.sub\nJOB C s.sub\nPRIORITY A 9\nCATEGORY ALL_NODES +one\nMAXJOBS +one 5\n"}),
    "dag-environment": Case("""
        ENV SET COLOUR=red;SIZE=large
        JOB A e.sub
        SCRIPT PRE A e
        """, "red large\nred", files={
        "e.sub": "executable = e\ngetenv = COLOUR\nqueue\n", "e": '#!/bin/sh\n./step 0 $COLOUR $SIZE\n'}),
    "rescued-retries": Case("""
        JOB A s.sub
        VARS A status="1,1,1,1"
        RETRY A 3
        """, "A\nA", succeeds=False, files={"main.dag.rescue001": "RETRY A 1\n"}),
    "done-after-undone": Case("""
        JOB A s.sub
        JOB B s.sub DONE
        JOB C s.sub
        VARS A status="1"
        PARENT A CHILD B
        PARENT B CHILD C
        """, "A|C", succeeds=False),
    "requests": Case("""
        JOB A r.sub
        VARS A +Label="\\"x\\"" size="2"
        """, "A 2 2 \"x\"", files={
        "r.sub": "executable = threads\nrequest_cpus = $(size)\nrequest_memory = 0.01 GB\nrequest_disk = 1M\n"
                 "arguments = \"$(request_cpus) \"$(My.Label)\"\"\nqueue\n",
        "threads": '#!/bin/sh\n./step 0 A $OMP_NUM_THREADS "$@"\n'}),
    "queue-lists": Case("""
        JOB listed in.sub
        JOB read from.sub
        PARENT listed CHILD read
        """, "i a|i b|i c\nf 1 x y|f 2 z", files={
        "in.sub": "executable = step\narguments = 0 i $(Item)\nqueue in (a, b c)\n",
        "from.sub": "executable = step\narguments = 0 f $(n) $(rest)\nqueue n, rest from list\n",
        "list": "1,x y\n2 z\n"}),
    "kept-paths": Case("JOB A t.sub\n", files={
        "t.sub": "executable = work\nshould_transfer_files = YES\npreserve_relative_paths = true\n"
                 "transfer_input_files = data/a\ntransfer_output_files = made/b\noutput = data/log\n"
                 "error = data/log\nqueue\n",
        "work": "#!/bin/sh\n/bin/mkdir made\n/bin/cp data/a made/b\necho out\necho error >&2\nexit 3\n",
        "data/a": "a\n"}, succeeds=False, outputs={"made/b": "a\n", "b": None, "data/log": "out\nerror\n"}),
    "script-in-folder": Case("""
        JOB A t.sub DIR in
        SCRIPT PRE A where
        SCRIPT DEFER 4 1 PRE B step 4,4,0 pre $RETRY
        JOB B s.sub
        PARENT A CHILD B
        """, "in\nA\npre 0\npre 0\npre 0\nB", files={
        "in/where": "#!/bin/sh\n../step 0 ${PWD##*/}\n",
        "in/t.sub": "executable = ../step\narguments = 0 A\nuniverse = local\nqueue\n"}),
    "job-retries": Case("""
        JOB A {
            executable = step
            arguments = 1,1,1,0 A
            max_retries = 2
        }
        """, "A\nA\nA", succeeds=False),
    "transfer": Case("""
        JOB every t.sub
        VARS every APPEND initialdir="one"
        JOB listed t.sub
        VARS listed APPEND initialdir="two" transfer_output_files="made, folder, deep/file"
        VARS listed APPEND transfer_output_remaps="\\"made = renamed\\""
        """, files={
        "t.sub": """
        executable = work.plain
        should_transfer_files = YES
        transfer_input_files = ../data/a, ../data/whole, ../data/contents/
        output = out
        queue
        """,
        "work.plain": "#!/bin/sh\nPATH=/usr/bin:/bin\ncat a whole/b c >made\necho more >>c\nmkdir folder deep\n"
                      "echo 1 >folder/file\necho 2 >deep/file\ntest -e unlisted || echo alone\n",
        "data/a": "a\n", "data/whole/b": "b\n", "data/contents/c": "c\n", "one/unlisted": "", "two/unlisted": ""},
        outputs={"one/made": "a\nb\nc\n", "one/c": "c\nmore\n", "one/out": "alone\n", "one/a": None, "one/folder": None,
                 "one/work.plain": None, "data/contents/c": "c\n", "two/renamed": "a\nb\nc\n", "two/made": None,
                 "two/folder/file": "1\n", "two/file": "2\n", "two/c": None}),
}
