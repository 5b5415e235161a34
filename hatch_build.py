"""Builds the package with the default model compiled, so that its first start does not wait.

If that fails, the package is built all the same, and compiles at its first use.
"""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ENGINE = Path(__file__).with_name("engine")
ENGINE_NEEDS = ("llvmlite", "msgspec", "numba", "numpy", "platformdirs", "xxhash", "zstandard")
DEFAULT_SPEC = {"task": "bandit"}


class Prebuild(BuildHookInterface):
    def dependencies(self):
        listed = self.metadata.core.dependencies
        return [each for each in listed if re.match(r"[\w-]+", each)[0] in ENGINE_NEEDS]

    def initialize(self, version, build_data):
        prebuilt = runpy.run_path(ENGINE / "regretless/native/prebuilt.py")
        build_data["artifacts"].append(f"{prebuilt['FOLDER'].name}/")
        self.app.display_info("Compiling the default model, which takes about a minute")
        try:
            fill(prebuilt["FOLDER"], prebuilt["CPU"])
        except (OSError, subprocess.CalledProcessError) as error:
            self.app.display_warning(f"The default model could not be compiled ahead: {error}")


def fill(folder, cpu):
    paths = [str(ENGINE), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = {name: each for name, each in os.environ.items() if "NUMBA_" not in name} | {
        "NUMBA_CPU_NAME": cpu,
        "NUMBA_CPU_FEATURES": "",
        "PYTHONPATH": os.pathsep.join(paths),
        "REGRETLESS_CACHE_DIR": str(folder),
    }
    ask = f"from regretless import ahead; print(ahead.is_compiled({DEFAULT_SPEC}))"
    if subprocess.check_output([sys.executable, "-c", ask], env=environment).strip() == b"True":
        return
    shutil.rmtree(folder)  # What it has is from other sources.
    folder.mkdir()
    processes = []
    for part in ("reader", "whole"):
        command = [sys.executable, "-m", "regretless.ahead", part]
        processes.append(subprocess.Popen(command, stdin=subprocess.PIPE, env=environment))
        with processes[-1].stdin as spec:
            spec.write(json.dumps(DEFAULT_SPEC).encode())
    for process in [each for each in processes if each.wait()]:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    for entry in folder.iterdir():
        entry.chmod(0o644)  # Whoever runs the package need not be who built it.
