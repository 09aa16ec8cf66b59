"""The loka package, against a real cluster."""

import json
import re
import signal
import subprocess
import sys
import threading
import unittest

import cluster
import loka

WORLD = """
environments: {hall: {}, lab: {}}
entities:
  clicks: {in: hall, components: {counter: {}}}
  total:  {in: hall, components: {counter: {}}}
  trials: {in: lab, components: {counter: {value: 7}}}
  peak:   {in: hall, process: {command: [python3, peak.py]}}
"""


def setUpModule():
    global world
    manual = (cluster.ROOT / "docs/python.md").read_text()
    script = re.search(r"```python\n# peak.py\n(.*?)```", manual, re.DOTALL)[1]
    world = cluster.start({"world.yaml": WORLD, "peak.py": script})


class Case(unittest.TestCase):
    def setUp(self):
        self.client = loka.Client(timeout=cluster.PATIENCE_S)
        self.addCleanup(self.client.close)

    def assert_fails(self, code, part, function, *arguments):
        with self.assertRaisesRegex(loka.Error, part) as caught:
            function(*arguments)
        self.assertEqual(caught.exception.code, code)

    def serve(self, module):
        module.poll()
        thread = threading.Thread(target=module.run)
        thread.start()
        self.addCleanup(thread.join)
        self.addCleanup(module.stop)


class Calls(Case):
    def test_pipelined_calls_run_in_order(self):
        calls = [self.client.send("total", "add", 1) for _ in range(20000)]
        self.assertEqual([call.result() for call in calls], list(range(1, 20001)))

    def test_errors_carry_their_code(self):
        self.assert_fails("no_entity", "nobody", self.client.call, "nobody", "add")
        self.assert_fails("bad_argument", "whole number", self.client.call, "clicks", "add", "x")
        self.assert_fails("bad_argument", "NUL", self.client.call, "clicks\0x", "add", 1)
        self.assert_fails("not_found", "cluster file", loka.Client, world / "none.json")
        self.client.close()
        self.assert_fails("unavailable", "closed", self.client.call, "clicks", "add", 1)

    def test_reset_returns_to_the_world_or_to_a_file(self):
        self.client.set("trials", "counter.value", 1)
        self.client.reset("lab")
        self.assertEqual(self.client.get("trials", "counter.value"), 7)
        saved = world.parent / "saved.yaml"
        saved.write_text(WORLD.replace("value: 7", "value: 9"))
        self.client.reset("lab", to=saved)
        self.assertEqual(self.client.get("trials", "counter.value"), 9)
        self.assert_fails("not_found", "did you mean 'lab'", self.client.reset, "labb")


class Watching(Case):
    def test_a_watch_gives_only_the_events_under_its_prefix(self):
        with self.client.watch("hall/clicks/") as watch:
            self.client.call("trials", "add", 1)
            value = self.client.call("clicks", "add", 1)
            event = watch.next(cluster.PATIENCE_S)
            self.assertEqual((event.source, event.event, event.value), ("clicks", "Changed", value))
            self.assertIsNone(watch.next(0))

    def test_a_mark_reaches_watchers(self):
        with self.client.watch() as watch:
            self.client.mark("trial 2")
            marks = (event for event in watch if event.event == "loka.mark")
            self.assertEqual(next(marks).value, "trial 2")

    def test_ctrl_c_ends_a_watch(self):
        script = "import loka\nwatch = loka.Client().watch()\nprint(flush=True)\nlist(watch)"
        with subprocess.Popen([sys.executable, "-c", script], text=True, stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE) as child:
            child.stdout.readline()
            child.send_signal(signal.SIGINT)
            self.client.call("clicks", "add", 1)
            self.assertIn("KeyboardInterrupt", child.communicate(timeout=cluster.PATIENCE_S)[1])


class Modules(Case):
    def test_the_manuals_module_runs_with_nothing_installed(self):
        cluster.wait_until(lambda: self.client.get("peak", "module.methods"))
        cluster.loka_command("connect", "clicks", "peak")
        with self.client.watch("hall/peak/") as watch:
            value = self.client.call("clicks", "add", 100)
            event = watch.next(cluster.PATIENCE_S)
        self.assertEqual((event.event, event.value), ("Record", value))
        self.assertEqual(self.client.call("peak", "best"), value)

    def test_values_cross_unchanged_and_errors_reach_the_caller(self):
        module = loka.Module("echo", environment="hall")

        @module.method
        def echo(value):
            return value

        @module.method
        def ask():
            return module.client.call("nobody", "add")

        self.serve(module)
        for value in [None, True, 2**63 - 1, 1.5, "é\u2028", b"\0\xff", [{"a": [0.1]}]]:
            self.assertEqual(repr(self.client.call("echo", "echo", value)), repr(value))
        self.assert_fails("bad_argument", "'value'", self.client.call, "echo", "echo")
        self.assert_fails("no_entity", "nobody", self.client.call, "echo", "ask")
        self.assert_fails("too_large", "1 MiB", self.client.call, "echo", "echo", bytes(1 << 20))
        deep = json.loads("[" * 23 + "]" * 23)
        self.assertEqual(self.client.call("echo", "echo", deep), deep)
        self.assert_fails("too_large", "24 deep", self.client.call, "echo", "echo", [deep])
        self.assert_fails("no_method", "'shout'", self.client.call, "echo", "shout")

    def test_a_module_and_its_visitor_can_go_through_a_bridge(self):
        def client_for(role):
            grant = json.loads(cluster.loka_command("token", role, "--json"))
            return loka.Client(token=grant["token"], bridge=grant["bridge"],
                               bridge_key=grant["bridge_key"])

        module = loka.Module("desk", environment="hall", client=client_for("builder"))

        @module.method_for("visitor")
        def greet():
            return "hello"

        @module.method
        def close():
            return "closed"

        self.serve(module)
        with client_for("visitor") as visitor:
            self.assertEqual(visitor.call("desk", "greet"), "hello")
            self.assert_fails("forbidden", "close", visitor.call, "desk", "close")
