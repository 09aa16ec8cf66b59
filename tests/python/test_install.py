"""pip builds and installs the package, which then needs no checkout."""

import os
import subprocess
import sys
import unittest

import cluster


class Install(unittest.TestCase):
    def test_the_installed_package_calls_an_entity(self):
        world = cluster.start({"world.yaml": "entities: {clicks: {components: {counter: {}}}}"})
        environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}

        def run(*words):
            done = subprocess.run(words, cwd=world.parent, env=environment, text=True,
                                  stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
            self.assertEqual(done.returncode, 0, done.stdout)
            return done.stdout

        run(sys.executable, "-m", "venv", "venv")
        run("venv/bin/pip", "install", "--no-index", cluster.ROOT)
        script = "import loka; print(loka.Client().call('clicks', 'add', 3), loka.__file__)"
        self.assertRegex(run("venv/bin/python", "-c", script), r"^3 .*/site-packages/loka/")
